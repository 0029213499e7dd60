package worker

import (
	"context"

	"github.com/spoorcdc/spoor/connect/internal/balance"
	"github.com/spoorcdc/spoor/connect/tabular"
)

// A SnapshotList has the latest initial snapshot of each source.
type SnapshotList struct {
	Snapshots []tabular.Snapshot `json:"snapshots"`
}

// Snapshots tells of those of a task that runs here, or returns an [ElsewhereError].
func (w *Worker) Snapshots(ctx context.Context, name string, task int) (SnapshotList, error) {
	list := SnapshotList{Snapshots: []tabular.Snapshot{}}
	if err := w.requireTask(ctx, name, task); err != nil {
		return list, err
	}
	u := balance.Unit{Connector: name, Task: task}
	err := w.atOwner(ctx, u, func() error {
		found, err := w.supervisor.Snapshots(u)
		list.Snapshots = append(list.Snapshots, found...)
		return err
	})
	return list, err
}
