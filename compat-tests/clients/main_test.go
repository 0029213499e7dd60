package clients

import (
	"testing"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

const postgresClass = "io.debezium.connector.postgresql.PostgresConnector"

// A shop is a database with one row, and a worker that has no connector yet.
type shop struct {
	*testbed.Worker
	*testbed.Connector
	db *testbed.Database
	// config has a number and a boolean without quotes, as tools send them.
	config map[string]any
}

// newShop runs the worker on its embedded broker.
func newShop(t *testing.T) *shop {
	t.Helper()
	s := &shop{Worker: testbed.StartWorker(t, testbed.WorkerOptions{}), db: testbed.SharedPostgres(t).NewDatabase(t), config: map[string]any{}}
	s.Connector = s.NewConnector(t, "shop", nil)
	s.db.Exec(t, `CREATE TABLE item (id int PRIMARY KEY, note text); INSERT INTO item VALUES (1, '')`)
	for key, value := range s.db.ConnectorConfig() {
		s.config[key] = value
	}
	s.config["database.port"], s.config["tombstones.on.delete"] = s.db.Server.Port(), false
	return s
}

func (s *shop) topic() string { return s.db.Name + ".public.item" }

// fail makes a connector's task fail, on a row that no broker takes.
func (s *shop) fail(t *testing.T, name string) {
	t.Helper()
	s.db.Exec(t, `INSERT INTO item VALUES (2, repeat('x', 2000000))`)
	s.AwaitState(t, name, "FAILED")
}

func same[V comparable](t *testing.T, what string, want, got V) {
	t.Helper()
	if got != want {
		t.Errorf("%s: got %v, want %v", what, got, want)
	}
}
