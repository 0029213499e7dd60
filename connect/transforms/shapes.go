package transforms

import (
	"strings"

	"github.com/spoorcdc/spoor/envelope"
)

func withTopic(s *envelope.Shape, topic string) *envelope.Shape {
	changed := *s
	changed.Topic = topic
	return envelope.NewShape(changed)
}

// structLike returns a struct with the name, version, doc and parameters of s.
// It is required and has no default, like any schema that Java's transforms
// build anew.
func structLike(s *envelope.Schema, fields []envelope.Field) *envelope.Schema {
	changed := *s
	changed.Optional, changed.Default, changed.Fields = false, envelope.Value{}, fields
	return changed.Intern()
}

// orDefault is what Java's Struct.get returns.
func orDefault(v envelope.Value, s *envelope.Schema) envelope.Value {
	switch {
	case !v.IsNull():
		return v
	case v.IsAbsent():
		return envelope.Absent(s.Default)
	}
	return s.Default
}

const (
	variantsBudget = 4 << 20 // bytes
	variantCost    = 256     // about, besides its text
)

// variants caches what was planned for a shape and a text out of a record, such
// as a topic's name. When it is full it forgets everything. The zero value is
// ready.
type variants[T any] struct {
	plans map[variant]T
	size  int
}

type variant struct {
	shape *envelope.Shape
	text  string
}

// get calls plan for a new variant. It does not keep text, which may be lent,
// and gives plan a copy.
func (c *variants[T]) get(shape *envelope.Shape, text string, plan func(text string) T) T {
	if known, ok := c.plans[variant{shape, text}]; ok {
		return known
	}
	cost := variantCost + len(text)
	if c.size += cost; c.plans == nil || c.size > variantsBudget {
		c.plans, c.size = map[variant]T{}, cost
	}
	text = strings.Clone(text)
	planned := plan(text)
	c.plans[variant{shape, text}] = planned
	return planned
}
