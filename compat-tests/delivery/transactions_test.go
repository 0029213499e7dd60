package delivery

import (
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

func TestSmallTransactionsShareAKafkaTransaction(t *testing.T) {
	const transactions, rowsEach = 1000, 3
	r := newRig(t, exactlyOnce)
	r.start(settings{"exactly.once.support": "required"})
	r.stop()
	r.insertMany(transactions, rowsEach)
	r.resume()
	r.expectAllOnce()

	r.expectNoSplit()
	if n := len(r.kafkaTransactions()); n > transactions/2 {
		t.Errorf("a backlog of %d source transactions took %d Kafka transactions", transactions, n)
	}
}

func (r *rig) expectNoSplit() {
	r.Helper()
	for _, id := range r.kafkaTransactions() {
		if !slices.ContainsFunc(r.committed, func(ids []int) bool { return ids[len(ids)-1] == id }) {
			r.Errorf("a Kafka transaction ends at row %d, inside a source transaction", id)
		}
	}
}

func TestATransactionIsAllOrNothingAcrossAKill(t *testing.T) { killInside(newRig(t, exactlyOnce)) }

func killInside(r *rig) {
	r.start(nil)
	r.stallInside()
	r.kill()
	if got := runs(r.published()); got != "[1-2]" {
		r.Errorf("after the kill the topic has the rows %s", got)
	}
	r.link.Resume()
	r.worker.Start(r)
	r.expectAllOnce()
	r.expectNoSplit()
}

func TestAKillRepeatsRecordsAtLeastOnceButNotInTheTrail(t *testing.T) {
	r := newRig(t, atLeastOnce)
	r.start(nil)
	// A crash leaves the trail ahead of the offset. So does putting an older one back.
	r.stop()
	stored := r.kafka.Read(r, r.properties["offset.storage.topic"])
	r.reconfigure(settings{"lsn.flush.mode": "manual"})
	r.insertMany(3, 2)
	r.expectWholeTrail()
	r.kill()
	last := stored[len(stored)-1]
	r.store("offset", string(last.Key), last.Value)

	r.worker.Start(r)
	r.insert(1)
	if got := runs(r.awaitLastRow()); got != "[1-8 3-9]" {
		t.Errorf("the topic has the rows %s", got)
	}
	r.expectWholeTrail()
}

func TestAnUnfinishedTransactionIsAborted(t *testing.T) {
	t.Parallel()
	for name, test := range map[string]func(*rig){"by a stop": stopInside, "by a pause": pauseInside, "by SIGTERM": terminateInside, "by a lost connection": cutInside} {
		t.Run(name, func(t *testing.T) { test(newRig(t, exactlyOnce)) })
	}
}

// interruptInside expects an abort long before the transaction's timeout, which is
// several times [testbed.Patience].
func interruptInside(r *rig, interrupt, goOn func()) {
	r.start(nil)
	r.stallInside()
	interrupt()
	r.expectNothingOfLastTransaction()
	r.link.Resume()
	goOn()
	r.expectAllOnce()
}

func stopInside(r *rig)  { interruptInside(r, r.stop, r.resume) }
func pauseInside(r *rig) { interruptInside(r, r.pause, r.resume) }

func terminateInside(r *rig) {
	interruptInside(r, func() { r.worker.Stop(r) }, func() { r.worker.Start(r) })
}

func cutInside(r *rig) {
	interruptInside(r, func() { r.link.StallAfter(0); r.link.Cut() }, func() {})
}

func TestBoundaryInterval(t *testing.T) {
	r := newRig(t, exactlyOnce)
	r.start(settings{"transaction.boundary": "interval", "transaction.boundary.interval.ms": "100"})
	r.reconfigure(settings{"transaction.boundary.interval.ms": "3600000"})

	// A pause and a stop each commit what is whole.
	for _, end := range []func(){r.pause, r.stop} {
		r.db.AwaitStreaming(r, r.db.Name)
		r.worker.AwaitState(r, "shop", "RUNNING")
		before, _ := r.ends()
		for n := range int64(3) {
			r.insert(1)
			testbed.Eventually(r, func() error {
				if written, stable := r.ends(); written != before+n+1 || stable != before {
					return fmt.Errorf("the topic ends at %d and is stable up to %d, want %d and %d", written, stable, before+n+1, before)
				}
				return nil
			})
		}
		end()
		r.expectEachRowOnce()
		r.resume()
	}
	if got := runs(r.kafkaTransactions()); got != "[1-2 5 8]" {
		t.Errorf("Kafka transactions end at the rows %s", got)
	}
}

func TestK3ASourceTransactionIsSplitBeforeTheTimeout(t *testing.T) {
	r := newRig(t, exactlyOnce)
	r.start(settings{"producer.override.transaction.timeout.ms": "6000"})
	const warning = "is committed in part"
	r.expectMetric("transaction_splits_total", 0)
	r.link.StallAfter(45_000)
	r.insert(3000)
	r.worker.AwaitLog(r, warning)
	r.kafka.AwaitRecords(r, r.topic(), 3)
	if splits := r.metric("shop", "transaction_splits_total"); splits < 1 {
		t.Errorf("%v splits are counted", splits)
	}
	if o := r.offset(); o["spoor_ordinal"] == nil {
		t.Errorf("the offset does not count the published part: %s", o)
	}
	r.expectTrail("load [1]", "[2]")

	r.kill()
	r.link.Resume()
	r.worker.Start(r)
	r.expectAllOnce()
}

func TestK3ASnapshotIsCommittedAsItGoes(t *testing.T) {
	const rows = 16_000
	r := newRig(t, exactlyOnce)
	r.insert(rows - 1)
	r.link.StallAfter(rows * 15) // about three quarters of them
	r.submit(nil)
	r.kafka.AwaitRecords(r, r.topic(), 1)
	if n := len(r.published()); n >= rows {
		t.Fatalf("the stall came too late: %d rows are published", n)
	}
	r.expectTrail()
	r.link.Resume()
	r.expectEachRowOnce()
	r.expectTrail(fmt.Sprintf("load [1-%d]", rows))
	r.expectMetric("transaction_splits_total", 0)
}

func TestAConnectorsOwnOffsetTopic(t *testing.T) {
	inBothModes(t, func(r *rig) {
		own := r.db.Name + "-offsets"
		r.start(settings{"offsets.storage.topic": own})
		r.stop()
		last := func(topic string) string {
			records := r.kafka.AwaitRecords(r, topic, 1)
			return string(records[len(records)-1].Value)
		}
		if stored, copied := last(own), last(r.properties["offset.storage.topic"]); stored != copied {
			r.Errorf("its topic has the offset %s, and the worker's %s", stored, copied)
		}

		// The copy must not count while the connector's own topic has an offset.
		r.store("offset", fmt.Sprintf(`["shop",{"server":%q}]`, r.db.Name), []byte(`{"lsn":1}`))
		r.resume()
		r.expectAllOnce()

		r.stop()
		r.worker.Do(r, http.MethodDelete, "/connectors/shop/offsets", nil)
		r.resume()
		r.expectTrail("load [1]", "[2]", "[3]", "new epoch load [1-3]")
	})
}
