package capture

import (
	"context"
	"maps"
	"math"
	"strconv"
	"time"

	"github.com/spoorcdc/spoor/connect"
)

// A sheet collects the samples of one scrape.
type sheet struct {
	samples       []connect.Sample
	debezium, own map[string]string // labels
}

func (s *sheet) add(context, name, help string, value float64, more ...string) {
	labels := maps.Clone(s.own)
	if context != "" {
		name, labels = "debezium_metrics_"+name, maps.Clone(s.debezium)
		labels["context"] = context
	}
	for i := 0; i < len(more); i += 2 {
		labels[more[i]] = more[i+1]
	}
	s.samples = append(s.samples, connect.Sample{Name: name, Help: help, Labels: labels, Value: value})
}

// Measure implements [connect.Meter].
func (m *Metrics) Measure(ctx context.Context, task connect.Standing) []connect.Sample {
	retained, known := m.log.measure(ctx, task.Now)
	m.mu.Lock()
	defer m.mu.Unlock()
	s := &sheet{debezium: m.labels, own: map[string]string{"connector": task.Connector, "task": strconv.Itoa(task.Task)}}
	if database, ok := m.labels["database"]; ok { // a task may have several
		s.own["database"] = database
	}
	if known {
		s.add("", "spoor_source_retained_log_bytes", "Bytes of the database's log that the connector still needs.", float64(retained))
	}
	progress := m.snapshot
	if !task.Reading {
		progress.abort()
	}
	s.addEvents(ContextSnapshot, m.loading, task)
	s.addEvents(ContextStreaming, m.streaming, task)
	s.addSnapshot(&progress, task.Now)

	behind := float64(m.behind.Milliseconds())
	if m.behind < 0 {
		behind = -1
	}
	s.add(ContextStreaming, "Connected", "1 while the task follows the database's log.", oneIf(task.Connected && progress.state != snapshotRunning))
	s.add(ContextStreaming, "MilliSecondsBehindSource", "Time from the latest change's commit until it was read, or -1.", behind)
	s.add(ContextStreaming, "NumberOfCommittedTransactions", "Source transactions that gave a change.", float64(m.transactions))
	s.add(ContextStreaming, "TotalNumberOfCreateEventsSeen", "Inserts that were published.", float64(m.streaming.creates))
	s.add(ContextStreaming, "TotalNumberOfUpdateEventsSeen", "Updates that were published.", float64(m.streaming.updates))
	s.add(ContextStreaming, "TotalNumberOfDeleteEventsSeen", "Deletes that were published.", float64(m.streaming.deletes))
	for op, n := range map[string]int64{"insert": m.streaming.creates, "update": m.streaming.updates, "delete": m.streaming.deletes} {
		s.add("", "spoor_source_changes_total", "Changes of rows that were read from the log and published.", float64(n), "op", op)
	}
	s.add("", "spoor_source_transactions_total", "Source transactions that gave a change.", float64(m.transactions))
	s.add("", "spoor_source_changes_skipped_total", "Changes or rows that could not be made an event, and were left out.", float64(m.skipped))
	for metric, value := range m.own {
		s.add(metric.Context, metric.Name, metric.Help, metric.show(value.Load(), task.Now))
	}
	return s.samples
}

func (s *sheet) addEvents(context string, c eventCounts, task connect.Standing) {
	s.add(context, "TotalNumberOfEventsSeen", "Changes or rows that were published.", float64(c.seen))
	s.add(context, "MilliSecondsSinceLastEvent", "Time since the latest of them, or -1.", millisSince(c.last, task.Now))
	s.add(context, "NumberOfEventsFiltered", "Changes of tables that are not captured.", float64(c.filtered))
	s.add(context, "NumberOfErroneousEvents", "Changes or rows that could not be made an event.", float64(c.erroneous))
	s.add(context, "QueueTotalCapacity", "Bytes that may be on their way to Kafka.", float64(task.QueueLimit))
	s.add(context, "QueueRemainingCapacity", "Bytes of those that are free.", float64(task.QueueLimit-task.Queued))
	s.add(context, "MaxQueueSizeInBytes", "Bytes that may be on their way to Kafka.", float64(task.QueueLimit))
	s.add(context, "CurrentQueueSizeInBytes", "Bytes of those that are taken.", float64(task.Queued))
}

func (s *sheet) addSnapshot(p *snapshotProgress, now time.Time) {
	running, r := p.state == snapshotRunning, p.report(now)
	tables, remaining := float64(len(r.Tables)), float64(r.RemainingTables)
	s.add(ContextSnapshot, "SnapshotRunning", "1 while a snapshot runs.", oneIf(running))
	s.add(ContextSnapshot, "SnapshotCompleted", "1 if the task has completed one.", oneIf(p.state == snapshotCompleted))
	s.add(ContextSnapshot, "SnapshotAborted", "1 if its latest was cut short.", oneIf(p.state == snapshotAborted))
	s.add(ContextSnapshot, "SnapshotDurationInSeconds", "How long the latest has taken.", math.Floor(r.Seconds))
	s.add(ContextSnapshot, "TotalTableCount", "Tables of the latest snapshot.", tables)
	s.add(ContextSnapshot, "RemainingTableCount", "Those that it has not finished.", remaining)
	byName := map[string]int64{} // two tables can have one, as "a.b".c and a."b.c" do
	for _, t := range r.Tables {
		if t.Rows > 0 {
			byName[t.Name] += t.Rows
		}
	}
	for table, rows := range byName {
		s.add(ContextSnapshot, "RowsScanned", "Rows that it has read of a table.", float64(rows), "table", table)
	}
	s.add("", "spoor_snapshot_running", "1 while a snapshot runs.", oneIf(running))
	if p.state == snapshotNone {
		return
	}
	left := -1.0
	if r.SecondsLeft != nil {
		left = *r.SecondsLeft
	}
	s.add("", "spoor_snapshot_progress_ratio", "How much of the latest snapshot is read, from 0 to 1.", r.Ratio)
	s.add("", "spoor_snapshot_rows", "Rows that it has read.", float64(r.Rows))
	s.add("", "spoor_snapshot_expected_rows", "Those, and the rows that remain by the catalog's estimate.", float64(r.ExpectedRows))
	s.add("", "spoor_snapshot_tables", "Its tables.", tables)
	s.add("", "spoor_snapshot_remaining_tables", "Those that it has not finished.", remaining)
	s.add("", "spoor_snapshot_seconds", "How long it has taken.", r.Seconds)
	s.add("", "spoor_snapshot_rows_per_second", "Its mean rate.", r.RowsPerSecond)
	s.add("", "spoor_snapshot_remaining_seconds", "How long the rest will take at that rate, or -1.", left)
}

func (m *Metric) show(value int64, now time.Time) float64 {
	switch {
	case !m.Since:
		return float64(value)
	case value == 0:
		return -1
	}
	return millisSince(time.UnixMilli(value), now)
}

func millisSince(t, now time.Time) float64 {
	if t.IsZero() {
		return -1
	}
	return float64(max(now.Sub(t), 0).Milliseconds())
}
