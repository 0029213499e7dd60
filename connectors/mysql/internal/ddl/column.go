package ddl

// A columnDef is a column as one statement declares it, before the table's character set and keys are known.
type columnDef struct {
	Column
	charset   charset
	capacity  int    // the n of TEXT(n) or BLOB(n)
	rawLabels []bool // labels given as bytes of the column's character set
	initial   defaultClause

	notNull      bool // as the server has it
	saidNull     bool
	optional     *bool // as Debezium has it
	primary      bool
	unique       bool
	references   bool
	versioned    bool
	replaces     string // the column that CHANGE or MODIFY names
	byChange     bool
	conditional  bool // IF EXISTS or IF NOT EXISTS
	first        bool
	after        string
	foundReplace bool
}

func (p *parser) columnDef(name string) *columnDef {
	c := &columnDef{Column: Column{Name: name}}
	p.dataType(c)
	for !p.done() && !p.is(",", ")", "FIRST", "AFTER", "PARTITION", "REMOVE") {
		if !p.nullOrKeyAttribute(c) && !p.valueAttribute(c) && !p.storageAttribute(c) {
			p.unexpected()
		}
	}
	if p.accept("AFTER") {
		c.after = p.name()
	} else {
		c.first = p.accept("FIRST")
	}
	implicit := c.Type == Timestamp && p.session.ImplicitTimestampDefaults && !c.saidNull && !c.Generated
	c.Nullable = !c.notNull && !implicit && !c.RowStart && !c.RowEnd
	c.Debezium.Optional = c.optional == nil || *c.optional
	c.setDefault(c.initial)
	return c
}

func (p *parser) nullOrKeyAttribute(c *columnDef) bool {
	switch {
	case p.accept("NOT", "NULL"):
		p.accept("ENABLE")
		c.notNull, c.optional = true, new(false)
	case p.accept("NULL"):
		c.notNull, c.saidNull, c.optional = false, true, new(true)
	case p.accept("PRIMARY", "KEY"), p.accept("KEY"):
		c.primary, c.notNull, c.optional = true, true, new(false)
	case p.accept("UNIQUE"):
		p.accept("KEY")
		c.unique = true
	case p.accept("SERIAL", "DEFAULT", "VALUE"):
		c.serial()
	case p.accept("AUTO_INCREMENT"):
		c.AutoIncrement, c.notNull = true, true
		c.Debezium.AutoIncremented, c.Debezium.Generated = true, true
	case p.accept("CONSTRAINT"):
		if !p.is("CHECK", "REFERENCES") {
			p.name()
		}
	case p.accept("CHECK"):
		p.skip()
	case p.accept("ENFORCED"), p.accept("NOT", "ENFORCED"):
	case p.accept("REFERENCES"):
		p.references()
		c.references = true
	default:
		return false
	}
	return true
}

func (c *columnDef) serial() {
	c.AutoIncrement, c.notNull, c.unique = true, true, true
	c.Debezium.AutoIncremented, c.Debezium.Generated = true, true
	if c.optional == nil {
		c.optional = new(false)
	}
}

func (p *parser) valueAttribute(c *columnDef) bool {
	switch {
	case p.accept("DEFAULT"):
		c.initial = p.defaultClause()
		// Debezium's grammar for MariaDB takes this ON UPDATE for a part of the default, and forgets it.
		if p.server.MariaDB && c.initial.Kind == DefaultNow && p.accept("ON", "UPDATE") {
			p.skipOperand()
		}
	case p.accept("ON", "UPDATE"):
		p.skipOperand()
		c.Debezium.AutoIncremented, c.Debezium.Generated = true, true
	case p.accept("GENERATED", "ALWAYS"), p.acceptAny("VIRTUAL", "STORED", "PERSISTENT"):
	case p.accept("AS", "ROW", "START"):
		c.RowStart = true
	case p.accept("AS", "ROW", "END"):
		c.RowEnd = true
	case p.accept("AS"):
		p.skip()
		c.Generated = true
	case p.accept("COLLATE"):
		if implied := charsetOfCollation(p.name()); c.charset.name == "" || implied.name != "" && implied.name != c.charset.name {
			c.charset = implied
		}
	default:
		return false
	}
	return true
}

func (p *parser) storageAttribute(c *columnDef) bool {
	switch {
	case p.accept("COMMENT"):
		comment, debezium := p.joinedStrings()
		c.Comment, c.Debezium.Comment = comment, &debezium
	case p.accept("INVISIBLE"):
		c.Invisible = true
	case p.accept("VISIBLE"):
		c.Invisible = false
	case p.compression(c):
	case p.accept("WITH", "SYSTEM", "VERSIONING"):
		c.versioned = true
	case p.accept("WITHOUT", "SYSTEM", "VERSIONING"), p.accept("NOT", "SECONDARY"):
	case p.acceptAny("COLUMN_FORMAT", "STORAGE", "SRID", "ENGINE_ATTRIBUTE", "SECONDARY_ENGINE_ATTRIBUTE"):
		p.accept("=")
		p.skip()
	case p.following().is("="): // an attribute that a storage engine defines
		p.advance()
		p.advance()
		p.skip()
	default:
		return false
	}
	return true
}

// references steps over what follows REFERENCES. Its NULL and DEFAULT are not the column's.
func (p *parser) references() {
	p.tableName()
	if p.is("(") {
		p.skip()
	}
	if p.accept("MATCH") {
		p.skip()
	}
	for p.accept("ON", "DELETE") || p.accept("ON", "UPDATE") {
		p.acceptAny("SET", "NO")
		p.skipOperand()
	}
}
