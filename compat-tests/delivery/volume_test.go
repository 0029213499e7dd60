//go:build large

package delivery

import (
	"fmt"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

func TestAHugeTransactionPassesInConstantMemory(t *testing.T) {
	const rows, patience = 5_000_000, 20 * time.Minute
	r := newRigOn(t, testbed.StartKafka(t, testbed.KafkaOptions{Settings: settings{"transaction.max.timeout.ms": "3600000"}}), exactlyOnce)
	r.config = r.db.ConnectorConfig() // past the link
	r.worker = testbed.StartWorker(r, testbed.WorkerOptions{Properties: r.properties, WithoutRaceDetector: true})
	r.config["producer.override.compression.type"], r.config["producer.override.transaction.timeout.ms"] = "lz4", "3600000"
	r.worker.Create(r, "shop", r.config)
	r.expectEachRowOnce()

	r.db.Exec(r, "INSERT INTO item SELECT generate_series(2, $1::int + 1)", rows)
	testbed.EventuallyWithin(r, patience, func() error {
		if written, stable := r.ends(); stable <= 2 {
			return fmt.Errorf("%d records are written, and not committed", written)
		}
		return nil
	})
	r.expectMetric("transaction_splits_total", 0)
	r.expectMetric("retries_total", 0)
	r.worker.StayedSmall(t)

	// After the snapshot's row and its marker, with no other marker in between.
	next := 1
	r.kafka.Scan(r, func(record *kgo.Record) {
		if id := r.idOf(record); id != next || id > 1 && record.Offset != int64(id) {
			t.Fatalf("offset %d has row %d, want row %d", record.Offset, id, next)
		}
		next++
	}, r.topic())
	if next != rows+2 {
		t.Errorf("the topic ends before row %d", next)
	}
	r.expectTrail("load [1]", fmt.Sprintf("[2-%d]", rows+1))
}
