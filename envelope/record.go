package envelope

import (
	"slices"
	"sync/atomic"
)

// A Shape is all that a run of records has in common. Whoever makes records
// makes their shape once, with [NewShape], and uses it again: each new one
// costs every later step a new plan. A shape never changes.
type Shape struct {
	Topic   string
	Key     *Schema // nil if the records have no key
	Value   *Schema // nil for tombstones
	Headers []Field // names may repeat

	serial uint32
}

var shapeSerial atomic.Uint32

// NewShape returns a shape with the exported fields of s.
func NewShape(s Shape) *Shape {
	s.Headers = slices.Clip(slices.Clone(s.Headers))
	s.serial = shapeSerial.Add(1)
	return &s
}

// A Record is one future Kafka record, before it is encoded.
type Record struct {
	Shape   *Shape
	Key     Value
	Value   Value
	Headers []Value // one for each of Shape.Headers; shared like any list

	// Partition counts only if Pinned is set. Otherwise the key decides.
	Partition int32
	Pinned    bool

	// Timestamp, in milliseconds since the epoch, counts only if Stamped is set.
	// Otherwise a record gets the time at which it is sent.
	Stamped   bool
	Timestamp int64
}

// An Encoder appends the serialised form of v to dst, which is never nil. It
// returns nil where Kafka is to get null in place of bytes.
type Encoder func(dst []byte, v Value) ([]byte, error)

const (
	planSlots = 1 << 10
	maxPlans  = 1 << 15
)

// Plans remembers what was compiled for each shape. Finding a plan again costs
// one comparison, unless two shapes in use compete for a slot. Beyond 32,768
// shapes it forgets them all, which bounds its memory. The zero Plans is
// ready, and it is not safe for concurrent use.
type Plans[T any] struct {
	recent [planSlots]struct {
		shape *Shape
		plan  T
	}
	all map[*Shape]T
}

// Get returns the plan that was put for s.
func (p *Plans[T]) Get(s *Shape) (T, bool) {
	slot := &p.recent[s.serial%planSlots]
	if slot.shape == s {
		return slot.plan, true
	}
	plan, ok := p.all[s]
	if ok {
		slot.shape, slot.plan = s, plan
	}
	return plan, ok
}

// Put remembers the plan for a shape that has none.
func (p *Plans[T]) Put(s *Shape, plan T) {
	if p.all == nil || len(p.all) >= maxPlans {
		p.all = map[*Shape]T{}
	}
	p.all[s] = plan
}
