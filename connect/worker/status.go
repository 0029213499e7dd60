package worker

import (
	"context"
	"maps"
	"slices"

	"github.com/spoorcdc/spoor/connect/internal/configstore"
	"github.com/spoorcdc/spoor/connect/internal/statusstore"
	"github.com/spoorcdc/spoor/connect/internal/supervisor"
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
		if status := w.status(c); status != nil {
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
	status, ok := w.env.Statuses.Tasks(name)[task]
	if !ok {
		return TaskStatus{}, refuse(ErrNotFound, "No status found for task %s-%d", name, task)
	}
	return TaskStatus{task, public(status)}, nil
}

func (w *Worker) status(c configstore.Connector) *ConnectorStatus {
	connector, ok := w.env.Statuses.Connector(c.Name)
	if !ok {
		return nil
	}
	return w.combine(c, connector, w.env.Statuses.Tasks(c.Name))
}

func (w *Worker) combine(c configstore.Connector, connector statusstore.Status, tasks map[int]statusstore.Status) *ConnectorStatus {
	status := &ConnectorStatus{Name: c.Name, Connector: public(connector), Tasks: []TaskStatus{}, Type: w.typeOf(c)}
	for _, id := range slices.Sorted(maps.Keys(tasks)) {
		status.Tasks = append(status.Tasks, TaskStatus{id, public(tasks[id])})
	}
	return status
}

func public(s statusstore.Status) Status {
	return Status{State: string(s.State), WorkerID: s.WorkerID, Trace: s.Trace, Version: s.Version}
}

// RestartOptions choose what [Worker.Restart] applies to.
type RestartOptions struct {
	IncludeTasks, OnlyFailed bool
}

// Restart restarts a connector. With no option it leaves the tasks alone, and
// returns nil when it is done. With one it returns at once, with a status that
// shows what will restart.
func (w *Worker) Restart(ctx context.Context, name string, opts RestartOptions) (status *ConnectorStatus, err error) {
	err = w.asLeader(ctx, func(ctx context.Context, t *term) error {
		missing := refuse(ErrNotFound, "Unknown connector: %s", name)
		c, ok := w.env.Configs.Connector(name)
		if !ok {
			return missing
		}
		if opts == (RestartOptions{}) {
			return t.RestartConnector(ctx, name)
		}
		connector, ok := w.env.Statuses.Connector(name)
		if !ok {
			return refuse(ErrNotFound, "Status for connector %s not found", name)
		}
		request, tasks := configstore.Restart(opts), w.env.Statuses.Tasks(name)
		itself, ids := supervisor.Restarts(request, connector, tasks)
		if itself {
			connector.State = statusstore.Restarting
		}
		for _, id := range ids {
			task := tasks[id]
			task.State = statusstore.Restarting
			tasks[id] = task
		}
		status = w.combine(c, connector, tasks)
		return w.change(ctx, name, missing, configstore.RestartRecord(name, request))
	})
	return status, err
}

// RestartTask stops a task and starts it again.
func (w *Worker) RestartTask(ctx context.Context, name string, task int) error {
	return w.asLeader(ctx, func(ctx context.Context, t *term) error {
		c, ok := w.env.Configs.Connector(name)
		if !ok {
			return refuse(ErrNotFound, "Unknown connector: %s", name)
		}
		if task < 0 || task >= len(c.Tasks) {
			return refuse(ErrNotFound, "Unknown task: %s-%d", name, task)
		}
		return t.RestartTask(ctx, name, task)
	})
}

// Topics lists the topics that a connector has written to.
func (w *Worker) Topics(ctx context.Context, name string) ([]string, error) {
	if !trackTopics.Get(w.cfg) {
		return nil, refuse(ErrDisabled, "Topic tracking is disabled.")
	}
	if err := w.refresh(ctx); err != nil {
		return nil, err
	}
	return append([]string{}, w.env.Statuses.Topics(name)...), nil
}

// ResetTopics empties the list of [Worker.Topics].
func (w *Worker) ResetTopics(ctx context.Context, name string) error {
	if !trackTopics.Get(w.cfg) {
		return refuse(ErrDisabled, "Topic tracking is disabled.")
	}
	if !allowTopicsReset.Get(w.cfg) {
		return refuse(ErrDisabled, "Topic tracking reset is disabled.")
	}
	return w.asLeader(ctx, func(context.Context, *term) error {
		w.env.Statuses.ResetTopics(name)
		return nil
	})
}
