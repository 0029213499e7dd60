package pipeline

import (
	"math"
	"testing"
	"time"
)

func second(n int) time.Time { return time.Unix(1e9+int64(n), 0) }

func TestLag(t *testing.T) {
	var f flow
	expect := func(what string, at, seconds int) {
		t.Helper()
		if got := f.at(second(at)).Lag; got != time.Duration(seconds)*time.Second {
			t.Errorf("%s: the lag is %v, want %d s", what, got, seconds)
		}
	}
	f.start(second(0))
	f.beginAttempt(second(0))
	expect("before the source answers", 3, 3)
	f.setConnected(second(3), true)
	expect("idle", 100, 0)

	f.offer(second(100), waitingBatch{sourceTime: second(40), records: 1})
	f.offer(second(100), waitingBatch{sourceTime: second(90), records: 1})
	expect("while two batches wait", 110, 70)
	f.land(second(110), 1, true)
	f.land(second(110), 1, true)
	expect("just after the last", 111, 20)
	expect("idle after a backlog", 120, 0)

	f.offer(second(200), waitingBatch{sourceTime: second(210), records: 1})
	expect("with the source's clock ahead", 201, 0)
	f.endAttempt(second(215), false)
	expect("after a failure with a change unsent", 300, 90)
	f.beginAttempt(second(300))
	f.setConnected(second(301), false)
	f.endAttempt(second(302), false)
	expect("after another attempt", 310, 100)
	f.endAttempt(second(310), true)
	expect("with nothing more to read", 400, 0)
}

func TestSharesOfTime(t *testing.T) {
	var f flow
	f.start(second(0))
	f.setPaused(second(10), true)
	f.setPaused(second(20), true)
	f.setPaused(second(30), false)
	f.end(second(50))
	f.setPaused(second(60), true)
	if got := f.at(second(100)); got.Ran != 0.3 || got.Paused != 0.2 {
		t.Errorf("it ran for %v of the time and was paused for %v", got.Ran, got.Paused)
	}
}

func TestAWindowForgets(t *testing.T) {
	w := window{began: second(0)}
	w.add(second(1), 90)
	w.add(second(31), 10)
	for _, c := range []struct {
		at   int
		want Recent
	}{{50, Recent{50, 90, 2}}, {70, Recent{10, 10, 0.25}}} {
		if got := w.at(second(c.at)); got != c.want {
			t.Errorf("at %d s: got %+v, want %+v", c.at, got, c.want)
		}
	}
	if got := w.at(second(1000)); !math.IsNaN(got.Mean) || !math.IsNaN(got.Max) || got.PerSecond != 0 {
		t.Errorf("long after: got %+v", got)
	}
}

func TestMeasuringABatchDoesNotAllocate(t *testing.T) {
	var f flow
	f.start(second(0))
	if n := testing.AllocsPerRun(100, func() {
		f.offer(second(1), waitingBatch{records: 1})
		f.accept(second(1))
		f.land(second(1), 1, true)
	}); n > 0 {
		t.Errorf("%v allocations", n)
	}
}
