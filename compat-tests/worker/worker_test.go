// Package worker_test puts spoor's worker, as a process on a real broker,
// through what happens to workers in operation.
package worker_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

// quickSessions lets the tests outwait a dead worker in little time.
var quickSessions = testbed.KafkaOptions{Settings: map[string]string{"group.min.session.timeout.ms": "1000"}}

// A shop is a database with one table, and a cluster to capture it.
type shop struct {
	*testing.T
	kafka      *testbed.Kafka
	db         *testbed.Database
	properties map[string]string
	rows       int
}

func newShop(t *testing.T, kafka *testbed.Kafka) *shop {
	s := &shop{T: t, kafka: kafka, db: testbed.SharedPostgres(t).NewDatabase(t), properties: kafka.WorkerProperties()}
	s.properties["session.timeout.ms"], s.properties["heartbeat.interval.ms"] = "4000", "500"
	s.db.Exec(t, "CREATE TABLE item (id int PRIMARY KEY)")
	s.insert()
	return s
}

func (s *shop) topic() string { return s.db.Name + ".public.item" }

func (s *shop) insert() {
	s.rows++
	s.db.Exec(s, "INSERT INTO item VALUES ($1)", s.rows)
}

func (s *shop) startWorker() *testbed.Worker {
	return testbed.StartWorker(s, testbed.WorkerOptions{Properties: s.properties})
}

// capture creates the connector, and waits for its snapshot and one change.
func (s *shop) capture(w *testbed.Worker) {
	w.Create(s, "shop", s.db.ConnectorConfig())
	s.db.AwaitStreaming(s, s.db.Name)
	s.insert()
	s.expectEachRowOnce()
}

// expectEachRowOnce waits for the last row, and also shows that only the first
// came from a snapshot.
func (s *shop) expectEachRowOnce() {
	s.Helper()
	records := s.kafka.AwaitRecords(s, s.topic(), s.rows)
	for i, r := range records {
		op := `"op":"c"`
		if i == 0 {
			op = `"op":"r"`
		}
		if !strings.Contains(string(r.Value), fmt.Sprintf(`"after":{"id":%d}`, i+1)) || !strings.Contains(string(r.Value), op) {
			s.Fatalf("record %d of %d is %s", i+1, len(records), r.Value)
		}
	}
}

// awaitOffsetOfLastRow waits until a crash would repeat nothing.
func (s *shop) awaitOffsetOfLastRow(w *testbed.Worker) {
	tx := testbed.Query[string](s, s.db, "SELECT xmin::text FROM item WHERE id = $1", s.rows)
	s.awaitReply(w, "/connectors/shop/offsets", `"txId":`+tx)
}

func (s *shop) awaitReply(w *testbed.Worker, path string, parts ...string) {
	s.Helper()
	testbed.Eventually(s, func() error {
		reply := w.Call(s, http.MethodGet, path, nil)
		for _, part := range parts {
			if !strings.Contains(string(reply.Body), part) {
				return fmt.Errorf("GET %s lacks %s: %s", path, part, reply)
			}
		}
		return nil
	})
}

func (s *shop) awaitOwner(w *testbed.Worker) {
	s.Helper()
	s.awaitReply(w, "/connectors/shop/tasks/0/status", `"state":"RUNNING","worker_id":"`+strings.TrimPrefix(w.URL, "http://")+`"`)
}

func (s *shop) expectExit(w *testbed.Worker, message string) {
	s.Helper()
	if state := w.Wait(s); state.ExitCode() != 1 || !strings.Contains(w.Log(), message) {
		s.Errorf("the worker ended with %v, want status 1 and %q", state, message)
	}
}

// TestOnOneBroker shares a broker with settings of its own among its parts.
func TestOnOneBroker(t *testing.T) {
	kafka := testbed.StartKafka(t, quickSessions)
	t.Run("up", func(t *testing.T) {
		for name, test := range map[string]func(*shop){
			"kill and back":       killAndBack,
			"clean stop":          cleanStop,
			"standby":             standbyTakesOver,
			"bad internal topics": badInternalTopics,
			"metrics":             metrics,
			"saved files":         savedFiles,
		} {
			t.Run(name, func(t *testing.T) {
				t.Parallel()
				test(newShop(t, kafka))
			})
		}
	})
	t.Run("broker away", func(t *testing.T) { brokerAway(newShop(t, kafka)) })
}
