package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/connectors/internal/snapshot"
)

// smallTable is the most bytes of a small one. A row takes at least 32 of them.
const smallTable = 3 * 8192

// orderQuery finds the columns of an index that ORDER BY and the operators on rows
// agree with, and whose values come back from their text as they were.
//
// It takes the replica identity, so that the log has the old key of a row that moves.
const orderQuery = `
	SELECT ARRAY(SELECT a.attname::text FROM pg_catalog.generate_series(0, i.indnkeyatts - 1) k, pg_catalog.pg_attribute a
		WHERE a.attrelid = c.oid AND a.attnum = i.indkey[k] ORDER BY k)
	FROM pg_catalog.pg_index i JOIN pg_catalog.pg_class x ON x.oid = i.indexrelid JOIN pg_catalog.pg_am am ON am.oid = x.relam
	WHERE i.indrelid = c.oid AND am.amname = 'btree' AND i.indisunique AND i.indisvalid AND i.indexprs IS NULL AND i.indpred IS NULL
		AND (i.indisreplident OR c.relreplident <> 'i' AND (i.indisprimary OR c.relreplident = 'f'
			OR NOT EXISTS (SELECT FROM pg_catalog.pg_index p WHERE p.indrelid = c.oid AND p.indisprimary)))
		AND (i.indisprimary OR NOT EXISTS (SELECT FROM pg_catalog.pg_constraint n WHERE n.conrelid = c.oid AND n.contype = 'n' AND NOT n.convalidated))
		AND i.indnkeyatts = (SELECT pg_catalog.count(*) FROM pg_catalog.generate_series(0, i.indnkeyatts - 1) k
			JOIN pg_catalog.pg_attribute a ON a.attrelid = c.oid AND a.attnum = i.indkey[k]
			JOIN pg_catalog.pg_type t ON t.oid = a.atttypid
			JOIN pg_catalog.pg_type base ON base.oid = CASE t.typtype WHEN 'd' THEN t.typbasetype ELSE t.oid END
			JOIN pg_catalog.pg_opclass o ON o.oid = i.indclass[k]
			JOIN pg_catalog.pg_amop greater ON greater.amopfamily = o.opcfamily AND greater.amopstrategy = 5
				AND greater.amoplefttype = o.opcintype AND greater.amoprighttype = o.opcintype
			WHERE a.attnotnull AND o.opcdefault AND i.indoption[k] = 0 AND i.indcollation[k] = a.attcollation
				AND (t.typtype = 'e' OR base.typtype = 'b' AND base.typcategory <> 'A' AND base.typname NOT LIKE 'reg%')
				AND (base.typcategory <> 'S' OR pg_catalog.getdatabaseencoding() = 'UTF8'
					OR pg_catalog.pg_encoding_max_length(pg_catalog.pg_char_to_encoding(pg_catalog.getdatabaseencoding())) = 1)
				AND pg_catalog.pg_operator_is_visible(greater.amopopr) AND pg_catalog.has_column_privilege(c.oid, a.attnum, 'SELECT'))
	ORDER BY i.indisprimary DESC, i.indisclustered DESC, x.relname LIMIT 1`

// storageQuery tells an altered table by the versions of its columns' catalog rows. Those
// also change with an ALTER that only rewrites the values, and not with a VACUUM FULL.
const storageQuery = `
	WITH RECURSIVE parts (oid) AS (
		SELECT $1::oid
		UNION ALL
		SELECT i.inhrelid FROM parts p JOIN pg_catalog.pg_inherits i ON i.inhparent = p.oid
		JOIN pg_catalog.pg_class c ON c.oid = i.inhrelid AND c.relispartition)
	SELECT (` + orderQuery + `),
		pg_catalog.concat(ARRAY(SELECT oid FROM parts ORDER BY 1), ARRAY(
			SELECT pg_catalog.concat(a.xmin, ARRAY(SELECT e.enumlabel FROM pg_catalog.pg_enum e WHERE e.enumtypid = a.atttypid ORDER BY e.enumsortorder))
			FROM pg_catalog.pg_attribute a WHERE a.attrelid = c.oid AND a.attnum > 0 ORDER BY a.attnum)),
		(SELECT coalesce(pg_catalog.sum(coalesce(pg_catalog.pg_relation_size(p.oid), 0) + coalesce(pg_catalog.pg_relation_size(p.reltoastrelid), 0)), 0)::bigint
			FROM parts JOIN pg_catalog.pg_class p USING (oid)),
		c.relkind = 'r' AND EXISTS (SELECT FROM pg_catalog.pg_inherits WHERE inhparent = c.oid)
	FROM pg_catalog.pg_class c WHERE c.oid = $1`

// planOrder lets a scan go by key ranges if it can. Its table is locked. plain is its
// query, or nil for a user's that is more than a filter.
func (s *snapshotter) planOrder(ctx context.Context, scan *scan, plain *snapshot.Select, described []pgconn.FieldDescription) error {
	var key []string
	var version string
	var size int64
	var hasHeirs bool
	if err := s.reader.QueryRow(ctx, storageQuery, scan.source.oid).Scan(&key, &version, &size, &hasHeirs); err != nil {
		return fmt.Errorf("look at the indexes of %s: %w", scan.id, err)
	}
	scan.Table = snapshot.Table{
		Events: scan.events, Definition: fmt.Sprintf("%q %q %s", scan.query, key, version),
		Indivisible: scan.overridden, Small: size <= smallTable, Unlogged: !scan.source.published,
	}
	// A user's statement may name a view or another table, and reads those that inherit too.
	foreign := func(f pgconn.FieldDescription) bool { return f.TableOID != scan.source.oid }
	if scan.overridden && (plain == nil || hasHeirs || slices.ContainsFunc(described, foreign)) {
		scan.Unordered = snapshot.OwnStatement
		return nil
	} else if key == nil {
		scan.Unordered = snapshot.NoKey
		return nil
	}
	scan.Order, scan.ordered = len(key), *plain
	cells := len(described)
	for _, name := range key {
		cell := slices.IndexFunc(described, func(f pgconn.FieldDescription) bool { return f.Name == name })
		if cell < 0 {
			scan.ordered.Columns = strings.TrimPrefix(scan.ordered.Columns+", "+quoteName(name), ", ")
			cell, cells = cells, cells+1
		}
		scan.order, scan.keyCells = append(scan.order, quoteName(name)), append(scan.keyCells, cell)
	}
	return s.warnOfScatter(ctx, scan, key[0], size)
}

// warnOfScatter tells of a table that takes a read from disk for most rows in its key's order.
func (s *snapshotter) warnOfScatter(ctx context.Context, scan *scan, column string, size int64) error {
	const large = 1 << 30
	if size < large || capture.ReadsWholeTables(s.cfg) {
		return nil
	}
	var scattered bool
	err := s.reader.QueryRow(ctx, `SELECT $1::bigint > pg_catalog.pg_size_bytes(pg_catalog.current_setting('effective_cache_size')) AND EXISTS (
		SELECT FROM pg_catalog.pg_stats WHERE schemaname = $2 AND tablename = $3 AND attname = $4 AND pg_catalog.abs(correlation) < 0.5)`,
		size, scan.id.Schema, scan.id.Name, column).Scan(&scattered)
	if scattered {
		s.log.Warn("A table is larger than the server's cache and not stored in the order of its key, so reading it in that order may be slow; "+
			"legacy.snapshot.max.threads=true reads it as it is stored, but cannot resume inside it", "table", scan.id.String())
	}
	return err
}

// within gives the conditions for a range, and their parameters. Those have no type, and
// so take that of their column, with its collation.
func (scan *scan) within(r snapshot.Range) (conditions []string, params [][]byte) {
	compare := func(operator string, key snapshot.Key) {
		var places []string
		for _, value := range key {
			params = append(params, append([]byte{}, value...)) // nil would be NULL
			places = append(places, fmt.Sprint("$", len(params)))
		}
		if key != nil {
			conditions = append(conditions, "("+strings.Join(scan.order, ", ")+") "+operator+" ("+strings.Join(places, ", ")+")")
		}
	}
	compare(">", r.After)
	compare("<=", r.UpTo)
	return conditions, params
}
