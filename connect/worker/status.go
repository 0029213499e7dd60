package worker

import (
	"context"
	"maps"
	"slices"

	"github.com/spoorcdc/spoor/connect/internal/balance"
	"github.com/spoorcdc/spoor/connect/internal/configstore"
	"github.com/spoorcdc/spoor/connect/internal/statusstore"
)

// A Status tells how a connector or a task is doing.
type Status struct {
	// State is UNASSIGNED, RUNNING, PAUSED, FAILED, RESTARTING or STOPPED.
	State    string `json:"state"`
	WorkerID string `json:"worker_id"`
	// Trace says why it has failed, or what it is waiting for while it runs.
	Trace   string `json:"trace,omitempty"`
	Version string `json:"version,omitempty"`
}

// TaskStatus is the status of one task.
type TaskStatus struct {
	ID int `json:"id"`
	Status
}

// ConnectorStatus is the status of a connector and of its tasks.
type ConnectorStatus struct {
	Name      string       `json:"name"`
	Connector Status       `json:"connector"`
	Tasks     []TaskStatus `json:"tasks"`
	Type      string       `json:"type"`
}

// Status returns the status of a connector.
func (w *Worker) Status(ctx context.Context, name string) (*ConnectorStatus, error) {
	if err := w.refresh(ctx); err != nil {
		return nil, err
	}
	if c, ok := w.env.Configs.Connector(name); ok {
		if status := w.status(c, w.present(ctx)); status != nil {
			return status, nil
		}
	}
	return nil, refuse(ErrNotFound, "No status found for connector %s", name)
}

// TaskStatus returns the status of a task.
func (w *Worker) TaskStatus(ctx context.Context, name string, task int) (TaskStatus, error) {
	if err := w.refresh(ctx); err != nil {
		return TaskStatus{}, err
	}
	status, ok := w.statuses(name, w.present(ctx))[task]
	if !ok || task == balance.Itself {
		return TaskStatus{}, refuse(ErrNotFound, "No status found for task %s-%d", name, task)
	}
	return TaskStatus{task, public(status)}, nil
}

// present names the workers that serve in the group, or is nil if this one cannot tell.
func (w *Worker) present(ctx context.Context) map[string]bool {
	a, _ := w.seat.now()
	if a == nil {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, refreshTimeout)
	defer cancel()
	return a.Present(ctx)
}

// statuses are a connector's, by task. A worker that is killed leaves its last word
// in the topic, which counts only as long as it is present.
func (w *Worker) statuses(name string, present map[string]bool) map[int]statusstore.Status {
	all := w.env.Statuses.All(name)
	for id, status := range all {
		gone := present != nil && !present[status.WorkerID]
		if status.WorkerID == w.env.WorkerID {
			gone = !w.supervisor.Owns(balance.Unit{Connector: name, Task: id})
		}
		if gone {
			status.State, status.Trace = statusstore.Unassigned, ""
			all[id] = status
		}
	}
	return all
}

func (w *Worker) status(c configstore.Connector, present map[string]bool) *ConnectorStatus {
	return w.combine(c, w.statuses(c.Name, present))
}

// combine gives nil if the connector itself has no status.
func (w *Worker) combine(c configstore.Connector, all map[int]statusstore.Status) *ConnectorStatus {
	connector, ok := all[balance.Itself]
	if !ok {
		return nil
	}
	status := &ConnectorStatus{Name: c.Name, Connector: public(connector), Tasks: []TaskStatus{}, Type: w.typeOf(c)}
	for _, id := range slices.Sorted(maps.Keys(all))[1:] {
		status.Tasks = append(status.Tasks, TaskStatus{id, public(all[id])})
	}
	return status
}

func public(s statusstore.Status) Status {
	return Status{State: string(s.State), WorkerID: s.WorkerID, Trace: s.Trace, Version: s.Version}
}

// Topics lists the topics that a connector has written to.
func (w *Worker) Topics(ctx context.Context, name string) ([]string, error) {
	if !trackTopics.Get(w.cfg) {
		return nil, refuse(ErrForbidden, "Topic tracking is disabled.")
	}
	if err := w.refresh(ctx); err != nil {
		return nil, err
	}
	return append([]string{}, w.env.Statuses.Topics(name)...), nil
}

// ResetTopics empties the list of [Worker.Topics].
func (w *Worker) ResetTopics(ctx context.Context, name string) error {
	if !trackTopics.Get(w.cfg) {
		return refuse(ErrForbidden, "Topic tracking is disabled.")
	}
	if !allowTopicsReset.Get(w.cfg) {
		return refuse(ErrForbidden, "Topic tracking reset is disabled.")
	}
	return w.asLeader(ctx, func(context.Context, *term) error {
		w.env.Statuses.ResetTopics(name)
		return nil
	})
}
