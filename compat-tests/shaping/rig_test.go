//go:build large

package shaping

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
	"github.com/spoorcdc/spoor/offsets/trail"
)

var (
	kafka        *testbed.Kafka
	sharedWorker *testbed.Worker
)

func TestMain(m *testing.M) {
	testbed.Suite(m, 4, func(t testbed.T) {
		kafka = testbed.StartKafka(t, testbed.KafkaOptions{Settings: map[string]string{"log.cleaner.backoff.ms": "100"}})
		sharedWorker = startWorker(t, nil)
	})
}

func startWorker(t testbed.T, more map[string]string) *testbed.Worker {
	properties := kafka.SchemalessProperties()
	properties["task.shutdown.graceful.timeout.ms"] = "60000" // so that a stop or a failure stores its offset on a busy machine too
	maps.Copy(properties, more)
	return testbed.StartWorker(t, testbed.WorkerOptions{Properties: properties})
}

// A rig is a database and its connector, whose topics get three partitions.
type rig struct {
	testbed.Test
	*testbed.Connector
	server string
	db     *testbed.AnyDatabase
	marks  int
}

// sentinel is a table whose rows tell that the connector has read all before them.
const sentinel = "sentinel"

func onEachServer(t *testing.T, test func(*rig)) {
	t.Parallel()
	for _, server := range testbed.Servers {
		t.Run(server, func(t *testing.T) {
			t.Parallel()
			r := &rig{Test: testbed.Test{T: t}, server: server, db: testbed.NewAnyDatabase(t, server)}
			r.sql("CREATE TABLE " + sentinel + " (id int PRIMARY KEY)")
			r.runOn(sharedWorker)
			test(r)
		})
	}
}

func (r *rig) runOn(worker *testbed.Worker) {
	r.Connector = worker.NewConnector(r, r.db.Name, r.db.ConnectorConfig(r, kafka))
	r.Set("topic.creation.default.partitions=3", "topic.creation.default.replication.factor=1")
}

func (r *rig) sql(statements ...string) {
	r.Helper()
	r.db.Exec(r, statements...)
}

// longText is the server's type for it.
func (r *rig) longText() string {
	return map[string]string{"postgres": "text", "mysql": "longtext", "mariadb": "longtext", "sqlserver": "nvarchar(max)"}[r.server]
}

// start takes settings in which SCHEMA and PREFIX stand for the database's.
func (r *rig) start(settings ...string) {
	r.Helper()
	for _, s := range settings {
		r.Set(strings.NewReplacer("SCHEMA", r.db.Schema, "PREFIX", r.db.Name).Replace(s))
	}
	r.Submit()
	r.db.AwaitStreaming(r)
}

// recover starts a connector whose task has failed again, with other settings.
func (r *rig) recover(settings ...string) {
	r.Helper()
	r.Stop()
	r.db.AwaitStopped(r)
	r.Resume(settings...)
	r.db.AwaitStreaming(r)
}

// drain stops the connector once it has published all that was committed.
func (r *rig) drain() {
	r.Helper()
	r.marks++
	r.sql(fmt.Sprintf("INSERT INTO %s VALUES (%d)", sentinel, r.marks))
	r.Await(func() error {
		if !slices.ContainsFunc(kafka.Read(r, r.db.Topic(sentinel)), func(rec *kgo.Record) bool { return string(rec.Key) == fmt.Sprintf(`{"id":%d}`, r.marks) }) {
			return errors.New("the connector has not caught up")
		}
		return nil
	})
	r.Stop()
	r.db.AwaitStopped(r)
}

// consume passes on what the consistent consumer yields.
func (r *rig) consume(each func(tx *trail.Transaction, records []*kgo.Record)) {
	r.Helper()
	consumer, err := trail.Open(r.Context(), trail.Config{
		Source: r.db.TrailSource(), Client: []kgo.Opt{kgo.SeedBrokers(kafka.BootstrapServers())}, FromBeginning: true, ToEnd: true,
	})
	r.Must(err)
	defer consumer.Close()
	for {
		tx, err := consumer.Next(r.Context())
		if errors.Is(err, io.EOF) {
			return
		}
		r.Must(err)
		var records []*kgo.Record
		for change, err := range tx.Changes(r.Context()) {
			if r.Must(err); !strings.HasSuffix(change.Table, sentinel) {
				records = append(records, change.Records...)
			}
		}
		each(tx, records)
	}
}

// An event is one of the ordered dialect, or else only its rows and operation.
type event struct {
	Before, After json.RawMessage
	Op            string
	Source        struct {
		Table, Snapshot string
		LSN             any
		Seq             int
	}
}

func eventOf(t testbed.T, rec *kgo.Record) (e event) {
	t.Helper()
	if rec.Value == nil {
		return event{Op: "tombstone"}
	}
	if err := json.Unmarshal(rec.Value, &e); err != nil {
		t.Fatalf("%v", err)
	}
	return e
}

func (e event) place() string { return fmt.Sprintf("%s %09d", e.Source.LSN, e.Source.Seq) }

// A replica has rows by topic and key.
type replica map[string]string

func (p replica) fold(t testbed.T, records []*kgo.Record) replica {
	t.Helper()
	for _, rec := range records {
		if key, e := rec.Topic+" "+string(rec.Key), eventOf(t, rec); rec.Value == nil {
			delete(p, key)
		} else if e.Op == "" { // of the processor row
			p[key] = string(rec.Value)
		} else {
			p[key] = string(e.After)
		}
	}
	return p
}

func (p replica) differs(want replica) error {
	for _, key := range slices.Concat(slices.Sorted(maps.Keys(p)), slices.Sorted(maps.Keys(want))) {
		if p[key] != want[key] {
			return fmt.Errorf("%s is %.200s, want %.200s", key, cmp.Or(p[key], "missing"), cmp.Or(want[key], "none"))
		}
	}
	return nil
}
