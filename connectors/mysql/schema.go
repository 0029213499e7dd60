package mysql

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/spoorcdc/spoor/connectors/mysql/internal/conn"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/ddl"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/mytypes"
)

// A schema is the definitions as the server shows them.
type schema struct {
	databases []shown
	tables    []shown // in order of name
	// sequences are MariaDB's, whose changes are logged as rows and give no events.
	sequences []shown
}

// A shown is a table or a database, and the statement that would create it.
type shown struct {
	name     ddl.Name
	text     string
	captured bool
}

var nextNumber = regexp.MustCompile(`(?m)^(\).*?) AUTO_INCREMENT=\d+`)

// definition is the text without what an insert changes.
func (s shown) definition() string { return nextNumber.ReplaceAllString(s.text, "$1") }

func (s *schema) readDatabases(ctx context.Context, db *conn.Conn) error {
	r, err := db.Select(ctx, "SELECT schema_name, default_character_set_name, default_collation_name FROM information_schema.schemata")
	if err != nil {
		return fmt.Errorf("list the databases: %w", err)
	}
	for _, row := range r.Rows {
		s.databases = append(s.databases, shown{name: ddl.Name{Database: row[0]},
			text: "CREATE DATABASE " + conn.QuoteName(row[0]) + " CHARSET " + row[1] + " COLLATE " + row[2]})
	}
	return nil
}

// readSchema also reads tables that are not captured, since one may be renamed
// into a captured one.
func (t *task) readSchema(ctx context.Context) (*schema, error) {
	s := &schema{}
	if err := s.readDatabases(ctx, t.db); err != nil {
		return nil, err
	}
	r, err := t.db.Select(ctx, "SELECT table_schema, table_name, table_type FROM information_schema.tables WHERE table_type IN ('BASE TABLE', 'SYSTEM VERSIONED', 'SEQUENCE')")
	if err != nil {
		return nil, fmt.Errorf("list the tables: %w", err)
	}
	for _, row := range r.Rows {
		table := shown{name: ddl.Name{Database: row[0], Table: row[1]}}
		if row[2] == "SEQUENCE" {
			s.sequences = append(s.sequences, shown{name: table.name, text: "CREATE SEQUENCE " + quoted(table.name)})
			continue
		}
		if table.captured, err = t.captures(table.name); err != nil {
			return nil, err
		}
		if wanted, err := t.reports(table.name); err != nil {
			return nil, err
		} else if !wanted || t.ignoresDatabase(row[0]) {
			continue
		}
		switch table.text, err = t.showTable(ctx, table.name); {
		case err == nil:
			s.tables = append(s.tables, table)
		case isGone(err), !table.captured && is[*conn.Error](err) && !conn.MayPass(err):
		default:
			return nil, err
		}
	}
	slices.SortFunc(s.tables, func(a, b shown) int { return cmp.Compare(a.name.String(), b.name.String()) })
	return s, nil
}

func (t *task) showTable(ctx context.Context, name ddl.Name) (string, error) {
	r, err := t.db.Select(ctx, "SHOW CREATE TABLE "+quoted(name))
	if err != nil {
		return "", fmt.Errorf("read the definition of %s: %w", name, withGrant(err, name))
	}
	return mytypes.RestoreLabels(ctx, t.db.Query, name, r.Get(0, "Create Table"), t.log)
}

func quoted(name ddl.Name) string { return conn.QuoteName(name.Database, name.Table) }

// differences gives the tables and databases that are not the same in both, and
// whether a captured table is among them.
func (s *schema) differences(other *schema) (names map[ddl.Name]bool, captured bool) {
	type version struct {
		name       ddl.Name
		definition string
		captured   bool
	}
	count := map[version]int{}
	for _, table := range slices.Concat(s.databases, s.tables, other.databases, other.tables) {
		count[version{table.name, table.definition(), table.captured}]++
	}
	names = map[ddl.Name]bool{}
	for v, n := range count {
		if n == 1 {
			names[v.name], captured = true, captured || v.captured
		}
	}
	return names, captured
}

func (s *schema) catalog(server *server) *ddl.Catalog {
	c := ddl.NewCatalog(server.Server)
	for _, item := range slices.Concat(s.databases, s.tables, s.sequences) {
		item.addTo(c, server)
	}
	return c
}

func (s shown) addTo(c *ddl.Catalog, server *server) {
	c.Remove(s.name)
	// The text spells out what the session would otherwise decide.
	c.Apply(ddl.Session{Database: s.name.Database, ServerCharset: server.session().ServerCharset}, s.text)
}

// statements are those with which Debezium reports a snapshot's definitions. c
// holds them.
func (s *schema) statements(server *server, c *ddl.Catalog) []ddl.Change {
	changes := []ddl.Change{{DDL: fmt.Sprintf("SET character_set_server=%s, collation_server=%s", server.variables["character_set_server"], server.variables["collation_server"])}}
	for _, table := range s.tables {
		changes = append(changes, ddl.Change{Op: ddl.DropTable, Name: table.name, DDL: "DROP TABLE IF EXISTS " + quoted(table.name)})
	}
	for i, table := range s.tables {
		if database := (ddl.Name{Database: table.name.Database}); i == 0 || database.Database != s.tables[i-1].name.Database {
			name, create := conn.QuoteName(database.Database), ""
			if j := slices.IndexFunc(s.databases, func(d shown) bool { return strings.EqualFold(d.name.Database, database.Database) }); j >= 0 {
				create = s.databases[j].text
			}
			changes = append(changes,
				ddl.Change{Op: ddl.DropDatabase, Name: database, DDL: "DROP DATABASE IF EXISTS " + name},
				ddl.Change{Op: ddl.CreateDatabase, Name: database, DDL: cmp.Or(create, "CREATE DATABASE "+name)},
				ddl.Change{Name: database, DDL: "USE " + name})
		}
		changes = append(changes, ddl.Change{Op: ddl.CreateTable, Name: table.name, Table: c.Table(table.name), DDL: table.text})
	}
	return changes
}

func (s *schema) capturedNames() (names []ddl.Name) {
	for _, table := range s.tables {
		if table.captured {
			names = append(names, table.name)
		}
	}
	return names
}
