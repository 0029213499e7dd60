package mytypes

import (
	"bytes"
	"time"

	"github.com/spoorcdc/spoor/connectors/internal/semantic"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/binlog"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/ddl"
	"github.com/spoorcdc/spoor/envelope"
)

var (
	errTime      = malformed("a time")
	errNotInADay = semantic.DoesNotFit("the time is not between 00:00:00 and 24:00:00",
		"set time.precision.mode to adaptive_time_microseconds, microseconds, nanoseconds or structured")
)

// beyondTime is the first duration that a TIME cannot be, in either direction.
const beyondTime = 839 * time.Hour

func timeCodec(mode semantic.TimeMode, col *ddl.Column) *codec {
	enc := mode.Time(timePrecision(col))
	switch ofDay := enc.Encode; mode {
	case semantic.TimeStructured:
		enc = semantic.StructuredElapsed(timePrecision(col))
	case semantic.TimeConnect, semantic.TimeISOString:
		enc.Encode = func(d time.Duration, a *envelope.Arena) (envelope.Value, error) {
			if d < 0 || d > semantic.Day {
				return envelope.Value{}, errNotInADay
			}
			return ofDay(d, a)
		}
	}
	return &codec{
		schema:   enc.Schema,
		fromText: via(parseTime, enc, errTime),
		fromLog:  temporalForms[time.Duration]{binlog.TypeTime2, binlog.TypeTime, readTime, readOldTime}.fromLog(col.Scale, enc),
		zero:     "00:00:00",
		literal:  timeLiteral(col.Scale),
	}
}

// parseTime reads [-]h[hh]:mm:ss[.ffffff].
func parseTime(text []byte) (time.Duration, bool) {
	text, negative := bytes.CutPrefix(text, []byte("-"))
	colon := bytes.IndexByte(text, ':')
	if colon < 1 || colon > 3 || len(text) < colon+6 || text[colon+3] != ':' {
		return 0, false
	}
	hour, minute, second := digits(text[:colon]), digits(text[colon+1:colon+3]), digits(text[colon+4:colon+6])
	d, ok := clock(hour, minute, second), hour|minute|second >= 0
	if rest := text[colon+6:]; len(rest) > 0 {
		fraction := digits(rest[1:])
		if rest[0] != '.' || len(rest) > 7 || fraction < 0 {
			return 0, false
		}
		d += time.Duration(fraction) * scaleUnit(len(rest)-1)
	}
	if negative {
		d = -d
	}
	return d, ok
}

func clock(hour, minute, second int64) time.Duration {
	return time.Duration(hour*3600+minute*60+second) * time.Second
}

// unpackClock reads fields of bits, and decimalClock the digits hhmmss.
func unpackClock(n int64) time.Duration  { return clock(n>>12, n>>6&63, n&63) }
func decimalClock(n int64) time.Duration { return clock(n/10000, n/100%100, n%100) }

// A fraction of a second has a byte for every two digits.
func fractionSize(scale int) int { return (scale + 1) / 2 }

var fractionUnit = [...]time.Duration{0, 10 * time.Millisecond, 100 * time.Microsecond, time.Microsecond}

// scaleUnit is what the last of so many fractional digits counts.
func scaleUnit(scale int) time.Duration { return time.Duration(powersOfTen[9-scale]) }

// readTime takes the clock and its fraction as one number, offset by half its
// range. So a negative time has both negated together.
func readTime(cell []byte, scale int) (time.Duration, bool) {
	fraction := fractionSize(scale)
	if len(cell) != 3+fraction {
		return 0, false
	}
	n, sign := int64(bigEndian(cell))-1<<(8*len(cell)-1), time.Duration(1)
	if n < 0 {
		n, sign = -n, -1
	}
	return sign * (unpackClock(n>>(8*fraction)) + time.Duration(n&(1<<(8*fraction)-1))*fractionUnit[fraction]), true
}

// readOldTime reads the digits hhmmss as one number or, if there is a
// fraction, MariaDB 5.3's count of its units.
func readOldTime(cell []byte, scale int) (time.Duration, bool) {
	if scale == 0 {
		return decimalClock(signed(littleEndian(cell), 3)), len(cell) == 3
	}
	return time.Duration(bigEndian(cell))*scaleUnit(scale) - beyondTime, len(cell) == [...]int{0, 4, 4, 5, 5, 5, 6}[scale]
}

// appendTime writes the servers' text, with six fractional digits.
func appendTime(dst []byte, d time.Duration) []byte {
	if d < 0 {
		dst, d = append(dst, '-'), -d
	}
	seconds, width := uint64(d/time.Second), 2
	if seconds >= 100*3600 {
		width = 3
	}
	dst = append(appendDigits(dst, seconds/3600, width), ':')
	dst = append(appendDigits(dst, seconds/60%60, 2), ':')
	dst = append(appendDigits(dst, seconds%60, 2), '.')
	return appendDigits(dst, uint64(d%time.Second/time.Microsecond), 6)
}
