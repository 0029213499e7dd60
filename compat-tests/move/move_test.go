// Package move_test moves and removes connectors among spoor clusters. The moves to
// and from Kafka Connect are in the package takeover.
package move_test

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

// A shop is a database whose table gets the rows 1, 2, 3 and so on.
type shop struct {
	*testing.T
	*testbed.Database
	kafka *testbed.Kafka
	rows  int
}

func newShop(t *testing.T) *shop {
	t.Parallel()
	s := &shop{T: t, kafka: testbed.SharedKafka(t), Database: testbed.SharedPostgres(t).NewDatabase(t)}
	s.Exec(s, "CREATE TABLE item (id int PRIMARY KEY)")
	s.insert()
	return s
}

func (s *shop) newCluster() *testbed.Worker {
	return testbed.StartWorker(s, testbed.WorkerOptions{Properties: s.kafka.WorkerProperties()})
}

func (s *shop) insert() {
	s.rows++
	s.Exec(s, "INSERT INTO item VALUES ($1)", s.rows)
}

func (s *shop) create(w *testbed.Worker) *testbed.Connector {
	c := w.NewConnector(s, s.Name, s.ConnectorConfig())
	c.Submit()
	s.AwaitStreaming(s, s.Name)
	return c
}

// expectEachRowOnce adds one first.
func (s *shop) expectEachRowOnce() {
	s.Helper()
	s.insert()
	for i, r := range s.kafka.AwaitRecords(s, s.Name+".public.item", s.rows) {
		s.mentions(string(r.Key), fmt.Sprintf(`{"id":%d}`, i+1))
	}
}

func (s *shop) mentions(text string, parts ...string) {
	s.Helper()
	if err := testbed.Mentions(text, parts...); err != nil {
		s.Error(err)
	}
}

func (s *shop) epoch(w *testbed.Worker) int64 {
	var reply struct {
		Offsets []struct {
			Offset struct {
				Epoch int64 `json:"spoor_epoch"`
			}
		}
	}
	testbed.Eventually(s, func() error {
		body := w.Do(s, http.MethodGet, "/connectors/"+s.Name+"/offsets", nil).Body
		if err := json.Unmarshal(body, &reply); err != nil || len(reply.Offsets) == 0 || reply.Offsets[0].Offset.Epoch == 0 {
			return fmt.Errorf("no epoch in %s", body)
		}
		return nil
	})
	return reply.Offsets[0].Offset.Epoch
}

// has tells which of the slot and the topics exist.
func (s *shop) has() string {
	var found []string
	if testbed.Query[bool](s, s.Database, "SELECT EXISTS (SELECT FROM pg_replication_slots WHERE slot_name = $1)", s.Name) {
		found = append(found, "slot")
	}
	topics := s.kafka.Topics(s)
	for _, topic := range []string{"__spoor-trail.*", "__spoor-state.*", "*.public.item"} {
		if slices.Contains(topics, strings.Replace(topic, "*", s.Name, 1)) {
			found = append(found, strings.Trim(topic, "_.*"))
		}
	}
	return strings.Join(found, " ")
}

func TestMoves(t *testing.T) {
	s := newShop(t)
	first, second := s.newCluster(), s.newCluster()
	s.create(first)
	s.expectEachRowOnce()
	epoch := s.epoch(first)

	// By then the copy has let the slot go past the original's offset.
	interrupted := first.Move(s, second, s.Name, "--watch=1h")
	interrupted.AwaitLog(s, "Setting the copy to RUNNING")
	s.expectEachRowOnce()
	if err := syscall.Kill(interrupted.PID(), syscall.SIGINT); err != nil {
		t.Fatal(err)
	}
	s.mentions(interrupted.Fails(s), "interrupted", "Handing back", "as before")
	s.expectEachRowOnce()

	first.Move(s, second, s.Name).Succeeds(s)
	s.expectEachRowOnce()
	if now := s.epoch(second); now != epoch {
		t.Errorf("the trail has gone from epoch %d to %d", epoch, now)
	}
	tail := testbed.Launch(s, nil, testbed.SpoorBinary(s), "tail", s.Name, "--from-beginning", "--to-end", "--bootstrap-server", s.kafka.BootstrapServers())
	s.mentions(tail.Succeeds(s), `{"id":2}`, `{"id":3}`, `{"id":4}`)

	// The first cluster still has the offsets, and they are no title to the rest.
	first.Do(s, http.MethodPost, "/connectors", map[string]any{"name": s.Name, "config": s.ConnectorConfig(), "initial_state": "STOPPED"})
	s.mentions(first.CallSettled(s, http.MethodDelete, "/connectors/"+s.Name+"?purge=true", nil).String(), "409", "has since run in group")

	embedded := testbed.StartWorker(s, testbed.WorkerOptions{})
	s.mentions(second.Move(s, embedded, s.Name).Fails(s), "--other-kafka")
	second.Move(s, embedded, s.Name, "--other-kafka").Succeeds(s)
	s.insert()
	testbed.Eventually(s, func() error {
		return testbed.Mentions(embedded.Do(s, http.MethodGet, "/connectors/"+s.Name+"/topics", nil).String(), ".public.item")
	})
	embedded.AwaitLog(s, "The trail starts a new epoch")
}
