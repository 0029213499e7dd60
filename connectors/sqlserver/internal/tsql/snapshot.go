package tsql

import (
	"fmt"
	"strings"
)

// Statements that plan a snapshot.
const (
	// Orders has the columns of each table's unique indexes over all rows, the primary key first.
	Orders = `SELECT i.object_id, i.index_id, k.column_id
FROM sys.indexes AS i JOIN sys.index_columns AS k ON k.object_id = i.object_id AND k.index_id = i.index_id
WHERE i.is_unique = 1 AND i.has_filter = 0 AND i.is_disabled = 0 AND k.key_ordinal > 0
ORDER BY i.object_id, i.is_primary_key DESC, i.type, i.name, k.key_ordinal`

	RowCounts = `SELECT p.object_id, p.[rows] FROM sys.partitions AS p WHERE p.index_id IN (0, 1)`
)

// KeyColumn selects a column of a table's order. Its alias keeps ORDER BY from being
// ambiguous.
func KeyColumn(c Column, place int) string {
	value := Name(c.Name)
	if c.AsText {
		value = "CAST(" + value + " AS nvarchar(4000))"
	}
	return fmt.Sprintf("%s AS [__$key%d]", value, place)
}

// Selected is the list of a [Scan].
func Selected(columns []Column) string {
	list := []string{"1"}
	for i, c := range columns {
		list = append(list[:i], c.selected())
	}
	return strings.Join(list, ", ")
}

// Nth follows an ORDER BY, and leaves one row.
func Nth(n int64) string { return fmt.Sprintf(" OFFSET %d ROWS FETCH NEXT 1 ROWS ONLY", n-1) }
