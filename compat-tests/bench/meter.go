package main

import (
	"context"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

// A result is what one run measured.
type result struct {
	rate    float64 // events a second
	cpu     float64 // µs of the worker's, user and system, for each event
	memory  float64 // the worker's peak resident set, in MB
	payload float64 // bytes of key, value and headers in a record
}

func (r result) String() string {
	return fmt.Sprintf("%7.0f events/s %6.2f µs %5.0f MB", r.rate, r.cpu, r.memory)
}

// A meter watches a worker from outside.
type meter struct {
	pid   int
	admin *kadm.Client
}

type sample struct {
	at     time.Time
	events int64
	cpu    time.Duration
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
				rate:   events / now.at.Sub(from.at).Seconds(),
				cpu:    float64((now.cpu - from.cpu).Microseconds()) / events,
				memory: m.peak(t),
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
	return sample{at: time.Now(), events: events, cpu: m.cpu(t)}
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

func (m meter) path(file string) string { return fmt.Sprintf("/proc/%d/%s", m.pid, file) }

// numbersAfter reads the given words, counted from the last marker in a file.
func (m meter) numbersAfter(t testbed.T, file, marker string, positions ...int) (sum int64) {
	text, err := os.ReadFile(m.path(file))
	must(t, err, "read the worker's use of resources")
	at := strings.LastIndex(string(text), marker)
	if at < 0 {
		t.Fatalf("the worker has exited: %s lacks %s", m.path(file), marker)
	}
	words := strings.Fields(string(text[at+len(marker):]))
	for _, i := range positions {
		n, err := strconv.ParseInt(words[i], 10, 64)
		must(t, err, "read "+m.path(file))
		sum += n
	}
	return sum
}

func (m meter) cpu(t testbed.T) time.Duration {
	const userTime, systemTime, tick = 11, 12, 10 * time.Millisecond
	return time.Duration(m.numbersAfter(t, "stat", ")", userTime, systemTime)) * tick
}

func (m meter) peak(t testbed.T) float64 {
	return float64(m.numbersAfter(t, "status", "VmHWM:", 0)) * 1024 / 1e6
}

// resetPeak makes the kernel forget the peak of earlier runs.
func (m meter) resetPeak(t testbed.T) {
	must(t, os.WriteFile(m.path("clear_refs"), []byte("5"), 0), "reset the worker's peak memory")
}
