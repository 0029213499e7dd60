package tsql

import "fmt"

// YieldInDeadlocks makes the session the one to give way.
const YieldInDeadlocks = `SET DEADLOCK_PRIORITY LOW`

// latest reads a table with locks, each for a moment. A row's version would lack a
// commit that has been captured and does not show yet.
func latest(table string) string { return " FROM " + table + " AS c WITH (READCOMMITTEDLOCK)" }

// Chunk reads up to limit rows, or for 0 all. clauses are a WHERE and an ORDER BY.
func Chunk(table string, columns []Column, limit int, clauses string) string {
	top := ""
	if limit > 0 {
		top = fmt.Sprintf("TOP (%d) ", limit)
	}
	return "SELECT " + top + Selected(columns) + latest(table) + clauses
}

// Count counts rows roughly, and waits for no writer.
func Count(table, clauses string) string {
	return "SELECT COUNT_BIG(*) FROM " + table + " AS c WITH (NOLOCK)" + clauses
}
