package balance

import (
	"flag"
	"fmt"
	"maps"
	"testing"
	"time"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the first seed of the simulation")
	seeds     = flag.Uint64("seeds", 60, "how many small clusters to simulate")
)

// populate gives a world workers, and connectors of up to ten tasks.
func (w *world) populate(workers, tasks int) {
	for range workers {
		w.start("")
	}
	counts := map[string]int{}
	for tasks > 0 {
		n := min(tasks, 1+w.random.IntN(2)*w.random.IntN(10))
		counts[fmt.Sprint("c", len(counts))], tasks = n, tasks-n
	}
	w.write(counts)
	w.settle()
	w.expectEven()
}

func (w *world) anyWorker() *worker { return w.workers[w.random.IntN(len(w.workers))] }

// disturb strikes faults, and leaves the group no time to recover between them.
func (w *world) disturb(faults, mostWorkers int) {
	w.calm = false
	for range faults {
		switch fault := w.random.IntN(8); {
		case len(w.workers) == 0, fault == 0 && len(w.workers) < mostWorkers:
			w.start("")
		case fault == 1:
			w.anyWorker().stop()
		case fault == 2:
			w.kill(w.anyWorker())
		case fault == 3:
			k := w.anyWorker()
			w.kill(k)
			w.start(k.name)
		case fault == 4:
			w.anyWorker().cutOff = w.now.Add(time.Duration(w.random.Int64N(int64(2 * sessionTimeout))))
		default:
			w.write(map[string]int{fmt.Sprint("c", w.random.IntN(len(w.work().Connectors)+2)): w.random.IntN(6) - 1})
		}
		for range w.random.IntN(2) * w.random.IntN(40) {
			w.step()
		}
	}
	if len(w.workers) < mostWorkers {
		w.start("")
	}
	// Long enough for every cut to heal, and every stop to end.
	for w.calm = true; w.anyTrouble(); {
		w.step()
	}
	if len(w.workers) == 0 {
		w.start("")
	}
}

func (w *world) anyTrouble() bool {
	for _, k := range w.workers {
		if k.leaving || !w.now.After(k.cutOff) {
			return true
		}
	}
	return false
}

func TestNothingRunsTwiceAndAllRunsInTheEnd(t *testing.T) {
	simulate := func(seed uint64, workers, tasks, faults int) {
		t.Run(fmt.Sprintf("seed %d with %d workers and %d tasks", seed, workers, tasks), func(t *testing.T) {
			w := newWorld(t, seed)
			w.delay = time.Duration(seed%2) * 15 * time.Second
			w.populate(workers, tasks)
			w.disturb(faults, workers)
			w.settle()
			w.expectEven()
		})
	}
	for seed := *firstSeed; seed < *firstSeed+*seeds; seed++ {
		simulate(seed, 1+int(seed%7), int(seed*13%40), 60)
	}
	simulate(*firstSeed, 50, 5000, 30)
}

// moved counts the units that have another owner than before.
func (w *world) moved(before map[Unit]string) (n int) {
	for u, owner := range w.owners() {
		if was, ok := before[u]; ok && was != owner {
			n++
		}
	}
	return n
}

func TestOnlyWhatMustMoveMoves(t *testing.T) {
	for seed, size := range [][2]int{{1, 1}, {2, 3}, {3, 2}, {3, 10}, {7, 100}, {49, 5000}} {
		t.Run(fmt.Sprint(size), func(t *testing.T) {
			w := newWorld(t, uint64(seed))
			w.populate(size[0], size[1])
			after := func(what string, change func(), moves, starts int) {
				before, started := w.owners(), w.starts
				change()
				w.settle()
				w.expectEven()
				if w.moved(before) != moves || w.starts-started != starts {
					t.Errorf("%s moved %d units and started %d, want %d and %d", what, w.moved(before), w.starts-started, moves, starts)
				}
			}
			for _, leave := range []func(*worker){(*worker).stop, w.kill} {
				// The newcomer needs the even share, rounded down, and no more.
				n := len(w.workers) + 1
				share := len(w.work().Connectors)/n + size[1]/n
				after("a join", func() { w.start("") }, share, share)
				k := w.anyWorker()
				after("a departure", func() { leave(k) }, len(k.up), len(k.up))
			}
			tasks := w.work().Connectors["c0"].Count
			after("a new configuration", func() { w.write(map[string]int{"c0": tasks}) }, 0, tasks)
			after("a new connector", func() { w.write(map[string]int{"new": 3}) }, 0, 4)
		})
	}
}

func TestWorkWaitsForItsWorkerAsLongAsItIsTold(t *testing.T) {
	for seed := range uint64(20) {
		w := newWorld(t, seed)
		w.delay = time.Minute
		w.populate(4, 22)
		wait := func(d time.Duration) {
			for until := w.now.Add(d); w.now.Before(until); {
				w.step()
			}
		}
		before, k := w.owners(), w.anyWorker()
		others := len(before) - len(k.up)
		k.stop()
		wait(w.delay - 2*time.Second)
		if len(w.owners()) != others || w.moved(before) > 0 {
			t.Fatalf("seed %d: %d units run during the delay, want %d; %d have moved", seed, len(w.owners()), others, w.moved(before))
		}
		k = w.start(k.name)
		wait(2 * time.Second)
		if !maps.Equal(w.owners(), before) {
			t.Fatalf("seed %d: the worker has not got its own back", seed)
		}
		w.kill(k)
		wait(sessionTimeout + w.delay - 2*time.Second)
		if len(w.owners()) != others {
			t.Fatalf("seed %d: %d units run during the delay after a crash, want %d", seed, len(w.owners()), others)
		}
		wait(4 * time.Second)
		w.expectEven()
	}
}

func TestAWorkerThatCannotSeeItsTaskAsksForNoRound(t *testing.T) {
	var h Holder
	u, compacted := Unit{"c", 0}, Work{Position: 9, Connectors: map[string]TaskSet{"c": {}}}
	h.Report(compacted, true, time.Time{})
	h.Assign(1, Assignment{Position: 9, Share: Share{u: 5}}, time.Time{})
	if stale, _ := h.Stale(compacted, true); stale || h.Acquire(u, compacted) {
		t.Errorf("it asks for a round: %v; or else it starts the task", stale)
	}
}
