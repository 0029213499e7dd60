package history

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/conn"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/ddl"
)

// A Replayer builds a catalog from records, in the order of their topic.
type Replayer struct {
	catalog *ddl.Catalog
	session ddl.Session
	applied bool
	// seen holds the streamed statements since the last snapshot. After a restart,
	// Debezium records the last ones again.
	seen map[statement]bool
}

type statement struct {
	at            Position
	database, ddl string
}

// NewReplayer starts from a catalog with no tables. It should have today's
// databases, since Debezium does not record those that were empty at first.
func NewReplayer(c *ddl.Catalog, session ddl.Session) *Replayer {
	return &Replayer{catalog: c, session: session, seen: map[statement]bool{}}
}

// Catalog returns the definitions, or nil if no record was applied.
func (p *Replayer) Catalog() *ddl.Catalog {
	if !p.applied {
		return nil
	}
	return p.catalog
}

// Apply takes a record. Debezium's statement says more than its description of
// the result, which counts only where the two differ in their columns.
func (p *Replayer) Apply(r *Record) {
	p.applied = true
	if r.Own != nil {
		r.Own.apply(p.catalog)
		return
	}
	if s := (statement{r.Position, r.Database, r.DDL}); r.Position.Snapshot != nil {
		clear(p.seen)
	} else if p.seen[s] {
		return
	} else {
		p.seen[s] = true
	}
	p.session.Database = r.Database
	changes := p.catalog.Replay(&p.session, r.DDL)
	for _, change := range r.Tables {
		name := parseID(change.ID)
		movedOn := slices.ContainsFunc(changes, func(c ddl.Change) bool { return c.Op == ddl.RenameTable && c.From == name && c.Name != name })
		// The record's database is the new one, so the statement may not have found the table.
		if previous := parseID(change.PreviousID); !slices.ContainsFunc(changes, func(c ddl.Change) bool { return c.Name == previous }) {
			p.catalog.Remove(previous)
		}
		switch {
		case change.Type == "DROP":
			p.catalog.Remove(name)
		case change.Table != nil && !movedOn && !p.hasColumns(name, change.Table):
			p.catalog.Remove(name)
			p.catalog.Apply(ddl.Session{Database: name.Database, ServerCharset: p.session.ServerCharset}, createStatement(name, change.Table))
		}
	}
}

func (p *Replayer) hasColumns(name ddl.Name, described *capture.TableDescription) bool {
	t := p.catalog.Table(name)
	return t != nil && t.Unknown == "" && slices.EqualFunc(describeTable(t, false).Columns, described.Columns,
		func(a, b capture.ColumnDescription) bool { return strings.EqualFold(a.Name, b.Name) })
}

// createStatement gives the table that Debezium has described.
func createStatement(name ddl.Name, t *capture.TableDescription) string {
	var parts, key []string
	for _, c := range t.Columns {
		parts = append(parts, conn.QuoteName(c.Name)+" "+columnDefinition(c))
	}
	for _, column := range t.Key {
		key = append(key, conn.QuoteName(column))
	}
	if key != nil {
		// Debezium does not tell a primary key from a unique one, whose columns may be null.
		kind := "PRIMARY"
		if slices.ContainsFunc(t.Columns, func(c capture.ColumnDescription) bool { return c.Optional && slices.Contains(t.Key, c.Name) }) {
			kind = "UNIQUE"
		}
		parts = append(parts, kind+" KEY ("+strings.Join(key, ", ")+")")
	}
	text := "CREATE TABLE " + conn.QuoteName(name.Database, name.Table) + " (" + strings.Join(parts, ", ") + ")"
	if t.Charset != nil {
		text += " CHARSET " + *t.Charset
	}
	return text
}

func columnDefinition(c capture.ColumnDescription) string {
	text, attributes := c.TypeName, ""
	for _, word := range []string{" ZEROFILL", " UNSIGNED", " BINARY"} {
		if i := strings.Index(text, word); i > 0 {
			text, attributes = text[:i], text[i:]+attributes
		}
	}
	switch {
	case len(c.EnumValues) > 0:
		text += "(" + strings.ReplaceAll(strings.Join(c.EnumValues, ","), `\,`, ",") + ")"
	case c.Length != nil && c.Scale != nil:
		text += fmt.Sprintf("(%d,%d)", *c.Length, *c.Scale)
	case c.Length != nil:
		text += fmt.Sprintf("(%d)", *c.Length)
	}
	if text += attributes; c.Charset != nil && c.TypeName != "JSON" {
		text += " CHARACTER SET " + *c.Charset
	}
	if !c.Optional {
		text += " NOT"
	}
	if text += " NULL"; c.Default != nil {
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
