package debezium

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/transforms/internal/edit"
	"github.com/spoorcdc/spoor/envelope"
)

var (
	toValueSettings  = new(connect.Settings)
	toValueHeaders   = toValueSettings.List("headers").Required().Doc("The headers to put into the value. One that a record lacks is left out.")
	toValueFields    = toValueSettings.List("fields").Required().Doc("The field for each of them, with dots for one in a struct.")
	toValueOperation = toValueSettings.Enum("operation", "move", "copy").Required().Doc("`move` also removes the headers.")
)

func newHeaderToValue(cfg connect.Config) (connect.StepPlanner, error) {
	headers, fields := toValueHeaders.Get(cfg), toValueFields.Get(cfg)
	if len(headers) != len(fields) {
		return nil, errors.New("fields and headers must have the same number of items")
	}
	return func(in *envelope.Shape) (connect.Step, error) {
		var entries []entry
		for slot, h := range in.Headers {
			if i := slices.Index(headers, h.Name); i >= 0 {
				entries = append(entries, entry{strings.Split(fields[i], "."), slot, cmp.Or(h.Schema, envelope.Optional(envelope.TypeString))})
			}
		}
		if len(entries) == 0 || in.Value == nil {
			return nil, nil
		}
		m := &headerMover{base: in}
		if toValueOperation.Get(cfg) == "move" {
			m.base, m.keptHeaders = edit.WithoutHeaders(in, headers)
		}
		m.root, m.err = planGraft(in.Value, entries)
		return m.step, nil
	}, nil
}

// An entry is a header and the path of its field.
type entry struct {
	steps  []string
	header int
	schema *envelope.Schema
}

// A graft rebuilds a struct with headers in it.
type graft struct {
	schema  envelope.Schema
	isNew   bool
	old     edit.Projection
	headers []int    // for each field, the slot of the header that it gets, or -1
	inner   []*graft // for each field; nil unless headers go into it
}

// planGraft adds first the plain fields and then new structs, as Debezium does.
// s is nil for a new struct.
func planGraft(s *envelope.Schema, entries []entry) (_ *graft, err error) {
	g := &graft{schema: envelope.Schema{Type: envelope.TypeStruct}, isNew: s == nil}
	if s != nil {
		if s.Type != envelope.TypeStruct {
			return nil, fmt.Errorf("a %s cannot take a field; name a struct in fields", s.Type)
		}
		g.schema, g.old = *edit.StructLike(s, s.Fields), edit.Whole(s, true)
	}
	g.headers, g.inner = slices.Repeat([]int{-1}, len(g.old)), make([]*graft, len(g.old))
	slot := func(name string, s *envelope.Schema) int {
		if g.schema.FieldIndex(name) < 0 {
			g.schema.Fields = append(slices.Clip(g.schema.Fields), envelope.Field{Name: name, Schema: s})
			g.headers, g.inner = append(g.headers, -1), append(g.inner, nil)
		}
		return g.schema.FieldIndex(name)
	}
	for _, e := range entries {
		if len(e.steps) == 1 {
			i := slot(e.steps[0], e.schema)
			if has := g.schema.Fields[i].Schema; has != e.schema && (has.Type != e.schema.Type || has.Type > envelope.TypeBytes) {
				return nil, fmt.Errorf("field %s exists, with another type than its header; choose another name", e.steps[0])
			}
			g.headers[i] = e.header
		}
	}
	below := map[int][]entry{}
	for _, e := range entries {
		if len(e.steps) > 1 {
			i := slot(e.steps[0], nil)
			below[i] = append(below[i], entry{e.steps[1:], e.header, e.schema})
		}
	}
	for i, entries := range below {
		if g.inner[i], err = planGraft(g.schema.Fields[i].Schema, entries); err != nil {
			return nil, fmt.Errorf("field %s: %w", g.schema.Fields[i].Name, err)
		}
	}
	return g, nil
}

// apply also appends to nulls, for each struct that it meets, whether it is null.
func (g *graft) apply(v envelope.Value, headers []envelope.Value, nulls *[]byte, arena *envelope.Arena) envelope.Value {
	if v.IsNull() && !g.isNew {
		*nulls = append(*nulls, 1)
		return v
	}
	*nulls = append(*nulls, 0)
	row := arena.Values(len(g.headers))
	for i := range row {
		if i < len(g.old) {
			row[i] = g.old[i].Read(v.Items())
		}
		if g.inner[i] != nil {
			row[i] = g.inner[i].apply(row[i], headers, nulls, arena)
		} else if g.headers[i] >= 0 {
			row[i] = headers[g.headers[i]]
		}
	}
	return envelope.List(row)
}

// schemaFor consumes what apply noted. Debezium makes every struct that it adds
// to required, and so fails on a delete, whose after is null. Here a struct is
// required only where it has a value.
func (g *graft) schemaFor(nulls *string, withinNull bool) *envelope.Schema {
	s, null := g.schema, withinNull
	if !withinNull {
		null, *nulls = (*nulls)[0] == 1, (*nulls)[1:]
	}
	s.Optional, s.Fields = null || g.isNew, slices.Clone(s.Fields)
	for i, inner := range g.inner {
		if inner != nil {
			s.Fields[i].Schema = inner.schemaFor(nulls, null)
		}
	}
	return s.Intern()
}

type headerMover struct {
	base        *envelope.Shape // with the headers of the output
	keptHeaders edit.Projection // nil if all are
	root        *graft
	err         error // of planning, which concerns only records with a value

	nulls  []byte
	shapes edit.Variants[*envelope.Shape]
}

func (m *headerMover) step(rec *envelope.Record, arena *envelope.Arena) (_ bool, err error) {
	if rec.Value.IsNull() {
		return true, nil
	}
	if m.err != nil {
		return false, m.err
	}
	m.nulls = m.nulls[:0]
	rec.Value = m.root.apply(rec.Value, rec.Headers, &m.nulls, arena)
	rec.Shape, err = m.shapes.Get(m.base, envelope.Bytes(m.nulls).Text(), func(nulls string) (*envelope.Shape, error) {
		out := *m.base
		out.Value = m.root.schemaFor(&nulls, false)
		return envelope.NewShape(out), nil
	})
	if err == nil && m.keptHeaders != nil {
		rec.Headers, err = m.keptHeaders.Slots(rec.Headers, 0, arena)
	}
	return true, err
}
