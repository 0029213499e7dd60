package worker

import (
	"context"
	"errors"
	"time"

	"github.com/spoorcdc/spoor/connect/internal/balance"
	"github.com/spoorcdc/spoor/connect/internal/configstore"
	"github.com/spoorcdc/spoor/connect/internal/supervisor"
	"github.com/spoorcdc/spoor/connect/tabular"
)

// attemptPatience is how long a request waits for a task that is between two attempts.
const attemptPatience = 3 * time.Second

// TaskCount returns how many tasks a connector has. It fails if there are none.
func (w *Worker) TaskCount(ctx context.Context, name string) (int, error) {
	c, err := w.stored(ctx, name)
	switch {
	case err != nil:
		return 0, err
	case c.Target == configstore.Stopped:
		return 0, refuse(ErrConflict, "Connector %s is stopped; resume it first", name)
	case c.TaskSet().Count == 0:
		return 0, refuse(ErrConflict, "Connector %s has no task yet; see its status", name)
	}
	return c.TaskSet().Count, nil
}

func (w *Worker) requireTask(ctx context.Context, name string, task int) error {
	count, err := w.TaskCount(ctx, name)
	if err == nil && (task < 0 || task >= count) {
		return unknownTask(name, task)
	}
	return err
}

// atTask returns a task that runs here, or an [ElsewhereError]. Its sources may not
// be streaming yet.
func (w *Worker) atTask(ctx context.Context, name string, task int) (running *supervisor.Running, err error) {
	if err := w.requireTask(ctx, name, task); err != nil {
		return nil, err
	}
	u := balance.Unit{Connector: name, Task: task}
	err = w.atOwner(ctx, u, func() (err error) {
		for began := time.Now(); ; time.Sleep(attemptPatience / 100) {
			running, err = w.supervisor.Running(u)
			if !errors.Is(err, tabular.ErrNotStreaming) || time.Since(began) > attemptPatience || ctx.Err() != nil {
				return err
			}
		}
	})
	switch {
	case errors.Is(err, supervisor.ErrNoTables):
		return nil, refuse(ErrInvalid, "Connector %s captures no tables", name)
	case errors.Is(err, supervisor.ErrFailed):
		return nil, refuse(ErrConflict, "Task %s-%d has failed; see its status", name, task)
	case errors.Is(err, tabular.ErrNotStreaming):
		return nil, notStreaming(name, err)
	}
	return running, err
}

func notStreaming(name string, err error) error {
	return refuse(ErrConflict, "Connector %s cannot do that now: %v; see its status", name, err)
}

// atOwner calls do, and refers to the leader, who alone knows every owner, if that
// says that the unit is not here. It waits a little for a unit that is between two.
func (w *Worker) atOwner(ctx context.Context, u balance.Unit, do func() error) error {
	waiting, cancel := context.WithTimeout(ctx, settleTimeout)
	defer cancel()
	for {
		changed := w.seat.changes()
		if err := do(); !errors.Is(err, supervisor.ErrNotOwned) {
			return err
		}
		err := w.asLeader(ctx, func(_ context.Context, t *term) error {
			a, _ := w.seat.now()
			if owner := t.Owner(u); a != nil && owner != "" && owner != a.Leader {
				return w.seat.elsewhere(a, owner)
			}
			return nil
		})
		if err != nil {
			return err
		}
		select {
		case <-changed:
		case <-waiting.Done():
			return errRebalancing
		}
	}
}

// tablesError words an error of [tabular.Tables] for a caller.
func tablesError(name string, running *supervisor.Running, err error) error {
	switch {
	case errors.Is(err, tabular.ErrNotStreaming):
		return notStreaming(name, err)
	case tabular.IsRefused(err):
		return refuse(ErrInvalid, "%s", running.Redact(err.Error()))
	case errors.Is(err, context.DeadlineExceeded), errors.Is(err, context.Canceled):
		return err
	}
	return errors.New(running.Redact(err.Error()))
}
