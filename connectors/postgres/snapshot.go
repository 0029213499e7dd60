package postgres

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/connectors/internal/snapshot"
	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/offsets"
	"github.com/spoorcdc/spoor/offsets/trail/format"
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

// A scan is the reading of one table.
type scan struct {
	*table
	snapshot.Table
	source     *catalogTable
	query      string
	overridden bool
	// fields has the place of each column among the query's, or -1.
	fields []int

	// ordered also selects the columns of order, at keyCells.
	ordered  snapshot.Select
	order    []string
	keyCells []int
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
	t.emitter.ReadAt(format.Commit{Low: uint64(from - 1)})
	if err := s.run(ctx, saved); err != nil {
		return nil, err
	}
	return s.offset(true), nil
}

// openReaders gives all the exported view, or if there is none that of the first.
func (s *snapshotter) openReaders(ctx context.Context, view string) error {
	for wanted := int(capture.SnapshotThreads.Get(s.cfg)); len(s.readers) < wanted; {
		reader, err := openSQL(ctx, s.cfg)
		if err != nil {
			return snapshot.ReaderError(len(s.readers), err)
		}
		s.readers = append(s.readers, reader)
		begin := "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
		if view != "" {
			begin += "; SET TRANSACTION SNAPSHOT " + quoteText(view)
		}
		if _, err = reader.Exec(ctx, begin); err == nil && view == "" && wanted > 1 {
			err = reader.QueryRow(ctx, "SELECT pg_catalog.pg_export_snapshot()").Scan(&view)
		}
		if err != nil {
			return fmt.Errorf("begin the snapshot: %w", err)
		}
	}
	s.reader = s.readers[0]
	return nil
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

// prepare plans and locks every table before any is read.
func (s *snapshotter) prepare(ctx context.Context) ([]*scan, error) {
	// First, since newer servers lock a publication's tables just to list them.
	if _, err := s.reader.Exec(ctx, fmt.Sprintf("SET LOCAL lock_timeout = %d", s.lockMillis())); err != nil {
		return nil, err
	}
	then := &catalog{db: s.reader, version: s.catalog.version}
	tables, err := s.listTables(ctx, then)
	if err != nil {
		return nil, err
	}
	if s.publication == "" {
		if err := s.rules.CheckTableCount(len(tables.captured)); err != nil {
			return nil, err
		}
	}
	// Rows appear under the name that their changes will have, and no other.
	underOtherName := relatives(tables.all, tables.all, isPublished)
	byID := map[capture.TableID]*catalogTable{}
	var ids []capture.TableID
	for _, table := range tables.captured {
		if table.published || !underOtherName[table.oid] {
			ids, byID[table.id] = append(ids, table.id), table
		}
	}
	if ids, err = s.rules.SnapshotOrder(ids); err != nil {
		return nil, err
	}
	var scans []*scan
	for _, id := range ids {
		scan, err := s.planScan(ctx, then, byID[id])
		if err != nil {
			return nil, err
		}
		scans = append(scans, scan)
	}
	return scans, checkUnchanged(ctx, s.reader, scans)
}

func (s *snapshotter) planScan(ctx context.Context, then *catalog, source *catalogTable) (*scan, error) {
	def, err := then.define(ctx, source.oid)
	if err != nil {
		return nil, fmt.Errorf("read the definition of %s: %w", source.id, err)
	}
	tb := s.asPublished(source, def)
	if err := s.plan(ctx, tb); err != nil {
		return nil, err
	}
	var names []string
	for _, c := range tb.columns {
		if c.slot >= 0 {
			names = append(names, quoteName(c.Name))
		}
	}
	plain, isPlain := snapshot.Select{Columns: strings.Join(names, ", "), From: source.alone(), Where: source.rowFilter}, true
	scan := &scan{table: tb, source: source, query: plain.String()}
	if override := s.rules.SnapshotOverride(s.stamp.database, source.id); override != "" {
		scan.query, scan.overridden = override, true
		plain, _, isPlain = snapshot.Plain(override)
	}
	described, err := scan.lock(ctx, s.reader)
	if scan.overridden && err != nil {
		return nil, fmt.Errorf("the statement for %s in snapshot.select.statement.overrides: %w", source.id, err)
	} else if !scan.overridden {
		if err := s.checkLock(source, def, described, err); err != nil {
			return nil, err
		}
	}
	if scan.fields, err = tb.fieldsOf(described); err != nil {
		return nil, fmt.Errorf("table %s: %w", source.id, err)
	} else if !isPlain {
		return scan, s.planOrder(ctx, scan, nil, described)
	}
	return scan, s.planOrder(ctx, scan, &plain, described)
}

// lock takes the lock that LOCK TABLE would, with no more rights than the query needs,
// and meets the query's errors before any row is published.
func (scan *scan) lock(ctx context.Context, db *pgx.Conn) ([]pgconn.FieldDescription, error) {
	if scan.overridden { // parsing it takes its locks
		statement, err := db.PgConn().Prepare(ctx, "", scan.query, nil)
		if err != nil {
			return nil, err
		}
		return statement.Fields, nil
	}
	result := db.PgConn().ExecParams(ctx, scan.query+" LIMIT 0", nil, nil, nil, nil)
	described := slices.Clone(result.FieldDescriptions())
	_, err := result.Close()
	return described, err
}

// checkLock judges what the lock of a table's own query gave.
func (s *snapshotter) checkLock(source *catalogTable, def definition, described []pgconn.FieldDescription, err error) error {
	renamed := slices.ContainsFunc(described, func(now pgconn.FieldDescription) bool {
		was, _ := def.column(now.Name)
		return was.number != now.TableAttributeNumber
	})
	switch {
	case renamed:
		return startOver{fmt.Errorf("a column of table %s took another's name as the snapshot began", source.id)}
	case hasCode(err, codeUndefinedTable, codeUndefinedColumn, codeInvalidSchema):
		return startOver{fmt.Errorf("table %s changed as the snapshot began: %w", source.id, err)}
	case hasCode(err, codeInsufficientPrivilege):
		role := quoteName(user.Get(s.cfg))
		return fmt.Errorf("table %s: %w; run GRANT USAGE ON SCHEMA %s TO %s; GRANT SELECT ON %s TO %[4]s; and under row-level security, ALTER ROLE %[4]s BYPASSRLS",
			source.id, err, quoteName(source.id.Schema), role, source.quoted())
	case err != nil:
		return fmt.Errorf("lock table %s: %w", source.id, err)
	}
	return nil
}

// checkUnchanged starts over if a table was rewritten or renamed between the
// snapshot's point and its lock. A rewritten table would read as empty.
// pg_class shows the past here, and the functions the present.
func checkUnchanged(ctx context.Context, reader *pgx.Conn, scans []*scan) error {
	var oids []uint32
	var names []string
	for _, scan := range scans {
		oids, names = append(oids, scan.source.oid), append(names, scan.source.quoted())
	}
	rows, _ := reader.Query(ctx, `
		WITH RECURSIVE scanned (oid, name) AS (
			SELECT * FROM ROWS FROM (pg_catalog.unnest($1::oid[]), pg_catalog.unnest($2::text[]))),
		stored (oid, name) AS (
			SELECT * FROM scanned
			UNION ALL
			SELECT i.inhrelid, s.name FROM stored s JOIN pg_catalog.pg_inherits i ON i.inhparent = s.oid
			JOIN pg_catalog.pg_class c ON c.oid = i.inhrelid AND c.relispartition)
		SELECT name FROM stored JOIN pg_catalog.pg_class c USING (oid)
		WHERE c.relfilenode <> 0 AND c.relfilenode IS DISTINCT FROM pg_catalog.pg_relation_filenode(c.oid)
		UNION
		SELECT name FROM scanned WHERE pg_catalog.to_regclass(name)::oid IS DISTINCT FROM oid`, oids, names)
	changed, err := pgx.CollectRows(rows, pgx.RowTo[string])
	if err == nil && len(changed) > 0 {
		err = startOver{fmt.Errorf("table %s was rewritten as the snapshot began", changed[0])}
	}
	return err
}

// fieldsOf finds each column among a query's, and gives -1 for one that a
// user's statement leaves out.
func (t *table) fieldsOf(described []pgconn.FieldDescription) ([]int, error) {
	fields := make([]int, len(t.columns))
	for i, c := range t.columns {
		fields[i] = slices.IndexFunc(described, func(f pgconn.FieldDescription) bool { return f.Name == c.Name })
		if fields[i] < 0 && slices.Contains(t.selection.Key, i) {
			return nil, fmt.Errorf("its statement in snapshot.select.statement.overrides does not select key column %s", c.Name)
		}
	}
	return fields, nil
}

func (s *snapshotter) publishRow(ctx context.Context, scan *scan, values [][]byte) error {
	e, tb := s.emitter, scan.table
	for {
		row := e.NewRow(tb.events)
		err := tb.decodeSelected(row, scan.fields, values, e.Arena())
		if err == nil {
			s.events.Read(tb.events, row, s.stamp.source(e, tb.id, s.from))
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

func (t *table) decodeSelected(row []envelope.Value, fields []int, values [][]byte, a *envelope.Arena) (err error) {
	for i := 0; i < len(t.columns) && err == nil; i++ {
		switch c := &t.columns[i]; {
		case c.slot < 0:
		case fields[i] < 0:
			row[c.slot] = envelope.Absent(c.mapping.Filler)
		case values[fields[i]] == nil:
			row[c.slot], err = t.value(i, nil, a)
		default:
			row[c.slot], err = t.value(i, a.Copy(values[fields[i]]), a)
		}
	}
	return err
}
