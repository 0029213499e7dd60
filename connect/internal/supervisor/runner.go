package supervisor

import (
	"context"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/spoorcdc/spoor/connect/internal/balance"
	"github.com/spoorcdc/spoor/connect/internal/configstore"
	"github.com/spoorcdc/spoor/connect/internal/statusstore"
)

// A duty is what owning a unit takes. One goroutine calls it.
type duty interface {
	// tend makes the unit and its status match the connector. After an error it is
	// called again shortly.
	tend(ctx context.Context, c configstore.Connector) error
	showRestarting()
	// stop undoes what tend has done, and returns when that is over.
	stop()
}

// A runner has one unit for as long as its worker does.
type runner struct {
	*Supervisor
	unit balance.Unit
	log  *slog.Logger
	wake chan struct{}
	task atomic.Pointer[task] // nil unless one is up

	// Guarded by Supervisor.mu.
	tenure   *tenure // nil unless the unit is up
	restarts []restart
}

// A tenure is one unbroken time for which a unit may run.
type tenure struct {
	ctx context.Context
	end context.CancelFunc
	// session is [Supervisor.session] as it was at the start.
	session    context.Context
	generation int32
	duty       duty
}

type restart struct {
	request configstore.Restart
	done    chan error
}

func newRunner(s *Supervisor, u balance.Unit) *runner {
	log := s.env.Loggers.Logger("spoor.worker").With("connector", u.Connector)
	if u.Task != balance.Itself {
		log = log.With("task", u.Task)
	}
	return &runner{Supervisor: s, unit: u, log: log, wake: make(chan struct{}, 1)}
}

// look returns the connector, also as all the work that the holder needs to know of.
func (r *runner) look() (configstore.Connector, balance.Work) {
	c, exists := r.env.Configs.Connector(r.unit.Connector)
	work := balance.Work{Position: c.Position}
	if exists {
		work.Connectors = map[string]balance.TaskSet{c.Name: c.TaskSet()}
	}
	return c, work
}

// notify needs Supervisor.mu. It ends a tenure itself, since the runner may be
// waiting for something else.
func (r *runner) notify() {
	if _, work := r.look(); r.tenure != nil && r.holder.Revoked(r.unit, work) {
		r.tenure.end()
	}
	select {
	case r.wake <- struct{}{}:
	default:
	}
}

func (r *runner) run() {
	var again <-chan time.Time
	for {
		select {
		case <-r.wake:
		case <-again:
		}
		c, t, restarts, owned := r.next()
		for t != nil && t.ctx.Err() != nil {
			r.resign(t)
			var more []restart
			c, t, more, owned = r.next()
			restarts = append(restarts, more...)
		}
		outcome := ErrNotOwned
		if again = nil; t != nil {
			r.restartIfAsked(t, restarts)
			if outcome = nil; t.duty.tend(t.ctx, c) != nil {
				again = time.After(retryPause)
			}
		} else if owned {
			outcome = nil // it is about to start
		}
		for _, one := range restarts {
			one.done <- outcome
		}
		if !owned {
			return
		}
	}
}

// next returns what to tend, and the tenure if the unit is up. Unless the worker
// owns the unit, the runner is taken off the list.
func (r *runner) next() (c configstore.Connector, t *tenure, restarts []restart, owned bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	c, work := r.look()
	switch mayRun := r.holder.Acquire(r.unit, work); {
	case r.tenure == nil && mayRun:
		t := &tenure{session: r.session, generation: r.generation}
		t.ctx, t.end = context.WithCancel(context.Background())
		if r.tenure, t.duty = t, duty(&taskDuty{runner: r, tenure: t}); r.unit.Task == balance.Itself {
			t.duty = &connectorDuty{runner: r, tenure: t}
		}
	case r.tenure != nil && !mayRun:
		r.tenure.end()
	}
	restarts, r.restarts = r.restarts, nil
	if owned = r.holder.Owns(r.unit); !owned {
		if delete(r.runners[r.unit.Connector], r.unit.Task); len(r.runners[r.unit.Connector]) == 0 {
			delete(r.runners, r.unit.Connector)
		}
	}
	return c, r.tenure, restarts, owned
}

func (r *runner) restartIfAsked(t *tenure, restarts []restart) {
	status, _ := r.env.Statuses.Of(r.unit)
	for _, one := range restarts {
		if Restarts(one.request, r.unit, status) {
			t.duty.showRestarting()
			t.duty.stop()
			return
		}
	}
}

// resign stops the unit, and says so before it lets another worker have it.
func (r *runner) resign(t *tenure) {
	t.duty.stop()
	c, work := r.look()
	if last, _ := r.env.Statuses.Of(r.unit); last.WorkerID == r.env.WorkerID {
		if work.Connectors != nil && r.unit.Task < c.TaskSet().Count {
			r.show(t, statusstore.Unassigned, "", last.Version)
		} else {
			r.env.Statuses.Remove(r.unit)
		}
	}
	r.mu.Lock()
	r.holder.Release(r.unit)
	r.tenure = nil
	r.mu.Unlock()
	r.group.Released()
}

func (r *runner) show(t *tenure, state statusstore.State, trace, version string) {
	r.env.Statuses.Set(r.unit, statusstore.Status{State: state, Trace: trace, WorkerID: r.env.WorkerID, Generation: t.generation, Version: version})
}

// Restarts reports whether a request applies to a connector or task.
func Restarts(request configstore.Restart, u balance.Unit, status statusstore.Status) bool {
	return (u.Task == balance.Itself || request.IncludeTasks) && (!request.OnlyFailed || status.State == statusstore.Failed)
}
