package pgtypes

import (
	"time"

	"github.com/spoorcdc/spoor/connectors/internal/semantic"
	"github.com/spoorcdc/spoor/envelope"
)

const (
	epoch    = "1970-01-01"
	midnight = "00:00:00"
)

func (o *options) timeCodec(key string, precision int) *codec {
	switch key {
	case "date":
		return parsed("a date", parseMoment, o.Time.Date(), epoch)
	case "time":
		return parsed("a time", parseTime, o.Time.Time(precision), midnight)
	case "timetz":
		return parsed("a time with time zone", parseZonedTime, o.Time.ZonedTime(precision), midnight+"+00")
	case "timestamp":
		return parsed("a timestamp", parseMoment, o.Time.Timestamp(precision), epoch)
	}
	c := parsed("a timestamp with time zone", parseMoment, o.Time.ZonedTimestamp(precision), epoch)
	// Debezium's filler has no fraction of a second, or else no zone ID.
	if o.Time == semantic.TimeStructured {
		c.zero.Items()[c.schema.FieldIndex("zoneId")] = envelope.Value{}
	} else {
		c.zero = envelope.String(epoch + "T" + midnight + "Z")
	}
	return c
}

// parseMoment reads a date, a timestamp or a timestamp with a zone, which it
// moves to UTC. A default can be a literal of any of the three.
func parseMoment(text []byte) (m semantic.Moment, ok bool) {
	if m.Infinity = infinity(text); m.Infinity != 0 {
		return m, true
	}
	s := scanner{text: text}
	year := s.number(4, 7)
	s.expect('-')
	month := s.twoDigits(1, 12)
	s.expect('-')
	day := s.twoDigits(1, 31)
	var clock time.Duration
	beforeChrist := s.skipSuffix(" BC")
	if s.skip(' ') {
		clock = s.clock()
		if len(s.text) > 0 {
			clock -= s.offset()
		}
	}
	if beforeChrist {
		year = 1 - year
	}
	m.Days = semantic.Days(year, month, day)
	return m.Add(clock), s.done()
}

// infinity returns the sign of an infinite date, timestamp or interval, else 0.
func infinity(text []byte) int {
	switch string(text) {
	case "infinity":
		return 1
	case "-infinity":
		return -1
	default:
		return 0
	}
}

func parseTime(text []byte) (time.Duration, bool) {
	s := scanner{text: text}
	clock := s.clock()
	return clock, s.done() && clock <= semantic.Day
}

func parseZonedTime(text []byte) (t semantic.ZonedTime, ok bool) {
	s := scanner{text: text}
	t.Clock = s.clock()
	t.Offset = s.offset()
	return t, s.done() && t.Clock <= semantic.Day
}

// A scanner reads the parts of a text in turn. After a mismatch its results
// mean nothing, so ask done before using them.
type scanner struct {
	text   []byte // what is left
	failed bool
}

func (s *scanner) done() bool { return !s.failed && len(s.text) == 0 }

func (s *scanner) skip(c byte) bool {
	if len(s.text) == 0 || s.text[0] != c {
		return false
	}
	s.text = s.text[1:]
	return true
}

func (s *scanner) skipPrefix(prefix string) bool {
	if len(s.text) < len(prefix) || string(s.text[:len(prefix)]) != prefix {
		return false
	}
	s.text = s.text[len(prefix):]
	return true
}

func (s *scanner) skipSuffix(suffix string) bool {
	end := len(s.text) - len(suffix)
	if end < 0 || string(s.text[end:]) != suffix {
		return false
	}
	s.text = s.text[:end]
	return true
}

func (s *scanner) expect(c byte) {
	if !s.skip(c) {
		s.failed = true
	}
}

// sign reads an optional + or -.
func (s *scanner) sign() int64 {
	if s.skip('-') {
		return -1
	}
	s.skip('+')
	return 1
}

// number reads from least to most digits.
func (s *scanner) number(least, most int) (n int64) {
	i := 0
	for ; i < len(s.text) && i < most && s.text[i]-'0' <= 9; i++ {
		n = n*10 + int64(s.text[i]-'0')
	}
	s.text, s.failed = s.text[i:], s.failed || i < least
	return n
}

// twoDigits reads a number from least to most.
func (s *scanner) twoDigits(least, most int64) int64 {
	n := s.number(2, 2)
	s.failed = s.failed || n < least || n > most
	return n
}

// clock reads hh:mm:ss[.ffffff].
func (s *scanner) clock() time.Duration {
	hours := s.twoDigits(0, 24)
	return time.Duration(hours)*time.Hour + s.withinHour()
}

// withinHour reads :mm:ss[.ffffff].
func (s *scanner) withinHour() time.Duration {
	s.expect(':')
	minutes := s.twoDigits(0, 59)
	s.expect(':')
	seconds := minutes*60 + s.twoDigits(0, 59)
	var micros int64
	if s.skip('.') {
		before := len(s.text)
		micros = s.number(1, 6)
		for range 6 - (before - len(s.text)) {
			micros *= 10
		}
	}
	return time.Duration(seconds)*time.Second + time.Duration(micros)*time.Microsecond
}

// offset reads ±hh[:mm[:ss]].
func (s *scanner) offset() time.Duration {
	sign := int64(1)
	if s.skip('-') {
		sign = -1
	} else {
		s.expect('+')
	}
	seconds := s.twoDigits(0, 99) * 3600
	if s.skip(':') {
		seconds += s.twoDigits(0, 59) * 60
	}
	if s.skip(':') {
		seconds += s.twoDigits(0, 59)
	}
	return time.Duration(sign*seconds) * time.Second
}
