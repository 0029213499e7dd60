package sqlserver

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/connectors/sqlserver/internal/conn"
	"github.com/spoorcdc/spoor/connectors/sqlserver/internal/mstypes"
	"github.com/spoorcdc/spoor/connectors/sqlserver/internal/tsql"
)

// A catalog has what the server says of some tables and change tables, by their objects.
type catalog map[int64]*object

type object struct {
	columns  []sourceColumn
	key      []int64 // the ids of its columns
	keyIndex int64
	// refused has the indexes that key.fallback does not take, and their nullable columns.
	refused  map[int64]string
	captured []capturedColumn // of a change table
}

type sourceColumn struct {
	mstypes.Column
	id int64
}

type capturedColumn struct {
	id, ordinal int64
	name        string
}

func (c catalog) at(id int64) *object {
	if c[id] == nil {
		c[id] = &object{}
	}
	return c[id]
}

// everything stands for all objects in the catalog's queries.
const everything = 0

// few gives the objects to ask for one by one, or everything if that takes fewer queries.
func few(objects []int64) []int64 {
	if len(objects) > 4 {
		return []int64{everything}
	}
	return slices.Compact(slices.Sorted(slices.Values(objects)))
}

// readNames names the tables that the login can see.
func (r *reader) readNames(ctx context.Context, objects ...int64) (map[int64]capture.TableID, error) {
	names := map[int64]capture.TableID{}
	for _, id := range few(objects) {
		err := r.db.Each(ctx, tsql.Tables, func(row conn.Row) {
			names[row.Int(0)] = capture.TableID{Database: r.database.name, Schema: row.Text(1), Name: row.Text(2)}
		}, id)
		if err != nil {
			return nil, fmt.Errorf("list the tables: %w", err)
		}
	}
	return names, nil
}

func (r *reader) readCatalog(ctx context.Context, withInstances bool, objects ...int64) (catalog, error) {
	c := catalog{}
	keys, addKeyColumn := tsql.Keys, c.addKeyColumn
	if r.rules.StrictKeys() {
		keys, addKeyColumn = tsql.TotalKeys, c.addStrictKeyColumn
	}
	for _, id := range few(objects) {
		err := r.db.Each(ctx, tsql.Columns, c.addColumn, id)
		if err == nil {
			err = r.db.Each(ctx, keys, addKeyColumn, id)
		}
		if err == nil && withInstances {
			err = r.withGrant(r.db.Each(ctx, tsql.CapturedColumns, c.addCapturedColumn, id), allOfCDC)
		}
		if err != nil {
			return nil, fmt.Errorf("read the definitions of tables: %w", err)
		}
	}
	return c, nil
}

func (c catalog) addColumn(row conn.Row) {
	column := mstypes.Column{Name: row.Text(2), Nullable: row.Flag(9), Identity: row.Flag(10), Computed: row.Flag(11), Type: mstypes.Type{
		System: int(row.Int(3)), User: int(row.Int(4)), Name: row.Text(5),
		MaxLength: int(row.Int(6)), Precision: int(row.Int(7)), Scale: int(row.Int(8)), Collation: row.Text(12),
	}}
	if row[13] != nil {
		column.Default = new(row.Text(13))
	}
	o := c.at(row.Int(0))
	o.columns = append(o.columns, sourceColumn{column, row.Int(1)})
}

func (c catalog) addKeyColumn(row conn.Row) {
	if o := c.at(row.Int(0)); o.key == nil || o.keyIndex == row.Int(1) {
		o.key, o.keyIndex = append(o.key, row.Int(2)), row.Int(1)
	}
}

// addStrictKeyColumn passes over an index that has a nullable column.
func (c catalog) addStrictKeyColumn(row conn.Row) {
	o, index := c.at(row.Int(0)), row.Int(1)
	if i := slices.IndexFunc(o.columns, func(column sourceColumn) bool { return column.id == row.Int(2) }); i >= 0 && o.columns[i].Nullable {
		if o.refused == nil {
			o.refused = map[int64]string{}
		}
		if o.refused[index] = o.columns[i].Name; o.keyIndex == index {
			o.key = nil
		}
	}
	if o.refused[index] == "" {
		c.addKeyColumn(row)
	}
}

func (c catalog) addCapturedColumn(row conn.Row) {
	o := c.at(row.Int(0))
	o.captured = append(o.captured, capturedColumn{id: row.Int(1), name: row.Text(2), ordinal: row.Int(3)})
}

// A layout is the columns that a table's events are made of.
type layout struct {
	columns []layoutColumn
	key     []string
	// uncaptured names the table's other columns.
	uncaptured []string
}

type layoutColumn struct {
	mstypes.Column
	ordinal int64 // in the update mask
}

// today lays a table out as it is now, cut down to what an instance captures, if it has one.
func (c catalog) today(table int64, in *instance) layout {
	var l layout
	source := c.at(table)
	for _, column := range source.columns {
		ordinal := int64(0)
		if in != nil {
			i := slices.IndexFunc(c.at(in.id).captured, func(cc capturedColumn) bool { return cc.id == column.id })
			if i < 0 {
				l.uncaptured = append(l.uncaptured, column.Name)
				continue
			}
			ordinal = c[in.id].captured[i].ordinal
		}
		l.columns = append(l.columns, layoutColumn{column.Column, ordinal})
	}
	for _, id := range source.key {
		i := slices.IndexFunc(source.columns, func(column sourceColumn) bool { return column.id == id })
		if i >= 0 && !slices.Contains(l.uncaptured, source.columns[i].Name) {
			l.key = append(l.key, source.columns[i].Name)
		}
	}
	return l
}

// stream lays out the rows of a change table. They may be older than the table's
// definition, so the types are the change table's, and what was told of the instance
// before still counts: its key and defaults, its dropped columns, and its nulls. An
// instance that is read from its start keeps all dropped columns, since its rows have them.
func (c catalog) stream(in *instance, told *capture.TableDescription, keepsDropped bool) layout {
	source, changes := c.at(in.source), c.at(in.id)
	l := c.today(in.source, in)
	if l.columns = nil; told == nil {
		told = &capture.TableDescription{Key: l.key}
	}
	for _, cc := range slices.SortedFunc(slices.Values(changes.captured), func(a, b capturedColumn) int { return cmp.Compare(a.id, b.id) }) {
		own := slices.IndexFunc(changes.columns, func(column sourceColumn) bool { return column.Name == cc.name })
		now := slices.IndexFunc(source.columns, func(column sourceColumn) bool { return column.id == cc.id })
		was := slices.IndexFunc(told.Columns, func(column capture.ColumnDescription) bool { return column.Name == cc.name })
		column := mstypes.Column{Name: cc.name}
		switch {
		case now >= 0:
			column = source.columns[now].Column
		case was < 0 && len(source.columns) > 0 && !keepsDropped || own < 0:
			continue
		}
		if column.Name = cc.name; own >= 0 {
			column.Type = column.Type.Captured(changes.columns[own].Type)
		}
		if was >= 0 {
			then := told.Columns[was]
			column.Nullable, column.Default, column.Identity, column.Computed = column.Nullable || then.Optional, then.Default, then.AutoIncremented, then.Generated
		} else if now < 0 {
			column.Nullable = true
		}
		l.columns = append(l.columns, layoutColumn{column, cc.ordinal})
	}
	refused := slices.Collect(maps.Values(source.refused))
	if !slices.ContainsFunc(told.Key, func(name string) bool { return l.index(name) < 0 || slices.Contains(refused, name) }) && len(told.Key) > 0 {
		l.key = told.Key
	}
	return l
}

func (l layout) index(name string) int {
	return slices.IndexFunc(l.columns, func(c layoutColumn) bool { return c.Name == name })
}

func (l layout) describe() *capture.TableDescription {
	d := &capture.TableDescription{Key: append([]string{}, l.key...), Columns: []capture.ColumnDescription{}}
	for i, c := range l.columns {
		d.Columns = append(d.Columns, c.Describe(i+1))
	}
	return d
}

// describeAlike compares what a description of Debezium's and one of spoor's both tell.
func describeAlike(a, b *capture.TableDescription) bool {
	return slices.Equal(a.Key, b.Key) && slices.EqualFunc(a.Columns, b.Columns, func(x, y capture.ColumnDescription) bool {
		return x.Name == y.Name && x.TypeName == y.TypeName && x.Optional == y.Optional &&
			reflect.DeepEqual([]any{x.Length, x.Scale, x.Default}, []any{y.Length, y.Scale, y.Default})
	})
}
