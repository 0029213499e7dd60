package edit

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spoorcdc/spoor/envelope"
)

// WithTopic returns s with another topic.
func WithTopic(s *envelope.Shape, topic string) *envelope.Shape {
	changed := *s
	changed.Topic = topic
	return envelope.NewShape(changed)
}

// WithHeaders returns s with more headers.
func WithHeaders(s *envelope.Shape, more ...envelope.Field) *envelope.Shape {
	changed := *s
	changed.Headers = slices.Concat(s.Headers, more)
	return envelope.NewShape(changed)
}

// WithoutHeaders returns s less the headers of some names, and the projection
// of a record's headers onto the rest.
func WithoutHeaders(s *envelope.Shape, dropped []string) (*envelope.Shape, Projection) {
	changed, kept := *s, Projection{}
	changed.Headers = nil
	for i, h := range s.Headers {
		if !slices.Contains(dropped, h.Name) {
			changed.Headers, kept = append(changed.Headers, h), append(kept, Column{From: i})
		}
	}
	return envelope.NewShape(changed), kept
}

// HeaderIndex returns the slot of the first header of that name, or -1.
func HeaderIndex(s *envelope.Shape, name string) int {
	return slices.IndexFunc(s.Headers, func(h envelope.Field) bool { return h.Name == name })
}

// IsEvent tells change events from other records as Debezium does: by name.
func IsEvent(s *envelope.Shape) bool {
	return s.Value != nil && s.Value.Type == envelope.TypeStruct && strings.HasSuffix(s.Value.Name, ".Envelope")
}

// StructLike returns a struct with the name, version, doc and parameters of s.
// It is required and has no default, like any schema that Java's transforms
// build anew.
func StructLike(s *envelope.Schema, fields []envelope.Field) *envelope.Schema {
	changed := *s
	changed.Optional, changed.Default, changed.Fields = false, envelope.Value{}, fields
	return changed.Intern()
}

// Distinct fails if two fields have one name.
func Distinct(fields []envelope.Field) error {
	seen := map[string]bool{}
	for _, f := range fields {
		if seen[f.Name] {
			return fmt.Errorf("there would be two fields named %q; choose another name, or remove one with ReplaceField first", f.Name)
		}
		seen[f.Name] = true
	}
	return nil
}

// FieldOf returns the slot of a field that s must have.
func FieldOf(s *envelope.Schema, name string) (int, error) {
	if i := s.FieldIndex(name); i >= 0 {
		return i, nil
	}
	return 0, NoField(s, name)
}

// NoField is the error for a field that s lacks.
func NoField(s *envelope.Schema, name string) error {
	return fmt.Errorf("%s has no field named %q; correct the name, or use a predicate to leave its topic out", cmp.Or(s.Name, "the "+s.Type.String()), name)
}

// Describe names a schema's type for an error.
func Describe(s *envelope.Schema) string {
	if s.Name != "" {
		return s.Type.String() + " " + s.Name
	}
	return s.Type.String()
}

// OrDefault is what Java's Struct.get returns.
func OrDefault(v envelope.Value, s *envelope.Schema) envelope.Value { return or(v, s.Default) }

func or(v, dflt envelope.Value) envelope.Value {
	switch {
	case !v.IsNull():
		return v
	case v.IsAbsent():
		return envelope.Absent(dflt)
	}
	return dflt
}

// Extend returns a copy of values with room for n more.
func Extend(arena *envelope.Arena, values []envelope.Value, n int) []envelope.Value {
	return append(arena.Values(len(values) + n)[:0], values...)
}
