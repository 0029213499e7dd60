package postgres

import (
	"context"
	"fmt"
	"slices"

	"github.com/jackc/pgx/v5"

	"github.com/spoorcdc/spoor/connectors/internal/capture"
)

// oldestVersion is the first with pg_partition_tree and generated columns.
const oldestVersion = 120000

// A catalog reads the system tables, as the connection sees them.
type catalog struct {
	db      *pgx.Conn
	version int
	standby bool
}

func newCatalog(ctx context.Context, db *pgx.Conn) (*catalog, error) {
	c := &catalog{db: db}
	err := db.QueryRow(ctx, `SELECT pg_catalog.current_setting('server_version_num')::int, pg_catalog.pg_is_in_recovery()`).Scan(&c.version, &c.standby)
	if err == nil && c.version < oldestVersion {
		err = fmt.Errorf("the server is PostgreSQL %s, and spoor needs 12 or later", db.PgConn().ParameterStatus("server_version"))
	}
	return c, err
}

// currentLSNSQL is how far a primary has written its log, or a standby replayed it.
const currentLSNSQL = `(CASE WHEN pg_catalog.pg_is_in_recovery() THEN pg_catalog.pg_last_wal_replay_lsn() ELSE pg_catalog.pg_current_wal_lsn() END)`

func (c *catalog) currentLSN(ctx context.Context) (at lsn, err error) {
	err = c.db.QueryRow(ctx, `SELECT `+currentLSNSQL+`::text`).Scan(&at)
	return at, err
}

// A catalogTable is an ordinary or a partitioned table.
type catalogTable struct {
	oid         uint32
	id          capture.TableID
	partitioned bool
	// ancestors are the partitioned tables above it.
	ancestors []uint32
	// publishable is not set for an unlogged table, or one of the system's.
	publishable bool
	// identified is set if updates and deletes can be logged.
	identified bool
	// identity is d (default), f (full), i (index) or n (nothing).
	identity     string
	hasGenerated bool

	// What the connector's publication says of it.
	published bool
	columns   []string // nil for all
	rowFilter string

	// version tells when all this was so: see versionSQL.
	version string
}

// versionSQL changes with any column of a table, with a publication, and with the table's entry in that. Both are given in SQL.
func versionSQL(oid, publication string) string {
	return `(SELECT pg_catalog.concat(` + oid + `, ':', pg_catalog.sum(made::text::bigint)) FROM (
		SELECT xmin FROM pg_catalog.pg_attribute WHERE attnum > 0 AND attrelid = ` + oid + `
		UNION ALL
		SELECT xmin FROM pg_catalog.pg_publication WHERE pubname = ` + publication + `
		UNION ALL
		SELECT r.xmin FROM pg_catalog.pg_publication_rel r JOIN pg_catalog.pg_publication b ON b.oid = r.prpubid
		WHERE r.prrelid = ` + oid + ` AND b.pubname = ` + publication + `) entries (made))`
}

func (t *catalogTable) quoted() string { return quoteName(t.id.Schema, t.id.Name) }

// alone names the table without those that inherit from it, whose changes come
// under their own names. A partitioned table has no rows but its partitions'.
func (t *catalogTable) alone() string {
	if t.partitioned {
		return t.quoted()
	}
	return "ONLY " + t.quoted()
}

func (c *catalog) tables(ctx context.Context, publication string) ([]*catalogTable, error) {
	rows, _ := c.db.Query(ctx, `
		WITH published AS MATERIALIZED (
			SELECT schemaname, tablename, pg_catalog.to_jsonb(p) AS j FROM pg_catalog.pg_publication_tables p WHERE pubname = $1)
		SELECT c.oid, n.nspname, c.relname, c.relkind = 'p',
			CASE WHEN c.relispartition THEN ARRAY(SELECT a.relid::oid FROM pg_catalog.pg_partition_ancestors(c.oid) a WHERE a.relid <> c.oid) END,
			c.relpersistence = 'p' AND c.oid >= 16384,
			c.relreplident = 'f' OR EXISTS (SELECT FROM pg_catalog.pg_index i WHERE i.indrelid = c.oid AND i.indisvalid AND i.indimmediate
				AND CASE c.relreplident WHEN 'd' THEN i.indisprimary WHEN 'i' THEN i.indisreplident END),
			c.relreplident::text, EXISTS (SELECT FROM pg_catalog.pg_attribute a WHERE a.attrelid = c.oid AND a.attgenerated <> ''),
			p.j IS NOT NULL, p.j->'attnames', coalesce(p.j->>'rowfilter', ''), `+versionSQL("c.oid", "$1")+`
		FROM pg_catalog.pg_class c
		JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
		LEFT JOIN published p ON p.schemaname = n.nspname AND p.tablename = c.relname
		WHERE c.relkind IN ('r', 'p') AND c.relpersistence <> 't'
		ORDER BY 2, 3`, publication)
	tables, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (*catalogTable, error) {
		t := &catalogTable{}
		return t, row.Scan(&t.oid, &t.id.Schema, &t.id.Name, &t.partitioned, &t.ancestors, &t.publishable, &t.identified,
			&t.identity, &t.hasGenerated, &t.published, &t.columns, &t.rowFilter, &t.version)
	})
	if err != nil {
		return nil, fmt.Errorf("list the tables: %w", err)
	}
	return tables, nil
}

// A catalogColumn is a column as it is defined today.
type catalogColumn struct {
	name               string
	number             uint16
	typ                uint32
	typMod             int32
	notNull, generated bool
	inIdentity         bool
	defaultValue       string
}

// A definition is a table as it is defined today. It is empty if the table is
// gone.
type definition struct {
	columns     []catalogColumn
	partitioned bool
	// key is the primary key or else, as in Debezium, the first unique index.
	key     []string
	uniques []uniqueIndex
}

func (d definition) column(name string) (catalogColumn, bool) {
	i := slices.IndexFunc(d.columns, func(c catalogColumn) bool { return c.name == name })
	if i < 0 {
		return catalogColumn{}, false
	}
	return d.columns[i], true
}

func (c *catalog) define(ctx context.Context, oid uint32) (d definition, err error) {
	rows, _ := c.db.Query(ctx, `
		SELECT a.attname, a.attnum, a.atttypid, a.atttypmod, a.attnotnull OR t.typnotnull, a.attgenerated <> '',
			c.relreplident = 'f' OR EXISTS (SELECT FROM pg_catalog.pg_index i WHERE i.indrelid = c.oid AND a.attnum = ANY ((i.indkey::int2[])[0:i.indnkeyatts-1])
				AND CASE c.relreplident WHEN 'd' THEN i.indisprimary WHEN 'i' THEN i.indisreplident END),
			coalesce(CASE WHEN a.attgenerated = '' THEN pg_catalog.pg_get_expr(d.adbin, d.adrelid) END, ''), c.relkind = 'p'
		FROM pg_catalog.pg_attribute a
		JOIN pg_catalog.pg_class c ON c.oid = a.attrelid
		JOIN pg_catalog.pg_type t ON t.oid = a.atttypid
		LEFT JOIN pg_catalog.pg_attrdef d ON d.adrelid = a.attrelid AND d.adnum = a.attnum
		WHERE a.attrelid = $1 AND a.attnum > 0 AND NOT a.attisdropped
		ORDER BY a.attnum`, oid)
	d.columns, err = pgx.CollectRows(rows, func(row pgx.CollectableRow) (col catalogColumn, err error) {
		err = row.Scan(&col.name, &col.number, &col.typ, &col.typMod, &col.notNull, &col.generated, &col.inIdentity, &col.defaultValue, &d.partitioned)
		return col, err
	})
	if err != nil {
		return d, err
	}
	rows, _ = c.db.Query(ctx, `
		SELECT ARRAY(SELECT a.attname::text FROM pg_catalog.unnest(i.indkey::int2[]) WITH ORDINALITY k (attnum, place), pg_catalog.pg_attribute a
				WHERE a.attrelid = i.indrelid AND a.attnum = k.attnum AND k.place <= i.indnkeyatts ORDER BY k.place),
			i.indisprimary, i.indisreplident, i.indpred IS NULL AND i.indisvalid AND i.indimmediate
		FROM pg_catalog.pg_index i JOIN pg_catalog.pg_class x ON x.oid = i.indexrelid
		WHERE i.indrelid = $1 AND i.indisunique AND i.indexprs IS NULL
		ORDER BY i.indisprimary DESC, i.indisclustered DESC, x.relname`, oid)
	d.uniques, err = pgx.CollectRows(rows, func(row pgx.CollectableRow) (u uniqueIndex, err error) {
		err = row.Scan(&u.columns, &u.primary, &u.identity, &u.total)
		return u, err
	})
	if len(d.uniques) > 0 {
		d.key = d.uniques[0].columns
	}
	return d, err
}

type uniqueIndex struct {
	columns           []string
	primary, identity bool
	// total is set if it holds for all rows, at all times.
	total bool
}

// keyed gives a definition the key that key.fallback asks for.
func (t *task) keyed(d definition) definition {
	if !t.rules.StrictKeys() {
		return d
	}
	allowsNull := func(name string) bool { c, _ := d.column(name); return !c.notNull }
	i := slices.IndexFunc(d.uniques, func(u uniqueIndex) bool { return u.primary })
	if i < 0 { // the one whose columns a delete has
		i = slices.IndexFunc(d.uniques, func(u uniqueIndex) bool { return u.identity })
	}
	if i < 0 {
		i = slices.IndexFunc(d.uniques, func(u uniqueIndex) bool { return u.total && !slices.ContainsFunc(u.columns, allowsNull) })
	}
	if d.key = nil; i >= 0 {
		d.key = d.uniques[i].columns
	}
	return d
}
