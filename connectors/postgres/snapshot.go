package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/offsets"
	"github.com/spoorcdc/spoor/offsets/trail/format"
)

// A snapshotter reads the captured tables in one transaction.
type snapshotter struct {
	*task
	reader *pgx.Conn
	from   lsn
	stamp  stamp
	events *capture.Snapshot
}

// A scan is the reading of one table.
type scan struct {
	*table
	source *catalogTable
	query  string
}

// snapshot publishes the tables as they are at a point, and returns the offset
// that it has stored. The stream will start at from. That is earlier if a first
// run was interrupted, and it then repeats some of what the tables show.
func (t *task) snapshot(ctx context.Context, at point, from lsn) (offsets.Offset, error) {
	reader, err := openSQL(ctx, t.cfg)
	if err != nil {
		return nil, err
	}
	defer closeConn(reader.PgConn())
	begin := "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY"
	if at.snapshot != "" {
		begin += "; SET TRANSACTION SNAPSHOT " + quoteText(at.snapshot)
	}
	if _, err := reader.Exec(ctx, begin); err != nil {
		return nil, fmt.Errorf("begin the snapshot: %w", err)
	}
	t.closeReplication()
	t.loadEnd = at.lsn
	t.emitter.ReadAt(format.Commit{Low: uint64(from - 1)})
	s := &snapshotter{task: t, reader: reader, from: from}
	if err := s.run(ctx); err != nil {
		return nil, err
	}
	return s.offset(true), nil
}

func (s *snapshotter) run(ctx context.Context) error {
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
	// Before any row: after a crash, only this offset tells that rows were
	// published whose deletes the stream from here must still bring.
	s.events = s.emitter.NewSnapshot(s.stamp.micros)
	s.events.Expect(estimates)
	if err := s.emitter.Store(ctx, s.offset(false)); err != nil {
		return err
	}
	s.out.Report(nil)
	s.log.Info("Reading the tables", "tables", len(scans), "lsn", s.loadEnd.String())
	for _, scan := range scans {
		s.emitter.Announce(scan.events, s.stamp.source(s.emitter, scan.id, s.from))
		if err := s.read(ctx, scan); err != nil {
			return fmt.Errorf("read table %s: %w", scan.id, err)
		}
		s.log.Info("Read a table", "table", scan.id.String(), "rows", s.events.Rows())
		s.events.EndTable()
	}
	return s.events.Complete(ctx, s.offset(true))
}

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
func (s *snapshotter) prepare(ctx context.Context) ([]scan, error) {
	// First, since newer servers lock a publication's tables just to list them.
	if _, err := s.reader.Exec(ctx, fmt.Sprintf("SET LOCAL lock_timeout = %d", min(lockTimeout.Get(s.cfg).Milliseconds(), 1<<31-1))); err != nil {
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
	var scans []scan
	for _, id := range ids {
		scan, err := s.planScan(ctx, then, byID[id])
		if err != nil {
			return nil, err
		}
		scans = append(scans, scan)
	}
	return scans, s.checkUnchanged(ctx, scans)
}

func (s *snapshotter) planScan(ctx context.Context, then *catalog, source *catalogTable) (scan, error) {
	def, err := then.define(ctx, source.oid)
	if err != nil {
		return scan{}, fmt.Errorf("read the definition of %s: %w", source.id, err)
	}
	tb := s.asPublished(source, def)
	if err := s.plan(ctx, tb); err != nil {
		return scan{}, err
	}
	var names []string
	for _, c := range tb.columns {
		if c.slot >= 0 {
			names = append(names, quoteName(c.Name))
		}
	}
	query := "SELECT " + strings.Join(names, ", ") + " FROM " + source.alone()
	if source.rowFilter != "" {
		query += " WHERE " + source.rowFilter
	}
	if override := s.rules.SnapshotOverride(s.stamp.database, source.id); override != "" {
		// Parsing it takes its locks.
		if _, err := s.reader.PgConn().Prepare(ctx, "", override, nil); err != nil {
			return scan{}, fmt.Errorf("the statement for %s in snapshot.select.statement.overrides: %w", source.id, err)
		}
		return scan{table: tb, source: source, query: override}, nil
	}
	// This takes the lock that LOCK TABLE would, with no more rights than the
	// query needs, and meets its errors before any row is published.
	result := s.reader.PgConn().ExecParams(ctx, query+" LIMIT 0", nil, nil, nil, nil)
	renamed := slices.ContainsFunc(result.FieldDescriptions(), func(now pgconn.FieldDescription) bool {
		was, _ := def.column(now.Name)
		return was.number != now.TableAttributeNumber
	})
	switch _, err = result.Close(); {
	case renamed:
		err = startOver{fmt.Errorf("a column of table %s took another's name as the snapshot began", source.id)}
	case hasCode(err, codeUndefinedTable, codeUndefinedColumn, codeInvalidSchema):
		err = startOver{fmt.Errorf("table %s changed as the snapshot began: %w", source.id, err)}
	case hasCode(err, codeInsufficientPrivilege):
		role := quoteName(user.Get(s.cfg))
		err = fmt.Errorf("table %s: %w; run GRANT USAGE ON SCHEMA %s TO %s; GRANT SELECT ON %s TO %[4]s; and under row-level security, ALTER ROLE %[4]s BYPASSRLS",
			source.id, err, quoteName(source.id.Schema), role, source.quoted())
	case err != nil:
		err = fmt.Errorf("lock table %s: %w", source.id, err)
	}
	return scan{table: tb, source: source, query: query}, err
}

// checkUnchanged starts over if a table was rewritten or renamed between the
// snapshot's point and its lock. A rewritten table would read as empty.
// pg_class shows the past here, and the functions the present.
func (s *snapshotter) checkUnchanged(ctx context.Context, scans []scan) error {
	var oids []uint32
	var names []string
	for _, scan := range scans {
		oids, names = append(oids, scan.source.oid), append(names, scan.source.quoted())
	}
	rows, _ := s.reader.Query(ctx, `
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

// read streams one table. The server sends rows as fast as they are taken, so
// only one is held at a time.
func (s *snapshotter) read(ctx context.Context, scan scan) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	result := s.reader.PgConn().ExecParams(ctx, scan.query, nil, nil, nil, nil)
	fields, err := scan.fieldsOf(result.FieldDescriptions())
	for err == nil && result.NextRow() {
		err = s.publishRow(ctx, scan.table, fields, result.Values())
	}
	if err != nil && result.FieldDescriptions() == nil {
		_, queryErr := result.Close()
		return cmp.Or(queryErr, err)
	} else if err != nil {
		cancel() // or Close would read the rest of the table
	}
	_, closeErr := result.Close()
	return cmp.Or(err, closeErr)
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

func (s *snapshotter) publishRow(ctx context.Context, tb *table, fields []int, values [][]byte) error {
	e := s.emitter
	if err := s.events.MakeRoom(ctx, tb.events.Name(), s.offset); err != nil {
		return err
	}
	for {
		row := e.NewRow(tb.events)
		err := tb.decodeSelected(row, fields, values, e.Arena())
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
