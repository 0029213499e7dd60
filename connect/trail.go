package connect

import (
	"context"
	"errors"
	"time"

	"github.com/spoorcdc/spoor/offsets"
)

// A Trailer is a [Task] whose batches list their changes and transactions. The
// worker keeps a trail of them, from which consumers get each transaction whole.
type Trailer interface {
	// Trail names the source, which gives the trail's topics their names, and
	// the partition that holds its offset.
	Trail() (source string, partition offsets.Partition)
}

// A State is what a [Trailer] keeps beside its offset, however long it is stopped.
type State interface {
	// Read returns all entries. There are none if the task cannot have a trail.
	Read(ctx context.Context) (map[string][]byte, error)
	// Write stores entries in their order, no later than the offsets of the next
	// batch that is sent. The task's first batch opens the trail, and must have been
	// flushed. If there is no trail, the error is [ErrNoState], even for no entries.
	Write(ctx context.Context, entries ...StateEntry) error
	// Epoch is the trail's, or 0 if there is none. The task's first batch must have been flushed.
	Epoch() int64
	// Retention is how long the trail is kept; below 0 is for ever.
	Retention() time.Duration
}

// A StateEntry is a key and its value. A nil value removes the key.
type StateEntry struct {
	Key   string
	Value []byte
}

// ErrNoState says that a task runs without a trail, and so without a [State].
var ErrNoState = errors.New("the connector has no state topic")

// A Span is the part of a source transaction, or of a snapshot, that lies in
// one batch.
type Span struct {
	// Snapshot is set for rows that were read from tables.
	Snapshot bool
	// Commit is the place of any other span in the source's log.
	Commit offsets.Commit
	// Load is set for a snapshot, and for the transactions by which the stream
	// catches up with what it has read. Those do not end one by one: a last span
	// with no changes, at the place where the stream has caught up, ends them all.
	Load bool
	// Ends is set on the last span of a transaction or a load.
	Ends bool
	// Netted is set if its changes stand for others, or for earlier transactions of the
	// batch, so that a part of them is no part of the source's.
	Netted bool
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
	// The records are those from index First up to End. There may be none.
	First, End int32
}
