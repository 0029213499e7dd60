//go:build large

package monitoring

import (
	"encoding/json"
	"errors"
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

// lowered has the thresholds that a test reaches in seconds, by the expression that is
// compared with them.
var lowered = map[string]string{
	"spoor_task_lag_seconds":                  "8",
	"spoor_task_seconds_since_progress":       "3",
	"spoor_source_retained_log_bytes":         "4e7",
	"increase(spoor_task_retries_total[30m])": "2",
}

func readDockerFile(t *testing.T, name string) string {
	t.Helper()
	text, err := os.ReadFile(filepath.Join("..", "..", "docker", name))
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// hasten rewrites the rules' times and thresholds, and lists the alerts.
func hasten(t *testing.T, rules string) (hastened string, alerts []string) {
	t.Helper()
	rules = regexp.MustCompile(`(?m)^( +for): .*`).ReplaceAllString(rules, "$1: 1s")
	for expression, threshold := range lowered {
		comparison := regexp.MustCompile(regexp.QuoteMeta(expression) + ` > \d+`)
		if !comparison.MatchString(rules) {
			t.Fatalf("no rule has a threshold for %s", expression)
		}
		rules = comparison.ReplaceAllLiteralString(rules, expression+" > "+threshold)
	}
	for _, m := range regexp.MustCompile(`alert: (\w+)`).FindAllStringSubmatch(rules, -1) {
		alerts = append(alerts, m[1])
	}
	return rules, alerts
}

// A watch asks Prometheus, and remembers which alerts it has seen fire.
type watch struct {
	*testbed.Prometheus
	t     *testing.T
	fired map[string]bool
}

// await waits until each query has data.
func (w *watch) await(queries ...string) {
	w.t.Helper()
	testbed.Eventually(w.t, func() error {
		var missing []string
		var errs error
		for _, query := range queries {
			if found, err := w.Query(query); len(found) == 0 {
				missing, errs = append(missing, query), errors.Join(errs, err, fmt.Errorf("no data: %s", query))
			}
		}
		queries = missing
		return errs
	})
}

// fires waits for an alert. about is one of its labels, with its value.
func (w *watch) fires(alert, label, value string) {
	w.t.Helper()
	w.await(fmt.Sprintf(`ALERTS{alertstate="firing", alertname=%q, %s=%q}`, alert, label, value))
	w.fired[alert] = true
}

func TestPrometheusAlertsOnEachFaultAndFillsTheDashboard(t *testing.T) {
	cluster := properties(t, map[string]string{"config.providers": "file", "config.providers.file.class": "org.apache.kafka.common.config.provider.FileConfigProvider"})
	first := testbed.StartWorker(t, testbed.WorkerOptions{Properties: cluster})
	second := testbed.StartWorker(t, testbed.WorkerOptions{Properties: cluster})
	stranded := newStrandedWorker(t)
	rules, alerts := hasten(t, readDockerFile(t, "prometheus-alerts.yml"))
	w := &watch{testbed.StartPrometheus(t, rules, first, second, stranded), t, map[string]bool{}}

	// All databases come first, since making one writes log that the others' slots retain.
	shops := make([]*shop, 6)
	for i := range shops {
		shops[i] = newShop(t, first, 1)
	}
	idle, paused, cut, failing, tolerant, misconfigured := shops[0], shops[1], shops[2], shops[3], shops[4], shops[5]
	stalled := newShop(t, first, 10000)
	secret := filepath.Join(t.TempDir(), "login.properties")
	if err := os.WriteFile(secret, []byte("user=postgres"), 0o600); err != nil {
		t.Fatal(err)
	}
	misconfigured.Set("database.user=${file:" + secret + ":user}")
	tolerant.Set("errors.tolerance=all", "event.processing.failure.handling.mode=warn")
	tolerant.db.Exec(t, `CREATE TABLE odd (id int PRIMARY KEY, code int NOT NULL UNIQUE); ALTER TABLE odd REPLICA IDENTITY USING INDEX odd_code_key`)
	for _, s := range shops {
		s.Submit()
	}
	sqlServer := startSQLServerConnector(t, first)
	w.await(fmt.Sprintf(`debezium_metrics_RowsScanned{plugin="sql_server", task="0", database=%q} == 1`, sqlServer.Name), `spoor_source_capture_job_stopped == 0`)
	w.await(fmt.Sprintf(`count(debezium_metrics_Connected{plugin="postgres"} == 1) == %d`, len(shops)),
		`count(count by (instance) (spoor_task_lag_seconds)) == 2`, fmt.Sprintf(`spoor_source_retained_log_bytes{connector=%q}`, failing.Name))
	// Each connector and task has its series on one worker.
	w.await(fmt.Sprintf(`count(kafka_connect_connector_status) == %[1]d and count(spoor_task_lag_seconds) == %[1]d`, len(shops)+1),
		`sum(kafka_connect_worker_task_count) == count(spoor_task_lag_seconds)`, `min(spoor_worker_rebalances_total) > 0`, `sum(spoor_worker_leader) == 1`)
	w.await(`absent(ALERTS)`)

	first.Do(t, http.MethodPut, paused.Path("/pause"), nil)
	first.AwaitState(t, paused.Name, "PAUSED")
	paused.db.Exec(t, `INSERT INTO item VALUES (2, '')`)
	stranded.Launch(t)
	cut.link.Close()
	sqlServer.Exec(t, `EXEC sys.sp_cdc_stop_job`)
	failing.db.Exec(t, tooLarge)
	tolerant.db.Exec(t, tooLarge+`; INSERT INTO odd VALUES (1, 1); DELETE FROM odd`)
	stalled.link.StallAfter(1 << 20)
	stalled.Submit()
	if err := os.Remove(secret); err != nil {
		t.Fatal(err)
	}
	first.Do(t, http.MethodPost, misconfigured.Path("/restart"), nil)
	for range 4 {
		failing.db.Exec(t, `UPDATE item SET note = '' WHERE id = 1; SELECT pg_switch_wal()`)
	}

	w.fires("SpoorWorkerUnhealthy", "instance", stranded.Address())
	w.fires("SpoorConnectorFailed", "connector", misconfigured.Name)
	w.fires("SpoorTaskFailed", "connector", failing.Name)
	w.fires("SpoorRetainedLogHigh", "connector", failing.Name)
	w.fires("SpoorTaskWaiting", "connector", cut.Name)
	w.fires("SpoorTaskReconnecting", "connector", cut.Name)
	w.fires("SpoorLagHigh", "connector", cut.Name)
	w.fires("SpoorSnapshotStalled", "connector", stalled.Name)
	w.fires("SpoorRecordsSkipped", "connector", tolerant.Name)
	w.fires("SpoorChangesLeftOut", "connector", tolerant.Name)
	w.fires("SpoorCaptureJobStopped", "database", sqlServer.Name)
	// Neither an idle database nor a pause is a fault, but for the log that they retain.
	w.await(fmt.Sprintf(`spoor_task_lag_seconds{connector=%q} > 10 unless on (connector) ALERTS{alertname!="SpoorRetainedLogHigh"}`, paused.Name),
		fmt.Sprintf(`spoor_task_lag_seconds{connector=%q} == 0 unless on (connector) ALERTS{alertname!="SpoorRetainedLogHigh"}`, idle.Name))

	w.await(dashboardQueries(t)...)

	idle.Stop()
	w.fires("SpoorConnectorStopped", "connector", idle.Name)
	second.Kill(t)
	w.fires("SpoorWorkerDown", "instance", second.Address())
	w.await(`absent(ALERTS{alertname="SpoorClusterGone"})`)
	first.Kill(t)
	stranded.Kill(t)
	w.fires("SpoorClusterGone", "job", "cdc")
	for _, alert := range alerts {
		if !w.fired[alert] {
			t.Errorf("no fault is planted for %s", alert)
		}
	}
	if strings.Contains(w.Log(), "Expanding alert template failed") {
		t.Errorf("an annotation is faulty:\n%s", w.Log())
	}
}

func startSQLServerConnector(t *testing.T, w *testbed.Worker) *testbed.SQLServerDatabase {
	t.Helper()
	db := testbed.StartSQLServer(t, testbed.SQLServerOptions{}).NewDatabase(t)
	db.Exec(t, `CREATE TABLE item (id int PRIMARY KEY); INSERT INTO item VALUES (1)`)
	db.Capture(t, "dbo.item")
	w.NewConnector(t, db.Name, db.ConnectorConfig(t, testbed.SharedKafka(t))).Submit("capture.stall.timeout.ms=5000")
	return db
}

// newStrandedWorker returns one whose broker never answers it.
func newStrandedWorker(t *testing.T) *testbed.Worker {
	t.Helper()
	p := properties(t, nil)
	_, text, _ := net.SplitHostPort(p["bootstrap.servers"])
	port, _ := strconv.Atoi(text)
	l := openLink(t, port)
	l.StallAfter(0)
	p["bootstrap.servers"] = fmt.Sprint("127.0.0.1:", l.Port())
	return testbed.NewWorker(t, testbed.WorkerOptions{Properties: p})
}

// dashboardQueries lists those of the panels, annotations and variables, filled in as
// Grafana does.
func dashboardQueries(t *testing.T) (queries []string) {
	t.Helper()
	type query struct{ Expr, Definition string }
	var dashboard struct {
		Panels []struct {
			Type, Title string
			Targets     []query
		}
		Annotations, Templating struct{ List []query }
	}
	if err := json.Unmarshal([]byte(readDockerFile(t, "grafana-dashboard.json")), &dashboard); err != nil {
		t.Fatal(err)
	}
	all := append(dashboard.Annotations.List, dashboard.Templating.List...)
	for _, panel := range dashboard.Panels {
		if all = append(all, panel.Targets...); len(panel.Targets) == 0 && panel.Type != "row" {
			t.Errorf("panel %q has no query", panel.Title)
		}
	}
	variables := strings.NewReplacer("$job", "cdc", "$connector", ".+", "$__rate_interval", "1m", "$__range", "1h", " or vector(0)", "")
	labelValues := regexp.MustCompile(`^label_values\((.+), (\w+)\)$`)
	for _, q := range all {
		if text := labelValues.ReplaceAllString(q.Definition, `count by ($2) ($1) unless on ($2) vector(1)`) + q.Expr; text != "" {
			queries = append(queries, variables.Replace(text))
		}
	}
	if len(queries) == 0 {
		t.Fatal("the dashboard has no queries")
	}
	return queries
}
