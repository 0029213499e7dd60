package pipeline

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/internal/topiclog"
	"github.com/spoorcdc/spoor/offsets"
)

// errPaused ends an attempt that was paused inside a source transaction. Its
// Kafka transaction would hold up every consumer that reads committed.
var errPaused = errors.New("paused inside a transaction")

const (
	// pauseCheck is how often an unfinished transaction looks for a pause.
	pauseCheck   = 100 * time.Millisecond
	abortTimeout = 2 * time.Second
)

// exactlyOnce wraps a delivery's records in Kafka transactions, with the trail
// and the offset. It runs on the delivery's goroutine, and the task reads on
// while it commits.
type exactlyOnce struct {
	*delivery
	rule  boundaryRule
	timer *time.Timer

	open       bool
	state      openTransaction
	through    uint64 // the last batch that it includes
	producer   producerID
	lastCommit time.Time

	uncopied []offsets.Entry
	copied   time.Time

	mu     sync.Mutex
	failed error // of the first trail, state or offset record that did
}

type producerID struct {
	id    int64
	epoch int16
}

func newExactlyOnce(d *delivery) *exactlyOnce {
	x := &exactlyOnce{delivery: d, timer: time.NewTimer(0)}
	x.rule = newBoundaryRule(d.p.opts, d.client.OptValue(kgo.TransactionTimeout).(time.Duration))
	return x
}

// include comes before a batch is produced.
func (x *exactlyOnce) include(ctx context.Context, b parcel) (err error) {
	if !x.open {
		if err = sleep(ctx, time.Until(x.lastCommit.Add(commitGap))); err != nil {
			return err
		}
		if err = x.client.BeginTransaction(); err == nil {
			x.producer.id, x.producer.epoch, err = x.client.ProducerID(ctx)
		}
		if err != nil {
			return fmt.Errorf("begin a transaction: %w", retryUnlessRefused(err))
		}
		x.open, x.state = true, openTransaction{began: time.Now()}
	}
	x.through, x.state.lastBatch, x.state.inSource = b.number, time.Now(), b.InTransaction
	x.state.bytes += int(b.size)
	for _, r := range b.state {
		x.client.Produce(ctx, &kgo.Record{Topic: b.trail.state, Key: r.Key, Value: r.Value}, x.check)
	}
	return nil
}

func (x *exactlyOnce) commitIfDue(ctx context.Context) error {
	if !x.open {
		return nil
	}
	x.state.queued = len(x.out.queue) > 0
	paused := x.p.gate.isClosed() && !x.state.queued
	if paused && x.state.inSource {
		return errPaused
	}
	x.state.hurried = paused || x.book.isWanted(x.through)
	if wait := time.Until(x.rule.due(x.state)); wait > 0 {
		x.timer.Reset(min(wait, pauseCheck))
		return nil
	}
	if x.state.inSource {
		x.p.counts.splits.Add(1)
		x.p.opts.Log.Warn("A source transaction would outlast the Kafka transaction, and is committed in part; the trail still gives it whole. Raise producer.override.transaction.timeout.ms to avoid that",
			"after", x.rule.longest)
	}
	return x.commit(ctx)
}

// commit takes the steps in the one order that is safe.
func (x *exactlyOnce) commit(ctx context.Context) error {
	// The trail needs to know where every record has landed.
	if err := x.settleDownTo(ctx, -1); err != nil {
		return err
	}
	// The offset goes last, because an open transaction on its topic stalls the
	// start of every other task.
	entries, next, _ := x.book.take(true)
	records, err := x.p.opts.Offsets.Records(next.entries)
	if err != nil {
		return fmt.Errorf("store the offset: %w", err)
	}
	for _, entry := range entries {
		x.client.Produce(ctx, entry, x.check)
	}
	for _, r := range records {
		x.client.Produce(ctx, &kgo.Record{Topic: x.p.opts.Offsets.Topic(), Key: r.Key, Value: r.Value}, x.check)
	}
	if err := x.p.patiently(ctx, onOffsets, silent("the commit of a transaction"), func() error { return x.end(ctx) }); err != nil {
		// It may have committed all the same. The next attempt settles that: getting
		// its producer id finishes the transaction, and the stored offset tells how.
		return fmt.Errorf("commit a transaction: %w", retryUnlessRefused(err))
	}
	x.open, x.lastCommit = false, time.Now()
	x.book.stored(next)
	x.uncopied = overlay(x.uncopied, next.entries)
	if time.Since(x.copied) >= longestFlushInterval {
		x.copyOffsets(ctx)
	}
	return nil
}

// end checks what the client does not. It would commit with records unsent or
// failed, and after it has taken a new epoch, which aborted the earlier ones.
func (x *exactlyOnce) end(ctx context.Context) error {
	if err := x.client.Flush(ctx); err != nil {
		return err
	}
	if err := x.failure(); err != nil {
		return err
	}
	id, epoch, err := x.client.ProducerID(ctx)
	if err != nil {
		return err
	}
	if (producerID{id, epoch}) != x.producer {
		return errors.New("the producer's epoch changed inside it")
	}
	return topiclog.Commit(ctx, x.client)
}

// produceFullEntries keeps the trail of a large transaction out of memory.
func (x *exactlyOnce) produceFullEntries(ctx context.Context, t *trail) error {
	for _, entry := range t.takeFull() {
		x.client.Produce(ctx, t.record(entry), x.check)
	}
	if err := x.failure(); err != nil {
		return retryUnlessRefused(err)
	}
	return nil
}

func (x *exactlyOnce) check(r *kgo.Record, err error) {
	x.mu.Lock()
	defer x.mu.Unlock()
	if err != nil && x.failed == nil {
		x.failed = fmt.Errorf("produce to topic %s: %w", r.Topic, err)
	}
}

func (x *exactlyOnce) failure() error {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.failed
}

func (x *exactlyOnce) copyOffsets(ctx context.Context) {
	if x.uncopied != nil {
		x.p.opts.Offsets.Copy(ctx, x.uncopied)
		x.uncopied, x.copied = nil, time.Now()
	}
}

// finish commits what is whole and aborts what is not, when the delivery has
// ended with err.
func (x *exactlyOnce) finish(ctx context.Context, err error) error {
	defer x.timer.Stop()
	if x.open && err == nil && !x.state.inSource {
		err = x.commit(ctx)
	}
	x.copyOffsets(ctx)
	// After trouble with its id, an abort could have the client get a new one, perhaps at a
	// successor's cost, and after an unanswered commit it is refused. The next attempt aborts instead.
	if _, transient := errors.AsType[*connect.TransientError](err); x.open && !transient {
		ctx, cancel := context.WithTimeout(ctx, abortTimeout)
		defer cancel()
		failure := x.client.AbortBufferedRecords(ctx)
		if failure == nil {
			failure = x.client.EndTransaction(ctx, kgo.TryAbort)
		}
		if failure != nil {
			x.p.opts.Log.Warn("An unfinished transaction stays open until the task is started again or stopped", "error", failure)
		}
	}
	return err
}
