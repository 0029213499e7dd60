package worker

import (
	"context"
	"errors"

	"github.com/spoorcdc/spoor/connect/internal/balance"
	"github.com/spoorcdc/spoor/connect/internal/configstore"
	"github.com/spoorcdc/spoor/connect/internal/statusstore"
	"github.com/spoorcdc/spoor/connect/internal/supervisor"
)

// RestartOptions choose what [Worker.Restart] applies to.
type RestartOptions struct {
	IncludeTasks, OnlyFailed bool
}

// Restart restarts a connector. With no option it leaves the tasks alone, and
// returns nil when it is done. With one it returns at once, with a status that
// shows what will restart.
func (w *Worker) Restart(ctx context.Context, name string, opts RestartOptions) (status *ConnectorStatus, err error) {
	if opts == (RestartOptions{}) {
		return nil, w.restartAtOwner(ctx, balance.Unit{Connector: name, Task: balance.Itself})
	}
	err = w.asLeader(ctx, func(ctx context.Context, _ *term) error {
		c, err := w.toRestart(ctx, name)
		if err != nil {
			return err
		}
		request, all := configstore.Restart(opts), w.statuses(name, w.present(ctx))
		for id, one := range all {
			if supervisor.Restarts(request, balance.Unit{Connector: name, Task: id}, one) {
				one.State = statusstore.Restarting
				all[id] = one
			}
		}
		if status = w.combine(c, all); status == nil {
			return refuse(ErrNotFound, "Status for connector %s not found", name)
		}
		return w.change(ctx, name, nothingToRestart(name), configstore.RestartRecord(name, request))
	})
	return status, err
}

// RestartTask stops a task and starts it again.
func (w *Worker) RestartTask(ctx context.Context, name string, task int) error {
	c, err := w.toRestart(ctx, name)
	if err == nil && (task < 0 || task >= c.TaskSet().Count) {
		err = unknownTask(name, task)
	}
	if err != nil {
		return err
	}
	return w.restartAtOwner(ctx, balance.Unit{Connector: name, Task: task})
}

func nothingToRestart(name string) error { return refuse(ErrNotFound, "Unknown connector: %s", name) }

func (w *Worker) toRestart(ctx context.Context, name string) (configstore.Connector, error) {
	c, err := w.stored(ctx, name)
	if errors.Is(err, ErrNotFound) {
		err = nothingToRestart(name)
	}
	return c, err
}

func (w *Worker) restartAtOwner(ctx context.Context, u balance.Unit) error {
	if _, err := w.toRestart(ctx, u.Connector); err != nil {
		return err
	}
	return w.atOwner(ctx, u, func() error { return w.supervisor.Restart(ctx, u) })
}
