package main

import (
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

// runTenth runs spoor's arms on a tenth of the work, if the workload says what that is.
func (b *bench) runTenth(t testbed.T, w workload, arms []arm) map[string][]result {
	arms = slices.DeleteFunc(slices.Clone(arms), func(a arm) bool { return a.implementation != testbed.Spoor })
	if w.shrink == nil || len(arms) == 0 {
		return nil
	}
	w.shrink(&w)
	w.name += " at a tenth"
	results, _ := b.run(t, w, arms)
	return results
}

var growing = []func(result) float64{
	func(r result) float64 { return r.seconds },
	func(r result) float64 { return r.cpuSeconds },
	func(r result) float64 { return r.memory },
}

func reportGrowth(out io.Writer, tenth, full map[string][]result) {
	if tenth == nil {
		return
	}
	table := newTable(out)
	defer table.flush()
	table.row("from a tenth of the work", "seconds", "CPU seconds", "peak MB")
	for _, name := range slices.Sorted(maps.Keys(tenth)) {
		cells := []string{name}
		for _, of := range growing {
			cells = append(cells, growth(tenth[name], full[name], of))
		}
		table.row(cells...)
	}
}

// growth is met up to ten times. Just that is what a cost in step with the work gives, so
// a median above it is unclear for as long as some pair of runs is within it.
func growth(tenth, full []result, of func(result) float64) string {
	small, _, mostSmall := summarise(tenth, of)
	large, leastLarge, _ := summarise(full, of)
	verdict := met(large <= 10*small)
	if large > 10*small && leastLarge <= 10*mostSmall {
		verdict = "unclear"
	}
	return fmt.Sprintf("%.3g to %.3g, %.1fx %s", small, large, large/small, verdict)
}
