//go:build large

package cluster

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

func TestARollingRestartExactlyOnce(t *testing.T) { rollingRestart(newRig(t, exactlyOnce)) }

func TestARebalanceMovesOnlyWhatMustMove(t *testing.T) {
	r := newRig(t)
	first := r.join(1)
	r.capture("a", "b", "c", "d", "e", "f")
	owners := r.settle().TaskOwners()
	step := func(what string, moves int, change func()) {
		t.Helper()
		before, starts := owners, map[string]int{}
		for name := range before {
			starts[name] = r.starts(name)
		}
		change()
		owners = r.settle().TaskOwners()
		r.insert()
		r.expectEachRowOnce()
		moved := 0
		for name, owner := range before {
			want := 0
			if now, ok := owners[name]; ok && now != owner {
				want = 1
			}
			if moved += want; r.starts(name)-starts[name] != want {
				t.Errorf("%s: the task of %s has moved %d times, and started %d times", what, name, want, r.starts(name)-starts[name])
			}
		}
		if moved != moves {
			t.Errorf("%s: %d tasks have moved, want %d: from %v to %v", what, moved, moves, before, owners)
		}
	}
	step("a second worker joins", 3, func() { r.join(1) })
	step("a third joins", 2, func() { r.join(1) })
	step("a connector is added", 0, func() { r.capture("g") })
	step("it is removed", 0, func() {
		first.Do(t, http.MethodDelete, "/connectors/g", nil)
		r.connectors = r.connectors[:6]
	})
	step("the leader stops", 2, func() { first.Stop(t) })
	step("it comes back", 2, func() { first.Start(t) })
}

// ownerOf returns the worker that runs a connector's task.
func (r *rig) ownerOf(connector string) *testbed.Worker {
	r.Helper()
	return r.worker(r.settle().TaskOwners()[connector])
}

func TestWorkWaitsForTheScheduledDelay(t *testing.T) {
	const delay = 5 * time.Second
	r := newRig(t, settings{"scheduled.rebalance.max.delay.ms": fmt.Sprint(delay.Milliseconds())})
	r.join(2)
	r.capture("a", "b")
	owner := r.ownerOf("a")
	began := time.Now()
	owner.Stop(t)
	r.insert()
	r.expectEachRowOnce()
	if took := time.Since(began); took < delay {
		t.Errorf("another worker has delivered after %s", took)
	}
}

func TestAWorkerThatIsBackWithinTheDelayGetsItsWork(t *testing.T) {
	r := newRig(t, settings{"scheduled.rebalance.max.delay.ms": "3600000"})
	r.join(3)
	r.capture("a", "b", "c")
	before := r.settle()
	leader := r.worker(before.Leader)
	for _, w := range []*testbed.Worker{r.live(leader)[0], leader} {
		w.Stop(t)
		testbed.Eventually(t, func() error {
			layout, err := r.live()[0].Layout()
			if err != nil {
				return err
			}
			if len(layout.Workers) != 2 || len(layout.TaskOwners()) != 2 {
				return fmt.Errorf("two workers are to keep their two tasks: %+v", layout)
			}
			return nil
		})
		r.expectNothingRunsOn(w)
		r.insert()
		w.Start(t)
		r.expectEachRowOnce()
		for name, owner := range r.settle().TaskOwners() {
			if was := before.TaskOwners()[name]; owner != was {
				t.Errorf("the task of %s has gone from %s to %s", name, was, owner)
			}
		}
	}
}
