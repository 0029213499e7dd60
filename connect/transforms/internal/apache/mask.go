package apache

import (
	"cmp"
	"errors"
	"slices"
	"strconv"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/internal/unscaled"
	"github.com/spoorcdc/spoor/connect/transforms/internal/edit"
	"github.com/spoorcdc/spoor/envelope"
)

var (
	maskSettings    = new(connect.Settings)
	maskedFields    = maskSettings.List("fields").Required().Doc("The fields to mask. Null stays null.")
	maskReplacement = maskSettings.String("replacement").
			Doc("What a string or a number becomes. Without it, each field gets the zero of its type.")
	maskDefaults = declareDefaults(maskSettings)
)

func newMaskField(p part, cfg connect.Config) (connect.StepPlanner, error) {
	if maskReplacement.IsSet(cfg) && maskReplacement.Get(cfg) == "" {
		return nil, errors.New("replacement is empty; remove it to mask with an empty string")
	}
	return p.sparingNull(func(in *envelope.Shape) (connect.Step, error) {
		s, err := p.structIn(in)
		if err != nil {
			return nil, err
		}
		columns := edit.Whole(s, maskDefaults.Get(cfg))
		for i, f := range s.Fields {
			if slices.Contains(maskedFields.Get(cfg), f.Name) {
				columns[i].Convert = planMask(f.Schema, maskReplacement.Get(cfg))
			}
		}
		return p.rewrite(in, s, columns.Convert), nil
	}), nil
}

func planMask(s *envelope.Schema, replacement string) edit.Conversion {
	isDecimal := s.Name == envelope.DecimalName
	switch {
	case s.Type == envelope.TypeString:
		return edit.Constant(envelope.String(replacement))
	case s.Type == envelope.TypeStruct, s.Type == envelope.TypeBytes && !isDecimal:
		return edit.Refusal("%s cannot be masked; remove the field with ReplaceField", edit.Describe(s))
	case replacement == "" && (s.Type == envelope.TypeArray || s.Type == envelope.TypeMap):
		return edit.Constant(envelope.List(nil))
	case replacement != "" && (isDate(s) || s.Type > envelope.TypeFloat64 && !isDecimal):
		return edit.Refusal("%s cannot be masked with a replacement; mask it in a transform that has none", edit.Describe(s))
	}
	number := cmp.Or(replacement, "0")
	d, ok := parseDecimal(number)
	if !ok {
		return edit.Refusal("it is a number, and the replacement %q is not; mask it in a transform of its own", replacement)
	}
	if !isDecimal {
		v, _ := fromDecimal(number, s.Type)
		return edit.Constant(v)
	}
	text, _ := s.Param("scale")
	scale, err := strconv.Atoi(text)
	digits, exact := d.unscaled(scale)
	if err != nil || !exact {
		return edit.Refusal("the replacement %s has more decimal places than the field's %s", replacement, text)
	}
	return edit.Constant(envelope.Bytes(unscaled.Bytes(digits)))
}
