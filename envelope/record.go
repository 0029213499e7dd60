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

	// Inferred is set if a schema was inferred from a record's content. There is
	// no end to such shapes, so caches hold them by their [Shape.Cost].
	Inferred bool
	// OnePartition is set for records with no key whose order matters. A topic that is
	// created for them gets one partition.
	OnePartition bool

	serial uint32
	cost   int
}

var shapeSerial atomic.Uint32

// NewShape returns a shape with the exported fields of s.
func NewShape(s Shape) *Shape {
	s.Headers = slices.Clip(slices.Clone(s.Headers))
	s.serial, s.cost = shapeSerial.Add(1), 0
	if s.Inferred {
		s.cost = costOf(s.Key) + costOf(s.Value)
	}
	return &s
}

// Cost is about the bytes that an inferred shape and a plan for it take. It is
// zero for any other, since those are no more than the tables.
func (s *Shape) Cost() int { return s.cost }

func costOf(s *Schema) int {
	if s == nil {
		return 0
	}
	const perSchema, copiesOfName = 300, 4
	cost := perSchema + copiesOfName*len(s.Name) + costOf(s.Key) + costOf(s.Elem)
	for _, f := range s.Fields {
		cost += copiesOfName*len(f.Name) + costOf(f.Schema)
	}
	return cost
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
// returns nil where Kafka is to get null in place of bytes. Several goroutines may
// call it at once, so it keeps no scratch buffer of its own.
type Encoder func(dst []byte, v Value) ([]byte, error)
