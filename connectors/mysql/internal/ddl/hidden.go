package ddl

import (
	"slices"
	"strings"
)

// hasGeneratedKey recognises MySQL's generated invisible primary key as the server does: by its looks.
func (t *Table) hasGeneratedKey() bool {
	if len(t.Columns) == 0 {
		return false
	}
	c := &t.Columns[0]
	return strings.EqualFold(c.Name, "my_row_id") && c.Type == BigInt && c.Unsigned && c.AutoIncrement && c.Invisible &&
		slices.Equal(t.PrimaryKey(), []string{c.Name})
}

// addHiddenColumns appends the period that MariaDB adds to a versioned table. It stays last through every ALTER.
func (t *Table) addHiddenColumns() {
	if t.Versioned && !slices.ContainsFunc(t.Columns, func(c Column) bool { return c.RowEnd }) {
		t.Columns = append(t.Columns,
			Column{Name: "row_start", Type: Timestamp, Scale: 6, Hidden: true, RowStart: true},
			Column{Name: "row_end", Type: Timestamp, Scale: 6, Hidden: true, RowEnd: true})
	}
}

// MaxExtraColumns says how many columns a row image may have after Columns. They serve an index and hold no data:
// the expressions of MySQL's functional indexes, or the hashes of MariaDB's long unique keys.
// It is only a bound, since MariaDB decides on a hash by the page size, the engine and the history of the table.
func (t *Table) MaxExtraColumns(server Server) int {
	extra := 0
	for _, index := range t.Indexes {
		if server.MariaDB && t.mayBeHashed(index) {
			extra++
		}
		for _, part := range index.Parts {
			if part.Column == "" {
				extra++
			}
		}
	}
	return extra
}

func (t *Table) mayBeHashed(index Index) bool {
	const (
		shortestLimit = 1000 // MyISAM's, on the bytes of a key
		widestScalar  = 32
	)
	if !index.Unique || index.Name == primaryName {
		return false
	}
	bytes := widestScalar // for the period of a versioned table
	for _, part := range index.Parts {
		at := t.ColumnIndex(part.Column)
		if at < 0 {
			continue
		}
		c := &t.Columns[at]
		if c.Type.isLarge() || c.Debezium.JDBCType == jdbcOther {
			return true
		}
		bytes += max(widestScalar, c.Length*max(1, maxCharBytes(c.Charset)))
	}
	return index.Hash || bytes > shortestLimit
}
