package pipeline

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/offsets"
)

// trailBudget bounds the entries that wait to be written to the trail.
const trailBudget = 4 << 20

// A checkpoint is the position after a run of acknowledged batches.
type checkpoint struct {
	through uint64 // the number of the last
	entries []offsets.Entry
	stored  func()
}

// A ledger keeps what Kafka has acknowledged until it is durable, and lets the
// task wait for that.
type ledger struct {
	p *Pipeline
	// wake gets a token when there is something to write that should not wait.
	wake  chan struct{}
	ended chan struct{} // closed when nothing more will be stored

	mu       sync.Mutex // also guards the trails' writers
	trails   []*trail   // those that have been reached
	pending  checkpoint
	durable  uint64        // the last batch whose offset is stored
	wanted   uint64        // the last batch that someone waits for
	advanced chan struct{} // closed and replaced when something is taken or stored
	closed   bool
}

func newLedger(p *Pipeline) *ledger {
	return &ledger{p: p, wake: make(chan struct{}, 1), ended: make(chan struct{}), advanced: make(chan struct{})}
}

// reach records that Kafka has every record up to the end of b.
func (l *ledger) reach(ctx context.Context, b parcel, landed []landing) error {
	if err := l.until(ctx, func() bool { return b.trail.pending() < trailBudget }); err != nil {
		return err
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if b.first {
		l.trails = append(l.trails, b.trail)
	}
	if err := b.trail.add(b.Batch, landed); err != nil {
		return err
	}
	c := &l.pending
	c.through = b.number
	if len(b.Offsets) > 0 {
		c.entries, b.trail.atOffset = overlay(c.entries, b.Offsets), b.trail.cursor()
	}
	if b.Stored != nil {
		c.stored = b.Stored
	}
	if l.p.opts.TransactionalID == "" && (b.trail.pending() > 0 || l.wanted > l.durable) {
		l.nudge()
	}
	return nil
}

// overlay puts later offsets in place of those of the same partitions.
func overlay(entries, later []offsets.Entry) []offsets.Entry {
	const few = 8 // more are indexed, since a replicator's task can have thousands
	if len(later) <= few {
		for _, e := range later {
			entries = append(slices.DeleteFunc(entries, func(o offsets.Entry) bool { return maps.Equal(o.Partition, e.Partition) }), e)
		}
		return entries
	}
	entries = append(entries, later...)
	slices.Reverse(entries)
	seen := make(map[string]bool, len(entries))
	entries = slices.DeleteFunc(entries, func(e offsets.Entry) bool {
		key := fmt.Sprintf("%#v", e.Partition)
		superseded := seen[key]
		seen[key] = true
		return superseded
	})
	slices.Reverse(entries)
	return entries
}

func (l *ledger) nudge() {
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

// close says that no more will be reached.
func (l *ledger) close() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.closed = true
	l.nudge()
}

// end says that no more will be stored.
func (l *ledger) end() { close(l.ended) }

// isWanted reports whether someone waits for a batch up to the given one.
func (l *ledger) isWanted(through uint64) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.wanted > l.durable && through >= l.wanted
}

// await hastens the offset of a batch, and waits until it is stored.
func (l *ledger) await(ctx context.Context, number uint64) error {
	l.mu.Lock()
	l.wanted = max(l.wanted, number)
	l.nudge()
	l.mu.Unlock()
	return l.until(ctx, func() bool { return l.durable >= number })
}

var errDeliveryEnded = errors.New("delivery ended before the offset was stored")

func (l *ledger) until(ctx context.Context, holds func() bool) error {
	for over := false; ; {
		l.mu.Lock()
		done, advanced := holds(), l.advanced
		l.mu.Unlock()
		if done {
			return nil
		}
		if over {
			return errDeliveryEnded
		}
		select {
		case <-advanced:
		case <-l.ended:
			over = true
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (l *ledger) announce() {
	close(l.advanced)
	l.advanced = make(chan struct{})
}

// take returns the trail's entries up to the latest batch. If the offset is due
// or waited for, it returns the checkpoint that must follow them too.
func (l *ledger) take(due bool) (entries []*kgo.Record, next *checkpoint, last bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.pending.through == 0 {
		return nil, nil, l.closed // and the delivery may still be opening the trail
	}
	defer l.announce()
	if due || l.closed || l.wanted > l.durable && l.pending.through >= l.wanted {
		if next = new(l.pending); len(next.entries) > 0 {
			l.p.counts.flow.beginCommit(time.Now())
		}
		for _, t := range l.trails {
			next.entries = t.stamp(next.entries, t.atOffset)
		}
		l.pending = checkpoint{through: next.through}
	}
	for _, t := range l.trails {
		for _, entry := range t.takeAll() {
			entries = append(entries, t.record(entry))
		}
	}
	return entries, next, l.closed
}

// stored is called once a checkpoint is durable. Only then may the task hear of
// it: the source can discard whatever the task confirms, and a crash before
// would need it.
func (l *ledger) stored(c *checkpoint) {
	if l.p.counts.flow.endCommit(time.Now()); c.stored != nil {
		c.stored()
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.durable = c.through
	l.announce()
}
