package binlog

import (
	"bytes"
	"fmt"

	"github.com/spoorcdc/spoor/connectors/mysql/internal/conn"
)

// A TableMap says how a table's rows are laid out. It may be kept. While the log
// repeats it byte for byte, the same one is given again.
type TableMap struct {
	Database, Name string
	Columns        []Column
	// Plan is the caller's, to save it a look-up for each event. DDL need not change
	// a table map, so the caller must know when its plan is stale.
	Plan any

	raw      []byte
	optional []byte
	layouts  []layout
	jsons    int
	// unreadable matters only if the table's rows are read, so that a type unknown
	// to us does no harm in a table that is not captured.
	unreadable error
}

// SetFraction gives the digits of the fraction of a TypeTime, TypeDatetime or
// TypeTimestamp column. MariaDB leaves them out of the log for tables in its
// format from before 10.1, whose rows cannot be walked without them. It does
// nothing to a column of another type.
func (t *TableMap) SetFraction(column, digits int) {
	col := &t.Columns[column]
	if (col.Type == TypeTime || col.Type == TypeDatetime || col.Type == TypeTimestamp) && digits >= 0 && digits <= 6 {
		col.Meta = uint16(digits)
		t.layouts[column], _ = col.layout() // which has these types
	}
}

func parseTableMap(body []byte) (*TableMap, error) {
	t := &TableMap{raw: bytes.Clone(body)}
	c := cursor{rest: t.raw}
	c.take(tableIDSize + 2)
	for _, name := range []*string{&t.Database, &t.Name} {
		*name = string(c.take(c.uint(1)))
		c.take(1)
	}
	types := c.take(c.packed())
	meta := cursor{rest: c.take(c.packed())}
	nullable := bitmap(c.take(uint64(len(types)+7) / 8))
	if c.short {
		return nil, errMalformed
	}
	t.Columns, t.layouts, t.optional = make([]Column, len(types)), make([]layout, len(types)), c.rest
	for i, typ := range types {
		col := &t.Columns[i]
		col.Type, col.Nullable = ColumnType(typ), nullable.has(i)
		if col.readMeta(&meta); col.Type == TypeJSON {
			t.jsons++
		}
		var err error
		if t.layouts[i], err = col.layout(); err != nil && t.unreadable == nil {
			t.unreadable = fmt.Errorf("column %d: %w", i+1, err)
		}
	}
	if t.unreadable == nil && (meta.short || len(meta.rest) > 0) {
		t.unreadable = fmt.Errorf("its table map: %w", errMalformed)
	}
	return t, nil
}

const (
	tableIDSize = 6
	// tablesKept bounds the table maps in bytes. A server gives a table a new number
	// whenever it opens it anew.
	tablesKept = 8 << 20
)

// tables holds the table maps by their numbers.
type tables struct {
	byID map[uint64]*TableMap
	size int
	// inUse says that the current statement's rows may need any of them.
	inUse bool
}

func (ts *tables) learn(body []byte) (*TableMap, error) {
	id := (&cursor{rest: body}).uint(tableIDSize)
	if ts.byID == nil || ts.size > tablesKept && !ts.inUse {
		*ts = tables{byID: map[uint64]*TableMap{}}
	}
	ts.inUse = true
	if known := ts.byID[id]; known != nil && bytes.Equal(known.raw, body) {
		return known, nil
	}
	t, err := parseTableMap(body)
	if err != nil {
		return nil, err
	}
	const overhead = 512 // of the structures, and of the caller's plan
	ts.byID[id], ts.size = t, ts.size+overhead+len(body)+64*len(t.Columns)
	return t, nil
}

// Details is what a table map says only under binlog_row_metadata. MySQL's default
// has Unsigned and Collations, and MariaDB's nothing. Each slice is nil, or but
// for Key has an item for every column.
type Details struct {
	Unsigned []bool
	// Collations is 0 for a column that has no character set.
	Collations []uint16
	Names      []string
	// Labels are those of ENUM and SET columns, in the column's character set.
	Labels [][]string
	// Key has the indexes of the primary key's columns.
	Key []int
}

// Details reads the optional metadata, which each flavor counts in its own way.
func (t *TableMap) Details(flavor conn.Flavor) (Details, error) {
	var d Details
	of := func(types ...ColumnType) (columns []int) {
		for i, col := range t.Columns {
			for _, typ := range types {
				if col.Type == typ {
					columns = append(columns, i)
				}
			}
		}
		return columns
	}
	texts := []ColumnType{TypeString, TypeVarString, TypeVarchar, TypeBlob, TypeVector, TypeVarcharCompressed, TypeBlobCompressed}
	if flavor == conn.MariaDB {
		texts = append(texts, TypeGeometry)
	}
	all := cursor{rest: t.optional}
	var seen [256]bool
	for len(all.rest) > 0 {
		field := all.uint(1)
		c := cursor{rest: all.take(all.packed())}
		switch field {
		case 1:
			numbers := of(TypeTiny, TypeShort, TypeInt24, TypeLong, TypeLongLong, TypeNewDecimal, TypeFloat, TypeDouble, TypeYear)
			d.Unsigned = make([]bool, len(t.Columns))
			if signs := c.take(uint64(len(numbers)+7) / 8); !c.short {
				for n, i := range numbers {
					d.Unsigned[i] = signs[n/8]&(0x80>>(n%8)) != 0
				}
			}
		case 2, 3:
			d.readCollations(&c, len(t.Columns), of(texts...), field == 2)
		case 10, 11:
			d.readCollations(&c, len(t.Columns), of(TypeEnum, TypeSet), field == 10)
		case 4:
			for range t.Columns {
				d.Names = append(d.Names, string(c.take(c.packed())))
			}
		case 5:
			d.readLabels(&c, len(t.Columns), of(TypeSet))
		case 6:
			d.readLabels(&c, len(t.Columns), of(TypeEnum))
		case 8, 9:
			for len(c.rest) > 0 {
				i := c.packed()
				if d.Key = append(d.Key, int(i)); field == 9 {
					c.packed() // the length of the prefix
				}
				c.short = c.short || i >= uint64(len(t.Columns))
			}
		}
		const lastKnown = 11
		if c.short || all.short || seen[field] && field <= lastKnown {
			return Details{}, fmt.Errorf("the table map of %s.%s: %w", t.Database, t.Name, errMalformed)
		}
		seen[field] = true
	}
	return d, nil
}

// readCollations reads one for each column, or a default and its exceptions.
func (d *Details) readCollations(c *cursor, width int, columns []int, byDefault bool) {
	if d.Collations == nil {
		d.Collations = make([]uint16, width)
	}
	var collation uint16
	for n, i := range columns {
		if n == 0 || !byDefault {
			collation = uint16(c.packed())
		}
		d.Collations[i] = collation
	}
	for byDefault && len(c.rest) > 0 {
		if n, collation := c.packed(), c.packed(); n < uint64(len(columns)) {
			d.Collations[columns[n]] = uint16(collation)
		} else {
			c.short = true
		}
	}
}

func (d *Details) readLabels(c *cursor, width int, columns []int) {
	if d.Labels == nil {
		d.Labels = make([][]string, width)
	}
	for _, i := range columns {
		for n := c.packed(); n > 0 && !c.short; n-- {
			d.Labels[i] = append(d.Labels[i], string(c.take(c.packed())))
		}
	}
}
