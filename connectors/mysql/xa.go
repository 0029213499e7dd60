package mysql

import (
	"context"
	"fmt"
	"slices"

	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/connectors/internal/intake"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/binlog"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/ddl"
	"github.com/spoorcdc/spoor/envelope"
)

// endXA takes XA COMMIT and XA ROLLBACK.
func (s *streamer) endXA(ctx context.Context, e *binlog.Event, st statement) error {
	held := s.holder.prepared[st.XID]
	switch {
	case st.OnePhase:
		return s.commit(ctx, e)
	case st.Kind == ddl.XARollback:
		s.count(rolledBack)
	case s.tx.leftOut:
	case held == nil:
		return s.fetchPrepared(ctx, st.XID)
	default:
		s.tx.wasPrepared, s.stamp.thread = true, held.thread
		if err := s.release(ctx, held); err != nil {
			return err
		}
	}
	s.holder.forget(st.XID)
	return s.conclude(ctx, e)
}

// fetchPrepared finds the rows of a transaction that was prepared before the stream
// began, as before a restart, a failover or a snapshot. It goes back through the
// log, and then has the stream start again at the commit.
func (s *streamer) fetchPrepared(ctx context.Context, xid ddl.XID) error {
	commit := s.tracker.start
	files, err := listFiles(ctx, s.db)
	if err != nil {
		return err
	}
	s.log.Info("Looking in the binlog for an XA transaction that was prepared earlier", "commit", commit.String())
	s.binlog.Close() // the server allows one stream for each id
	files = append(slices.DeleteFunc(files, func(f binlog.Position) bool { return comparePlaces(startOf(f.File), startOf(commit.File)) >= 0 }), commit)
	for _, end := range slices.Backward(files) {
		var found holder
		err := s.scanForPrepared(ctx, &found, end)
		for other := range found.prepared {
			// Those of an earlier file may have ended in a later one.
			if err == nil && (other == xid || end == commit) {
				err = s.holder.keep(other, found.take(other))
			}
		}
		if found.close(); err != nil {
			return fmt.Errorf("look for the XA transaction that commits at %v: %w", commit, err)
		} else if s.holder.prepared[xid] != nil {
			break
		}
	}
	if s.holder.prepared[xid] == nil {
		err := capture.BadChange{Err: fmt.Errorf("the XA transaction that commits at %v was prepared in a binlog file that is purged, so its rows are lost. %s", commit, skipCure)}
		if err := s.tolerate(err); err != nil {
			return err
		}
		if err := s.holder.prepare(xid); err != nil {
			return err
		}
	}
	s.tracker.open, s.tracker.begun = false, false
	return s.connect(ctx)
}

// scanFile passes on the events of a file, up to a place in it.
func (t *task) scanFile(ctx context.Context, end binlog.Position, each func(*binlog.Event) error) error {
	stream, err := binlog.Start(ctx, t.dialer, binlog.Request{From: startOf(end.File), Statements: t.mode.withQueries, Heartbeat: intake.IdleOffsets})
	if err != nil {
		return err
	}
	defer stream.Close()
	for err == nil {
		var e *binlog.Event
		switch e, err = stream.Next(); {
		case err != nil:
		case e.Kind == binlog.KindDrained:
			if err = ctx.Err(); err == nil {
				_, err = stream.Wait(intake.IdleTick)
			}
		case e.File != end.File || e.Start >= end.Offset:
			return nil
		default:
			err = each(e)
		}
	}
	return err
}

// transactionBefore returns the start of the last transaction that starts before a place.
func (t *task) transactionBefore(ctx context.Context, at binlog.Position) (position, error) {
	start := at
	err := t.scanFile(ctx, at, func(e *binlog.Event) error {
		if e.Kind == binlog.KindGroup {
			start = startOfEvent(e)
		}
		return nil
	})
	if err != nil {
		return position{}, fmt.Errorf("look for the start of the XA transaction at %v: %w", at, err)
	}
	return position{Position: start}, nil
}

// scanForPrepared reads a file up to a place, and leaves in h what is prepared there.
func (s *streamer) scanForPrepared(ctx context.Context, h *holder, end binlog.Position) error {
	scratch := ddl.NewCatalog(s.server.Server)
	return s.scanFile(ctx, end, func(e *binlog.Event) error {
		switch {
		case e.Kind == binlog.KindGroup:
			if h.end(); e.Group.PreparesXA {
				h.begin(e.File, envelope.Value{})
			}
		case e.Kind == binlog.KindQuery:
			return s.scanStatement(ctx, h, scratch, e)
		case e.Kind == binlog.KindPrepare && !e.OnePhase:
			return h.prepare(xidOf(e.XID))
		case h.open != nil:
			return s.hold(h, e)
		}
		return nil
	})
}

func (s *streamer) scanStatement(ctx context.Context, h *holder, scratch *ddl.Catalog, e *binlog.Event) error {
	st, err := s.apply(ctx, scratch, e)
	switch {
	case err != nil:
	case st.Kind == ddl.XAStart:
		h.begin(e.File, envelope.Int(int64(e.Query.Thread)))
	case st.Kind == ddl.XACommit || st.Kind == ddl.XARollback:
		h.forget(st.XID)
	case h.open != nil && (st.Kind == ddl.Savepoint || st.Kind == ddl.RollbackTo):
		err = h.savepoint(st.Result, e)
	}
	return err
}
