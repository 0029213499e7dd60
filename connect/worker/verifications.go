package worker

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/spoorcdc/spoor/connect/internal/balance"
	"github.com/spoorcdc/spoor/connect/internal/supervisor"
	"github.com/spoorcdc/spoor/connect/internal/verify"
	"github.com/spoorcdc/spoor/connect/tabular"
)

// docs/verify.md describes the fields of these.
type (
	// A VerifyRequest asks for topics to be compared with their tables.
	VerifyRequest = verify.Request
	// A Verification is the state of that job.
	Verification = verify.Report
	// A VerifiedTopic is its result for one topic.
	VerifiedTopic = verify.Result
)

// MergeVerifications makes one of those of a connector's tasks.
func (w *Worker) MergeVerifications(tasks []Verification) Verification {
	return w.shownVerification(verify.Merge(tasks))
}

// streamPatience is how long a job waits for a task that has lost its source.
const streamPatience = 2 * time.Minute

// verifications has the latest job of each task that has run here. The zero value is ready.
type verifications struct {
	mu     sync.Mutex
	byTask map[balance.Unit]*verification
	closed bool
}

type verification struct {
	*verify.Job
	cancel context.CancelFunc
	done   chan struct{}
	// config is the connector's, as the job last saw it. The lock of all guards it.
	config map[string]string
}

func (v *verification) isRunning() bool { return v != nil && v.Report().State == verify.Running }

func (v *verifications) of(u balance.Unit) *verification {
	v.mu.Lock()
	defer v.mu.Unlock()
	return v.byTask[u]
}

// close ends the jobs, and waits for them.
func (v *verifications) close() {
	v.mu.Lock()
	jobs := slices.Collect(maps.Values(v.byTask))
	v.closed = true
	v.mu.Unlock()
	for _, job := range jobs {
		job.cancel()
		<-job.done
	}
}

func stillVerifying(name string) error {
	return refuse(ErrConflict, "Connector %s is being verified already; wait for that, or end it with DELETE on this route", name)
}

// CheckVerification returns the names in a request that are of none of a task's tables. It
// fails if the task cannot be verified now.
func (w *Worker) CheckVerification(ctx context.Context, name string, task int, r VerifyRequest) (unmatched []string, _ error) {
	if r.Limit < 0 || r.Limit > verify.MostListed {
		return nil, refuse(ErrInvalid, "The limit must be from 1 to %d", verify.MostListed)
	}
	running, err := w.atTask(ctx, name, task)
	switch {
	case err != nil:
		return nil, err
	case running.Paused:
		return nil, refuse(ErrConflict, "Connector %s is paused, so its topics lag behind; resume it first", name)
	case w.verifications.of(balance.Unit{Connector: name, Task: task}).isRunning():
		return nil, stillVerifying(name)
	}
	unmatched = slices.Clone(r.Tables)
	for _, source := range running.Sources {
		tables, err := source.List(ctx)
		if err != nil {
			return nil, tablesError(name, running, err)
		}
		unmatched = slices.DeleteFunc(unmatched, func(wanted string) bool {
			return slices.ContainsFunc(tables, func(t tabular.Table) bool { return verify.Matches(wanted, t.Name) })
		})
	}
	return unmatched, nil
}

// StartVerification begins a job for one task, in place of its last. The job lives in this
// worker's memory.
func (w *Worker) StartVerification(ctx context.Context, name string, task int, r VerifyRequest) (Verification, error) {
	if _, err := w.CheckVerification(ctx, name, task, VerifyRequest{Limit: r.Limit}); err != nil {
		return Verification{}, err
	}
	u, all := balance.Unit{Connector: name, Task: task}, &w.verifications
	job := &verification{done: make(chan struct{})}
	ctx, job.cancel = context.WithCancel(context.WithoutCancel(ctx))
	job.Job = verify.NewJob(verify.Options{
		Request: r, Connector: name, Workshop: w.env.Workshop, Scope: w.env.Providers.NewScope(), Log: w.log.With("connector", name, "task", task),
		Task: func(ctx context.Context) (verify.Task, error) {
			attempt, err := w.awaitStreaming(ctx, u)
			c, _ := w.env.Configs.Connector(name)
			all.mu.Lock()
			defer all.mu.Unlock()
			job.config = c.Config
			return attempt, err
		},
		Strangers: func(topic string, tables []string) string { return w.strangers(name, topic, tables) },
	})
	names := w.env.Configs.Names()
	all.mu.Lock()
	defer all.mu.Unlock()
	if all.closed || all.byTask[u].isRunning() {
		job.cancel()
		return Verification{}, stillVerifying(name)
	}
	maps.DeleteFunc(all.byTask, func(u balance.Unit, old *verification) bool {
		return !slices.Contains(names, u.Connector) && !old.isRunning()
	})
	if all.byTask == nil {
		all.byTask = map[balance.Unit]*verification{}
	}
	all.byTask[u] = job
	go func() {
		defer close(job.done)
		defer job.cancel()
		job.Run(ctx)
	}()
	return w.shownVerification(job.Report()), nil
}

func (w *Worker) awaitStreaming(ctx context.Context, u balance.Unit) (verify.Task, error) {
	for began := time.Now(); ; {
		running, err := w.supervisor.Running(u)
		for i := 0; err == nil && i < len(running.Sources); i++ {
			if _, err = running.Sources[i].List(ctx); err != nil && !errors.Is(err, tabular.ErrNotStreaming) {
				return verify.Task{}, errors.New(running.Redact(err.Error()))
			}
		}
		switch {
		case err == nil:
			return verify.Task{Config: running.Config, Sources: running.Sources, Redact: running.Redact}, nil
		case errors.Is(err, supervisor.ErrNotOwned):
			return verify.Task{}, errors.New("the task has stopped, or moved to another worker; verify it again")
		case !errors.Is(err, tabular.ErrNotStreaming) || time.Since(began) > streamPatience:
			return verify.Task{}, fmt.Errorf("cannot go on: %s", err.Error()) // not wrapped, or the job would wait again
		}
		select {
		case <-time.After(time.Second / 4):
		case <-ctx.Done():
			return verify.Task{}, ctx.Err()
		}
	}
}

// strangers says who but one task's tables may write to a topic.
func (w *Worker) strangers(name, topic string, tables []string) string {
	for _, other := range w.env.Configs.Names() {
		if other != name && slices.Contains(w.env.Statuses.Topics(other), topic) {
			return "connector " + other + " has written to the topic too"
		}
	}
	// Tasks divide databases, and a table's name begins with its own.
	database, _, _ := strings.Cut(tables[0], ".")
	if c, _ := w.env.Configs.Connector(name); c.TaskSet().Count > 1 && !strings.Contains(topic, database) {
		return "the topic is not named after the database, so the connector's other tasks may write to it too"
	}
	return ""
}

// Verification returns a task's latest job. One that has ended is forgotten once the
// connector's configuration changes.
func (w *Worker) Verification(ctx context.Context, name string, task int) (Verification, error) {
	job, err := w.verification(ctx, name, task)
	if err != nil {
		return Verification{}, err
	}
	return w.shownVerification(job.Report()), nil
}

// CancelVerification ends a task's job, if that runs.
func (w *Worker) CancelVerification(ctx context.Context, name string, task int) (Verification, error) {
	job, err := w.verification(ctx, name, task)
	if err != nil {
		return Verification{}, err
	}
	job.cancel()
	select {
	case <-job.done:
		return w.shownVerification(job.Report()), nil
	case <-ctx.Done():
		return Verification{}, ctx.Err()
	}
}

func (w *Worker) verification(ctx context.Context, name string, task int) (*verification, error) {
	u := balance.Unit{Connector: name, Task: task}
	c, err := w.stored(ctx, name)
	if err == nil && (task < 0 || task >= c.TaskSet().Count) {
		err = unknownTask(name, task)
	}
	if err == nil {
		err = w.atOwner(ctx, u, func() error {
			if _, err := w.supervisor.Running(u); errors.Is(err, supervisor.ErrNotOwned) {
				return err
			}
			return nil
		})
	}
	if err != nil {
		return nil, err
	}
	w.verifications.mu.Lock()
	defer w.verifications.mu.Unlock()
	if job := w.verifications.byTask[u]; job.isRunning() || job != nil && maps.Equal(job.config, c.Config) {
		return job, nil
	}
	return nil, refuse(ErrNotFound, "Connector %s has not been verified since it was configured, or its task came to its present worker", name)
}
