package ddl

import (
	"slices"
	"strings"
)

func (r *run) create() {
	replace := r.accept("OR", "REPLACE")
	temporary := r.accept("TEMPORARY")
	switch {
	case r.accept("TABLE"):
		r.createTable(temporary, false)
	case r.accept("SEQUENCE"):
		r.createTable(temporary, true)
	case r.acceptAny("DATABASE", "SCHEMA"):
		r.createDatabase(replace)
	case r.is("UNIQUE", "FULLTEXT", "SPATIAL", "VECTOR", "INDEX"):
		r.createIndex(replace)
	default:
		r.viewOrRoutine()
	}
}

// viewOrRoutine tells the two apart behind their ALGORITHM, DEFINER and SQL SECURITY.
func (r *run) viewOrRoutine() {
	for r.is("ALGORITHM", "DEFINER", "SQL") {
		r.advance()
		r.skipTo("VIEW", "PROCEDURE", "FUNCTION", "TRIGGER", "EVENT", "PACKAGE")
	}
	if r.is("VIEW") {
		r.result.Kind = Definition
	}
}

func (r *run) createTable(temporary, sequence bool) {
	r.result.Kind = Definition
	conditional := r.ifNotExists()
	name := r.tableName()
	if r.failure != "" || conditional && (temporary && r.isTemporary(name) || !temporary && r.catalog.Table(name) != nil) {
		return
	}
	if r.session.Failed && !temporary {
		// CREATE OR REPLACE has dropped the old table by then.
		r.record(Change{Op: DropTable, Name: name, Old: r.remove(name)})
		return
	}
	var t *Table
	switch {
	case sequence:
		t = r.sequence(name)
	case r.accept("LIKE"), r.accept("(", "LIKE"):
		t = r.copyOf(r.tableName(), name)
		t.Debezium.Comment = ""
	default:
		t = r.declaredTable(name)
	}
	if temporary {
		r.result.Writes = nil
		r.catalog.temporary[r.temporaryKey(name)] = t
		return
	}
	r.record(Change{Op: CreateTable, Name: name, Table: t, Old: r.remove(name)})
	r.catalog.Put(t)
}

func (r *run) copyOf(from, to Name) *Table {
	original := r.table(from)
	if original == nil {
		return &Table{Name: to, Unknown: "it was made from " + from.String() + ", whose definition is not known"}
	}
	t := *original
	t.Name = to
	return &t
}

func (r *run) declaredTable(name Name) *Table {
	var e edit
	if r.is("(") && !r.seesQuery() {
		r.tableElements(&e)
	}
	for !r.done() {
		if r.seesQuery() {
			r.result.Writes = []Name{name}
			r.fail("CREATE TABLE … SELECT was logged as a statement, which does not give the columns")
		} else if !r.tableOption(&e) {
			r.skip()
		}
	}
	if slices.ContainsFunc(e.columns, func(c *columnDef) bool { return c.versioned }) {
		e.versioned = new(true)
	}
	database := r.catalog.databaseCharset(name.Database)
	return r.edited(&Table{Name: name, Charset: database.name, Debezium: DebeziumTable{Charset: database.spelled}}, &e)
}

// edited returns the table after an edit that has just been read, or an unknown one with the reason.
func (r *run) edited(old *Table, e *edit) *Table {
	if old.Unknown != "" {
		return old
	}
	database := r.catalog.databaseCharset(old.Name.Database)
	if e.converted.name == "default" {
		// MySQL takes the default of the session's database, wherever the table is.
		if e.converted = database; !r.server.MariaDB {
			e.converted = r.sessionCharset()
		}
		if e.converted.name == "" {
			r.fail("it was converted to the character set of a database that is not known")
		}
	}
	if r.failure != "" {
		return &Table{Name: old.Name, Unknown: r.failure}
	}
	t, err := e.applyTo(old, r.server, database)
	if err != nil {
		return &Table{Name: old.Name, Unknown: err.Error()}
	}
	return t
}

func (p *parser) seesQuery() bool {
	ahead := *p
	for ahead.accept("(") {
	}
	return ahead.is("SELECT", "TABLE", "VALUES", "WITH") && !ahead.sees("WITH", "SYSTEM", "VERSIONING")
}

func (p *parser) tableElements(e *edit) {
	p.expect("(")
	for more := true; more; more = p.accept(",") {
		if !p.keyOrPeriod(e) {
			e.addColumn(p.columnDef(p.columnName()))
		}
	}
	p.expect(")")
}

func (p *parser) keyOrPeriod(e *edit) bool {
	switch {
	case p.seesIndex():
		p.indexDef(e)
	case p.accept("PERIOD", "FOR", "SYSTEM_TIME"):
		p.skip()
	case p.accept("PERIOD", "FOR"), p.accept("PERIOD", "IF", "NOT", "EXISTS", "FOR"):
		e.period = &Period{Name: p.name()}
		p.expect("(")
		e.period.Start = p.name()
		p.expect(",")
		e.period.End = p.name()
		p.expect(")")
	default:
		return false
	}
	return true
}

// tableOption reads one of the options that matter to us, or any that is written with an equals sign.
func (p *parser) tableOption(e *edit) bool {
	switch {
	case p.accept("DEFAULT"), p.charsetOption(&e.charset):
	case p.accept("ENGINE"):
		p.accept("=")
		e.engine = strings.ToLower(p.name())
	case p.accept("COMMENT"):
		p.accept("=")
		comment, debezium := p.joinedStrings()
		e.comment, e.debeziumComment = &comment, debezium
	case p.accept("SEQUENCE"):
		p.accept("=")
		e.sequence = new(p.advance().text == "1")
	case p.accept("WITH", "SYSTEM", "VERSIONING"):
		e.versioned = new(true)
	case p.accept("TABLESPACE"):
		p.accept("=")
		p.skip()
	case !p.is("(") && p.following().is("="):
		p.advance()
		p.advance()
		p.skip()
	default:
		return false
	}
	return true
}

const sequenceColumns = `(next_not_cached_value BIGINT(21) NOT NULL, minimum_value BIGINT(21) NOT NULL,
	maximum_value BIGINT(21) NOT NULL, start_value BIGINT(21) NOT NULL, increment BIGINT(21) NOT NULL,
	cache_size BIGINT(21) UNSIGNED NOT NULL, cycle_option TINYINT(1) UNSIGNED NOT NULL,
	cycle_count BIGINT(21) NOT NULL) SEQUENCE=1`

func (r *run) sequence(name Name) *Table {
	r.skipTo("AS")
	if r.is("AS") {
		return &Table{Name: name, Sequence: true, Unknown: "it is a sequence with a type of its own"}
	}
	columns := run{parser: newParser(r.server, Session{}, sequenceColumns), catalog: r.catalog}
	return columns.declaredTable(name)
}

func (r *run) createIndex(replace bool) {
	r.result.Kind = Definition
	index := &indexDef{}
	index.Unique, index.Special = r.accept("UNIQUE"), r.acceptAny("FULLTEXT", "SPATIAL", "VECTOR")
	r.expect("INDEX")
	index.conditional = r.ifNotExists()
	index.Name = r.name()
	r.indexOptions(index, "ON")
	r.expect("ON")
	old := r.table(r.tableName())
	if old == nil {
		return
	}
	r.indexParts(index)
	r.indexOptions(index)
	e := edit{indexes: []*indexDef{index}}
	if replace {
		e.dropIndexes = []target{{name: index.Name}}
	}
	noticed := index.Unique && len(old.Debezium.Key) == 0 &&
		!slices.ContainsFunc(index.Parts, func(part IndexPart) bool { return part.Column == "" })
	r.replace(old, Change{Op: CreateIndex, Table: r.edited(old, &e), Quiet: !noticed})
}
