package pipeline

import (
	"context"
	"errors"
	"slices"
	"sync"
	"time"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/tabular"
)

// A partOutput is that of one source of a [connect.Bundle].
type partOutput struct {
	*output
	name   string
	reason error // what it waits for; guarded by the line's mutex
}

func (o *output) Split(part connect.Part) connect.Output {
	p := &partOutput{output: &output{line: o.line, state: state{trail: newPartTrail(o.p, part)}}, name: part.Name}
	o.parts = append(o.parts, p)
	return p
}

func newPartTrail(p *Pipeline, part connect.Part) *trail {
	t := newTrail(p, part.Task)
	t.topic, t.state, t.isPart = t.topic+"."+part.Name, t.state+"."+part.Name, true
	return t
}

func (o *partOutput) Report(waitingFor error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.reason = waitingFor
	var reasons []error
	for _, part := range o.parts {
		reasons = append(reasons, part.reason)
	}
	o.output.Report(errors.Join(reasons...))
}

// partMeters are those of a bundle's sources.
type partMeters struct {
	mu     sync.Mutex
	names  []string
	meters []connect.Meter
}

func (o *partOutput) Meter(create func() connect.Meter) connect.Meter {
	m := o.output.Meter(func() connect.Meter { return &partMeters{} }).(*partMeters)
	m.mu.Lock()
	defer m.mu.Unlock()
	if !slices.Contains(m.names, o.name) {
		m.names, m.meters = append(m.names, o.name), append(m.meters, create())
	}
	return m.meters[slices.Index(m.names, o.name)]
}

func (m *partMeters) Snapshots(reading bool, now time.Time) (all []tabular.Snapshot) {
	m.mu.Lock()
	meters := m.meters
	m.mu.Unlock()
	for _, meter := range meters {
		if meter, ok := meter.(tabular.SnapshotMeter); ok {
			all = append(all, meter.Snapshots(reading, now)...)
		}
	}
	return all
}

func (m *partMeters) Measure(ctx context.Context, task connect.Standing) (samples []connect.Sample) {
	m.mu.Lock()
	meters := m.meters
	m.mu.Unlock()
	for _, meter := range meters {
		samples = append(samples, meter.Measure(ctx, task)...)
	}
	return samples
}
