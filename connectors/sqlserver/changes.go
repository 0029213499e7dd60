package sqlserver

import (
	"context"
	"fmt"
	"time"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connectors/sqlserver/internal/conn"
	"github.com/spoorcdc/spoor/connectors/sqlserver/internal/tsql"
	"github.com/spoorcdc/spoor/envelope"
)

// A transaction is the open one, which committed at the streamer's next.
type transaction struct {
	open bool
	// published is set once this attempt has a change of it, and begun once its BEGIN is out.
	published, begun bool
	// stamped is the time in its source blocks.
	stamped int64
	// sequence is that of its latest change, and count Debezium's number of rows at that.
	sequence lsn
	count    int64
	wentBack bool
}

// reenter opens the transaction that the offset is in. It may have no rows left.
func (s *streamer) reenter(ctx context.Context, begun bool) error {
	at, err := s.timeAt(ctx, s.next)
	if err != nil {
		return fmt.Errorf("look up the time of %v: %w", s.next, err)
	}
	s.enter(s.head.micros(at), !s.inherited)
	tracks := s.emitter.TracksTransactions()
	if s.tx.stamped = s.head.micros(at); tracks && begun {
		s.emitter.Mute(true)
		s.begin()
		s.emitter.Mute(false)
	}
	if s.inherited || tracks {
		s.replay = &replay{position: s.position}
	} else {
		s.read, s.tx.sequence, s.tx.count = s.last, s.last.sequence, s.serial
	}
	return nil
}

func (s *streamer) enter(micros int64, resumed bool) {
	s.tx = transaction{open: true}
	s.emitter.SetCommitTime(micros)
	s.emitter.OpenSpan(connect.Span{Commit: s.next.commit(), Load: s.load.isOpen(), Micros: micros}, resumed)
}

// handle acts on one change. When it returns, also with an error, the open batch ends
// exactly at the position.
func (s *streamer) handle(ctx context.Context, f *feed, c *change) error {
	if s.tx.open && c.key.commit != s.next {
		if err := s.leave(ctx); err != nil {
			return err
		}
	}
	committed := s.timeOf(c.row(), tsql.FieldCommitted)
	if !s.tx.open {
		if s.isStopping() {
			return errStopped
		}
		if err := s.tellDue(ctx, c.key.commit); err != nil {
			return err
		}
		s.next = c.key.commit
		if err := s.passLoad(ctx, committed); err != nil {
			return err
		}
		s.enter(committed, false)
	} else if s.overdue.Load() {
		return connect.ErrStopping
	} else if err := s.sendIfFull(ctx); err != nil {
		return err
	}
	// Debezium's direct query takes the time at which the transaction began.
	if s.tx.stamped = committed; s.reading == tsql.Direct && c.row()[tsql.FieldBegan] != nil {
		s.tx.stamped = s.timeOf(c.row(), tsql.FieldBegan)
	}
	if s.read = c.key; s.skips[c.key.operation] {
		return nil
	}
	s.tell(f)
	s.tx.note(c)
	if s.replay != nil {
		if passed, last := s.replay.passes(c.key); passed {
			return s.repeat(ctx, f, c, last)
		}
		s.replay = nil
	}
	if err := s.tolerate(s.publish(f, c)); err != nil {
		return err
	}
	s.position = position{next: s.next, partial: true, last: c.key, serial: s.tx.count, wentBack: s.tx.wentBack}
	s.tx.published, s.moved = true, true
	return nil
}

func (s *streamer) timeOf(row conn.Row, field int) int64 {
	if row[field] == nil {
		return s.head.micros(s.head.at)
	}
	return s.head.micros(row.Time(field))
}

func (tx *transaction) note(c *change) {
	if c.key.sequence != tx.sequence {
		tx.wentBack = tx.wentBack || c.key.sequence.isBefore(tx.sequence)
		tx.sequence, tx.count = c.key.sequence, 0
	}
	if tx.count++; c.key.operation == opAfter {
		tx.count++
	}
}

// repeat counts a change that Kafka has. If Debezium stopped at it, its tombstone may be missing.
func (s *streamer) repeat(ctx context.Context, f *feed, c *change, isLast bool) error {
	if isLast && c.key.operation == opDelete {
		return s.tolerate(s.emitter.Complete(ctx, func() error { return s.publish(f, c) }))
	}
	if s.tx.begun {
		s.emitter.Mute(true)
		_ = s.publish(f, c) // one that fails was left out the first time too
		s.emitter.Mute(false)
	}
	return nil
}

func (s *streamer) decode(p *plan, c *change) (before, after []envelope.Value, err error) {
	var cells conn.Row
	if c.after != nil {
		cells = c.after[tsql.FieldColumns:]
		after, err = p.decode(s.emitter, cells)
	}
	if c.before != nil && err == nil {
		before, err = p.decodeOld(s.emitter, c.before[tsql.FieldColumns:], c.row().Bytes(tsql.FieldMask), cells)
	}
	if err != nil {
		err = fmt.Errorf("the change at %v, %v: %w", c.key.commit, c.key.sequence, err)
	}
	return before, after, err
}

func (s *streamer) publish(f *feed, c *change) error {
	before, after, err := s.decode(f.plan, c)
	if err == nil {
		err = s.reloads.SeeChange(f.plan.events, before, after)
	}
	if err != nil {
		return err
	}
	if s.emitter.TracksTransactions() && !s.tx.begun && s.replay == nil {
		s.begin()
	}
	events, source := f.plan.events, s.source(f.table.id, s.tx.stamped, c.key, s.tx.count)
	if s.tx.begun {
		s.emitter.SetTransactionID(source[sourceCommit])
	}
	switch c.key.operation {
	case opDelete:
		s.emitter.Delete(events, before, source)
	case opInsert:
		s.emitter.Insert(events, after, source)
	default:
		s.emitter.Update(events, before, after, source)
	}
	return s.emitter.Refused()
}

func (s *streamer) begin() {
	s.tx.begun = true
	s.emitter.SetTransactionID(s.next.value(s.emitter.Arena()))
	s.emitter.Begin(s.tx.stamped)
}

// leave ends the open transaction. The job captures each one whole, so its end is known at once.
func (s *streamer) leave(ctx context.Context) error {
	if s.tx.begun {
		s.emitter.SetTransactionID(s.next.value(s.emitter.Arena()))
		s.emitter.Commit(s.tx.stamped)
	}
	s.emitter.CloseSpan()
	s.next, s.partial, s.inherited, s.replay, s.moved = s.next.next(), false, false, nil, true
	s.tx, s.read = transaction{}, before(s.next)
	if err := s.stepReloads(ctx); err != nil {
		return err
	}
	// A Kafka transaction can end only where a batch and a source transaction both do,
	// which might otherwise never happen.
	if s.wasCut {
		return s.send(ctx)
	}
	return s.sendIfFull(ctx)
}

func (s *streamer) sendIfFull(ctx context.Context) error {
	if !s.emitter.Batch().Full() {
		return nil
	}
	if err := s.emitter.BeatIfDue(ctx, time.Now()); err != nil {
		return err
	}
	return s.send(ctx)
}

// noDDL is Debezium's statement for a change that the stream has noticed.
const noDDL = "N/A"

// tell publishes a feed's definition before its first row, if the table had another.
func (s *streamer) tell(f *feed) {
	if f.told {
		return
	}
	t, kind := f.table, "ALTER"
	if f.told, s.moved = true, true; t.Told == nil {
		kind = "CREATE"
	}
	isSame := t.Told != nil && describeAlike(t.Told, f.plan.described)
	if isSame && t.ToldOf == f.id {
		return
	}
	if t.Told, t.ToldOf = f.plan.described, f.id; isSame {
		s.keep(t, nil, s.next)
		return
	}
	change := changeOf(t.id, kind, noDDL, t.Told)
	if s.keep(t, &change, s.next); includeSchemaChanges.Get(s.cfg) {
		s.emitter.SchemaChange(s.schemaEvents, &change, s.source(t.id, time.Now().UnixMicro(), s.lastOrReached(), s.serial))
	}
	s.log.Info("A table has a new definition", "table", t.id.String(), "instance", f.name)
}

func (s *streamer) lastOrReached() key {
	if s.last.commit.isZero() {
		return key{commit: s.next.previous()}
	}
	return s.last
}
