package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"text/tabwriter"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

// defaultSession is session.timeout.ms, in spoor and in Connect.
const defaultSession = 10 * time.Second

// A departure is a way for a worker to go, and how soon spoor must deliver again.
type departure struct {
	name   string
	end    func(*testbed.Process, testbed.T)
	target time.Duration
}

var departures = []departure{
	{"SIGTERM", (*testbed.Process).Stop, 2 * time.Second},
	{"kill -9", (*testbed.Process).Kill, defaultSession + 3*time.Second},
}

// handover times how long a cluster of two delivers nothing when the task's worker goes.
func (b *bench) handover(t testbed.T, w workload) {
	table := tabwriter.NewWriter(os.Stdout, 0, 0, 3, ' ', 0)
	_, _ = fmt.Fprintf(table, "\n%s: %s; median (least-most)\n", w.name, w.description)
	for _, d := range departures {
		_, _ = fmt.Fprintf(table, "\tseconds after %s\ttarget", d.name)
	}
	seconds := time.Duration.Seconds
	for _, a := range b.armsAmong(spoorArm, spoorOnceArm, debeziumArm) {
		_, _ = fmt.Fprint(table, "\n", a.name)
		for i, runs := range b.timeHandovers(t, a) {
			target, verdict := departures[i].target, "none"
			if a.implementation == testbed.Spoor {
				verdict = target.String() + " " + met(median(runs, seconds) <= target.Seconds())
			}
			_, _ = fmt.Fprintf(table, "\t%s\t%s", spread(runs, "%.2f", seconds), verdict)
		}
	}
	_, _ = fmt.Fprintln(table, "\nConnect runs with scheduled.rebalance.max.delay.ms=0; by default it waits five minutes more.")
	_ = table.Flush()
}

// timeHandovers returns the runs of each departure.
func (b *bench) timeHandovers(t testbed.T, a arm) [][]time.Duration {
	opts := b.workerOptions(a)
	if delay := "scheduled.rebalance.max.delay.ms"; a.implementation == testbed.Spoor && b.worker[delay] == "" {
		delete(opts.Properties, delay)
	}
	workers := []*testbed.Worker{testbed.StartWorker(t, opts), testbed.StartWorker(t, opts)}
	db := b.newPostgres(t, oneByOne)
	c := &contender{arm: a, worker: workers[0], db: db}
	b.createTopics(t, c)
	b.createConnectors(t, c)
	db.awaitReading(t, c.connectors[0])
	flow, stop := b.trickle(t, db, c.topic())

	results := make([][]time.Duration, len(departures))
	for run := range b.runs {
		for i, d := range departures {
			time.Sleep(time.Second) // for the rebalances that a start brings
			flow.await(t)
			id := workers[0].AwaitState(t, c.connectors[0], "RUNNING").Tasks[0].WorkerID
			owner := workers[slices.IndexFunc(workers, func(w *testbed.Worker) bool { return w.URL == "http://"+id })]
			began := time.Now()
			d.end(owner.Process, t)
			flow.await(t)
			results[i] = append(results[i], time.Since(began))
			t.Logf("handover, run %d: %-13s %.2f s after %s", run+1, a.name, results[i][run].Seconds(), d.name)
			owner.Start(t)
		}
	}
	stop()
	c.stop(t)
	workers[1].Stop(t)
	b.dismiss(t, []*contender{c})
	return results
}

// A flow is rows on their way from a table to a consumer that reads committed.
type flow struct {
	// begun is the id of the latest row whose transaction has begun.
	begun    atomic.Int64
	consumer *kgo.Client
}

// trickle writes 100 rows a second until stop is called.
func (b *bench) trickle(t testbed.T, db postgresDatabase, topic string) (f *flow, stop func()) {
	consumer, err := kgo.NewClient(kgo.SeedBrokers(b.kafka.BootstrapServers()), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.ConsumeTopics(topic))
	must(t, err, "make a consumer")
	f = &flow{consumer: consumer}
	conn := db.Connect(t)
	ctx, cancel := context.WithCancel(context.Background())
	var writing sync.WaitGroup
	writing.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
			if _, err := conn.Exec(context.Background(), "CALL load($1, $1, 1)", f.begun.Add(1)); err != nil {
				t.Errorf("write a row: %v", err)
				return
			}
		}
	})
	stop = sync.OnceFunc(func() { cancel(); writing.Wait(); consumer.Close() })
	t.Cleanup(stop)
	return f, stop
}

// await returns once the consumer has a row that is written after now, which a
// worker that has exited cannot have sent.
func (f *flow) await(t testbed.T) {
	ctx, cancel := context.WithTimeout(context.Background(), testbed.Patience)
	defer cancel()
	for since, id := f.begun.Load(), int64(0); id <= since; {
		fetches := f.consumer.PollFetches(ctx)
		must(t, fetches.Err(), "wait for a row")
		for r := range fetches.RecordsAll() {
			id, _ = strconv.ParseInt(string(bytes.Trim(r.Key, rowOpening+"}")), 10, 64)
		}
	}
}
