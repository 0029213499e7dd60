package faults

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

// A roll is the cluster at rest, before a fault.
type roll struct {
	leader int
	// members are the workers' reports to the coordinator, by member id.
	members map[string]string
}

// callRoll waits until all workers are back and have even shares, and the
// neighbours run. A cluster that does not get there by itself is a violation.
func (r *round) callRoll() (now roll) {
	r.awaitNil("the cluster is at rest", func() (err error) {
		var layout testbed.Layout
		if now.leader, layout, err = r.agreedLayout(); err != nil {
			return err
		}
		statuses, err := r.workers[now.leader].Statuses()
		if err != nil {
			return err
		}
		connectors := 1
		for _, n := range r.neighbours {
			if n.removed {
				continue
			}
			connectors++
			if tasks := statuses[n.name].Tasks; len(tasks) != 1 || tasks[0].State != "RUNNING" {
				return fmt.Errorf("%s does not run: %+v", n.name, statuses[n.name])
			}
		}
		if err := layout.Even(len(r.workers), connectors); err != nil {
			return err
		}
		now.members, err = r.members.Members()
		return err
	})
	return now
}

// agreedLayout fails unless all workers name one leader.
func (r *round) agreedLayout() (leader int, layout testbed.Layout, err error) {
	for i, w := range r.workers {
		before := layout.Leader
		if layout, err = w.Layout(); err != nil {
			return 0, layout, err
		}
		if i > 0 && layout.Leader != before {
			return 0, layout, fmt.Errorf("the workers name the leaders %s and %s", before, layout.Leader)
		}
	}
	if leader = slices.IndexFunc(r.workers, func(w *worker) bool { return w.id == layout.Leader }); leader < 0 {
		err = fmt.Errorf("the leader is %q", layout.Leader)
	}
	return leader, layout, err
}

// doWithout waits until the coordinator has dropped a worker, checks that nobody shows
// it running anything, and waits until the others deliver.
func (r *round) doWithout(gone *worker, before roll) {
	gone.away = true
	defer func() { gone.away = false }()
	r.awaitNil("the worker has left the group", func() error {
		members, err := r.members.Members()
		for id, report := range members {
			if report == "" {
				report = before.members[id]
			}
			if report == "" || strings.Contains(report, "http://"+gone.id) {
				return fmt.Errorf("it may be member %s", id)
			}
		}
		return err
	})
	r.expectNothingRunsOn(gone)
	r.awaitProgress()
	r.expectNothingRunsOn(gone)
}

func (r *round) expectNothingRunsOn(gone *worker) {
	// One that has lost its own session can only repeat what it last read.
	inSession := func(w *worker) bool {
		reply, err := w.Try(http.MethodGet, "/health", nil)
		return err == nil && reply.Status == http.StatusOK
	}
	for _, w := range r.workers {
		if w == gone {
			continue
		}
		statuses, err := w.Statuses()
		if err != nil || !inSession(w) {
			continue
		}
		result := outcome{statuses: 1}
		for name, status := range statuses {
			if status.RunsOn(gone.id) {
				result.violations++
				r.t.Errorf("%s has left the group, and %s shows %s as %+v", gone.id, w.id, name, status)
			}
		}
		r.tally.add(r.lane, result)
	}
}

// awaitNil is await for a check that makes requests, and says what is amiss.
func (r *round) awaitNil(what string, check func() error) {
	r.t.Helper()
	var last error
	defer func() {
		if last != nil {
			r.t.Log(last)
		}
	}()
	r.await(what, func() bool {
		if last = check(); last != nil {
			time.Sleep(40 * time.Millisecond)
		}
		return last == nil
	})
}
