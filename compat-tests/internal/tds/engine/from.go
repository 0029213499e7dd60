package engine

import (
	"cmp"
	"slices"
	"sort"
	"strings"

	"github.com/sqlc-dev/teesql/ast"

	"github.com/spoorcdc/spoor/compat-tests/internal/tds/sqltype"
)

// A scope is the names that one query can use.
type scope struct {
	*Session
	outer      *scope
	from       []*source
	ctes       map[string]*ast.CommonTableExpression
	aggregates []*aggregate
	windows    []*window
	loose      []place // the columns that are used outside of aggregates
}

func (s *Session) scope() *scope { return &scope{Session: s} }

func (sc *scope) inner() *scope { return &scope{Session: sc.Session, outer: sc} }

func (sc *scope) with(n *ast.WithCtesAndXmlNamespaces) *scope {
	if n != nil {
		sc.ctes = map[string]*ast.CommonTableExpression{}
		for _, cte := range n.CommonTableExpressions {
			sc.ctes[lower(cte.ExpressionName.Value)] = cte
		}
	}
	return sc
}

// A loop puts each combination of rows into its sources, and calls yield until that
// returns false, which it then returns too.
type loop func(yield func() bool) bool

// A source is one item of a FROM clause. Expressions read its current row.
type source struct {
	number  int
	alias   string
	columns []Column
	scan    loop
	row     []any // nil on the empty side of an outer join
	stored  *row
	isTable bool

	order    []int // the columns by which scan is sorted
	backward bool
	bounds   []bound
}

// A place is a column of a source.
type place struct {
	source *source
	column int
}

func (sc *scope) add(alias string, columns []Column) *source {
	sc.sources++
	src := &source{number: sc.sources, alias: alias, columns: columns}
	sc.from = append(sc.from, src)
	return src
}

func (t *table) resultColumns() []Column {
	return each(t.columns, func(c column) Column { return c.Column })
}

func (sc *scope) addTable(t *table, alias, level string) *source {
	src, read := sc.add(alias, t.resultColumns()), sc.reader(t, level)
	src.order, src.isTable = t.order, !t.private
	src.scan = func(yield func() bool) bool {
		rows := src.seek(t.rows)
		for i := range rows {
			if src.backward {
				i = len(rows) - 1 - i
			}
			if src.stored, src.row = rows[i], read(rows[i]); src.row != nil && !yield() {
				return false
			}
		}
		return true
	}
	return src
}

// seek narrows sorted rows to those within the bounds. It only saves time and locks:
// the conditions are tested on each row in any case.
func (src *source) seek(rows []*row) []*row {
	for _, column := range src.order {
		exact := false
		for _, b := range src.bounds {
			if b.column != column {
				continue
			}
			limit, from := b.limit.value(), src.columns[column].Type
			first := func(least int) int {
				return sort.Search(len(rows), func(i int) bool {
					return sqltype.Compare(b.limit.Type, sqltype.Convert(rows[i].key[column], from, b.limit.Type), limit) >= least
				})
			}
			rows, exact = rows[first(b.least):first(b.most+1)], exact || b.least == 0 && b.most == 0
		}
		if !exact {
			break
		}
	}
	return rows
}

func (sc *scope) addRows(alias string, columns []Column, rows func() [][]any) *source {
	src := sc.add(alias, columns)
	src.scan = func(yield func() bool) bool {
		for _, src.row = range rows() {
			if !yield() {
				return false
			}
		}
		return true
	}
	return src
}

// addResult is addRows for rows that stay the same, which it finds by an integer if it can.
func (sc *scope) addResult(alias string, result *Result) *source {
	var src *source
	var byValue map[any][][]any
	src = sc.addRows(alias, result.Columns, func() [][]any {
		i := slices.IndexFunc(src.bounds, func(b bound) bool { return b.least == 0 && b.most == 0 && b.limit.IsInteger() })
		if i < 0 {
			return result.Rows
		}
		if byValue == nil {
			byValue = map[any][][]any{}
			for _, r := range result.Rows {
				byValue[r[src.bounds[i].column]] = append(byValue[r[src.bounds[i].column]], r)
			}
		}
		return byValue[src.bounds[i].limit.value()]
	})
	return src
}

func (sc *scope) addQuery(alias string, names []*ast.Identifier, q query) *source {
	if q.unbounded {
		panic(unknown("The ORDER BY clause is invalid in derived tables, subqueries, and common table expressions, unless TOP or OFFSET is also specified."))
	}
	columns := slices.Clone(q.columns)
	for i, name := range names {
		columns[i].Name = name.Value
	}
	lacks(slices.ContainsFunc(columns, func(c Column) bool { return c.Name == "" }), "No column name was specified for a column of "+alias)
	return sc.addRows(alias, columns, q.run)
}

func (sc *scope) tableReference(reference ast.TableReference) loop {
	switch n := reference.(type) {
	case *ast.NamedTableReference:
		return sc.named(n).scan
	case *ast.VariableTableReference:
		return sc.addTable(sc.tableVariable(n), nameOf(n.Alias), readUncommitted).scan
	case *ast.QueryDerivedTable:
		return sc.addQuery(nameOf(n.Alias), n.Columns, sc.query(n.QueryExpression)).scan
	case *ast.InlineDerivedTable:
		return sc.addQuery(nameOf(n.Alias), n.Columns, union(each(n.RowValues, sc.rowQuery))).scan
	case *ast.SchemaObjectFunctionTableReference:
		name := sc.objectName(n.SchemaObject)
		return sc.addQuery(cmp.Or(nameOf(n.Alias), name.name), n.Columns, sc.tableFunction(name, each(n.Parameters, sc.scalar))).scan
	case *ast.GlobalFunctionTableReference:
		name := sc.objectNameOf([]string{n.Name.Value})
		return sc.addQuery(cmp.Or(nameOf(n.Alias), name.name), n.Columns, sc.tableFunction(name, each(n.Parameters, sc.scalar))).scan
	case *ast.JoinParenthesisTableReference:
		return sc.tableReference(n.Join)
	case *ast.QualifiedJoin:
		lacks(n.QualifiedJoinType != "Inner" && n.QualifiedJoinType != "LeftOuter", n.QualifiedJoinType+" joins")
		return sc.join(sc.tableReference(n.FirstTableReference), n.SecondTableReference, n.SearchCondition, n.QualifiedJoinType == "LeftOuter")
	case *ast.UnqualifiedJoin:
		return sc.join(sc.tableReference(n.FirstTableReference), n.SecondTableReference, nil, n.UnqualifiedJoinType == "OuterApply")
	}
	panic(unknownNode(reference))
}

func (s *Session) tableVariable(n *ast.VariableTableReference) *table {
	t := s.tableVariables[lower(n.Variable.Name)]
	lacks(t == nil, "the undeclared table "+n.Variable.Name)
	return t
}

func (sc *scope) named(n *ast.NamedTableReference) *source {
	name := sc.objectName(n.SchemaObject)
	alias := cmp.Or(nameOf(n.Alias), name.name)
	for at := sc; at != nil; at = at.outer {
		if cte := at.ctes[lower(name.written)]; cte != nil {
			return sc.addQuery(alias, cte.Columns, at.query(cte.QueryExpression))
		}
	}
	if result := sc.view(name); result != nil {
		return sc.addResult(alias, result)
	}
	t := name.table()
	sc.demandOn(t, "select")
	sc.access(t.db)
	level := sc.level()
	for _, h := range n.TableHints {
		hint, ok := h.(*ast.TableHint)
		lacks(!ok, "this table hint")
		switch kind := lower(hint.HintKind); {
		case sc.replica || kind == "forceseek" || kind == "rowlock":
		case kind == "nolock" || kind == "readuncommitted":
			level = readUncommitted
		case kind == "readcommitted":
			level = readCommitted
		case kind == "readcommittedlock":
			level = readCommittedLock
		case kind == "holdlock" || kind == "serializable":
			level = serializable
			t.awaitWriters(sc.tx)
			t.share(sc.tx, level)
		case kind == "tablock":
			t.awaitWriters(sc.tx)
		case kind == "tablockx":
			t.lockExclusively(sc.tx)
		default:
			panic(unknown("the hint %s", kind))
		}
	}
	return sc.addTable(t, alias, level)
}

func (sc *scope) join(left loop, second ast.TableReference, on ast.BooleanExpression, outer bool) loop {
	first := len(sc.from)
	right := sc.tableReference(second)
	joined := slices.Clone(sc.from[first:])
	if on != nil {
		right = restrict(right, sc.predicate(on), joined)
	}
	return func(yield func() bool) bool {
		return left(func() bool {
			matched := false
			if !right(func() bool { matched = true; return yield() }) {
				return false
			}
			if matched || !outer {
				return true
			}
			for _, src := range joined {
				src.row = nil
			}
			return yield()
		})
	}
}

func (sc *scope) filtered(rows loop, where *ast.WhereClause) loop {
	if where == nil {
		return rows
	}
	return restrict(rows, sc.predicate(where.SearchCondition), sc.from)
}

func restrict(rows loop, p predicate, sources []*source) loop {
	for _, b := range p.bounds {
		if slices.Contains(sources, b.source) {
			b.source.bounds = append(b.source.bounds, b)
		}
	}
	return func(yield func() bool) bool {
		return rows(func() bool { return p.test() != yes || yield() })
	}
}

func (sc *scope) resolve(parts []string) expr {
	name, qualifier := parts[len(parts)-1], ""
	if len(parts) > 1 {
		qualifier = parts[len(parts)-2]
	}
	for at := sc; at != nil; at = at.outer {
		var found []place
		for _, src := range at.from {
			for i, c := range src.columns {
				if strings.EqualFold(c.Name, name) && (qualifier == "" || strings.EqualFold(qualifier, src.alias)) {
					found = append(found, place{src, i})
				}
			}
		}
		lacks(len(found) > 1, "Ambiguous column name "+name)
		if len(found) == 1 {
			return at.read(found[0])
		}
	}
	for at := sc; at != nil; at = at.outer {
		// A table can lose a column while a client uses it; the catalog cannot.
		if slices.ContainsFunc(at.from, func(src *source) bool { return src.isTable }) {
			panic(fail(207, "Invalid column name '%s'.", name))
		}
	}
	panic(unknown("the column %s", strings.Join(parts, ".")))
}

func (sc *scope) read(p place) expr {
	sc.latestUsed, sc.loose = max(sc.latestUsed, p.source.number), append(sc.loose, p)
	return expr{Type: p.source.columns[p.column].Type, place: p, value: func() any {
		if p.source.row == nil {
			return nil
		}
		return p.source.row[p.column]
	}}
}
