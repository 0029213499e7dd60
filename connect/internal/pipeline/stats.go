package pipeline

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/spoorcdc/spoor/connect"
)

// Stats tell what a pipeline has done since it was made.
type Stats struct {
	// Read counts the records that the task sent, Filtered those that a
	// transform dropped, Skipped those that errors.tolerance let go, and
	// Written those that Kafka acknowledged.
	Read, Filtered, Skipped, Written int64
	// Bytes counts the keys, values and headers of the written records.
	Bytes int64
	// Restarts counts the attempts after the first.
	Restarts int64
	// Splits counts the times that a source transaction was committed in part.
	Splits int64
	// Trail tells whether a trail is being written.
	Trail bool

	// Failures counts the operations on a record that failed, Retries those that
	// were tried again, Errors the records that were given up on, and Logged those
	// of them that errors.log.enable put in the log.
	Failures, Retries, Errors, Logged int64
	// LastError is when an operation last failed; zero if never.
	LastError time.Time

	Flow
	// Meter is the task's own, or nil.
	Meter connect.Meter
}

type counts struct {
	read, filtered, skipped, written, bytes, restarts, splits atomic.Int64
	failures, retries, errors, logged                         atomic.Int64
	lastError                                                 atomic.Int64 // milliseconds since the epoch
	trail                                                     atomic.Bool
	flow                                                      flow

	census  census
	listing listing

	mu    sync.Mutex
	meter connect.Meter
}

// Stats may be called at any time, from any goroutine.
func (p *Pipeline) Stats() Stats {
	c := &p.counts
	s := Stats{
		Read: c.read.Load(), Filtered: c.filtered.Load(), Skipped: c.skipped.Load(), Written: c.written.Load(),
		Bytes: c.bytes.Load(), Restarts: c.restarts.Load(), Splits: c.splits.Load(), Trail: c.trail.Load(),
		Failures: c.failures.Load(), Retries: c.retries.Load(), Errors: c.errors.Load(), Logged: c.logged.Load(),
		Flow: c.flow.at(time.Now()),
	}
	if at := c.lastError.Load(); at != 0 {
		s.LastError = time.UnixMilli(at)
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	s.Meter = c.meter
	return s
}

func (o *output) Meter(create func() connect.Meter) connect.Meter {
	c := &o.p.counts
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.meter == nil {
		c.meter = create()
	}
	return c.meter
}
