package semantic

import (
	"slices"
	"time"

	"github.com/spoorcdc/spoor/envelope"
)

// The runs of fields that the structured schemas are made of.
var (
	dateFields = []envelope.Field{
		optionalField("year", envelope.TypeInt32),
		optionalField("month", envelope.TypeInt8),
		optionalField("day", envelope.TypeInt8),
	}
	clockFields = []envelope.Field{
		optionalField("hour", envelope.TypeInt8),
		optionalField("minute", envelope.TypeInt8),
		optionalField("second", envelope.TypeInt8),
		optionalField("nanos", envelope.TypeInt32),
	}
	offsetField    = []envelope.Field{optionalField("offsetSeconds", envelope.TypeInt32)}
	zoneField      = []envelope.Field{optionalField("zoneId", envelope.TypeString)}
	specialField   = []envelope.Field{optionalField("specialValue", envelope.TypeString)}
	precisionField = []envelope.Field{optionalField("precision", envelope.TypeInt32)}
)

// structured returns an encoding whose fill sets the slots of the fields.
func structured[T any](name string, fill func(v T, slots []envelope.Value), runs ...[]envelope.Field) Encoding[T] {
	fields := slices.Concat(runs...)
	return Encoding[T]{Named(envelope.TypeStruct, name, fields...), func(v T, a *envelope.Arena) (envelope.Value, error) {
		slots := a.Values(len(fields))
		fill(v, slots)
		return envelope.List(slots), nil
	}}
}

func structuredDate() Encoding[Moment] {
	return structured("time.StructuredDate", func(v Moment, slots []envelope.Value) {
		if slots[3] = v.special(); v.Infinity == 0 {
			fillDate(slots, v)
		}
	}, dateFields, specialField)
}

func structuredTime(precision int) Encoding[time.Duration] {
	return structured("time.StructuredTime", func(v time.Duration, slots []envelope.Value) {
		fillClock(slots, v)
		slots[4] = declared(precision)
	}, clockFields, precisionField)
}

func structuredZonedTime(precision int) Encoding[ZonedTime] {
	return structured("time.StructuredZonedTime", func(v ZonedTime, slots []envelope.Value) {
		fillClock(slots, v.Clock)
		slots[4], slots[5] = envelope.Int(int64(v.Offset/time.Second)), declared(precision)
	}, clockFields, offsetField, precisionField)
}

func structuredTimestamp(precision int) Encoding[Moment] {
	return structured("time.StructuredTimestamp", func(v Moment, slots []envelope.Value) {
		if v.Infinity == 0 {
			fillDate(slots, v)
			fillClock(slots[3:], v.Clock)
		}
		slots[7], slots[8] = v.special(), declared(precision)
	}, dateFields, clockFields, specialField, precisionField)
}

func structuredZonedTimestamp(precision int) Encoding[Moment] {
	return structured("time.StructuredZonedTimestamp", func(v Moment, slots []envelope.Value) {
		if v.Infinity == 0 {
			fillDate(slots, v)
			fillClock(slots[3:], v.Clock)
			slots[7], slots[8] = envelope.Int(0), envelope.String("Z")
		}
		slots[9], slots[10] = v.special(), declared(precision)
	}, dateFields, clockFields, offsetField, zoneField, specialField, precisionField)
}

// Undeclared is the precision of a column that declares none, and has whole
// seconds.
const Undeclared = -1

func declared(precision int) envelope.Value {
	if precision == Undeclared {
		return envelope.Value{}
	}
	return envelope.Int(int64(precision))
}

// StructuredDuration is the schema of a length of time: years, months, days,
// hours, minutes, seconds, nanos and precision.
func StructuredDuration() envelope.Schema {
	field := func(name string) envelope.Field { return optionalField(name, envelope.TypeInt32) }
	return Named(envelope.TypeStruct, "time.StructuredDuration",
		field("years"), field("months"), field("days"), field("hours"), field("minutes"),
		optionalField("seconds", envelope.TypeInt64), field("nanos"), field("precision"))
}

// StructuredElapsed represents a duration in hours and smaller units, which
// all have its sign.
func StructuredElapsed(precision int) Encoding[time.Duration] {
	return Encoding[time.Duration]{StructuredDuration(), func(v time.Duration, a *envelope.Arena) (envelope.Value, error) {
		slots, zero := a.Values(8), envelope.Int(0)
		slots[0], slots[1], slots[2], slots[7] = zero, zero, zero, declared(precision)
		fillClock(slots[3:], v)
		return envelope.List(slots), nil
	}}
}

func fillDate(slots []envelope.Value, m Moment) {
	year, month, day := m.date()
	slots[0], slots[1], slots[2] = envelope.Int(year), envelope.Int(month), envelope.Int(day)
}

func fillClock(slots []envelope.Value, clock time.Duration) {
	hour, minute, second, nanos := splitClock(clock)
	slots[0], slots[1], slots[2], slots[3] = envelope.Int(hour), envelope.Int(minute), envelope.Int(second), envelope.Int(nanos)
}

func (m Moment) special() envelope.Value {
	switch {
	case m.Infinity > 0:
		return envelope.String("POSITIVE_INFINITY")
	case m.Infinity < 0:
		return envelope.String("NEGATIVE_INFINITY")
	default:
		return envelope.Value{}
	}
}
