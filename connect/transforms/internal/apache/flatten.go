package apache

import (
	"cmp"
	"fmt"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/transforms/internal/edit"
	"github.com/spoorcdc/spoor/envelope"
)

var (
	flattenSettings  = new(connect.Settings)
	flattenDelimiter = flattenSettings.String("delimiter").Default(".").Doc("What goes between the names of a struct and of its field.")
)

func newFlatten(p part, cfg connect.Config) (connect.StepPlanner, error) {
	return p.sparingNull(func(in *envelope.Shape) (connect.Step, error) {
		s, err := p.structIn(in)
		if err != nil {
			return nil, err
		}
		f := flattener{delimiter: flattenDelimiter.Get(cfg)}
		tree, err := f.plan(s, "", s.Optional, s.Default)
		if err = cmp.Or(err, edit.Distinct(f.fields)); err != nil {
			return nil, err
		}
		return p.rewrite(in, edit.StructLike(s, f.fields), func(v envelope.Value, arena *envelope.Arena) (envelope.Value, error) {
			flat := arena.Values(len(f.fields))
			spread(flat, tree, v.Items())
			return envelope.List(flat), nil
		}), nil
	}), nil
}

type flattener struct {
	delimiter string
	fields    []envelope.Field
}

// A branch is a field of the input.
type branch struct {
	edit.Column
	to       int      // its slot in the output, or -1 for a struct
	branches []branch // of a struct
}

func (f *flattener) plan(s *envelope.Schema, prefix string, optional bool, dflt envelope.Value) (tree []branch, err error) {
	for i, field := range s.Fields {
		b, flat := branch{Column: edit.ColumnOf(s, i, true), to: -1}, *field.Schema
		if prefix != "" {
			field.Name = prefix + f.delimiter + field.Name
		}
		flat.Optional = flat.Optional || optional
		if flat.Default.IsNull() && !dflt.IsNull() {
			flat.Default = dflt.Items()[i]
		}
		switch flat.Type {
		case envelope.TypeMap:
			return nil, fmt.Errorf("field %s is a map, which cannot be flattened; remove it first, or have the connector give it as JSON text", field.Name)
		case envelope.TypeStruct:
			if b.branches, err = f.plan(field.Schema, field.Name, flat.Optional, flat.Default); err != nil {
				return nil, err
			}
		default:
			b.to, f.fields = len(f.fields), append(f.fields, envelope.Field{Name: field.Name, Schema: flat.Intern()})
		}
		tree = append(tree, b)
	}
	return tree, nil
}

func spread(flat []envelope.Value, tree []branch, row []envelope.Value) {
	for i := range tree {
		b := &tree[i]
		if v := b.Read(row); b.to >= 0 {
			flat[b.to] = v
		} else if !v.IsNull() {
			spread(flat, b.branches, v.Items())
		}
	}
}
