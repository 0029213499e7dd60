package pipeline

import (
	"sync/atomic"
	"time"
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
	// Lag is the time from the source's commit to Kafka's acknowledgement, for
	// the latest batch, or the age of an older change that still waits for it.
	Lag time.Duration
	// LastProgress is when a batch was last acknowledged; zero if never.
	LastProgress time.Time
}

type counts struct {
	read, filtered, skipped, written, bytes, restarts, splits atomic.Int64
	trail                                                     atomic.Bool
	lag                                                       atomic.Int64 // nanoseconds
	progress                                                  atomic.Int64 // nanoseconds since the epoch
}

// Stats may be called at any time, from any goroutine.
func (p *Pipeline) Stats() Stats {
	c := &p.counts
	s := Stats{
		Read: c.read.Load(), Filtered: c.filtered.Load(), Skipped: c.skipped.Load(), Written: c.written.Load(),
		Bytes: c.bytes.Load(), Restarts: c.restarts.Load(), Lag: time.Duration(c.lag.Load()),
		Splits: c.splits.Load(), Trail: c.trail.Load(),
	}
	if at := c.progress.Load(); at != 0 {
		s.LastProgress = time.Unix(0, at)
	}
	return s
}

func (c *counts) setLag(sourceTime time.Time) {
	var lag time.Duration
	if !sourceTime.IsZero() {
		lag = max(time.Since(sourceTime), 0) // the source's clock may be ahead
	}
	c.lag.Store(int64(lag))
}
