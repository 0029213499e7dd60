package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/connectors/internal/intake"
	"github.com/spoorcdc/spoor/connectors/postgres/internal/wal"
	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/offsets"
)

const (
	// stopGrace is how long a stop waits for the open transaction to end. A stop
	// between two leaves an offset that any reader resumes from exactly.
	// After that it still waits for a change at another LSN. Only then is the last
	// one known to be published whole, which Debezium needs to resume inside a
	// transaction without repeating it.
	stopGrace = 2 * time.Second
)

// A streamer follows the log. This file has its waiting and sending, and
// transactions.go what it does with each message.
type streamer struct {
	*task
	wal           *wal.Stream
	sender        uint32 // the server's process
	feedback      *feedback
	relations     *relations
	messageEvents messageEvents
	tracker       tracker
	stamp         stamp
	pacer         intake.Pacer
	unseen        unseen
	overdue       atomic.Bool // a stop has waited for stopGrace
	inherited     bool        // the stream began inside a transaction, at an offset of Debezium's

	// unproven is the gap that there is, unless the first transaction turns out
	// to be the one that the offset is in. logEnd is the latest that it can end.
	unproven string
	logEnd   lsn

	moved        bool // the position is not the one that was sent last
	wasCut       bool // the last batch ended inside a transaction
	silence      time.Duration
	silenceLimit time.Duration
	xminRead     time.Time
	xminEvery    time.Duration
}

// stream publishes the changes after from.
func (t *task) stream(ctx context.Context, from *storedOffset, server *server) error {
	var timeoutMillis int64
	if err := t.db.QueryRow(ctx, `SELECT setting::bigint FROM pg_catalog.pg_settings WHERE name = 'wal_sender_timeout'`).Scan(&timeoutMillis); err != nil {
		return err
	}
	interval, serverTimeout := statusInterval.Get(t.cfg), time.Duration(timeoutMillis)*time.Millisecond
	if serverTimeout > 0 {
		interval = max(min(interval, serverTimeout/3), time.Millisecond)
	}
	s := &streamer{
		task: t, relations: newRelations(t), messageEvents: newMessageEvents(t.cfg),
		tracker: tracker{position: from.position}, stamp: stamp{database: databaseName.Get(t.cfg), micros: from.micros},
		inherited: from.inTransaction() && from.commitAt == 0,
		logEnd:    server.end, moved: t.emitter.Batch().Afresh, xminEvery: xminInterval.Get(t.cfg),
		// A server that is busy skipping changes answers only at half its timeout.
		silenceLimit: max(serverTimeout, 3*interval, 3*time.Second),
	}
	if s.stamp.setLastCommit(from.lastCommit); from.micros == 0 {
		s.stamp.micros = time.Now().UnixMicro()
	}
	if mode := modeOf(t.cfg); from.unsure && server.slotLeads(from) {
		if s.tracker.boundary = server.slot.confirmed; !mode.ignoresGap && !mode.slotMayLead {
			s.unproven = fmt.Sprintf("replication slot %s has moved past transaction %d, of which only a part was published", server.slotName, from.xid)
		}
	}
	if err := s.unseen.start(ctx, t.db); err != nil {
		return err
	}
	if err := t.openReplication(ctx); err != nil {
		return err
	}
	var err error
	s.sender = t.replication.PID()
	if s.wal, err = wal.Start(ctx, t.replication, t.startCommand(s.tracker.boundary)); err != nil {
		return fmt.Errorf("start streaming: %w", err)
	}
	t.replication = nil
	defer s.wal.Close()
	s.feedback = newFeedback(s.wal, flushMode.Get(t.cfg) != "manual")
	return s.run(ctx, interval)
}

func (t *task) startCommand(from lsn) string {
	options := []string{"proto_version '1'", "publication_names " + quoteText(quoteName(t.publication))}
	if t.catalog.version >= 140000 {
		options = append(options, "messages 'true'")
	}
	options = append(options, streamParams.Get(t.cfg)...)
	return fmt.Sprintf("START_REPLICATION SLOT %s LOGICAL %s (%s)", quoteName(slotName.Get(t.cfg)), from, strings.Join(options, ", "))
}

// parseStreamParams returns the options as SQL.
func parseStreamParams(text string) ([]string, error) {
	var options []string
	for param := range strings.SplitSeq(text, ";") {
		name, value, ok := strings.Cut(param, "=")
		switch name = strings.TrimSpace(name); {
		case name == "" && !ok:
		case name == "" || !ok:
			return nil, fmt.Errorf("%s has an invalid format; write name=value", param)
		case slices.Contains([]string{"proto_version", "publication_names", "messages", "binary", "streaming", "two_phase"}, name):
			return nil, fmt.Errorf("%s changes what the server sends, and is the connector's to set; remove it", name)
		default:
			options = append(options, quoteName(name)+" "+quoteText(strings.TrimSpace(value)))
		}
	}
	return options, nil
}

func (s *streamer) run(ctx context.Context, interval time.Duration) error {
	work, release := capture.Outlive(ctx, stopGrace, &s.overdue)
	defer release()
	if err := s.awaitStart(ctx); err != nil {
		return fmt.Errorf("start streaming from %s: %w", s.tracker.boundary, err)
	}
	s.out.Report(nil)
	s.log.Info("Streaming", "slot", slotName.Get(s.cfg), "from", s.tracker.boundary.String())

	reporting, stopReporting := context.WithCancel(context.WithoutCancel(ctx))
	reported := make(chan struct{})
	go func() { defer close(reported); s.feedback.run(reporting, interval) }()
	defer func() { stopReporting(); <-reported }()

	s.checkLoad(s.tracker.boundary)
	defer s.reloads.Start(ctx, reloadSource{s}, s.emitter, s.out)()
	return s.emitter.Follow(work, s.send, func() error { return s.follow(work, ctx.Done()) })
}

func (s *streamer) awaitStart(ctx context.Context) error {
	for ctx.Err() == nil {
		m, err := s.wal.Next()
		if err == nil && m.Kind == wal.Drained {
			err = s.wait(intake.IdleTick)
		}
		if err != nil || m.Kind == wal.Started {
			return err
		}
	}
	return ctx.Err()
}

// follow returns nil at the first end of a transaction after stop is closed.
func (s *streamer) follow(ctx context.Context, stop <-chan struct{}) error {
	for stopping := false; !stopping || s.tracker.open; {
		m, err := s.wal.Next()
		switch {
		case err != nil:
			err = s.explain(err)
		case m.Kind == wal.Data:
			err = s.handle(ctx, m.Body, m.LSN)
		case m.Kind == wal.Keepalive:
			s.feedback.keepalive(m)
			err = s.idle(m.LSN)
		case m.Kind == wal.Notice && m.Notice.Code == codeWrongState:
			err = s.explain(m.Notice) // from version 18, a missing publication only warns
		case m.Kind == wal.Notice:
			s.log.Warn("The server warns", "message", m.Notice.Message)
		default:
			select {
			case <-stop:
				stopping = true
			default:
			}
			if !stopping || s.tracker.open {
				err = s.rest(ctx)
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (s *streamer) explain(err error) error {
	if hasCode(err, codeUndefinedObject, codeWrongState) {
		return fmt.Errorf("the server cannot decode its log after %s, as when the publication is younger than the slot or the slot is lost: %w. "+
			"Stop the connector, drop slot %s, and delete the connector's offsets, so that it reads the tables again", s.tracker.boundary, err, slotName.Get(s.cfg))
	}
	return fmt.Errorf("stream after %s: %w", s.tracker.boundary, err)
}

// idle lets the offset follow the server through log that has nothing for us,
// so that quiet tables do not make it keep that log.
func (s *streamer) idle(at lsn) error {
	if !s.tracker.open && s.tracker.inTransaction() && at >= s.logEnd {
		if s.unproven != "" {
			return gapError(s.unproven)
		}
		s.tracker.commit(s.tracker.boundary) // the offset's transaction is not coming
	}
	if s.tracker.idle(at) {
		s.moved = true
		s.checkLoad(at)
	}
	return nil
}

// rest does what is due when all that has arrived is handled, and waits for more.
func (s *streamer) rest(ctx context.Context) error {
	if err := s.stepReloads(ctx); err != nil {
		return err
	}
	now := time.Now()
	if err := s.emitter.BeatIfDue(ctx, now); err != nil {
		return err
	}
	if err := s.pollCatalog(ctx, now); err != nil {
		return err
	}
	step, limit := s.pacer.Rest(now, s.emitter.Holding(), s.moved)
	if step.Send {
		if err := s.send(ctx); err != nil {
			return err
		}
	}
	if err := ctx.Err(); err != nil {
		return err
	}
	s.wal.Pause(step.Pause)
	return s.wait(s.reloads.Patience(limit))
}

func (s *streamer) wait(limit time.Duration) (err error) {
	if s.pacer.LastRead, err = s.wal.Wait(limit); err != nil {
		return s.explain(err)
	}
	// Counted, not read off the clock, which also runs while Kafka holds us up.
	if s.silence += limit; s.pacer.LastRead > 0 {
		s.silence = 0
	} else if s.silence > s.silenceLimit {
		if s.silence = 0; !s.senderIsBusy() {
			return startOver{fmt.Errorf("the server has not answered for %v", s.silenceLimit)}
		}
	}
	return nil
}

// senderIsBusy tells a server that is skipping a huge transaction, and answers
// nothing meanwhile, from one that is cut off. Hanging up on the first would
// make it start that transaction again, for ever.
func (s *streamer) senderIsBusy() (busy bool) {
	ctx, cancel := context.WithTimeout(context.Background(), 2*time.Second)
	defer cancel()
	err := s.db.QueryRow(ctx, `SELECT coalesce(wait_event_type IN ('IO', 'LWLock'), true) FROM pg_catalog.pg_stat_activity WHERE pid = $1`, int32(s.sender)).Scan(&busy)
	return busy && err == nil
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
	b.InTransaction = s.tracker.open && (s.tracker.inTransaction() || len(b.Records) > 0 || s.wasCut)
	s.wasCut = b.InTransaction
	var offset offsets.Offset
	if s.moved {
		offset = s.lineage.streamOffset(s.tracker.position, s.stamp.micros)
		if s.tracker.inTransaction() {
			s.emitter.StoreCounts(offset, fmt.Sprint(s.tracker.xid))
		}
		boundary := s.tracker.boundary
		b.Stored = func() { s.feedback.confirm(boundary) }
	}
	s.moved = false
	s.pacer.Sent(time.Now())
	defer s.watchForShutdown()()
	return s.emitter.SendAt(ctx, offset)
}

// refreshXmin reads the slot's xmin for the source block, when that is due.
func (s *streamer) refreshXmin(ctx context.Context) error {
	if s.xminEvery == 0 || time.Since(s.xminRead) < s.xminEvery {
		return nil
	}
	var xmin *int64
	err := s.db.QueryRow(ctx, `SELECT catalog_xmin::text::bigint FROM pg_catalog.pg_replication_slots WHERE slot_name = $1`, slotName.Get(s.cfg)).Scan(&xmin)
	if s.xminRead = time.Now(); xmin != nil {
		s.stamp.xmin = envelope.Int(*xmin)
	}
	return err
}
