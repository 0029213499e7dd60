package ddl

import "strings"

func (r *run) drop() {
	temporary := r.accept("TEMPORARY")
	switch {
	case r.acceptAny("TABLE", "TABLES", "SEQUENCE"):
		r.dropTables(temporary)
	case r.acceptAny("DATABASE", "SCHEMA"):
		r.result.Kind = Definition
		r.ifExists()
		if name := r.stored(r.name()); r.failure == "" {
			r.dropDatabase(name)
		}
	case r.accept("INDEX"):
		r.dropIndex()
	case r.accept("VIEW"):
		r.dropViews()
	}
}

func (r *run) dropTables(temporary bool) {
	r.result.Kind = Definition
	r.ifExists()
	prefix := r.text[r.start:r.tok.start]
	names := r.tableNames()
	r.skipLockWait()
	suffix := ""
	if r.is("RESTRICT", "CASCADE") {
		suffix = " " + strings.ToUpper(r.tok.text)
	}
	for _, name := range names {
		// The server logs the temporary tables of a DROP in a statement of their own.
		if temporary {
			delete(r.catalog.temporary, r.temporaryKey(name))
			continue
		}
		r.record(Change{Op: DropTable, Name: name, Old: r.remove(name), DDL: prefix + quote(name.Database) + "." + quote(name.Table) + suffix})
	}
}

// dropViews forgets the unknown tables that the renaming of these views left in the catalog.
func (r *run) dropViews() {
	r.result.Kind = Definition
	r.ifExists()
	for _, name := range r.tableNames() {
		if t := r.catalog.Table(name); t != nil && t.Unknown != "" && t.MaybeView {
			r.catalog.Remove(name)
			r.record(Change{Op: DropTable, Name: name, Quiet: true})
		}
	}
}

func (p *parser) tableNames() []Name {
	var names []Name
	for more := true; more; more = p.accept(",") {
		if name := p.tableName(); p.failure == "" {
			names = append(names, name)
		}
	}
	return names
}

func quote(name string) string { return "`" + strings.ReplaceAll(name, "`", "``") + "`" }

func (r *run) dropIndex() {
	r.result.Kind = Definition
	e := edit{dropIndexes: []target{r.target()}}
	r.expect("ON")
	if old := r.table(r.tableName()); old != nil {
		r.replace(old, Change{Op: DropIndex, Table: r.edited(old, &e), Quiet: true})
	}
}

func (r *run) truncate() {
	r.result.Kind = Definition
	r.accept("TABLE")
	if name := r.tableName(); r.failure == "" && !r.isTemporary(name) {
		r.record(Change{Op: TruncateTable, Name: name, Table: r.catalog.Table(name)})
	}
}

// renameTables goes from left to right, as the server does, so that a swap through a third name works.
func (r *run) renameTables() {
	r.result.Kind = Definition
	conditional := r.ifExists()
	prefix := r.text[r.start:r.tok.start]
	for more := true; more; more = r.accept(",") {
		start := r.tok.start
		from := r.tableName()
		r.skipLockWait()
		r.expect("TO")
		to := r.tableName()
		if r.failure != "" {
			return
		}
		old, t := r.table(from), r.copyOf(from, to)
		if old == nil {
			if conditional {
				continue
			}
			old, t.MaybeView = &Table{Name: from}, true
		}
		r.replace(old, Change{Op: RenameTable, From: old.Name, Table: t, DDL: prefix + r.since(start)})
	}
}
