package metrics

import (
	"context"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/internal/pipeline"
	"github.com/spoorcdc/spoor/connect/internal/statusstore"
	"github.com/spoorcdc/spoor/connect/internal/supervisor"
)

func serve(t *testing.T, family Family, o Observation) string {
	t.Helper()
	registry := prometheus.NewRegistry()
	registry.MustRegister(Collector{Family: family, Observe: func() Observation { return o }, Log: slog.New(slog.DiscardHandler)})
	reply := httptest.NewRecorder()
	promhttp.HandlerFor(registry, promhttp.HandlerOpts{}).ServeHTTP(reply, httptest.NewRequest(http.MethodGet, "/", nil))
	if reply.Code != http.StatusOK {
		t.Fatalf("%d %s", reply.Code, reply.Body)
	}
	return reply.Body.String()
}

// These are what the dashboards and alerts of each family query, after "kafka_connect_".
var queried = map[Family]string{
	Strimzi: `
		worker_connector_count 1
		worker_task_count 2
		worker_connector_running_task_count{connector="a"} 1
		worker_connector_failed_task_count{connector="a"} 1
		worker_connector_paused_task_count{connector="a"} 0
		worker_connector_unassigned_task_count{connector="a"} 0
		worker_connector_destroyed_task_count{connector="a"} 0
		connector_status{connector="a",status="running"} 1
		connector_connector_class{connector="a",connector_class="C"} 1
		connector_connector_type{connector="a",connector_type="source"} 1
		connector_connector_version{connector="a",connector_version="3"} 1
		connector_task_status{connector="a",status="failed",task="1"} 1
		worker_rebalance_rebalancing 0
		coordinator_assigned_connectors{clientid="spoor"} 1
		coordinator_assigned_tasks{clientid="spoor"} 2
		source_task_source_record_poll_total{connector="a",task="0"} 7
		task_error_total_record_failures{connector="a",task="0"} 5`,
	StrimziReporter: `
		connect_worker_metrics_connector_count 1
		connect_worker_metrics_connector_failed_task_count{connector="a"} 1
		connect_coordinator_metrics_assigned_tasks{client_id="spoor"} 2
		connect_worker_rebalance_metrics_rebalancing 0
		connector_metrics_status_info{connector="a",status="running"} 1
		connector_metrics_connector_class_info{connector="a",connector_class="C"} 1
		connector_task_metrics_status_info{connector="a",status="failed",task="1"} 1
		task_error_metrics_total_record_failures{connector="a",task="0"} 5`,
	Confluent: `
		app{client_id="spoor",version="4"} 1
		app_info{client_id="spoor",version="4"} 1
		connect_worker_metrics_connector_count{connector="aggregate"} 1
		connect_worker_metrics_task_startup_failure_total{connector="aggregate"} 3
		connect_worker_metrics_connector_total_task_count{connector="a"} 2
		connector_metrics{connector="a",status="running"} 1
		connector_metrics{connector="a",connector_class="C"} 1
		connect_worker_rebalance_metrics_completed_rebalances 2
		connect_worker_rebalance_metrics_completed_rebalances_total 2
		connect_worker_rebalance_metrics_rebalance_avg_time_ms 1500
		connector_task_metrics_pause_ratio{connector="a",task="0"} 0.25
		source_task_metrics_source_record_poll_rate{connector="a",task="0"} 9
		task_error_metrics_total_record_failures{connector="a",task="0"} 5`,
}

func TestEachFamilyHasWhatItsDashboardsQuery(t *testing.T) {
	o := Observation{
		Version: "4", Group: Group{Rebalances: 2, RebalanceTime: 3e9}, Starts: supervisor.StartCounts{Tasks: supervisor.Outcomes{Failures: 3}},
		Connectors: []Connector{{"a", "C", "3", statusstore.Running}},
		Tasks:      []TaskState{{"a", 0, statusstore.Running}, {"a", 1, statusstore.Failed}},
		Reports: []supervisor.TaskReport{{Connector: "a", Stats: pipeline.Stats{
			Read: 7, Failures: 5, Flow: pipeline.Flow{Paused: 0.25, Polled: pipeline.Recent{PerSecond: 9}},
		}}},
	}
	for family, lines := range queried {
		page := serve(t, family, o)
		for line := range strings.Lines(strings.TrimSpace(lines)) {
			if line = strings.TrimSpace(line); !strings.Contains(page, "\n"+prefix+line+"\n") {
				t.Errorf("%s lacks %s", family, line)
			}
		}
	}
	if page := serve(t, None, o); strings.Contains(page, prefix) || !strings.Contains(page, "spoor_task_lag_seconds") {
		t.Errorf("with no family:\n%s", page)
	}
}

type meter func(context.Context, connect.Standing) []connect.Sample

func (m meter) Measure(ctx context.Context, task connect.Standing) []connect.Sample {
	return m(ctx, task)
}

func TestOneTaskCannotSpoilAScrape(t *testing.T) {
	twin := func(_ context.Context, task connect.Standing) []connect.Sample {
		return []connect.Sample{{Name: "twin", Value: float64(len(task.Connector))}, {Name: "bad", Labels: map[string]string{"name": "\xff"}}}
	}
	var o Observation
	for name, m := range map[string]meter{
		"a": twin, "a\"\n": twin, "\xff": twin,
		"panics": func(context.Context, connect.Standing) []connect.Sample { panic("no") },
		"slow":   func(ctx context.Context, _ connect.Standing) []connect.Sample { <-ctx.Done(); return nil },
	} {
		o.Reports = append(o.Reports, supervisor.TaskReport{Connector: name, Stats: pipeline.Stats{Meter: m}})
	}
	if page := serve(t, Strimzi, o); !strings.Contains(page, "\ntwin 1\n") || !strings.Contains(page, `spoor_task_trail{connector="a\"\n",task="0"} 0`) {
		t.Error(page)
	}
}
