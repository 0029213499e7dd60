package apache

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"time"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/transforms/internal/datefmt"
	"github.com/spoorcdc/spoor/connect/transforms/internal/edit"
	"github.com/spoorcdc/spoor/envelope"
)

var (
	timestampSettings = new(connect.Settings)
	timestampField    = timestampSettings.String("field").Default("").Doc("The field to convert. Without it, the whole is converted.")
	timestampTarget   = timestampSettings.Enum("target.type", "string", "unix", "Date", "Time", "Timestamp").Required().Doc("What it becomes.")
	timestampFormat   = connect.Declare(timestampSettings, "format", connect.String, datefmt.Compile).Default("").
				Doc("A pattern of Java's SimpleDateFormat, in UTC and in English, to write or to read a string.")
	timestampUnit = timestampSettings.Enum("unix.precision", "nanoseconds", "microseconds", "milliseconds", "seconds").Default("milliseconds").
			Doc("The unit of an int64 that is read or written. What is finer than a millisecond is lost.")
	timestampDefaults = declareDefaults(timestampSettings)
)

const dayMillis = 24 * 60 * 60 * 1000

// A timeConverter goes through milliseconds since the epoch, as Java does.
type timeConverter struct {
	target string
	format *datefmt.Format
	unit   time.Duration
}

func newTimestampConverter(p part, cfg connect.Config) (connect.StepPlanner, error) {
	units := map[string]time.Duration{"nanoseconds": time.Nanosecond, "microseconds": time.Microsecond, "milliseconds": time.Millisecond, "seconds": time.Second}
	c := timeConverter{timestampTarget.Get(cfg), timestampFormat.Get(cfg), units[timestampUnit.Get(cfg)]}
	if c.target == "string" && c.format.String() == "" {
		return nil, errors.New("target.type=string needs a format")
	}
	return func(in *envelope.Shape) (connect.Step, error) {
		s, name := p.schema(in), timestampField.Get(cfg)
		if s == nil {
			return nil, nil
		}
		if name == "" {
			convert, err := c.plan(s)
			return p.rewrite(in, c.schema(s.Optional), convert), err
		}
		s, err := p.structIn(in)
		if err != nil {
			return nil, err
		}
		fields, columns := slices.Clone(s.Fields), edit.Whole(s, timestampDefaults.Get(cfg))
		if i := s.FieldIndex(name); i >= 0 {
			if columns[i].Convert, err = c.plan(fields[i].Schema); err != nil {
				return nil, fmt.Errorf("field %s: %w", name, err)
			}
			fields[i].Schema = c.schema(fields[i].Schema.Optional)
		}
		out, err := keepingOptional(s, fields, columns.Convert)
		return p.rewrite(in, out, columns.Convert), err
	}, nil
}

func (c timeConverter) schema(optional bool) *envelope.Schema {
	s := map[string]envelope.Schema{
		"string":    {Type: envelope.TypeString},
		"unix":      {Type: envelope.TypeInt64},
		"Date":      {Type: envelope.TypeInt32, Name: envelope.DateName, Version: 1},
		"Time":      {Type: envelope.TypeInt32, Name: envelope.TimeName, Version: 1},
		"Timestamp": {Type: envelope.TypeInt64, Name: envelope.TimestampName, Version: 1},
	}[c.target]
	s.Optional = optional
	return s.Intern()
}

func (c timeConverter) plan(from *envelope.Schema) (edit.Conversion, error) {
	unit := c.unit
	switch {
	case from.Name == envelope.DateName:
		unit = dayMillis * time.Millisecond
	case isDate(from):
		unit = time.Millisecond
	case from.Type == envelope.TypeString && c.format.String() == "":
		return edit.Refusal("it is a string; set format to read it"), nil
	case from.Type == envelope.TypeString:
		errUnfit := fmt.Errorf("its text does not fit the format %s", c.format)
		return func(v envelope.Value, arena *envelope.Arena) (envelope.Value, error) {
			millis, ok := c.format.Parse(v.Text())
			if !ok {
				return v, errUnfit
			}
			return c.write(millis, arena)
		}, nil
	case from.Type != envelope.TypeInt64:
		return nil, fmt.Errorf("%s is not a string, an int64 or one of Connect's types of time; for a date column, set time.precision.mode=connect", edit.Describe(from))
	}
	return func(v envelope.Value, arena *envelope.Arena) (envelope.Value, error) {
		return c.write(rescale(v.Int(), unit, time.Millisecond), arena)
	}, nil
}

var errFarDate = errors.New("it is too far from 1970 for a Date; check unix.precision")

func (c timeConverter) write(millis int64, arena *envelope.Arena) (envelope.Value, error) {
	days, ofDay := millis/dayMillis, millis%dayMillis
	if ofDay < 0 {
		days, ofDay = days-1, ofDay+dayMillis
	}
	switch c.target {
	case "string":
		return envelope.Bytes(arena.Keep(c.format.Append(arena.Reserve(64+4*len(c.format.String())), millis))), nil
	case "unix":
		return envelope.Int(rescale(millis, time.Millisecond, c.unit)), nil
	case "Date":
		if days != int64(int32(days)) {
			return envelope.Value{}, errFarDate
		}
		return envelope.Int(days), nil
	case "Time":
		return envelope.Int(ofDay), nil
	}
	return envelope.Int(millis), nil
}

// rescale is TimeUnit.convert: it cuts towards zero, and saturates.
func rescale(n int64, from, to time.Duration) int64 {
	if from < to {
		return n / int64(to/from)
	}
	switch factor := int64(from / to); {
	case n > math.MaxInt64/factor:
		return math.MaxInt64
	case n < math.MinInt64/factor:
		return math.MinInt64
	default:
		return n * factor
	}
}
