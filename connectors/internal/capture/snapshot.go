package capture

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/offsets"
)

// A Snapshot publishes the rows of tables, and marks the first and the last of
// each and of all in source.snapshot. Tables go by their place in the order of
// reading, and their rows may interleave.
//
// Which row is last shows only later, so its mark is set afterwards. For that
// the latest row must still be in the emitter's batch: send a batch only just
// before a row is made, and end a table right after its last.
type Snapshot struct {
	emitter *Emitter
	marks   []tableMarks
	current int
	began   int64 // its turn, in nanoseconds
	notices snapshotNotices

	// latest is the source block that a last mark goes on, while its record is in the
	// open batch. Of a row there is only its event, until it needs a block of its own.
	latest, latestEvent []envelope.Value
	latestTable         int // or -1
}

type tableMarks struct {
	source envelope.Value // the block of all rows but the first and the last
	begun  bool           // a row has been published
	// onlyFirst is set while that is the snapshot's first row, and the table's only.
	onlyFirst bool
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
	return &Snapshot{emitter: e, latestTable: -1, notices: snapshotNotices{emitter: e}}
}

// Expect takes what lies ahead. It comes before the first table starts.
func (s *Snapshot) Expect(o Outlook) {
	s.marks, s.notices.tables = make([]tableMarks, len(o.Tables)), slices.Clone(o.Tables)
	for i, t := range o.Tables {
		s.marks[i].begun = t.Rows > 0
	}
	s.emitter.metrics.changeSnapshot(func(p *snapshotProgress) { p.expect(o) })
}

// StartTable comes before a table's first row in this run, also if it has none. It takes
// the source block of its rows.
func (s *Snapshot) StartTable(table int, source []envelope.Value) {
	source[sourceSnapshot] = envelope.String(MarkRow)
	s.marks[table].source = envelope.Constant(source)
	s.emitter.metrics.changeSnapshot(func(p *snapshotProgress) { p.Tables[table].State = TableReading })
	s.notices.startTable(table)
}

// Turn says that so many rows of a table follow at once.
func (s *Snapshot) Turn(table, rows int) {
	s.current, s.began = table, time.Now().UnixNano()
	s.emitter.metrics.changeSnapshot(func(p *snapshotProgress) { p.read(table, int64(rows)) })
}

// Read publishes a row of the table whose turn it is.
func (s *Snapshot) Read(t *Table, row []envelope.Value) {
	e, m := s.emitter, &s.marks[s.current]
	source := m.source
	if !m.begun && s.current == 0 {
		source = s.marked(source, MarkFirst)
	} else if !m.begun {
		source = s.marked(source, MarkFirstInTable)
	}
	e.turnBegan = s.began
	published := e.read(t, row, source)
	e.turnBegan = 0
	if !published {
		return
	}
	m.begun, m.onlyFirst = true, !m.begun && s.current == 0
	s.latest, s.latestTable = nil, s.current
	if !e.ordered { // that dialect has no such marks
		s.latestEvent = e.batch.Records[len(e.batch.Records)-1].Value.Items()
	}
}

// marked returns a copy of a source block with another mark.
func (s *Snapshot) marked(source envelope.Value, mark string) envelope.Value {
	own := s.emitter.Arena().Values(len(source.Items()))
	copy(own, source.Items())
	own[sourceSnapshot] = envelope.String(mark)
	return envelope.List(own)
}

// SchemaChange publishes a schema change event that belongs to the snapshot.
func (s *Snapshot) SchemaChange(shape *envelope.Shape, c *SchemaChange, source []envelope.Value) {
	source[sourceSnapshot] = envelope.String(MarkRow)
	s.emitter.SchemaChange(shape, c, source)
	s.latest, s.latestEvent, s.latestTable = source, nil, -1
}

// EndTable ends a table.
func (s *Snapshot) EndTable(table int) {
	if s.latestTable == table && !s.marks[table].onlyFirst {
		s.remark(MarkLastInTable)
	}
	s.marks[table].source = envelope.Value{}
	var rows int64
	s.emitter.metrics.changeSnapshot(func(p *snapshotProgress) { p.Tables[table].State, rows = TableDone, p.Tables[table].Rows })
	s.notices.endTable(table, rows)
}

// SendAt is [Emitter.SendAt] for a snapshot, none of whose batches may go otherwise.
func (s *Snapshot) SendAt(ctx context.Context, offset offsets.Offset) error {
	s.latest, s.latestEvent = nil, nil
	return s.emitter.SendAt(ctx, offset)
}

// MakeRoom sends a full batch with no offset. It comes just before a schema change.
func (s *Snapshot) MakeRoom(ctx context.Context) error {
	if !s.emitter.batch.Full() {
		return nil
	}
	return s.SendAt(ctx, nil)
}

// Complete ends the snapshot, and stores the offset that says so. That comes before
// the trail ends the load, or a crash could start it again after that.
func (s *Snapshot) Complete(ctx context.Context, offset offsets.Offset) error {
	s.remark(MarkLast)
	s.notices.complete()
	s.emitter.metrics.changeSnapshot((*snapshotProgress).end)
	if err := s.emitter.beat(ctx, time.Now()); err != nil {
		return err
	}
	if err := s.emitter.Store(ctx, offset); err != nil {
		return err
	}
	s.emitter.log.Info("The snapshot is complete")
	return nil
}

// remark changes the latest row's mark. That row has been sent only if every
// later one was left out.
func (s *Snapshot) remark(mark string) {
	if s.latestEvent != nil {
		s.latestEvent[eventSource] = s.marked(s.latestEvent[eventSource], mark)
	} else if s.latest != nil {
		s.latest[sourceSnapshot] = envelope.String(mark)
	}
}

// WriteShape writes the topic and the schemas of the table's events, and what the rules
// and the masks make of a row, in a form that is only good for comparing.
func (t *Table) WriteShape(w io.Writer) {
	var write func(name string, s *envelope.Schema)
	write = func(name string, s *envelope.Schema) {
		if s == nil {
			return
		}
		_, _ = fmt.Fprintf(w, "%q %d %t %q %q(", name, s.Type, s.Optional, s.Name, s.Params)
		write("key", s.Key)
		write("elem", s.Elem)
		for _, f := range s.Fields {
			write(f.Name, f.Schema)
		}
		_, _ = io.WriteString(w, ")")
	}
	write(t.event.Topic, t.event.Key)
	write(t.event.Topic, t.event.Value)
	_, _ = fmt.Fprintf(w, "%q", t.keyTag.Text())
	for _, f := range slices.Concat(t.conditions, t.derived) {
		_, _ = fmt.Fprintf(w, "%q %q", f.column, f.value)
	}
	for _, r := range t.rewrites { // whose salt the events show no more of
		_, _ = fmt.Fprintf(w, "%d %q", r.slot, r.rewrite(envelope.String("a value"), new(envelope.Arena)).Bytes())
	}
}
