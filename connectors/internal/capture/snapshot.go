package capture

import (
	"context"
	"time"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/offsets"
)

// A Snapshot publishes the rows of tables, and marks the first and the last of
// each and of all in source.snapshot.
//
// Which row is last shows only later, so its mark is set afterwards. For that
// the latest row must still be in the emitter's batch: send a batch only just
// before a row is made, or after End.
type Snapshot struct {
	emitter *Emitter
	tables  int   // how many have been started
	rows    int64 // of the current table
	logged  time.Time
}

// NewSnapshot starts a snapshot at the given time. Send and flush the batch
// before the first row.
func (e *Emitter) NewSnapshot(micros int64) *Snapshot {
	e.OpenSpan(connect.Span{Snapshot: true, Load: true, Micros: micros}, false)
	e.currentSpan()
	return e.NewSchemaSnapshot()
}

// NewSchemaSnapshot starts one with no rows, which the trail does not list.
func (e *Emitter) NewSchemaSnapshot() *Snapshot {
	e.metrics.changeSnapshot((*snapshotProgress).begin)
	return &Snapshot{emitter: e, logged: time.Now()}
}

// Read publishes a row of the current table.
func (s *Snapshot) Read(t *Table, row, source []envelope.Value) {
	mark := "true"
	if s.rows == 0 && s.tables == 0 {
		mark = "first"
	} else if s.rows == 0 {
		mark = "first_in_data_collection"
	}
	if source[sourceSnapshot] = envelope.String(mark); s.emitter.Read(t, row, source) {
		s.rows++
	}
}

// MakeRoom sends the batch if it is full. It comes just before a row of a table.
func (s *Snapshot) MakeRoom(ctx context.Context, table string, offset func(done bool) offsets.Offset) error {
	if !s.emitter.batch.Full() {
		return nil
	}
	if time.Since(s.logged) > 10*time.Second {
		s.logged = time.Now()
		s.emitter.log.Info("Still reading a table", "table", table, "rows", s.rows)
	}
	return s.emitter.SendAt(ctx, offset(false))
}

// Complete ends the snapshot, and stores the offset that says so. That comes before
// the trail ends the load, or a crash could start it again after that.
func (s *Snapshot) Complete(ctx context.Context, offset offsets.Offset) error {
	s.End()
	if err := s.emitter.Beat(ctx, time.Now()); err != nil {
		return err
	}
	if err := s.emitter.Store(ctx, offset); err != nil {
		return err
	}
	s.emitter.log.Info("The snapshot is complete")
	return nil
}

// Rows is how many rows of the current table have been published.
func (s *Snapshot) Rows() int64 { return s.rows }

// EndTable ends the current table.
func (s *Snapshot) EndTable() {
	if s.rows > 1 || s.rows == 1 && s.tables > 0 {
		s.emitter.remark("last_in_data_collection")
	}
	s.emitter.metrics.changeSnapshot(func(p *snapshotProgress) { p.done, p.doneRows = p.done+1, p.doneRows+s.rows })
	s.tables, s.rows = s.tables+1, 0
}

// End ends the snapshot.
func (s *Snapshot) End() {
	s.emitter.remark("last")
	s.emitter.metrics.changeSnapshot((*snapshotProgress).end)
}
