package worker

import (
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/spoorcdc/spoor/connect/internal/statusstore"
	"github.com/spoorcdc/spoor/connect/internal/supervisor"
)

// Metrics returns the worker's metrics. Those of a connector come only from
// the worker that has it, so that they add up across a cluster.
func (w *Worker) Metrics() prometheus.Collector { return collector{w} }

type collector struct{ *Worker }

var (
	healthyMetric        = prometheus.NewDesc("spoor_worker_healthy", "1 if the worker is ready and in its group.", nil, nil)
	leaderMetric         = prometheus.NewDesc("spoor_worker_leader", "1 if the worker leads its group, and so runs the connectors.", nil, nil)
	connectorStateMetric = prometheus.NewDesc("spoor_connector_state", "1 for the state that a connector is in, 0 for the others.", []string{"connector", "state"}, nil)
	taskStateMetric      = prometheus.NewDesc("spoor_task_state", "1 for the state that a task is in, 0 for the others.", []string{"connector", "task", "state"}, nil)

	taskStates      = []statusstore.State{statusstore.Unassigned, statusstore.Running, statusstore.Paused, statusstore.Failed, statusstore.Restarting}
	connectorStates = append([]statusstore.State{statusstore.Stopped}, taskStates...)
)

type taskMetric struct {
	desc  *prometheus.Desc
	kind  prometheus.ValueType
	value func(supervisor.TaskReport) float64
}

func perTask(name, help string, value func(supervisor.TaskReport) float64) taskMetric {
	kind := prometheus.GaugeValue
	if strings.HasSuffix(name, "_total") {
		kind = prometheus.CounterValue
	}
	return taskMetric{prometheus.NewDesc("spoor_task_"+name, help, []string{"connector", "task"}, nil), kind, value}
}

var taskMetrics = []taskMetric{
	perTask("records_read_total", "Records that the task has read from its source.",
		func(r supervisor.TaskReport) float64 { return float64(r.Read) }),
	perTask("records_filtered_total", "Records that a transform has dropped.",
		func(r supervisor.TaskReport) float64 { return float64(r.Filtered) }),
	perTask("records_skipped_total", "Records that errors.tolerance has let go.",
		func(r supervisor.TaskReport) float64 { return float64(r.Skipped) }),
	perTask("records_written_total", "Records that Kafka has acknowledged.",
		func(r supervisor.TaskReport) float64 { return float64(r.Written) }),
	perTask("written_bytes_total", "Bytes of the keys, values and headers that Kafka has acknowledged.",
		func(r supervisor.TaskReport) float64 { return float64(r.Bytes) }),
	perTask("retries_total", "Attempts to run that followed a transient failure.",
		func(r supervisor.TaskReport) float64 { return float64(r.Restarts) }),
	perTask("transaction_splits_total", "Times that a source transaction was committed in part, because it would have outlasted a Kafka transaction.",
		func(r supervisor.TaskReport) float64 { return float64(r.Splits) }),
	perTask("trail", "1 while the task writes a trail.",
		func(r supervisor.TaskReport) float64 { return oneIf(r.Trail) }),
	perTask("lag_seconds", "Time from the source's commit to Kafka's acknowledgement, for the latest change or an older one that still waits.",
		func(r supervisor.TaskReport) float64 { return r.Lag.Seconds() }),
	perTask("seconds_since_progress", "Time since Kafka last acknowledged a batch, or else since the task started.",
		func(r supervisor.TaskReport) float64 {
			return min(time.Since(r.LastProgress), time.Since(r.Started)).Seconds()
		}),
	perTask("waiting", "1 while the task waits for its source or for Kafka. Its status says why.",
		func(r supervisor.TaskReport) float64 { return oneIf(r.Waiting) }),
}

func oneIf(b bool) float64 {
	if b {
		return 1
	}
	return 0
}

func (collector) Describe(out chan<- *prometheus.Desc) {
	for _, desc := range []*prometheus.Desc{healthyMetric, leaderMetric, connectorStateMetric, taskStateMetric} {
		out <- desc
	}
	for _, m := range taskMetrics {
		out <- m.desc
	}
}

func (c collector) Collect(out chan<- prometheus.Metric) {
	emit := func(desc *prometheus.Desc, kind prometheus.ValueType, value float64, labels ...string) {
		// A name that Java has stored need not be valid as a label.
		if m, err := prometheus.NewConstMetric(desc, kind, value, labels...); err == nil {
			out <- m
		}
	}
	_, t := c.seat.now()
	healthy := c.Health() == nil
	emit(healthyMetric, prometheus.GaugeValue, oneIf(healthy))
	emit(leaderMetric, prometheus.GaugeValue, oneIf(t != nil))
	if t == nil || !healthy {
		return
	}
	for _, name := range c.env.Configs.Names() {
		connector, _ := c.env.Statuses.Connector(name)
		for _, state := range connectorStates {
			emit(connectorStateMetric, prometheus.GaugeValue, oneIf(connector.State == state), name, strings.ToLower(string(state)))
		}
		for id, task := range c.env.Statuses.Tasks(name) {
			for _, state := range taskStates {
				emit(taskStateMetric, prometheus.GaugeValue, oneIf(task.State == state), name, strconv.Itoa(id), strings.ToLower(string(state)))
			}
		}
	}
	for _, report := range t.Tasks() {
		for _, m := range taskMetrics {
			emit(m.desc, m.kind, m.value(report), report.Connector, strconv.Itoa(report.ID))
		}
	}
}
