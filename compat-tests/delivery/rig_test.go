package delivery

import (
	"encoding/json"
	"flag"
	"fmt"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/spoorcdc/spoor/compat-tests/internal/link"
	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

func TestMain(m *testing.M) {
	_ = flag.Set("test.parallel", "4") // the tests mostly wait; the command line still overrides it
	testbed.Main(m)
}

// The values of exactly.once.source.support.
const (
	atLeastOnce = "disabled"
	preparing   = "preparing"
	exactlyOnce = "enabled"
)

type settings = map[string]string

// A rig is a table, a cluster, and the connector "shop" between them. Rows get
// the ids 1, 2, 3 and so on, and the first is there for the snapshot.
type rig struct {
	testbed.Test
	kafka      *testbed.Kafka
	db         *testbed.Database
	link       *link.Link // to the database
	properties settings
	config     settings
	worker     *testbed.Worker

	rows int
	// committed lists the rows of each source transaction that are to be published.
	committed [][]int
}

func newRig(t *testing.T, mode string) *rig {
	t.Parallel()
	return newRigOn(t, testbed.SharedKafka(t), mode)
}

func newRigOn(t *testing.T, kafka *testbed.Kafka, mode string) *rig {
	r := &rig{Test: testbed.Test{T: t}, kafka: kafka, db: testbed.SharedPostgres(t).NewDatabase(t), properties: kafka.WorkerProperties()}
	var err error
	r.link, err = link.Open(r.db.Server.Port())
	r.Must(err)
	t.Cleanup(r.link.Close)
	maps.Copy(r.properties, settings{
		"exactly.once.source.support":    mode,
		"key.converter.schemas.enable":   "false",
		"value.converter.schemas.enable": "false",
		// No session ends by itself, however busy the machine is: see [rig.evict].
		"session.timeout.ms": "120000",
	})
	r.config = r.db.ConnectorConfig()
	r.config["database.port"] = strconv.Itoa(r.link.Port())
	r.db.Exec(t, "CREATE TABLE item (id int PRIMARY KEY, note text)")
	r.insert(1)
	return r
}

func inBothModes(t *testing.T, test func(*rig)) {
	t.Parallel()
	t.Run("at least once", func(t *testing.T) { test(newRig(t, atLeastOnce)) })
	t.Run("exactly once", func(t *testing.T) { test(newRig(t, exactlyOnce)) })
}

func (r *rig) topic() string      { return r.db.Name + ".public.item" }
func (r *rig) trailTopic() string { return "__spoor-trail." + r.db.Name }
func (r *rig) stateTopic() string { return "__spoor-state." + r.db.Name }
func (r *rig) group() string      { return r.properties["group.id"] }
func (r *rig) taskID() string     { return r.group() + "-shop-0" }

// expect notes a source transaction of the next n rows, and returns its first
// and last id.
func (r *rig) expect(n int) (first, last int) {
	ids := make([]int, n)
	for i := range ids {
		r.rows++
		ids[i] = r.rows
	}
	r.committed = append(r.committed, ids)
	return ids[0], r.rows
}

// insert commits a transaction of n rows. It uses COPY, whose rows share LSNs, so
// that only a count can tell where to resume inside it.
func (r *rig) insert(n int) {
	r.Helper()
	first, last := r.expect(n)
	var text strings.Builder
	for id := first; id <= last; id++ {
		fmt.Fprintln(&text, id)
	}
	conn := r.db.Connect(r)
	defer conn.Close(r.Context())
	_, err := conn.PgConn().CopyFrom(r.Context(), strings.NewReader(text.String()), "COPY item (id) FROM STDIN")
	r.Must(err)
}

// insertMany commits many transactions of n rows each.
func (r *rig) insertMany(transactions, n int) {
	r.Helper()
	first := r.rows + 1
	for range transactions {
		r.expect(n)
	}
	r.db.Exec(r, fmt.Sprintf(`DO $$ BEGIN FOR i IN %d..%d BY %d LOOP
		INSERT INTO item SELECT generate_series(i, i + %[3]d - 1); COMMIT;
	END LOOP; END $$`, first, r.rows, n))
}

// stallInside commits a transaction of which the worker gets only a part until the
// link resumes, and waits until some of that is in an open Kafka transaction.
func (r *rig) stallInside() {
	r.Helper()
	const rows, bytesOfAThird = 3000, 45_000
	r.link.StallAfter(bytesOfAThird)
	r.insert(rows)
	r.awaitOpenTransaction(true)
}

func (r *rig) startWorker() *testbed.Worker {
	r.Helper()
	return testbed.StartWorker(r, testbed.WorkerOptions{Properties: r.properties, Env: []string{testbed.ManyCores}})
}

// submit starts the worker and creates the connector.
func (r *rig) submit(more settings) {
	r.Helper()
	maps.Copy(r.config, more)
	r.worker = r.startWorker()
	r.worker.Create(r, "shop", r.config)
}

// start is submit, and waits for the snapshot and one change.
func (r *rig) start(more settings) {
	r.Helper()
	r.submit(more)
	r.db.AwaitStreaming(r, r.db.Name)
	r.insert(1)
	r.expectEachRowOnce()
}

func (r *rig) put(action, state string) {
	r.Helper()
	r.worker.Do(r, http.MethodPut, "/connectors/shop/"+action, nil)
	r.worker.AwaitState(r, "shop", state)
}

func (r *rig) pause() { r.put("pause", "PAUSED") }

func (r *rig) resume() { r.worker.Do(r, http.MethodPut, "/connectors/shop/resume", nil) }

// stop returns once the task has stored its last offset.
func (r *rig) stop() { r.put("stop", "STOPPED") }

func (r *rig) reconfigure(changes settings) {
	r.Helper()
	r.stop()
	r.worker.Do(r, http.MethodPatch, "/connectors/shop/config", changes)
	r.resume()
}

// kill ends the worker with SIGKILL, and its session with it.
func (r *rig) kill() {
	r.Helper()
	r.worker.Kill(r)
	r.evict(r.worker)
}

// evict takes a worker out of its group, as the end of its session would.
func (r *rig) evict(w *testbed.Worker) {
	r.Helper()
	r.kafka.Group(r, r.group()).Evict(r, w.URL)
}

// awaitTrace waits until a connector's task is in a state, with all the parts in
// its trace.
func (r *rig) awaitTrace(connector, state string, parts ...string) {
	r.Helper()
	testbed.Eventually(r, func() error {
		tasks := r.worker.Status(r, connector).Tasks
		if len(tasks) != 1 || tasks[0].State != state {
			return fmt.Errorf("the task of %s is not %s: %+v", connector, state, tasks)
		}
		for _, part := range parts {
			if err := lacks(tasks[0].Trace, part); err != nil && state == "FAILED" {
				r.Fatal(err)
			} else if err != nil {
				return err
			}
		}
		return nil
	})
}

func (r *rig) awaitFailure(parts ...string) {
	r.Helper()
	r.awaitTrace("shop", "FAILED", parts...)
}

func lacks(text, part string) error {
	if !strings.Contains(text, part) {
		return fmt.Errorf("%q is not in: %s", part, text)
	}
	return nil
}

// metric returns one of a connector's task, such as "trail".
func (r *rig) metric(connector, name string) float64 {
	r.Helper()
	page := string(r.worker.Do(r, http.MethodGet, "/metrics", nil).Body)
	_, rest, _ := strings.Cut(page, fmt.Sprintf("\nspoor_task_%s{connector=%q,task=\"0\"} ", name, connector))
	text, _, _ := strings.Cut(rest, "\n")
	value, err := strconv.ParseFloat(text, 64)
	r.Must(err)
	return value
}

func (r *rig) expectMetric(name string, want float64) {
	r.Helper()
	if got := r.metric("shop", name); got != want {
		r.Errorf("spoor_task_%s is %v, want %v", name, got, want)
	}
}

// An offset keeps its numbers as they were written.
type offset = map[string]json.RawMessage

type offsetList struct {
	Offsets []offsetEntry `json:"offsets"`
}

type offsetEntry struct {
	Partition settings `json:"partition"`
	Offset    offset   `json:"offset"`
}

func (r *rig) offset() offset {
	r.Helper()
	var list offsetList
	r.worker.Do(r, http.MethodGet, "/connectors/shop/offsets", nil).Decode(r, &list)
	if len(list.Offsets) != 1 {
		r.Fatalf("the offsets are %v", list.Offsets)
	}
	return list.Offsets[0].Offset
}

// patchOffset stops the connector, changes its offset and resumes it.
func (r *rig) patchOffset(change func(offset)) {
	r.Helper()
	r.stop()
	o := r.offset()
	change(o)
	r.worker.Do(r, http.MethodPatch, "/connectors/shop/offsets", offsetList{[]offsetEntry{{settings{"server": r.db.Name}, o}}})
	r.resume()
}
