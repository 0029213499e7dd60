package apache

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/transforms/internal/edit"
	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/envelope/textenc"
)

var (
	castSettings = new(connect.Settings)
	castSpec     = connect.Declare(castSettings, "spec", connect.List, parseCasts).Required().
			Doc("`field:type` pairs, or one type for the whole: int8, int16, int32, int64, float32, float64, boolean or string.")
	castDefaults = declareDefaults(castSettings)
)

type casts struct {
	whole  envelope.Type // 0 if fields are cast
	fields map[string]envelope.Type
}

func parseCasts(text string) (casts, error) {
	c, items := casts{fields: map[string]envelope.Type{}}, edit.Items(text)
	for _, item := range items {
		field, name, ofField := strings.Cut(item, ":")
		if !ofField {
			name = field
		}
		target := envelope.TypeString
		for target > 0 && !strings.EqualFold(target.String(), strings.TrimSpace(name)) {
			target--
		}
		switch {
		case target == 0:
			return c, fmt.Errorf("%q is not a type to cast to; use int8, int16, int32, int64, float32, float64, boolean or string", name)
		case ofField:
			c.fields[strings.TrimSpace(field)] = target
		case len(items) > 1:
			return c, errors.New("a type without a field casts the whole, and must be the only item")
		default:
			c.whole = target
		}
	}
	if len(items) == 0 {
		return c, errors.New("it must have at least one item")
	}
	return c, nil
}

func newCast(p part, cfg connect.Config) (connect.StepPlanner, error) {
	spec := castSpec.Get(cfg)
	return p.sparingNull(func(in *envelope.Shape) (connect.Step, error) {
		if spec.whole != 0 {
			return castWhole(p, in, spec.whole)
		}
		s, err := p.structIn(in)
		if err != nil {
			return nil, err
		}
		fields, columns := slices.Clone(s.Fields), edit.Whole(s, castDefaults.Get(cfg))
		for i, f := range fields {
			target, ok := spec.fields[f.Name]
			if !ok {
				continue
			}
			columns[i].Convert = planCast(f.Schema, target)
			fields[i].Schema, err = withConvertedDefault(envelope.Schema{Type: target, Optional: f.Schema.Optional, Default: f.Schema.Default}, columns[i].Convert)
			if err != nil {
				return nil, fmt.Errorf("field %s: %w", f.Name, err)
			}
		}
		out, err := keepingOptional(s, fields, columns.Convert)
		return p.rewrite(in, out, columns.Convert), err
	}), nil
}

func castWhole(p part, in *envelope.Shape, target envelope.Type) (connect.Step, error) {
	changed, convert := *p.schema(in), planCast(p.schema(in), target)
	changed.Type, changed.Fields, changed.Key, changed.Elem = target, nil, nil, nil
	// Java keeps even the name of a logical type, and then no converter takes the value.
	if isDate(&changed) || changed.Name == envelope.DecimalName {
		changed.Name, changed.Version, changed.Params = "", 0, nil
	}
	out, err := withConvertedDefault(changed, convert)
	return p.rewrite(in, out, convert), err
}

// isDate reports whether Java holds the values of s as a java.util.Date.
func isDate(s *envelope.Schema) bool {
	return s.Name == envelope.DateName || s.Name == envelope.TimeName || s.Name == envelope.TimestampName
}

func planCast(from *envelope.Schema, to envelope.Type) edit.Conversion {
	switch isDecimal := from.Name == envelope.DecimalName; {
	case from.Type > envelope.TypeBytes, from.Type == envelope.TypeBytes && !isDecimal && to != envelope.TypeString:
		return edit.Refusal("%s cannot be cast to %s", edit.Describe(from), to)
	case from.Type == envelope.TypeString:
		return castText(to)
	case to == envelope.TypeString || isDecimal:
		return castThroughText(from, to)
	}
	return func(v envelope.Value, _ *envelope.Arena) (envelope.Value, error) {
		if v.Kind() == envelope.KindFloat {
			if from.Type == envelope.TypeFloat32 {
				return fromFloat(float64(float32(v.Float())), to), nil
			}
			return fromFloat(v.Float(), to), nil
		}
		return fromInt(v.Int(), to), nil // a boolean is 0 or 1
	}
}

// castThroughText uses the text of a header, which is also what Cast makes.
func castThroughText(from *envelope.Schema, to envelope.Type) edit.Conversion {
	encode, err := textenc.PlanHeader(from)
	if err != nil {
		return edit.Refusal("%w", err)
	}
	return func(v envelope.Value, arena *envelope.Arena) (envelope.Value, error) {
		text, err := encode(arena.Reserve(64+3*len(v.Bytes())), v)
		if err != nil || to == envelope.TypeString {
			return envelope.Bytes(arena.Keep(text)), err
		}
		return fromDecimal(envelope.Bytes(text).Text(), to)
	}
}

func castText(to envelope.Type) edit.Conversion {
	errUnfit := fmt.Errorf("its text is not a number that fits %s; cast to a wider type, or set errors.tolerance=all to skip such records", to)
	return func(v envelope.Value, _ *envelope.Arena) (envelope.Value, error) {
		switch to {
		case envelope.TypeString:
			return v, nil
		case envelope.TypeBoolean:
			return envelope.Bool(strings.EqualFold(v.Text(), "true")), nil
		case envelope.TypeFloat32, envelope.TypeFloat64:
			if f, ok := parseFloat(v.Text(), bitsOf(to)); ok {
				return envelope.Float(f), nil
			}
		default:
			if n, err := strconv.ParseInt(v.Text(), 10, bitsOf(to)); err == nil {
				return envelope.Int(n), nil
			}
		}
		return envelope.Value{}, errUnfit
	}
}
