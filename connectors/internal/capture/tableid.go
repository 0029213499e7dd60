package capture

import (
	"slices"
	"strings"
)

// A TableID names a table. The parts that a database lacks, or that Debezium
// leaves out of its names, are empty.
type TableID struct{ Database, Schema, Name string }

// String gives the name that patterns are matched against.
func (id TableID) String() string { return join(".", id.Database, id.Schema, id.Name) }

// local leaves the database out of a name with three parts, as the lists of tables
// and columns do.
func (id TableID) local() string {
	if id.Schema == "" {
		return id.String()
	}
	return join(".", id.Schema, id.Name)
}

// matchTable tries both names of a table, each with a suffix.
func (list Patterns) matchTable(id TableID, suffix string) (bool, error) {
	ok, err := list.Match(id.String() + suffix)
	if ok || err != nil || id.Database == "" || id.Schema == "" {
		return ok, err
	}
	return list.Match(id.local() + suffix)
}

func join(separator string, parts ...string) string {
	return strings.Join(slices.DeleteFunc(parts, func(p string) bool { return strings.TrimSpace(p) == "" }), separator)
}
