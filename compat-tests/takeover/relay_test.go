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
	schema string     // of the table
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

// newRelay creates the connectors on a worker that runs.
func newRelay(l *workload, first *testbed.Worker, schema string, port int, configOf func(connector string) settings) *relay {
	r := &relay{workload: l, schema: schema, worker: first, feeds: map[string]*feed{}, stops: map[string][]stop{}}
	var err error
	r.link, err = link.Open(port)
	r.Must(err)
	r.Cleanup(r.link.Close)
	for name, more := range connectors {
		config := configOf(name)
		maps.Copy(config, more)
		maps.Copy(config, settings{
			"database.port":                             strconv.Itoa(r.link.Port()),
			"topic.creation.default.partitions":         "4",
			"topic.creation.default.replication.factor": "1",
		})
		first.Create(r, r.prefix(name), config)
	}
	return r
}

func (r *relay) topic(connector string) string { return r.prefix(connector) + "." + r.schema + ".item" }

// run starts the workload, once the connectors stream.
func (r *relay) run(awaitStreaming func(t testbed.T, prefix string)) {
	for name := range connectors {
		awaitStreaming(r, r.prefix(name))
		r.feeds[name] = follow(r.cluster, r.topic(name))
	}
	r.start(func(id int) bool { return r.feeds["plain"].has(id) && r.feeds["chatty"].has(id) })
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
				return fmt.Errorf("connector %s has not written row %d", r.prefix(name), id)
			}
			return nil
		})
	}
}

// catchUp waits for a new row, and so for all that has committed before.
func (r *relay) catchUp() {
	r.Helper()
	r.Must(insert(r.Context(), r.main, 1))
	r.awaitRow(r.main.next - 1)
}

// stall commits a statement of which the connectors get only the start. others
// keeps the writers' transactions from coming first.
func (r *relay) stall(others sync.Locker, s statement, rows int) {
	r.Helper()
	r.catchUp()
	others.Lock()
	defer others.Unlock()
	r.catchUp()
	r.link.StallAfter(40_000)
	r.Must(s(r.Context(), r.main, rows))
}

// trickle lets 80 kB a second through a stalled link, until it is resumed.
func (r *relay) trickle() (resume func()) {
	resumed := make(chan struct{})
	var trickling sync.WaitGroup
	trickling.Go(func() {
		for pace := time.Tick(50 * time.Millisecond); ; r.link.StallAfter(4000) {
			select {
			case <-pace:
			case <-resumed:
				r.link.Resume()
				return
			}
		}
	})
	return func() { close(resumed); trickling.Wait() }
}

// handTo notes what the last worker has left for w, which is yet to start.
func (r *relay) handTo(w *testbed.Worker) {
	r.Helper()
	for name := range connectors {
		r.stops[name] = append(r.stops[name], stop{r.worker, r.storedOffset(r.prefix(name), r.prefix(name))})
	}
	r.worker = w
}

// finish ends the workload, and waits until all of it is committed to Kafka.
func (r *relay) finish() {
	r.Helper()
	r.stop()
	r.catchUp()
	testbed.Eventually(r, func() error {
		for _, record := range r.kafka.Read(r, r.topic("chatty")) {
			if idOf(record) != r.main.next-1 {
				continue
			}
			if e, _ := r.parse(record); e.Transaction != nil && len(r.marks("chatty")[r.xidOf(e.Transaction.ID)]) >= 2 {
				return nil
			}
		}
		return fmt.Errorf("the last transaction of %s has no END", r.prefix("chatty"))
	})
}
