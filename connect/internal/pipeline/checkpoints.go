package pipeline

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/spoorcdc/spoor/offsets"
)

// longestFlushInterval overrides a longer offset.flush.interval.ms. Storing an
// offset costs one small record, and spares a crash a minute of duplicates.
const longestFlushInterval = time.Second

// A checkpoint is the position after a run of acknowledged batches.
type checkpoint struct {
	through uint64 // the number of the last
	entries []offsets.Entry
	stored  func()
}

// extend moves the checkpoint past the next batch.
func (c *checkpoint) extend(b parcel) {
	c.through = b.number
	for _, e := range b.Offsets {
		i := slices.IndexFunc(c.entries, func(o offsets.Entry) bool { return maps.Equal(o.Partition, e.Partition) })
		if i < 0 {
			c.entries = append(c.entries, e)
		} else {
			c.entries[i] = e
		}
	}
	if b.Stored != nil {
		c.stored = b.Stored
	}
}

// checkpoints stores offsets beside the delivery, so that neither waits for
// the other.
type checkpoints struct {
	p     *Pipeline
	wake  chan struct{}
	ended chan struct{} // closed when run has returned

	mu       sync.Mutex
	pending  checkpoint
	durable  uint64        // the last batch whose offset is stored
	wanted   uint64        // the last batch that someone waits for
	advanced chan struct{} // closed and replaced when durable grows
	closed   bool
}

func newCheckpoints(p *Pipeline) *checkpoints {
	return &checkpoints{p: p, wake: make(chan struct{}, 1), ended: make(chan struct{}), advanced: make(chan struct{})}
}

// reach records that Kafka has every record up to the end of b.
func (c *checkpoints) reach(b parcel) { c.update(func() { c.pending.extend(b) }) }

// close says that no more will be reached.
func (c *checkpoints) close() { c.update(func() { c.closed = true }) }

func (c *checkpoints) update(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
	if c.closed || c.wanted > c.durable && c.pending.through >= c.wanted {
		select {
		case c.wake <- struct{}{}:
		default:
		}
	}
}

// await hastens the offset of a batch, and waits until it is stored.
func (c *checkpoints) await(ctx context.Context, number uint64) error {
	c.update(func() { c.wanted = number })
	for over := false; ; {
		c.mu.Lock()
		done, advanced := c.durable >= number, c.advanced
		c.mu.Unlock()
		if done {
			return nil
		}
		if over {
			return errors.New("delivery ended before the offset was stored")
		}
		select {
		case <-advanced:
		case <-c.ended:
			over = true
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (c *checkpoints) run(ctx context.Context) error {
	defer close(c.ended)
	tick := time.NewTicker(min(max(c.p.opts.FlushInterval, time.Millisecond), longestFlushInterval))
	defer tick.Stop()
	for {
		select {
		case <-tick.C:
		case <-c.wake:
		case <-ctx.Done():
			return ctx.Err()
		}
		c.mu.Lock()
		next, last := c.pending, c.closed
		c.pending = checkpoint{through: next.through}
		c.mu.Unlock()
		if err := c.store(ctx, next); err != nil || last {
			return err
		}
	}
}

func (c *checkpoints) store(ctx context.Context, next checkpoint) error {
	if len(next.entries) > 0 {
		if err := c.write(ctx, next.entries); err != nil {
			return fmt.Errorf("store the offset: %w", retryUnlessRefused(err))
		}
	}
	// Only now: the source may discard whatever the task confirms, and a crash
	// before the write would need it.
	if next.stored != nil {
		if err := guard(func() error { next.stored(); return nil }); err != nil {
			return err
		}
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if next.through > c.durable {
		c.durable = next.through
		close(c.advanced)
		c.advanced = make(chan struct{})
	}
	return nil
}

func (c *checkpoints) write(ctx context.Context, entries []offsets.Entry) error {
	done := make(chan error, 1)
	go func() { done <- c.p.opts.Offsets.Write(ctx, entries) }()
	select {
	case err := <-done:
		return err
	case <-time.After(patience):
		c.p.waits.set(onOffsets, errors.New("Kafka does not acknowledge writes to the offset topic; check that the brokers are up"))
		defer c.p.waits.set(onOffsets, nil)
		return <-done
	}
}
