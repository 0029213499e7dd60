package cluster

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "4") // the tests mostly wait; the command line still overrides it
	testbed.Main(m)
}

type settings = map[string]string

var exactlyOnce = settings{"exactly.once.source.support": "enabled"}

// A rig is a cluster, and a table whose rows get the ids 1, 2, 3 and so on. Each
// connector captures that table, with a slot and a topic of its own.
type rig struct {
	testbed.Test
	kafka      *testbed.Kafka
	db         *testbed.Database
	properties settings
	binary     string
	workers    []*testbed.Worker
	connectors []string
	rows       atomic.Int64
}

func newRig(t *testing.T, more ...settings) *rig {
	t.Parallel()
	return newRigOn(t, testbed.SharedKafka(t), more...)
}

func newRigOn(t *testing.T, kafka *testbed.Kafka, more ...settings) *rig {
	r := &rig{Test: testbed.Test{T: t}, kafka: kafka, db: testbed.SharedPostgres(t).NewDatabase(t), properties: kafka.WorkerProperties()}
	delete(r.properties, "scheduled.rebalance.max.delay.ms")
	maps.Copy(r.properties, settings{
		"value.converter.schemas.enable": "false",
		// However busy the machine is, no session ends by itself and no stop gives up.
		"session.timeout.ms":                "300000",
		"rebalance.timeout.ms":              "300000",
		"task.shutdown.graceful.timeout.ms": "60000",
	})
	for _, layer := range more {
		maps.Copy(r.properties, layer)
	}
	r.db.Exec(t, "CREATE TABLE item (id int PRIMARY KEY); CREATE PUBLICATION dbz_publication FOR TABLE item")
	r.insert()
	return r
}

func idOf(w *testbed.Worker) string { return strings.TrimPrefix(w.URL, "http://") }

// join starts n more workers, and returns the last.
func (r *rig) join(n int) (last *testbed.Worker) {
	r.Helper()
	for range n {
		last = testbed.NewWorker(r, testbed.WorkerOptions{Properties: r.properties, Binary: r.binary})
		last.Launch(r)
		r.workers = append(r.workers, last)
	}
	for _, w := range r.workers[len(r.workers)-n:] {
		w.AwaitReady(r)
	}
	return last
}

// live lists the workers whose processes run, but for some.
func (r *rig) live(but ...*testbed.Worker) []*testbed.Worker {
	return slices.DeleteFunc(slices.Clone(r.workers), func(w *testbed.Worker) bool { return !w.Running() || slices.Contains(but, w) })
}

func (r *rig) worker(id string) *testbed.Worker {
	r.Helper()
	i := slices.IndexFunc(r.workers, func(w *testbed.Worker) bool { return idOf(w) == id })
	if i < 0 {
		r.Fatalf("there is no worker %q", id)
	}
	return r.workers[i]
}

func (r *rig) prefix(connector string) string { return r.db.Name + "_" + connector }
func (r *rig) topic(connector string) string  { return r.prefix(connector) + ".public.item" }

func (r *rig) config(connector string) settings {
	config := r.db.ConnectorConfig()
	config["slot.name"], config["topic.prefix"] = r.prefix(connector), r.prefix(connector)
	return config
}

// capture creates connectors, through the workers in turn, and waits until they stream.
func (r *rig) capture(names ...string) {
	r.Helper()
	live := r.live()
	for i, name := range names {
		live[i%len(live)].Create(r, name, r.config(name))
	}
	r.connectors = append(r.connectors, names...)
	for _, name := range names {
		r.db.AwaitStreaming(r, r.prefix(name))
	}
}

// settle waits until the workers, by default all that live, have even shares, and
// each shows every task running on its owner.
func (r *rig) settle(workers ...*testbed.Worker) (layout testbed.Layout) {
	r.Helper()
	if workers == nil {
		workers = r.live()
	}
	testbed.Eventually(r, func() (err error) {
		for _, w := range workers {
			if layout, err = w.Layout(); err != nil {
				return err
			}
			if err := layout.Even(len(workers), len(r.connectors)); err != nil {
				return err
			}
			statuses, err := w.Statuses()
			for name, owner := range layout.TaskOwners() {
				if tasks := statuses[name].Tasks; len(tasks) != 1 || tasks[0].State != "RUNNING" || tasks[0].WorkerID != owner {
					return fmt.Errorf("%s has the task of %s, and %s shows %+v, %w", owner, name, w.URL, tasks, err)
				}
			}
		}
		return nil
	})
	return layout
}

func (r *rig) insert() { r.db.Exec(r, "INSERT INTO item VALUES ($1)", r.rows.Add(1)) }

// load writes some 1,000 rows a second until stop is called.
func (r *rig) load() (stop func()) {
	const perTransaction = 20
	conn := r.db.Connect(r)
	ctx, cancel := context.WithCancel(r.Context())
	var running sync.WaitGroup
	running.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(20 * time.Millisecond) {
			_, err := conn.Exec(context.WithoutCancel(ctx), "INSERT INTO item SELECT $1::int + generate_series(1, $2::int)", r.rows.Load(), perTransaction)
			if err != nil {
				r.Error(err)
				return
			}
			r.rows.Add(perTransaction)
		}
	})
	stop = func() { cancel(); running.Wait() }
	r.Cleanup(stop)
	return stop
}

// expectEachRowOnce waits until every connector has delivered the rows so far.
func (r *rig) expectEachRowOnce() {
	r.Helper()
	r.expectRows(false)
}

func (r *rig) expectRows(allowRepeats bool) {
	r.Helper()
	rows := int(r.rows.Load())
	for _, name := range r.connectors {
		testbed.Eventually(r, func() error {
			r.Helper()
			last, err := testbed.CountRows(r.kafka.AwaitRecords(r, r.topic(name), rows), allowRepeats)
			if r.Must(err); last < rows {
				return fmt.Errorf("%s is at row %d of %d", name, last, rows)
			}
			return nil
		})
	}
}

// starts counts how often any worker has started a connector's task.
func (r *rig) starts(connector string) (n int) {
	for _, w := range r.workers {
		n += len(logged(w, "Starting the task", connector))
	}
	return n
}

func logged(w *testbed.Worker, message, connector string) (lines []string) {
	for line := range strings.Lines(w.Log()) {
		if testbed.Mentions(line, message, "connector="+connector+" ") == nil {
			lines = append(lines, line)
		}
	}
	return lines
}

func (r *rig) expectNothingRunsOn(gone *testbed.Worker) {
	r.Helper()
	for _, w := range r.live(gone) {
		statuses, err := w.Statuses()
		r.Must(err)
		for name, status := range statuses {
			if status.RunsOn(idOf(gone)) {
				r.Errorf("%s has left, and %s shows %s as %+v", gone.URL, w.URL, name, status)
			}
		}
	}
}
