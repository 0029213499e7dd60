package connect

import (
	"time"
	"unsafe"

	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/offsets"
)

// fullBatch is small enough to stay in a core's cache from decoding to
// encoding, and large enough to make the cost per batch vanish.
const fullBatch = 256 << 10

// A Batch is a run of records in source order, and the position after them.
//
// It is the unit of progress: its offsets are stored only when Kafka has all
// of its records and all before them. So a task never splits the records of
// one change, such as a delete and its tombstone, between two batches. A batch
// with no records just moves the offset.
type Batch struct {
	// Arena holds the records' values until they are encoded.
	Arena   envelope.Arena
	Records []envelope.Record
	// Offsets is where to resume so as to get exactly what follows the batch.
	Offsets []offsets.Entry
	// Stored, if set, is called once Offsets are durable. When the offsets of
	// several batches are stored together, only the last one's is called. It
	// must not block.
	Stored func()
	// InTransaction says that the batch ends inside a source transaction. Under
	// exactly-once delivery, a Kafka transaction does not end there.
	InTransaction bool

	// Spans and Changes are what the batch adds to the trail of a [Trailer].
	Spans   []Span
	Changes []Change
	// Afresh, on a task's first batch, says that it does not go on from the
	// stored offset. Such a batch, like any that begins a snapshot, has no records
	// and is flushed before the next, so that a crash cannot hide that it began.
	Afresh bool

	// SourceTime is when the source committed the last change, if that is
	// known. The task's lag is measured from it.
	SourceTime time.Time
	// Describe, if set, says for an error message where in the source one of
	// Records came from. Any goroutine may call it.
	Describe func(rec *envelope.Record) string
}

// Size is the memory that the batch's records take, in bytes.
func (b *Batch) Size() int {
	return b.Arena.Size() + len(b.Records)*int(unsafe.Sizeof(envelope.Record{})) +
		len(b.Spans)*int(unsafe.Sizeof(Span{})) + len(b.Changes)*int(unsafe.Sizeof(Change{}))
}

// Full reports whether the batch should be sent before the next change is
// added. A task also sends a batch whenever its source falls quiet.
func (b *Batch) Full() bool { return b.Size() >= fullBatch }

// Reset empties the batch and keeps its memory.
func (b *Batch) Reset() {
	b.Arena.Reset()
	clear(b.Records)
	*b = Batch{Arena: b.Arena, Records: b.Records[:0], Spans: b.Spans[:0], Changes: b.Changes[:0]}
}
