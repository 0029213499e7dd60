package ddl

func (c *Catalog) databaseCharset(name string) charset {
	d, _ := c.Database(name)
	if d.DebeziumCharset == "" {
		return charsetNamed(d.Charset)
	}
	return charset{d.Charset, d.DebeziumCharset}
}

func (r *run) sessionCharset() charset {
	if r.session.Database == "" {
		return charsetNamed(r.session.ServerCharset)
	}
	return r.catalog.databaseCharset(r.session.Database)
}

func (r *run) createDatabase(replace bool) {
	r.result.Kind = Definition
	conditional := r.ifNotExists()
	name := r.stored(r.name())
	if r.failure != "" {
		return
	}
	_, exists := r.catalog.Database(name)
	if replace {
		r.dropDatabase(name)
		r.result.Changes[0].Quiet = true
	}
	if !conditional || !exists {
		r.setDatabase(name, charsetNamed(r.session.ServerCharset))
	}
	r.record(Change{Op: CreateDatabase, Name: Name{Database: name}})
}

func (r *run) alterDatabase() {
	r.result.Kind = Definition
	name := r.session.Database
	unnamed := r.is("DEFAULT", "CHARACTER", "CHAR", "COLLATE", "READ") ||
		r.is("CHARSET", "COMMENT", "ENCRYPTION") && !r.following().is("DEFAULT", "CHARACTER", "CHAR", "CHARSET", "COLLATE", "READ", "COMMENT", "ENCRYPTION")
	if !unnamed {
		name = r.name()
	}
	if r.failure != "" {
		return
	}
	name = r.stored(name)
	r.setDatabase(name, r.catalog.databaseCharset(name))
	r.record(Change{Op: AlterDatabase, Name: Name{Database: name}, Quiet: true})
}

// setDatabase reads the options of a database, which has the character set inherited unless they name another.
func (r *run) setDatabase(name string, inherited charset) {
	var cs charset
	for !r.done() {
		if !r.charsetOption(&cs) {
			r.skip()
		}
	}
	cs = cs.or(inherited, charsetNamed(r.session.ServerCharset))
	if r.failure != "" {
		cs = charset{}
	}
	r.catalog.PutDatabase(Database{Name: name, Charset: cs.name, DebeziumCharset: cs.spelled})
}

func (r *run) dropDatabase(name string) {
	change := Change{Op: DropDatabase, Name: Name{Database: name}}
	for _, t := range r.catalog.Tables() {
		if r.catalog.fold(t.Name.Database) == r.catalog.fold(name) {
			r.catalog.Remove(t.Name)
			change.Dropped, change.Old = append(change.Dropped, t.Name), append(change.Old, t)
		}
	}
	r.catalog.RemoveDatabase(name)
	r.record(change)
}
