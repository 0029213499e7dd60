package worker

import (
	"cmp"
	"context"
	"slices"
	"strings"

	"github.com/spoorcdc/spoor/connect/internal/balance"
	"github.com/spoorcdc/spoor/connect/internal/pipeline"
)

// A TableList has the captured tables of a connector or a task, by name.
type TableList struct {
	// Since is when the counts began, in milliseconds since 1970.
	Since int64 `json:"since,omitempty"`
	// Note says why tables may be missing.
	Note   string       `json:"note,omitempty"`
	Tables []TableCount `json:"tables"`
}

// A TableCount is a table, its topics, and its changes that Kafka has acknowledged.
type TableCount = pipeline.TableCount

// Tables tells of those of a task that runs here, or returns an [ElsewhereError].
func (w *Worker) Tables(ctx context.Context, name string, task int) (list TableList, _ error) {
	if err := w.requireTask(ctx, name, task); err != nil {
		return list, err
	}
	u := balance.Unit{Connector: name, Task: task}
	err := w.atOwner(ctx, u, func() error {
		found, err := w.supervisor.Tables(ctx, u)
		if list.Tables = found.Tables; !found.Started.IsZero() {
			list.Since = found.Started.UnixMilli()
		}
		if !found.Complete {
			list.Note = "Tables that have had no change are listed once the task streams"
		}
		return err
	})
	return list, err
}

// MergeTables makes one list of those of a connector's tasks.
func MergeTables(tasks []TableList) TableList {
	all := TableList{Tables: []TableCount{}}
	for _, t := range tasks {
		all.Since, all.Note, all.Tables = max(all.Since, t.Since), cmp.Or(all.Note, t.Note), append(all.Tables, t.Tables...)
	}
	slices.SortFunc(all.Tables, func(a, b TableCount) int { return strings.Compare(a.Name, b.Name) })
	return all
}
