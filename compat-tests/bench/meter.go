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
	// These are of the whole run, with the connector's start.
	seconds, cpuSeconds float64
}

func (r result) String() string {
	return fmt.Sprintf("%7.0f events/s %6.2f µs %5.0f MB; broker %5.2f µs, machine %5.2f µs", r.rate, r.cpu, r.memory, r.broker, r.machine)
}

// A meter watches a worker and its topics from outside.
type meter struct {
	worker, broker process
	topics         []string
	admin          *kadm.Client
	statuses       func() (map[string]testbed.Status, error)
}

func (b *bench) meter(worker *testbed.Worker, topics []string) meter {
	return meter{process(worker.PID()), process(b.kafka.Brokers[0].PID()), topics, b.admin, worker.Statuses}
}

type sample struct {
	at                   time.Time
	offsets              map[string]int64
	sum                  int64 // of the offsets
	cpu, broker, machine time.Duration
}

func (m meter) sample(t testbed.T) sample {
	s := sample{offsets: endOffsets(t, m.admin, m.topics...)}
	for _, offset := range s.offsets {
		s.sum += offset
	}
	s.at, s.cpu, s.broker, s.machine = time.Now(), m.worker.cpu(t), m.broker.cpu(t), machineCPU(t)
	return s
}

// A window is the timed part of a run.
type window struct{ from, to sample }

func (w window) result(events int64) result {
	each := func(cpu time.Duration) float64 { return float64(cpu.Microseconds()) / float64(events) }
	return result{
		rate:    float64(events) / w.to.at.Sub(w.from.at).Seconds(),
		cpu:     each(w.to.cpu - w.from.cpu),
		broker:  each(w.to.broker - w.from.broker),
		machine: each(w.to.machine - w.from.machine),
	}
}

// watch waits until the offsets have gone on by so many events, and returns the last nine tenths.
func (m meter) watch(t testbed.T, start sample, events int64) window {
	const slow = 250 * time.Millisecond
	quick := 2*time.Millisecond + time.Duration(len(m.topics))*100*time.Microsecond // as each topic costs the broker some
	// from is the first sample in the timed part. For a backlog so small that it
	// goes by between two samples, as in one transaction, it is the start.
	from, end := start, start.sum+events
	last, progressed, asked := from, from.at, from.at
	for pause := max(quick, 10*time.Millisecond); ; {
		time.Sleep(pause)
		now := m.sample(t)
		switch {
		case now.sum >= end:
			return window{from, now}
		case from.sum == start.sum:
			if now.sum-start.sum >= max(events/10, 1) {
				from = now
			}
		case now.sum > from.sum:
			// Look seldom, to leave the cores to the worker, but often near the end.
			left := float64(now.at.Sub(from.at)) * float64(end-now.sum) / float64(now.sum-from.sum)
			pause = min(max(time.Duration(left/2), quick), slow)
		}
		if now.sum > last.sum {
			progressed, asked = now.at, now.at
		} else if now.at.Sub(progressed) > testbed.Patience {
			t.Fatalf("%s has stood at %d of %d events for %s", m.topics[0], now.sum-start.sum, events, testbed.Patience)
		} else if now.at.Sub(asked) > 3*time.Second {
			m.requireNoFailure(t)
			asked = now.at
		}
		last = now
	}
}

func (m meter) requireNoFailure(t testbed.T) {
	statuses, err := m.statuses()
	must(t, err, "ask the worker")
	for name, status := range statuses {
		if trace, failed := status.Failure(); failed {
			t.Fatalf("%s failed: %s", name, trace)
		}
	}
}

// endOffsets are those of each topic's first partition, for a consumer that reads committed.
func endOffsets(t testbed.T, admin *kadm.Client, topics ...string) map[string]int64 {
	offsets := map[string]int64{}
	testbed.Eventually(t, func() error { // a new topic has no leader for a moment
		ends, err := admin.ListCommittedOffsets(context.Background(), topics...)
		if err != nil {
			return err
		}
		for _, topic := range topics {
			end, ok := ends.Lookup(topic, 0)
			if !ok {
				return fmt.Errorf("there is no topic %s", topic)
			}
			offsets[topic] = end.Offset
		}
		return ends.Error()
	})
	return offsets
}
