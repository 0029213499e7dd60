package verify

import (
	"errors"
	"slices"
	"strings"

	"github.com/spoorcdc/spoor/envelope"
)

// A layout is where a table's rows are in its records, after the transforms. It is found
// by trying them on changes of one row that differ in all else: what comes out the same
// is the row's.
type layout struct {
	topic string
	// in is the shape before the transforms, and out after them.
	in, out *envelope.Shape
	// enveloped is set if the columns are those of the field after.
	enveloped bool
	columns   []column
	// endings are the fields that tell a delete, where that keeps its row.
	endings []ending
	// dropsDeletes is set if nothing in the topic tells one.
	dropsDeletes bool
	// origins has, for each field of the table's key, its place among the parts of the topic's.
	// It is nil if the one cannot be had from the other. constants has the other parts.
	origins   []int
	constants map[int]envelope.Value
}

type column struct {
	envelope.Field
	// source is the field that it was before the transforms, if that is known.
	source      string
	placeholder envelope.Value
}

type ending struct {
	envelope.Field
	value envelope.Value
}

// An unjudgeable says why the records of a table cannot be compared with it.
type unjudgeable string

func (u unjudgeable) Error() string { return string(u) }

// try returns a record after the transforms. Its shape is nil if they drop it.
func (s *setup) try(rec envelope.Record) (envelope.Record, error) {
	if keep, err := s.transform(&rec, new(envelope.Arena)); !keep || err != nil {
		return envelope.Record{}, err
	}
	return rec, nil
}

// layOut names the topic as well as it can, also if it fails.
func (s *setup) layOut(row specimen, placeholders []envelope.Value) (*layout, error) {
	s.obstacle = ""
	l := &layout{topic: row.shape.Topic, in: row.shape}
	read, err1 := s.try(row.event("r", 0))
	updated, err2 := s.try(row.event("u", 1))
	if read.Shape != nil {
		l.topic, l.out = read.Shape.Topic, read.Shape
	}
	switch err := errors.Join(err1, err2); {
	case s.obstacle != "":
		return l, unjudgeable(s.obstacle)
	case err != nil:
		return l, err
	case read.Shape == nil || updated.Shape == nil:
		return l, unjudgeable("the transforms drop its records")
	case read.Shape.Key == nil || read.Key.IsNull():
		return l, unjudgeable("the transforms leave its records no key, so its topic cannot be folded")
	case !read.Key.Equal(updated.Key) || read.Shape.Topic != updated.Shape.Topic:
		return l, unjudgeable("the transforms take the key from more than the row, so its topic cannot be folded")
	case !isStruct(read) || !isStruct(updated):
		return l, unjudgeable("the transforms leave no struct of the row in its records")
	}
	after := read.Shape.Value.FieldIndex("after")
	l.enveloped = after >= 0 && read.Shape.Value.Fields[after].Schema.Type == envelope.TypeStruct &&
		(imageOf(l.in.Value).FieldIndex("after") < 0 || strings.HasSuffix(read.Shape.Value.Name, ".Envelope"))
	if !l.enveloped && isFlattenedEvent(read.Shape.Value, imageOf(l.in.Value)) {
		return l, unjudgeable("the transforms flatten whole events; put ExtractNewRecordState before Flatten")
	}
	l.findEndings(s, row, read, updated)
	if l.findColumns(s, row, placeholders, read, updated); len(l.columns) == 0 && len(row.row) > 0 {
		return l, unjudgeable("the transforms leave no column in its records")
	}
	if row.madeUp {
		l.findOrigins(row, read)
	}
	return l, nil
}

func isStruct(rec envelope.Record) bool {
	return rec.Shape != nil && rec.Shape.Value != nil && rec.Shape.Value.Type == envelope.TypeStruct && !rec.Value.IsNull()
}

func isFlattenedEvent(out, image *envelope.Schema) bool {
	return slices.ContainsFunc(out.Fields, func(f envelope.Field) bool {
		rest, ok := strings.CutPrefix(f.Name, "before")
		return ok && image.FieldIndex(f.Name) < 0 && out.FieldIndex("after"+rest) >= 0
	})
}

// row returns the part of a record that has the columns.
func (l *layout) row(rec envelope.Record) (*envelope.Schema, []envelope.Value) {
	if !isStruct(rec) {
		return nil, nil
	}
	if !l.enveloped {
		return rec.Shape.Value, rec.Value.Items()
	}
	after := rec.Shape.Value.FieldIndex("after")
	if after < 0 {
		return nil, nil
	}
	return rec.Shape.Value.Fields[after].Schema, rec.Value.Items()[after].Items()
}

// field is null if the record has none of that name.
func (l *layout) field(rec envelope.Record, name string) envelope.Value {
	if schema, items := l.row(rec); items != nil && schema.FieldIndex(name) >= 0 {
		return items[schema.FieldIndex(name)]
	}
	return envelope.Value{}
}

func (l *layout) findEndings(s *setup, row specimen, read, updated envelope.Record) {
	// A transform that fails on these has failed the task, or skipped them.
	first, _ := s.try(row.event("d", 2))
	tombstone, _ := s.try(row.tombstone())
	second, _ := s.try(row.event("d", 3))
	arrives := func(rec envelope.Record) bool {
		return rec.Shape != nil && rec.Shape.Topic == l.topic && rec.Key.Equal(read.Key)
	}
	schema, items := l.row(first)
	for i, v := range items {
		if f := schema.Fields[i]; !v.IsNull() && v.Kind() != envelope.KindList && v.Equal(l.field(second, f.Name)) &&
			!v.Equal(l.field(read, f.Name)) && !v.Equal(l.field(updated, f.Name)) {
			l.endings = append(l.endings, ending{f, v})
		}
	}
	l.dropsDeletes = !arrives(tombstone) && (!arrives(first) || items != nil && l.endings == nil)
}

func (l *layout) findColumns(s *setup, row specimen, placeholders []envelope.Value, read, updated envelope.Record) {
	image, untouched := imageOf(l.in.Value), row
	untouched.row = slices.Clone(row.row)
	placeholders = slices.Clone(placeholders)
	for i, v := range placeholders {
		// No source leaves out a value that small, and taking 0 for a placeholder would hide a change.
		if kind := v.Kind(); kind == envelope.KindNull || kind == envelope.KindInt || kind == envelope.KindBool {
			placeholders[i] = envelope.Value{}
		} else {
			untouched.row[i] = envelope.Unchanged(v)
		}
	}
	marked, err := s.try(untouched.event("u", 1))

	schema, items := l.row(read)
	for i, v := range items {
		c := column{Field: schema.Fields[i]}
		if !v.Equal(l.field(updated, c.Name)) || slices.ContainsFunc(l.endings, func(e ending) bool { return e.Name == c.Name }) {
			continue
		}
		from := image.FieldIndex(c.Name)
		if row.madeUp && v.Kind() == envelope.KindBytes {
			from = slices.IndexFunc(row.row, v.Equal)
		}
		if from >= 0 {
			c.source = image.Fields[from].Name
		}
		if mark := l.field(marked, c.Name); err == nil && !mark.Equal(v) {
			c.placeholder = mark.Clone()
		} else if err != nil && from >= 0 && from < len(placeholders) && image.Fields[from].Schema.Type == c.Schema.Type {
			c.placeholder = placeholders[from]
		}
		l.columns = append(l.columns, c)
	}
}

// partsOf takes a key that is no struct for its only part.
func partsOf(schema *envelope.Schema, key envelope.Value) ([]envelope.Field, []envelope.Value) {
	if schema.Type == envelope.TypeStruct {
		return schema.Fields, key.Items()
	}
	return []envelope.Field{{Schema: schema}}, []envelope.Value{key}
}

func (l *layout) findOrigins(row specimen, read envelope.Record) {
	fields, parts := partsOf(read.Shape.Key, read.Key)
	var origins []int
	for i, f := range l.in.Key.Fields {
		var found []int
		for j, part := range parts {
			if signature(fields[j].Schema) == signature(f.Schema) && part.Equal(row.key[i]) {
				if found = append(found, j); fields[j].Name == f.Name {
					found = []int{j}
					break
				}
			}
		}
		if len(found) != 1 {
			return
		}
		origins = append(origins, found[0])
	}
	l.origins, l.constants = origins, map[int]envelope.Value{}
	for j, part := range parts {
		if !slices.Contains(origins, j) {
			l.constants[j] = part.Clone()
		}
	}
}

// sourceKey undoes the transforms. It is false for a key that the table cannot have given.
func (l *layout) sourceKey(key envelope.Value) (envelope.Value, bool) {
	_, parts := partsOf(l.out.Key, key)
	for j, constant := range l.constants {
		if !constant.Equal(parts[j]) {
			return envelope.Value{}, false
		}
	}
	source := make([]envelope.Value, len(l.origins))
	for i, j := range l.origins {
		source[i] = parts[j]
	}
	return envelope.List(source), l.origins != nil
}

// signature is the same for schemas whose values are read and compared alike.
func signature(s *envelope.Schema) string {
	switch s.Type {
	case envelope.TypeInt8, envelope.TypeInt16, envelope.TypeInt32, envelope.TypeInt64:
		return "int"
	case envelope.TypeArray:
		return "[" + signature(s.Elem) + "]"
	case envelope.TypeMap:
		return "[" + signature(s.Key) + ":" + signature(s.Elem) + "]"
	case envelope.TypeStruct:
		text := "{"
		for _, f := range s.Fields {
			text += f.Name + "\x00" + signature(f.Schema) + ","
		}
		return text + "}"
	}
	if scale, _ := s.Param("scale"); s.Name == envelope.DecimalName || s.Name == jsonName {
		return s.Name + scale
	}
	return s.Type.String()
}
