package metrics

import (
	"time"

	"github.com/spoorcdc/spoor/connect/internal/statusstore"
	"github.com/spoorcdc/spoor/connect/internal/supervisor"
)

var (
	taskStates      = []statusstore.State{statusstore.Unassigned, statusstore.Running, statusstore.Paused, statusstore.Failed, statusstore.Restarting}
	connectorStates = append([]statusstore.State{statusstore.Stopped}, taskStates...)
)

func (s *sheet) addOwn(o Observation, now time.Time) {
	s.add("spoor_build_info", "1, with the version.", 1, "version", o.Version)
	worker := s.under("spoor_worker_")
	worker("healthy", "1 if the worker is ready and in its group.", oneIf(o.Healthy))
	worker("leader", "1 if the worker leads its group.", oneIf(o.Leader))
	worker("rebalances_total", "Rebalances that the worker has completed.", float64(o.Group.Rebalances))
	for _, c := range o.Connectors {
		for _, state := range connectorStates {
			s.add("spoor_connector_state", "1 for the state that a connector is in, 0 for the others.", oneIf(c.State == state), "connector", c.Name, "state", lower(state))
		}
	}
	for _, t := range o.Tasks {
		for _, state := range taskStates {
			s.add("spoor_task_state", "1 for the state that a task is in, 0 for the others.", oneIf(t.State == state), taskLabels(t.Connector, t.ID, "state", lower(state))...)
		}
	}
	for _, r := range o.Reports {
		addOwnTask(s.under("spoor_task_", taskLabels(r.Connector, r.ID)...), r, now)
	}
}

func addOwnTask(add adder, r supervisor.TaskReport, now time.Time) {
	add("records_read_total", "Records that the task has read from its source.", float64(r.Read))
	add("records_filtered_total", "Records that a transform has dropped.", float64(r.Filtered))
	add("records_skipped_total", "Records that errors.tolerance has let go.", float64(r.Skipped))
	add("records_written_total", "Records that Kafka has acknowledged.", float64(r.Written))
	add("written_bytes_total", "Bytes of the keys, values and headers that Kafka has acknowledged.", float64(r.Bytes))
	add("retries_total", "Attempts to run that followed a transient failure.", float64(r.Restarts))
	add("commits_total", "Times that the task's offset was stored.", float64(r.Commits))
	add("transaction_splits_total", "Times that a source transaction was committed in part, because it would have outlasted a Kafka transaction.", float64(r.Splits))
	add("trail", "1 while the task writes a trail.", oneIf(r.Trail))
	add("waiting", "1 while the task waits for its source or for Kafka. Its status says why.", oneIf(r.Waiting))
	add("queue_ratio", "How full the queue between the task and Kafka is, from 0 to 1.", float64(r.Queued)/float64(max(r.QueueLimit, 1)))
	add("lag_seconds", "How far Kafka is behind the source: the age of the oldest change that waits, or the time for which the task could not look.", r.Lag.Seconds())
	add("seconds_since_progress", "Time since Kafka last acknowledged a batch, or else since the task started.",
		max(min(now.Sub(r.LastProgress), now.Sub(r.Started)), 0).Seconds())
}
