// Package tabledef holds the definitions of tables in a form that all databases
// share, finds the differences between two, and keeps them beside an offset.
package tabledef

import "slices"

// A Name identifies a table. The parts that Debezium leaves out of its names are empty.
type Name struct {
	Database string `json:"database,omitempty"`
	Schema   string `json:"schema,omitempty"`
	Name     string `json:"name"`
}

// A Table is a definition at one place in a log. It never changes.
type Table struct {
	ID      Name     `json:"id"`
	Columns []Column `json:"columns"`
	// Key is the primary key, or the unique index that stands in for it.
	Key []string `json:"key,omitempty"`
}

// A Column is one of a [Table].
type Column struct {
	// Number stays with a column through its renames. It is 0 if it is not known.
	Number int64  `json:"number,omitempty"`
	Name   string `json:"name"`
	// Type is as the database's DDL spells it, and Native as its log does, if that differs.
	Type     string `json:"type"`
	Native   string `json:"native,omitempty"`
	Nullable bool   `json:"nullable,omitempty"`
	// Default is an expression of the database's, or empty for none.
	Default string `json:"default,omitempty"`
}

// Names returns those of the columns.
func (t *Table) Names() []string {
	names := make([]string, len(t.Columns))
	for i, c := range t.Columns {
		names[i] = c.Name
	}
	return names
}

// Index returns the place of a column, or -1.
func (t *Table) Index(name string) int {
	return slices.IndexFunc(t.Columns, func(c Column) bool { return c.Name == name })
}

// KeyIndexes returns the places of the key's columns.
func (t *Table) KeyIndexes() (indexes []int) {
	for _, name := range t.Key {
		if i := t.Index(name); i >= 0 {
			indexes = append(indexes, i)
		}
	}
	return indexes
}

// Equal takes nil for no table.
func Equal(a, b *Table) bool {
	return a == b || a != nil && b != nil && a.ID == b.ID && slices.Equal(a.Columns, b.Columns) && slices.Equal(a.Key, b.Key)
}
