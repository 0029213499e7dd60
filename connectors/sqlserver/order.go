package sqlserver

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spoorcdc/spoor/connectors/internal/snapshot"
	"github.com/spoorcdc/spoor/connectors/sqlserver/internal/conn"
	"github.com/spoorcdc/spoor/connectors/sqlserver/internal/mstypes"
	"github.com/spoorcdc/spoor/connectors/sqlserver/internal/tsql"
)

// storage is what the server says of how a table is kept.
type storage struct {
	// key has the ids of the columns of its best unique index.
	key      []int64
	keyIndex int64
	rows     *int64
}

func (r *reader) readStorage(ctx context.Context) (map[int64]storage, error) {
	all := map[int64]storage{}
	err := r.db.Each(ctx, tsql.Orders, func(row conn.Row) {
		if s := all[row.Int(0)]; s.key == nil || s.keyIndex == row.Int(1) {
			all[row.Int(0)] = storage{key: append(s.key, row.Int(2)), keyIndex: row.Int(1)}
		}
	})
	if err == nil {
		err = r.db.Each(ctx, tsql.RowCounts, func(row conn.Row) {
			s := all[row.Int(0)]
			if s.rows == nil {
				s.rows = new(int64)
			}
			*s.rows += row.Int(1)
			all[row.Int(0)] = s
		})
	}
	if err != nil {
		return nil, fmt.Errorf("look at the tables' indexes: %w", err)
	}
	return all, nil
}

// An order is a unique index that a table can be read by.
type order struct {
	columns, selected []string
	types             []mstypes.Type
}

// orderOf may return nil. qualifier precedes the names in conditions and in ORDER BY.
func orderOf(table *object, key []int64, qualifier string) *order {
	o := &order{}
	for place, id := range key {
		i := slices.IndexFunc(table.columns, func(c sourceColumn) bool { return c.id == id })
		if i < 0 {
			return nil
		}
		c := table.columns[i]
		if _, err := c.Type.Literal("00", ""); err != nil || c.Nullable { // which is text, a number and bytes
			return nil
		}
		o.columns, o.types = append(o.columns, qualifier+tsql.Name(c.Name)), append(o.types, c.Type)
		o.selected = append(o.selected, tsql.KeyColumn(tsql.Column{Name: c.Name, AsText: c.Type.NeedsCast()}, place))
	}
	if key == nil {
		return nil
	}
	return o
}

// keyOf takes a row that ends with the order's columns. It returns nil for text that the
// server would not get back exactly.
func (o *order) keyOf(row conn.Row) snapshot.Key {
	key := make(snapshot.Key, len(o.types))
	for i, value := range row[len(row)-len(key):] {
		text := o.types[i].Cursor(value)
		if key[i] = []byte(text); !o.types[i].IsExact(text) {
			return nil
		}
	}
	return key
}

// within gives the conditions for a range. collation is the database's.
func (o *order) within(r snapshot.Range, collation string) (conditions []string, err error) {
	conditions = r.Conditions(o.columns, func(column int, v []byte) string {
		literal, unfit := o.types[column].Literal(string(v), collation)
		if unfit != nil {
			err = snapshot.KeyError(o.columns[column])
		}
		return literal
	})
	return conditions, err
}

// planOrder lets a scan go by key ranges if it can. in is the table's newest capture
// instance, or nil.
func (scan *scan) planOrder(id int64, table *object, stored storage, in *instance) {
	scan.Table = snapshot.Table{Events: scan.events, Estimate: -1, Indivisible: scan.overridden, Unlogged: in == nil}
	if scan.Definition = fmt.Sprintf("%d %q %v", id, scan.query, stored.key); stored.rows != nil {
		scan.Estimate = *stored.rows
	}
	for _, c := range table.columns {
		scan.Definition += fmt.Sprint(c.id, c.Name, c.Type)
	}
	if in != nil { // another may lack the changes since the first run
		scan.Definition += fmt.Sprint(" ", in.id)
	}
	plain, qualifier := snapshot.Select{Columns: tsql.Selected(scan.selected), From: scan.name + " AS c"}, "c."
	if scan.overridden {
		var parts []string
		var ok bool
		plain, parts, ok = snapshot.Plain(scan.query)
		own := []string{scan.events.ID.Database, scan.events.ID.Schema, scan.events.ID.Name}
		if qualifier = ""; !ok || !slices.Equal(parts, own) && !slices.Equal(parts, own[1:]) {
			scan.Unordered = snapshot.OwnStatement
			return
		}
	}
	if scan.order = orderOf(table, stored.key, qualifier); scan.order == nil {
		scan.Unordered = snapshot.NoKey
		return
	}
	plain.Columns += ", " + strings.Join(scan.order.selected, ", ")
	scan.Order, scan.ordered = len(scan.order.columns), plain
}
