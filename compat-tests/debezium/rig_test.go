//go:build large

package debezium

import (
	"maps"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

const createItem = "CREATE TABLE item (id int PRIMARY KEY, note text)"

type settings = map[string]string

func TestMain(m *testing.M) { testbed.Main(m) }

func workerOptions(t *testing.T, extra settings) testbed.WorkerOptions {
	properties := testbed.SharedKafka(t).WorkerProperties()
	properties["key.converter.schemas.enable"], properties["value.converter.schemas.enable"] = "false", "false"
	maps.Copy(properties, extra)
	return testbed.WorkerOptions{Implementation: testbed.Connect, Properties: properties}
}

// A rig is a PostgreSQL database, and a connector for it that has its name.
type rig struct {
	*testing.T
	*testbed.Connector
	db *testbed.Database
}

func newRig(t *testing.T, worker *testbed.Worker, server *testbed.Postgres, sql string) *rig {
	db := server.NewDatabase(t)
	db.Exec(t, sql)
	return &rig{t, worker.NewConnector(t, db.Name, db.ConnectorConfig()), db}
}

func (r *rig) start(settings ...string) {
	r.Helper()
	r.Submit(settings...)
	r.db.AwaitStreaming(r, r.db.Name)
}

func (r *rig) topic(table string) string { return r.db.Name + ".public." + table }

// through waits for a record that has the text, and returns all of the table's.
func (r *rig) through(table, text string) (records []*kgo.Record) {
	r.Helper()
	r.Await(func() error {
		records = testbed.SharedKafka(r).Read(r, r.topic(table))
		return testbed.Mentions(values(records), text)
	})
	return records
}

func values(records []*kgo.Record) string {
	var text strings.Builder
	for _, record := range records {
		text.Write(record.Value)
	}
	return text.String()
}

func (r *rig) logEnd() int64 {
	return testbed.Query[int64](r, r.db, "SELECT (pg_current_wal_flush_lsn() - '0/0')::bigint")
}

// awaitConfirmed waits until the slot has moved beyond a position.
func (r *rig) awaitConfirmed(beyond int64) {
	r.Helper()
	r.db.Await(r, "SELECT confirmed_flush_lsn - '0/0' > $1 FROM pg_replication_slots WHERE slot_name = $2", beyond, r.db.Name)
}
