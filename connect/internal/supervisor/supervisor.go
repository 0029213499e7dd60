// Package supervisor makes what runs on a worker match the config topic.
//
// Each connector has a goroutine of its own, its runner, that compares the two
// whenever either may have changed. So one that is slow to start or stop holds
// up no other, and no request but those about itself.
package supervisor

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/spoorcdc/spoor/connect/internal/assembly"
	"github.com/spoorcdc/spoor/connect/internal/configstore"
	"github.com/spoorcdc/spoor/connect/internal/loglevel"
	"github.com/spoorcdc/spoor/connect/internal/offsetstore"
	"github.com/spoorcdc/spoor/connect/internal/pipeline"
	"github.com/spoorcdc/spoor/connect/internal/secrets"
	"github.com/spoorcdc/spoor/connect/internal/statusstore"
	"github.com/spoorcdc/spoor/connect/internal/topiclog"
)

// Env is what a worker lends its connectors.
type Env struct {
	Group     string
	WorkerID  string
	Workshop  *assembly.Workshop
	Providers secrets.Providers
	Loggers   *loglevel.Registry

	Configs  *configstore.Store
	Statuses *statusstore.Store
	Offsets  *offsetstore.Topic
	// OffsetSpec is the model for the offset topics of single connectors.
	OffsetSpec topiclog.Spec

	CreateTopics, TrackTopics bool
	FlushInterval             time.Duration
	// StopTimeout is what a task gets to deliver what it has read. After
	// FlushTimeout more, it is given up on.
	StopTimeout, FlushTimeout time.Duration

	connectorStarts, taskStarts startCounter
}

// A Supervisor runs connectors for as long as its worker holds one assignment.
type Supervisor struct {
	env        *Env
	generation int32
	leads      func(context.Context) error
	started    chan struct{}
	done       chan struct{}
	wg         sync.WaitGroup

	mu      sync.Mutex
	ctx     context.Context // of Run, once the runners may start
	runners map[string]*runner
}

// New returns a supervisor that writes statuses under a generation of the group.
// leads returns nil once the group has confirmed that the assignment holds.
func New(env *Env, generation int32, leads func(context.Context) error) *Supervisor {
	return &Supervisor{env: env, generation: generation, leads: leads, started: make(chan struct{}), done: make(chan struct{}), runners: map[string]*runner{}}
}

// Run runs every connector until ctx is done, and then stops them.
func (s *Supervisor) Run(ctx context.Context) error {
	defer close(s.done)
	// A former leader may have written what this worker has yet to see.
	if err := s.env.Configs.ReadToEnd(ctx); err != nil {
		return err
	}
	if err := s.env.Statuses.ReadToEnd(ctx); err != nil {
		return err
	}
	s.mu.Lock()
	s.ctx = ctx
	s.mu.Unlock()
	// A status with no connector is left from a crash, and its runner removes it.
	for _, name := range append(s.env.Configs.Names(), s.env.Statuses.Names()...) {
		s.Notify(name, nil)
	}
	close(s.started)
	<-ctx.Done()
	s.mu.Lock()
	s.ctx = nil
	s.mu.Unlock()
	s.wg.Wait()
	return nil
}

// Notify says that a connector has changed, or is to be restarted. It does not
// block.
func (s *Supervisor) Notify(name string, restart *configstore.Restart) {
	if restart == nil {
		s.enqueue(name, nil)
	} else {
		s.enqueue(name, func(_ context.Context, r *runner) { r.restart(*restart) })
	}
}

// enqueue wakes a connector's runner, with a job if that is not nil.
func (s *Supervisor) enqueue(name string, j job) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.ctx == nil {
		return
	}
	r := s.runners[name]
	if r == nil {
		r = newRunner(s, name)
		s.runners[name] = r
		ctx := s.ctx
		s.wg.Go(func() { r.run(ctx) })
	}
	if j != nil {
		r.jobs = append(r.jobs, j)
	}
	select {
	case r.wake <- struct{}{}:
	default:
	}
}

// do has a connector's runner call f once it has caught up with the
// configuration, and waits for that.
func (s *Supervisor) do(ctx context.Context, name string, f func(context.Context, *runner) error) error {
	result := make(chan error, 1)
	started := s.started
	for {
		select {
		case <-started:
			started = nil
			s.enqueue(name, func(running context.Context, r *runner) {
				if ctx.Err() == nil {
					result <- f(running, r)
				}
			})
		case err := <-result:
			return err
		case <-s.done:
			return fmt.Errorf("the worker has given connector %s up: %w", name, context.Canceled)
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// RestartConnector checks a connector's configuration again, and leaves its
// tasks as they are unless that makes others.
func (s *Supervisor) RestartConnector(ctx context.Context, name string) error {
	return s.do(ctx, name, func(ctx context.Context, r *runner) error {
		r.prepared = nil
		r.reconcile(ctx)
		return nil
	})
}

// RestartTask stops a task and starts it again.
func (s *Supervisor) RestartTask(ctx context.Context, name string, id int) error {
	return s.do(ctx, name, func(ctx context.Context, r *runner) error {
		r.restartTasks([]int{id})
		r.reconcile(ctx)
		return nil
	})
}

// Settled calls f when a connector's tasks match the given state of it. None
// starts or stops until f returns.
func (s *Supervisor) Settled(ctx context.Context, name string, f func(c configstore.Connector, exists bool) error) error {
	return s.do(ctx, name, func(ctx context.Context, r *runner) error {
		c, exists := r.reconcile(ctx)
		if exists && c.Target == configstore.Stopped && r.env.Workshop.ExactlyOnce && !r.fenced {
			// A task of another worker could yet store an offset over what f does.
			if err := r.fenceWriters(ctx, c.Writers); err != nil {
				return fmt.Errorf("fence the connector's tasks: %w", err)
			}
		}
		return f(c, exists)
	})
}

// A TaskReport tells of one task that this worker has.
type TaskReport struct {
	Connector string
	ID        int
	Waiting   bool
	Started   time.Time
	pipeline.Stats
}

// Tasks reports on each task.
func (s *Supervisor) Tasks() (reports []TaskReport) {
	s.mu.Lock()
	var tasks []*task
	for _, r := range s.runners {
		tasks = slices.AppendSeq(tasks, maps.Values(r.tasks))
	}
	s.mu.Unlock()
	for _, t := range tasks {
		reports = append(reports, t.report())
	}
	return reports
}

// The kinds of trace. Tools show what follows the first colon.
const (
	kindConfig  = "ConfigError"
	kindTask    = "TaskError"
	kindWaiting = "Waiting"
)

// trace words an error for a status. It is "" for nil.
func trace(kind string, err error, scope *secrets.Scope) string {
	const longest = 16 << 10
	if err == nil {
		return ""
	}
	text := []rune(kind + ": " + scope.Redact(err.Error()))
	return string(text[:min(len(text), longest)])
}

func (s *Supervisor) status(state statusstore.State, trace, version string) statusstore.Status {
	return statusstore.Status{State: state, Trace: trace, WorkerID: s.env.WorkerID, Generation: s.generation, Version: version}
}
