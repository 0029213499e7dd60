// Package audit judges what a feed delivered against what a database was told to
// do. It does no I/O, and shares no code with the product.
package audit

import (
	"fmt"
	"slices"
)

// A Key names a row. None is used again once its row is gone.
type Key struct {
	Table string
	ID    int64
}

func (k Key) String() string { return fmt.Sprintf("%s %d", k.Table, k.ID) }

// A Row is what a key holds.
type Row struct {
	// Amount counts towards the bank's sum.
	Amount int64
	// Stamp is different for each version of each row.
	Stamp string
	// Extra has the other columns that are not null, as name=value.
	Extra string
}

// An Op is what an event does, by its letter in the envelope.
type Op string

// The operations.
const (
	Read      Op = "r"
	Create    Op = "c"
	Update    Op = "u"
	Delete    Op = "d"
	Tombstone Op = "tombstone"
)

// An Event is the content of one record. A Delete and a Tombstone have no Row.
type Event struct {
	Key Key
	Op  Op
	Row Row
}

func (e Event) String() string { return fmt.Sprintf("%s of %s %v", e.Op, e.Key, e.Row) }

// A Change is one change of a row, with the events that it must give.
type Change struct {
	Op     Op
	Events []Event
}

func (c Change) equal(other Change) bool {
	return c.Op == other.Op && slices.Equal(c.Events, other.Events)
}

// A Tick is a reading of the workload's clock, which counts events.
type Tick int64

// A Transaction is one that the workload ran.
type Transaction struct {
	// Changes took effect, in this order.
	Changes []Change
	// Undone were rolled back, with the transaction or to a savepoint.
	Undone []Change
	// The commit happened after Asked and before Done.
	Asked, Done Tick
}

// A Record is an event in a topic.
type Record struct {
	Event
	Partition int32
}

// A Delivery is what the consistent consumer yielded as one transaction.
type Delivery struct {
	Load    bool
	Changes []Change
}

// A Stored is a committed record of the offset topic.
type Stored struct {
	Offset   int64  // in the topic's one partition
	Position uint64 // in the database's log
}

// A Sample is a position that the database held to be confirmed, and where the
// offset topic ended just after.
type Sample struct {
	Confirmed uint64
	End       int64
}

// Evidence is all that one connector's life left behind.
type Evidence struct {
	ExactlyOnce bool
	// OneSnapshot is set if the snapshot was begun only once. Its rows then
	// neither repeat nor overlap with the stream.
	OneSnapshot bool
	// Unaltered is set if no table's definition has changed. Exactly once, a key is then
	// read once however often the snapshot was interrupted.
	Unaltered bool
	// Anchored is a time when the connector had its first position. What
	// committed later must be in the stream, whatever a snapshot shows of it.
	Anchored Tick
	// Sum is what the amounts of all rows add up to between transactions.
	Sum int64

	// Journal has, of any two transactions that share a key, the earlier first.
	Journal []Transaction
	Tables  map[Key]Row

	// Records are in the order of each partition.
	Records    []Record
	Deliveries []Delivery
	Stored     []Stored
	Samples    []Sample
}
