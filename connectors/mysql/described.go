package mysql

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spoorcdc/spoor/connectors/internal/tabledef"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/ddl"
)

// described gives a definition in the form that all databases share, with its columns
// numbered by their places. One that is not known has none.
func (t *task) described(def *ddl.Table) *tabledef.Table {
	if def == nil {
		return nil
	}
	table := &tabledef.Table{ID: tabledef.Name(idOf(def.Name))}
	if def.Unknown != "" {
		return table
	}
	for i, c := range def.Columns {
		if !c.Hidden {
			table.Columns = append(table.Columns, tabledef.Column{Number: int64(i + 1), Name: c.Name, Type: spellType(c), Nullable: c.Nullable, Default: spellDefault(c.Default)})
		}
	}
	for _, name := range t.keyOf(def) {
		if i := def.ColumnIndex(name); i >= 0 && !def.Columns[i].Hidden {
			table.Key = append(table.Key, def.Columns[i].Name)
		}
	}
	return table
}

// spellType leaves out an integer's display width, which the server may or may not show,
// but for the one that stands for a boolean.
func spellType(c ddl.Column) string {
	text := string(c.Type)
	isInteger := slices.Contains([]ddl.Type{ddl.TinyInt, ddl.SmallInt, ddl.MediumInt, ddl.Int, ddl.BigInt, ddl.Year}, c.Type)
	switch {
	case c.Type == ddl.Enum || c.Type == ddl.Set:
		labels := make([]string, len(c.Labels))
		for i, label := range c.Labels {
			labels[i] = literal(label)
		}
		text += "(" + strings.Join(labels, ",") + ")"
	case c.Type == ddl.Decimal || (c.Type == ddl.Float || c.Type == ddl.Double) && c.Length > 0:
		text += fmt.Sprintf("(%d,%d)", c.Length, c.Scale)
	case c.Scale > 0:
		text += fmt.Sprintf("(%d)", c.Scale)
	case c.Length > 0 && (!isInteger || c.Type == ddl.TinyInt && c.Length == 1):
		text += fmt.Sprintf("(%d)", c.Length)
	}
	if c.Unsigned {
		text += " unsigned"
	}
	if c.Charset != "" {
		text += " character set " + c.Charset
	}
	return text
}

func literal(s string) string {
	return "'" + strings.NewReplacer("'", "''", `\`, `\\`).Replace(s) + "'"
}

// spellDefault quotes numbers, as MySQL shows them, so that a definition from a snapshot equals its repetition in DDL.
func spellDefault(d ddl.Default) string {
	switch d.Kind {
	case ddl.DefaultString, ddl.DefaultNumber:
		return literal(d.Text)
	case ddl.DefaultHex:
		return "x'" + d.Text + "'"
	case ddl.DefaultBits:
		return "b'" + d.Text + "'"
	case ddl.DefaultNow:
		return "CURRENT_TIMESTAMP"
	case ddl.DefaultExpression:
		return "(expression)"
	}
	return ""
}
