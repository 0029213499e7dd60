package pipeline

import (
	"sync"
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
	// Lag is the time from the source's commit to Kafka's acknowledgement, for
	// the latest batch, or the age of an older change that still waits for it.
	Lag time.Duration
	// LastProgress is when a batch was last acknowledged; zero if never.
	LastProgress time.Time
}

type counts struct {
	read, filtered, skipped, written, bytes, restarts atomic.Int64
	lag                                               atomic.Int64 // nanoseconds
	progress                                          atomic.Int64 // nanoseconds since the epoch
}

// Stats may be called at any time, from any goroutine.
func (p *Pipeline) Stats() Stats {
	c := &p.counts
	s := Stats{
		Read: c.read.Load(), Filtered: c.filtered.Load(), Skipped: c.skipped.Load(), Written: c.written.Load(),
		Bytes: c.bytes.Load(), Restarts: c.restarts.Load(), Lag: time.Duration(c.lag.Load()),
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

// What a task can wait for, the most telling first.
const (
	onKafka = iota
	onOffsets
	onSource
)

// waits merges the reasons to wait into the one that the status shows.
type waits struct {
	tell func(error)

	mu      sync.Mutex
	reasons [3]error
	told    string
}

func (w *waits) set(on int, reason error) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.reasons[on] = reason
	text := ""
	for _, reason = range w.reasons {
		if reason != nil {
			text = reason.Error()
			break
		}
	}
	if text != w.told && w.tell != nil {
		w.told = text
		w.tell(reason)
	}
}
