package pipeline

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	// longestFlushInterval overrides a longer offset.flush.interval.ms. Storing an
	// offset costs one small record, and spares a crash a minute of duplicates.
	longestFlushInterval = time.Second
	// trailSpacing keeps a busy source from doubling its requests with the trail.
	trailSpacing = 20 * time.Millisecond
)

// atLeastOnce writes the trail and the offsets beside the delivery, so that
// neither waits for the other.
type atLeastOnce struct {
	p      *Pipeline
	client *kgo.Client
	book   *ledger
}

func (a *atLeastOnce) run(ctx context.Context) error {
	defer a.book.end()
	tick := time.NewTicker(min(max(a.p.opts.FlushInterval, time.Millisecond), longestFlushInterval))
	defer tick.Stop()
	for {
		due := false
		select {
		case <-tick.C:
			due = true
		case <-a.book.wake:
		case <-ctx.Done():
			return ctx.Err()
		}
		entries, next, last := a.book.take(due)
		err := a.p.patiently(ctx, onOffsets, silent("writes to the trail or the offset topic"), func() error { return a.write(ctx, entries, next) })
		if err != nil || last {
			return err
		}
		if len(entries) > 0 {
			_ = sleep(ctx, trailSpacing) // the select sees the end of ctx
		}
	}
}

// write takes each step only when all in-sync replicas have the one before. An
// offset ahead of the trail would leave a gap in it after a crash, and so would
// an entry that overtook one which then failed.
func (a *atLeastOnce) write(ctx context.Context, entries []*kgo.Record, next *checkpoint) error {
	for _, entry := range entries {
		if err := a.client.ProduceSync(ctx, entry).FirstErr(); err != nil {
			return fmt.Errorf("write to the trail, topic %s: %w", entry.Topic, retryUnlessRefused(err))
		}
	}
	if next == nil {
		return nil
	}
	if len(next.entries) > 0 {
		if err := a.p.opts.Offsets.Write(ctx, next.entries); err != nil {
			return fmt.Errorf("store the offset: %w", retryUnlessRefused(err))
		}
	}
	a.book.stored(next)
	return nil
}
