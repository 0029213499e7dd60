//go:build large

package faults

import (
	"context"
	"flag"
	"fmt"
	"math/rand/v2"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

const replicatedPartitions = 4

var replicatorKills = flag.Int("replicator-kills", 0, "kills of the replicator in each delivery mode; by default a sixth of -faults")

// TestReplicator kills a worker while it copies numbered records, some of them
// aborted. Both modes run side by side, between two clusters.
func TestReplicator(t *testing.T) {
	seed, kills := uint64(max(*seedFlag, 0)), *replicatorKills
	for *seedFlag == 0 && seed == 0 {
		seed = uint64(rand.Uint32())
	}
	if kills == 0 {
		kills = max(*faultCount/6, 1)
	}
	t.Logf("seed %d", seed)
	from := testbed.StartKafka(t, testbed.KafkaOptions{})
	to := testbed.StartKafka(t, testbed.KafkaOptions{Settings: map[string]string{"group.min.session.timeout.ms": millis(sessionTimeout)}})
	for lane, mode := range []string{"disabled", "enabled"} {
		t.Run("exactly once "+mode, func(t *testing.T) {
			t.Parallel()
			topic, random := testbed.UniqueName("numbers"), randomOf(seed, lane)
			_, err := from.Admin(t).CreateTopic(context.Background(), replicatedPartitions, 1, nil, topic)
			testbed.Must(t, err)
			properties := to.WorkerProperties()
			properties["exactly.once.source.support"], properties["session.timeout.ms"] = mode, millis(3*sessionTimeout)
			properties["heartbeat.interval.ms"] = millis(sessionTimeout / 4)
			worker := testbed.StartWorker(t, testbed.WorkerOptions{Properties: properties})
			c := worker.NewConnector(t, topic, map[string]string{
				"connector.class": "Replicator", "source.cluster.bootstrap.servers": from.BootstrapServers(), "topics": topic, "tasks.max": "2",
			})
			c.Submit()

			finish := writeNumbers(t, from, topic)
			for range kills {
				before := to.Count(t, topic)
				c.Await(func() error {
					if to.Count(t, topic) < before+100 {
						return fmt.Errorf("the copy stands near %d", before)
					}
					return nil
				})
				time.Sleep(time.Duration(random.Int64N(int64(300 * time.Millisecond))))
				worker.Kill(t)
				worker.Start(t)
			}
			written := finish()
			c.Await(func() error {
				_, err := auditNumbers(t, to, topic, written)
				return err
			})
			c.Stop()
			repeats, err := auditNumbers(t, to, topic, written)
			if err != nil || mode == "enabled" && repeats > 0 {
				t.Errorf("%d records are repeated: %v", repeats, err)
			}
			t.Logf("%d kills, %d records, %d repeated", kills, written*replicatedPartitions, repeats)
		})
	}
}

// writeNumbers counts in each partition, until finish tells how far it has come.
// Every fifth transaction is aborted.
func writeNumbers(t *testing.T, kafka *testbed.Kafka, topic string) (finish func() int) {
	const perTransaction, most = 10, 1_000_000
	client := kafka.Client(t, kgo.TransactionalID(topic), kgo.TransactionTimeout(5*time.Minute), kgo.RecordPartitioner(kgo.ManualPartitioner()))
	writing, stop := context.WithCancel(context.Background())
	written, done := 0, make(chan error, 1)
	go func() {
		var err error
		for round := 1; err == nil && writing.Err() == nil && written < most; round++ {
			commit := round%5 != 0
			var records []*kgo.Record
			for i := range perTransaction * replicatedPartitions {
				records = append(records, &kgo.Record{Topic: topic, Partition: int32(i / perTransaction), Value: []byte("aborted")})
				if commit {
					records[i].Value = fmt.Append(nil, written+i%perTransaction)
				}
			}
			if err = client.BeginTransaction(); err == nil {
				err = client.ProduceSync(context.Background(), records...).FirstErr()
			}
			if err == nil {
				err = client.EndTransaction(context.Background(), kgo.TransactionEndTry(commit))
			}
			if time.Sleep(10 * time.Millisecond); commit {
				written += perTransaction
			}
		}
		done <- err
	}()
	finish = sync.OnceValue(func() int {
		stop()
		if err := <-done; err != nil {
			t.Errorf("write the source's records: %v", err)
		}
		return written
	})
	t.Cleanup(func() { finish() })
	return finish
}

// auditNumbers fails at once for a gap or an aborted record. Its error says that the copy is behind.
func auditNumbers(t *testing.T, kafka *testbed.Kafka, topic string, written int) (repeats int, _ error) {
	var next [replicatedPartitions]int
	kafka.Scan(t, func(r *kgo.Record) {
		switch n, err := strconv.Atoi(string(r.Value)); {
		case err != nil || n > next[r.Partition]:
			t.Fatalf("partition %d has %q at offset %d, where %d is due", r.Partition, r.Value, r.Offset, next[r.Partition])
		case n < next[r.Partition]:
			repeats++
		default:
			next[r.Partition]++
		}
	}, topic)
	for partition, n := range next {
		if n != written {
			return repeats, fmt.Errorf("partition %d has %d of %d records", partition, n, written)
		}
	}
	return repeats, nil
}
