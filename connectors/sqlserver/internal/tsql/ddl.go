package tsql

import "strings"

// Statements has the DDL on captured tables from an LSN on. A table with two instances has each twice.
const Statements = `SELECT h.source_object_id, h.ddl_lsn, h.ddl_time, h.ddl_command FROM cdc.ddl_history AS h WHERE h.ddl_lsn >= @p1 ORDER BY h.ddl_lsn, h.object_id`

// Probe needs the rights that reading some columns of a table does, and reads nothing.
func Probe(table string, columns []Column) string {
	return "SELECT TOP (0) " + strings.TrimPrefix(Scan(table, columns), "SELECT ")
}
