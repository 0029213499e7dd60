package events

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/spoorcdc/spoor/envelope"
)

// A column has a value in each of two rows.
type column struct {
	name   string
	typ    envelope.Type // 0 while only nulls were seen
	values [2]envelope.Value
}

// structs reads two JSON objects, either of which may be null, as values of one
// schema. What only one of them has is absent from the other.
func structs(name string, first, second json.RawMessage) (_ *envelope.Schema, values [2]envelope.Value, err error) {
	var columns []column
	for side, raw := range [...]json.RawMessage{first, second} {
		if isGiven(raw) {
			if columns, err = readColumns(columns, side, raw); err != nil {
				return nil, values, err
			}
			values[side] = envelope.List(nil)
		}
	}
	schema := envelope.Schema{Type: envelope.TypeStruct, Optional: true, Name: name}
	for _, c := range columns {
		if c.typ == 0 {
			c.typ = envelope.TypeString
		}
		schema.Fields = append(schema.Fields, envelope.Field{Name: c.name, Schema: envelope.Optional(c.typ)})
		for side, v := range c.values {
			if c.typ == envelope.TypeFloat64 && v.Kind() == envelope.KindInt {
				v = envelope.Float(float64(v.Int()))
			}
			if !values[side].IsNull() {
				values[side] = envelope.List(append(slices.Clone(values[side].Items()), v))
			}
		}
	}
	return schema.Intern(), values, nil
}

func readColumns(columns []column, side int, object json.RawMessage) ([]column, error) {
	d := json.NewDecoder(bytes.NewReader(object))
	if opening, _ := d.Token(); opening != json.Delim('{') {
		return nil, errors.New("write it as an object of columns")
	}
	for d.More() {
		token, _ := d.Token() // the object is known to be valid
		name, _ := token.(string)
		var raw json.RawMessage
		if err := d.Decode(&raw); err != nil {
			return nil, err
		}
		i := slices.IndexFunc(columns, func(c column) bool { return c.name == name })
		if i < 0 {
			absent := envelope.Absent(envelope.Value{})
			i, columns = len(columns), append(columns, column{name: name, values: [2]envelope.Value{absent, absent}})
		}
		c := &columns[i]
		v, typ, err := scalar(raw)
		switch c.values[side] = v; {
		case err != nil:
			return nil, fmt.Errorf("column %q: %w", name, err)
		case typ == 0 || typ == c.typ:
		case c.typ == 0:
			c.typ = typ
		case min(typ, c.typ) == envelope.TypeInt64 && max(typ, c.typ) == envelope.TypeFloat64:
			c.typ = envelope.TypeFloat64
		default:
			return nil, fmt.Errorf("column %q is %s and also %s", name, c.typ, typ)
		}
	}
	return columns, nil
}

// scalar gives an object or an array as text, as a JSON column comes.
func scalar(raw json.RawMessage) (envelope.Value, envelope.Type, error) {
	switch raw[0] {
	case 'n':
		return envelope.Value{}, 0, nil
	case 't', 'f':
		return envelope.Bool(raw[0] == 't'), envelope.TypeBoolean, nil
	case '{', '[':
		return envelope.Bytes(raw), envelope.TypeString, nil
	case '"':
		var s string
		err := json.Unmarshal(raw, &s)
		return envelope.String(s), envelope.TypeString, err
	}
	if !bytes.ContainsAny(raw, ".eE") {
		n, err := json.Number(raw).Int64()
		return envelope.Int(n), envelope.TypeInt64, err
	}
	f, err := json.Number(raw).Float64()
	return envelope.Float(f), envelope.TypeFloat64, err
}
