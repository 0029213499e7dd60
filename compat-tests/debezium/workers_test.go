//go:build large

package debezium

import (
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

var exactlyOnce = settings{"exactly.once.source.support": "enabled"}

func TestAKillLeavesPartOfATransaction(t *testing.T) {
	t.Parallel()
	const rows = 300_000
	kafka := testbed.SharedKafka(t)
	options := workerOptions(t, exactlyOnce)
	options.WithFileSink = true
	worker := testbed.StartWorker(t, options)
	t.Run("sink", func(t *testing.T) { sinkReadsAbortedRecords(t, worker) }) // here, to share the worker

	r := newRig(t, worker, testbed.SharedPostgres(t), createItem)
	r.start("exactly.once.support=required")
	r.db.Exec(t, "INSERT INTO item SELECT generate_series(1, $1::int)", rows)
	kafka.AwaitRecords(t, r.topic("item"), 1)
	r.Worker.Kill(t)
	if got := len(kafka.Read(t, r.topic("item"))); got >= rows {
		t.Errorf("a consumer that reads committed has %d of %d rows", got, rows)
	}

	// Fencing across a move, and ACLs, rely on spoor's having the same ids.
	group := options.Properties["group.id"]
	listed, err := kafka.Admin(t).ListTransactions(t.Context(), nil, nil)
	if ids := listed.TransactionalIDs(); !slices.Contains(ids, "connect-cluster-"+group) || !slices.Contains(ids, group+"-"+r.db.Name+"-0") {
		t.Errorf("the transactional ids are %q, %v", ids, err)
	}
}

func sinkReadsAbortedRecords(t *testing.T, worker *testbed.Worker) {
	const topic = "aborted"
	producer := testbed.SharedKafka(t).Client(t, kgo.TransactionalID(topic), kgo.DefaultProduceTopic(topic), kgo.AllowAutoTopicCreation())
	err := errors.Join(producer.BeginTransaction(),
		producer.ProduceSync(t.Context(), kgo.StringRecord("never committed")).FirstErr(),
		producer.EndTransaction(t.Context(), kgo.TryAbort))
	if err != nil {
		t.Fatal(err)
	}
	file := filepath.Join(t.TempDir(), "sink")
	sink := worker.NewConnector(t, topic, settings{
		"connector.class": "FileStreamSink", "topics": topic, "file": file, "value.converter": "org.apache.kafka.connect.storage.StringConverter",
	})
	sink.Submit()
	sink.Await(func() error {
		text, err := os.ReadFile(file)
		return errors.Join(err, testbed.Mentions(string(text), "never committed"))
	})
}

func TestAKilledSnapshotRepeatsRowsAndLosesDeletes(t *testing.T) {
	t.Parallel()
	r := newRig(t, testbed.StartWorker(t, workerOptions(t, exactlyOnce)), testbed.SharedPostgres(t),
		createItem+"; INSERT INTO item SELECT generate_series(1, 100); CREATE TABLE later (id int PRIMARY KEY); INSERT INTO later VALUES (1)")
	gate := r.db.Connect(t)
	if _, err := gate.Exec(t.Context(), "SELECT pg_advisory_lock(1)"); err != nil {
		t.Fatal(err)
	}
	r.Submit("exactly.once.support=required", "table.include.list=public.item,public.later", "snapshot.select.statement.overrides=public.later",
		"snapshot.select.statement.overrides.public.later=SELECT id FROM later, pg_advisory_xact_lock_shared(1)")
	r.through("item", `"id":50,`)
	r.Worker.Kill(t)

	r.db.Exec(t, "DELETE FROM item WHERE id <= 5")
	if err := gate.Close(t.Context()); err != nil {
		t.Fatal(err)
	}
	r.Worker.Start(t)
	r.through("later", `"id":1`)
	r.db.AwaitStreaming(t, r.db.Name)
	r.db.Exec(t, "INSERT INTO item VALUES (0, 'the-end')")
	all := values(r.through("item", "the-end"))
	if kept, deleted := strings.Count(all, `"id":50,`), strings.Count(all, `"id":5,`); kept != 2 || deleted != 1 || strings.Contains(all, `"op":"d"`) {
		t.Errorf("a row that stays has %d events, and one that was deleted has %d; want two reads, and one read with no delete", kept, deleted)
	}
}

// It runs alone, since Java collects its garbage for long before it gives up.
func TestASnapshotOfLargeRowsRunsOutOfMemory(t *testing.T) {
	worker := testbed.StartWorker(t, workerOptions(t, nil))
	r := newRig(t, worker, testbed.SharedPostgres(t), createItem+"; INSERT INTO item SELECT generate_series(1, 1500), repeat('x', 900000)")
	r.Submit()
	// The testbed gives it a heap of 1 GB.
	testbed.EventuallyWithin(t, 3*testbed.Patience, func() error { return testbed.Mentions(worker.Log(), "OutOfMemoryError") })
}

func TestTheTaskOfAStoppedWorkerWaitsFiveMinutes(t *testing.T) {
	t.Parallel()
	options := workerOptions(t, nil)
	delete(options.Properties, "scheduled.rebalance.max.delay.ms")
	leader, other := testbed.StartWorker(t, options), testbed.StartWorker(t, options)
	var orphan *rig
	for range 2 { // one task for each worker
		r := newRig(t, leader, testbed.SharedPostgres(t), createItem)
		if r.start(); leader.AwaitState(t, r.db.Name, "RUNNING").Tasks[0].WorkerID == other.Address() {
			orphan = r
		}
	}
	if orphan == nil {
		t.Fatal("the leader has both tasks")
	}
	other.Stop(t)
	leader.AwaitLog(t, "with rebalance delay: 300000")
	orphan.db.Await(t, "SELECT NOT active FROM pg_replication_slots WHERE slot_name = $1", orphan.db.Name)
	if task := leader.Status(t, orphan.db.Name).Tasks[0]; task.WorkerID != other.Address() {
		t.Errorf("another worker has the task: %+v", task)
	}
}
