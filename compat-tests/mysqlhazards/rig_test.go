package mysqlhazards

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

const (
	createItem = "CREATE TABLE item (id int PRIMARY KEY, n int)"
	noHistory  = "schema.history.internal.kafka.topic"
)

// A rig is a database and a connector for it, whose user and topic prefix have the
// connector's name. Unless a test says otherwise, only the state topic has the definitions.
type rig struct {
	testbed.Test
	*testbed.Connector
	name string
	db   *testbed.MySQLDatabase
}

func newRig(t *testing.T, server *testbed.MySQL, worker *testbed.Worker) *rig {
	t.Helper()
	return connect(t, server.NewDatabase(t), worker)
}

func connect(t *testing.T, db *testbed.MySQLDatabase, worker *testbed.Worker) *rig {
	t.Helper()
	name := testbed.UniqueName("cdc")
	r := &rig{testbed.Test{T: t}, worker.NewConnector(t, name, db.Server.ConnectorConfig(t, kafka, name, name)), name, db}
	r.Set("database.include.list="+db.Name, "include.schema.changes=false", "retriable.restart.connector.wait.ms=200",
		noHistory, "schema.history.internal.kafka.bootstrap.servers")
	return r
}

// sql runs each script in a session of its own.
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
		_, err := conn.ExecContext(r.Context(), sql)
		r.Must(err)
	}
}

// administer runs a statement that names the connector's user as ?, and that the binlog does not show.
func (r *rig) administer(statement string) {
	r.Helper()
	r.db.Exec(r, "SET sql_log_bin = 0; "+statement, r.name)
}

// start returns once the snapshot is over and the stream has begun.
func (r *rig) start(settings ...string) {
	r.Helper()
	r.Submit(settings...)
	r.awaitStreaming()
}

func (r *rig) awaitStreaming() {
	r.Helper()
	r.Await(func() error {
		if !r.db.Server.Streaming(r, r.name) {
			return fmt.Errorf("%s does not read the binlog", r.name)
		}
		return nil
	})
}

// stop also ends the connection that the server would keep until its next write.
func (r *rig) stop() {
	r.Helper()
	r.Stop()
	r.db.Server.EndStreams(r, r.name)
}

// purge removes all that the binlog holds.
func (r *rig) purge() {
	r.Helper()
	old, _ := r.db.Server.Position(r)
	r.sql("FLUSH LOCAL BINARY LOGS")
	r.purgeThrough(old)
}

// purgeThrough tries until the server has done with a file that is not its last.
func (r *rig) purgeThrough(file string) {
	r.Helper()
	last, _ := r.db.Server.Position(r)
	pool := r.db.Open()
	defer pool.Close()
	r.Await(func() error {
		_, err := pool.ExecContext(r.Context(), "PURGE BINARY LOGS TO ?", last)
		if _, unknown := pool.ExecContext(r.Context(), "SHOW BINLOG EVENTS IN ? LIMIT 1", file); err == nil && unknown == nil {
			return fmt.Errorf("the server still has %s", file)
		}
		return err
	})
}

func (r *rig) topic(table string) string { return r.name + "." + r.db.Name + "." + table }

type event = testbed.Event[sourceBlock]

// A sourceBlock is what the tests read of one.
type sourceBlock struct{}

func (r *rig) decode(record *kgo.Record) event {
	r.Helper()
	return testbed.DecodeEvent[sourceBlock](r, record)
}

// eventsThrough waits until a table's topic has an event, and returns all that it has.
func (r *rig) eventsThrough(table, last string) (events []event) {
	r.Helper()
	r.Await(func() error {
		events = nil
		kafka.Scan(r, func(record *kgo.Record) { events = append(events, r.decode(record)) }, r.topic(table))
		if got := describe(events); !slices.Contains(got, last) {
			return fmt.Errorf("the topic of %s lacks %s, and ends with:\n%s", table, last, strings.Join(got[max(0, len(got)-10):], "\n"))
		}
		return nil
	})
	return events
}

func describe(events []event) (lines []string) {
	for _, e := range events {
		lines = append(lines, e.String())
	}
	return lines
}

// expect waits for the last of the wanted events, and compares all that there are.
func (r *rig) expect(table string, want ...string) []event {
	r.Helper()
	events := r.eventsThrough(table, want[len(want)-1])
	r.Same("the events of "+table, want, describe(events))
	return events
}

// expectAtLeastOnce is expect that overlooks exact repeats.
func (r *rig) expectAtLeastOnce(table string, want ...string) {
	r.Helper()
	var distinct []string
	for _, line := range describe(r.eventsThrough(table, want[len(want)-1])) {
		if !slices.Contains(distinct, line) {
			distinct = append(distinct, line)
		}
	}
	r.Same("the events of "+table, want, distinct)
}

// created describes the inserts into item of rows whose n is their id.
func created(ids ...int) (lines []string) {
	for _, id := range ids {
		lines = append(lines, fmt.Sprintf(`c {"id":%d,"n":%[1]d}`, id))
	}
	return lines
}

func insert(id int) string { return fmt.Sprintf("INSERT INTO item VALUES (%d, %[1]d);", id) }

// createDigits makes a table whose joins give any number of rows.
const createDigits = "CREATE TABLE digit (i int PRIMARY KEY); INSERT INTO digit VALUES (0), (1), (2), (3), (4), (5), (6), (7), (8), (9)"

// thousand selects i from 0 to 999.
const thousand = "(SELECT a.i * 100 + b.i * 10 + c.i AS i FROM digit a, digit b, digit c)"

// awaitOffsetInLastFile waits until the stored offset is in the file that the server writes to.
func (r *rig) awaitOffsetInLastFile() {
	r.Helper()
	r.Await(func() error {
		file, _ := r.db.Server.Position(r)
		if reply := r.Worker.Call(r, http.MethodGet, r.Path("/offsets"), nil); !strings.Contains(reply.String(), `"file":"`+file) {
			return fmt.Errorf("the offset is not in %s: %s", file, reply)
		}
		return nil
	})
}
