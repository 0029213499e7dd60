package worker

import (
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/spoorcdc/spoor/connect/internal/balance"
	"github.com/spoorcdc/spoor/connect/internal/metrics"
	"github.com/spoorcdc/spoor/connect/internal/statusstore"
)

var metricFamily = settings.Group("Metrics").
	Enum("metrics.connect.names", string(metrics.Strimzi), string(metrics.StrimziReporter), string(metrics.Confluent), string(metrics.None)).
	Default(string(metrics.Strimzi)).
	Doc("Which dashboards Connect's metrics are named for: those of Strimzi's JMX exporter rules, of its metrics reporter, or of Confluent's monitoring stacks.")

// Metrics returns the worker's metrics, under the version that it reports. Those of
// a connector or a task come only from its owner, so that they add up across a cluster.
func (w *Worker) Metrics(version string) prometheus.Collector {
	started := time.Now()
	return metrics.Collector{Family: metrics.Family(metricFamily.Get(w.cfg)), Log: w.log, Observe: func() metrics.Observation {
		o := w.observe()
		o.Version, o.Started = version, started
		return o
	}}
}

func (w *Worker) observe() metrics.Observation {
	a, t := w.seat.now()
	o := metrics.Observation{Healthy: w.Health() == nil, Leader: t != nil, Starts: w.env.Starts(), Group: w.seat.history()}
	if o.Group.Rebalancing = o.Group.Rebalancing || a == nil; a != nil {
		o.Group.Generation = a.Generation
	}
	if o.Healthy {
		o.Connectors, o.Tasks = w.ownStates()
		o.Reports = w.supervisor.Tasks()
	}
	return o
}

// ownStates lists the connectors and tasks that are assigned here.
func (w *Worker) ownStates() (connectors []metrics.Connector, tasks []metrics.TaskState) {
	for _, u := range w.supervisor.Assigned() {
		status, _ := w.env.Statuses.Of(u)
		if status.WorkerID != w.env.WorkerID {
			status.State = statusstore.Unassigned
		}
		if u.Task != balance.Itself {
			tasks = append(tasks, metrics.TaskState{Connector: u.Connector, ID: u.Task, State: status.State})
			continue
		}
		stored, _ := w.env.Configs.Connector(u.Connector)
		connectors = append(connectors, metrics.Connector{Name: u.Connector, Class: w.classOf(stored.Config), Version: status.Version, State: status.State})
	}
	return connectors, tasks
}
