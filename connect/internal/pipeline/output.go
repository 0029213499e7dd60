package pipeline

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/internal/topiclog"
	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/offsets"
)

const (
	// batchBudget bounds the batches between the task and Kafka's
	// acknowledgement. One that is larger goes alone.
	batchBudget = 8 << 20
	// leastCharge is what even an empty batch counts for, since a reused one
	// still holds the memory of the full batch that it once was.
	leastCharge = 256 << 10
	// queueBudget bounds those of them that are not yet encoded. It is small, so that a
	// batch is still in the cache when it is read, and again when its memory is reused.
	queueBudget = 768 << 10
)

var (
	batches = sync.Pool{New: func() any { return new(connect.Batch) }}
	husks   = sync.Pool{New: batches.New} // batches that have shed their records
)

// A parcel is a batch on its way, with its share of the budget.
type parcel struct {
	*connect.Batch
	size   int64  // as it was sent
	number uint64 // counts the attempt's batches from 1
	// state is for the state topic, in the batch's Kafka transaction.
	state []topiclog.Record
	trail *trail
	first bool         // of its source
	ahead chan *flight // gives what has been encoded ahead, unless it is nil
}

func (b parcel) charge() int64 { return min(max(b.size, leastCharge), batchBudget) }

// shed gives back the memory of a batch's records, which are all encoded.
func (b parcel) shed() {
	spare := husks.Get().(*connect.Batch)
	spare.Arena, b.Arena = b.Arena, envelope.Arena{}
	spare.Records, b.Records = b.Records, nil
	spare.Reset()
	batches.Put(spare)
}

// A line is the task's side of the pipeline, which its sources share.
type line struct {
	p       *Pipeline
	reading context.Context // ends a pause, whatever context the task sends with
	book    *ledger
	budget  *semaphore.Weighted
	queue   chan parcel

	unencoded   *semaphore.Weighted
	queueLimit  int64
	forerunners *forerunners // nil if all is encoded in turn

	// turn is held to send. Exactly once, a source keeps it while it is inside one of its
	// transactions, or another's batch would let the Kafka transaction end there.
	turn *semaphore.Weighted
	sent uint64

	mu    sync.Mutex
	parts []*partOutput
}

// output is one source's end of the line.
type output struct {
	*line
	hasTurn bool
	last    uint64 // the number of its latest batch
	failed  error
	state   state
}

func newOutput(reading context.Context, p *Pipeline, book *ledger, trail *trail) *output {
	forerunners := newForerunners(p.opts, runtime.GOMAXPROCS(0))
	limit := queueBudget + int64(forerunners.count())*leastCharge
	return &output{state: state{trail: trail}, line: &line{
		p: p, reading: reading, book: book, turn: semaphore.NewWeighted(1),
		budget: semaphore.NewWeighted(batchBudget),
		queue:  make(chan parcel, batchBudget/leastCharge),

		unencoded: semaphore.NewWeighted(limit), queueLimit: limit, forerunners: forerunners,
	}}
}

func (o *output) close() {
	o.state.close()
	for _, part := range o.parts {
		part.state.close()
	}
	close(o.queue)
	o.forerunners.wait()
}

func (o *output) Offset(ctx context.Context, p offsets.Partition) (offsets.Offset, error) {
	var offset offsets.Offset
	err := o.p.patiently(ctx, onOffsets, o.whyNoOffset, func() (err error) {
		offset, err = o.p.opts.Offsets.Read(ctx, p)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("read the stored offset: %w", retryUnlessRefused(err))
	}
	return o.state.trail.unstamp(p, offset), nil
}

func (o *output) whyNoOffset(ctx context.Context) error {
	if topic := o.p.opts.Offsets.Blocked(ctx); topic != "" {
		return fmt.Errorf("another task's open transaction on topic %s hides the latest offsets; it ends when that task commits or is restarted, or at its transaction.timeout.ms", topic)
	}
	return errors.New("the offset topic cannot be read to its end; check that the brokers are up")
}

func (o *output) NewBatch() *connect.Batch { return batches.Get().(*connect.Batch) }

func (o *output) Send(ctx context.Context, batch *connect.Batch) error {
	b := parcel{Batch: batch, size: int64(batch.Size()), state: o.state.unsent, trail: o.state.trail, first: o.last == 0}
	if o.failed == nil && !o.hasTurn {
		o.failed, o.hasTurn = o.turn.Acquire(ctx, 1), true
	}
	if o.failed == nil {
		o.p.counts.flow.offer(time.Now(), waitingBatch{b.SourceTime, int64(len(b.Records)), b.charge()})
	}
	// An empty batch passes a pause, so that an idle task keeps answering its source.
	if o.failed == nil && len(b.Records) > 0 && o.p.gate.isClosed() {
		o.failed = o.p.gate.wait(o.reading)
	}
	if o.failed == nil {
		o.failed = o.awaitRoom(ctx, o.budget, b.charge())
	}
	if o.failed == nil {
		o.failed = o.awaitRoom(ctx, o.unencoded, min(b.size, o.queueLimit))
	}
	if o.failed != nil {
		return o.failed
	}
	o.sent++
	o.p.counts.flow.accept(time.Now())
	o.p.counts.read.Add(int64(len(b.Records)))
	o.hasTurn = b.InTransaction && o.p.opts.TransactionalID != ""
	b.number = o.sent
	b.ahead = o.forerunners.start(b)
	o.queue <- b // never blocks: the queue holds all that the budget allows
	if o.state.unsent, o.last = nil, o.sent; !o.hasTurn {
		o.turn.Release(1)
	}
	return nil
}

func (o *output) awaitRoom(ctx context.Context, budget *semaphore.Weighted, bytes int64) error {
	if ctx.Err() == nil && budget.TryAcquire(bytes) {
		return nil
	}
	o.p.counts.flow.block()
	return budget.Acquire(ctx, bytes)
}

// encoded makes room for another batch in the queue.
func (o *output) encoded(b parcel) { o.unencoded.Release(min(b.size, o.queueLimit)) }

// release ends the life of a batch.
func (o *output) release(b parcel) {
	if b.Reset(); b.Records == nil {
		husks.Put(b.Batch)
	} else {
		batches.Put(b.Batch)
	}
	o.budget.Release(b.charge())
}

func (o *output) Flush(ctx context.Context) error { return o.book.await(ctx, o.last) }

func (o *output) Identity() string { return o.p.opts.Identity }

func (o *output) CheckOwned(ctx context.Context) error {
	return o.p.patiently(ctx, onKafka, silent("for the worker's group"), func() error { return o.p.checkOwned(ctx) })
}

func (o *output) Report(waitingFor error) {
	o.p.counts.flow.setConnected(time.Now(), waitingFor == nil)
	o.p.waits.set(onSource, waitingFor)
}
