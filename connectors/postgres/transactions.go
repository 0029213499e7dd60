package postgres

import (
	"context"
	"fmt"
	"strconv"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/connectors/postgres/internal/pgoutput"
	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/offsets"
)

// handle acts on one message of pgoutput. When it returns, also with an error,
// the open batch ends exactly at the tracker's position.
func (s *streamer) handle(ctx context.Context, message []byte, at lsn) error {
	kind, body := pgoutput.Kind(message[0]), message[1:]
	switch kind {
	case pgoutput.KindInsert, pgoutput.KindUpdate, pgoutput.KindDelete, pgoutput.KindTruncate:
		return s.change(ctx, kind, body, at)
	case pgoutput.KindBegin:
		return s.begin(ctx, body, at)
	case pgoutput.KindCommit:
		return s.commit(ctx, body)
	case pgoutput.KindMessage:
		if s.tracker.open {
			return s.change(ctx, kind, body, at)
		}
		return s.loneMessage(ctx, body, at)
	case pgoutput.KindRelation:
		m, err := pgoutput.ParseRelation(body)
		if err != nil {
			return err
		}
		if s.watch != nil {
			s.watch.untold[m.OID] = m
		}
		return s.relations.define(ctx, m, s.tracker.xid)
	case pgoutput.KindType:
		m, err := pgoutput.ParseType(body)
		s.relations.types[m.OID] = m
		return err
	case pgoutput.KindOrigin:
		m, err := pgoutput.ParseOrigin(body)
		s.stamp.origin, s.stamp.originLSN = envelope.String(m.Name), envelope.Int(int64(m.LSN))
		return err
	case pgoutput.KindStreamAbort:
		return nil // version 18 may send one for a transaction that it never streamed
	}
	return fmt.Errorf("the server sent a pgoutput message of kind %q at %s, which spoor does not know; check slot.stream.params", kind, at)
}

func (s *streamer) begin(ctx context.Context, body []byte, at lsn) error {
	m, err := pgoutput.ParseBegin(body)
	if err == nil {
		err = s.refreshXmin(ctx)
	}
	if err == nil {
		err = s.unseen.add(ctx, s.db, m.XID)
	}
	if err != nil {
		return err
	}
	if s.unproven != "" && m.XID != s.tracker.xid {
		return gapError(s.unproven)
	}
	s.checkLoad(m.CommitLSN)
	resumed := s.tracker.begin(m.XID, m.CommitLSN)
	s.emitter.OpenSpan(connect.Span{Commit: offsets.Commit{Low: uint64(m.CommitLSN)}, Load: s.loadEnd != 0, Micros: m.CommitMicros}, resumed)
	s.unproven = ""
	s.emitter.SetCommitTime(m.CommitMicros)
	s.stamp.micros, s.stamp.xid = m.CommitMicros, envelope.Int(int64(m.XID))
	s.stamp.origin, s.stamp.originLSN = envelope.Value{}, envelope.Value{}
	if s.emitter.TracksTransactions() {
		s.nameTransaction(at)
		s.emitter.Mute(resumed)
		s.emitter.Begin(m.CommitMicros)
		s.emitter.Mute(false)
	}
	return nil
}

func (s *streamer) commit(ctx context.Context, body []byte) error {
	end, err := pgoutput.ParseCommit(body)
	if err != nil {
		return err
	}
	if s.emitter.TracksTransactions() {
		s.nameTransaction(end)
		s.emitter.Commit(s.stamp.micros)
	}
	return s.passBoundary(ctx, end)
}

func (s *streamer) passBoundary(ctx context.Context, end lsn) error {
	s.emitter.CloseSpan()
	s.tracker.commit(end)
	s.stamp.setLastCommit(end)
	s.moved = true
	s.checkLoad(end)
	if err := s.tellPolled(ctx); err != nil {
		return err
	}
	if err := s.stepReloads(ctx); err != nil {
		return err
	}
	// A Kafka transaction can end only where a batch and a source transaction both
	// do, which might otherwise never happen.
	if s.wasCut {
		return s.send(ctx)
	}
	return s.sendIfFull(ctx)
}

// checkLoad is told, between transactions, that all that committed before a
// position is published.
func (s *streamer) checkLoad(before lsn) {
	if s.loadEnd != 0 && before >= s.loadEnd {
		s.tracker.idle(s.loadEnd)
		s.endLoad()
		s.moved = true
	}
}

// nameTransaction gives the id that Debezium does: the xid, and the LSN of
// whichever event carries it.
func (s *streamer) nameTransaction(at lsn) {
	a := s.emitter.Arena()
	id := strconv.AppendUint(a.Reserve(32), uint64(s.tracker.xid), 10)
	s.emitter.SetTransactionID(envelope.Bytes(a.Keep(strconv.AppendUint(append(id, ':'), uint64(at), 10))))
}

func (s *streamer) change(ctx context.Context, kind pgoutput.Kind, body []byte, at lsn) error {
	if !s.tracker.open {
		return fmt.Errorf("the server sent a change at %s outside of any transaction", at)
	}
	published := s.tracker.arrive(at, kind)
	doubtful := published && s.inherited && s.tracker.current.is(s.tracker.last) && (kind == pgoutput.KindUpdate || kind == pgoutput.KindDelete)
	if published && !doubtful && !s.emitter.TracksTransactions() {
		return nil
	}
	if s.overdue.Load() && s.tracker.inTransaction() && s.tracker.whole == s.tracker.last {
		s.moved = true
		return connect.ErrStopping
	}
	// Sent only now, when the offset can tell whether this change shares its LSN
	// with the one before.
	if err := s.sendIfFull(ctx); err != nil {
		return err
	}
	if s.watch != nil && !published {
		if err := s.watchChange(ctx, kind, body, at); err != nil {
			return err
		}
	}
	if s.emitter.TracksTransactions() {
		s.nameTransaction(at)
	}
	var err error
	if doubtful {
		err = s.emitter.Complete(ctx, func() error { return s.publish(ctx, kind, body, at) })
	} else {
		s.emitter.Mute(published)
		err = s.publish(ctx, kind, body, at)
		s.emitter.Mute(false)
	}
	if published && is[capture.BadChange](err) {
		return nil
	}
	if err == nil && !published {
		s.tracker.publish()
		s.moved = true
	}
	return err
}

func (s *streamer) publish(ctx context.Context, kind pgoutput.Kind, body []byte, at lsn) error {
	switch kind {
	case pgoutput.KindTruncate:
		return s.publishTruncate(body, at)
	case pgoutput.KindMessage:
		m, err := pgoutput.ParseMessage(body)
		if err != nil {
			return err
		}
		return s.publishMessage(m, at)
	}
	return s.publishChange(ctx, kind, body, at)
}

// loneMessage handles a message that was written outside of its transaction. It
// is a position of its own, and has no time: as in Debezium, it keeps the last.
func (s *streamer) loneMessage(ctx context.Context, body []byte, at lsn) error {
	m, err := pgoutput.ParseMessage(body)
	if err != nil {
		return err
	}
	if s.unproven != "" {
		return gapError(s.unproven)
	}
	s.stamp.xid, s.stamp.origin, s.stamp.originLSN = envelope.Value{}, envelope.Value{}, envelope.Value{}
	s.stamp.setLastCommit(at)
	// Its LSN is where it ends, and the next transaction's commit may start there.
	s.checkLoad(at - 1)
	s.emitter.OpenSpan(connect.Span{Commit: offsets.Commit{Low: uint64(at - 1)}, Load: s.loadEnd != 0, Micros: s.stamp.micros}, false)
	if err := s.publishMessage(m, at); err != nil {
		return err
	}
	return s.passBoundary(ctx, at)
}
