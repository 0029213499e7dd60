package faults

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"sync"
	"text/tabwriter"

	"github.com/spoorcdc/spoor/compat-tests/internal/audit"
)

// An outcome is what some rounds came to.
type outcome struct {
	audit.Figures
	rounds, resumptions, planted, violations int
	// In a cluster: the neighbours' rows, and the replies searched for a worker that had left.
	neighbourRows, statuses int
}

// A tally adds up a run. Any goroutine may call its methods, but total, shortfall
// and print are for when the run is over.
type tally struct {
	mu       sync.Mutex
	faults   []struck
	outcomes map[string]outcome // by lane
}

type struck struct {
	fault
	lane lane
}

func newTally() *tally { return &tally{outcomes: map[string]outcome{}} }

func (y *tally) count(l lane, f fault) {
	y.mu.Lock()
	defer y.mu.Unlock()
	y.faults = append(y.faults, struck{f, l})
}

func (y *tally) add(l lane, more outcome) {
	y.mu.Lock()
	defer y.mu.Unlock()
	o := y.outcomes[l.String()]
	o.Add(more.Figures)
	o.rounds += more.rounds
	o.resumptions += more.resumptions
	o.neighbourRows += more.neighbourRows
	o.statuses += more.statuses
	o.planted += more.planted
	o.violations += more.violations
	y.outcomes[l.String()] = o
}

func (y *tally) of(l lane) outcome {
	y.mu.Lock()
	defer y.mu.Unlock()
	return y.outcomes[l.String()]
}

func (y *tally) total() int { return len(y.faults) }

func (y *tally) where(holds func(struck) bool) (n int) {
	for _, s := range y.faults {
		if holds(s) {
			n++
		}
	}
	return n
}

// shortfall names the phases in which the worker was hit fewer times than wanted.
func (y *tally) shortfall(wanted int) (err error) {
	for _, p := range phases {
		hits := y.where(func(s struck) bool { return s.phase == p && s.kind.hitsWorker() })
		if exists := y.where(func(s struck) bool { return s.lane.has(p) }) > 0; exists && hits < wanted {
			err = errors.Join(err, fmt.Errorf("the worker was killed or frozen %d times in phase %q, want %d", hits, p, wanted))
		}
	}
	return err
}

func (y *tally) print(out io.Writer) {
	w := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	defer w.Flush()
	for _, p := range phases {
		fmt.Fprint(w, "\t", p)
	}
	fmt.Fprintln(w, "\tall")
	row := func(label string, holds func(struck) bool) {
		if y.where(holds) == 0 {
			return
		}
		fmt.Fprint(w, label)
		for _, p := range phases {
			fmt.Fprint(w, "\t", y.where(func(s struck) bool { return s.phase == p && holds(s) }))
		}
		fmt.Fprint(w, "\t", y.where(holds), "\n")
	}
	for _, k := range slices.Compact(slices.Concat(workerKinds, otherKinds, clusterKinds, []kind{freezeBystander})) {
		row(string(k), func(s struck) bool { return s.kind == k })
	}
	row("kills and freezes, at least once", func(s struck) bool { return s.kind.hitsWorker() && !s.lane.exactlyOnce })
	row("kills and freezes, exactly once", func(s struck) bool { return s.kind.hitsWorker() && s.lane.exactlyOnce })
	row("all faults", func(struck) bool { return true })
	fmt.Fprintln(w)
	y.printOutcomes(w)
	fmt.Fprintln(w)
}

func (y *tally) printOutcomes(w io.Writer) {
	row := func(label string, cell func(lane string, o outcome) any) {
		fmt.Fprint(w, label)
		for _, lane := range slices.Sorted(maps.Keys(y.outcomes)) {
			fmt.Fprint(w, "\t", cell(lane, y.outcomes[lane]))
		}
		fmt.Fprintln(w)
	}
	row("", func(lane string, _ outcome) any { return lane })
	row("rounds", func(_ string, o outcome) any { return o.rounds })
	row("committed changes checked", func(_ string, o outcome) any { return o.Changes })
	row("rolled-back changes checked", func(_ string, o outcome) any { return o.Undone })
	row("duplicates seen", func(_ string, o outcome) any { return o.Duplicates })
	row("snapshot records", func(_ string, o outcome) any { return o.Reads })
	row("of those, read again", func(_ string, o outcome) any { return o.Rereads })
	row("transactions consumed", func(_ string, o outcome) any { return o.Deliveries })
	row("resumptions from a bookmark", func(_ string, o outcome) any { return o.resumptions })
	row("confirmed positions sampled", func(_ string, o outcome) any { return o.Samples })
	if y.where(func(s struck) bool { return s.lane.fixture.clustered }) > 0 {
		row("neighbours' rows checked", func(_ string, o outcome) any { return o.neighbourRows })
		row("statuses read after a departure", func(_ string, o outcome) any { return o.statuses })
	}
	row("planted flaws noticed", func(_ string, o outcome) any { return o.planted })
	row("violations", func(_ string, o outcome) any { return o.violations })
}
