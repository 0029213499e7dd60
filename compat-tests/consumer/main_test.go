package consumer

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
	"github.com/spoorcdc/spoor/offsets/trail"
)

// The values of exactly.once.source.support.
var modes = map[string]string{"at least once": "disabled", "exactly once": "enabled"}

// All tests share a broker, and most a worker for each mode.
var (
	kafka   *testbed.Kafka
	workers = map[string]*testbed.Worker{}
)

func TestMain(m *testing.M) {
	testbed.Suite(m, 8, func(t testbed.T) {
		kafka = testbed.StartKafka(t, testbed.KafkaOptions{Settings: map[string]string{"log.cleaner.backoff.ms": "200"}})
		for _, mode := range modes {
			workers[mode] = testbed.StartWorker(t, testbed.WorkerOptions{Properties: workerProperties(mode)})
		}
	})
}

func workerProperties(mode string) map[string]string {
	properties := kafka.SchemalessProperties()
	properties["exactly.once.source.support"], properties["session.timeout.ms"] = mode, "30000"
	return properties
}

// A shop is a database with tables a and b, and a connector for it.
type shop struct {
	testbed.Test
	mode   string
	db     *testbed.Database
	worker *testbed.Worker
}

func inBothModes(t *testing.T, test func(*shop)) {
	t.Parallel()
	for name, mode := range modes {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := &shop{testbed.Test{T: t}, mode, testbed.SharedPostgres(t).NewDatabase(t), workers[mode]}
			s.exec("CREATE TABLE a (id int PRIMARY KEY, n int DEFAULT 0); CREATE TABLE b (LIKE a INCLUDING ALL)")
			test(s)
		})
	}
}

func (s *shop) exec(transactions ...string) {
	s.Helper()
	for _, sql := range transactions {
		s.db.Exec(s, sql)
	}
}

func (s *shop) topic(table string) string { return s.db.Name + ".public." + table }

func (s *shop) route(suffix string) string { return "/connectors/" + s.db.Name + suffix }

// create makes a connector whose topics have four partitions.
func (s *shop) create(extra map[string]string) {
	s.Helper()
	config := s.db.ConnectorConfig()
	config["topic.creation.default.partitions"], config["topic.creation.default.replication.factor"] = "4", "1"
	maps.Copy(config, extra)
	s.worker.Create(s, s.db.Name, config)
	s.Cleanup(func() { _, _ = s.worker.Try("DELETE", s.route(""), nil) }) // the test has its verdict
}

func (s *shop) stream(extra map[string]string) {
	s.Helper()
	s.create(extra)
	s.db.AwaitStreaming(s, s.db.Name)
}

func (s *shop) stop() {
	s.Helper()
	s.worker.Do(s, "PUT", s.route("/stop"), nil)
	s.worker.AwaitState(s, s.db.Name, "STOPPED")
	s.db.Await(s, "SELECT NOT active FROM pg_replication_slots WHERE slot_name = $1", s.db.Name)
}

func (s *shop) resume() { s.worker.Do(s, "PUT", s.route("/resume"), nil) }

// expire removes all that a topic has now.
func (s *shop) expire(topic string) {
	s.Helper()
	admin := kafka.Admin(s)
	ends, err := admin.ListEndOffsets(s.Context(), topic)
	s.Must(err)
	responses, err := admin.DeleteRecords(s.Context(), ends.Offsets())
	s.Must(errors.Join(err, responses.Error()))
}

// A reader is a consumer that does not wait for ever.
type reader struct {
	*shop
	*trail.Consumer
	ctx context.Context
}

var fromBeginning = trail.Config{FromBeginning: true}

func (s *shop) open(config trail.Config) reader {
	s.Helper()
	ctx, cancel := context.WithTimeout(s.Context(), 3*testbed.Patience)
	s.Cleanup(cancel)
	config.Source, config.Client = s.db.Name, []kgo.Opt{kgo.SeedBrokers(kafka.BootstrapServers())}
	c, err := trail.Open(ctx, config)
	s.Must(err)
	s.Cleanup(c.Close)
	return reader{s, c, ctx}
}

type row struct{ ID, N int }

// An event is a record, decoded. A tombstone's Op is "-", and a flattened row has none.
type event struct {
	Key   row
	Op    string
	After row
}

func decode(r *kgo.Record) (e event, err error) {
	if r.Value == nil {
		e.Op = "-"
	} else {
		err = json.Unmarshal(r.Value, &e)
	}
	return e, errors.Join(err, json.Unmarshal(r.Key, &e.Key))
}

// read describes the next transaction's changes, as in "a.c(c1) b.d(d2 -2)":
// table and operation, and each record's operation and id.
func (r reader) read() (*trail.Transaction, string, error) {
	tx, err := r.Next(r.ctx)
	if err != nil {
		return nil, "", err
	}
	var changes []string
	for c, err := range tx.Changes(r.ctx) {
		if err != nil {
			return nil, "", err
		}
		var records []string
		for _, record := range c.Records {
			e, err := decode(record)
			if err != nil {
				return nil, "", err
			}
			records = append(records, fmt.Sprint(e.Op, e.Key.ID))
		}
		changes = append(changes, fmt.Sprintf("%s.%s(%s)", strings.TrimPrefix(c.Table, "public."), c.Op, strings.Join(records, " ")))
	}
	return tx, strings.Join(changes, " "), nil
}

// expect returns the last of the transactions.
func (r reader) expect(transactions ...string) (tx *trail.Transaction) {
	r.Helper()
	for _, want := range transactions {
		var got string
		var err error
		if tx, got, err = r.read(); got != want || err != nil {
			r.Fatalf("got %q, %v\nwant %q", got, err, want)
		}
	}
	return tx
}

func (r reader) expectError(want error, text string) {
	r.Helper()
	if _, got, err := r.read(); !errors.Is(err, want) || !strings.Contains(err.Error(), text) {
		r.Fatalf("got %q, %v; want %v with %q", got, err, want, text)
	}
}

func (r reader) expectEnd() {
	r.Helper()
	r.expectError(io.EOF, "")
}
