package pgtypes

import (
	"bytes"
	"math"
	"strconv"
	"time"

	"github.com/spoorcdc/spoor/connectors/internal/semantic"
	"github.com/spoorcdc/spoor/envelope"
)

// An interval has the fields that PostgreSQL prints. hours and withinHour have
// the same sign.
type interval struct {
	years, months, days, hours int64
	withinHour                 time.Duration
	infinity                   int
}

var (
	errLongInterval = semantic.DoesNotFit("the interval is too long to be counted in 64 bits of microseconds",
		"set interval.handling.mode=string")
	errUnstructuredInterval = semantic.DoesNotFit("a structured interval cannot be infinite or have 2^31 hours",
		"choose another time.precision.mode, and set interval.handling.mode=string")
)

func (o *options) intervalCodec(precision int) *codec {
	encoding := semantic.Encoding[interval]{Schema: semantic.Named(envelope.TypeInt64, "time.MicroDuration"), Encode: interval.micros}
	if o.Time == semantic.TimeStructured {
		encoding = structuredInterval(precision)
	} else if o.intervalAsString {
		encoding = semantic.Encoding[interval]{Schema: semantic.Named(envelope.TypeString, "time.Interval"), Encode: interval.iso}
	}
	return parsed("an interval", parseInterval, encoding, midnight)
}

// parseInterval reads the postgres style, as in "-1 years -2 mons +3 days
// -04:05:06.7". Any part may be missing.
func parseInterval(text []byte) (v interval, ok bool) {
	if v.infinity = infinity(text); v.infinity != 0 {
		return v, true
	}
	s := scanner{text: text}
	for {
		sign := s.sign()
		n := sign * s.number(1, 10)
		switch {
		case s.skipPrefix(" year"):
			v.years = n
		case s.skipPrefix(" mon"):
			v.months = n
		case s.skipPrefix(" day"):
			v.days = n
		default:
			v.hours, v.withinHour = n, time.Duration(sign)*s.withinHour()
			return v, s.done()
		}
		s.failed = s.failed || n != int64(int32(n))
		if s.skip('s'); !s.skip(' ') {
			return v, s.done()
		}
	}
}

const (
	secondsPerMonth = 365.25 * 86400 / 12
	microsPerSecond = 1_000_000
)

// micros counts exactly. Debezium goes through a double, which can lose the
// last microsecond of even a short interval.
func (v interval) micros(*envelope.Arena) (envelope.Value, error) {
	switch {
	case v.infinity > 0:
		return envelope.Int(math.MaxInt64), nil
	case v.infinity < 0:
		return envelope.Int(math.MinInt64), nil
	}
	seconds := (v.years*12+v.months)*secondsPerMonth + v.days*86400 + v.hours*3600 + int64(v.withinHour/time.Second)
	n := seconds*microsPerSecond + (v.withinHour % time.Second).Microseconds()
	// So near the limit, a sum that wraps around has the wrong sign. The two
	// extremes are taken by the infinities.
	const limit = math.MaxInt64/microsPerSecond + 1
	if seconds > limit || seconds < -limit || seconds != 0 && (n < 0) != (seconds < 0) || n == math.MaxInt64 || n == math.MinInt64 {
		return envelope.Value{}, errLongInterval
	}
	return envelope.Int(n), nil
}

// iso writes every field with its own sign, as in P1Y2M-3DT0H5M6.7S.
func (v interval) iso(a *envelope.Arena) (envelope.Value, error) {
	switch {
	case v.infinity > 0:
		return envelope.String("infinity"), nil
	case v.infinity < 0:
		return envelope.String("-infinity"), nil
	}
	text := append(a.Reserve(80), 'P')
	text = append(strconv.AppendInt(text, v.years, 10), 'Y')
	text = append(strconv.AppendInt(text, v.months, 10), 'M')
	text = append(strconv.AppendInt(text, v.days, 10), 'D', 'T')
	text = append(strconv.AppendInt(text, v.hours, 10), 'H')
	text = append(strconv.AppendInt(text, int64(v.withinHour/time.Minute), 10), 'M')
	seconds := v.withinHour % time.Minute
	text = appendAmount(text, uint64(seconds.Abs().Microseconds()), seconds < 0, 6)
	text = bytes.TrimSuffix(bytes.TrimRight(text, "0"), []byte("."))
	return envelope.Bytes(a.Keep(append(text, 'S'))), nil
}

func structuredInterval(precision int) semantic.Encoding[interval] {
	return semantic.Encoding[interval]{Schema: semantic.StructuredDuration(), Encode: func(v interval, a *envelope.Arena) (envelope.Value, error) {
		if v.infinity != 0 || v.hours != int64(int32(v.hours)) {
			return envelope.Value{}, errUnstructuredInterval
		}
		return semantic.List(a, envelope.Int(v.years), envelope.Int(v.months), envelope.Int(v.days), envelope.Int(v.hours),
			envelope.Int(int64(v.withinHour/time.Minute)), envelope.Int(int64(v.withinHour%time.Minute/time.Second)),
			envelope.Int(int64(v.withinHour%time.Second)), envelope.Int(int64(precision))), nil
	}}
}
