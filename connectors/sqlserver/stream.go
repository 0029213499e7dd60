package sqlserver

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync/atomic"
	"time"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/connectors/internal/intake"
	"github.com/spoorcdc/spoor/connectors/sqlserver/internal/conn"
	"github.com/spoorcdc/spoor/connectors/sqlserver/internal/tsql"
	"github.com/spoorcdc/spoor/offsets"
)

const (
	// stopGrace is how long a stop waits for the open transaction to end.
	stopGrace = 2 * time.Second
	// mostStale is how many polls in a row may be refused for the instances having changed.
	mostStale = 3
)

// A streamer polls the change tables. This file has its waiting and sending, and
// changes.go what it does with each change.
type streamer struct {
	*reader
	position
	// read is the last key that has been handled, published or not.
	read key
	// snapshotAt is next, for as long as the stream is where a snapshot left it.
	snapshotAt lsn
	head       head
	tx         transaction
	replay     *replay // nil unless a part of the open transaction is read again
	job        job
	pageRows   int
	skips      [opAfter + 1]bool

	stop    <-chan struct{}
	overdue atomic.Bool // a stop has waited for stopGrace
	moved   bool        // the position is not the one that was sent last
	wasCut  bool        // the last batch ended inside a transaction
	pacer   intake.Pacer
	// lacking says that no table can be streamed, if so.
	lacking error
}

// errStopped ends a poll between two transactions.
var errStopped = errors.New("stopped")

// stream publishes the changes after from.
func (r *reader) stream(ctx context.Context, from *storedOffset) error {
	s := &streamer{reader: r, position: from.position, read: before(from.next), stop: ctx.Done(), moved: true, pageRows: int(pageRows.Get(r.cfg))}
	s.skips[opDelete], s.skips[opInsert], s.skips[opAfter] = r.rules.Skips(capture.OpDelete), r.rules.Skips(capture.OpCreate), r.rules.Skips(capture.OpUpdate)
	if s.job.moved = time.Now(); from.atSnapshot {
		s.snapshotAt = from.next
	}
	work, release := capture.Outlive(ctx, stopGrace, &s.overdue)
	defer release()
	var err error
	if s.head, err = r.readHead(ctx); err == nil {
		err = s.refresh(ctx)
	}
	if err == nil && s.partial {
		err = s.reenter(ctx, from.begun)
	}
	if errors.Is(err, errStale) {
		return startOver{err}
	} else if err != nil {
		return err
	}
	r.restate(s.next)
	r.emitter.Overlap(s.head.lsn.next().commit())
	s.log.Info("Streaming", "from", s.next.previous().String(), "instances", len(s.feeds))
	defer s.reloads.Start(ctx, reloadSource{s}, s.emitter, s.out)()
	return s.emitter.Follow(work, s.send, func() error { return s.run(work, ctx) })
}

// run returns nil at the first end of a transaction after stopping is done.
func (s *streamer) run(ctx, stopping context.Context) error {
	for stale := 0; stopping.Err() == nil || s.tx.open && !s.overdue.Load(); {
		idle, err := s.poll(ctx)
		switch {
		case errors.Is(err, errStopped):
			return nil
		case stale < mostStale && (errors.Is(err, errStale) || conn.Has(err, conn.InvalidObject, conn.OutOfRange)):
			stale++ // an instance has changed, and the next poll tells what that means
			continue
		case errors.Is(err, errStale):
			return startOver{err}
		case conn.Has(err, conn.OutOfRange):
			return fmt.Errorf("%w; if the capture instance has a gating role, run ALTER ROLE [that role] ADD MEMBER %s", err, tsql.Name(s.database.user))
		case err != nil:
			return err
		}
		stale = 0
		if err := s.rest(ctx); err != nil {
			return err
		}
		if idle {
			s.reloads.Sleep(stopping, pollInterval.Get(s.cfg)) // the loop's condition sees a stop
		}
	}
	if s.tx.open {
		return connect.ErrStopping
	}
	return nil
}

// poll publishes all that the capture job has added.
func (s *streamer) poll(ctx context.Context) (idle bool, err error) {
	// Before the head is read, so that the head has all that the job had found by then.
	caughtUp := s.job.caughtUp
	if s.head, err = s.readHead(ctx); err == nil {
		err = s.checkHead(s.head, s.next)
	}
	if err != nil {
		return false, err
	}
	if idle = s.head.lsn.isBefore(s.next); !idle {
		if err := s.catchUp(ctx); err != nil {
			return false, err
		}
	} else if s.tx.open {
		return false, startOver{fmt.Errorf("the database lacks the transaction at %v, of which a part was published", s.next)}
	} else if err := s.lookForDDL(ctx); err != nil {
		return false, err
	}
	reached := s.head.micros(s.head.at)
	if caughtUp {
		reached = math.MaxInt64
	}
	if err := s.passLoad(ctx, reached); err != nil {
		return false, err
	}
	stalled, err := s.watchJob(ctx, idle)
	s.out.Report(errors.Join(s.lacking, stalled))
	return idle, err
}

func (s *streamer) catchUp(ctx context.Context) error {
	if s.lacking == nil && s.job.stalled == nil {
		s.out.Report(nil) // since a backlog takes long
	}
	err := s.refresh(ctx)
	if err == nil {
		err = s.lookForDDL(ctx)
	}
	for err == nil && !s.head.lsn.isBefore(s.next) {
		if !s.tx.open && s.isStopping() {
			return errStopped
		}
		err = s.advance(ctx)
	}
	return err
}

func (s *streamer) isStopping() bool {
	select {
	case <-s.stop:
		return true
	default:
		return false
	}
}

// reach returns how far to read at once. A change function has no index in the order
// of a page, so the server sorts its whole range for each.
func (s *streamer) reach(ctx context.Context) (lsn, error) {
	low, high := s.next, s.head.lsn
	if s.reading == tsql.Direct {
		return high, nil
	}
	row, err := s.db.First(ctx, tsql.Stretch, low[:], high[:])
	if err != nil {
		return high, fmt.Errorf("look at the captured LSNs: %w", err)
	} else if row == nil || row[0] == nil {
		return high, nil
	}
	return lsnOf(row.Bytes(0)), nil
}

func (s *streamer) advance(ctx context.Context) error {
	high, err := s.reach(ctx)
	if err == nil {
		err = s.merge(ctx, high, func(f *feed, c *change) error { return s.handle(ctx, f, c) })
	}
	if err == nil && s.tx.open {
		err = s.leave(ctx)
	}
	if err == nil {
		err = s.tellDue(ctx, high)
	}
	if err != nil {
		return err
	}
	for _, f := range s.feeds {
		if !high.isBefore(f.since) && !f.endsBy(high) {
			s.tell(f)
		}
	}
	// Also over transactions that have nothing for us, and over the rows that the job
	// adds while the database is idle, or cleanup would overtake the offset.
	s.next, s.read, s.moved = high.next(), before(high.next()), true
	return nil
}

// refresh comes after the head is read.
func (s *streamer) refresh(ctx context.Context) error {
	list, err := s.listInstances(ctx, everything)
	if err == nil {
		err = s.follow(ctx, list, s.next)
	}
	if err == nil {
		err = s.planFeeds(ctx, s.next)
	}
	if err != nil {
		return err
	}
	for _, t := range s.tables {
		if t != nil && t.unkept {
			s.keep(t, nil, s.next)
			s.moved = true
		}
	}
	s.lacking = s.uninstanced(list)
	return nil
}

// rest does what is due when all that was captured is handled.
func (s *streamer) rest(ctx context.Context) error {
	if err := s.stepReloads(ctx); err != nil {
		return err
	}
	now := time.Now()
	if err := s.emitter.BeatIfDue(ctx, now); err != nil {
		return err
	}
	if step, _ := s.pacer.Rest(now, s.emitter.Holding(), s.moved); step.Send {
		return s.send(ctx)
	}
	return ctx.Err()
}

func (s *streamer) send(ctx context.Context) error {
	b := s.emitter.Batch()
	s.emitter.StampCommitTime(s.tx.open)
	b.InTransaction = s.tx.open && s.tx.published
	s.wasCut = b.InTransaction
	var offset offsets.Offset
	switch {
	case !s.moved:
	case s.next == s.snapshotAt && !s.partial:
		offset = snapshotOffset(s.next, true)
	default:
		if offset = s.offset(s.reading); s.partial && s.tx.begun {
			offset[keyTransaction] = s.next.String()
			s.emitter.StoreCounts(offset, s.next.String())
		}
	}
	s.moved = false
	s.pacer.Sent(time.Now())
	return s.emitter.SendAt(ctx, offset)
}
