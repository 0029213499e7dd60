package capture

import (
	"time"

	"github.com/spoorcdc/spoor/connect"
)

type snapshotState int

const (
	snapshotNone snapshotState = iota
	snapshotRunning
	snapshotCompleted
	snapshotAborted
)

// snapshotProgress is that of the task's latest snapshot.
type snapshotProgress struct {
	state        snapshotState
	began, heard time.Time // heard is when it last sent a batch
	ending       bool      // the next batch is its last

	estimates []int64 // of each table's rows, in the order of reading; below 0 is unknown
	done      int     // tables
	doneRows  int64   // theirs
	rows      int64
	byTable   map[string]int64
}

// Expect takes the catalog's estimate of the rows, or -1, for each table in the
// order of reading.
func (s *Snapshot) Expect(rows []int64) {
	s.emitter.metrics.changeSnapshot(func(p *snapshotProgress) { p.estimates = rows })
}

func (m *Metrics) changeSnapshot(change func(*snapshotProgress)) {
	m.mu.Lock()
	defer m.mu.Unlock()
	change(&m.snapshot)
}

func (p *snapshotProgress) begin() {
	now := time.Now()
	*p = snapshotProgress{state: snapshotRunning, began: now, heard: now, byTable: map[string]int64{}}
}

func (p *snapshotProgress) end() { p.ending = true }

func (p *snapshotProgress) abort() {
	if p.state == snapshotRunning {
		p.state = snapshotAborted
	}
}

func (p *snapshotProgress) count(changes []connect.Change, rows int64, now time.Time) {
	if p.state != snapshotRunning {
		return
	}
	for first := 0; first < len(changes); {
		table, end := changes[first].Table, first+1
		for end < len(changes) && changes[end].Table == table {
			end++
		}
		p.byTable[table] += int64(end - first)
		first = end
	}
	if p.rows, p.heard = p.rows+rows, now; p.ending {
		p.state = snapshotCompleted
	}
}

// expected is the rows that have been read, and those that the catalog says remain.
func (p *snapshotProgress) expected() int64 {
	total := p.doneRows
	for i := p.done; i < len(p.estimates); i++ {
		rows := max(p.estimates[i], 0)
		if i == p.done {
			rows = max(rows, p.rows-p.doneRows)
		}
		total += rows
	}
	return max(total, p.rows)
}

// ratio goes by rows if every remaining table has an estimate, and else by tables.
// Only the end makes it 1.
func (p *snapshotProgress) ratio() float64 {
	const nearly = 0.99
	if p.state == snapshotCompleted {
		return 1
	} else if len(p.estimates) == 0 {
		return 0
	}
	read, all := p.rows, p.expected()
	for _, rows := range p.estimates[min(p.done, len(p.estimates)):] {
		if rows < 0 {
			read, all = int64(p.done), int64(len(p.estimates))
		}
	}
	return min(float64(read)/float64(max(all, 1)), nearly)
}
