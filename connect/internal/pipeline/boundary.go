package pipeline

import (
	"time"

	"github.com/spoorcdc/spoor/connect"
)

var (
	exactlyOnceSettings = Settings.Group("Exactly Once Support")

	boundaryMode = exactlyOnceSettings.Enum("transaction.boundary", "poll", "interval", "connector").Default("poll").
			Doc("When a Kafka transaction is committed under exactly-once delivery: with `poll` as soon as is cheap, and with `interval` after that time. " +
			"Under both it ends only where a source transaction does. `connector` is refused, as it is for Debezium.")
	boundaryInterval = exactlyOnceSettings.Millis("transaction.boundary.interval.ms", connect.Long, 0).
				Doc("The time for `transaction.boundary=interval`. The default is the worker's `offset.flush.interval.ms`.")
)

// checkBoundary refuses what Connect does. It does not validate a stored connector
// again, so after a move back it would wait for boundaries that never come.
func checkBoundary(cfg connect.Config) []connect.Problem {
	if boundaryMode.Get(cfg) != "connector" {
		return nil
	}
	return []connect.Problem{{Key: boundaryMode.Name(), Message: "The connector does not support connector-defined transaction boundaries with the given configuration. " +
		"Please reconfigure it to use a different transaction boundary definition."}}
}

const (
	// A broker holds a transaction's first records for 20 ms if they come before it
	// has written the markers of the last.
	commitGap = 4 * time.Millisecond
	// A Kafka transaction that gains busyBytes in each busyStep comes from a source with a
	// backlog. It takes in more until busyAge, unless nothing comes for busyLull.
	busyBytes = 64 << 10
	busyStep  = 10 * time.Millisecond
	busyAge   = 200 * time.Millisecond
	busyLull  = 30 * time.Millisecond
)

// A boundaryRule decides when a Kafka transaction ends.
type boundaryRule struct {
	interval time.Duration // below 0 for none
	// longest is half the transaction's timeout, which leaves the other half for
	// the commit.
	longest time.Duration
}

func newBoundaryRule(opts Options, timeout time.Duration) boundaryRule {
	r := boundaryRule{interval: -1, longest: timeout / 2}
	if boundaryMode.Get(opts.Config) == "interval" {
		if r.interval = opts.FlushInterval; boundaryInterval.IsSet(opts.Config) {
			r.interval = boundaryInterval.Get(opts.Config)
		}
	}
	return r
}

// An openTransaction is what the rule knows of a Kafka transaction.
type openTransaction struct {
	began, lastBatch time.Time
	bytes            int
	// inSource is set while its last batch ends inside a source transaction.
	inSource bool
	// hurried is set if someone waits for it, and queued if another batch does.
	hurried, queued bool
}

// due returns when to commit, unless another batch comes first.
func (r boundaryRule) due(t openTransaction) time.Time {
	oldest := min(busyAge, r.longest/2)
	switch {
	case t.inSource:
		return t.began.Add(r.longest)
	case t.hurried:
		return t.began
	case r.interval >= 0:
		// Well before a split is due, which would else hit whatever transaction is open.
		return t.began.Add(min(r.interval, r.longest/2))
	case t.queued:
		return t.began.Add(oldest)
	}
	earned := time.Duration(t.bytes/busyBytes) * busyStep
	return t.began.Add(min(oldest, earned, t.lastBatch.Add(busyLull).Sub(t.began)))
}
