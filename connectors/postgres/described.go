package postgres

import (
	"context"
	_ "embed"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/connectors/internal/tabledef"
)

//go:embed ddl-trigger.sql
var triggerScript string

// describeQuery is the trigger's, so that a definition is the same whichever way it comes.
// It locks no table, and so never waits behind a migration.
var describeQuery = func() string {
	_, query, _ := strings.Cut(triggerScript, "-- spoor reads the catalog with this query too.")
	query, _, _ = strings.Cut(query, "(changed)")
	return query + "($1::oid[])"
}()

// describeSettings are the trigger's too. They decide how types and defaults are spelt.
const describeSettings = `SELECT pg_catalog.set_config(name, value, true) FROM (VALUES ('search_path', 'pg_catalog, pg_temp'), ('quote_all_identifiers', 'off'),
	('jit', 'off'), ('DateStyle', 'ISO'), ('IntervalStyle', 'postgres'), ('TimeZone', 'UTC'), ('extra_float_digits', '3'), ('bytea_output', 'hex'), ('lc_monetary', 'C')) s (name, value)`

// A described is a table as that query gives it.
type described struct {
	OID                    uint32
	Schema, Name           string
	Partitioned, Partition bool
	Columns                []describedColumn
	// Indexes are the unique ones, in the order in which Debezium prefers them.
	Indexes []describedIndex
	// Lists has the columns that each publication sends, if it names them.
	Lists map[string][]int64
}

type describedColumn struct {
	tabledef.Column
	Generated bool
}

type describedIndex struct {
	Columns                  []int64
	Primary, Whole, Identity bool
}

func (d *described) id() capture.TableID { return capture.TableID{Schema: d.Schema, Name: d.Name} }

// describe leaves out the tables that are gone.
func (c *catalog) describe(ctx context.Context, oids ...uint32) (map[uint32]*described, error) {
	found := map[uint32]*described{}
	if len(oids) == 0 {
		return found, nil
	}
	var batch pgx.Batch // which is one transaction
	batch.Queue(describeSettings)
	batch.Queue(describeQuery, oids).Query(func(rows pgx.Rows) error {
		list, err := pgx.CollectRows(rows, pgx.RowTo[*described])
		for _, d := range list {
			found[d.OID] = d
		}
		return err
	})
	if err := c.db.SendBatch(ctx, &batch).Close(); err != nil {
		return nil, fmt.Errorf("read the definitions of tables: %w", err)
	}
	return found, nil
}

// definition is as [catalog.define] gives it, under a replica identity.
func (d *described) definition(identity string) definition {
	def := definition{partitioned: d.Partitioned}
	for _, c := range d.Columns {
		column := catalogColumn{name: c.Name, number: uint16(c.Number), notNull: !c.Nullable, generated: c.Generated, defaultValue: c.Default}
		_, _ = fmt.Sscanf(c.Native, "%d/%d", &column.typ, &column.typMod) // the query has joined the two
		column.inIdentity = identity == "f" || slices.ContainsFunc(d.Indexes, func(i describedIndex) bool {
			return (identity == "d" && i.Primary || identity == "i" && i.Identity) && slices.Contains(i.Columns, c.Number)
		})
		def.columns = append(def.columns, column)
	}
	for _, i := range d.Indexes {
		def.uniques = append(def.uniques, uniqueIndex{columns: d.namesOf(i.Columns), primary: i.Primary, identity: i.Identity, total: i.Whole})
	}
	if len(def.uniques) > 0 {
		def.key = def.uniques[0].columns
	}
	return def
}

// whole gives a table with all of its columns.
func (t *task) whole(d *described) *tabledef.Table {
	table := &tabledef.Table{ID: tabledef.Name(d.id()), Key: t.keyed(d.definition("")).key}
	for _, c := range d.Columns {
		table.Columns = append(table.Columns, c.Column)
	}
	return table
}

// spell names a type as describe does.
func (c *catalog) spell(ctx context.Context, oid uint32, typMod int32) (name string, err error) {
	var batch pgx.Batch
	batch.Queue(describeSettings)
	batch.Queue(`SELECT format_type($1, $2)`, oid, typMod).QueryRow(func(row pgx.Row) error { return row.Scan(&name) })
	err = c.db.SendBatch(ctx, &batch).Close()
	return name, err
}

func (d *described) namesOf(numbers []int64) (names []string) {
	for _, number := range numbers {
		if i := slices.IndexFunc(d.Columns, func(c describedColumn) bool { return c.Number == number }); i >= 0 {
			names = append(names, d.Columns[i].Name)
		}
	}
	return names
}

// sent gives a table with the columns that a publication sends.
func (t *task) sent(p publicationTraits, d *described) *tabledef.Table {
	table, list := t.whole(d), d.Lists[p.name]
	table.Columns = nil
	for _, c := range d.Columns {
		if slices.Contains(list, c.Number) || list == nil && (!c.Generated || p.generated || p.name == "") {
			table.Columns = append(table.Columns, c.Column)
		}
	}
	if len(table.KeyIndexes()) < len(table.Key) {
		table.Key = nil
	}
	return table
}
