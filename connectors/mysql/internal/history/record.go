package history

import (
	"strings"

	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/connectors/internal/schemahistory"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/conn"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/ddl"
)

// A Position is a place in the log, under the keys of Debezium's offsets.
type Position struct {
	Seconds  int64  `json:"ts_sec,omitempty"`
	File     string `json:"file"`
	Pos      int64  `json:"pos"`
	GTIDs    string `json:"gtids,omitempty"`
	ServerID int64  `json:"server_id,omitempty"`
	Event    int64  `json:"event,omitempty"`
	// Snapshot is a name, or true in older releases.
	Snapshot any `json:"snapshot,omitempty"`
}

type (
	// A Topic is Debezium's history topic.
	Topic = schemahistory.Topic[Position, Effect]
	// A Record is one of that topic.
	Record = schemahistory.Record[Position, Effect]
)

// An Effect is what a statement has left, with all that Debezium's description
// leaves out.
type Effect struct {
	Tables    []*ddl.Table   `json:"tables,omitempty"`
	Databases []ddl.Database `json:"databases,omitempty"`
	Gone      []ddl.Name     `json:"gone,omitempty"`
}

// EffectOf returns that of a statement. c has been changed.
func EffectOf(c *ddl.Catalog, changes []ddl.Change) *Effect {
	e := &Effect{}
	for _, name := range touched(changes) {
		if d, ok := c.Database(name.Database); ok && name.Table == "" {
			e.Databases = append(e.Databases, d)
		} else if t := c.Table(name); t != nil {
			e.Tables = append(e.Tables, t)
		} else {
			e.Gone = append(e.Gone, name)
		}
	}
	return e
}

func (e *Effect) apply(c *ddl.Catalog) {
	for _, name := range e.Gone {
		if c.Remove(name); name.Table == "" {
			c.RemoveDatabase(name.Database)
		}
	}
	for _, d := range e.Databases {
		c.PutDatabase(d)
	}
	for _, t := range e.Tables {
		c.Put(t)
	}
}

func touched(changes []ddl.Change) (names []ddl.Name) {
	for _, change := range changes {
		if change.Op == ddl.RenameTable {
			names = append(names, change.From)
		}
		if change.Op != ddl.TruncateTable {
			names = append(append(names, change.Dropped...), change.Name)
		}
	}
	return names
}

// Describe tells of a change as Debezium does.
func Describe(change ddl.Change, comments bool) capture.SchemaChange {
	d := capture.SchemaChange{Database: change.Name.Database, DDL: change.DDL, Tables: []capture.TableChange{}}
	t := capture.TableChange{Type: "ALTER", ID: quoteID(change.Name)}
	switch change.Op {
	case ddl.DropTable:
		t.Type = "DROP"
		d.Tables = append(d.Tables, t)
	case ddl.CreateTable:
		t.Type = "CREATE"
	case ddl.RenameTable:
		if !change.ByAlter {
			t.PreviousID = quoteID(change.From)
		}
	}
	if change.Table != nil && change.Table.Unknown == "" && change.Op != ddl.TruncateTable {
		if t.Table = describeTable(change.Table, comments); comments {
			t.Table.Comment = orNil(change.Table.Debezium.Comment)
		}
		d.Tables = append(d.Tables, t)
	}
	return d
}

// Restate returns the changes that make a catalog, for a history that was lost.
func Restate(c *ddl.Catalog) (changes []ddl.Change) {
	for _, d := range c.Databases() {
		changes = append(changes, ddl.Change{Op: ddl.CreateDatabase, Name: ddl.Name{Database: d.Name}, DDL: "CREATE DATABASE " + conn.QuoteName(d.Name) + " CHARSET " + d.Charset})
	}
	for _, t := range c.Tables() {
		if t.Unknown == "" {
			changes = append(changes, ddl.Change{Op: ddl.CreateTable, Name: t.Name, Table: t, DDL: createStatement(t.Name, describeTable(t, false))})
		}
	}
	return changes
}

func describeTable(t *ddl.Table, comments bool) *capture.TableDescription {
	d := &capture.TableDescription{Charset: orNil(t.Debezium.Charset), Key: append([]string{}, t.Debezium.Key...)}
	for _, column := range t.Columns {
		if column.Hidden {
			continue
		}
		c := column.Debezium
		if !comments {
			c.Comment = nil
		}
		d.Columns = append(d.Columns, capture.ColumnDescription{
			Name: column.Name, JDBCType: c.JDBCType, TypeName: c.TypeName, TypeExpression: c.TypeName, Charset: orNil(c.Charset),
			Length: c.Length, Scale: c.Scale, Position: len(d.Columns) + 1, Optional: c.Optional, AutoIncremented: c.AutoIncremented,
			Generated: c.Generated, Comment: c.Comment, HasDefault: c.HasDefault, Default: c.Default, EnumValues: append([]string{}, c.EnumValues...),
		})
	}
	return d
}

func orNil(s string) *string {
	if s == "" {
		return nil
	}
	return &s
}

func quoteID(n ddl.Name) string { return `"` + n.Database + `"."` + n.Table + `"` }

func parseID(id string) ddl.Name {
	database, table, _ := strings.Cut(strings.TrimSuffix(strings.TrimPrefix(id, `"`), `"`), `"."`)
	return ddl.Name{Database: database, Table: table}
}
