package harness

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
)

// A schemaTable holds each distinct struct schema of a case once. No byte is lost:
// putting the schemas back for their labels would give the original text.
type schemaTable struct {
	sections []section
	labels   map[string]string // by the schema's text
	versions map[string]int    // how many schemas have had each name
}

func newSchemaTable() *schemaTable {
	return &schemaTable{labels: map[string]string{}, versions: map[string]int{}}
}

// extract replaces the schema in JsonConverter's output by a label. It leaves any
// other text as it is.
func (st *schemaTable) extract(text string) string {
	const opening = `{"schema":`
	rest, ok := strings.CutPrefix(text, opening)
	var schema json.RawMessage
	if !ok || json.NewDecoder(strings.NewReader(rest)).Decode(&schema) != nil || !strings.HasPrefix(rest, string(schema)) {
		return text
	}
	return opening + st.intern(string(schema)) + rest[len(schema):]
}

func (st *schemaTable) intern(schema string) string {
	var parsed struct {
		Name   string
		Fields []json.RawMessage
		Field  json.RawMessage
	}
	if json.Unmarshal([]byte(schema), &parsed) != nil || len(parsed.Fields) == 0 {
		return schema
	}
	// As a field of another struct it ends with the field's name, which is no part of it.
	if bare, ok := strings.CutSuffix(schema, `,"field":`+string(parsed.Field)+"}"); ok {
		return fmt.Sprintf(`{%s,"field":%s}`, st.intern(bare+"}"), parsed.Field)
	}
	if label, ok := st.labels[schema]; ok {
		return label
	}

	var fields []string
	for _, field := range parsed.Fields {
		fields = append(fields, string(field))
	}
	head, tail, ok := strings.Cut(schema, strings.Join(fields, ","))
	if !ok {
		return schema
	}
	for i, field := range fields {
		fields[i] = "  " + st.intern(field)
	}

	name := cmp.Or(parsed.Name, "struct")
	if st.versions[name]++; st.versions[name] > 1 {
		name = fmt.Sprintf("%s #%d", name, st.versions[name])
	}
	st.sections = append(st.sections, section{"schema " + name, slices.Concat([]string{head}, fields, []string{tail})})
	st.labels[schema] = "<" + name + ">"
	return st.labels[schema]
}
