package supervisor

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"time"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/internal/assembly"
	"github.com/spoorcdc/spoor/connect/internal/contain"
	"github.com/spoorcdc/spoor/connect/internal/pipeline"
	"github.com/spoorcdc/spoor/connect/internal/secrets"
	"github.com/spoorcdc/spoor/connect/internal/statusstore"
)

// A task is one pipeline, from its start until it is stopped.
type task struct {
	runner    *runner
	tenure    *tenure
	connector string
	id        int
	config    map[string]string
	version   string
	started   time.Time
	scope     *secrets.Scope
	log       *slog.Logger
	cancel    context.CancelFunc
	done      chan struct{}
	// owned ends when the runner is through with the task, or the session is over.
	// One that has not returned by then must not touch what is now its successor's.
	owned  context.Context
	disown context.CancelFunc

	mu               sync.Mutex
	pipe             *pipeline.Pipeline // nil until it is put together
	paused           bool
	restarting       bool
	waiting, failure string // traces
	refused          string // the trace of a login that Kafka rejects
}

func startTask(r *runner, tenure *tenure, config map[string]string, paused bool) *task {
	t := &task{
		runner: r, tenure: tenure, connector: r.unit.Connector, id: r.unit.Task, config: config, started: time.Now(),
		scope: r.env.Providers.NewScope(), done: make(chan struct{}), paused: paused,
	}
	if connector, err := r.env.Workshop.Connector(config); err == nil {
		t.version = connector.Info().Version
	}
	t.log = t.scope.Logger(r.log)
	t.owned, t.disown = context.WithCancel(tenure.session)
	ctx, cancel := context.WithCancel(tenure.ctx)
	t.cancel = cancel
	go func() {
		defer close(t.done)
		t.log.Info("Starting the task")
		err := contain.Panics(func() error { return t.run(ctx) })
		if err == nil || ctx.Err() != nil {
			t.log.Info("The task has stopped")
			return
		}
		if t.pipe == nil { // which only this goroutine sets
			r.env.taskStarts.count(err)
		}
		t.log.Error("The task has failed; restart it once the cause is cured", "error", err)
		kind := kindTask
		if _, ok := errors.AsType[unfitConfig](err); ok {
			kind = kindConfig
		}
		t.change(func() { t.failure = trace(kind, err, t.scope) })
		t.fencePredecessor(ctx)
	}()
	return t
}

// unfitConfig says why a task cannot be put together.
type unfitConfig struct{ error }

func (t *task) fencePredecessor(ctx context.Context) {
	t.runner.fenceLastOwner(ctx, t.confirm, t.config)
}

// confirm returns nil once the group has said that the task is still this worker's.
func (t *task) confirm(ctx context.Context) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(t.owned, cancel)()
	return cmp.Or(t.runner.group.Confirm(ctx), t.owned.Err())
}

func (t *task) run(ctx context.Context) error {
	env := t.runner.env
	a, err := env.Workshop.Assemble(t.config, t.scope)
	if err == nil {
		err = a.Failure()
	}
	if err != nil {
		return unfitConfig{err}
	}
	a.OnRefusal = t.showRefusal
	opts := a.Parts
	if opts.Producer, opts.Admin, err = a.TaskClients(fmt.Sprintf("%s-%d", t.connector, t.id)); err != nil {
		return err
	}
	// Under its class, so that a level for io.debezium means what it does in Connect.
	opts.Log = t.scope.Logger(env.Loggers.Logger(a.Connector.Info().Class).With("connector", t.connector, "task", t.id))
	store, closeStore, err := env.OpenOffsets(ctx, t.connector, a, opts.Log)
	if err != nil {
		return err
	}
	defer closeStore()
	opts.Offsets = ownedOffsets{store, t.owned, t.confirm}
	opts.NewTask = func() (connect.Task, error) { return t.newAttempt(a.Connector, opts.Log) }
	opts.CreateTopics, opts.FlushInterval, opts.StopTimeout = env.CreateTopics, env.FlushInterval, env.StopTimeout
	opts.Group, opts.Connector, opts.Replicas = env.Group, t.connector, env.OffsetSpec.ReplicationFactor
	opts.Identity = fmt.Sprintf("%q %q %q %d", env.ClusterID, env.Group, t.connector, t.id)
	opts.Exists = func(name string) bool { _, ok := env.Configs.Connector(name); return ok }
	opts.Cut, opts.OnStartPaused = t.owned, t.fencePredecessor
	if opts.Owned = t.confirm; env.Workshop.ExactlyOnce {
		opts.TransactionalID = env.transactionalID(t.connector, t.id)
	}
	opts.OnWait = func(err error) { t.change(func() { t.waiting = trace(kindWaiting, err, t.scope) }) }
	opts.OnTopic = func(topic string) {
		if env.TrackTopics && t.owned.Err() == nil {
			env.Statuses.AddTopic(t.connector, t.id, topic)
		}
	}
	pipe := pipeline.New(opts)
	t.change(func() {
		t.pipe = pipe
		pipe.SetPaused(t.paused)
	})
	env.taskStarts.count(nil)
	return pipe.Run(ctx)
}

// newAttempt reads the secrets again, so that a rotated password takes effect
// at the next connection. One may be unreadable for a moment while it is.
func (t *task) newAttempt(connector connect.Connector, log *slog.Logger) (connect.Task, error) {
	resolved, problems := t.scope.Resolve(t.config)
	if err := connect.Failure(problems); err != nil {
		return nil, &connect.TransientError{Err: err, MaxRetries: -1, MaxWait: 10 * time.Second}
	}
	cfg, problems := assembly.SettingsOf(connector).Parse(resolved)
	if err := connect.Failure(problems); err != nil {
		return nil, err
	}
	return connector.NewTask(cfg, log)
}

func (t *task) showRefusal(err error) {
	if err != nil {
		t.log.Error("The task cannot connect to Kafka; trying again with its secrets read afresh", "error", err)
	}
	t.change(func() { t.refused = trace(kindWaiting, err, t.scope) })
}

// change calls f under the lock, and then shows the task's status.
func (t *task) change(f func()) {
	t.mu.Lock()
	defer t.mu.Unlock()
	f()
	if t.owned.Err() != nil {
		return
	}
	state, trace := statusstore.Running, t.waiting
	switch {
	case t.restarting:
		state, trace = statusstore.Restarting, t.failure
	case t.failure != "":
		state, trace = statusstore.Failed, t.failure
	case t.paused:
		state, trace = statusstore.Paused, ""
	case t.refused != "" && (t.waiting != "" || t.pipe == nil):
		// Only while it waits: a client that is needed no more never gets in.
		trace = strings.TrimSpace(t.refused + "\n" + t.waiting)
	}
	t.runner.show(t.tenure, state, trace, t.version)
}

func (t *task) setPaused(paused bool) {
	t.change(func() {
		if t.paused != paused && t.pipe != nil {
			t.pipe.SetPaused(paused)
		}
		t.paused = paused
	})
}

// stop waits for the task to end, but not for ever.
func (t *task) stop() {
	t.cancel()
	select {
	case <-t.done:
	case <-time.After(t.runner.env.StopTimeout + t.runner.env.FlushTimeout):
		t.log.Error("The task has not stopped in time and is left behind; it can store no more offsets")
	}
	t.change(t.disown)
}

func (t *task) report() TaskReport {
	t.mu.Lock()
	defer t.mu.Unlock()
	report := TaskReport{Connector: t.connector, ID: t.id, Started: t.started, Waiting: t.waiting != "" && t.failure == ""}
	if t.pipe != nil {
		report.Stats = t.pipe.Stats()
	}
	return report
}
