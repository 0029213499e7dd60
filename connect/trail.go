package connect

import (
	"github.com/spoorcdc/spoor/offsets"
	"github.com/spoorcdc/spoor/offsets/trail/format"
)

// A Trailer is a [Task] whose batches list their changes and transactions. The
// worker keeps a trail of them, from which consumers get each transaction whole.
type Trailer interface {
	// Trail names the source, which gives the trail's topics their names, and
	// the partition that holds its offset.
	Trail() (source string, partition offsets.Partition)
}

// A Span is the part of a source transaction, or of a snapshot, that lies in
// one batch.
type Span struct {
	// Snapshot is set for rows that were read from tables.
	Snapshot bool
	// Commit is the place of any other span in the source's log.
	Commit format.Commit
	// Load is set for a snapshot, and for the transactions by which the stream
	// catches up with what it has read. Those do not end one by one: a last span
	// with no changes, at the place where the stream has caught up, ends them all.
	Load bool
	// Ends is set on the last span of a transaction or a load.
	Ends bool
	// Micros is when the transaction committed, or the snapshot began.
	Micros int64
	// Changes is how many of the batch's changes, in turn, belong to the span.
	Changes int
}

// A Change is one change of the source, and the records that it gave.
type Change struct {
	// Table must not be borrowed from the batch's arena.
	Table string
	// Op is 'r', 'c', 'u', 'd', 't' or 'm'.
	Op byte
	// The records are those from index First up to End.
	First, End int32
}
