package ddl

func (r *run) alter() {
	for r.acceptAny("ONLINE", "IGNORE") {
	}
	switch {
	case r.accept("TABLE"):
		r.alterTable()
	case r.acceptAny("DATABASE", "SCHEMA"):
		r.alterDatabase()
	case r.accept("SEQUENCE"):
		r.result.Kind = Definition
	default:
		r.viewOrRoutine()
	}
}

// An alteration is an edit, with the effects of an ALTER TABLE that reach beyond the definition.
type alteration struct {
	edit
	renameTo     *Name
	unloggedRows bool
	// At most one of these is set: the table that a partition became, was made from, or traded rows with.
	splitOff, absorbed, exchanged *Name
}

func (r *run) alterTable() {
	r.result.Kind = Definition
	conditional := r.ifExists()
	name := r.tableName()
	if r.failure != "" {
		return
	}
	r.skipLockWait()
	clauses := r.parser
	var a alteration
	for !r.done() {
		if !r.accept(",") {
			r.alterClause(&a)
		}
	}
	if r.failure != "" {
		// Another table's name must not keep a definition that this one has replaced.
		for !clauses.done() {
			if !clauses.renameClause(&a) {
				clauses.skip()
			}
		}
	}

	old := r.table(name)
	if old == nil && a.renameTo != nil && !conditional {
		old = r.copyOf(name, name)
	}
	if a.splitOff != nil {
		t := r.copyOf(name, *a.splitOff)
		r.catalog.Put(t)
		r.record(Change{Op: CreateTable, Name: t.Name, Table: t, UnloggedRows: true})
	}
	if old != nil {
		change := Change{Op: AlterTable, Table: r.edited(old, &a.edit), UnloggedRows: a.unloggedRows}
		if a.renameTo != nil && r.catalog.key(*a.renameTo) != r.catalog.key(name) {
			t := *change.Table
			t.Name = *a.renameTo
			change.Op, change.From, change.Table, change.ByAlter = RenameTable, old.Name, &t, true
		}
		change.Origins = a.origins
		r.replace(old, change)
	}
	if a.absorbed != nil {
		r.record(Change{Op: DropTable, Name: *a.absorbed, Old: r.remove(*a.absorbed), Quiet: true})
	}
	if a.exchanged != nil {
		if t := r.catalog.Table(*a.exchanged); t != nil {
			r.record(Change{Op: AlterTable, Name: t.Name, Table: t, UnloggedRows: true, Quiet: true})
		}
	}
}

func (p *parser) alterClause(a *alteration) {
	switch {
	case p.partitionClause(a), p.renameClause(a):
	case p.accept("ADD"):
		p.addClause(&a.edit)
	case p.accept("DROP"):
		p.dropClause(&a.edit)
	case p.is("CHANGE", "MODIFY"):
		p.changeClause(&a.edit)
	case p.accept("ALTER"):
		p.alterColumnClause(&a.edit)
	case p.accept("RENAME", "COLUMN"):
		a.tweaks = append(a.tweaks, p.renaming())
	case p.accept("RENAME", "INDEX"), p.accept("RENAME", "KEY"):
		a.renameIndexes = append(a.renameIndexes, p.renaming())
	case p.accept("CONVERT", "TO"):
		for p.charsetOption(&a.converted) {
		}
	case p.accept("ORDER", "BY"):
		p.skipTo()
	case p.tableOption(&a.edit):
	case p.accept("FORCE"), p.accept("DISABLE", "KEYS"), p.accept("ENABLE", "KEYS"),
		p.accept("WITH", "VALIDATION"), p.accept("WITHOUT", "VALIDATION"), p.acceptAny("SECONDARY_LOAD", "SECONDARY_UNLOAD"):
	case p.accept("DATA", "DIRECTORY"), p.accept("INDEX", "DIRECTORY"), p.acceptAny(harmlessOptions...):
		p.accept("=")
		p.skip()
	default:
		p.unexpected()
	}
}

// harmlessOptions may be written without an equals sign, and take one value.
var harmlessOptions = []string{
	"ALGORITHM", "AUTOEXTEND_SIZE", "AUTO_INCREMENT", "AVG_ROW_LENGTH", "CHECKSUM", "COMPRESSION", "CONNECTION",
	"DELAY_KEY_WRITE", "ENCRYPTION", "ENGINE_ATTRIBUTE", "INSERT_METHOD", "KEY_BLOCK_SIZE", "LOCK", "MAX_ROWS",
	"MIN_ROWS", "PACK_KEYS", "PAGE_CHECKSUM", "PASSWORD", "ROW_FORMAT", "SECONDARY_ENGINE",
	"SECONDARY_ENGINE_ATTRIBUTE", "STATS_AUTO_RECALC", "STATS_PERSISTENT", "STATS_SAMPLE_PAGES", "STORAGE",
	"TABLE_CHECKSUM", "TRANSACTIONAL", "UNION",
}

// partitionClause reads a clause about partitions or tablespaces. Nothing can follow one.
func (p *parser) partitionClause(a *alteration) bool {
	switch {
	case p.accept("CONVERT", "PARTITION"):
		p.skip()
		p.expect("TO", "TABLE")
		a.splitOff, a.unloggedRows = new(p.tableName()), true
	case p.accept("CONVERT", "TABLE"):
		a.absorbed, a.unloggedRows = new(p.tableName()), true
	case p.accept("EXCHANGE", "PARTITION"):
		p.skip()
		p.expect("WITH", "TABLE")
		a.exchanged, a.unloggedRows = new(p.tableName()), true
	case p.is("DROP", "TRUNCATE", "DISCARD", "IMPORT") && p.following().is("PARTITION"),
		p.is("DISCARD", "IMPORT") && p.following().is("TABLESPACE"):
		a.unloggedRows = true
	case p.is("PARTITION"), p.sees("REMOVE", "PARTITIONING"), p.sees("UPGRADE", "PARTITIONING"),
		p.is("ADD", "COALESCE", "REORGANIZE", "REBUILD", "OPTIMIZE", "ANALYZE", "CHECK", "REPAIR") && p.following().is("PARTITION"):
	default:
		return false
	}
	p.skipTo()
	return true
}

func (p *parser) renameClause(a *alteration) bool {
	if !p.is("RENAME") || p.following().is("COLUMN", "INDEX", "KEY") {
		return false
	}
	p.advance()
	p.acceptAny("TO", "AS", "=")
	if name := p.tableName(); p.failure == "" {
		a.renameTo = &name
	}
	return true
}

func (p *parser) renaming() tweak {
	tw := tweak{target: p.target()}
	p.expect("TO")
	tw.rename = p.name()
	return tw
}

func (p *parser) target() target {
	optional := p.ifExists()
	return target{p.columnName(), optional}
}

func (p *parser) addClause(e *edit) {
	if p.accept("SYSTEM", "VERSIONING") {
		e.versioned = new(true)
		return
	}
	if p.keyOrPeriod(e) {
		return
	}
	p.accept("COLUMN")
	conditional := p.ifNotExists()
	columns, indexes := len(e.columns), len(e.indexes)
	if p.is("(") {
		p.tableElements(e)
	} else {
		e.addColumn(p.columnDef(p.columnName()))
	}
	for _, c := range e.columns[columns:] {
		c.conditional = conditional
	}
	for _, index := range e.indexes[indexes:] {
		index.conditional = index.conditional || conditional && index.inline != nil
	}
}

func (p *parser) dropClause(e *edit) {
	switch {
	case p.accept("PRIMARY", "KEY"):
		e.dropIndexes, e.dropPrimaryAt = append(e.dropIndexes, target{name: primaryName}), new(len(e.indexes))
	case p.acceptAny("INDEX", "KEY"):
		e.dropIndexes = append(e.dropIndexes, p.target())
	case p.accept("CONSTRAINT"):
		e.dropConstraints = append(e.dropConstraints, p.target())
	case p.accept("FOREIGN", "KEY"), p.accept("CHECK"):
		p.target()
	case p.accept("SYSTEM", "VERSIONING"):
		e.versioned = new(false)
	case p.accept("PERIOD", "FOR"), p.accept("PERIOD", "IF", "EXISTS", "FOR"):
		e.dropPeriod = p.name()
	default:
		p.accept("COLUMN")
		e.dropColumns = append(e.dropColumns, p.target())
		p.acceptAny("RESTRICT", "CASCADE")
	}
}

func (p *parser) changeClause(e *edit) {
	byChange := p.is("CHANGE")
	p.advance()
	p.accept("COLUMN")
	old := p.target()
	name := old.name
	if byChange {
		name = p.columnName()
	}
	c := p.columnDef(name)
	c.replaces, c.byChange, c.conditional = old.name, byChange, old.optional
	e.addColumn(c)
}

func (p *parser) alterColumnClause(e *edit) {
	if p.acceptAny("INDEX", "KEY", "CHECK", "CONSTRAINT") {
		p.skipTo(",")
		return
	}
	p.accept("COLUMN")
	tw := tweak{target: p.target()}
	switch {
	case p.accept("SET", "DEFAULT"):
		d := p.defaultClause()
		tw.change = func(c *Column) { c.setDefault(d) }
	case p.accept("DROP", "DEFAULT"):
		tw.change = func(c *Column) { c.setDefault(defaultClause{}) }
	case p.accept("SET", "VISIBLE"):
		tw.change = func(c *Column) { c.Invisible = false }
	case p.accept("SET", "INVISIBLE"):
		tw.change = func(c *Column) { c.Invisible = true }
	default:
		p.unexpected()
	}
	e.tweaks = append(e.tweaks, tw)
}
