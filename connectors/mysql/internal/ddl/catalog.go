package ddl

import (
	"cmp"
	"maps"
	"slices"
	"strings"
)

// A Catalog holds the definitions of all tables, captured or not, since any may be renamed into a captured one.
// It is not safe for concurrent use.
type Catalog struct {
	server    Server
	tables    map[Name]*Table
	databases map[string]Database
	temporary map[temporaryKey]*Table
}

// A Database holds the character set that its new tables take.
type Database struct {
	Name    string `json:"name"`
	Charset string `json:"charset"`
	// DebeziumCharset is spelled as in the DDL.
	DebeziumCharset string `json:"debeziumCharset,omitempty"`
}

// NewCatalog returns an empty catalog.
func NewCatalog(server Server) *Catalog {
	return &Catalog{server: server, tables: map[Name]*Table{}, databases: map[string]Database{}, temporary: map[temporaryKey]*Table{}}
}

// Clone returns a catalog that moves on independently. The two share their definitions.
func (c *Catalog) Clone() *Catalog {
	return &Catalog{server: c.server, tables: maps.Clone(c.tables), databases: maps.Clone(c.databases), temporary: maps.Clone(c.temporary)}
}

// Table returns a definition, or nil. The name is folded as lower_case_table_names says.
func (c *Catalog) Table(name Name) *Table { return c.tables[c.key(name)] }

// Tables returns every definition, in order of name.
func (c *Catalog) Tables() []*Table {
	return slices.SortedFunc(maps.Values(c.tables), func(a, b *Table) int {
		return cmp.Or(strings.Compare(a.Name.Database, b.Name.Database), strings.Compare(a.Name.Table, b.Name.Table))
	})
}

// Put stores a definition that was saved earlier.
func (c *Catalog) Put(t *Table) { c.tables[c.key(t.Name)] = t }

// Remove forgets a table.
func (c *Catalog) Remove(name Name) { delete(c.tables, c.key(name)) }

// Database returns what is known of a database.
func (c *Catalog) Database(name string) (Database, bool) {
	d, ok := c.databases[c.fold(name)]
	return d, ok
}

// Databases returns every database, in order of name.
func (c *Catalog) Databases() []Database {
	return slices.SortedFunc(maps.Values(c.databases), func(a, b Database) int { return strings.Compare(a.Name, b.Name) })
}

// PutDatabase stores a database that was saved earlier.
func (c *Catalog) PutDatabase(d Database) { c.databases[c.fold(d.Name)] = d }

// RemoveDatabase forgets a database, but not its tables.
func (c *Catalog) RemoveDatabase(name string) { delete(c.databases, c.fold(name)) }

func (c *Catalog) key(n Name) Name { return Name{c.fold(n.Database), c.fold(n.Table)} }

func (c *Catalog) fold(name string) string {
	if c.server.LowerCaseTableNames == 0 {
		return name
	}
	return strings.ToLower(name)
}
