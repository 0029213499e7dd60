package postgres

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/connectors/internal/snapshot"
	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/offsets"
)

// A snapshotter reads the captured tables as they are at one point.
type snapshotter struct {
	*task
	// readers are in their transactions. The first is reader, which plans and locks all tables.
	readers []*pgx.Conn
	reader  *pgx.Conn
	from    lsn
	stamp   stamp
	events  *capture.Snapshot
}

// snapshot publishes the tables as they are at a point, and returns the offset
// that it has stored. The stream will start at from. That is earlier if a first
// run was interrupted, and it then repeats some of what the tables show. saved is
// that run's progress.
func (t *task) snapshot(ctx context.Context, at point, from lsn, saved string) (offsets.Offset, error) {
	s := &snapshotter{task: t, from: from}
	defer func() {
		for _, reader := range s.readers {
			closeConn(reader.PgConn())
		}
	}()
	if err := s.openReaders(ctx, at.snapshot); err != nil {
		return nil, err
	}
	t.closeReplication()
	t.loadEnd = at.lsn
	t.emitter.ReadAt(offsets.Commit{Low: uint64(from - 1)})
	if err := s.run(ctx, saved); err != nil {
		return nil, err
	}
	return s.offset(true), nil
}

// openReaders gives all the exported view, or if there is none that of the first.
func (s *snapshotter) openReaders(ctx context.Context, view string) error {
	for wanted := int(capture.SnapshotThreads.Get(s.cfg)); len(s.readers) < wanted; {
		reader, err := openSQL(ctx, s.cfg, readInBulk)
		if err != nil {
			return snapshot.ReaderError(len(s.readers), err)
		}
		s.readers = append(s.readers, reader)
		if _, err = reader.Exec(ctx, beginAt(view)); err == nil && view == "" && wanted > 1 {
			err = reader.QueryRow(ctx, "SELECT pg_catalog.pg_export_snapshot()").Scan(&view)
		}
		if err != nil {
			return fmt.Errorf("begin the snapshot: %w", err)
		}
	}
	s.reader = s.readers[0]
	return nil
}

// beginAt starts a transaction that sees an exported snapshot, or for "" the present.
func beginAt(view string) string {
	const begin = "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
	if view == "" {
		return begin
	}
	return begin + "; SET TRANSACTION SNAPSHOT " + quoteText(view)
}

func (s *snapshotter) run(ctx context.Context, saved string) error {
	if err := s.setStamp(ctx); err != nil {
		return err
	}
	scans, err := s.prepare(ctx)
	if err != nil {
		return fmt.Errorf("prepare the snapshot: %w", err)
	}
	estimates, err := s.estimateRows(ctx, scans)
	if err != nil {
		return err
	}
	source := snapshot.Source[[]byte]{
		Offset: s.offset, Saved: saved, Keep: snapshot.KeepBytes,
		Block:   func(table int) []envelope.Value { return s.stamp.source(s.emitter, scans[table].id, s.from) },
		KeyOf:   func(table int, row [][]byte) snapshot.Key { return snapshot.KeyAt(row, scans[table].keyCells) },
		Publish: func(ctx context.Context, table int, row [][]byte) error { return s.publishRow(ctx, scans[table], row) },
	}
	// After a failover, the rows that were read may show transactions that it has undone.
	if s.publication != "" {
		source.Origin = fmt.Sprint(s.lineage.system, "/", s.lineage.timeline, "/", s.from)
	}
	for i, scan := range scans {
		scan.Estimate = estimates[i]
		source.Tables = append(source.Tables, scan.Table)
	}
	for _, db := range s.readers {
		source.Readers = append(source.Readers, &scanner{db: db, scans: scans, lockMillis: s.lockMillis(), opened: make([]bool, len(scans))})
	}
	s.events = s.emitter.NewSnapshot(s.stamp.micros)
	run, err := snapshot.Begin(ctx, snapshot.Task{Config: s.cfg, Log: s.log, Out: s.out, Emitter: s.emitter, Events: s.events}, source)
	if err != nil {
		return err
	}
	s.out.Report(nil)
	s.log.Info("Reading the tables", "tables", len(scans), "readers", len(s.readers), "lsn", s.loadEnd.String())
	if err := run.Read(ctx); err != nil {
		return err
	}
	return run.Complete(ctx)
}

func (s *snapshotter) lockMillis() int64 { return min(lockTimeout.Get(s.cfg).Milliseconds(), 1<<31-1) }

// setStamp takes its transaction id on the other connection. One that lasted
// through the snapshot would hold up the creation of every other slot.
func (s *snapshotter) setStamp(ctx context.Context) error {
	s.stamp = stamp{database: databaseName.Get(s.cfg), micros: time.Now().UnixMicro()}
	s.stamp.setLastCommit(0)
	if s.catalog.standby {
		return nil
	}
	var xid int64
	err := s.db.QueryRow(ctx, `SELECT pg_catalog.txid_current()`).Scan(&xid)
	s.stamp.xid = envelope.Int(xid)
	return err
}

func (s *snapshotter) offset(done bool) offsets.Offset {
	return s.lineage.snapshotOffset(s.from, s.stamp.xid.Int(), s.stamp.micros, done)
}

func (s *snapshotter) publishRow(ctx context.Context, scan *scan, values [][]byte) error {
	e, tb := s.emitter, scan.table
	for {
		row := e.NewRow(tb.events)
		err := tb.decodeSelected(row, scan.fields, values, e.Arena())
		if err == nil {
			s.events.Read(tb.events, row)
			return nil
		}
		m, ok := errors.AsType[misfit](err)
		if !ok {
			return s.tolerate(fmt.Errorf("a row of %s: %w", tb.id, err))
		}
		if err := s.refit(ctx, tb, m); err != nil {
			return err
		}
	}
}
