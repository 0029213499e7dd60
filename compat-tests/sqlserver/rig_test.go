package sqlserver

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/sqlc-dev/teesql/parser"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
	"github.com/spoorcdc/spoor/offsets/trail"
)

var (
	kafka                    *testbed.Kafka
	atLeastOnce, exactlyOnce *testbed.Worker
)

func TestMain(m *testing.M) {
	testbed.Suite(m, 12, func(t testbed.T) {
		kafka = testbed.SharedKafka(t)
		atLeastOnce, exactlyOnce = startWorker(t, "disabled"), startWorker(t, "enabled")
	})
}

func startWorker(t testbed.T, exactlyOnce string) *testbed.Worker {
	p := kafka.SchemalessProperties()
	p["exactly.once.source.support"] = exactlyOnce
	// A busy machine must not end a session or a stop early, since tests count repeats.
	p["session.timeout.ms"], p["rebalance.timeout.ms"], p["task.shutdown.graceful.timeout.ms"] = "600000", "600000", "60000"
	return testbed.StartWorker(t, testbed.WorkerOptions{Properties: p})
}

const historyTopic = "schema.history.internal.kafka.topic"

// A rig is a database with the captured table item, and a connector for it. Its login and
// its prefix are the database's name.
type rig struct {
	testbed.Test
	*testbed.Connector
	db *testbed.SQLServerDatabase
}

// shared is on the real server, if there is one.
func shared(t *testing.T) *rig {
	t.Parallel()
	return newRig(t, testbed.SharedSQLServer(t), atLeastOnce)
}

// standIn is for a test that watches or breaks its server.
func standIn(t *testing.T, opts testbed.SQLServerOptions) *rig {
	t.Parallel()
	return newRig(t, testbed.StartSQLServer(t, opts), atLeastOnce)
}

func newRig(t *testing.T, server *testbed.SQLServer, worker *testbed.Worker) *rig {
	db := server.NewDatabase(t)
	r := &rig{testbed.Test{T: t}, worker.NewConnector(t, db.Name, db.ConnectorConfig(t, kafka)), db}
	r.Set("poll.interval.ms=50", "retriable.restart.connector.wait.ms=200", historyTopic)
	r.sql("CREATE TABLE item (id int PRIMARY KEY, n int)")
	db.Capture(t, "dbo.item")
	t.Cleanup(r.parseStatements)
	return r
}

// parseStatements holds all that the connector has sent to a parser that is not the stand-in's.
func (r *rig) parseStatements() {
	for _, text := range slices.Compact(slices.Sorted(slices.Values(r.db.Server.Queries(r.db.Name)))) {
		if script, err := parser.Parse(context.Background(), strings.NewReader(text)); err != nil || len(script.Batches) != 1 || len(script.Batches[0].Statements) != 1 {
			r.Errorf("not one statement of T-SQL: %v\n%s", err, text)
		}
	}
}

func (r *rig) sql(batches ...string) {
	r.Helper()
	for _, batch := range batches {
		r.db.Exec(r, batch)
	}
}

// captured is sql that also waits for the capture job.
func (r *rig) captured(batches ...string) {
	r.Helper()
	r.sql(batches...)
	r.db.AwaitCaptured(r)
}

// start returns once the snapshot is over, and the stream has caught up with it.
func (r *rig) start(settings ...string) {
	r.Helper()
	r.db.AwaitCaptured(r)
	r.Submit(settings...)
	r.Logs("caught up with the snapshot")
}

// reaches waits until the offset is stored for all that has been captured.
func (r *rig) reaches() {
	r.Helper()
	want := r.maxLSN()
	r.Await(func() error {
		if got := fmt.Sprint(r.offset()["commit_lsn"]); got < want || !strings.Contains(got, ":") {
			return fmt.Errorf("the offset is at %s, before %s", got, want)
		}
		return nil
	})
}

func (r *rig) maxLSN() string {
	b := testbed.Query[[]byte](r, r.db, "SELECT sys.fn_cdc_get_max_lsn()")
	return fmt.Sprintf("%x:%x:%x", b[:4], b[4:8], b[8:])
}

func (r *rig) offset() map[string]any {
	var reply struct {
		Offsets []struct{ Offset map[string]any }
	}
	r.Worker.Do(r, http.MethodGet, r.Path("/offsets"), nil).Decode(r, &reply)
	if len(reply.Offsets) == 0 {
		return nil
	}
	return reply.Offsets[0].Offset
}

func (r *rig) setOffset(offset map[string]any) testbed.Reply {
	partition := map[string]string{"server": r.db.Name, "database": r.db.Name}
	return r.Checked(http.MethodPatch, r.Path("/offsets"), map[string]any{"offsets": []any{map[string]any{"partition": partition, "offset": offset}}})
}

func (r *rig) metric(name string) string {
	for line := range strings.Lines(string(r.Worker.Do(r, http.MethodGet, "/metrics", nil).Body)) {
		if strings.HasPrefix(line, name+"{") && strings.Contains(line, `database="`+r.db.Name+`"`) {
			return strings.TrimSpace(line[strings.LastIndex(line, " "):])
		}
	}
	return ""
}

const (
	stopJob  = "EXEC sys.sp_cdc_stop_job @job_type = N'capture'"
	startJob = "EXEC sys.sp_cdc_start_job @job_type = N'capture'"
)

// cleanUp removes all but the newest captured transaction from one instance.
func cleanUp(instance string) string {
	return "DECLARE @low binary(10) = sys.fn_cdc_get_max_lsn(); EXEC sys.sp_cdc_cleanup_change_table @capture_instance = N'" + instance + "', @low_water_mark = @low"
}

func insert(ids ...int) (batch string) {
	for _, id := range ids {
		batch += fmt.Sprintf("INSERT INTO item (id, n) VALUES (%d, %[1]d);", id)
	}
	return batch
}

// rows describes events of rows whose n is their id.
func rows(op string, ids ...int) (lines []string) {
	for _, id := range ids {
		lines = append(lines, fmt.Sprintf(`%s {"id":%d,"n":%[2]d}`, op, id))
	}
	return lines
}

type event = testbed.Event[sourceBlock]

// A sourceBlock is what the tests read of one.
type sourceBlock struct {
	Commit string `json:"commit_lsn"`
	Change string `json:"change_lsn"`
	Serial int    `json:"event_serial_no"`
}

func (r *rig) decode(record *kgo.Record) event {
	r.Helper()
	return testbed.DecodeEvent[sourceBlock](r, record)
}

func (r *rig) source() string            { return r.Config["topic.prefix"] + "." + r.db.Name }
func (r *rig) topic(table string) string { return r.source() + ".dbo." + table }

// expect waits for as many events as are wanted, and compares all that there are.
func (r *rig) expect(table string, want ...string) (events []event) {
	r.Helper()
	var got []string
	r.Await(func() error {
		events, got = nil, nil
		for _, record := range kafka.Read(r, r.topic(table)) {
			events = append(events, r.decode(record))
			got = append(got, events[len(events)-1].String())
		}
		if len(got) < len(want) {
			return fmt.Errorf("the topic of %s has %d of %d events: %.500v", table, len(got), len(want), got)
		}
		return nil
	})
	r.Same("the events of "+table, want, got)
	return events
}

// transactions returns the first n of the trail, each as its changes. A load has "load" first.
func (r *rig) transactions(n int) (all [][]string) {
	r.Helper()
	ctx, cancel := context.WithTimeout(r.Context(), testbed.Patience)
	defer cancel()
	consumer, err := trail.Open(ctx, trail.Config{Source: r.source(), FromBeginning: true, Client: []kgo.Opt{kgo.SeedBrokers(kafka.BootstrapServers())}})
	r.Must(err)
	defer consumer.Close()
	for range n {
		tx, err := consumer.Next(ctx)
		r.Must(err)
		var changes []string
		if tx.Load {
			changes = []string{"load"}
		}
		for change, err := range tx.Changes(ctx) {
			r.Must(err)
			changes = append(changes, r.decode(change.Records[0]).String())
		}
		all = append(all, changes)
	}
	return all
}
