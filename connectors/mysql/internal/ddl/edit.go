package ddl

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
)

// An edit is all that one statement asks of a table. CREATE TABLE is an edit of an empty one.
//
// The server does not run the clauses of an ALTER TABLE in turn. DROP, CHANGE, MODIFY, ALTER and RENAME COLUMN
// name the columns of the old table, while AFTER and new keys name those of the new one.
type edit struct {
	columns         []*columnDef
	dropColumns     []target
	tweaks          []tweak
	indexes         []*indexDef
	dropIndexes     []target
	dropConstraints []target
	renameIndexes   []tweak
	// dropPrimaryAt is how many keys had been declared before DROP PRIMARY KEY.
	dropPrimaryAt *int

	charset, converted charset
	engine             string
	comment            *string
	debeziumComment    string
	versioned          *bool
	sequence           *bool
	period             *Period
	dropPeriod         string

	// origins is as in [Change], once the edit is applied.
	origins map[string]string
}

// A target is the column or index that a clause names.
type target struct {
	name     string
	optional bool // it need not exist
}

// A tweak renames its target, or changes one of its attributes.
type tweak struct {
	target
	rename string
	change func(*Column)
}

// A slot is a column of the table that is being built.
type slot struct {
	*Column
	def *columnDef // nil if the statement does not declare it
	was string     // its name in the old table, if any
}

func (e *edit) addColumn(c *columnDef) {
	e.columns = append(e.columns, c)
	parts := []IndexPart{{Column: c.Name}}
	add := func(index Index) {
		e.indexes = append(e.indexes, &indexDef{Index: index, inline: c, conditional: c.conditional, columnsBefore: len(e.columns)})
	}
	switch {
	case c.primary:
		add(Index{Name: primaryName, Unique: true, Parts: parts})
	case c.unique:
		add(Index{Unique: true, Parts: parts})
	}
	if c.references {
		add(Index{Foreign: true, Parts: parts})
	}
}

// applyTo returns the table after the edit, and leaves old as it is.
func (e *edit) applyTo(old *Table, server Server, database charset) (*Table, error) {
	t := *old
	e.dropUnmetConditions(old)
	converted := e.converted
	cs := e.charset.or(converted.or(charset{old.Charset, old.Debezium.Charset}, database), database)
	t.Charset, t.Debezium.Charset = cs.name, cs.spelled
	e.setOptions(&t)

	slots, err := e.arrange(old)
	if err != nil {
		return nil, err
	}
	if !server.MariaDB && old.hasGeneratedKey() {
		// It stays first, even if another column asks to be.
		if s, ok := take(&slots, func(s slot) bool { return s.was == old.Columns[0].Name }); ok {
			slots = slices.Insert(slots, 0, s)
		}
	}
	t.Columns, e.origins = make([]Column, 0, len(slots)), map[string]string{}
	for _, s := range slots {
		switch {
		case s.def != nil:
			err = s.def.resolve(server, cs, converted)
		case converted.name != "":
			err = s.convert(server, converted)
		}
		if err != nil {
			return nil, err
		}
		if t.ColumnIndex(s.Name) >= 0 {
			return nil, fmt.Errorf("column %s is there twice", s.Name)
		}
		t.Columns, e.origins[s.Name] = append(t.Columns, *s.Column), s.was
	}
	if len(t.Columns) == 0 {
		return nil, fmt.Errorf("table %s has no columns", t.Name)
	}
	// A column that is added under the name of an old one takes its place in the keys.
	renamed := func(name string) string {
		if at := slices.IndexFunc(slots, func(s slot) bool { return strings.EqualFold(cmp.Or(s.was, s.Name), name) }); at >= 0 {
			return slots[at].Name
		}
		return ""
	}
	e.setPeriod(&t, slots)
	if err := e.setIndexes(&t, old, renamed); err != nil {
		return nil, err
	}
	e.setDebeziumKey(&t, old, server, renamed)
	t.addHiddenColumns()
	return &t, nil
}

func (e *edit) setOptions(t *Table) {
	if e.engine != "" {
		t.Engine = e.engine
	}
	if e.comment != nil {
		t.Comment, t.Debezium.Comment = *e.comment, e.debeziumComment
	}
	if e.sequence != nil {
		t.Sequence = *e.sequence
	}
	if e.versioned != nil {
		t.Versioned = *e.versioned
	}
}

// dropUnmetConditions settles MariaDB's IF EXISTS and IF NOT EXISTS. They look at the old table and at
// earlier additions, but not at what the same statement drops.
func (e *edit) dropUnmetConditions(old *Table) {
	var columns []*columnDef
	for _, c := range e.columns {
		unmet := old.ColumnIndex(c.replaces) < 0
		if c.replaces == "" {
			unmet = old.ColumnIndex(c.Name) >= 0 ||
				slices.ContainsFunc(columns, func(earlier *columnDef) bool { return strings.EqualFold(earlier.Name, c.Name) })
		}
		if !c.conditional || !unmet {
			columns = append(columns, c)
		}
	}
	e.columns = columns
	e.tweaks = slices.DeleteFunc(e.tweaks, func(tw tweak) bool { return tw.optional && old.ColumnIndex(tw.name) < 0 })

	var indexes []*indexDef
	for _, index := range e.indexes {
		name := index.provisionalName()
		dropped := slices.ContainsFunc(e.dropIndexes, func(d target) bool { return strings.EqualFold(d.name, name) })
		exists := old.indexNamed(name) >= 0 && (!dropped || name == primaryName) ||
			slices.ContainsFunc(indexes, func(earlier *indexDef) bool {
				return earlier.Unique == index.Unique && strings.EqualFold(earlier.provisionalName(), name)
			})
		if !index.conditional || !exists {
			indexes = append(indexes, index)
		}
	}
	e.indexes = indexes
}

func (index *indexDef) provisionalName() string {
	if index.Name != "" {
		return index.Name
	}
	return index.Parts[0].Column
}

// arrange decides which columns the new table has, and in what order.
func (e *edit) arrange(old *Table) ([]slot, error) {
	drops, tweaks := slices.Clone(e.dropColumns), slices.Clone(e.tweaks)
	var slots []slot
	for _, c := range old.Columns {
		if c.Hidden {
			continue
		}
		if _, dropped := take(&drops, func(d target) bool { return strings.EqualFold(d.name, c.Name) }); dropped {
			continue
		}
		s := slot{Column: &c, was: c.Name}
		if at := slices.IndexFunc(e.columns, func(d *columnDef) bool { return strings.EqualFold(d.replaces, c.Name) }); at >= 0 {
			s.def = e.columns[at]
			s.def.replace(&c)
			s.Column = &s.def.Column
		} else {
			applyTweak(&tweaks, s.Column)
		}
		slots = append(slots, s)
	}
	for _, def := range e.columns {
		var err error
		if slots, err = place(slots, def); err != nil {
			return nil, err
		}
		applyTweak(&tweaks, &def.Column)
	}
	for _, tw := range tweaks {
		drops = append(drops, tw.target)
	}
	for _, d := range drops {
		if !d.optional {
			return nil, fmt.Errorf("column %s is not in the definition", d.name)
		}
	}
	return slots, nil
}

func (c *columnDef) replace(old *Column) {
	c.foundReplace = true
	if !c.byChange {
		return
	}
	// Debezium edits the old column for a CHANGE, and these stay behind.
	d, was := &c.Debezium, &old.Debezium
	d.AutoIncremented, d.Generated = d.AutoIncremented || was.AutoIncremented, d.Generated || was.Generated
	if d.Comment == nil {
		d.Comment = was.Comment
	}
	if d.EnumValues == nil {
		d.EnumValues = was.EnumValues
	}
}

func applyTweak(tweaks *[]tweak, c *Column) {
	tw, ok := take(tweaks, func(tw tweak) bool { return strings.EqualFold(tw.name, c.Name) })
	switch {
	case !ok:
	case tw.change != nil:
		tw.change(c)
	default:
		c.Name = tw.rename
	}
}

// place adds a declared column, or moves one that has replaced an old column.
func place(slots []slot, def *columnDef) ([]slot, error) {
	s := slot{Column: &def.Column, def: def}
	switch {
	case def.foundReplace && !def.first && def.after == "":
		return slots, nil
	case def.foundReplace:
		s, _ = take(&slots, func(s slot) bool { return s.def == def })
	case def.replaces != "":
		// MariaDB lets a statement modify a column that it has just added.
		if _, ok := take(&slots, func(s slot) bool { return strings.EqualFold(s.Name, def.Name) }); !ok {
			return nil, fmt.Errorf("column %s is not in the definition", def.replaces)
		}
	}
	at := len(slots)
	if def.first {
		at = 0
	} else if def.after != "" {
		if at = 1 + slices.IndexFunc(slots, func(s slot) bool { return strings.EqualFold(s.Name, def.after) }); at == 0 {
			return nil, fmt.Errorf("column %s is not in the definition", def.after)
		}
	}
	return slices.Insert(slots, at, s), nil
}

// take removes and returns the first element that matches.
func take[T any](list *[]T, match func(T) bool) (found T, ok bool) {
	at := slices.IndexFunc(*list, match)
	if at < 0 {
		return found, false
	}
	found = (*list)[at]
	*list = slices.Delete(*list, at, at+1)
	return found, true
}
