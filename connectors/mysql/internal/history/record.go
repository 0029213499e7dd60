package history

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/ddl"
)

// A Position is a place in the log, under the keys of Debezium's offsets.
type Position struct {
	File  string `json:"file"`
	Pos   int64  `json:"pos"`
	GTIDs string `json:"gtids,omitempty"`
	Event int64  `json:"event,omitempty"`
	// Snapshot is a name, or true in older releases.
	Snapshot any `json:"snapshot,omitempty"`
}

// A Record is one of Debezium's history topic.
type Record struct {
	Source struct {
		Server string `json:"server"`
	} `json:"source"`
	Position Position `json:"position"`
	Millis   int64    `json:"ts_ms"`
	capture.SchemaChange
	// Own is in the records that spoor has written. Debezium ignores it.
	Own *Exact `json:"spoor,omitempty"`
}

// Exact is the effect of a record's statement, with what Debezium's description
// leaves out.
type Exact struct {
	Table *ddl.Table `json:"table,omitempty"`
	// From is the name before a rename.
	From      ddl.Name       `json:"from,omitzero"`
	Databases []ddl.Database `json:"databases,omitempty"`
}

// Describe tells of a change as Debezium does. c has been changed.
func Describe(c *ddl.Catalog, change ddl.Change, comments bool) Record {
	r := Record{SchemaChange: capture.SchemaChange{Database: change.Name.Database, DDL: change.DDL, Tables: []capture.TableChange{}}, Own: &Exact{Table: change.Table}}
	t := capture.TableChange{Type: "ALTER", ID: quoteID(change.Name)}
	switch change.Op {
	case ddl.CreateDatabase, ddl.AlterDatabase:
		if d, ok := c.Database(change.Name.Database); ok {
			r.Own.Databases = []ddl.Database{d}
		}
	case ddl.DropTable:
		t.Type = "DROP"
		r.Tables = append(r.Tables, t)
	case ddl.CreateTable:
		t.Type = "CREATE"
	case ddl.RenameTable:
		t.PreviousID, r.Own.From = quoteID(change.From), change.From
	}
	if change.Table != nil && change.Table.Unknown == "" {
		if t.Table = describeTable(change.Table, comments); comments {
			t.Comment = orNil(change.Table.Debezium.Comment)
		}
		r.Tables = append(r.Tables, t)
	}
	return r
}

// Restate returns the changes that make a catalog, for a history that was lost.
func Restate(c *ddl.Catalog) (changes []ddl.Change) {
	for _, d := range c.Databases() {
		changes = append(changes, ddl.Change{Op: ddl.CreateDatabase, Name: ddl.Name{Database: d.Name}, DDL: "CREATE DATABASE " + QuoteName(d.Name) + " CHARSET " + d.Charset})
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

// A Replayer builds a catalog from records, in the order of their topic.
type Replayer struct {
	catalog *ddl.Catalog
	session ddl.Session
	// seen holds the statements that were applied. After a crash Debezium records
	// one again, and it records one that changes several tables once for each.
	seen map[[2]string]bool
}

// NewReplayer starts from a catalog with no tables. It should have today's
// databases, since Debezium does not record those that were empty at first.
func NewReplayer(c *ddl.Catalog, session ddl.Session) *Replayer {
	return &Replayer{catalog: c, session: session, seen: map[[2]string]bool{}}
}

// Catalog returns the definitions, or nil if no record was applied.
func (p *Replayer) Catalog() *ddl.Catalog {
	if len(p.seen) == 0 {
		return nil
	}
	return p.catalog
}

// Apply takes a record. The statement says more than Debezium's description of
// its result, which counts only where the two differ in their columns.
func (p *Replayer) Apply(r *Record) {
	at, _ := json.Marshal(r.Position) // it came from JSON
	statement := [2]string{string(at) + r.Database, r.DDL}
	repeated := p.seen[statement] && r.Position.Snapshot == nil
	p.seen[statement] = true
	switch {
	case r.Own != nil && r.Own.Table != nil:
		p.catalog.Remove(r.Own.From)
		p.catalog.Put(r.Own.Table)
		return
	case r.Own != nil && r.Own.Databases != nil:
		for _, d := range r.Own.Databases {
			p.catalog.PutDatabase(d)
		}
		return
	case !repeated:
		p.session.Database = r.Database
		p.catalog.Replay(&p.session, r.DDL)
	case r.Own == nil:
		return
	}
	for _, change := range r.Tables {
		name := parseID(change.ID)
		if change.Type == "DROP" || change.Table == nil {
			p.catalog.Remove(name)
		} else if !p.hasColumns(name, change.Table) && !p.renamedOn(r, name) {
			p.catalog.Apply(ddl.Session{Database: name.Database, ServerCharset: p.session.ServerCharset}, createStatement(name, change.Table))
		}
	}
}

// renamedOn reports whether the record's statement goes on to move the table away.
func (p *Replayer) renamedOn(r *Record, name ddl.Name) bool {
	return p.catalog.Table(name) == nil && r.Tables[0].PreviousID != ""
}

func (p *Replayer) hasColumns(name ddl.Name, described *capture.TableDescription) bool {
	t := p.catalog.Table(name)
	return t != nil && t.Unknown == "" && slices.EqualFunc(describeTable(t, false).Columns, described.Columns,
		func(a, b capture.ColumnDescription) bool { return strings.EqualFold(a.Name, b.Name) })
}

// createStatement gives the table that Debezium has described.
func createStatement(name ddl.Name, t *capture.TableDescription) string {
	var parts []string
	for _, c := range t.Columns {
		parts = append(parts, QuoteName(c.Name)+" "+columnDefinition(c))
	}
	if len(t.Key) > 0 {
		var key []string
		for _, column := range t.Key {
			key = append(key, QuoteName(column))
		}
		// Debezium does not tell it from a primary key, which would make its columns NOT NULL.
		parts = append(parts, "UNIQUE KEY ("+strings.Join(key, ", ")+")")
	}
	statement := "CREATE TABLE " + QuoteName(name.Database, name.Table) + " (" + strings.Join(parts, ", ") + ")"
	if t.Charset != nil {
		statement += " CHARSET " + *t.Charset
	}
	return statement
}

func columnDefinition(c capture.ColumnDescription) string {
	typ, attributes := c.TypeName, ""
	for _, word := range []string{" UNSIGNED", " ZEROFILL", " BINARY"} {
		if i := strings.Index(typ, word); i > 0 {
			typ, attributes = typ[:i], typ[i:]+attributes
		}
	}
	switch {
	case len(c.EnumValues) > 0:
		typ += "(" + strings.ReplaceAll(strings.Join(c.EnumValues, ","), `\,`, ",") + ")"
	case c.Length != nil && c.Scale != nil:
		typ += fmt.Sprintf("(%d,%d)", *c.Length, *c.Scale)
	case c.Length != nil:
		typ += fmt.Sprintf("(%d)", *c.Length)
	}
	text := typ + attributes
	if c.Charset != nil {
		text += " CHARACTER SET " + *c.Charset
	}
	if text += " "; !c.Optional {
		text += "NOT "
	}
	if text += "NULL"; c.Default != nil {
		text += " DEFAULT " + cmp.Or(bitLiteral(c), "'"+strings.NewReplacer(`\`, `\\`, `'`, `''`).Replace(*c.Default)+"'")
	}
	if c.AutoIncremented {
		text += " AUTO_INCREMENT"
	}
	return text
}

func bitLiteral(c capture.ColumnDescription) string {
	if c.TypeName != "BIT" || strings.Trim(*c.Default, "01") != "" {
		return ""
	}
	return "b'" + *c.Default + "'"
}

// QuoteName quotes the parts of a name for SQL.
func QuoteName(parts ...string) string {
	quoted := make([]string, len(parts))
	for i, part := range parts {
		quoted[i] = "`" + strings.ReplaceAll(part, "`", "``") + "`"
	}
	return strings.Join(quoted, ".")
}
