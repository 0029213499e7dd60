package capture

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/envelope/jsonenc"
)

// A Column is what a connector knows of one.
type Column struct {
	Name string
	// Schema is nil for a column that events leave out.
	Schema *envelope.Schema
	// IsText is set if masks and hashes apply.
	IsText bool
	// Length is the length that the JDBC driver reports, or below 1 if none.
	Length       int
	TypeName     string
	SourceParams []envelope.Param
}

// A Table is the plan for the events of one definition of a table.
//
// Its rows are slices of slots: first the fields of the value, then the other
// columns that the key or a rule needs. So an event's image is the row itself.
type Table struct {
	ID   TableID
	name string

	slots         []int // by column; -1 where the row has none
	fields, width int
	key           []int          // slots
	keyTag        envelope.Value // follows the key's columns unless it is null
	rewrites      []slotRewriter
	blank         []envelope.Value // a row that lacks every column

	formulas
	hasFormulas bool
	skipped     []string
	// These are by a rule.
	skipCreates, skipUpdates, skipDeletes, skipTruncates bool

	event, tombstone, truncate *envelope.Shape
	// The three records of a key change, whose first header is the other key.
	oldEvent, oldTombstone, newEvent *envelope.Shape
}

type slotRewriter struct {
	slot    int
	rewrite rewriter
}

// Name is the table's name in the trail and in logs.
func (t *Table) Name() string { return t.name }

// Slot returns the place of a column in the table's rows, or -1 if its events
// do not need it.
func (t *Table) Slot(column int) int { return t.slots[column] }

// InValue reports whether a column is a field of the row images.
func (t *Table) InValue(column int) bool { return t.slots[column] >= 0 && t.slots[column] < t.fields }

// Topic is that of its records, before any transform.
func (t *Table) Topic() string { return t.event.Topic }

// Fields lends those of its rows, as they are published.
func (t *Table) Fields() []envelope.Field { return t.event.Value.Fields[eventAfter].Schema.Fields }

// KeyFields lends those of its key.
func (t *Table) KeyFields() []envelope.Field {
	if t.event.Key == nil {
		return nil
	}
	return t.event.Key.Fields
}

// Skips reports whether a rule or skipped.operations leaves changes of one kind out.
func (t *Table) Skips(op string) bool { return slices.Contains(t.skipped, op) }

// Plan compiles a table. source is the schema of the connector's source block.
func (r *Rules) Plan(id TableID, columns []Column, sel Selection, source *envelope.Schema) (*Table, error) {
	g, err := r.rulingOf(id)
	if err != nil {
		return nil, err
	}
	t := &Table{ID: id, name: id.String(), slots: slices.Repeat([]int{-1}, len(columns)), formulas: g.formulasOf()}
	p := planner{r, g, t, columns, sel.names}
	for _, c := range columns[len(p.names):] { // of a selection that is not Select's
		p.names = append(p.names, c.Name)
	}
	to, routeErr := r.routeOf(g)
	row, valueErr := p.planValue(sel.Value)
	key, keyErr := p.planKey(sel.Key)
	derived, formulaErr := p.planFormulas(sel.inputs)
	if err := errors.Join(routeErr, sel.fault, valueErr, keyErr, formulaErr); err != nil {
		return nil, err
	}
	// A rule's tag alone would give all rows one key. That of a Regex strategy does.
	if row = append(row, derived...); to.tag != "" && (len(key) > 0 || !g.tagsKey()) {
		key, t.keyTag = append(key, Field(to.tagField, Text)), envelope.String(to.tag)
	}
	if name := cmp.Or(repeatedName(row), repeatedName(key)); name != "" {
		return nil, fmt.Errorf("two columns of %s become the field %s; rename one, leave one out, or set %s=avro_unicode", id, name, fieldAdjustment.Name())
	}
	r.noteTopic(id, to)
	p.planSkips()
	p.planBlank(row)
	p.planShapes(to.topic, key, row, source)
	return t, nil
}

// A planner fills in a table.
type planner struct {
	*Rules
	ruling  ruling
	t       *Table
	columns []Column
	names   []string // also of the columns that are not needed
}

func (p planner) planShapes(topic string, key, row []envelope.Field, source *envelope.Schema) {
	t := p.t
	var keySchema *envelope.Schema
	if len(key) > 0 {
		keySchema = envelope.Schema{Type: envelope.TypeStruct, Name: p.naming.schemaName(topic + ".Key"), Fields: key}.Intern()
	}
	rowSchema := envelope.Schema{Type: envelope.TypeStruct, Optional: true, Name: p.naming.schemaName(topic + ".Value"), Fields: row}.Intern()
	event := eventSchema(p.naming.schemaName(topic+".Envelope"), rowSchema, source)
	if p.Ordered() {
		event = orderedSchema(event.Name, rowSchema)
	}
	// Debezium's keyless tables get as many partitions as any other.
	onePartition := keySchema == nil && (len(p.rules) > 0 || p.StrictKeys() || p.Ordered())
	shape := func(key, value *envelope.Schema, headers ...envelope.Field) *envelope.Shape {
		return envelope.NewShape(envelope.Shape{Topic: topic, Key: key, Value: value, Headers: append(headers, p.contextHeaders()...), OnePartition: onePartition})
	}
	t.event, t.tombstone, t.truncate = shape(keySchema, event), shape(keySchema, nil), shape(nil, event)
	t.oldEvent = shape(keySchema, event, Field("__debezium.newkey", keySchema))
	t.oldTombstone = shape(keySchema, nil, Field("__debezium.newkey", keySchema))
	t.newEvent = shape(keySchema, event, Field("__debezium.oldkey", keySchema))
}

// planValue leaves room for the derived columns, after the others.
func (p planner) planValue(chosen []int) (fields []envelope.Field, _ error) {
	t := p.t
	for _, i := range chosen {
		if p.columns[i].Schema == nil {
			continue
		}
		schema, rewrite, err := p.mapColumn(t.ID, p.columns[i])
		if err != nil {
			return nil, fmt.Errorf("match column %s of %s: %w", p.names[i], t.ID, err)
		}
		name, err := p.columnName(p.ruling, p.names, i)
		if err != nil {
			return nil, err
		}
		t.slots[i] = len(fields)
		fields = append(fields, Field(name, schema))
		if rewrite != nil {
			t.rewrites = append(t.rewrites, slotRewriter{t.slots[i], rewrite})
		}
	}
	t.fields = len(fields) + len(t.derived)
	t.width = t.fields
	return fields, nil
}

func (p planner) planKey(chosen []int) (fields []envelope.Field, _ error) {
	for _, i := range chosen {
		if p.columns[i].Schema == nil {
			return nil, fmt.Errorf("key column %s of %s has a type that events leave out, so different rows would share a key; set include.unknown.datatypes=true, or name another key in %s",
				p.names[i], p.t.ID, keyColumns.Name())
		}
		name, err := p.columnName(p.ruling, p.names, i)
		if err != nil {
			return nil, err
		}
		p.t.key = append(p.t.key, p.place(i))
		fields = append(fields, Field(name, p.columns[i].Schema))
	}
	return fields, nil
}

// place gives a column a slot, if the value has none for it.
func (p planner) place(column int) int {
	if t := p.t; t.slots[column] < 0 {
		t.slots[column] = t.width
		t.width++
	}
	return p.t.slots[column]
}

// planFormulas returns the fields of the derived columns.
func (p planner) planFormulas(inputs []int) (fields []envelope.Field, _ error) {
	t := p.t
	for _, i := range inputs {
		p.place(i)
	}
	if err := t.compile(t, p.columns, p.names); err != nil {
		return nil, err
	}
	for i := range t.derived {
		f := &t.derived[i]
		f.slot = t.fields - len(t.derived) + i
		fields = append(fields, Field(p.naming.fieldName(f.column), envelope.Optional(f.Type)))
	}
	t.hasFormulas = len(t.conditions)+len(t.derived) > 0
	return fields, nil
}

func (p planner) planSkips() {
	t, g := p.t, p.ruling
	t.skipCreates, t.skipUpdates, t.skipDeletes, t.skipTruncates = g.skips(OpCreate), g.skips(OpUpdate), g.skips(OpDelete), g.skips(OpTruncate)
	t.skipped = slices.Clone(p.skipped)
	for _, m := range g.matches {
		t.skipped = append(t.skipped, m.skip.value...)
	}
}

func (p planner) planBlank(row []envelope.Field) {
	p.t.blank = slices.Repeat([]envelope.Value{envelope.Absent(envelope.Value{})}, p.t.width)
	for i, f := range row {
		p.t.blank[i] = envelope.Absent(standIn(f.Schema))
	}
}

func repeatedName(fields []envelope.Field) string {
	seen := map[string]bool{}
	for _, f := range fields {
		if seen[f.Name] {
			return f.Name
		}
		seen[f.Name] = true
	}
	return ""
}

// KnowsKey reports whether a row holds the real value of each key column.
func (t *Table) KnowsKey(row []envelope.Value) bool {
	for _, slot := range t.key {
		if row[slot].IsAbsent() || row[slot].IsUnchanged() {
			return false
		}
	}
	return true
}

func (t *Table) keyOf(row []envelope.Value, a *envelope.Arena) envelope.Value {
	if t.event.Key == nil {
		return envelope.Value{}
	}
	key := a.Values(len(t.event.Key.Fields))
	key[len(key)-1] = t.keyTag
	for i, slot := range t.key {
		key[i] = row[slot]
	}
	return envelope.List(key)
}

// describeKey is for an error about a row.
func (t *Table) describeKey(row []envelope.Value) string {
	const longest = 200
	encode, err := jsonenc.Plan(t.event.Key, jsonenc.Options{NumericDecimals: true})
	if err != nil {
		return ""
	}
	text, err := encode([]byte{}, t.keyOf(row, new(envelope.Arena)))
	if text == nil || err != nil {
		return ""
	}
	return fmt.Sprintf(", key %.*s", longest, text)
}

// imageOf rewrites the row in place, so the key must be taken first.
func (t *Table) imageOf(row []envelope.Value, a *envelope.Arena) envelope.Value {
	if row == nil {
		return envelope.Value{}
	}
	for _, r := range t.rewrites {
		v := r.rewrite(row[r.slot], a)
		if row[r.slot].IsAbsent() {
			v = envelope.Absent(v)
		}
		row[r.slot] = v
	}
	return envelope.List(row[:t.fields])
}
