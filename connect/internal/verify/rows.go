package verify

import (
	"bytes"
	"fmt"
	"slices"

	"github.com/spoorcdc/spoor/connect/tabular"
	"github.com/spoorcdc/spoor/envelope"
)

// cells makes the cells of a subject's columns.
type cells struct {
	canon canon
	// placeholders has the canonical form of each column's, or nil.
	placeholders [][]byte
	// cut is set for a column that some record has had cut.
	cut []bool

	canonical, digest []byte
}

func newCells(columns []column) *cells {
	c := &cells{placeholders: make([][]byte, len(columns)), cut: make([]bool, len(columns))}
	for i, column := range columns {
		if !column.placeholder.IsNull() {
			c.placeholders[i] = c.canon.append(nil, column.placeholder, column.Schema)
		}
	}
	return c
}

// of lends the cell of a value.
func (c *cells) of(column int, v envelope.Value, s *envelope.Schema) cell {
	c.canonical = c.canon.append(c.canonical[:0], v, s)
	c.digest = appendDigest(c.digest[:0], c.canonical)
	if bytes.Equal(c.canonical, c.placeholders[column]) {
		return cell{flags: cellPlaceholder, digest: c.digest}
	}
	return cell{digest: c.digest}
}

// A rowWriter makes entries of the rows of a subject's tables.
type rowWriter struct {
	*setup
	subject *subject
	keys    *keys
	cells   *cells

	plans      envelope.Plans[*rowPlan]
	arena      envelope.Arena
	rec, twin  envelope.Record
	key, entry []byte
}

// A rowPlan is for one shape before the transforms.
type rowPlan struct {
	out   *envelope.Shape
	key   int // among the subject's
	after int // the slot of the row in the event
	// defaults has the slots in that row of the columns that have a default.
	defaults []int
	// image is the slot of the row after the transforms, or -1 if it is the whole value.
	image  int
	fields []envelope.Field
	slots  []int // by the subject's columns; -1 where the table has none
}

// entryOf lends the entry of a row, or nil if the transforms drop it.
func (w *rowWriter) entryOf(table int, id tabular.RowID, in *envelope.Record) ([]byte, error) {
	w.arena.Reset()
	w.rec = *in
	t := w.subject.tables[table]
	if keep, err := w.transform(&w.rec, &w.arena); err != nil {
		return nil, unjudgeable(fmt.Sprintf("a row of %s fails in %v", t.name, err))
	} else if !keep {
		return nil, nil
	}
	p, ok := w.plans.Get(in.Shape)
	if !ok {
		var err error
		if p, err = w.plan(t, in.Shape, w.rec.Shape); err != nil {
			return nil, fmt.Errorf("table %s: %w", t.name, err)
		}
		w.plans.Put(in.Shape, p)
	}
	if out := w.rec.Shape; out != p.out && (out.Topic != p.out.Topic || out.Key != p.out.Key || out.Value != p.out.Value) || w.rec.Value.IsNull() {
		return nil, unjudgeable("the transforms treat the rows of " + t.name + " unalike")
	}
	var err error
	if w.key, err = w.keys.appendOfRow(w.key[:0], p.key, p.out.Key, w.rec.Key, &w.arena); err != nil {
		return nil, err
	}
	w.entry = rowRef{table, id}.append(appendEntry(w.entry[:0], w.key, entryRow))
	row, withNulls := p.row(&w.rec), w.withNulls(p, in)
	for column, slot := range p.slots {
		if slot < 0 {
			w.entry = w.cells.of(column, envelope.Value{}, nil).append(w.entry)
		} else {
			w.entry = w.cellOf(column, row[slot], withNulls != nil && withNulls[slot].IsNull(), p.fields[slot].Schema).append(w.entry)
		}
	}
	return w.entry, nil
}

// cellOf takes a value after the transforms, which wasNull if they have put it in place of one.
func (w *rowWriter) cellOf(column int, v envelope.Value, wasNull bool, s *envelope.Schema) cell {
	if v.IsNull() && w.value.KeepNull != "" {
		v, wasNull = s.Default, true
	}
	c := w.cells.of(column, v, s)
	switch {
	case v.IsNull():
	case wasNull:
		return cell{flags: cellDefaulted, digest: nullDigest, extra: c.digest}
	case w.cells.cut[column]:
		c.flags, c.extra = c.flags|cellWhole, w.cells.canon.content(v.Bytes(), s)
	}
	return c
}

var nullDigest = []byte{markNull}

// withNulls returns the row as transforms that use no default would leave it, or nil if
// that makes no difference.
func (w *rowWriter) withNulls(p *rowPlan, in *envelope.Record) []envelope.Value {
	row := in.Value.Items()[p.after].Items()
	if w.keepingNull == nil || !slices.ContainsFunc(p.defaults, func(slot int) bool { return row[slot].IsNull() }) {
		return nil
	}
	w.twin = *in
	if keep, err := w.keepingNull(&w.twin, &w.arena); !keep || err != nil || len(w.twin.Value.Items()) != len(w.rec.Value.Items()) {
		return nil // then the default is all that the column can be
	}
	return p.row(&w.twin)
}

func (p *rowPlan) row(rec *envelope.Record) []envelope.Value {
	if p.image < 0 {
		return rec.Value.Items()
	}
	return rec.Value.Items()[p.image].Items()
}

func (w *rowWriter) plan(t *table, in, out *envelope.Shape) (*rowPlan, error) {
	if in.Key == nil || signature(in.Key) != signature(t.in.Key) || signature(imageOf(in.Value)) != signature(imageOf(t.in.Value)) {
		return nil, tabular.ErrAltered
	}
	if out.Topic != t.topic || out.Key == nil || out.Value == nil || signature(out.Key) != signature(t.out.Key) || signature(out.Value) != signature(t.out.Value) {
		return nil, unjudgeable("the transforms treat its rows unalike")
	}
	p := &rowPlan{out: out, key: w.subject.keyIndex(out.Key), after: in.Value.FieldIndex("after"), image: -1}
	for slot, f := range imageOf(in.Value).Fields {
		if !f.Schema.Default.IsNull() {
			p.defaults = append(p.defaults, slot)
		}
	}
	row := out.Value
	if t.enveloped {
		p.image, row = row.FieldIndex("after"), imageOf(row)
	}
	for _, c := range w.subject.columns {
		slot := row.FieldIndex(c.Name)
		if !slices.ContainsFunc(t.columns, func(own column) bool { return own.Name == c.Name }) {
			slot = -1
		}
		p.slots = append(p.slots, slot)
	}
	p.fields = row.Fields
	return p, nil
}
