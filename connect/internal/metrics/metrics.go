// Package metrics turns what a worker knows of itself into Prometheus series: its
// own (own.go), Connect's under the names of one family (connect.go), and those of
// each task's meter.
package metrics

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/internal/contain"
	"github.com/spoorcdc/spoor/connect/internal/statusstore"
	"github.com/spoorcdc/spoor/connect/internal/supervisor"
)

// meterTimeout is how long a scrape waits for meters that ask their source.
const meterTimeout = time.Second

// An Observation is a worker at one moment. It lists only the connectors and tasks
// that the worker owns, so that the series of a cluster add up.
type Observation struct {
	Version         string
	Started         time.Time
	Healthy, Leader bool
	Group           Group
	Starts          supervisor.StartCounts

	Connectors []Connector
	Tasks      []TaskState
	// Reports are of the tasks that have been started.
	Reports []supervisor.TaskReport
}

// Group is the worker's part in its cluster.
type Group struct {
	Rebalancing bool
	Generation  int32
	// Rebalances counts those that were completed, the last at LastRebalance. They
	// took RebalanceTime in all.
	Rebalances    int64
	RebalanceTime time.Duration
	LastRebalance time.Time
}

// A Connector is one that the worker owns.
type Connector struct {
	Name, Class, Version string
	State                statusstore.State
}

// A TaskState is that of a task that the worker owns.
type TaskState struct {
	Connector string
	ID        int
	State     statusstore.State
}

// A Collector serves the metrics of one worker.
type Collector struct {
	Family  Family
	Observe func() Observation
	Log     *slog.Logger
}

// Describe describes nothing, since the meters' series are not known in advance.
func (Collector) Describe(chan<- *prometheus.Desc) {}

// Collect implements [prometheus.Collector].
func (c Collector) Collect(out chan<- prometheus.Metric) {
	o, now := c.Observe(), time.Now()
	s := &sheet{}
	s.addOwn(o, now)
	s.addConnect(c.Family, o, now)
	seen := map[string]bool{}
	for _, sample := range append(s.samples, c.measure(o.Reports, now)...) {
		// One bad series would fail the whole scrape. Two connectors may have one
		// topic.prefix, and a name that Java has stored need not be valid as a label.
		id := fmt.Sprintf("%s%q", sample.Name, sample.Labels)
		kind := prometheus.GaugeValue
		if strings.HasSuffix(sample.Name, "_total") {
			kind = prometheus.CounterValue
		}
		m, err := prometheus.NewConstMetric(prometheus.NewDesc(sample.Name, sample.Help, nil, sample.Labels), kind, sample.Value)
		if err != nil || seen[id] {
			c.Log.Debug("A series is invalid or repeated, and is left out", "series", id, "error", err)
			continue
		}
		seen[id] = true
		out <- m
	}
}

// measure asks the tasks' meters side by side.
func (c Collector) measure(reports []supervisor.TaskReport, now time.Time) []connect.Sample {
	ctx, cancel := context.WithTimeout(context.Background(), meterTimeout)
	defer cancel()
	// In order, so that of two equal series the same one is served each time.
	slices.SortStableFunc(reports, func(a, b supervisor.TaskReport) int { return strings.Compare(a.Connector, b.Connector) })
	samples := make([][]connect.Sample, len(reports))
	var wg sync.WaitGroup
	for i, r := range reports {
		if r.Meter == nil {
			continue
		}
		standing := connect.Standing{
			Connector: r.Connector, Task: r.ID, Reading: r.Reading, Connected: r.Connected, Queued: r.Queued, QueueLimit: r.QueueLimit, Now: now,
		}
		wg.Go(func() {
			if err := contain.Panics(func() error { samples[i] = r.Meter.Measure(ctx, standing); return nil }); err != nil {
				c.Log.Error("A task's metrics are left out", "connector", r.Connector, "task", r.ID, "error", err)
			}
		})
	}
	wg.Wait()
	return slices.Concat(samples...)
}

// A sheet collects the samples of one scrape.
type sheet struct{ samples []connect.Sample }

// add takes labels as names and values in turn.
func (s *sheet) add(name, help string, value float64, labels ...string) {
	sample := connect.Sample{Name: name, Help: help, Value: value, Labels: make(map[string]string, len(labels)/2)}
	for pair := range slices.Chunk(labels, 2) {
		sample.Labels[pair[0]] = pair[1]
	}
	s.samples = append(s.samples, sample)
}

// An adder adds series that share a prefix and labels.
type adder func(name, help string, value float64)

func (s *sheet) under(prefix string, labels ...string) adder {
	return func(name, help string, value float64) { s.add(prefix+name, help, value, labels...) }
}

func taskLabels(connector string, id int, more ...string) []string {
	return append([]string{"connector", connector, "task", strconv.Itoa(id)}, more...)
}

func lower(state statusstore.State) string { return strings.ToLower(string(state)) }

func oneIf(b bool) float64 {
	if b {
		return 1
	}
	return 0
}
