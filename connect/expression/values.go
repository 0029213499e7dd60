package expression

import (
	"fmt"
	"strconv"

	"github.com/spoorcdc/spoor/connect/internal/unscaled"
	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/envelope/textenc"
)

// planBox returns the function that makes expr's form of a value.
func planBox(s *envelope.Schema) func(envelope.Value) any {
	if s == nil {
		return constant(nil)
	}
	box := planPresent(s)
	return func(v envelope.Value) any {
		if v.IsNull() {
			return nil
		}
		return box(v)
	}
}

func planPresent(s *envelope.Schema) func(envelope.Value) any {
	switch s.Type {
	case envelope.TypeBoolean:
		return func(v envelope.Value) any { return v.Bool() }
	case envelope.TypeFloat32, envelope.TypeFloat64:
		return func(v envelope.Value) any { return v.Float() }
	case envelope.TypeString, envelope.TypeBytes:
		if encode, err := textenc.PlanToString(s); err == nil && s.Name == envelope.DecimalName {
			return boxDecimal(encode)
		}
		return func(v envelope.Value) any { return v.Text() }
	case envelope.TypeArray:
		elem := planBox(s.Elem)
		return func(v envelope.Value) any { return boxList(elem, v) }
	case envelope.TypeMap:
		key, elem := planBox(s.Key), planBox(s.Elem)
		return func(v envelope.Value) any {
			entries := map[string]any{}
			for items := v.Items(); len(items) > 1; items = items[2:] {
				entries[fmt.Sprint(key(items[0]))] = elem(items[1])
			}
			return entries
		}
	case envelope.TypeStruct:
		return boxStruct(s.Fields)
	}
	return func(v envelope.Value) any { return int(v.Int()) }
}

func boxDecimal(encode envelope.Encoder) func(envelope.Value) any {
	text := []byte{}
	return func(v envelope.Value) any {
		text, _ = encode(text[:0], v)                               // any bytes are a decimal
		f, _ := strconv.ParseFloat(envelope.Bytes(text).Text(), 64) // beyond the range it is infinite
		return f
	}
}

const variableDecimal = "io.debezium.data.VariableScaleDecimal"

// planColumnBox is planBox, but for making a number of a decimal that has a scale of
// its own.
func planColumnBox(s *envelope.Schema) func(envelope.Value) any {
	switch {
	case s.Type == envelope.TypeArray:
		elem := planColumnBox(s.Elem)
		return func(v envelope.Value) any {
			if v.IsNull() {
				return nil
			}
			return boxList(elem, v)
		}
	case s.Name != variableDecimal:
		return planBox(s)
	}
	return func(v envelope.Value) any {
		if v.IsNull() {
			return nil
		}
		scale, n := v.Items()[0].Int(), unscaled.Int(v.Items()[1].Bytes())
		f, _ := strconv.ParseFloat(fmt.Sprintf("%de%d", n, -scale), 64) // beyond the range it is infinite
		return f
	}
}

func boxList(elem func(envelope.Value) any, v envelope.Value) any {
	list := make([]any, len(v.Items()))
	for i, item := range v.Items() {
		list[i] = elem(item)
	}
	return list
}

func planBoxes(fields []envelope.Field) (boxes []func(envelope.Value) any) {
	for _, f := range fields {
		boxes = append(boxes, planBox(f.Schema))
	}
	return boxes
}

func boxStruct(fields []envelope.Field) func(envelope.Value) any {
	boxes := planBoxes(fields)
	return func(v envelope.Value) any {
		members := make(map[string]any, len(fields))
		for i, item := range v.Items() {
			if item.IsNull() {
				item = fields[i].Schema.Default
			}
			members[fields[i].Name] = boxes[i](item)
		}
		return members
	}
}

// boxHeaders gives the last header of each name, with its value and its schema.
// It fills the same maps for each record.
func boxHeaders(fields []envelope.Field) func(envelope.Value) any {
	boxes, byName, headers := planBoxes(fields), map[string]any{}, make([]map[string]any, len(fields))
	for i, f := range fields {
		headers[i] = map[string]any{"schema": describe(f.Schema)}
		byName[f.Name] = headers[i]
	}
	return func(v envelope.Value) any {
		for i, item := range v.Items() {
			headers[i]["value"] = boxes[i](item)
		}
		return byName
	}
}

func describe(s *envelope.Schema) any {
	if s == nil {
		return nil
	}
	fields := make([]any, len(s.Fields))
	for i, f := range s.Fields {
		fields[i] = f.Name
	}
	return map[string]any{"name": s.Name, "version": s.Version, "type": s.Type.String(), "optional": s.Optional, "fields": fields}
}
