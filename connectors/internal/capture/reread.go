package capture

import (
	"encoding/binary"
	"math"
	"slices"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/envelope"
)

// The values of source.snapshot for rows that are read again.
const (
	MarkIncremental  = "incremental"
	MarkRow          = "true"
	MarkFirst        = "first"
	MarkLast         = "last"
	MarkFirstInTable = "first_in_data_collection"
	MarkLastInTable  = "last_in_data_collection"
)

// Reread publishes a row that was read while the stream runs, unless a rule leaves it out.
func (e *Emitter) Reread(t *Table, row, source []envelope.Value, mark string) (published bool) {
	source[sourceSnapshot] = envelope.String(mark)
	return e.read(t, row, envelope.List(source))
}

// Admits reports whether Reread would publish a row.
func (e *Emitter) Admits(t *Table, row []envelope.Value) bool {
	admitted, _ := e.admits(t, row)
	return admitted
}

// Repeating reports whether the change at hand was published by an earlier task.
func (e *Emitter) Repeating() bool { return e.muted || e.completing }

// Nets reports whether net.changes is on.
func (e *Emitter) Nets() bool { return e.net != nil }

// nowhere is all that an emitter needs of an output, as long as it sends nothing.
type nowhere struct{ connect.Output }

func (nowhere) NewBatch() *connect.Batch                        { return new(connect.Batch) }
func (nowhere) Meter(create func() connect.Meter) connect.Meter { return create() }

// NewDetachedEmitter returns one whose batch is only looked at, and then discarded.
func (r *Rules) NewDetachedEmitter() *Emitter { return r.NewEmitter(nowhere{}) }

// Discard empties the batch of a detached emitter.
func (e *Emitter) Discard() {
	e.batch.Reset()
	e.spanned, e.order.text = false, envelope.Value{}
}

// Lists returns the filters of schemas and of tables.
func (r *Rules) Lists() (schemas, tables Filter) { return r.schemas, r.tables }

// Shape is that of its events.
func (t *Table) Shape() *envelope.Shape { return t.event }

// ByField turns values by slot, of which there may be too few, into values by field.
func (t *Table) ByField(bySlot []envelope.Value) []envelope.Value {
	byField := make([]envelope.Value, len(t.Fields()))
	copy(byField, bySlot[:min(len(bySlot), t.fields)])
	return byField
}

// Leading returns the first n columns of a row, or nil if it lacks any of them.
func (t *Table) Leading(row []envelope.Value, n int) (values []envelope.Value) {
	if len(t.slots) < n || slices.Contains(t.slots[:n], -1) {
		return nil
	}
	for _, slot := range t.slots[:n] {
		values = append(values, row[slot])
	}
	return values
}

// AppendKey appends bytes that are equal for two rows just if their keys are.
func (t *Table) AppendKey(b []byte, row []envelope.Value) []byte {
	for _, slot := range t.key {
		b = appendValue(b, row[slot])
	}
	return b
}

// AppendFields does the same for some fields of this plan or of another. It fails if the
// row lacks one, or has it in another type.
func (t *Table) AppendFields(b []byte, row []envelope.Value, fields []envelope.Field) (_ []byte, ok bool) {
	own := t.Fields()
	for i, f := range fields {
		slot := slices.IndexFunc(own, func(other envelope.Field) bool { return other.Name == f.Name })
		if slot < 0 || row[slot].IsAbsent() || row[slot].IsUnchanged() || !fieldsAlike(own[slot:slot+1], fields[i:i+1]) {
			return nil, false
		}
		b = appendValue(b, row[slot])
	}
	return b, true
}

// FieldsAt returns the fields in some slots, or nil if its events leave any of them out.
func (t *Table) FieldsAt(slots []int) (fields []envelope.Field) {
	for _, slot := range slots {
		if slot < 0 || slot >= t.fields {
			return nil
		}
		fields = append(fields, t.Fields()[slot])
	}
	return fields
}

func appendValue(b []byte, v envelope.Value) []byte {
	b = append(b, byte(v.Kind()))
	switch v.Kind() {
	case envelope.KindNull:
	case envelope.KindBytes:
		b = append(binary.AppendUvarint(b, uint64(len(v.Bytes()))), v.Bytes()...)
	case envelope.KindList:
		b = binary.AppendUvarint(b, uint64(len(v.Items())))
		for _, item := range v.Items() {
			b = appendValue(b, item)
		}
	case envelope.KindFloat:
		b = binary.BigEndian.AppendUint64(b, math.Float64bits(v.Float()))
	default:
		b = binary.AppendVarint(b, v.Int())
	}
	return b
}

// RowOfKey returns a row with the key of an event and nothing else, or nil if that is
// not a key of the table.
func (t *Table) RowOfKey(key envelope.Value) []envelope.Value {
	items := key.Items()
	if len(t.key) == 0 || len(items) != len(t.KeyFields()) || !t.keyTag.IsNull() && !items[len(items)-1].Equal(t.keyTag) {
		return nil
	}
	row := make([]envelope.Value, t.width)
	for i, slot := range t.key {
		row[slot] = items[i]
	}
	return row
}

// KeysAlike reports whether two plans of a table give a row the same key.
func (t *Table) KeysAlike(other *Table) bool {
	return t.event.Key == other.event.Key || fieldsAlike(t.KeyFields(), other.KeyFields())
}

// RowsAlike reports whether their rows have the same values in the same slots.
func (t *Table) RowsAlike(other *Table) bool {
	return t == other || t.width == other.width && slices.Equal(t.slots, other.slots) && fieldsAlike(t.Fields(), other.Fields())
}

func fieldsAlike(a, b []envelope.Field) bool {
	return slices.EqualFunc(a, b, func(x, y envelope.Field) bool {
		scale := func(s *envelope.Schema) []envelope.Param {
			return slices.DeleteFunc(slices.Clone(s.Params), func(p envelope.Param) bool { return p.Name != "scale" })
		}
		return x.Name == y.Name && x.Schema.Type == y.Schema.Type && x.Schema.Name == y.Schema.Name &&
			(x.Schema.Name != envelope.DecimalName || slices.Equal(scale(x.Schema), scale(y.Schema)))
	})
}

// KeyTag is the text that follows the columns in each of its keys, or "".
func (t *Table) KeyTag() string { return t.keyTag.Text() }
