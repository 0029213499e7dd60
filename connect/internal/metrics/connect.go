package metrics

import (
	"math"
	"strconv"
	"time"

	"github.com/spoorcdc/spoor/connect/internal/statusstore"
	"github.com/spoorcdc/spoor/connect/internal/supervisor"
)

// A Family is one way of naming Connect's JMX attributes for Prometheus. They use
// some names in different senses, so a worker serves one.
type Family string

// The families.
const (
	Strimzi         Family = "strimzi"
	StrimziReporter Family = "strimzi-reporter"
	Confluent       Family = "confluent"
	None            Family = "none"
)

const (
	prefix   = "kafka_connect_"
	clientID = "spoor"
	// Connect's attributes are documented with Kafka; the help only points there.
	help = "As in Kafka Connect."
)

// group gives the start of the names of an MBean's attributes. Its type is given
// without the "-metrics" that all end in.
func (f Family) group(kind string) string {
	if f != Strimzi {
		return prefix + kind + "_metrics_"
	}
	switch kind {
	case "connect_worker", "connect_worker_rebalance", "connect_coordinator":
		return "kafka_" + kind + "_"
	}
	return prefix + kind + "_"
}

// A bean adds the attributes of one MBean.
type bean func(attribute string, value float64)

func (s *sheet) bean(f Family, kind string, labels ...string) bean {
	return func(attribute string, value float64) { s.add(f.group(kind)+attribute, help, value, labels...) }
}

// addText adds an attribute that is not a number, which becomes a label.
func (s *sheet) addText(f Family, kind, attribute, text string, labels ...string) {
	name := f.group(kind) + attribute
	switch f {
	case StrimziReporter:
		name += "_info"
	case Confluent:
		name = prefix + kind + "_metrics"
	}
	s.add(name, help, 1, append(labels, attribute, text)...)
}

func (s *sheet) addConnect(f Family, o Observation, now time.Time) {
	if f == None {
		return
	}
	s.addVersion(f, o)
	s.addWorker(f, o)
	s.addGroup(f, o, now)
	for _, c := range o.Connectors {
		s.addText(f, "connector", "status", lower(c.State), "connector", c.Name)
		s.addText(f, "connector", "connector_class", c.Class, "connector", c.Name)
		s.addText(f, "connector", "connector_type", "source", "connector", c.Name)
		s.addText(f, "connector", "connector_version", c.Version, "connector", c.Name)
	}
	for _, t := range o.Tasks {
		s.addText(f, "connector_task", "status", lower(t.State), taskLabels(t.Connector, t.ID)...)
	}
	for _, r := range o.Reports {
		labels := taskLabels(r.Connector, r.ID)
		addTask(s.bean(f, "connector_task", labels...), r)
		addSourceTask(s.bean(f, "source_task", labels...), r)
		addErrors(s.bean(f, "task_error", labels...), r)
	}
}

func (s *sheet) addVersion(f Family, o Observation) {
	switch f {
	case Strimzi:
		s.add(prefix+"version_info", help, 1, "clientid", clientID, "version", o.Version)
		s.add(prefix+"start_time_seconds", help, float64(o.Started.UnixMilli())/1000, "clientid", clientID)
	case Confluent:
		// From version 1, the JMX exporter takes the ending off.
		for _, name := range []string{"app", "app_info"} {
			s.add(prefix+name, help, 1, "client_id", clientID, "version", o.Version)
			s.add(prefix+name, help, 1, "client_id", clientID, "start_time_ms", strconv.FormatInt(o.Started.UnixMilli(), 10))
		}
	}
}

func (s *sheet) addWorker(f Family, o Observation) {
	add := s.bean(f, "connect_worker")
	if f == Confluent {
		add = s.bean(f, "connect_worker", "connector", "aggregate")
	}
	add("connector_count", float64(len(o.Connectors)))
	add("task_count", float64(len(o.Tasks)))
	for kind, starts := range map[string]supervisor.Outcomes{"connector": o.Starts.Connectors, "task": o.Starts.Tasks} {
		add(kind+"_startup_attempts_total", float64(starts.Successes+starts.Failures))
		add(kind+"_startup_success_total", float64(starts.Successes))
		add(kind+"_startup_failure_total", float64(starts.Failures))
	}

	states := map[string][]statusstore.State{}
	for _, t := range o.Tasks {
		states[t.Connector] = append(states[t.Connector], t.State)
	}
	for connector, tasks := range states {
		counts := map[statusstore.State]float64{}
		for _, state := range tasks {
			counts[state]++
		}
		add := s.bean(f, "connect_worker", "connector", connector)
		add("connector_total_task_count", float64(len(tasks)))
		add("connector_destroyed_task_count", 0) // a deleted task loses its status at once
		for _, state := range taskStates {
			add("connector_"+lower(state)+"_task_count", counts[state])
		}
	}
}

func (s *sheet) addGroup(f Family, o Observation, now time.Time) {
	g, add := o.Group, s.bean(f, "connect_worker_rebalance")
	add("rebalancing", oneIf(g.Rebalancing))
	add("epoch", float64(g.Generation))
	if add("completed_rebalances_total", float64(g.Rebalances)); f == Confluent {
		add("completed_rebalances", float64(g.Rebalances))
	}
	mean, since := math.NaN(), math.NaN()
	if g.Rebalances > 0 {
		mean, since = g.RebalanceTime.Seconds()*1000/float64(g.Rebalances), float64(now.Sub(g.LastRebalance).Milliseconds())
	}
	add("rebalance_avg_time_ms", mean)
	add("time_since_last_rebalance_ms", since)

	client := "client_id"
	if f == Strimzi {
		client = "clientid"
	}
	add = s.bean(f, "connect_coordinator", client, clientID)
	add("assigned_connectors", float64(len(o.Connectors)))
	add("assigned_tasks", float64(len(o.Tasks)))
}

func addTask(add bean, r supervisor.TaskReport) {
	add("running_ratio", r.Ran)
	add("pause_ratio", r.Paused)
	add("batch_size_avg", r.Acknowledged.Mean)
	add("batch_size_max", r.Acknowledged.Max)
	add("offset_commit_avg_time_ms", r.CommitMillis.Mean)
	add("offset_commit_max_time_ms", r.CommitMillis.Max)
	// Connect's percentages go from 0 to 1.
	commits := float64(max(r.Commits+r.FailedCommits, 1))
	add("offset_commit_success_percentage", float64(r.Commits)/commits)
	add("offset_commit_failure_percentage", float64(r.FailedCommits)/commits)
}

func addSourceTask(add bean, r supervisor.TaskReport) {
	add("source_record_poll_total", float64(r.Read))
	add("source_record_poll_rate", r.Polled.PerSecond)
	add("source_record_write_total", float64(r.Written))
	add("source_record_write_rate", r.Acknowledged.PerSecond)
	add("source_record_active_count", float64(r.Active))
	add("source_record_active_count_avg", r.Backlog.Mean)
	add("source_record_active_count_max", r.Backlog.Max)
	add("poll_batch_avg_time_ms", r.PollMillis.Mean)
	add("poll_batch_max_time_ms", r.PollMillis.Max)
}

func addErrors(add bean, r supervisor.TaskReport) {
	add("total_record_failures", float64(r.Failures))
	add("total_record_errors", float64(r.Errors))
	add("total_records_skipped", float64(r.Skipped))
	add("total_retries", float64(r.Retries))
	add("total_errors_logged", float64(r.Logged))
	add("last_error_timestamp", float64(max(r.LastError.UnixMilli(), 0)))
	// As in Connect, a source has no dead letter queue.
	add("deadletterqueue_produce_requests", 0)
	add("deadletterqueue_produce_failures", 0)
}
