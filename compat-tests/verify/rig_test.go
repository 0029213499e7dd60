package verify

import (
	"bytes"
	"context"
	"database/sql"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	_ "github.com/jackc/pgx/v5/stdlib"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
	"github.com/spoorcdc/spoor/connect/worker"
)

var (
	kafka  *testbed.Kafka
	shared *testbed.Worker
)

func TestMain(m *testing.M) {
	testbed.Suite(m, 4, func(t testbed.T) {
		kafka = testbed.StartKafka(t, testbed.KafkaOptions{Settings: map[string]string{"log.cleaner.backoff.ms": "200"}})
		properties := kafka.WorkerProperties()
		properties["exactly.once.source.support"] = "enabled"
		shared = testbed.StartWorker(t, testbed.WorkerOptions{Properties: properties})
	})
}

// A rig is a database, and a connector that is yet to be started.
type rig struct {
	*testing.T
	*testbed.Connector
	db *sql.DB
	// capture comes after the tables are made.
	capture func(tables ...string)
	// topic is that of the table item, and text a type for strings.
	topic, text string
	// netted lets 1% of the keys be undecided, since not every version of a row is published.
	netted bool
}

func onPostgres(t *testing.T, w *testbed.Worker) *rig {
	db := testbed.SharedPostgres(t).NewDatabase(t)
	pool, err := sql.Open("pgx", db.URL())
	testbed.Must(t, err)
	t.Cleanup(func() { pool.Close() })
	return &rig{
		T: t, Connector: w.NewConnector(t, db.Name, db.ConnectorConfig()), db: pool, topic: db.Name + ".public.item", text: "text",
		capture: func(...string) {},
	}
}

func onMySQL(t *testing.T, w *testbed.Worker) *rig { return onServer(t, w, testbed.SharedMySQL(t)) }

func onServer(t *testing.T, w *testbed.Worker, server *testbed.MySQL) *rig {
	db := server.NewDatabase(t)
	pool := db.Open()
	t.Cleanup(func() { pool.Close() })
	return &rig{
		T: t, Connector: w.NewConnector(t, db.Name, db.ConnectorConfig(t, kafka)), db: pool, topic: db.Name + "." + db.Name + ".item", text: "text",
		capture: func(...string) {},
	}
}

func onSQLServer(t *testing.T, w *testbed.Worker) *rig {
	db := testbed.SharedSQLServer(t).NewDatabase(t)
	pool := db.Open()
	t.Cleanup(func() { pool.Close() })
	return &rig{
		T: t, Connector: w.NewConnector(t, db.Name, db.ConnectorConfig(t, kafka)), db: pool, topic: db.Name + "." + db.Name + ".dbo.item", text: "nvarchar(200)",
		capture: func(tables ...string) {
			for _, table := range tables {
				db.Capture(t, "dbo."+table)
			}
		},
	}
}

func (r *rig) exec(statements ...string) {
	r.Helper()
	for _, statement := range statements {
		if _, err := r.db.ExecContext(r.Context(), statement); err != nil {
			r.Fatalf("%.200s: %v", statement, err)
		}
	}
}

func (r *rig) start(settings ...string) {
	r.Helper()
	r.Submit(settings...)
	r.streaming()
}

// streaming goes by a route that answers only once every task streams.
func (r *rig) streaming() {
	r.Helper()
	r.Await(func() error {
		if reply := r.Worker.Call(r, http.MethodGet, r.Path("/reloads"), nil); reply.Status != http.StatusOK {
			return errors.New(reply.String())
		}
		return nil
	})
}

const quietKeys = 10

// stock makes a table whose first rows have marks that find their records in any format.
func (r *rig) stock(table string, rows int) {
	r.Helper()
	r.exec(fmt.Sprintf("CREATE TABLE %s (id int PRIMARY KEY, n int, price decimal(10,2), body %s, secret %[2]s)", table, r.text))
	var values []string
	for id := 1; id <= rows; id++ {
		values = append(values, fmt.Sprintf("(%d, %[1]d, %[1]d.5, '%s mark %[1]d.', 'secret %[1]d')", id, table))
	}
	for chunk := range slices.Chunk(values, 500) {
		r.exec("INSERT INTO " + table + " VALUES " + strings.Join(chunk, ", "))
	}
	r.capture(table)
}

// write changes the rows after the quiet ones, a few of them very often, until the test
// ends. It returns a count of its statements.
func (r *rig) write(table string, rows int) *atomic.Int64 {
	ctx, stop := context.WithCancel(context.Background())
	var writer sync.WaitGroup
	var count atomic.Int64
	r.Cleanup(func() { stop(); writer.Wait() })
	writer.Go(func() {
		random, next := rand.New(rand.NewPCG(1, 2)), rows+1
		for ; ctx.Err() == nil; count.Add(1) {
			id := quietKeys + 1 + random.IntN(next-quietKeys)
			var statement string
			switch random.IntN(8) {
			case 0:
				statement, next = fmt.Sprintf("INSERT INTO %s VALUES (%d, 0, 0, 'new', NULL)", table, next), next+1
			case 1:
				statement = fmt.Sprintf("DELETE FROM %s WHERE id = %d", table, id+3)
			case 2:
				statement, next = fmt.Sprintf("UPDATE %s SET id = %d WHERE id = %d", table, next, id+3), next+1
			case 3, 4, 5:
				id = quietKeys + 1 + random.IntN(3)
				fallthrough
			default:
				statement = fmt.Sprintf("UPDATE %s SET n = n + 1, price = price + 0.25 WHERE id = %d", table, id)
			}
			if _, err := r.db.ExecContext(context.WithoutCancel(ctx), statement); err != nil {
				r.Errorf("%s: %v", statement, err)
				return
			}
		}
	})
	return &count
}

// plant makes key 1 missing, 2 extra and 3 different in n, by writing to the topic behind
// the connector's back. Only a verification must have come since the last change.
func (r *rig) plant(table string) {
	r.Helper()
	client := kafka.Client(r, kgo.RecordPartitioner(kgo.ManualPartitioner()))
	records := kafka.Read(r, r.topic)
	for id := 1; id <= 3; id++ {
		at := slices.IndexFunc(records, func(rec *kgo.Record) bool {
			return bytes.Contains(rec.Value, fmt.Appendf(nil, "%s mark %d.", table, id))
		})
		if at < 0 {
			r.Fatalf("no record has mark %d", id)
		}
		stale := &kgo.Record{Topic: r.topic, Partition: records[at].Partition, Key: records[at].Key, Value: records[at].Value, Headers: records[at].Headers}
		if id == 1 {
			stale.Value = nil
		}
		testbed.Must(r.T, client.ProduceSync(r.Context(), stale).FirstErr())
	}
}

// run returns what spoor verify prints.
func (r *rig) run(status int, args ...string) string {
	r.Helper()
	c := testbed.Launch(r, nil, testbed.SpoorBinary(r), slices.Concat([]string{"verify", r.Name, "--url", r.Worker.URL}, args)...)
	defer func() {
		if r.Failed() {
			r.Log("the job:", r.Worker.Call(r, http.MethodGet, r.Path("/verify"), nil))
		}
	}()
	if state := c.Wait(r); state.ExitCode() != status && (!r.netted || status != 0 || state.ExitCode() != 3) {
		r.Fatalf("spoor verify %v has ended with %s, want %d:\n%s", args, state, status, c.Log())
	}
	return c.Log()
}

func (r *rig) says(status int, args []string, parts ...string) {
	r.Helper()
	text := r.run(status, args...)
	r.Log(text)
	testbed.Must(r.T, testbed.Mentions(text, parts...))
}

// finds expects one topic, with findings given as "kind key columns".
func (r *rig) finds(status int, args []string, findings ...string) (topic worker.VerifiedTopic) {
	r.Helper()
	text := r.run(status, append(args, "--json")...)
	if err := json.Unmarshal([]byte(text), &topic); err != nil {
		r.Fatalf("%v: %s", err, text)
	}
	var got []string
	for _, f := range topic.Findings {
		if f.Kind == "undecided" && r.netted && 100*topic.Counts.Undecided < topic.Rows {
			continue
		}
		got = append(got, strings.TrimSpace(fmt.Sprintf("%s %s %s", f.Kind, f.Key, strings.Join(f.Columns, ","))))
	}
	if !slices.Equal(got, findings) {
		r.Fatalf("got %q, want %q, in %s", got, findings, text)
	}
	return topic
}

var repair = []string{"--repair"}

// findsAndRepairs takes a table of stock through all its verdicts, under constant writes.
// key has a verb for the id, and n is the name of that column in the topic.
func (r *rig) findsAndRepairs(table string, rows int, key, n string) {
	r.Helper()
	r.exec("DELETE FROM "+table+" WHERE id = 2", "UPDATE "+table+" SET n = 30 WHERE id = 3")
	writes := r.write(table, rows)
	r.finds(0, nil)
	r.plant(table)
	planted := []string{"missing " + fmt.Sprintf(key, 1), "extra " + fmt.Sprintf(key, 2), "different " + fmt.Sprintf(key, 3) + " " + n}
	if topic := r.finds(0, repair, planted...); topic.Counts.Repaired != 3 {
		r.Fatalf("got %+v, want 3 repaired", topic)
	}
	topic := r.finds(0, nil)
	r.Logf("%d rows, %d records, %d writes", topic.Rows, topic.Records, writes.Load())
}
