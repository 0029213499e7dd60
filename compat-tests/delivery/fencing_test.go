package delivery

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

// store writes to the worker's "config" or "offset" topic.
func (r *rig) store(topic, key string, value []byte) {
	r.Helper()
	record := &kgo.Record{Topic: r.properties[topic+".storage.topic"], Key: []byte(key), Value: value}
	r.Must(r.kafka.Client(r).ProduceSync(r.Context(), record).FirstErr())
}

func (r *rig) awaitOwner(w *testbed.Worker) {
	r.Helper()
	testbed.Eventually(r, func() error {
		if tasks := w.Status(r, "shop").Tasks; len(tasks) != 1 || tasks[0].State != "RUNNING" || "http://"+tasks[0].WorkerID != w.URL {
			return fmt.Errorf("%s does not run the task: %+v", w.URL, tasks)
		}
		return nil
	})
}

// replaceFrozen leaves a worker that has half of a transaction in Kafka and the rest
// in its socket, and a successor that has delivered all of it.
func (r *rig) replaceFrozen() (frozen *testbed.Worker) {
	r.Helper()
	r.start(nil)
	frozen = r.worker
	r.stallInside()
	frozen.Freeze(r)
	r.link.Resume()
	r.evict(frozen)

	r.worker = r.startWorker()
	r.awaitOwner(r.worker)
	r.expectEachRowOnce()
	return frozen
}

// wake thaws a worker, and waits until it is in the group again.
func (r *rig) wake(frozen *testbed.Worker) {
	r.Helper()
	frozen.Thaw(r)
	testbed.Eventually(r, func() error {
		layout, err := r.worker.Layout()
		if err == nil && len(layout.Workers) != 2 {
			err = fmt.Errorf("the thawed worker is not back: %+v", layout)
		}
		return err
	})
}

func TestK4AFencedWorkerWritesAndConfirmsNothing(t *testing.T) {
	r := newRig(t, exactlyOnce)
	frozen := r.replaceFrozen()
	r.stop() // so that whatever happens now is the frozen worker's doing
	r.awaitOpenTransaction(false)
	written, _ := r.ends()
	stored := string(r.offset()["lsn_commit"])

	r.wake(frozen)
	r.db.Await(r, "SELECT NOT active FROM pg_replication_slots WHERE slot_name = $1", r.db.Name)
	if now, _ := r.ends(); now != written {
		r.Errorf("the fenced worker has written %d records", now-written)
	}
	if now := string(r.offset()["lsn_commit"]); now != stored {
		r.Errorf("the fenced worker has moved the offset from %s to %s", stored, now)
	}
	if ahead := testbed.Query[int64](r, r.db, "SELECT confirmed_flush_lsn - '0/0' - $2::text::bigint FROM pg_replication_slots WHERE slot_name = $1", r.db.Name, stored); ahead > 0 {
		r.Errorf("the slot is confirmed %d bytes past the stored offset", ahead)
	}

	r.resume()
	r.expectAllOnce()
}

func TestK4AFencedWorkerDoesNotFenceItsSuccessor(t *testing.T) { wakeBeside(newRig(t, exactlyOnce)) }

func wakeBeside(r *rig) {
	frozen := r.replaceFrozen()
	retries := r.metric("shop", "retries_total")
	r.wake(frozen)
	r.expectAllOnce()
	r.awaitOwner(r.worker)
	r.expectMetric("retries_total", retries)
}

// The worker dies, and the config topic changes before another leads.
func TestADeadTasksTransactionIsEnded(t *testing.T) {
	t.Parallel()
	for name, record := range map[string]struct {
		key   string
		value []byte
	}{
		"stopped":    {"target-state-shop", []byte(`{"state":"PAUSED","state.v2":"STOPPED"}`)},
		"paused":     {"target-state-shop", []byte(`{"state":"PAUSED","state.v2":"PAUSED"}`)},
		"deleted":    {"connector-shop", nil},
		"unrunnable": {"connector-shop", []byte(`{"properties":{"name":"shop","connector.class":"org.example.Missing"}}`)},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t, exactlyOnce)
			r.start(nil)
			r.stallInside()
			r.kill()
			r.store("config", record.key, record.value)
			r.awaitOpenTransaction(true)
			r.worker.Start(r)
			r.expectNothingOfLastTransaction()
		})
	}
}

func TestATaskSaysThatItWaitsForAnothersTransaction(t *testing.T) {
	r := newRig(t, exactlyOnce)
	r.start(nil)
	r.stop()
	topic := r.properties["offset.storage.topic"]
	other := r.kafka.Client(r, kgo.TransactionalID(r.group()+"-other-0"), kgo.TransactionTimeout(2*testbed.Patience))
	r.Must(other.BeginTransaction())
	r.Must(other.ProduceSync(r.Context(), &kgo.Record{Topic: topic, Key: []byte(`["other",{"server":"other"}]`), Value: []byte(`{"lsn":1}`)}).FirstErr())

	r.resume()
	r.awaitTrace("shop", "RUNNING", "Waiting: another task's open transaction", topic)
	r.expectMetric("waiting", 1)
	r.Must(other.EndTransaction(r.Context(), kgo.TryCommit))
	r.expectAllOnce()
	r.expectMetric("waiting", 0)
}

func TestTransactionalIDsAreConnects(t *testing.T) {
	t.Parallel()
	for mode, ofTasks := range map[string]bool{preparing: false, exactlyOnce: true} {
		t.Run(mode, func(t *testing.T) {
			r := newRig(t, mode)
			r.start(settings{"producer.override.transactional.id": r.group() + "-mine"})
			listed, err := r.kafka.Admin(r).ListTransactions(r.Context(), nil, nil)
			r.Must(err)
			got := slices.DeleteFunc(listed.TransactionalIDs(), func(id string) bool { return !strings.Contains(id, r.group()) })
			want := []string{"connect-cluster-" + r.group()}
			if ofTasks {
				want = append(want, r.taskID())
			}
			if slices.Sort(got); !slices.Equal(got, want) {
				t.Errorf("the transactional ids are %q, want %q", got, want)
			}
			for topic, want := range map[string]bool{r.properties["config.storage.topic"]: true, r.topic(): ofTasks} {
				if got := r.kafka.Read(r, topic)[0].Attrs.IsTransactional(); got != want {
					t.Errorf("topic %s is written in transactions: %t", topic, got)
				}
			}
		})
	}
}

func TestTheModeChangesBetweenRestarts(t *testing.T) {
	r := newRig(t, atLeastOnce)
	r.start(nil)
	for _, mode := range []string{preparing, exactlyOnce, atLeastOnce} {
		r.worker.Stop(r)
		r.insert(2)
		r.properties["exactly.once.source.support"] = mode
		r.worker = r.startWorker()
		r.expectEachRowOnce()
		reply := r.worker.CallSettled(r, http.MethodPatch, "/connectors/shop/config", settings{"exactly.once.support": "required"})
		if refused := reply.Status == http.StatusBadRequest; refused != (mode != exactlyOnce) {
			t.Errorf("under %s, exactly.once.support=required gives %s", mode, reply)
		}
		r.worker.Do(r, http.MethodPatch, "/connectors/shop/config", settings{"exactly.once.support": "requested"})
	}
	r.expectAllOnce()
}
