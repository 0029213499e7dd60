package ddl

import (
	"fmt"
	"slices"
	"strings"
)

func (e *edit) setPeriod(t *Table, slots []slot) {
	switch old := t.Period; {
	case e.period != nil && (old == nil || e.dropPeriod != ""):
		t.Period = e.period
	case old == nil, strings.EqualFold(old.Name, e.dropPeriod):
		t.Period = nil
		return
	default:
		t.Period = &Period{Name: old.Name}
		for _, s := range slots {
			if strings.EqualFold(s.was, old.Start) {
				t.Period.Start = s.Name
			} else if strings.EqualFold(s.was, old.End) {
				t.Period.End = s.Name
			}
		}
	}
	t.forbidNulls(t.Period.Start, t.Period.End)
}

func (t *Table) forbidNulls(columns ...string) {
	for _, name := range columns {
		if at := t.ColumnIndex(name); at >= 0 {
			t.Columns[at].Nullable = false
		}
	}
}

// setIndexes has renamed give the new name of an old column, or "" if it was dropped.
// It takes no offence at a dropped index that it does not know: DROP CONSTRAINT may name a check.
func (e *edit) setIndexes(t, old *Table, renamed func(string) string) error {
	t.Indexes = nil
	for _, index := range old.Indexes {
		named := func(d target) bool { return strings.EqualFold(d.name, index.Name) }
		if slices.ContainsFunc(e.dropIndexes, named) || index.Unique && slices.ContainsFunc(e.dropConstraints, named) {
			continue
		}
		if at := slices.IndexFunc(e.renameIndexes, func(r tweak) bool { return strings.EqualFold(r.name, index.Name) }); at >= 0 {
			index.Name = e.renameIndexes[at].rename
		}
		var parts []IndexPart
		for _, part := range index.Parts {
			if part.Column != "" {
				if part.Column = renamed(part.Column); part.Column == "" {
					continue
				}
			}
			parts = append(parts, t.fitPart(part))
		}
		onlyPeriod := t.Period != nil && len(parts) == 2 && len(index.Parts) > 2 && parts[0].Column == t.Period.End
		if index.Parts = parts; len(parts) > 0 && !onlyPeriod {
			t.Indexes = append(t.Indexes, index)
		}
	}
	for _, def := range e.indexes {
		index := def.Index
		index.Parts = nil
		for _, part := range def.Parts {
			switch {
			case part.Column == "", t.ColumnIndex(part.Column) >= 0:
				index.Parts = append(index.Parts, t.fitPart(part))
			case t.Period != nil && strings.EqualFold(t.Period.Name, part.Column): // WITHOUT OVERLAPS
				index.Parts = append(index.Parts, t.fitPart(IndexPart{Column: t.Period.End}), t.fitPart(IndexPart{Column: t.Period.Start}))
			case t.Versioned && (strings.EqualFold(part.Column, "row_start") || strings.EqualFold(part.Column, "row_end")):
			default:
				return fmt.Errorf("column %s of a key is not in the definition", part.Column)
			}
		}
		if len(index.Parts) > 0 {
			t.Indexes = append(t.Indexes, index)
		}
	}
	t.settleIndexes()
	t.forbidNulls(t.PrimaryKey()...)
	return nil
}

// fitPart spells the column as the table does, and drops a prefix that no longer cuts anything off.
func (t *Table) fitPart(part IndexPart) IndexPart {
	at := t.ColumnIndex(part.Column)
	if at < 0 {
		return part
	}
	c := &t.Columns[at]
	part.Column = c.Name
	sized := c.Type == Char || c.Type == VarChar || c.Type == Binary || c.Type == VarBinary
	if sized && part.Prefix >= c.Length || !sized && !c.Type.isLarge() && c.Debezium.JDBCType != jdbcOther {
		part.Prefix = 0
	}
	return part
}

// setDebeziumKey follows Debezium, which reads the clauses in turn. A table that lacks a key takes the first unique
// one that suits, and keeps it even when that index is dropped. A declared primary key always wins.
func (e *edit) setDebeziumKey(t, old *Table, server Server, renamed func(string) string) {
	var key []string
	for _, name := range old.Debezium.Key {
		if name = renamed(name); name != "" {
			key = append(key, name)
		}
	}
	for i, index := range e.indexes {
		if e.dropPrimaryAt != nil && *e.dropPrimaryAt == i {
			key = nil
		}
		switch {
		case index.Name == primaryName:
			for _, part := range index.Parts {
				if c := e.seenBy(index, t, part.Column); c != nil && c.Debezium.Optional {
					c.Debezium.Optional, c.Debezium.HasDefault = false, c.Debezium.Default != nil
				}
			}
		case !index.Unique, len(key) > 0:
		case index.inline == nil:
			key = e.requiredColumns(index, t)
		case server.MariaDB || len(old.Columns) == 0:
			key = []string{t.fitPart(index.Parts[0]).Column}
		}
	}
	if e.dropPrimaryAt != nil && *e.dropPrimaryAt >= len(e.indexes) {
		key = nil
	}
	if primary := t.PrimaryKey(); primary != nil {
		key = primary
	}
	t.Debezium.Key = key
}

// requiredColumns names the columns of an index, unless Debezium would not take them for a key.
func (e *edit) requiredColumns(index *indexDef, t *Table) []string {
	var names []string
	for _, part := range index.Parts {
		c := e.seenBy(index, t, part.Column)
		if c == nil || c.Debezium.Optional {
			return nil
		}
		names = append(names, c.Name)
	}
	return names
}

// seenBy returns a column, unless the statement declares it only after the index.
func (e *edit) seenBy(index *indexDef, t *Table, name string) *Column {
	later := e.columns[min(index.columnsBefore, len(e.columns)):]
	at := t.ColumnIndex(name)
	if at < 0 || slices.ContainsFunc(later, func(c *columnDef) bool { return strings.EqualFold(c.Name, name) }) {
		return nil
	}
	return &t.Columns[at]
}
