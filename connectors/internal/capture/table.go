package capture

import (
	"fmt"
	"slices"

	"github.com/spoorcdc/spoor/envelope"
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
// Its rows are slices of slots: first the fields of the value, then the key's
// columns that are not among them. So an event's image is the row itself.
type Table struct {
	ID   TableID
	name string

	slots         []int // by column; -1 where the row has none
	fields, width int
	key           []int          // slots
	keyTag        envelope.Value // follows the key's columns unless it is null
	rewrites      []slotRewriter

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

// Plan compiles a table. source is the schema of the connector's source block.
func (r *Rules) Plan(id TableID, columns []Column, sel Selection, source *envelope.Schema) (*Table, error) {
	topic, keyTag, err := r.naming.tableTopic(id)
	if err != nil {
		return nil, fmt.Errorf("name the topic of %s: %w", id, err)
	}
	r.noteTopic(id, topic)

	t := &Table{ID: id, name: id.String(), slots: slices.Repeat([]int{-1}, len(columns))}
	row := envelope.Schema{Type: envelope.TypeStruct, Optional: true, Name: r.naming.schemaName(topic + ".Value")}
	if row.Fields, err = r.planValue(t, columns, sel.Value); err != nil {
		return nil, err
	}
	key := envelope.Schema{Type: envelope.TypeStruct, Name: r.naming.schemaName(topic + ".Key")}
	if key.Fields, err = r.planKey(t, columns, sel.Key); err != nil {
		return nil, err
	}
	if keyTag != "" {
		key.Fields, t.keyTag = append(key.Fields, Field(keyFieldName.Get(r.cfg), Text)), envelope.String(keyTag)
	}
	for _, fields := range [][]envelope.Field{row.Fields, key.Fields} {
		if name := repeatedName(fields); name != "" {
			return nil, fmt.Errorf("two columns of %s become the field %s; leave one out, or set %s=avro_unicode", id, name, fieldAdjustment.Name())
		}
	}

	var keySchema *envelope.Schema
	if len(key.Fields) > 0 {
		keySchema = key.Intern()
	}
	event := eventSchema(r.naming.schemaName(topic+".Envelope"), row.Intern(), source)
	shape := func(key, value *envelope.Schema, headers ...envelope.Field) *envelope.Shape {
		return envelope.NewShape(envelope.Shape{Topic: topic, Key: key, Value: value, Headers: append(headers, r.contextHeaders()...)})
	}
	t.event, t.tombstone, t.truncate = shape(keySchema, event), shape(keySchema, nil), shape(nil, event)
	t.oldEvent = shape(keySchema, event, Field("__debezium.newkey", keySchema))
	t.oldTombstone = shape(keySchema, nil, Field("__debezium.newkey", keySchema))
	t.newEvent = shape(keySchema, event, Field("__debezium.oldkey", keySchema))
	return t, nil
}

func (r *Rules) planValue(t *Table, columns []Column, chosen []int) ([]envelope.Field, error) {
	var fields []envelope.Field
	for _, i := range chosen {
		if columns[i].Schema == nil {
			continue
		}
		schema, rewrite, err := r.mapColumn(t.ID, columns[i])
		if err != nil {
			return nil, fmt.Errorf("match column %s of %s: %w", columns[i].Name, t.ID, err)
		}
		t.slots[i] = len(fields)
		fields = append(fields, Field(r.naming.fieldName(columns[i].Name), schema))
		if rewrite != nil {
			t.rewrites = append(t.rewrites, slotRewriter{t.slots[i], rewrite})
		}
	}
	t.fields, t.width = len(fields), len(fields)
	return fields, nil
}

func (r *Rules) planKey(t *Table, columns []Column, chosen []int) ([]envelope.Field, error) {
	var fields []envelope.Field
	for _, i := range chosen {
		if columns[i].Schema == nil {
			return nil, fmt.Errorf("key column %s of %s has a type that events leave out, so different rows would share a key; set include.unknown.datatypes=true, or name another key in %s",
				columns[i].Name, t.ID, keyColumns.Name())
		}
		if t.slots[i] < 0 {
			t.slots[i] = t.width
			t.width++
		}
		t.key = append(t.key, t.slots[i])
		fields = append(fields, Field(r.naming.fieldName(columns[i].Name), columns[i].Schema))
	}
	return fields, nil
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

func (r *Rules) noteTopic(id TableID, topic string) {
	const remembered = 1 << 16
	if other, taken := r.topicOwners[topic]; taken && other != id && !r.naming.regex {
		r.log.Warn("Two tables share a topic, so their keys may collide; rename one, or use a Unicode topic.naming.strategy",
			"topic", topic, "table", id.String(), "other", other.String())
	}
	if len(r.topicOwners) < remembered {
		r.topicOwners[topic] = id
	}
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
