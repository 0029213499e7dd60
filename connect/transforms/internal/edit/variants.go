package edit

import (
	"strings"

	"github.com/spoorcdc/spoor/envelope"
)

const (
	variantsBudget = 4 << 20 // bytes
	variantCost    = 256     // about, besides its text
)

// Variants caches what was planned for a shape and a text out of a record, such
// as a topic's name. When it is full it forgets everything. The zero value is
// ready.
type Variants[T any] struct {
	plans map[variant]planned[T]
	last  planned[T] // a run of one variant costs no lookup
	size  int
}

type variant struct {
	shape *envelope.Shape
	text  string
}

type planned[T any] struct {
	variant
	plan T
}

// Get calls plan for a new variant. It does not keep text, which may be lent,
// and gives plan a copy.
func (c *Variants[T]) Get(shape *envelope.Shape, text string, plan func(text string) (T, error)) (T, error) {
	if c.plans != nil && c.last.variant == (variant{shape, text}) {
		return c.last.plan, nil
	}
	if known, ok := c.plans[variant{shape, text}]; ok {
		c.last = known
		return known.plan, nil
	}
	text = strings.Clone(text)
	made, err := plan(text)
	if err != nil {
		return made, err
	}
	cost := variantCost + len(text) + shape.Cost()
	if c.size += cost; c.plans == nil || c.size > variantsBudget {
		c.plans, c.size = map[variant]planned[T]{}, cost
	}
	c.last = planned[T]{variant{shape, text}, made}
	c.plans[c.last.variant] = c.last
	return made, nil
}

// Routes sends records to topics that their values name. The zero value is ready.
type Routes struct{ shapes Variants[*envelope.Shape] }

// Send changes rec's topic. It does not keep the name.
func (r *Routes) Send(rec *envelope.Record, topic string) {
	rec.Shape, _ = r.shapes.Get(rec.Shape, topic, func(topic string) (*envelope.Shape, error) { return WithTopic(rec.Shape, topic), nil })
}
