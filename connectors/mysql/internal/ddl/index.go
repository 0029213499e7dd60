package ddl

import (
	"slices"
	"strconv"
	"strings"
)

const primaryName = "PRIMARY"

// An indexDef is a key as one statement declares it.
type indexDef struct {
	Index
	inline        *columnDef // the column whose attribute it is
	conditional   bool
	columnsBefore int // how many the statement had declared by then
}

func (p *parser) seesIndex() bool {
	return p.is("CONSTRAINT", "PRIMARY", "UNIQUE", "FOREIGN", "CHECK", "KEY", "INDEX", "FULLTEXT", "SPATIAL") ||
		p.server.MariaDB && p.is("VECTOR") && p.following().is("INDEX", "KEY", "(")
}

// indexDef reads a key or a constraint of CREATE TABLE or ALTER TABLE … ADD.
func (p *parser) indexDef(e *edit) {
	index := &indexDef{columnsBefore: len(e.columns)}
	constraint := ""
	if p.accept("CONSTRAINT") {
		index.conditional = p.ifNotExists()
		if !p.is("PRIMARY", "UNIQUE", "FOREIGN", "CHECK") {
			constraint = p.name()
		}
	}
	if p.accept("CHECK") {
		p.skipTo(",", ")")
		return
	}
	primary := p.accept("PRIMARY")
	index.Unique, index.Foreign = primary || p.accept("UNIQUE"), p.accept("FOREIGN")
	index.Special = p.acceptAny("FULLTEXT", "SPATIAL", "VECTOR")
	p.acceptAny("KEY", "INDEX")
	index.conditional = p.ifNotExists() || index.conditional
	if !p.is("(", "USING") && !p.sees("TYPE", "BTREE") && !p.sees("TYPE", "HASH") {
		index.Name = p.name()
	}
	switch {
	case primary:
		index.Name = primaryName
	case index.Name == "", index.Foreign && constraint != "":
		index.Name = constraint
	}
	p.indexOptions(index, "(")
	p.indexParts(index)
	p.indexOptions(index, ",", ")", "PARTITION", "REMOVE")
	e.indexes = append(e.indexes, index)
}

func (p *parser) indexOptions(index *indexDef, until ...string) {
	for !p.done() && !p.is(until...) {
		if p.acceptAny("USING", "TYPE") {
			index.Hash = p.is("HASH")
			continue
		}
		p.skip()
	}
}

func (p *parser) indexParts(index *indexDef) {
	p.expect("(")
	for more := true; more; more = p.accept(",") {
		var part IndexPart
		if !p.is("(") {
			part.Column = p.name()
			if p.accept("(") {
				part.Prefix = p.integer()
				p.expect(")")
			}
		}
		index.Parts = append(index.Parts, part)
		p.skipTo(",", ")")
	}
	p.expect(")")
}

func (t *Table) indexNamed(name string) int {
	return slices.IndexFunc(t.Indexes, func(index Index) bool { return strings.EqualFold(index.Name, name) })
}

// settleIndexes drops the indexes of foreign keys that another index serves, and names the rest as the server does.
func (t *Table) settleIndexes() {
	for i := 0; i < len(t.Indexes); i++ {
		for j := 0; j < i; j++ {
			earlier, later := t.Indexes[j], t.Indexes[i]
			if later.Foreign && earlier.serves(later) && (!earlier.Foreign || len(later.Parts) < len(earlier.Parts)) {
				j = i
			} else if !earlier.Foreign || !later.serves(earlier) {
				continue
			}
			t.Indexes = slices.Delete(t.Indexes, j, j+1)
			i--
			break
		}
	}
	for i := range t.Indexes {
		index := &t.Indexes[i]
		if index.Name != "" {
			continue
		}
		base := index.Parts[0].Column
		if base == "" {
			base = "functional_index"
		}
		name := base
		for n := 2; strings.EqualFold(name, primaryName) || (&Table{Indexes: t.Indexes[:i]}).indexNamed(name) >= 0; n++ {
			name = base + "_" + strconv.Itoa(n)
		}
		index.Name = name
	}
}

func (index Index) serves(foreign Index) bool {
	return !index.Special && len(index.Parts) >= len(foreign.Parts) && slices.Equal(index.Parts[:len(foreign.Parts)], foreign.Parts)
}
