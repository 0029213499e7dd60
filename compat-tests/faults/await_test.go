package faults

import (
	"fmt"
	"time"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

// awaitProgress waits until the consumer has a transaction that commits after
// now, or the worker has run into the next trap.
func (r *round) awaitProgress() {
	r.t.Helper()
	since := r.bank.Now()
	r.await("the feed moves again", func() bool { return r.bank.Consumed() > since || r.observer.holding() })
}

// longestWait ends a wait in which the feed moves, and yet never gets there.
const longestWait = 3 * testbed.Patience

// await gives the feed no help. One that does not recover is a violation, but one
// that is only slow is not: while the consumer reads on, patience starts anew.
func (r *round) await(what string, done func() bool) {
	r.t.Helper()
	began := time.Now()
	for moved, changes := began, int64(0); !done(); {
		if n := r.follower.changes.Load(); n != changes {
			moved, changes = time.Now(), n
		}
		problem := r.breakdown()
		if problem == nil && (time.Since(moved) > testbed.Patience || time.Since(began) > longestWait) {
			problem = fmt.Errorf("%s have passed, and %s since the consumer read a change; %s", ago(began), ago(moved), r.whereabouts())
		}
		if problem != nil {
			r.tally.add(r.lane, outcome{violations: 1})
			r.t.Fatalf("waiting until %s: %v", what, problem)
		}
		select {
		case <-r.observer.stirred:
		case <-time.After(10 * time.Millisecond):
		}
	}
}

func ago(t time.Time) time.Duration { return time.Since(t).Round(time.Second) }

// breakdown finds what no waiting will cure.
func (r *round) breakdown() error {
	if err := r.follower.failure.Load(); err != nil {
		return fmt.Errorf("the consumer has failed: %w", *err)
	}
	for i, w := range r.workers {
		if !w.Running() && !w.away {
			return fmt.Errorf("worker %d has exited", i)
		}
	}
	return nil
}

// whereabouts helps to tell which of workload, worker and consumer is stuck.
func (r *round) whereabouts() (text string) {
	r.observer.locked(func() { text = "Kafka last took an offset at " + r.observer.writtenAt.UTC().Format(time.TimeOnly) })
	return fmt.Sprintf("%s UTC; the consumer is at tick %d of %d; the workload's latest error was %v", text, r.bank.Consumed(), r.bank.Now(), r.bank.Trouble())
}
