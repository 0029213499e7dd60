package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/connectors/internal/snapshot"
)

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
		return fmt.Errorf("table %s: %w", source.id, s.withGrant(err, source))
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

// estimateRows gives the planner's count for each table, with its partitions, or -1
// for one that has never been analysed.
func (s *snapshotter) estimateRows(ctx context.Context, scans []*scan) ([]int64, error) {
	var oids []uint32
	for _, scan := range scans {
		oids = append(oids, scan.source.oid)
	}
	rows, _ := s.reader.Query(ctx, `
		WITH RECURSIVE parts (oid, place) AS (
			SELECT * FROM pg_catalog.unnest($1::oid[]) WITH ORDINALITY
			UNION ALL
			SELECT i.inhrelid, p.place FROM parts p JOIN pg_catalog.pg_inherits i ON i.inhparent = p.oid
			JOIN pg_catalog.pg_class c ON c.oid = i.inhrelid AND c.relispartition)
		SELECT CASE WHEN pg_catalog.bool_or(c.reltuples < 0) THEN -1 ELSE coalesce(pg_catalog.sum(c.reltuples::bigint), 0) END::bigint
		FROM parts LEFT JOIN pg_catalog.pg_class c ON c.oid = parts.oid AND c.relkind <> 'p'
		GROUP BY place ORDER BY place`, oids)
	estimates, err := pgx.CollectRows(rows, pgx.RowTo[int64])
	if err != nil {
		return nil, fmt.Errorf("estimate the tables' rows: %w", err)
	}
	return estimates, nil
}
