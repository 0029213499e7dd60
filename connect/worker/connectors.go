package worker

import (
	"context"

	"github.com/spoorcdc/spoor/connect/internal/configstore"
)

// A State is one that a connector can be told to be in.
type State string

// The states.
const (
	Running State = "RUNNING"
	Paused  State = "PAUSED"
	Stopped State = "STOPPED"
)

var targets = map[State]configstore.Target{Running: configstore.Started, Paused: configstore.Paused, Stopped: configstore.Stopped}

// ConnectorInfo is a connector as it is stored. Its secrets are not resolved.
type ConnectorInfo struct {
	Name   string            `json:"name"`
	Config map[string]string `json:"config"`
	Tasks  []TaskID          `json:"tasks"`
	// Type is "source", or "unknown" if the worker lacks the class.
	Type string `json:"type"`
}

// A TaskID names a task.
type TaskID struct {
	Connector string `json:"connector"`
	Task      int    `json:"task"`
}

// TaskInfo is a task as it is stored.
type TaskInfo struct {
	ID     TaskID            `json:"id"`
	Config map[string]string `json:"config"`
}

// A Listing tells all about one connector.
type Listing struct {
	Info ConnectorInfo
	// Status is nil until the connector has one.
	Status *ConnectorStatus
}

// Connectors lists the connectors by name.
func (w *Worker) Connectors(ctx context.Context) ([]Listing, error) {
	if err := w.refresh(ctx); err != nil {
		return nil, err
	}
	var all []Listing
	present := w.present(ctx)
	for _, name := range w.env.Configs.Names() {
		if c, ok := w.env.Configs.Connector(name); ok {
			all = append(all, Listing{w.info(c), w.status(c, present)})
		}
	}
	return all, nil
}

// Connector returns one connector.
func (w *Worker) Connector(ctx context.Context, name string) (ConnectorInfo, error) {
	c, err := w.stored(ctx, name)
	return w.info(c), err
}

// Tasks returns the tasks of a connector.
func (w *Worker) Tasks(ctx context.Context, name string) ([]TaskInfo, error) {
	c, err := w.stored(ctx, name)
	tasks := []TaskInfo{}
	for id, config := range c.Tasks {
		tasks = append(tasks, TaskInfo{TaskID{name, id}, w.shown(config)})
	}
	return tasks, err
}

func (w *Worker) stored(ctx context.Context, name string) (c configstore.Connector, err error) {
	if err := w.refresh(ctx); err != nil {
		return c, err
	}
	c, ok := w.env.Configs.Connector(name)
	if !ok {
		return c, noConnector(name)
	}
	return c, nil
}

func (w *Worker) info(c configstore.Connector) ConnectorInfo {
	info := ConnectorInfo{Name: c.Name, Config: w.shown(c.Config), Tasks: []TaskID{}, Type: w.typeOf(c)}
	for id := range c.Tasks {
		info.Tasks = append(info.Tasks, TaskID{c.Name, id})
	}
	return info
}

func (w *Worker) typeOf(c configstore.Connector) string {
	if _, err := w.env.Workshop.Connector(c.Config); err != nil {
		return "unknown"
	}
	return "source"
}

// classOf gives the full name of a connector's class, if the worker has it.
func (w *Worker) classOf(config map[string]string) string {
	if c, err := w.env.Workshop.Connector(config); err == nil {
		return c.Info().Class
	}
	return config["connector.class"]
}
