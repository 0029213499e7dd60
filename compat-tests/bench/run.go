package main

import (
	"context"
	"net/http"
	"slices"
	"syscall"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

type bench struct {
	options
	kafka *testbed.Kafka
	admin *kadm.Client
	// Each starts with the first workload that needs it.
	postgres *testbed.Postgres
	mysql    *testbed.MySQL
}

// A database has the table of orders. A connector's name is also its topic prefix.
type database interface {
	load(t testbed.T, rows backlog, perTransaction int64)
	topic(connector string) string
	settings(t testbed.T, connector string) settings
	awaitReading(t testbed.T, connector string)
	// awaitGone waits until the server has let go of a connector that is stopped.
	awaitGone(t testbed.T, connector string)
	// markEnd returns a wait until spoor has delivered all that is logged by now.
	markEnd(t testbed.T) func(*contender)
	// forget drops what the server keeps for a connector.
	forget(t testbed.T, connector string)
}

// A contender is an arm at work on one workload. While another runs, its
// connector is stopped and its process idles, so a JVM stays warm.
type contender struct {
	arm
	worker *testbed.Worker
	db     database
	// All connectors' names have one length, so that the payloads do too.
	connector string
	// partitions is the number that its topic gets, if not 1.
	partitions int32
}

func (c *contender) topic() string { return c.db.topic(c.connector) + c.topicSuffix }

// run returns the measured runs by the name of their arm.
func (b *bench) run(t testbed.T, w workload) map[string][]result {
	var db database
	if w.mysql {
		db = b.newMySQL(t)
	} else {
		db = b.newPostgres(t)
	}
	contenders := b.start(t, db, slices.DeleteFunc(slices.Clone(b.arms), func(a arm) bool { return a.delayOnly }))
	rows := backlog{first: 1, rows: w.rows}
	if w.snapshot {
		db.load(t, rows, w.perTransaction)
	} else {
		b.takePositions(t, db, contenders)
	}

	results := map[string][]result{}
	for round := range b.runs + 1 {
		if !w.snapshot {
			rows.first = 1 + int64(round)*w.rows
			db.load(t, rows, w.perTransaction)
		}
		for _, c := range contenders {
			r := b.drain(t, c, w)
			if round == 0 {
				t.Logf("%s, warm-up: %-13s %s", w.name, c.name, r)
			} else {
				r.payload = b.inspect(t, c, rows, w)
				results[c.name] = append(results[c.name], r)
				t.Logf("%s, run %d:   %-13s %s", w.name, round, c.name, r)
			}
			b.discardRecords(t, c)
		}
		slices.Reverse(contenders) // none is always first to read a backlog
	}
	dismiss(t, contenders)
	return results
}

func dismiss(t testbed.T, contenders []*contender) {
	for _, c := range contenders {
		c.worker.Stop(t)
		c.db.forget(t, c.connector)
	}
}

func (b *bench) start(t testbed.T, db database, arms []arm) []*contender {
	var contenders []*contender
	_, withMySQL := db.(mysqlDatabase)
	for _, a := range arms {
		properties := merged(b.kafka.WorkerProperties(), b.worker)
		if a.exactlyOnce {
			properties["exactly.once.source.support"] = "enabled"
		}
		worker := testbed.StartWorker(t, testbed.WorkerOptions{
			Implementation: a.implementation,
			Properties:     properties,
			WithMySQL:      withMySQL,
			JVM:            testbed.JVM{Java: b.java, Flags: a.jvmFlags},
		})
		t.Logf("%s is process %d, at %s", a.name, worker.PID(), worker.URL)
		contenders = append(contenders, &contender{arm: a, worker: worker, db: db})
	}
	return contenders
}

// takePositions leaves each contender with a stopped connector that has an
// offset. Without one, Debezium would resume at the end of the log.
func (b *bench) takePositions(t testbed.T, db database, contenders []*contender) {
	for _, c := range contenders {
		b.createConnector(t, c)
		c.worker.AwaitState(t, c.connector, "RUNNING")
		db.awaitReading(t, c.connector)
	}
	db.load(t, backlog{first: 0, rows: 1}, 1)
	for _, c := range contenders {
		b.kafka.AwaitRecords(t, c.topic(), 1)
		c.stop(t)
		b.discardRecords(t, c)
	}
}

func (b *bench) createConnector(t testbed.T, c *contender) {
	c.connector = testbed.UniqueName("bench")
	if _, err := b.admin.CreateTopic(context.Background(), max(c.partitions, 1), 1, nil, c.topic()); err != nil {
		t.Fatalf("create topic %s: %v", c.topic(), err)
	}
	c.worker.Create(t, c.connector, merged(c.db.settings(t, c.connector), converters, readers, c.tuning, b.connector))
}

// drain has a contender publish the rows that wait for it, and stops it again.
func (b *bench) drain(t testbed.T, c *contender, w workload) result {
	syscall.Sync() // or this run would wait for the disk to take the pages of the one before
	m := b.meter(c.worker)
	m.worker.resetPeak(t)
	awaitDelivery := c.db.markEnd(t)
	var base int64
	if w.snapshot {
		c.db.forget(t, c.connector)
		b.createConnector(t, c)
	} else {
		base = endOffset(t, b.admin, c.topic())
		c.worker.Do(t, http.MethodPut, "/connectors/"+c.connector+"/resume", nil)
	}
	r := m.watch(t, c.topic(), base, w.rows, func() {
		if trace, failed := c.worker.Status(t, c.connector).Failure(); failed {
			t.Fatalf("%s failed: %s", c.name, trace)
		}
	})
	if c.exactlyOnce { // its offsets count the markers of transactions too
		awaitDelivery(c)
	}
	c.stop(t)
	return r
}

func (c *contender) stop(t testbed.T) {
	c.worker.Do(t, http.MethodPut, "/connectors/"+c.connector+"/stop", nil)
	c.worker.AwaitState(t, c.connector, "STOPPED")
	c.db.awaitGone(t, c.connector)
}

// inspect checks a run's records, and returns their mean size before compression.
func (b *bench) inspect(t testbed.T, c *contender, rows backlog, w workload) float64 {
	check, size := newChecker(rows, !w.snapshot), 0
	b.kafka.Scan(t, func(r *kgo.Record) {
		size += len(r.Key) + len(r.Value)
		for _, h := range r.Headers {
			size += len(h.Key) + len(h.Value)
		}
		if b.check {
			if c.asJSON != nil {
				c.asJSON(r)
			}
			check.visit(r)
		}
	}, c.topic())
	if err := check.verdict(); b.check && err != nil {
		t.Fatalf("%s gave wrong output: %v", c.name, err)
	}
	return float64(size) / float64(rows.rows)
}

// discardRecords leaves the next run an empty topic.
func (b *bench) discardRecords(t testbed.T, c *contender) { b.emptyTopic(t, c.topic()) }

func (b *bench) emptyTopic(t testbed.T, topic string) {
	var upTo kadm.Offsets
	upTo.AddOffset(topic, 0, endOffset(t, b.admin, topic), -1)
	replies, err := b.admin.DeleteRecords(context.Background(), upTo)
	if err == nil {
		err = replies.Error()
	}
	must(t, err, "empty topic "+topic)
}

func must(t testbed.T, err error, doing string) {
	if err != nil {
		t.Fatalf("%s: %v", doing, err)
	}
}
