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

var columns = []column{
	{"events/s", "%.0f", func(r result) float64 { return r.rate }, func(r ratios) float64 { return r.rate }, false},
	{"CPU µs/event", "%.2f", func(r result) float64 { return r.cpu }, func(r ratios) float64 { return r.cpu }, true},
	{"peak MB", "%.0f", func(r result) float64 { return r.memory }, func(r ratios) float64 { return r.memory }, true},
}

func payloadOf(r result) float64 { return r.payload }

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
	table := tabwriter.NewWriter(out, 0, 0, 3, ' ', 0)
	row := func(label, last string, cell func(column) string) {
		cells := []string{label}
		for _, c := range columns {
			cells = append(cells, cell(c))
		}
		_, _ = fmt.Fprintln(table, strings.Join(append(cells, last), "\t"))
	}
	row("", "bytes/record", func(c column) string { return c.heading })
	for _, name := range slices.Sorted(maps.Keys(results)) {
		row(name, fmt.Sprintf("%.0f", median(results[name], payloadOf)), func(c column) string { return spread(results[name], c.format, c.of) })
	}
	if ours, theirs := results[spoorArm], results[debeziumArm]; ours != nil && theirs != nil {
		row("ratio", "", func(c column) string { return c.ratio(c.advantage(ours, theirs)) })
		row("target", "", func(c column) string { return c.verdict(c.advantage(ours, theirs), c.target(w.target)) })
	}
	if once, plain := results[spoorOnceArm], results[spoorArm]; once != nil && plain != nil {
		share := func(c column) float64 { return c.advantage(once, plain) }
		row("once to plain", "", func(c column) string { return c.ratio(share(c)) })
		row("target", "", func(c column) string { return c.verdict(share(c), c.target(ratios{rate: onceShare})) })
	}
	_ = table.Flush()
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

func (c column) verdict(advantage, target float64) string {
	switch {
	case target == 0:
		return "none"
	case advantage >= target:
		return c.ratio(target) + " met"
	}
	return c.ratio(target) + " MISSED"
}

// samePayloads allows for the few digits by which positions and times differ.
func samePayloads(results map[string][]result) error {
	if results[spoorArm] == nil || results[debeziumArm] == nil {
		return nil
	}
	ours, theirs := median(results[spoorArm], payloadOf), median(results[debeziumArm], payloadOf)
	if math.Abs(ours-theirs) > theirs/50 {
		return fmt.Errorf("the comparison is unfair: a record has %.0f bytes from spoor and %.0f from Debezium", ours, theirs)
	}
	return nil
}
