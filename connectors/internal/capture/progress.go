package capture

import (
	"slices"
	"time"

	"github.com/spoorcdc/spoor/connect/tabular"
)

type snapshotState string

const (
	snapshotNone      snapshotState = ""
	snapshotRunning   snapshotState = "running"
	snapshotCompleted snapshotState = "completed"
	snapshotAborted   snapshotState = "interrupted"
)

// A TableState is how far a snapshot has come with a table.
type TableState string

// The states. A table is kept if an earlier run has finished it.
const (
	TableWaiting TableState = "waiting"
	TableReading TableState = "reading"
	TableDone    TableState = "done"
	TableKept    TableState = "kept"
)

// An Outlook is what a run of a snapshot begins with.
type Outlook struct {
	Readers int
	Resumed bool
	// KeptRows are those of the tables that are kept.
	KeptRows int64
	// Tables are in the order of reading.
	Tables []TableOutlook
}

// A TableOutlook is one table's part in it.
type TableOutlook struct {
	Name  string
	State TableState
	// Rows have been read. Estimate is the catalog's for all, or below 0.
	Rows, Estimate int64
	// StartedAgain is as in [tabular.SnapshotTable].
	StartedAgain string
}

// snapshotProgress is that of the task's latest snapshot.
type snapshotProgress struct {
	Outlook
	state        snapshotState
	began, heard time.Time // heard is when it last sent a batch
	ending       bool      // the next batch is its last
	rows         int64     // of this run
}

func (m *Metrics) changeSnapshot(change func(*snapshotProgress)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change(&m.snapshot)
}

func (p *snapshotProgress) begin() {
	now := time.Now()
	*p = snapshotProgress{state: snapshotRunning, began: now, heard: now}
}

func (p *snapshotProgress) expect(o Outlook) {
	p.Outlook = o
	p.Tables = slices.Clone(o.Tables)
}

func (p *snapshotProgress) read(table int, rows int64) {
	p.Tables[table].Rows += rows
	p.rows += rows
}

func (p *snapshotProgress) end() { p.ending = true }

func (p *snapshotProgress) abort() {
	if p.state == snapshotRunning {
		p.state = snapshotAborted
	}
}

func (p *snapshotProgress) sent(now time.Time) {
	if p.state != snapshotRunning {
		return
	}
	if p.heard = now; p.ending {
		p.state = snapshotCompleted
	}
}

// report has a ratio by rows if every remaining table has an estimate, and else by
// tables. Only the end makes it 1.
func (p *snapshotProgress) report(now time.Time) tabular.Snapshot {
	if p.state != snapshotRunning {
		now = p.heard
	}
	r := tabular.Snapshot{
		State: string(p.state), Resumed: p.Resumed, Readers: p.Readers, Rows: p.KeptRows,
		Seconds: max(now.Sub(p.began).Seconds(), 0), Tables: make([]tabular.SnapshotTable, len(p.Tables)),
	}
	var ahead int64
	estimated := true
	for i, t := range p.Tables {
		r.Tables[i] = tabular.SnapshotTable{Name: t.Name, State: string(t.State), Rows: t.Rows, StartedAgain: t.StartedAgain}
		if r.Rows += t.Rows; t.Estimate >= 0 {
			r.Tables[i].EstimatedRows = new(t.Estimate)
		}
		if t.State == TableWaiting || t.State == TableReading {
			r.RemainingTables++
			ahead, estimated = ahead+max(t.Estimate-t.Rows, 0), estimated && t.Estimate >= 0
		}
	}
	if r.ExpectedRows = r.Rows + ahead; r.Seconds > 0 {
		r.RowsPerSecond = float64(p.rows) / r.Seconds
	}
	const nearly = 0.99
	switch {
	case p.state == snapshotCompleted:
		r.Ratio, r.SecondsLeft = 1, new(0.0)
	case !estimated:
		r.Ratio = float64(len(p.Tables)-r.RemainingTables) / float64(len(p.Tables))
	default:
		r.Ratio = min(float64(r.Rows)/float64(max(r.ExpectedRows, 1)), nearly)
		if p.state == snapshotRunning && ahead > 0 && r.RowsPerSecond > 0 {
			r.SecondsLeft = new(float64(ahead) / r.RowsPerSecond)
		}
	}
	return r
}

// Snapshots implements [tabular.SnapshotMeter].
func (m *Metrics) Snapshots(reading bool, now time.Time) []tabular.Snapshot {
	m.mu.Lock()
	defer m.mu.Unlock()
	progress := m.snapshot
	if progress.state == snapshotNone {
		return nil
	} else if !reading {
		progress.abort()
	}
	r := progress.report(now)
	r.Database = m.labels["database"]
	return []tabular.Snapshot{r}
}

// LogProgress tells how far the snapshot has come.
func (s *Snapshot) LogProgress() {
	r, left := s.emitter.metrics.Snapshots(true, time.Now())[0], "unknown"
	if r.SecondsLeft != nil {
		left = (time.Duration(min(*r.SecondsLeft, 1e9)) * time.Second).String()
	}
	s.emitter.log.Info("The snapshot goes on", "rows", r.Rows, "expected_rows", r.ExpectedRows,
		"tables", len(r.Tables), "remaining_tables", r.RemainingTables, "rows_per_second", int64(r.RowsPerSecond), "time_left", left)
}
