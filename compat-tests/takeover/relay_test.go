//go:build large

package takeover

import (
	"encoding/json"
	"fmt"
	"maps"
	"strconv"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/compat-tests/internal/link"
	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

// The connectors of a relay all capture its one table.
var connectors = map[string]settings{
	"plain":  nil,
	"chatty": {"provide.transaction.metadata": "true", "heartbeat.interval.ms": "200"},
}

// A relay hands its connectors from worker to worker, under a workload.
type relay struct {
	*workload
	link   *link.Link // to the database
	worker *testbed.Worker
	feeds  map[string]*feed
	// stops lists, by connector, the offset that each worker has left.
	stops map[string][]stop
}

type stop struct {
	by     *testbed.Worker
	offset offset
}

func startRelay(c *cluster, first *testbed.Worker) *relay {
	r := &relay{workload: newWorkload(c), worker: first, feeds: map[string]*feed{}, stops: map[string][]stop{}}
	var err error
	r.link, err = link.Open(c.db.Server.Port())
	c.must(err)
	c.Cleanup(r.link.Close)
	first.Start(c)
	for name, more := range connectors {
		config := c.config(name, more)
		maps.Copy(config, settings{
			"database.port":                             strconv.Itoa(r.link.Port()),
			"topic.creation.default.partitions":         "4",
			"topic.creation.default.replication.factor": "1",
		})
		first.Create(c, name, config)
	}
	for name := range connectors {
		c.db.AwaitStreaming(c, c.prefix(name))
		r.feeds[name] = follow(c, c.prefix(name)+".public.item")
	}
	r.start(func(id int) bool { return r.feeds["plain"].has(id) && r.feeds["chatty"].has(id) })
	return r
}

// A feed tells which rows a connector has written, whether committed or not.
type feed struct {
	mu   sync.Mutex
	rows map[int]bool
}

func follow(c *cluster, topic string) *feed {
	f := &feed{rows: map[int]bool{}}
	client := c.kafka.Client(c, kgo.ConsumeTopics(topic))
	var running sync.WaitGroup
	running.Go(func() {
		for c.Context().Err() == nil {
			for record := range client.PollFetches(c.Context()).RecordsAll() {
				f.mu.Lock()
				f.rows[idOf(record)] = true
				f.mu.Unlock()
			}
		}
	})
	c.Cleanup(running.Wait)
	return f
}

func (f *feed) has(id int) bool {
	f.mu.Lock()
	defer f.mu.Unlock()
	return f.rows[id]
}

func idOf(record *kgo.Record) int {
	var key struct{ Payload struct{ ID int } }
	if json.Unmarshal(record.Key, &key) != nil {
		return -1 // which no history has
	}
	return key.Payload.ID
}

func (r *relay) awaitRow(id int) {
	r.Helper()
	for name, f := range r.feeds {
		testbed.Eventually(r, func() error {
			if !f.has(id) {
				return fmt.Errorf("connector %s has not written row %d", name, id)
			}
			return nil
		})
	}
}

// catchUp waits for a new row, and so for all that has committed before.
func (r *relay) catchUp() {
	r.Helper()
	r.must(insert(r.Context(), r.main, 1))
	r.awaitRow(r.main.next - 1)
}

// stopAnywhere stops the worker wherever the workload has it.
func (r *relay) stopAnywhere() {
	r.Helper()
	r.catchUp()
	r.worker.Stop(r)
}

// stopInside stops the worker in a transaction that comes too slowly to end first,
// and reports whether that has worked.
func (r *relay) stopInside(s statement) bool {
	r.Helper()
	const rows, step = 6000, 4000 // about a megabyte, at 80 kB a second
	r.catchUp()
	func() {
		r.commits.Lock()
		defer r.commits.Unlock()
		r.catchUp()
		r.link.StallAfter(10 * step)
		r.must(s(r.Context(), r.main, rows))
	}()
	r.awaitRow(r.main.next - rows + 10)

	stopped := make(chan struct{})
	var trickling sync.WaitGroup
	trickling.Go(func() {
		for pace := time.Tick(50 * time.Millisecond); ; r.link.StallAfter(step) {
			select {
			case <-pace:
			case <-stopped:
				r.link.Resume()
				return
			}
		}
	})
	defer trickling.Wait()
	defer close(stopped)
	r.worker.Stop(r)
	return !r.feeds["plain"].has(r.main.next - 1)
}

// handTo starts the next worker.
func (r *relay) handTo(w *testbed.Worker) {
	r.Helper()
	for name := range connectors {
		r.stops[name] = append(r.stops[name], stop{r.worker, r.storedOffset(name)})
	}
	r.worker = w
	w.Start(r)
}

// finish ends the workload, and waits until all of it is committed to Kafka.
func (r *relay) finish() {
	r.Helper()
	r.stop()
	r.catchUp()
	xid := testbed.Query[string](r, r.db, "SELECT xmin::text FROM item WHERE id = $1", r.main.next-1)
	testbed.Eventually(r, func() error {
		if marks := r.marks("chatty")[xid]; len(marks) < 2 {
			return fmt.Errorf("the last transaction has the marks %q", marks)
		}
		return nil
	})
	r.worker.Stop(r)
}
