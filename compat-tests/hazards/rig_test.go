package hazards

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/spoorcdc/spoor/compat-tests/internal/link"
	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

// A rig is a new database and its connector. The connector, its slot and its
// topic prefix all have the database's name.
type rig struct {
	*testing.T
	name   string
	db     *testbed.Database
	kafka  *testbed.Kafka
	worker *testbed.Worker
	config map[string]string
}

// on names the servers of a rig that are not the shared ones.
type on struct {
	postgres *testbed.Postgres
	kafka    *testbed.Kafka // needs a worker too
	worker   *testbed.Worker
}

func newRig(t *testing.T, servers on) *rig {
	t.Helper()
	if servers.postgres == nil {
		servers.postgres = testbed.SharedPostgres(t)
	}
	if servers.kafka == nil {
		servers.kafka = testbed.SharedKafka(t)
	}
	sharesWorker := servers.worker == nil
	if sharesWorker {
		servers.worker = sharedWorker(t)
	}
	db := servers.postgres.NewDatabase(t)
	r := &rig{T: t, name: db.Name, db: db, kafka: servers.kafka, worker: servers.worker, config: db.ConnectorConfig()}
	t.Cleanup(func() {
		if t.Failed() && sharesWorker {
			lines := r.log()
			t.Logf("end of the log of %s:\n%s", r.name, strings.Join(lines[max(len(lines)-30, 0):], ""))
		}
		_, _ = r.worker.Try(http.MethodDelete, r.path(""), nil) // the connector or the worker may be gone
	})
	return r
}

// newMortalRig returns a rig with a worker of its own, to kill.
func newMortalRig(t *testing.T) *rig {
	t.Helper()
	return newRig(t, on{worker: startWorker(t, testbed.SharedKafka(t), nil)})
}

// newFragileRig returns a rig whose broker it may stop or freeze.
func newFragileRig(t *testing.T, properties map[string]string) *rig {
	t.Helper()
	kafka := borrowKafka(t)
	r := newRig(t, on{kafka: kafka, worker: startWorker(t, kafka, properties)})
	r.set("topic.creation.default.partitions=1", "topic.creation.default.replication.factor=1")
	t.Cleanup(func() { r.worker.Kill(t) }) // or deleting the connector could wait for the broker
	return r
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

// sql runs each script as a transaction of its own.
func (r *rig) sql(scripts ...string) {
	r.Helper()
	for _, script := range scripts {
		r.db.Exec(r, script)
	}
}

// session returns a function that runs SQL on one connection.
func (r *rig) session() func(sql string) {
	conn := r.db.Connect(r)
	return func(sql string) {
		r.Helper()
		_, err := conn.Exec(r.Context(), sql)
		r.must(err)
	}
}

// holds fails the test unless an SQL condition is true now.
func (r *rig) holds(condition string, args ...any) {
	r.Helper()
	if !testbed.Query[bool](r, r.db, "SELECT coalesce(("+condition+"), false)", args...) {
		r.Fatalf("not true: %s %v", condition, args)
	}
}

// newRole creates a role for the connector.
func (r *rig) newRole(attributes string) string {
	r.Helper()
	role := testbed.UniqueName("role")
	r.sql("CREATE ROLE " + role + " LOGIN " + attributes)
	r.set("database.user=" + role)
	return role
}

// setDefault changes a setting of the server for the database's new sessions.
func (r *rig) setDefault(assignment string) {
	r.Helper()
	r.sql("ALTER DATABASE " + pgx.Identifier{r.name}.Sanitize() + " SET " + assignment)
}

// throughLink puts a link between the connector and the database.
func (r *rig) throughLink() *link.Link {
	r.Helper()
	l, err := link.Open(r.db.Server.Port())
	r.must(err)
	r.Cleanup(l.Close)
	r.set("database.port=" + strconv.Itoa(l.Port()))
	return l
}

// moveTo points the rig at the same database on another server.
func (r *rig) moveTo(server *testbed.Postgres) {
	r.db = server.Database(r.name)
	r.set("database.port=" + strconv.Itoa(server.Port()))
}

// set takes settings as key=value, or a bare key to remove one.
func (r *rig) set(settings ...string) {
	for _, setting := range settings {
		if key, value, ok := strings.Cut(setting, "="); ok {
			r.config[key] = value
		} else {
			delete(r.config, key)
		}
	}
}

func (r *rig) path(rest string) string { return "/connectors/" + r.name + rest }

// submit creates the connector or changes its settings, and does not wait.
func (r *rig) submit(settings ...string) {
	r.Helper()
	r.set(settings...)
	if reply := r.checked(http.MethodPut, r.path("/config"), r.config); reply.Status >= http.StatusMultipleChoices {
		r.Fatalf("the settings are refused: %s", reply)
	}
}

// checked makes a call that the worker checks against the database, and repeats
// it if a busy machine made the check too slow.
func (r *rig) checked(method, path string, body any) (reply testbed.Reply) {
	r.Helper()
	testbed.Eventually(r, func() error {
		r.Helper()
		if reply = r.worker.CallSettled(r, method, path, body); strings.Contains(reply.String(), "source can be reached") {
			return errors.New(reply.String())
		}
		return nil
	})
	return reply
}

// refused expects the worker not to accept the settings.
func (r *rig) refused(parts ...string) testbed.Reply {
	r.Helper()
	reply := r.checked(http.MethodPut, r.path("/config"), r.config)
	if reply.Status != http.StatusBadRequest {
		r.Fatalf("the settings are not refused: %s", reply)
	}
	r.must(mentions(string(reply.Body), parts...))
	return reply
}

func (r *rig) start(settings ...string) {
	r.Helper()
	r.submit(settings...)
	r.awaitStreaming()
}

func (r *rig) awaitStreaming() {
	r.Helper()
	r.await(func() error {
		if slot := r.config["slot.name"]; !r.db.Streaming(r, slot) {
			return fmt.Errorf("nothing streams from slot %s", slot)
		}
		return nil
	})
}

// stop returns once the connector has stored its offset and the slot is free.
func (r *rig) stop() {
	r.Helper()
	r.worker.Do(r, http.MethodPut, r.path("/stop"), nil)
	r.worker.AwaitState(r, r.name, "STOPPED")
	r.db.Await(r, "NOT EXISTS (SELECT FROM pg_replication_slots WHERE database = current_database() AND active)")
}

func (r *rig) pause() {
	r.Helper()
	r.worker.Do(r, http.MethodPut, r.path("/pause"), nil)
	r.worker.AwaitState(r, r.name, "PAUSED")
}

func (r *rig) resume() {
	r.Helper()
	r.worker.Do(r, http.MethodPut, r.path("/resume"), nil)
}

// retry starts a failed or running connector again, with changed settings.
func (r *rig) retry(settings ...string) {
	r.Helper()
	r.stop()
	r.submit(settings...)
	r.resume()
}

// await is testbed.Eventually that gives up when the task fails.
func (r *rig) await(check func() error) {
	r.Helper()
	const pollPause = 200 * time.Millisecond // most checks connect anew, and many tests poll at once
	testbed.Eventually(r, func() error {
		r.Helper()
		err := check()
		if err == nil {
			return nil
		}
		defer time.Sleep(pollPause)
		status := r.worker.Status(r, r.name)
		if trace, failed := status.Failure(); failed {
			r.Fatalf("%v, and the task has failed: %s", err, trace)
		}
		return fmt.Errorf("%w; the status is %+v", err, status)
	})
}

// fails waits for the task to fail, with a message that has all the parts.
func (r *rig) fails(parts ...string) {
	r.Helper()
	trace, _ := r.worker.AwaitState(r, r.name, "FAILED").Failure()
	r.must(mentions(trace, parts...))
}

// waits waits for the status of the running task to give a reason with all the parts.
func (r *rig) waits(parts ...string) {
	r.Helper()
	r.await(func() error {
		tasks := r.worker.Status(r, r.name).Tasks
		if len(tasks) == 0 || tasks[0].State != "RUNNING" || tasks[0].Trace == "" {
			return errors.New("the task is not waiting")
		}
		return mentions(tasks[0].Trace, parts...)
	})
}

// recovers waits for the task to run with nothing in its way.
func (r *rig) recovers() {
	r.Helper()
	r.await(func() error {
		if tasks := r.worker.Status(r, r.name).Tasks; len(tasks) == 0 || tasks[0].State != "RUNNING" || tasks[0].Trace != "" {
			return errors.New("the task has not recovered")
		}
		return nil
	})
}

// log returns the worker's lines about this connector.
func (r *rig) log() (lines []string) {
	for line := range strings.Lines(r.worker.Log()) {
		if strings.Contains(line, r.name) {
			lines = append(lines, line)
		}
	}
	return lines
}

func (r *rig) hasLogged(parts ...string) bool {
	for _, line := range r.log() {
		if mentions(line, parts...) == nil {
			return true
		}
	}
	return false
}

// warns waits for a warning that has all the parts.
func (r *rig) warns(parts ...string) {
	r.Helper()
	r.await(func() error {
		if !r.hasLogged(append(parts, "WARN")...) {
			return fmt.Errorf("no warning mentions %q", parts)
		}
		return nil
	})
}

// metric returns the value of spoor_task_NAME, or 0 if the task has none.
func (r *rig) metric(name string) float64 {
	r.Helper()
	series := fmt.Sprintf(`spoor_task_%s{connector=%q,task="0"} `, name, r.name)
	for line := range strings.Lines(string(r.worker.Do(r, http.MethodGet, "/metrics", nil).Body)) {
		if text, ok := strings.CutPrefix(line, series); ok {
			value, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
			r.must(err)
			return value
		}
	}
	return 0
}

func (r *rig) awaitMetric(name string, least float64) {
	r.Helper()
	r.await(func() error {
		if got := r.metric(name); got < least {
			return fmt.Errorf("%s is %v, want at least %v", name, got, least)
		}
		return nil
	})
}

func mentions(text string, parts ...string) error {
	for _, part := range parts {
		if !strings.Contains(text, part) {
			return fmt.Errorf("no %q in: %s", part, text)
		}
	}
	return nil
}
