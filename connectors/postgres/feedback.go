package postgres

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/spoorcdc/spoor/connectors/postgres/internal/wal"
)

// feedback reports to the server from a goroutine of its own. The reader may be
// held up by Kafka for any length of time, and a server that hears nothing
// hangs up, so that the same transaction would be replayed for ever.
type feedback struct {
	stream   *wal.Stream
	confirms bool // not under lsn.flush.mode=manual

	stored   atomic.Uint64 // the boundary of the offset that Kafka has stored
	received atomic.Uint64 // of the latest keepalive
	wake     chan struct{}
	asked    chan struct{}
}

func newFeedback(stream *wal.Stream, confirms bool) *feedback {
	return &feedback{stream: stream, confirms: confirms, wake: make(chan struct{}, 1), asked: make(chan struct{}, 1)}
}

// confirm lets the server discard the log before a stored boundary.
func (f *feedback) confirm(boundary lsn) {
	if f.confirms {
		f.stored.Store(uint64(boundary))
		nudge(f.wake)
	}
}

func (f *feedback) keepalive(m wal.Message) {
	if f.received.Store(uint64(m.LSN)); m.WantsReply {
		nudge(f.asked)
	}
}

func nudge(c chan struct{}) {
	select {
	case c <- struct{}{}:
	default:
	}
}

// run reports until ctx is done, and once more then. A failed write is left
// for the reader to notice.
func (f *feedback) run(ctx context.Context, interval time.Duration) {
	tick := time.NewTicker(interval)
	defer tick.Stop()
	for ctx.Err() == nil {
		select {
		case <-tick.C:
			f.report(true)
		case <-f.wake:
			f.report(false)
		case <-f.asked:
			// A server that is shutting down waits until all that it sent is
			// confirmed, or else received by a client that confirms nothing.
			_ = f.stream.SendStatus(lsn(f.received.Load()), 0, false)
		case <-ctx.Done():
		}
	}
	f.report(false)
}

func (f *feedback) report(ping bool) {
	stored := lsn(f.stored.Load())
	_ = f.stream.SendStatus(max(lsn(f.received.Load()), stored), stored, ping)
}
