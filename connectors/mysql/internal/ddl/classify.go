package ddl

import (
	"slices"
	"strconv"
	"strings"
)

func (r *run) transactionControl() bool {
	switch {
	case r.accept("BEGIN"), r.accept("START", "TRANSACTION"):
		r.result.Kind = Begin
	case r.accept("COMMIT"):
		r.result.Kind = Commit
	case r.accept("ROLLBACK", "TO"), r.accept("ROLLBACK", "WORK", "TO"):
		if !r.following().done() {
			r.accept("SAVEPOINT")
		}
		r.savepoint(RollbackTo)
	case r.accept("ROLLBACK"):
		r.result.Kind = Rollback
	case r.accept("SAVEPOINT"):
		r.savepoint(Savepoint)
	case r.accept("RELEASE", "SAVEPOINT"):
		r.savepoint(ReleaseSavepoint)
	case r.accept("XA", "START"), r.accept("XA", "BEGIN"):
		r.xa(XAStart)
	case r.accept("XA", "END"):
		r.xa(XAEnd)
	case r.accept("XA", "PREPARE"):
		r.xa(XAPrepare)
	case r.accept("XA", "COMMIT"):
		r.xa(XACommit)
	case r.accept("XA", "ROLLBACK"):
		r.xa(XARollback)
	default:
		return false
	}
	return true
}

func (r *run) savepoint(kind Kind) {
	r.result.Kind, r.result.Savepoint = kind, strings.ToLower(r.name())
}

func (r *run) xa(kind Kind) {
	xid := XID{Global: r.bytesLiteral(), Format: 1}
	if r.accept(",") {
		xid.Branch = r.bytesLiteral()
	}
	if r.accept(",") {
		xid.Format, _ = strconv.ParseInt(r.advance().text, 0, 64)
	}
	r.result.Kind, r.result.XID, r.result.OnePhase = kind, xid, r.accept("ONE", "PHASE")
}

func (r *run) dml() bool {
	if r.is("ANALYZE") && r.following().is("INSERT", "REPLACE", "UPDATE", "DELETE", "FORMAT") || r.is("WITH") {
		r.skipTo("INSERT", "REPLACE", "UPDATE", "DELETE")
		r.result.Kind = DML
	}
	var targets []Name
	switch {
	case r.acceptAny("INSERT", "REPLACE"):
		r.skipModifiers()
		r.accept("INTO")
		targets = []Name{r.tableName()}
	case r.accept("LOAD", "DATA"), r.accept("LOAD", "XML"):
		r.skipTo("INTO")
		r.expect("INTO", "TABLE")
		targets = []Name{r.tableName()}
	case r.accept("UPDATE"):
		targets = r.updateTargets()
	case r.accept("DELETE"):
		targets = r.deleteTargets()
	case r.is("SELECT", "DO", "CALL"): // logged only when a routine changed rows
	case r.result.Kind != DML:
		return false
	}
	r.result.Kind, r.result.WritesUnknown = DML, r.failure != "" || len(targets) == 0
	for _, name := range targets {
		if r.isTemporary(name) || name.Table == "" || slices.Contains(r.result.Writes, name) {
			continue
		}
		r.result.Writes = append(r.result.Writes, name)
		if t := r.catalog.Table(name); t == nil && name.Database != "mysql" || t != nil && t.MaybeView {
			r.result.WritesUnknown = true
		}
	}
	return true
}

func (p *parser) skipModifiers() {
	for p.acceptAny("LOW_PRIORITY", "HIGH_PRIORITY", "DELAYED", "IGNORE") {
	}
}

// A reference is a table of a join.
type reference struct {
	table Name
	alias string
}

// joinedTables reads a join up to one of the words. Derived tables are left out, since they cannot be written.
func (p *parser) joinedTables(until ...string) []reference {
	var refs []reference
	for tableNext := true; !p.done() && !p.is(until...); {
		switch {
		case p.acceptAny(",", "JOIN", "STRAIGHT_JOIN"):
			tableNext = true
		case p.accept("FOR", "JOIN"), p.accept("FOR", "ORDER"): // an index hint
		case tableNext && !p.seesQuery() && (p.accept("(") || p.accept("{", "OJ")):
		case tableNext && !p.is("(", "LATERAL") && !p.following().is("("):
			ref := reference{table: p.tableName()}
			if p.accept("PARTITION") {
				p.skip()
			}
			ref.alias = ref.table.Table
			if p.accept("AS") || p.tok.kind == nameToken || p.tok.kind == wordToken && !p.is(until...) && !p.is(joinWords...) {
				ref.alias = p.name()
			}
			refs, tableNext = append(refs, ref), false
		default:
			p.skip()
			tableNext = false
		}
	}
	return refs
}

var joinWords = []string{"JOIN", "STRAIGHT_JOIN", "INNER", "CROSS", "LEFT", "RIGHT", "NATURAL", "ON", "USING", "USE", "IGNORE", "FORCE", "FOR"}

// aliased returns the tables that a qualifier may mean: all of them, if it matches none.
func aliased(refs []reference, qualifier string) []Name {
	var matching, all []Name
	for _, ref := range refs {
		all = append(all, ref.table)
		if strings.EqualFold(ref.alias, qualifier) {
			matching = append(matching, ref.table)
		}
	}
	if matching == nil {
		return all
	}
	return matching
}

// updateTargets leaves out the tables that a join only reads.
func (r *run) updateTargets() []Name {
	r.skipModifiers()
	refs := r.joinedTables("SET")
	if len(refs) < 2 {
		return aliased(refs, "")
	}
	var targets []Name
	for r.acceptAny("SET", ",") {
		qualifier, column := "", r.name()
		for r.accept(".") {
			qualifier, column = column, r.name()
		}
		candidates := aliased(refs, qualifier)
		holders := slices.DeleteFunc(slices.Clone(candidates), func(name Name) bool {
			t := r.table(name)
			return t != nil && t.Unknown == "" && t.ColumnIndex(column) < 0
		})
		if len(holders) == 0 {
			holders = candidates
		}
		targets = append(targets, holders...)
		r.skipTo(",", "WHERE", "ORDER")
	}
	return targets
}

func (r *run) deleteTargets() []Name {
	for r.acceptAny("LOW_PRIORITY", "QUICK", "IGNORE") {
	}
	from := r.accept("FROM") || r.accept("HISTORY", "FROM")
	var listed []Name
	for more := true; more; more = r.accept(",") {
		name := Name{r.session.Database, r.name()}
		if !r.sees(".", "*") && r.accept(".") {
			name = Name{name.Table, r.name()}
		}
		r.accept(".", "*")
		listed = append(listed, Name{r.stored(name.Database), r.stored(name.Table)})
	}
	if from && !r.accept("USING") {
		return listed
	}
	r.accept("FROM")
	refs := r.joinedTables("WHERE")
	var targets []Name
	for _, name := range listed {
		targets = append(targets, aliased(refs, name.Table)...)
	}
	return targets
}
