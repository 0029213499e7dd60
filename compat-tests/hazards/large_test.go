//go:build large

package hazards

import (
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

var plainBinary = testbed.Shared("the plain binary", func(t testbed.T) *string {
	dir, err := os.MkdirTemp("", "spoor-plain-")
	if err != nil {
		t.Fatalf("%v", err)
	}
	t.Cleanup(func() { _ = os.RemoveAll(dir) })
	path := filepath.Join(dir, "spoor")
	if out, err := exec.Command("go", "build", "-race=false", "-buildvcs=false", "-o", path, "github.com/spoorcdc/spoor/cmd/spoor").CombinedOutput(); err != nil {
		t.Fatalf("build spoor: %v: %s", err, out)
	}
	return &path
})

// newMeasuredRig has servers of its own, so that their gigabytes go with the
// test, and a worker without the race detector, which multiplies its memory.
func newMeasuredRig(t *testing.T) *rig {
	t.Helper()
	if os.Getenv("SPOOR_TEST_BINARY") == "" {
		t.Setenv("SPOOR_TEST_BINARY", *plainBinary(t))
	}
	kafka := testbed.StartKafka(t, testbed.KafkaOptions{})
	return newRig(t, on{postgres: testbed.StartPostgres(t, testbed.PostgresOptions{}), kafka: kafka, worker: startWorker(t, kafka, longSession)})
}

// hasEachRowOnce checks that a topic holds the ids from first to last in order,
// and that those from 1 have at least size bytes.
func (r *rig) hasEachRowOnce(table string, first, last, size int) {
	r.Helper()
	for arrived := 0; arrived <= last-first; arrived = r.count(table) {
		r.awaitCount(table, arrived+1) // only a standstill uses up the patience
		time.Sleep(time.Second)
	}
	r.catchUp()
	next := first
	r.kafka.Scan(r, func(record *kgo.Record) {
		var key struct{ ID int }
		r.Must(json.Unmarshal(record.Key, &key))
		if key.ID != next || next > 0 && len(record.Value) < size {
			r.Fatalf("row %d came with %d bytes, in the place of row %d", key.ID, len(record.Value), next)
		}
		next++
	}, r.topic(table))
	r.Same("the last row", last, next-1)
}

func TestP12FiveMillionRowsInOneTransaction(t *testing.T) {
	const rows = 5_000_000
	r := newMeasuredRig(t)
	r.sql(createItem)
	r.start()
	r.sql(fmt.Sprintf("INSERT INTO item SELECT i, i FROM generate_series(1, %d) i", rows))
	r.hasEachRowOnce("item", 1, rows, 1)
	r.Worker.StayedSmall(r)
}

const largeRow, largeRows = 900_000, 1500

func TestK8LargeRowsInASnapshot(t *testing.T) {
	r := newMeasuredRig(t)
	r.sql(createWide, fmt.Sprintf(insertWide, largeRow, largeRows))
	r.Submit()
	r.hasEachRowOnce("wide", 1, largeRows, largeRow)
	r.Worker.StayedSmall(r)
}

// The stall outlasts the default wal_sender_timeout and every timeout of the Kafka client.
func TestK8LargeRowsWithTheBrokerStalled(t *testing.T) {
	r := newMeasuredRig(t)
	r.sql(createWide)
	r.start()
	sender := r.senderPID()
	r.stallBroker(largeRow, largeRows)
	r.awaitMetric("lag_seconds", 75)
	r.kafka.Brokers[0].Thaw(t)
	r.hasEachRowOnce("wide", 0, largeRows, largeRow)
	r.Same("the process that streams", sender, r.senderPID())
	r.Worker.StayedSmall(r)
}

// The outage outlasts the worker's session, so its tasks stop and start again.
func TestBrokerAwayForLong(t *testing.T) {
	outlastBroker(t, func(r *rig) {
		r.kafka.Brokers[0].Stop(t)
		r.Worker.AwaitLog(t, "Lost the session")
	})
}

func TestK6LossInTheBrokerFailsTheTask(t *testing.T) {
	t.Parallel()
	data := t.TempDir()
	kafka := testbed.StartKafka(t, testbed.KafkaOptions{Settings: map[string]string{"log.dirs": data}})
	r := newRig(t, on{kafka: kafka, worker: startWorker(t, kafka, longSession)})
	r.sql(createItem, "INSERT INTO item VALUES (1, 1)")
	r.start()
	r.catchUp()
	segment := filepath.Join(data, r.topic("item")+"-0", "00000000000000000000.log")
	kept, err := os.Stat(segment)
	r.Must(err)
	r.sql("INSERT INTO item VALUES (2, 2)")
	r.catchUp()

	// As after a power cut, the broker comes back without a record that it had acknowledged.
	kafka.Brokers[0].Kill(t)
	r.Must(os.Truncate(segment, kept.Size()))
	kafka.Brokers[0].Start(t)
	r.sql("INSERT INTO item VALUES (3, 3)")
	r.Fails(r.topic("item"), "has lost records")
}
