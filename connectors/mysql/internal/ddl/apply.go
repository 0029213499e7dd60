package ddl

// Apply moves the catalog past one logged statement, or the output of SHOW CREATE TABLE or SHOW CREATE DATABASE.
// The text must have been converted from the client's character set to UTF-8.
// It cannot fail: see Table.Unknown.
func (c *Catalog) Apply(s Session, text string) Result {
	r := run{parser: newParser(c.server, s, text), catalog: c}
	r.statement()
	return r.result
}

// A run is one statement on its way through a catalog.
type run struct {
	parser
	catalog *Catalog
	result  Result
	start   int // of the statement's first token
}

func (r *run) statement() {
	// The settings that matter are in the query event already.
	for r.accept("SET", "STATEMENT") {
		r.skipTo("FOR")
		r.accept("FOR")
	}
	r.start = r.tok.start
	whole := r.parser
	switch {
	case r.transactionControl(), r.dml():
	case r.accept("CREATE"):
		r.create()
	case r.accept("ALTER"):
		r.alter()
	case r.accept("DROP"):
		r.drop()
	case r.accept("RENAME", "TABLE"), r.accept("RENAME", "TABLES"):
		r.renameTables()
	case r.accept("TRUNCATE"):
		r.truncate()
	}
	if len(r.result.Changes) == 0 {
		return
	}
	text := whole.reportedText()
	for i := range r.result.Changes {
		if change := &r.result.Changes[i]; change.DDL == "" {
			change.DDL = text
		}
	}
}

func (r *run) record(change Change) { r.result.Changes = append(r.result.Changes, change) }

// remove takes a table out of the catalog, and returns its definition if it had one.
func (r *run) remove(name Name) (old []*Table) {
	if t := r.catalog.Table(name); t != nil {
		old = append(old, t)
	}
	r.catalog.Remove(name)
	return old
}

// replace puts the table of a change in the place of old, under its own name.
func (r *run) replace(old *Table, change Change) {
	change.Name, change.Old = change.Table.Name, []*Table{old}
	if r.isTemporary(old.Name) {
		delete(r.catalog.temporary, r.temporaryKey(old.Name))
		r.catalog.temporary[r.temporaryKey(change.Name)] = change.Table
		return
	}
	r.catalog.Remove(old.Name)
	r.catalog.Put(change.Table)
	r.record(change)
}

// A temporaryKey names a temporary table, which hides the real one of that name from its own connection.
// Only sessions in statement or mixed format log such tables.
type temporaryKey struct {
	thread uint32
	name   Name
}

func (r *run) temporaryKey(name Name) temporaryKey {
	return temporaryKey{r.session.Thread, r.catalog.key(name)}
}

// isTemporary asks for the event's flag too, since a server that crashed logs no DROP, and reuses its thread ids.
func (r *run) isTemporary(name Name) bool {
	return r.session.ThreadSpecific && r.catalog.temporary[r.temporaryKey(name)] != nil
}

func (r *run) table(name Name) *Table {
	if r.isTemporary(name) {
		return r.catalog.temporary[r.temporaryKey(name)]
	}
	return r.catalog.Table(name)
}
