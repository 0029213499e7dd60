//go:build large

package cluster

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/spoorcdc/spoor/compat-tests/internal/link"
	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

func (r *rig) evict(w *testbed.Worker) {
	r.Helper()
	r.kafka.Group(r, r.properties["group.id"]).Evict(r, w.URL)
}

// The delay keeps any successor from writing over the dead workers' last statuses.
func TestTheTaskOfAKilledWorkerNeverShowsRunning(t *testing.T) {
	r := newRig(t, settings{"scheduled.rebalance.max.delay.ms": "3600000"})
	r.join(3)
	r.capture("a", "b", "c")
	leader := r.worker(r.settle().Leader)
	for _, w := range []*testbed.Worker{leader, r.live(leader)[0]} {
		w.Kill(t)
		r.evict(w)
		for range 20 { // before, during and after the rebalance
			r.expectNothingRunsOn(w)
		}
	}
	page := r.live()[0].Do(t, http.MethodGet, "/connectors?expand=status", nil).String()
	if running, unassigned := strings.Count(page, `"RUNNING"`), strings.Count(page, `"UNASSIGNED"`); running != 2 || unassigned != 4 {
		t.Errorf("one worker of three is left, and shows %s", page)
	}
}

func TestAWorkerThatIsCutOffStopsBeforeAnotherStarts(t *testing.T) {
	t.Parallel()
	var way *link.Link
	kafka := testbed.StartKafka(t, testbed.KafkaOptions{Detours: []testbed.Detour{func(port int) int {
		var err error
		if way, err = link.Open(port); err != nil {
			t.Fatal(err)
		}
		t.Cleanup(way.Close)
		return way.Port()
	}}})
	// At least once, nothing else keeps the two apart.
	r := newRigOn(t, kafka, settings{
		"bootstrap.servers": fmt.Sprint("127.0.0.1:", way.Port()), "session.timeout.ms": "16000", "heartbeat.interval.ms": "5000",
	})
	cutOff := r.join(1)
	r.capture("a")
	r.properties["bootstrap.servers"] = kafka.BootstrapServers()
	other := r.join(1)
	if r.ownerOf("a") != cutOff {
		t.Fatal("the task has moved for no reason")
	}
	stopLoad := r.load()
	r.expectEachRowOnce()

	way.Sever()
	r.settle(other)
	stopped, started := logged(cutOff, "The task has stopped", "a"), logged(other, "Starting the task", "a")
	if len(stopped) != 1 || len(started) != 1 || stopped[0] > started[0] { // a line begins with its time
		t.Errorf("the worker that is cut off has logged %q, and the other %q", stopped, started)
	}
	r.expect(cutOff, http.MethodGet, "/health", nil, http.StatusInternalServerError)
	if status := cutOff.Status(t, "a"); status.RunsOn(idOf(cutOff)) {
		t.Errorf("the worker that is cut off shows %+v", status)
	}

	way.Mend()
	r.settle()
	stopLoad()
	r.insert()
	r.expectRows(true)
}

func TestAWorkerThatWakesWritesNothing(t *testing.T) {
	r := newRig(t, exactlyOnce)
	r.join(3)
	r.capture("a")
	frozen := r.ownerOf("a")
	others := r.live(frozen)
	stopLoad := r.load()
	r.expectEachRowOnce()

	frozen.Freeze(t) // the load fills its socket meanwhile
	r.evict(frozen)
	r.expectNothingRunsOn(frozen)
	r.settle(others...)
	r.expectEachRowOnce()
	// With the connector stopped, whatever is written from now on is the frozen worker's.
	others[0].Do(t, http.MethodPut, "/connectors/a/stop", nil)
	others[0].AwaitState(t, "a", "STOPPED")
	topics := []string{r.topic("a"), "__spoor-trail." + r.prefix("a"), r.properties["offset.storage.topic"]}
	before := r.written(topics)

	frozen.Thaw(t)
	testbed.Eventually(t, func() error {
		layout, err := others[0].Layout()
		if err == nil && len(layout.Workers) != 3 {
			err = fmt.Errorf("the thawed worker is not back: %+v", layout)
		}
		return err
	})
	frozen.Stop(t)
	if now := r.written(topics); now != before {
		t.Errorf("the thawed worker has written %d records", now-before)
	}

	stopLoad()
	others[0].Do(t, http.MethodPut, "/connectors/a/resume", nil)
	r.expectEachRowOnce()
}

// written counts the records of open and aborted transactions too.
func (r *rig) written(topics []string) (n int64) {
	r.Helper()
	testbed.Eventually(r, func() error { // a commit's markers may follow its reply
		ends, err := r.kafka.Admin(r).ListEndOffsets(r.Context(), topics...)
		r.Must(err)
		r.Must(ends.Error())
		n = 0
		for _, partitions := range ends {
			for _, end := range partitions {
				n += end.Offset
			}
		}
		if committed := r.kafka.Count(r, topics...); committed != n {
			return fmt.Errorf("%d records are in an open transaction", n-committed)
		}
		return nil
	})
	return n
}
