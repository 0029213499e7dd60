package capture

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/spoorcdc/spoor/connect"
)

// Metrics are what a task measures of its source, over all of its attempts. The
// emitter keeps most of them, once for each batch. Any goroutine may use them.
type Metrics struct {
	log retainedLog

	mu       sync.Mutex
	labels   map[string]string // of Debezium's series, but for the context
	own      map[*Metric]*atomic.Int64
	snapshot snapshotProgress
	// loading and streaming count the events of a snapshot, and all others.
	loading, streaming    eventCounts
	transactions, skipped int64
	behind                time.Duration // of the latest batch that had a time; -1 before it
}

// A Metric is a series of one connector's own.
type Metric struct {
	// With a Context, Name is an attribute of Debezium's, such as "BinlogPosition".
	// Without, it is a whole name, such as "spoor_source_capture_job_running".
	Name, Help, Context string
	// Since is for a value that is a time, in milliseconds since the epoch. What is
	// served is the milliseconds since then, or -1 for 0.
	Since bool
}

// The contexts of Debezium's metrics.
const (
	ContextSnapshot  = "snapshot"
	ContextStreaming = "streaming"
	ContextHistory   = "schema-history"
)

type eventCounts struct {
	seen, creates, updates, deletes, filtered, erroneous int64
	last                                                 time.Time
}

// uncounted is what the emitter has met since it last sent a batch.
type uncounted struct{ filtered, transactions int64 }

// The names that Debezium's metrics have for connectors, where events have another.
var pluginNames = map[string]string{"postgresql": "postgres", "sqlserver": "sql_server"}

// metricsOf is called at the start of each attempt.
func (r *Rules) metricsOf(out connect.Output) *Metrics {
	m := out.Meter(func() connect.Meter {
		plugin, ok := pluginNames[r.connector]
		if !ok {
			plugin = r.connector
		}
		return &Metrics{labels: map[string]string{"plugin": plugin, "name": r.naming.prefix}, own: map[*Metric]*atomic.Int64{}, behind: -1}
	}).(*Metrics)
	m.mu.Lock()
	defer m.mu.Unlock()
	m.snapshot.abort()
	return m
}

// Metrics returns the task's.
func (e *Emitter) Metrics() *Metrics { return e.metrics }

// Filtered counts a change of a table that is not captured.
func (e *Emitter) Filtered() { e.uncounted.filtered++ }

// Value returns the value of a metric, which is served from now on. Keep the result
// where it changes often.
func (m *Metrics) Value(of *Metric) *atomic.Int64 {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.own[of] == nil {
		m.own[of] = new(atomic.Int64)
	}
	return m.own[of]
}

// Flag sets a metric to 1 or 0.
func (m *Metrics) Flag(of *Metric, on bool) { m.Value(of).Store(int64(oneIf(on))) }

// Label adds a label to Debezium's series.
func (m *Metrics) Label(name, value string) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.labels[name] = value
}

// count takes a batch that is about to be sent.
func (m *Metrics) count(b *connect.Batch, more uncounted, now time.Time) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.current().filtered += more.filtered
	m.transactions += more.transactions
	if !b.SourceTime.IsZero() && len(b.Changes) > 0 {
		m.behind = max(now.Sub(b.SourceTime), 0)
	}
	var rows int64
	for i := range b.Changes {
		switch b.Changes[i].Op {
		case OpRead[0]:
			rows++
		case OpCreate[0]:
			m.streaming.creates++
		case OpUpdate[0]:
			m.streaming.updates++
		case OpDelete[0]:
			m.streaming.deletes++
		}
	}
	m.loading.see(rows, now)
	m.streaming.see(int64(len(b.Changes))-rows, now)
	m.snapshot.sent(now)
}

func (m *Metrics) current() *eventCounts {
	if m.snapshot.state == snapshotRunning {
		return &m.loading
	}
	return &m.streaming
}

func (m *Metrics) countBadChange(skipped bool) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.current().erroneous++; skipped {
		m.skipped++
	}
}

func (c *eventCounts) see(n int64, now time.Time) {
	if n > 0 {
		c.seen, c.last = c.seen+n, now
	}
}

func oneIf(b bool) float64 {
	if b {
		return 1
	}
	return 0
}
