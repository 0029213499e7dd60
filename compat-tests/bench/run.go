package main

import (
	"fmt"
	"maps"
	"os"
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
	// owner keeps the servers, which outlive a workload.
	owner      testbed.T
	peerFailed bool
	// Each starts with the first workload that needs it.
	postgres *testbed.Postgres
	mysql    *testbed.MySQL
}

// A database has the tables of a layout. A connector's name is also its topic prefix.
type database interface {
	load(t testbed.T, rows backlog)
	topic(connector, table string) string
	settings(t testbed.T, connector string) settings
	awaitReading(t testbed.T, connector string)
	// awaitGone waits until the server has let go of a connector that is stopped.
	awaitGone(t testbed.T, connector string)
	// forget drops what the server keeps for a connector.
	forget(t testbed.T, connector string)
}

// alternate measures each rival once in every round, and returns the runs by its
// name. Round 0 only warms up. A round begins with prepare, if there is one.
func alternate[A fmt.Stringer, R any](b *bench, t testbed.T, w workload, rivals []A, prepare func(round int), measure func(A) R) map[string][]R {
	results := map[string][]R{}
	rivals = slices.Clone(rivals)
	for round := range b.runs + 1 {
		if prepare != nil {
			prepare(round)
		}
		for _, rival := range rivals {
			r := measure(rival)
			if t.Logf("%s, run %d: %-14s %v", w, round, rival, r); round > 0 {
				results[rival.String()] = append(results[rival.String()], r)
			}
		}
		slices.Reverse(rivals) // none is always first to read a backlog
	}
	return results
}

// compare sets spoor against Debezium, which runs exactly once only where that has a target.
func (b *bench) compare(t testbed.T, w workload) {
	arms := b.arms
	if w.target == (ratios{}) {
		arms = b.armsAmong(spoorArm, spoorOnceArm, spoorSnappyArm, debeziumArm)
	}
	b.measure(t, w, arms)
}

// measure prints and returns the runs of each arm, with the limit for the first one's records and with spoor's growth.
func (b *bench) measure(t testbed.T, w workload, arms []arm) map[string][]result {
	if len(arms) == 0 {
		return nil
	}
	tenth := b.runTenth(t, w, arms)
	results, specimens := b.run(t, w, arms)
	report(os.Stdout, w, results)
	reportShares(os.Stdout, results, arms[0].name, b.limits(t, w, specimens))
	reportGrowth(os.Stdout, tenth, results)
	if err := samePayloads(results); err != nil {
		t.Errorf("%s: %v", w.name, err)
	}
	return results
}

// run returns the measured runs by the name of their arm, and some records of the first arm.
func (b *bench) run(t testbed.T, w workload, arms []arm) (map[string][]result, []kgo.Record) {
	if w.live() && len(arms) > 1 { // each must have the machine to itself
		results, specimens := b.run(t, w, arms[:1])
		others, _ := b.run(t, w, arms[1:])
		maps.Copy(results, others)
		return results, specimens
	}
	var db database
	if w.mysql {
		db = b.newMySQL(t)
	} else {
		db = b.newPostgres(t, w.layout)
	}
	if w.churn {
		db.load(t, backlog{first: 1, rows: int64(b.runs+1) * w.rows, layout: atOnce})
	}
	contenders := b.start(t, w, db, arms)
	if !w.snapshot {
		b.takePositions(t, db, contenders)
	}

	rows := w.backlog(1, 0)
	prepare := func(round int) {
		if rows = w.backlog(rows.first+rows.rows, w.rows); round == 0 {
			rows.rows = (w.rows + 1) / 2
		}
		switch {
		case w.snapshot: // the table is filled up after the warm-up
			size := rows.rows
			db.load(t, w.backlog(rows.first, size-rows.first+1))
			rows = w.backlog(1, size)
		case !w.live():
			db.load(t, rows)
		}
	}
	results := alternate(b, t, w, contenders, prepare, func(c *contender) result { return b.drain(t, c, rows) })
	b.dismiss(t, contenders)
	return results, contenders[0].specimens
}

// drain has a contender publish a backlog, and checks the records.
func (b *bench) drain(t testbed.T, c *contender, rows backlog) result {
	if c.work.snapshot {
		b.forget(t, c)
		b.createTopics(t, c)
	}
	defer b.blame(t, c)
	syscall.Sync() // or this run would wait for the disk to take the pages of the one before
	m := b.meter(c.worker, c.topics())
	m.worker.resetPeak(t)
	start := m.sample(t)
	switch {
	case c.work.snapshot:
		b.createConnectors(t, c)
	case c.work.live():
		c.db.load(t, rows)
	default:
		c.resume(t)
	}
	events := c.work.events(rows.rows)
	timed := m.watch(t, start, events)
	if c.work.live() { // nothing had to start, and much is done before the first commits show
		timed.from = start
	}

	// Offsets count the markers of transactions too, so only the records tell when all have come, and how many were timed.
	out := b.newInspector(t, c, rows, start, timed)
	defer out.close()
	out.awaitRecords(t, events)
	peak := m.worker.peak(t)
	if !c.work.live() {
		c.stop(t)
	}
	out.finish(t, m.sample(t))

	r := timed.result(out.timed)
	r.memory, r.payload = peak, float64(out.bytes)/float64(events)
	r.seconds = timed.to.at.Sub(start.at).Seconds() + float64(out.late)/r.rate
	r.cpuSeconds = (timed.to.cpu - start.cpu).Seconds() + float64(out.late)*r.cpu/1e6
	return r
}

// blame finds out whether a run has ended because a task on Connect failed.
func (b *bench) blame(t testbed.T, c *contender) {
	if t.Failed() && c.implementation != testbed.Spoor {
		statuses, _ := c.worker.Statuses() // a worker that does not answer is not tried again
		for _, status := range statuses {
			if _, failed := status.Failure(); failed {
				b.peerFailed = true
			}
		}
	}
}

func must(t testbed.T, err error, doing string) {
	if err != nil {
		t.Fatalf("%s: %v", doing, err)
	}
}
