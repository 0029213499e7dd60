package mysql

import (
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/connectors/internal/intake"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/binlog"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/ddl"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/gtid"
	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/offsets"
)

const (
	// stopGrace is how long a stop waits for the open transaction, and those that are
	// prepared, to end. Debezium resumes exactly from an offset after them.
	stopGrace = 2 * time.Second
)

// A streamer follows the log. This file has its waiting and sending, and
// transactions.go what it does with each event.
type streamer struct {
	*task
	binlog  *binlog.Stream
	tracker tracker
	tx      transaction
	stamp   stamp
	holder  holder
	tables  map[ddl.Name]*table
	// revision counts the changes of definitions.
	revision int

	skips                  [3]bool // by binlog.Op
	withQueries, holdsBack bool
	leftOut                map[gtid.ID]bool // by source; nil if all count

	overdue atomic.Bool // a stop has waited for stopGrace
	moved   bool        // the position is not the one that was sent last
	wasCut  bool        // the last batch ended inside a transaction
	pacer   intake.Pacer
}

func (t *task) newStreamer(from *storedOffset) *streamer {
	s := &streamer{
		task: t, tracker: newTracker(from.position), tables: map[ddl.Name]*table{}, moved: true,
		stamp:       stamp{micros: from.micros, serverID: from.serverID},
		skips:       [...]bool{binlog.Insert: t.rules.Skips(capture.OpCreate), binlog.Update: t.rules.Skips(capture.OpUpdate), binlog.Delete: t.rules.Skips(capture.OpDelete)},
		withQueries: includeQuery.Get(t.cfg), holdsBack: bufferSize.Get(t.cfg) > 0,
	}
	s.emitter.KeepKeyChangesWhole() // Debezium skips by the kind of event in the log
	s.tx.name.set([]byte(from.transaction))
	if filterSources.Get(t.cfg) && len(t.sources.Include)+len(t.sources.Exclude) > 0 {
		s.leftOut = map[gtid.ID]bool{}
	}
	return s
}

// stream publishes the changes after from.
func (t *task) stream(ctx context.Context, from *storedOffset) (err error) {
	if from.gtids == nil && t.server.MariaDB {
		if from.gtids, err = gtidsAt(ctx, t.db, from.Position); err != nil {
			return err
		}
	}
	if from.gtids == nil && from.insideXA {
		if from.position, err = t.transactionBefore(ctx, from.Position); err != nil {
			return err
		}
	}
	s := t.newStreamer(from)
	defer s.holder.close()
	if err := s.connect(ctx); err != nil {
		return err
	}
	defer func() { s.binlog.Close() }()

	work, release := capture.Outlive(ctx, stopGrace, &s.overdue)
	defer release()
	defer s.reloads.Start(ctx, reloadSource{s}, s.emitter, s.out)()
	s.out.Report(nil)
	s.log.Info("Streaming", "from", from.String(), "gtids", from.gtids.String())

	if err = s.emitter.Follow(work, s.send, func() error { return s.follow(work, ctx.Done()) }); err != nil && ctx.Err() == nil {
		s.count(disconnects)
	}
	return err
}

// connect asks for the log from the tracker's position.
func (s *streamer) connect(ctx context.Context) error {
	request := binlog.Request{From: s.tracker.Position, Statements: s.withQueries, Heartbeat: intake.IdleOffsets}
	if s.tracker.gtids != nil {
		request.After = s.tracker.gtids.Union(s.server.purged.Filter(func(source string) bool { return !s.server.counts(source) }))
	}
	stream, err := binlog.Start(ctx, s.dialer, request)
	if err != nil {
		return s.explain(err)
	}
	s.binlog = stream
	return nil
}

func (s *streamer) explain(err error) error {
	switch {
	case errors.Is(err, binlog.ErrSameServerID): // which may be a worker that has lost this task
		return startOver{err}
	case !errors.Is(err, binlog.ErrPurged) && !errors.Is(err, binlog.ErrNotInLog):
		return fmt.Errorf("stream after %v: %w", s.tracker.Position, err)
	case (s.mode.Recovers || s.mode.Always) && !s.mode.ignoresGap:
		return startOver{gapError(err)}
	}
	return gapError(err)
}

// follow returns nil at the first end of a transaction after stop is closed.
func (s *streamer) follow(ctx context.Context, stop <-chan struct{}) error {
	for stopping := false; !stopping || !s.mayStop(); {
		e, err := s.binlog.Next()
		switch {
		case err != nil:
			err = s.explain(err)
		case e.Kind != binlog.KindDrained:
			err = s.handle(ctx, e)
		default:
			select {
			case <-stop:
				stopping = true
			default:
			}
			if !stopping || !s.mayStop() {
				err = s.rest(ctx)
			}
		}
		if err != nil {
			return err
		}
	}
	if s.holder.awaitsCommit() {
		s.log.Warn("The task stops while an XA transaction is prepared. spoor will publish it at its commit. Its rows lie before the offset, so a move back could lose it; do not move the connector until it is published")
	}
	if s.tracker.open {
		return connect.ErrStopping
	}
	return nil
}

func (s *streamer) mayStop() bool {
	return !s.tracker.open && !s.holder.awaitsCommit() || s.overdue.Load()
}

// rest does what is due when all that has arrived is handled, and waits for more.
func (s *streamer) rest(ctx context.Context) (err error) {
	if err := s.stepReloads(ctx); err != nil {
		return err
	}
	now := time.Now()
	if err := s.emitter.BeatIfDue(ctx, now); err != nil {
		return err
	}
	step, limit := s.pacer.Rest(now, s.emitter.Holding() || len(s.definitions.records) > 0 || s.wasCut && !s.tracker.partial, s.moved)
	if step.Send {
		if err := s.send(ctx); err != nil {
			return err
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	s.binlog.Pause(step.Pause)
	if s.pacer.LastRead, err = s.binlog.Wait(s.reloads.Patience(limit)); err != nil {
		return s.explain(err)
	}
	return nil
}

func (s *streamer) sendIfFull(ctx context.Context) error {
	if s.emitter.Batch().Full() {
		return s.send(ctx)
	}
	return nil
}

func (s *streamer) send(ctx context.Context) error {
	b := s.emitter.Batch()
	s.emitter.StampCommitTime(s.tracker.open)
	b.InTransaction = s.tracker.begun && s.tracker.partial
	s.wasCut = b.InTransaction
	var offset offsets.Offset
	if s.moved {
		offset = s.lineage.offsetAt(s.tracker.position, s.stamp.micros, s.stamp.serverID)
		if s.tracker.partial && s.withQueries {
			offset[keyQueries] = true
		}
		if s.tracker.partial && s.emitter.TracksTransactions() && len(s.tx.name.bytes) > 0 {
			offset[keyTransaction] = string(s.tx.name.bytes)
			s.emitter.StoreCounts(offset, string(s.tx.name.bytes))
		}
	}
	s.emitter.Metrics().Value(binlogPosition).Store(int64(s.tracker.Offset))
	s.moved = false
	s.pacer.Sent(time.Now())
	s.stamp.gtid.copied, s.stamp.query.copied, s.tx.name.copied = envelope.Value{}, envelope.Value{}, envelope.Value{}
	return s.emitter.SendAt(ctx, offset)
}
