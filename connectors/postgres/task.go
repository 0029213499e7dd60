package postgres

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/connectors/internal/reload"
	"github.com/spoorcdc/spoor/connectors/postgres/internal/pgtypes"
	"github.com/spoorcdc/spoor/offsets"
)

// A task is one attempt to capture the database.
type task struct {
	cfg       connect.Config
	log       *slog.Logger
	partition offsets.Partition
	rules     *capture.Rules
	messages  capture.Filter
	reselect  []reselectRule
	reloads   *reload.Engine

	out         connect.Output
	emitter     *capture.Emitter
	db          *pgx.Conn
	replication *pgconn.PgConn // nil while none is open
	catalog     *catalog
	types       *pgtypes.Mapper
	lineage     lineage
	publication string
	watch       *watch // nil without ddl.events
	loadEnd     lsn    // as in [storedOffset]
	visible     uint32 // the latest transaction that awaitVisible has passed
}

func (t *task) Trail() (string, offsets.Partition) {
	return capture.TopicPrefix.Get(t.cfg), t.partition
}

func (t *task) Run(ctx context.Context, out connect.Output) error {
	t.attach(out)
	defer t.emitter.Close()
	err := t.run(ctx)
	if err != nil && !is[*connect.TransientError](err) && mayPass(err) {
		return capture.Transient(t.cfg, err)
	}
	return err
}

func (t *task) run(ctx context.Context) error {
	offset, err := t.out.Offset(ctx, t.partition)
	if err != nil {
		return err
	}
	stored, err := parseOffset(offset)
	if err != nil {
		return fmt.Errorf("%w; stop the connector, and change or delete its offsets", err)
	}
	if err := errors.Join(t.emitter.ResumeOrder(offset), t.reloads.Restore(offset)); err != nil {
		return err
	}
	if err := t.open(ctx); err != nil {
		return err
	}
	defer t.close()
	if stored != nil {
		t.loadEnd = stored.loadEnd
	}
	mode := modeOf(t.cfg)
	if mode.Streams {
		t.emitter.Metrics().ProbeLog(slotProbe(t.cfg), t.log)
		return t.capture(ctx, mode, stored, offset)
	}
	if offset, err = t.loadOnly(ctx, mode, stored, offset); err != nil || t.loadEnd == 0 {
		return err
	}
	delete(offset, keyLoadEnd)
	t.endLoad()
	return t.emitter.SendAt(ctx, offset)
}

// loadOnly reads the tables if that is still to do, and returns the offset then.
func (t *task) loadOnly(ctx context.Context, mode mode, stored *storedOffset, offset offsets.Offset) (offsets.Offset, error) {
	start, err := mode.decide(stored, nil)
	if err != nil || !start.snapshot {
		t.out.Report(nil)
		return offset, err
	}
	if err := capture.Sleep(ctx, capture.SnapshotDelay.Get(t.cfg)); err != nil {
		return nil, err
	}
	here, err := t.catalog.currentLSN(ctx)
	if err != nil {
		return nil, err
	}
	if err := t.startWatch(ctx, nil, point{}); err != nil {
		return nil, err
	}
	t.emitter.Batch().Afresh = true
	return t.snapshot(ctx, point{lsn: here}, here, "")
}

// endLoad tells the trail that the stream has reached the snapshot's point. The next
// transaction may commit right there.
func (t *task) endLoad() {
	t.emitter.EndLoad(offsets.Commit{Low: uint64(t.loadEnd - 1)}, time.Now().UnixMicro())
	t.loadEnd = 0
}

// capture takes the steps of a start in the one order that loses nothing.
func (t *task) capture(ctx context.Context, mode mode, stored *storedOffset, offset offsets.Offset) error {
	server, err := t.inspect(ctx, stored)
	if err != nil {
		return err
	}
	if server.slot, err = t.awaitSlot(ctx, server.slot); err != nil {
		return err
	}
	if dropSlot.Get(t.cfg) {
		defer t.dropSlotOnStop(ctx)
	}
	// Decide before creating anything, or the next attempt would find a slot and
	// a publication, and miss the gap.
	start, err := mode.decide(stored, server)
	if err != nil {
		return err
	}
	if start.warning != "" {
		t.log.Warn(start.warning)
	}
	if t.emitter.Nets() {
		// Not server.end: the slot's last holder may have read on while this task waited.
		end, err := t.catalog.currentLSN(ctx)
		if err != nil {
			return err
		}
		t.emitter.Overlap(offsets.Commit{Low: uint64(end)})
	}
	wentBack := start.resume == nil && stored != nil && stored.boundary > server.end
	if err := t.emitter.FollowLog(ctx, capture.Log{ID: fmt.Sprint(server.system, "/", server.timeline), Restarted: wentBack}); err != nil {
		return err
	}
	// A standby may change its timeline while it streams, so none is recorded.
	if t.lineage = server.lineage; server.standby {
		t.lineage.timeline = 0
	}
	// The publication precedes the slot: the server decodes with the catalog of
	// each change's time, and cannot get past one that knew no publication.
	if err := t.preparePublication(ctx, server); err != nil {
		return err
	}
	if start.snapshot {
		if err := capture.Sleep(ctx, capture.SnapshotDelay.Get(t.cfg)); err != nil {
			return err
		}
	}
	if start.resume == nil || start.afresh {
		t.loadEnd, t.emitter.Batch().Afresh = 0, true
	}
	if stored != nil && start.snapshot && start.resume == nil {
		// Before a new slot hides the gap that calls for this snapshot.
		if err := t.emitter.Store(ctx, t.lineage.snapshotOffset(server.end, 0, time.Now().UnixMicro(), false)); err != nil {
			return err
		}
	}
	first, err := t.firstPoint(ctx, start, server)
	if err != nil {
		return err
	}
	from := start.resume
	if from == nil {
		from, offset = &storedOffset{position: position{boundary: first.lsn}}, nil
	}
	if err := t.startWatch(ctx, offset, first); err != nil {
		return err
	}
	if start.snapshot {
		if _, err := t.snapshot(ctx, first, from.boundary, from.progress); err != nil {
			return err
		}
		if err := capture.Sleep(ctx, capture.StreamingDelay.Get(t.cfg)); err != nil {
			return err
		}
		from = &storedOffset{position: position{boundary: from.boundary}}
	}
	return t.stream(ctx, from, server)
}

// firstPoint is where the snapshot reads, or else where a stream with no offset
// starts.
func (t *task) firstPoint(ctx context.Context, start start, s *server) (point, error) {
	switch {
	case start.resume != nil && !start.snapshot:
		return point{}, nil
	case s.slot == nil || s.slot.lost:
		return t.createSlot(ctx, s)
	case start.snapshot:
		return t.currentPoint(ctx)
	case s.publication == "":
		t.log.Warn("The slot is older than the publication, so what it holds cannot be decoded; streaming from now on", "slot", s.slotName)
		defer t.closeReplication()
		return t.currentPoint(ctx)
	}
	return point{lsn: s.slot.confirmed}, nil
}

func (t *task) dropSlotOnStop(ctx context.Context) {
	if !errors.Is(context.Cause(ctx), connect.ErrStopping) {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*time.Second)
	defer cancel()
	t.close() // the stop may have broken the connection
	err := t.open(ctx)
	if err == nil {
		err = t.dropSlot(ctx)
	}
	if err != nil {
		t.log.Warn("The slot stays, and holds the server's log until you drop it", "error", err)
	}
}

func (t *task) open(ctx context.Context) error {
	db, err := openSQL(ctx, t.cfg)
	if err != nil {
		return err
	}
	t.db, t.types = db, pgtypes.NewMapper(t.cfg, db, t.log)
	if t.catalog, err = newCatalog(ctx, db); err != nil {
		t.close()
	}
	return err
}

func (t *task) openReplication(ctx context.Context) (err error) {
	if t.replication == nil {
		ctx, cancel := t.bounded(ctx)
		defer cancel()
		if t.replication, err = openReplication(ctx, t.cfg); err == nil && t.out != nil {
			t.markReplication(ctx)
		}
	}
	return err
}

func (t *task) closeReplication() {
	if t.replication != nil {
		closeConn(t.replication)
		t.replication = nil
	}
}

func (t *task) close() {
	t.closeReplication()
	closeConn(t.db.PgConn())
}

// bounded limits a command on the replication connection, which has no limit of
// its own.
func (t *task) bounded(ctx context.Context) (context.Context, context.CancelFunc) {
	if limit := queryTimeout.Get(t.cfg); limit > 0 {
		return context.WithTimeout(ctx, limit)
	}
	return context.WithCancel(ctx)
}

func (t *task) attach(out connect.Output) {
	t.out, t.emitter = out, t.rules.NewEmitter(out)
	t.emitter.SetSource(capture.Source{Partition: t.partition, Describe: describe, Prepare: t.prepareBatch, Exec: t.runHeartbeatQuery})
}

func (t *task) prepareBatch(ctx context.Context, offset offsets.Offset) error {
	if t.reloads.Stamp(offset); offset != nil && t.loadEnd != 0 {
		offset[keyLoadEnd] = int64(t.loadEnd)
	}
	if t.watch != nil {
		return t.watch.book.Secure(ctx, offset)
	}
	return nil
}

func (t *task) runHeartbeatQuery(ctx context.Context, query string) (fatal bool, err error) {
	_, err = t.db.Exec(ctx, query)
	return t.db.IsClosed() || hasCode(err, codeUndefinedTable), err
}

// tolerate returns nil for a change that the settings allow to be left out.
func (t *task) tolerate(err error) error {
	return t.emitter.Tolerate(err, capture.ProcessingFailures.Get(t.cfg))
}
