package semantic

import (
	"math"
	"time"

	"github.com/spoorcdc/spoor/envelope"
)

// A TimeMode is a value of time.precision.mode. In its methods, precision is
// the number of fractional digits of a second that the column declares, or
// [Undeclared].
type TimeMode string

// The time modes.
const (
	TimeAdaptive             TimeMode = "adaptive"
	TimeAdaptiveMicroseconds TimeMode = "adaptive_time_microseconds"
	TimeISOString            TimeMode = "isostring"
	TimeConnect              TimeMode = "connect"
	TimeMicroseconds         TimeMode = "microseconds"
	TimeNanoseconds          TimeMode = "nanoseconds"
	TimeStructured           TimeMode = "structured"
)

// Debezium stands these in for the infinities, wherever a schema has no better
// way to say so.
var (
	lastDate       = Moment{Days: 2146033979}
	firstDate      = Moment{Days: -2147472691}
	lastTimestamp  = Moment{Days: 106751991166, Clock: 23 * time.Hour}
	firstTimestamp = Moment{Days: -106751991168, Clock: 23 * time.Hour}
)

func (m Moment) finite(first, last Moment) Moment {
	switch {
	case m.Infinity < 0:
		return first
	case m.Infinity > 0:
		return last
	default:
		return m
	}
}

// Date represents the day of a moment.
func (m TimeMode) Date() Encoding[Moment] {
	schema := Named(envelope.TypeInt32, "time.Date")
	switch m {
	case TimeStructured:
		return structuredDate()
	case TimeISOString:
		return Encoding[Moment]{Named(envelope.TypeString, "time.IsoDate"), func(v Moment, a *envelope.Arena) (envelope.Value, error) {
			return inUTC(appendDate(a.Reserve(isoRoom), v.finite(firstDate, lastDate)), a)
		}}
	case TimeConnect:
		schema.Name = envelope.DateName
	}
	return Encoding[Moment]{schema, func(v Moment, _ *envelope.Arena) (envelope.Value, error) {
		return envelope.Int(v.finite(firstDate, lastDate).Days), nil
	}}
}

// Time represents a time of day, from 00:00:00 to 24:00:00.
func (m TimeMode) Time(precision int) Encoding[time.Duration] {
	unit, prefix := m.unit(precision)
	if m == TimeAdaptiveMicroseconds {
		unit, prefix = TimeMicroseconds.unit(precision)
	}
	schema := Named(envelope.TypeInt64, prefix+"Time")
	if unit == time.Millisecond {
		schema.Type = envelope.TypeInt32
	}
	switch m {
	case TimeStructured:
		return structuredTime(precision)
	case TimeISOString:
		return Encoding[time.Duration]{Named(envelope.TypeString, "time.IsoTime"), isoTime}
	case TimeConnect:
		schema.Name = envelope.TimeName
	}
	return Encoding[time.Duration]{schema, func(v time.Duration, _ *envelope.Arena) (envelope.Value, error) {
		return envelope.Int(int64(v / unit)), nil
	}}
}

// A ZonedTime is a time of day, and its zone's offset east of UTC.
type ZonedTime struct{ Clock, Offset time.Duration }

// ZonedTime represents a time of day with a zone. Only the structured mode
// keeps the zone: the others give the time in UTC.
func (m TimeMode) ZonedTime(precision int) Encoding[ZonedTime] {
	if m == TimeStructured {
		return structuredZonedTime(precision)
	}
	return Encoding[ZonedTime]{Named(envelope.TypeString, "time.ZonedTime"), func(v ZonedTime, a *envelope.Arena) (envelope.Value, error) {
		if v.Offset != 0 {
			v.Clock = Moment{}.Add(v.Clock - v.Offset).Clock
		}
		return isoTime(v.Clock, a)
	}}
}

// Timestamp represents a moment on a wall clock.
func (m TimeMode) Timestamp(precision int) Encoding[Moment] {
	unit, prefix := m.unit(precision)
	schema := Named(envelope.TypeInt64, prefix+"Timestamp")
	switch m {
	case TimeStructured:
		return structuredTimestamp(precision)
	case TimeISOString:
		return Encoding[Moment]{Named(envelope.TypeString, "time.IsoTimestamp"), func(v Moment, a *envelope.Arena) (envelope.Value, error) {
			return isoTimestamp(v.finite(firstTimestamp, lastTimestamp), 0, a)
		}}
	case TimeConnect:
		schema.Name = envelope.TimestampName
	}
	return Encoding[Moment]{schema, sinceEpoch(unit)}
}

// ZonedTimestamp represents a moment in UTC.
func (m TimeMode) ZonedTimestamp(precision int) Encoding[Moment] {
	if m == TimeStructured {
		return structuredZonedTimestamp(precision)
	}
	return Encoding[Moment]{Named(envelope.TypeString, "time.ZonedTimestamp"), func(v Moment, a *envelope.Arena) (envelope.Value, error) {
		switch {
		case v.Infinity > 0:
			return envelope.String("infinity"), nil
		case v.Infinity < 0:
			return envelope.String("-infinity"), nil
		default:
			return isoTimestamp(v, max(precision, 0), a)
		}
	}}
}

// OffsetTimestamp represents a moment with the offset that it was written in.
func (m TimeMode) OffsetTimestamp(precision int) Encoding[time.Time] {
	if m != TimeStructured {
		return Encoding[time.Time]{Named(envelope.TypeString, "time.ZonedTimestamp"), func(v time.Time, a *envelope.Arena) (envelope.Value, error) {
			return envelope.Bytes(a.Keep(v.AppendFormat(a.Reserve(isoRoom), time.RFC3339Nano))), nil
		}}
	}
	inUTC := structuredZonedTimestamp(precision)
	return Encoding[time.Time]{inUTC.Schema, func(v time.Time, a *envelope.Arena) (envelope.Value, error) {
		fields, err := inUTC.Encode(WallClock(v), a)
		_, offset := v.Zone()
		fields.Items()[7], fields.Items()[8] = envelope.Int(int64(offset)), envelope.Bytes(a.Keep(v.AppendFormat(a.Reserve(isoRoom), "Z07:00")))
		return fields, err
	}}
}

// WallClock returns the date and the time of day that t has in its own zone.
func WallClock(t time.Time) Moment {
	_, offset := t.Zone()
	days, seconds := floorDiv(t.Unix()+int64(offset), int64(Day/time.Second))
	return Moment{Days: days, Clock: time.Duration(seconds)*time.Second + time.Duration(t.Nanosecond())}
}

// unit returns what the mode counts in, and how the schemas of that unit start.
func (m TimeMode) unit(precision int) (unit time.Duration, namePrefix string) {
	adaptive := m == TimeAdaptive || m == TimeAdaptiveMicroseconds
	switch {
	case m == TimeConnect, adaptive && precision <= 3:
		return time.Millisecond, "time."
	case m == TimeMicroseconds, adaptive && precision <= 6:
		return time.Microsecond, "time.Micro"
	default:
		return time.Nanosecond, "time.Nano"
	}
}

var errBeyondInt64 = DoesNotFit("the timestamp is too far from 1970 to be counted in 64 bits",
	"set time.precision.mode to isostring or structured")

// sinceEpoch counts whole units, rounding down.
func sinceEpoch(unit time.Duration) func(Moment, *envelope.Arena) (envelope.Value, error) {
	perDay := int64(Day / unit)
	maxDays := math.MaxInt64 / perDay
	return func(v Moment, _ *envelope.Arena) (envelope.Value, error) {
		switch {
		case unit == time.Millisecond:
			v = v.finite(firstTimestamp, lastTimestamp)
		case v.Infinity > 0:
			return envelope.Int(math.MaxInt64), nil
		case v.Infinity < 0:
			return envelope.Int(math.MinInt64), nil
		}
		// Within these days, a sum that wraps around has the wrong sign. The two
		// extremes are taken by the infinities.
		n := v.Days*perDay + int64(v.Clock/unit)
		if v.Days > maxDays || v.Days < -maxDays-1 || (n < 0) != (v.Days < 0) || n == math.MaxInt64 || n == math.MinInt64 {
			return envelope.Value{}, errBeyondInt64
		}
		return envelope.Int(n), nil
	}
}

func isoTime(clock time.Duration, a *envelope.Arena) (envelope.Value, error) {
	return inUTC(appendClock(a.Reserve(isoRoom), clock, 0), a)
}

func isoTimestamp(m Moment, digits int, a *envelope.Arena) (envelope.Value, error) {
	return inUTC(appendClock(append(appendDate(a.Reserve(isoRoom), m), 'T'), m.Clock, digits), a)
}

func inUTC(reserved []byte, a *envelope.Arena) (envelope.Value, error) {
	return envelope.Bytes(a.Keep(append(reserved, 'Z'))), nil
}
