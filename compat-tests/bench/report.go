package main

import (
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"
	"text/tabwriter"
)

// A column is one of the things measured.
type column struct {
	heading, format string
	of              func(result) float64
	target          func(ratios) float64
	lowerIsBetter   bool
}

var rateColumn = column{"events/s", "%.0f", func(r result) float64 { return r.rate }, func(r ratios) float64 { return r.rate }, false}

// Those without a target are not compared.
var columns = []column{
	rateColumn,
	{"CPU µs/event", "%.2f", func(r result) float64 { return r.cpu }, func(r ratios) float64 { return r.cpu }, true},
	{"peak MB", "%.0f", func(r result) float64 { return r.memory }, func(r ratios) float64 { return r.memory }, true},
	{heading: "broker µs/event", format: "%.2f", of: func(r result) float64 { return r.broker }},
	{heading: "machine µs/event", format: "%.2f", of: func(r result) float64 { return r.machine }},
	{heading: "bytes/record", format: "%.0f", of: payloadOf},
}

func payloadOf(r result) float64 { return r.payload }

// A table lines its cells up.
type table struct{ out *tabwriter.Writer }

func newTable(out io.Writer) table { return table{tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)} }

func (t table) row(cells ...string) { _, _ = fmt.Fprintln(t.out, strings.Join(cells, "\t")+"\t") }
func (t table) flush()              { _ = t.out.Flush() }

func summarise[R any](runs []R, of func(R) float64) (median, least, most float64) {
	var values []float64
	for _, r := range runs {
		values = append(values, of(r))
	}
	slices.Sort(values)
	n := len(values)
	return (values[(n-1)/2] + values[n/2]) / 2, values[0], values[n-1]
}

// spread gives the median and the range of a figure.
func spread[R any](runs []R, format string, of func(R) float64) string {
	middle, least, most := summarise(runs, of)
	return fmt.Sprintf(format+" ("+format+"-"+format+")", middle, least, most)
}

func median[R any](runs []R, of func(R) float64) float64 {
	m, _, _ := summarise(runs, of)
	return m
}

// report prints a workload's medians, ranges and ratios.
func report(out io.Writer, w workload, results map[string][]result) {
	_, _ = fmt.Fprintf(out, "\n%s: %s; %d rows; median (least-most)\n", w.name, w.description, w.rows)
	table := newTable(out)
	defer table.flush()
	row := func(label string, cell func(column) string) {
		cells := []string{label}
		for _, c := range columns {
			cells = append(cells, cell(c))
		}
		table.row(cells...)
	}
	compare := func(p pair, target ratios) {
		row(p.String(), func(c column) string {
			if c.target == nil {
				return ""
			}
			return c.verdict(c.advantage(results[p.ours], results[p.theirs]), c.target(target))
		})
	}
	row("", func(c column) string { return c.heading })
	for _, name := range slices.Sorted(maps.Keys(results)) {
		row(name, func(c column) string { return spread(results[name], c.format, c.of) })
	}
	for _, p := range pairsIn(results) {
		compare(p, w.target)
	}
	if results[spoorOnceArm] != nil && results[spoorArm] != nil && w.target != (ratios{}) {
		compare(pair{spoorOnceArm, spoorArm}, ratios{rate: onceShare})
	}
}

// advantage is how many times better our median is.
func (c column) advantage(ours, theirs []result) float64 {
	if c.lowerIsBetter {
		return median(theirs, c.of) / median(ours, c.of)
	}
	return median(ours, c.of) / median(theirs, c.of)
}

func (c column) ratio(advantage float64) string {
	if c.lowerIsBetter {
		return fmt.Sprintf("1/%.3g", advantage)
	}
	return fmt.Sprintf("%.3gx", advantage)
}

// verdict gives a ratio, and holds it to the target if there is one.
func (c column) verdict(advantage, target float64) string {
	if target == 0 {
		return c.ratio(advantage)
	}
	return fmt.Sprintf("%s, target %s %s", c.ratio(advantage), c.ratio(target), met(advantage >= target))
}

// shareOf gives our median time as a share of theirs, and holds it below the target if there is one.
func shareOf[R any](ours, theirs []R, of func(R) float64, target float64) string {
	share := median(ours, of) / median(theirs, of)
	if target == 0 {
		return fmt.Sprintf("%.2fx", share)
	}
	return fmt.Sprintf("%.2fx, target %gx %s", share, target, met(share < target))
}

func met(ok bool) string {
	if ok {
		return "met"
	}
	return "MISSED"
}

// alike allows for the few digits by which positions and times differ.
func alike(ours, theirs []result) bool {
	return math.Abs(median(ours, payloadOf)/median(theirs, payloadOf)-1) <= 0.02
}

func samePayloads(results map[string][]result) error {
	for _, p := range pairsIn(results) {
		if ours, theirs := results[p.ours], results[p.theirs]; !alike(ours, theirs) {
			return fmt.Errorf("the comparison is unfair: a record has %.0f bytes from %s and %.0f from %s",
				median(ours, payloadOf), p.ours, median(theirs, payloadOf), p.theirs)
		}
	}
	return nil
}
