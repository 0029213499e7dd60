package main

import (
	"context"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

// A result is what one run measured.
type result struct {
	rate    float64 // events a second
	cpu     float64 // µs of the worker's, user and system, for each event
	broker  float64 // the same of the broker's
	machine float64 // and of all processes
	memory  float64 // the worker's peak resident set, in MB
	payload float64 // bytes of key, value and headers in a record
}

func (r result) String() string {
	return fmt.Sprintf("%7.0f events/s %6.2f µs %5.0f MB; broker %5.2f µs, machine %5.2f µs", r.rate, r.cpu, r.memory, r.broker, r.machine)
}

// A meter watches a worker from outside.
type meter struct {
	worker, broker process
	admin          *kadm.Client
}

func (b *bench) meter(worker *testbed.Worker) meter {
	return meter{worker: process(worker.PID()), broker: process(b.kafka.Brokers[0].PID()), admin: b.admin}
}

type sample struct {
	at                   time.Time
	events               int64
	cpu, broker, machine time.Duration
}

// watch times the last nine tenths of rows, which follow the offset base. It
// calls stalled, which may end the program, while nothing arrives.
func (m meter) watch(t testbed.T, topic string, base, rows int64, stalled func()) result {
	const quick, slow = 2 * time.Millisecond, 250 * time.Millisecond
	// from is the first sample in the timed part. For a backlog so small that it
	// goes by between two samples, it is the one before.
	from := m.sample(t, topic, base)
	last, progressed, asked := from, from.at, from.at
	for pause := 5 * quick; ; {
		time.Sleep(pause)
		now := m.sample(t, topic, base)
		switch {
		case now.events >= rows:
			events := float64(max(now.events-from.events, 1))
			return result{
				rate:    events / now.at.Sub(from.at).Seconds(),
				cpu:     float64((now.cpu - from.cpu).Microseconds()) / events,
				broker:  float64((now.broker - from.broker).Microseconds()) / events,
				machine: float64((now.machine - from.machine).Microseconds()) / events,
				memory:  m.worker.peak(t),
			}
		case from.events < max(rows/10, 1):
			from = now
		case now.events > from.events:
			// Look seldom, to leave the cores to the worker, but often near the end.
			left := float64(now.at.Sub(from.at)) * float64(rows-now.events) / float64(now.events-from.events)
			pause = min(max(time.Duration(left/2), quick), slow)
		}
		if now.events > last.events {
			progressed, asked = now.at, now.at
		} else if now.at.Sub(progressed) > testbed.Patience {
			t.Fatalf("topic %s has stood at %d of %d rows for %s", topic, now.events, rows, testbed.Patience)
		} else if now.at.Sub(asked) > 3*time.Second {
			stalled()
			asked = now.at
		}
		last = now
	}
}

func (m meter) sample(t testbed.T, topic string, base int64) sample {
	events := endOffset(t, m.admin, topic) - base
	return sample{at: time.Now(), events: events, cpu: m.worker.cpu(t), broker: m.broker.cpu(t), machine: machineCPU(t)}
}

func endOffset(t testbed.T, admin *kadm.Client, topic string) int64 {
	var end kadm.ListedOffset
	testbed.Eventually(t, func() error { // a new topic has no leader for a moment
		ends, err := admin.ListCommittedOffsets(context.Background(), topic)
		if err != nil {
			return err
		}
		end, _ = ends.Lookup(topic, 0)
		return ends.Error()
	})
	return end.Offset
}
