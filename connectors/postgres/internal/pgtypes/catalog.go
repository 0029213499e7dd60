package pgtypes

import (
	"context"
	"errors"
	"slices"

	"github.com/jackc/pgx/v5"
)

// A pgType is a row of pg_type, with the types that it refers to.
type pgType struct {
	name string
	// key is the name if this is PostgreSQL's or an extension's type of that
	// name, and not one of the user's that is called the same. Else it is "".
	key       string
	delimiter byte // between values of this type in an array

	base   *pgType // of a domain
	typmod int32   // that a domain gives its base

	elem *pgType // of an array

	isEnum bool
	labels []string

	moneyScale int // the fractional digits of money under the session's lc_monetary
}

// root sees through domains. The modifier of the innermost one that has any
// counts.
func (t *pgType) root(typmod int32) (*pgType, int32) {
	for ; t.base != nil; t = t.base {
		if t.typmod >= 0 {
			typmod = t.typmod
		}
	}
	return t, typmod
}

// Extensions have no fixed OIDs, so their types are known by name.
var extensionTypes = []string{"citext", "geography", "geometry", "halfvec", "hstore", "isbn", "ltree", "sparsevec", "vector"}

const firstUserOID = 16384

const selectType = `
SELECT t.oid, t.typname::text, t.typtype::text, t.typdelim::text, t.typbasetype, t.typtypmod,
       CASE WHEN t.typcategory = 'A' AND t.typtype <> 'd' THEN t.typelem ELSE 0 END,
       ARRAY(SELECT e.enumlabel::text FROM pg_catalog.pg_enum e WHERE e.enumtypid = t.oid ORDER BY e.enumsortorder),
       CASE WHEN t.oid = 'pg_catalog.money'::pg_catalog.regtype THEN pg_catalog.scale(0::pg_catalog.money::numeric) ELSE 0 END
FROM pg_catalog.pg_type t JOIN pg_catalog.pg_namespace n ON n.oid = t.typnamespace
WHERE `

// A catalog reads types on demand, and remembers them.
type catalog struct {
	db    Querier
	types map[uint32]*pgType
}

// typeOf returns the column's type. The log can be older than the catalog, so
// the type may be gone. Then the type that now has its name takes its place: the
// log names the base type of a domain, and an enum is often replaced by a
// namesake. Failing that the values are text, which loses nothing.
func (c *catalog) typeOf(ctx context.Context, col Column) (*pgType, error) {
	t, err := c.byOID(ctx, col.OID)
	if !errors.Is(err, pgx.ErrNoRows) {
		return t, err
	}
	namespace := col.TypeNamespace
	if namespace == "" {
		namespace = "pg_catalog" // as pgoutput abbreviates it
	}
	t, err = c.read(ctx, `n.nspname = $1 AND t.typname = $2 AND t.typtype IN ('b', 'e', 'r')`, namespace, col.TypeName)
	if !errors.Is(err, pgx.ErrNoRows) {
		return t, err
	}
	if slices.Contains(extensionTypes, col.TypeName) {
		return &pgType{name: col.TypeName, key: col.TypeName}, nil
	}
	return &pgType{name: col.TypeName, key: "text"}, nil
}

func (c *catalog) byOID(ctx context.Context, oid uint32) (*pgType, error) {
	if t := c.types[oid]; t != nil {
		return t, nil
	}
	return c.read(ctx, `t.oid = $1`, oid)
}

func (c *catalog) read(ctx context.Context, where string, args ...any) (*pgType, error) {
	rows, err := c.db.Query(ctx, selectType+where, args...)
	if err != nil {
		return nil, err
	}
	var oid, base, elem uint32
	var kind, delimiter string
	t, err := pgx.CollectOneRow(rows, func(row pgx.CollectableRow) (*pgType, error) {
		t := new(pgType)
		return t, row.Scan(&oid, &t.name, &kind, &delimiter, &base, &t.typmod, &elem, &t.labels, &t.moneyScale)
	})
	if err != nil {
		return nil, err
	}
	t.isEnum = kind == "e"
	if oid < firstUserOID || kind == "b" && slices.Contains(extensionTypes, t.name) {
		t.key = t.name
	}
	if delimiter != "" {
		t.delimiter = delimiter[0]
	}
	if t.base, err = c.referenced(ctx, base); err != nil {
		return nil, err
	}
	if t.elem, err = c.referenced(ctx, elem); err != nil {
		return nil, err
	}
	c.types[oid] = t
	return t, nil
}

// referenced is byOID for a column of pg_type, where 0 means none.
func (c *catalog) referenced(ctx context.Context, oid uint32) (*pgType, error) {
	if oid == 0 {
		return nil, nil
	}
	return c.byOID(ctx, oid)
}
