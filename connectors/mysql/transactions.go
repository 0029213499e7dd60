package mysql

import (
	"context"
	"fmt"
	"strconv"
	"time"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/binlog"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/ddl"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/history"
	"github.com/spoorcdc/spoor/envelope"
)

// A transaction is what the log has said of the open one. A lone statement is one too.
type transaction struct {
	binlog.Group
	micros int64
	// lone is set while it is known to end with its first statement.
	lone bool
	// leftOut is set if its rows come from a server that does not count.
	leftOut bool
	// announced is set once its BEGIN is published.
	announced bool
	// wasPrepared is set while the rows of the XA transaction that it commits are published.
	wasPrepared bool
	name        text // in its metadata

	// changes and records are kept when it commits.
	changes []ddl.Change
	records []capture.SchemaChange
}

func startOfEvent(e *binlog.Event) binlog.Position {
	return binlog.Position{File: e.File, Offset: e.Start}
}
func endOfEvent(e *binlog.Event) binlog.Position { return binlog.Position{File: e.File, Offset: e.End} }

// handle acts on one event. When it returns, also with an error, the open batch
// ends exactly at the tracker's position.
func (s *streamer) handle(ctx context.Context, e *binlog.Event) error {
	switch e.Kind {
	case binlog.KindRotate, binlog.KindHeartbeat:
		return s.idle(ctx, e)
	case binlog.KindOther:
		return nil
	case binlog.KindGroup:
		return s.enter(e, e.Group)
	}
	if !s.tracker.begun {
		if err := s.begin(e); err != nil {
			return err
		}
	}
	switch e.Kind {
	case binlog.KindQuery:
		return s.statement(ctx, e)
	case binlog.KindCommit:
		return s.commit(ctx, e)
	case binlog.KindRollback:
		return s.rollBack(ctx, e)
	case binlog.KindPrepare:
		if e.OnePhase {
			return s.commit(ctx, e)
		}
		if err := s.holder.prepare(xidOf(e.XID)); err != nil {
			return err
		}
		return s.leave(ctx, e)
	}
	if s.tx.leftOut {
		return nil
	} else if s.holder.open != nil {
		return s.hold(&s.holder, e)
	}
	return s.publish(ctx, e, startOfEvent(e), e.Ordinal)
}

func (s *streamer) publish(ctx context.Context, e *binlog.Event, at binlog.Position, ordinal int64) error {
	if e.Kind == binlog.KindRows {
		return s.publishRows(ctx, e, at, ordinal)
	} else if e.Kind == binlog.KindStatement && s.withQueries {
		s.stamp.query.set(e.Text)
	}
	return nil
}

// idle lets the offset follow the server through log that has nothing for us, so
// that purging that log loses nothing.
func (s *streamer) idle(ctx context.Context, e *binlog.Event) error {
	if e.Kind == binlog.KindRotate {
		s.stamp.row = 0
	}
	if s.tracker.open {
		return nil
	}
	s.moved = s.tracker.idle(endOfEvent(e)) || s.moved
	if e.Kind == binlog.KindHeartbeat && s.tracker.gtids == nil && s.server.hasGTIDs() && !s.tracker.partial {
		if err := s.learnGTIDs(ctx); err != nil {
			return err
		}
	}
	return s.checkLoad(endOfEvent(e))
}

// learnGTIDs lets a stream that began by file and position survive a failover. The
// server's GTIDs are ours if nothing has been logged since the heartbeat, and the
// last transaction no longer waits for a replica.
func (s *streamer) learnGTIDs(ctx context.Context) error {
	end, err := s.server.logEnd(ctx, s.db)
	if last := s.tracker.id; err == nil && end.Position == s.tracker.Position && (last.IsZero() || end.gtids.Contains(last)) {
		s.tracker.gtids, s.moved = end.gtids, true
	}
	return err
}

// checkLoad is told, between transactions, that all before a place is published.
func (s *streamer) checkLoad(before binlog.Position) error {
	if s.loadEnd.File == "" || comparePlaces(before, s.loadEnd) < 0 {
		return nil
	}
	s.moved = true
	return s.endLoad()
}

// enter takes a transaction's first event.
func (s *streamer) enter(e *binlog.Event, group binlog.Group) error {
	if s.tracker.open && (s.tracker.partial || s.holder.open != nil && s.holder.open.size() > 0 || s.tx.changes != nil) {
		return fmt.Errorf("the transaction at %v has no end in the binlog, as after a crash of the server, and a part of it may have been published. %s", s.tracker.start, gapCure)
	}
	if s.tracker.open {
		s.count(unended)
	}
	if err := s.checkLoad(startOfEvent(e)); err != nil {
		return err
	}
	s.holder.end()
	s.tracker.enter(startOfEvent(e), group.ID)
	s.tx = transaction{Group: group, micros: group.CommitMicros, name: s.tx.name, leftOut: s.leavesOut(group)}
	if s.tx.micros == 0 {
		s.tx.micros = int64(e.Time) * 1e6
	}
	s.stamp.gtid = text{bytes: group.ID.Append(s.stamp.gtid.bytes[:0])}
	s.stamp.thread = envelope.Value{}
	if s.stamp.query.set(nil); group.ID.MariaDB {
		return s.begin(e)
	}
	return nil
}

func (s *streamer) leavesOut(group binlog.Group) bool {
	source := group.ID
	if s.leftOut == nil || source.IsZero() {
		return false
	}
	source.Number, source.Tag = 1, ""
	out, known := s.leftOut[source]
	if !known {
		out = !s.server.counts(source.Source())
		s.leftOut[source] = out
	}
	return out
}

// begin takes the event that tells what kind of transaction it is. A stream from
// Debezium's file and position starts there.
func (s *streamer) begin(e *binlog.Event) error {
	if !s.tracker.open {
		if err := s.enter(e, binlog.Group{}); err != nil {
			return err
		}
	}
	commit, err := commitAt(s.lineage.generation, s.tracker.start)
	if err != nil {
		return err
	}
	tr, tx := &s.tracker, &s.tx
	tr.begin(startOfEvent(e))
	s.emitter.OpenSpan(connect.Span{Commit: commit, Load: s.loadEnd.File != "", Micros: tx.micros}, tr.partial && !tr.inherited && tr.done.event > 0)
	s.emitter.SetCommitTime(tx.micros)
	s.stampEvent(e, startOfEvent(e))
	if s.emitter.TracksTransactions() {
		if tx.name.set(s.stamp.gtid.bytes); tx.ID.IsZero() {
			tx.name.bytes = strconv.AppendUint(append(append(append(tx.name.bytes, "file="...), e.File...), ",pos="...), e.Start, 10)
		}
	}
	tx.lone = tx.Standalone || e.Kind == binlog.KindQuery
	if e.Kind == binlog.KindBegin {
		s.stamp.thread = envelope.Int(int64(e.Query.Thread))
	}
	switch {
	case tx.lone || tx.EndsXA:
	// MariaDB logs the rows of one that made a temporary table and was rolled back, and
	// only its end tells.
	case s.holdsBack || tx.ID.MariaDB:
		s.holder.begin(e.File, s.stamp.thread)
	default:
		s.announce()
	}
	return nil
}

// stampEvent sets the time as Debezium does: that of the commit where a GTID has it,
// and else that of the statement.
func (s *streamer) stampEvent(e *binlog.Event, at binlog.Position) {
	s.stamp.at, s.stamp.serverID = at, e.ServerID
	if s.stamp.micros = s.tx.CommitMicros; s.stamp.micros == 0 || s.tx.ID.IsZero() {
		s.stamp.micros = int64(e.Time) * 1e6
	}
}

func (s *streamer) nameTransaction() {
	if s.emitter.TracksTransactions() {
		s.emitter.SetTransactionID(s.tx.name.value(s.emitter.Arena()))
	}
}

// announce publishes the transaction's BEGIN, if that is wanted and still to do.
func (s *streamer) announce() {
	if !s.emitter.TracksTransactions() || s.tx.announced {
		return
	}
	s.tx.announced = true
	s.nameTransaction()
	s.emitter.Mute(s.tracker.partial)
	s.emitter.Begin(s.stamp.micros)
	if s.emitter.Mute(false); !s.tracker.partial {
		s.advance(mark{rows: wholeEvent})
	}
}

// advance is told that the batch has a change.
func (s *streamer) advance(m mark) {
	s.tracker.publish(m, s.tx.wasPrepared)
	s.moved = true
}

func (s *streamer) commit(ctx context.Context, e *binlog.Event) error {
	if held := s.holder.open; held != nil {
		if err := s.release(ctx, held); err != nil {
			return err
		}
	}
	return s.conclude(ctx, e)
}

func (s *streamer) rollBack(ctx context.Context, e *binlog.Event) error {
	s.count(rolledBack)
	if s.tracker.partial && s.tracker.done.event > 0 && !s.tracker.inherited {
		err := capture.BadChange{Err: fmt.Errorf("the transaction at %v was rolled back after rows of it had been sent. Set %s=1, so that each is held back until its commit. %s",
			s.tracker.start, bufferSize.Name(), skipCure)}
		if err := s.tolerate(err); err != nil {
			return err
		}
	}
	return s.conclude(ctx, e)
}

// conclude publishes the transaction's END, if it has had a BEGIN, and leaves it.
func (s *streamer) conclude(ctx context.Context, e *binlog.Event) error {
	if s.stampEvent(e, startOfEvent(e)); s.tx.announced {
		s.nameTransaction()
		s.emitter.Mute(s.tracker.inherited && s.tracker.has(mark{e.Ordinal, wholeEvent}))
		s.emitter.Commit(s.stamp.micros)
		s.emitter.Mute(false)
	}
	return s.leave(ctx, e)
}

// leave takes a transaction's last event.
func (s *streamer) leave(ctx context.Context, e *binlog.Event) error {
	if held := s.holder.open; held != nil && held.spilled > 0 {
		s.count(spilled)
	}
	s.holder.end()
	s.emitter.CloseSpan()
	s.tracker.commit(endOfEvent(e))
	if s.moved = true; s.tx.changes != nil || s.tx.records != nil {
		s.keepDefinitions()
	}
	if err := s.checkLoad(s.tracker.Position); err != nil {
		return err
	}
	if err := s.stepReloads(ctx); err != nil {
		return err
	}
	// A Kafka transaction can end only where a batch and a source transaction both
	// do, which might otherwise never happen.
	if s.wasCut || len(s.definitions.records) >= 1000 {
		return s.send(ctx)
	}
	return s.sendIfFull(ctx)
}

func (s *streamer) keepDefinitions() {
	d, at := &s.definitions, placeOf(s.lineage.offsetAt(s.tracker.position, 0, 0))
	d.book.Note(d.catalog, s.tx.changes, at, time.Now())
	at.Seconds, at.ServerID = s.stamp.micros/1e6, int64(s.stamp.serverID)
	s.noteApplied(len(s.tx.changes))
	effect := history.EffectOf(d.catalog, s.tx.changes)
	for _, change := range s.tx.records {
		d.record(change, effect, at)
		effect = &history.Effect{}
	}
	s.tx.changes, s.tx.records = nil, nil
}
