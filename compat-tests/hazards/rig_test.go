package hazards

import (
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/spoorcdc/spoor/compat-tests/internal/link"
	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

// A rig is a new database and its connector. The connector, its slot and its
// topic prefix all have the database's name.
type rig struct {
	testbed.Test
	*testbed.Connector
	name  string
	db    *testbed.Database
	kafka *testbed.Kafka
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
	if servers.worker == nil {
		servers.worker = sharedWorker(t)
	}
	db := servers.postgres.NewDatabase(t)
	return &rig{Test: testbed.Test{T: t}, Connector: servers.worker.NewConnector(t, db.Name, db.ConnectorConfig()), name: db.Name, db: db, kafka: servers.kafka}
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
	r.Set("topic.creation.default.partitions=1", "topic.creation.default.replication.factor=1")
	t.Cleanup(func() { r.Worker.Kill(t) }) // or deleting the connector could wait for the broker
	return r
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
		r.Must(err)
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
	r.Set("database.user=" + role)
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
	r.Must(err)
	r.Cleanup(l.Close)
	r.Set("database.port=" + strconv.Itoa(l.Port()))
	return l
}

// moveTo points the rig at the same database on another server.
func (r *rig) moveTo(server *testbed.Postgres) {
	r.db = server.Database(r.name)
	r.Set("database.port=" + strconv.Itoa(server.Port()))
}

func (r *rig) start(settings ...string) {
	r.Helper()
	r.Submit(settings...)
	r.awaitStreaming()
}

func (r *rig) awaitStreaming() {
	r.Helper()
	r.Await(func() error {
		if slot := r.Config["slot.name"]; !r.db.Streaming(r, slot) {
			return fmt.Errorf("nothing streams from slot %s", slot)
		}
		return nil
	})
}

// stop returns once the connector has stored its offset and the slot is free.
func (r *rig) stop() {
	r.Helper()
	r.Stop()
	r.db.Await(r, "NOT EXISTS (SELECT FROM pg_replication_slots WHERE database = current_database() AND active)")
}

func (r *rig) pause() {
	r.Helper()
	r.Worker.Do(r, http.MethodPut, r.Path("/pause"), nil)
	r.Worker.AwaitState(r, r.name, "PAUSED")
}

// retry starts a failed or running connector again, with changed settings.
func (r *rig) retry(settings ...string) {
	r.Helper()
	r.stop()
	r.Submit(settings...)
	r.Resume()
}

// recovers waits for the task to run with nothing in its way.
func (r *rig) recovers() {
	r.Helper()
	r.Await(func() error {
		if tasks := r.Worker.Status(r, r.name).Tasks; len(tasks) == 0 || tasks[0].State != "RUNNING" || tasks[0].Trace != "" {
			return errors.New("the task has not recovered")
		}
		return nil
	})
}

// metric returns the value of spoor_task_NAME, or 0 if the task has none.
func (r *rig) metric(name string) float64 {
	r.Helper()
	series := fmt.Sprintf(`spoor_task_%s{connector=%q,task="0"} `, name, r.name)
	for line := range strings.Lines(string(r.Worker.Do(r, http.MethodGet, "/metrics", nil).Body)) {
		if text, ok := strings.CutPrefix(line, series); ok {
			value, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
			r.Must(err)
			return value
		}
	}
	return 0
}

func (r *rig) awaitMetric(name string, least float64) {
	r.Helper()
	r.Await(func() error {
		if got := r.metric(name); got < least {
			return fmt.Errorf("%s is %v, want at least %v", name, got, least)
		}
		return nil
	})
}
