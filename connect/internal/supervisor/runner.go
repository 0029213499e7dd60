package supervisor

import (
	"context"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"time"

	"github.com/spoorcdc/spoor/connect/internal/configstore"
	"github.com/spoorcdc/spoor/connect/internal/contain"
	"github.com/spoorcdc/spoor/connect/internal/statusstore"
	"github.com/spoorcdc/spoor/connect/internal/topiclog"
)

const (
	// recheckInterval paces the repair of a status that a former owner has
	// overwritten, and new attempts to store task configurations.
	recheckInterval = 5 * time.Second
	stepTimeout     = 10 * time.Second
)

// A job runs on a runner's goroutine, after which the runner reconciles again.
type job func(context.Context, *runner)

// A runner has one connector. Only its goroutine changes it, but for jobs.
type runner struct {
	*Supervisor
	name string
	log  *slog.Logger
	wake chan struct{}

	created  int64 // of the connector that it has seen; -1 before the first
	prepared *prepared
	// fenced is set once no task of another worker can write, and abandoned once
	// that was tried for a connector that will not run.
	fenced, abandoned bool
	// config is the last that the connector had, and tells how to reach its brokers.
	config map[string]string

	// Changed under Supervisor.mu.
	jobs  []job
	tasks map[int]*task
}

// prepared is the verdict on one revision of a connector's configuration.
type prepared struct {
	revision int64
	tasks    []map[string]string
	// failure is the trace that says why it cannot run, or "".
	failure string
	// known is set if the class exists.
	known   bool
	version string
}

func newRunner(s *Supervisor, name string) *runner {
	log := s.env.Loggers.Logger("spoor.worker").With("connector", name)
	return &runner{Supervisor: s, name: name, log: log, wake: make(chan struct{}, 1), created: -1, tasks: map[int]*task{}}
}

func (r *runner) run(ctx context.Context) {
	recheck := time.NewTicker(recheckInterval)
	defer recheck.Stop()
	for {
		select {
		case <-r.wake:
		case <-recheck.C:
		case <-ctx.Done():
		}
		if ctx.Err() != nil {
			r.resign()
			return
		}
		_, exists := r.reconcile(ctx)
		r.mu.Lock()
		jobs := r.jobs
		r.jobs = nil
		finished := !exists && len(jobs) == 0 && len(r.wake) == 0
		if finished {
			delete(r.runners, r.name)
		}
		r.mu.Unlock()
		if finished {
			return
		}
		for _, j := range jobs {
			if ctx.Err() == nil {
				j(ctx, r)
				r.reconcile(ctx)
			}
		}
	}
}

// reconcile makes the tasks and statuses match the connector as it is stored,
// and returns that.
func (r *runner) reconcile(ctx context.Context) (c configstore.Connector, exists bool) {
	c, exists = r.env.Configs.Connector(r.name)
	if !exists || r.created >= 0 && r.created != c.Created {
		r.forget()
	}
	if !exists {
		r.fenceOrWarn(ctx, c)
		return c, false
	}
	r.created, r.config = c.Created, c.Config
	if r.prepared == nil || r.prepared.revision != c.Revision {
		r.prepared = r.prepare(ctx, c)
	}
	switch {
	case ctx.Err() != nil:
	case r.prepared.failure != "":
		r.showFailure(c)
		r.fenceOrWarn(ctx, c)
	case needsTasks(c, r.prepared.tasks):
		// The tasks that are up go on meanwhile, and the commit wakes the runner.
		if err := r.storeTasks(ctx, c); err != nil && ctx.Err() == nil {
			r.log.Warn("Cannot store the configurations of the tasks; trying again", "error", err)
			r.show(statusstore.Running, trace(kindWaiting, err, r.env.Providers.NewScope()))
		}
	default:
		if err := r.fence(ctx, c); err != nil {
			if ctx.Err() == nil {
				r.log.Warn("Cannot fence the connector's earlier tasks; trying again", "error", err)
				r.show(stateFor(c.Target), trace(kindWaiting, err, r.env.Providers.NewScope()))
			}
			break
		}
		r.adjustTasks(ctx, c)
		r.show(stateFor(c.Target), "")
	}
	return c, true
}

func (r *runner) forget() {
	r.stopTasks(slices.Collect(maps.Keys(r.tasks)))
	r.env.Statuses.Remove(r.name)
	if r.created >= 0 {
		r.log.Info("The connector is deleted; its offsets stay")
	}
	r.created, r.prepared, r.fenced = -1, nil, false
}

// prepare asks no server, so that a database that is down delays the task and
// does not fail the connector.
func (r *runner) prepare(ctx context.Context, c configstore.Connector) *prepared {
	p := &prepared{revision: c.Revision}
	if connector, err := r.env.Workshop.Connector(c.Config); err == nil {
		p.known, p.version = true, connector.Info().Version
	}
	scope := r.env.Providers.NewScope()
	log := scope.Logger(r.log)
	bounded, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	tasks, err := contain.Call(bounded, func() ([]map[string]string, error) {
		a, err := r.env.Workshop.Assemble(c.Config, scope)
		if err != nil {
			return nil, err
		}
		for _, problem := range a.Problems {
			if problem.Warning {
				log.Warn(problem.Message)
			}
		}
		if err := a.Failure(); err != nil {
			return nil, err
		}
		return a.TaskConfigs()
	})
	if err != nil && ctx.Err() == nil {
		log.Error("The connector cannot run", "error", err)
	}
	r.env.connectorStarts.count(err)
	p.tasks, p.failure = tasks, trace(kindConfig, err, scope)
	return p
}

func (r *runner) storeTasks(ctx context.Context, c configstore.Connector) error {
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	err := r.env.Configs.Update(ctx, func() ([]topiclog.Record, error) {
		now, ok := r.env.Configs.Connector(r.name)
		if !ok || now.Revision != c.Revision || !needsTasks(now, r.prepared.tasks) {
			return nil, nil
		}
		return configstore.TaskRecords(r.name, r.prepared.tasks), nil
	})
	if err != nil {
		return fmt.Errorf("store the configurations of the tasks: %w", err)
	}
	return nil
}

func (r *runner) adjustTasks(ctx context.Context, c configstore.Connector) {
	up := map[int]map[string]string{}
	for id, t := range r.tasks {
		up[id] = t.config
	}
	p := planTasks(c, up)
	r.stopTasks(p.stop)
	paused := c.Target == configstore.Paused
	for id, config := range p.start {
		if ctx.Err() == nil {
			t := startTask(ctx, r, id, config, paused)
			r.mu.Lock()
			r.tasks[id] = t
			r.mu.Unlock()
		}
	}
	for _, t := range r.tasks {
		t.setPaused(paused)
	}
	r.env.Statuses.TrimTasks(r.name, len(storedTasks(c)))
}

// stopTasks stops tasks side by side, and waits for them.
func (r *runner) stopTasks(ids []int) {
	for _, id := range ids {
		r.tasks[id].cancel()
	}
	deadline := time.Now().Add(r.env.StopTimeout + r.env.FlushTimeout)
	for _, id := range ids {
		r.tasks[id].await(deadline)
		r.mu.Lock()
		delete(r.tasks, id)
		r.mu.Unlock()
	}
}

func (r *runner) show(state statusstore.State, trace string) {
	r.env.Statuses.SetConnector(r.name, r.status(state, trace, r.prepared.version))
}

// showFailure covers the stored tasks too, whose statuses would else be those
// that their last worker left.
func (r *runner) showFailure(c configstore.Connector) {
	r.stopTasks(slices.Collect(maps.Keys(r.tasks)))
	for id := range storedTasks(c) {
		r.env.Statuses.SetTask(r.name, id, r.status(statusstore.Failed, r.prepared.failure, r.prepared.version))
	}
	r.env.Statuses.TrimTasks(r.name, len(storedTasks(c)))
	if c.Target == configstore.Stopped && r.prepared.known {
		r.show(statusstore.Stopped, "")
	} else {
		r.show(statusstore.Failed, r.prepared.failure)
	}
}

// restart undoes what a request names, for the next reconcile to do again.
func (r *runner) restart(request configstore.Restart) {
	connector, _ := r.env.Statuses.Connector(r.name)
	itself, ids := Restarts(request, connector, r.env.Statuses.Tasks(r.name))
	if itself && r.prepared != nil {
		r.show(statusstore.Restarting, "")
		r.prepared = nil
	}
	r.restartTasks(ids)
}

func (r *runner) restartTasks(ids []int) {
	ids = slices.DeleteFunc(ids, func(id int) bool { return r.tasks[id] == nil })
	for _, id := range ids {
		r.tasks[id].showRestarting()
	}
	r.stopTasks(ids)
	if r.prepared != nil && r.prepared.failure != "" {
		r.prepared = nil // the tasks have failed with their connector
	}
}

// resign stops the tasks, and says that nothing has the connector now.
func (r *runner) resign() {
	r.stopTasks(slices.Collect(maps.Keys(r.tasks)))
	if _, exists := r.env.Configs.Connector(r.name); !exists {
		r.forget()
		return
	}
	unassigned := func(last statusstore.Status) statusstore.Status {
		return r.status(statusstore.Unassigned, "", last.Version)
	}
	for id, last := range r.env.Statuses.Tasks(r.name) {
		if last.WorkerID == r.env.WorkerID {
			r.env.Statuses.SetTask(r.name, id, unassigned(last))
		}
	}
	if last, _ := r.env.Statuses.Connector(r.name); last.WorkerID == r.env.WorkerID {
		r.env.Statuses.SetConnector(r.name, unassigned(last))
	}
}
