package debezium

import (
	"fmt"
	"strings"

	"github.com/spoorcdc/spoor/connect/transforms/internal/edit"
	"github.com/spoorcdc/spoor/envelope"
)

// A reference is one entry of add.fields or add.headers.
type reference struct {
	parent string // a struct in the envelope, or "" for the envelope itself
	field  string
	name   string // in the output, less the prefix
}

// impliedParents places the fields that are not in source when named alone.
var impliedParents = map[string]string{
	"op": "", "ts_ms": "", "ts_us": "", "ts_ns": "",
	"id": "transaction", "total_order": "transaction", "data_collection_order": "transaction",
}

func parseReferences(text string) ([]reference, error) {
	var refs []reference
	for _, item := range edit.Items(text) {
		path, name, _ := strings.Cut(item, ":")
		if strings.Contains(name, ":") {
			return nil, fmt.Errorf("%q has more than one colon; write field, struct.field or field:newName", item)
		}
		ref := reference{parent: "source", field: path, name: path}
		if parts := strings.Split(path, "."); len(parts) > 1 {
			ref = reference{parent: parts[0], field: parts[1], name: parts[0] + "_" + parts[1]}
		} else if parent, ok := impliedParents[path]; ok {
			ref.parent = parent
		}
		if name != "" {
			ref.name = name
		}
		refs = append(refs, ref)
	}
	return refs, nil
}

// A slot is where a reference points in the envelopes of one schema.
type slot struct {
	parent   int // -1 for none; if it is null, so is the value
	field    int
	inParent bool // otherwise the field is the envelope's own
}

func (s slot) read(event []envelope.Value) envelope.Value {
	switch {
	case s.parent >= 0 && event[s.parent].IsNull():
		return envelope.Value{}
	case s.inParent:
		return event[s.parent].Items()[s.field]
	}
	return event[s.field]
}

// metadata is the fields or headers to add, and where each comes from.
type metadata struct {
	fields []envelope.Field
	slots  []slot
}

// resolve follows Debezium: a field that its struct lacks is looked for in the
// envelope, and is left out if it is not there either.
func resolve(refs []reference, prefix string, event *envelope.Schema) (metadata, error) {
	var m metadata
	for _, ref := range refs {
		at, holder := slot{parent: -1}, event
		if ref.parent != "" {
			at.parent = event.FieldIndex(ref.parent)
			if at.parent < 0 || event.Fields[at.parent].Schema.Type != envelope.TypeStruct {
				return m, fmt.Errorf("%s has no struct named %q to take %q from", event.Name, ref.parent, ref.field)
			}
			if parent := event.Fields[at.parent].Schema; parent.FieldIndex(ref.field) >= 0 {
				at.inParent, holder = true, parent
			}
		}
		if at.field = holder.FieldIndex(ref.field); at.field < 0 {
			continue
		}
		schema := *holder.Fields[at.field].Schema
		if schema.Type == envelope.TypeStruct {
			return m, fmt.Errorf("%q is a struct; name its fields one by one", ref.field)
		}
		schema.Optional, schema.Default = true, envelope.Value{}
		m.fields = append(m.fields, envelope.Field{Name: prefix + ref.name, Schema: schema.Intern()})
		m.slots = append(m.slots, at)
	}
	return m, nil
}

func (m *metadata) appendValues(dst, event []envelope.Value) []envelope.Value {
	for _, s := range m.slots {
		dst = append(dst, s.read(event))
	}
	return dst
}
