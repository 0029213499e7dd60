package worker

import (
	"context"
	"slices"

	"github.com/spoorcdc/spoor/connect/internal/supervisor"
	"github.com/spoorcdc/spoor/connect/tabular"
)

// ReloadList is the reloads of a task, or of a connector.
type ReloadList struct {
	Reloads []tabular.Reload `json:"reloads"`
}

// Reloads lists those of a task.
func (w *Worker) Reloads(ctx context.Context, name string, task int) (ReloadList, error) {
	running, err := w.atTask(ctx, name, task)
	if err != nil {
		return ReloadList{}, err
	}
	return listReloads(name, running)
}

// CheckReload returns the request's names that match no table of a task.
func (w *Worker) CheckReload(ctx context.Context, name string, task int, r tabular.ReloadRequest) ([]string, error) {
	unmatched := slices.Clone(r.Tables)
	_, err := w.changeReloads(ctx, name, task, func(source tabular.Tables) error {
		here, err := source.CheckReload(ctx, r)
		unmatched = slices.DeleteFunc(unmatched, func(table string) bool { return !slices.Contains(here, table) })
		return err
	})
	return unmatched, err
}

// StartReload queues those tables of a task that a request matches.
func (w *Worker) StartReload(ctx context.Context, name string, task int, r tabular.ReloadRequest) (ReloadList, error) {
	return w.changeReloads(ctx, name, task, func(source tabular.Tables) error { return source.StartReload(ctx, r) })
}

// StopReloads ends those of a task's reloads whose tables are matched, or all.
func (w *Worker) StopReloads(ctx context.Context, name string, task int, tables []string) (ReloadList, error) {
	return w.changeReloads(ctx, name, task, func(source tabular.Tables) error { return source.StopReloads(ctx, tables) })
}

// PauseReloads holds a task's reloads, or lets them go on.
func (w *Worker) PauseReloads(ctx context.Context, name string, task int, paused bool) (ReloadList, error) {
	return w.changeReloads(ctx, name, task, func(source tabular.Tables) error { return source.PauseReloads(ctx, paused) })
}

func (w *Worker) changeReloads(ctx context.Context, name string, task int, change func(tabular.Tables) error) (ReloadList, error) {
	running, err := w.atTask(ctx, name, task)
	if err != nil {
		return ReloadList{}, err
	} else if running.Paused {
		return ReloadList{}, refuse(ErrConflict, "Connector %s is paused; resume it first", name)
	}
	for _, source := range running.Sources {
		if err := change(source); err != nil {
			return ReloadList{}, tablesError(name, running, err)
		}
	}
	return listReloads(name, running)
}

func listReloads(name string, running *supervisor.Running) (ReloadList, error) {
	list := ReloadList{Reloads: []tabular.Reload{}}
	for _, source := range running.Sources {
		reloads, err := source.Reloads()
		if err != nil {
			return list, tablesError(name, running, err)
		}
		for _, r := range reloads {
			if r.Error, r.Waiting = running.Redact(r.Error), running.Redact(r.Waiting); running.Paused && r.State == tabular.ReloadRunning {
				r.Waiting = "the connector is paused"
			}
			list.Reloads = append(list.Reloads, r)
		}
	}
	return list, nil
}
