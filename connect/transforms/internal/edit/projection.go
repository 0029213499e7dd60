package edit

import (
	"fmt"

	"github.com/spoorcdc/spoor/envelope"
)

// A Conversion makes a value from one that is not null.
type Conversion func(v envelope.Value, arena *envelope.Arena) (envelope.Value, error)

// Refusal returns the conversion that fails. As in Java, a type that a
// transform cannot handle does no harm while its values are null.
func Refusal(format string, args ...any) Conversion {
	err := fmt.Errorf(format, args...)
	return func(envelope.Value, *envelope.Arena) (envelope.Value, error) { return envelope.Value{}, err }
}

// Constant returns the conversion that always gives v.
func Constant(v envelope.Value) Conversion {
	return func(envelope.Value, *envelope.Arena) (envelope.Value, error) { return v, nil }
}

// A Column says how one slot is made from a struct.
type Column struct {
	From    int
	Default envelope.Value // stands in for null
	Convert Conversion     // may be nil
	Name    string         // for errors
}

// ColumnOf takes a field of s as it is, or with its default for null.
func ColumnOf(s *envelope.Schema, i int, defaults bool) Column {
	c := Column{From: i, Name: s.Fields[i].Name}
	if defaults {
		c.Default = s.Fields[i].Schema.Default
	}
	return c
}

// Read returns the column's value before any conversion.
func (c *Column) Read(row []envelope.Value) envelope.Value { return or(row[c.From], c.Default) }

// A Projection makes a list of slots from a struct.
type Projection []Column

// Whole takes every field of s, as [ColumnOf] does.
func Whole(s *envelope.Schema, defaults bool) Projection {
	p := make(Projection, len(s.Fields))
	for i := range p {
		p[i] = ColumnOf(s, i, defaults)
	}
	return p
}

// Keep returns the fields of s that pass a test, and their projection, which is never nil.
func Keep(s *envelope.Schema, defaults bool, passes func(slot int, f envelope.Field) bool) (fields []envelope.Field, _ Projection) {
	columns := Projection{}
	for i, f := range s.Fields {
		if passes(i, f) {
			fields, columns = append(fields, f), append(columns, ColumnOf(s, i, defaults))
		}
	}
	return fields, columns
}

// Append adds the slots that it makes from row to dst.
func (p Projection) Append(dst, row []envelope.Value, arena *envelope.Arena) (_ []envelope.Value, err error) {
	for i := range p {
		c := &p[i]
		v := c.Read(row)
		if c.Convert != nil && !v.IsNull() {
			if v, err = c.Convert(v, arena); err != nil {
				return nil, fmt.Errorf("field %s: %w", c.Name, err)
			}
		}
		dst = append(dst, v)
	}
	return dst, nil
}

// Slots returns the slots that it makes from row, with room for more.
func (p Projection) Slots(row []envelope.Value, more int, arena *envelope.Arena) ([]envelope.Value, error) {
	return p.Append(arena.Values(len(p) + more)[:0], row, arena)
}

// Convert is the [Conversion] of a struct.
func (p Projection) Convert(v envelope.Value, arena *envelope.Arena) (envelope.Value, error) {
	slots, err := p.Slots(v.Items(), 0, arena)
	return envelope.List(slots), err
}

// A Path leads to a field through structs, and reads defaults for nulls.
type Path []Column

// Find returns nil if s has no such field.
func Find(s *envelope.Schema, steps ...string) (p Path, found *envelope.Schema) {
	for _, name := range steps {
		i := s.FieldIndex(name)
		if i < 0 {
			return nil, nil
		}
		p, s = append(p, ColumnOf(s, i, true)), s.Fields[i].Schema
	}
	return p, s
}

// Read gives null if the path is nil, or meets null on its way.
func (p Path) Read(v envelope.Value) envelope.Value {
	if p == nil {
		return envelope.Value{}
	}
	for i := 0; i < len(p) && !v.IsNull(); i++ {
		v = p[i].Read(v.Items())
	}
	return v
}
