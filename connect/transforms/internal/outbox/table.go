package outbox

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/transforms/internal/edit"
	"github.com/spoorcdc/spoor/envelope"
)

// A table is the plan for the events of one outbox table.
type table struct {
	*router
	row             *envelope.Schema
	op, after, time int // slots of the event

	key, payload, route           edit.Column
	timestamp, version, partition *edit.Column // nil if there is none
	perMilli                      int64        // the unit of timestamp

	base     envelope.Shape // the key and the headers of the output
	headers  edit.Projection
	wraps    bool // the value is a struct around the payload
	siblings []envelope.Field
	placed   edit.Projection // the siblings' values
}

func (r *router) planTable(in *envelope.Shape) (*table, error) {
	t := &table{router: r, op: in.Value.FieldIndex("op"), after: in.Value.FieldIndex("after"), time: in.Value.FieldIndex("ts_ms")}
	if min(t.op, t.after, t.time) < 0 {
		return nil, fmt.Errorf("%s lacks the field op, after or ts_ms; put EventRouter ahead of the transform that removes it", in.Value.Name)
	}
	t.row = in.Value.Fields[t.after].Schema
	var errs []error
	column := func(setting, name string, types ...envelope.Type) edit.Column {
		i, err := edit.FieldOf(t.row, name)
		if err == nil && len(types) > 0 && !slices.Contains(types, t.row.Fields[i].Schema.Type) {
			err = fmt.Errorf("column %s is a %s, and must be a %s", name, edit.Describe(t.row.Fields[i].Schema), types[0])
		}
		if err != nil {
			errs = append(errs, fmt.Errorf("%s: %w", setting, err))
			return edit.Column{}
		}
		// Debezium fills in the default only where it asks for no particular type.
		return edit.ColumnOf(t.row, i, len(types) == 0)
	}
	named := func(s *connect.Setting[string], types ...envelope.Type) edit.Column {
		return column(s.Name(), s.Get(r.cfg), types...)
	}
	t.key, t.payload, t.route = named(keyColumn), named(payloadColumn), named(routeColumn, envelope.TypeString)
	t.headers = edit.Projection{named(idColumn)}
	aliases := map[string][]string{"header": {"id"}}
	for _, p := range placements.Get(r.cfg) {
		t.wraps = t.wraps || p.where == "envelope"
		if t.row.FieldIndex(p.column) < 0 && onMissing.Get(r.cfg) == "ignore" {
			continue
		}
		switch aliases[p.where] = append(aliases[p.where], p.alias); p.where {
		case "header":
			t.headers = append(t.headers, column(placements.Name(), p.column))
		case "envelope":
			t.placed = append(t.placed, column(placements.Name(), p.column))
		default:
			t.partition = new(column(placements.Name(), p.column, envelope.TypeInt32, envelope.TypeInt16))
		}
	}
	if timestampColumn.Get(r.cfg) != "" {
		t.timestamp = new(named(timestampColumn, envelope.TypeInt64, envelope.TypeString))
	}
	if versionColumn.Get(r.cfg) != "" && t.wraps {
		t.version = new(named(versionColumn, envelope.TypeInt32, envelope.TypeInt16))
	}
	if len(errs) > 0 {
		return t, errors.Join(errs...)
	}
	t.base = envelope.Shape{Key: t.schemaOf(t.key), Headers: slices.Concat(in.Headers, t.fieldsOf(t.headers, aliases["header"]))}
	t.siblings = t.fieldsOf(t.placed, aliases["envelope"])
	if t.timestamp != nil {
		t.perMilli = map[string]int64{"io.debezium.time.Timestamp": 1, envelope.TimestampName: 1, "io.debezium.time.MicroTimestamp": 1e3, "io.debezium.time.NanoTimestamp": 1e6}[t.schemaOf(*t.timestamp).Name]
	}
	return t, edit.Distinct(append([]envelope.Field{{Name: payloadField}}, t.siblings...))
}

const payloadField = "payload"

func (t *table) schemaOf(c edit.Column) *envelope.Schema { return t.row.Fields[c.From].Schema }

func (t *table) fieldsOf(columns edit.Projection, aliases []string) (fields []envelope.Field) {
	for i, c := range columns {
		fields = append(fields, envelope.Field{Name: aliases[i], Schema: t.schemaOf(c)})
	}
	return fields
}

// shape returns that of the records with a route and a payload's schema, which
// is nil for a tombstone.
func (t *table) shape(route string, payload *envelope.Schema, version int) (_ *envelope.Shape, err error) {
	out := t.base
	out.Inferred = payload != nil && payload != t.schemaOf(t.payload)
	if out.Topic, _, err = edit.Rename(routeRegex.Get(t.cfg), route, routeReplacement.Get(t.cfg)); err != nil {
		return nil, err
	}
	if out.Value = payload; t.wraps && payload != nil {
		last := strings.LastIndexByte(t.row.Name, '.') + 1
		out.Value = envelope.Schema{
			Type: envelope.TypeStruct, Version: version, Name: strings.TrimSuffix(t.row.Name[:last]+route+"."+t.row.Name[last:], "."),
			Fields: append([]envelope.Field{{Name: payloadField, Schema: payload}}, t.siblings...),
		}.Intern()
	}
	return envelope.NewShape(out), nil
}
