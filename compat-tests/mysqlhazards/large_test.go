//go:build large

package mysqlhazards

import (
	"encoding/json"
	"fmt"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
	"github.com/spoorcdc/spoor/connectors/mysql/localmysql"
)

// newMeasuredRig has a server of its own, so that its gigabytes go with the test,
// and a worker without the race detector, which multiplies its memory.
func newMeasuredRig(t *testing.T, server testbed.MySQLOptions) *rig {
	t.Helper()
	options := workerOptions(longSession)
	options.WithoutRaceDetector = true
	r := newRig(t, testbed.StartMySQL(t, server), testbed.StartWorker(t, options))
	if r.db.Server.IsMariaDB() {
		r.sql("INSTALL SONAME 'ha_blackhole'")
	}
	r.sql(createDigits)
	return r
}

func TestM12FiveMillionRowsInOneTransaction(t *testing.T) {
	const rows = 5_000_000
	for name, server := range map[string]testbed.MySQLOptions{
		"plain":      {Version: mysqlVersion(), GTID: true},
		"compressed": {Version: mysqlVersion(), GTID: true, Settings: map[string]string{"binlog_transaction_compression": "ON"}},
		"MariaDB":    {Version: localmysql.MariaDB},
	} {
		t.Run(name, func(t *testing.T) {
			r := newMeasuredRig(t, server)
			// The engine stores nothing, and the binlog has the rows all the same.
			r.sql(createItem+" ENGINE BLACKHOLE", "CREATE TABLE n (i int PRIMARY KEY); INSERT INTO n SELECT i FROM "+thousand+" x")
			r.start()
			file, position := r.db.Server.Position(r)
			r.sql("INSERT INTO item SELECT d.i * 1000000 + a.i * 1000 + b.i, 0 FROM digit d, n a, n b WHERE d.i < 5")
			if name == "compressed" {
				r.hasLogged(file, position, "Transaction_payload")
			}
			for arrived := int64(0); arrived < rows; time.Sleep(time.Second) {
				before := arrived
				r.Await(func() error { // only a standstill uses up the patience
					if arrived = kafka.Count(r, r.topic("item")); arrived == before {
						return fmt.Errorf("%d rows have arrived", arrived)
					}
					return nil
				})
			}
			r.Worker.StayedSmall(r)
			r.stop()
			seen, count := make([]bool, rows), 0
			kafka.Scan(r, func(record *kgo.Record) {
				var key row
				if err := json.Unmarshal(record.Key, &key); err != nil || seen[key.ID] {
					r.Fatalf("key %s is wrong or repeated: %v", record.Key, err)
				}
				seen[key.ID] = true
				count++
			}, r.topic("item"))
			r.Same("the number of rows", rows, count)
		})
	}
}
