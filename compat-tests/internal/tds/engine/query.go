package engine

import (
	"math"
	"slices"
	"strings"

	"github.com/sqlc-dev/teesql/ast"

	"github.com/spoorcdc/spoor/compat-tests/internal/tds/sqltype"
)

// A query is compiled, and can run many times.
type query struct {
	columns   []Column
	run       func() [][]any
	assigns   bool // it sets variables, and gives the client nothing
	unbounded bool // it has ORDER BY without TOP
}

func (sc *scope) query(node ast.QueryExpression) query {
	switch n := node.(type) {
	case *ast.QuerySpecification:
		return sc.inner().specification(n)
	case *ast.QueryParenthesisExpression:
		return sc.query(n.QueryExpression)
	case *ast.BinaryQueryExpression:
		return sc.setOperation(n)
	}
	panic(unknownNode(node))
}

func (sc *scope) setOperation(n *ast.BinaryQueryExpression) query {
	lacks(n.BinaryQueryExpressionType != "Union", n.BinaryQueryExpressionType)
	q := union([]query{sc.query(n.FirstQueryExpression), sc.query(n.SecondQueryExpression)})
	var keys []sortKey
	if n.OrderByClause != nil {
		keys, q.unbounded = sortKeys(n.OrderByClause, q.columns, func(ast.ScalarExpression) (int, sqltype.Type) {
			panic(unknown("ORDER BY items must appear in the select list if the statement contains a UNION operator."))
		}), true
	}
	all := q.run
	q.run = func() [][]any {
		rows := all()
		if !n.All {
			rows = distinct(rows, q.columns)
		}
		sortRows(rows, keys)
		return rows
	}
	return q
}

func union(parts []query) query {
	columns := slices.Clone(parts[0].columns)
	for _, part := range parts {
		lacks(len(part.columns) != len(columns), "All queries combined using a UNION must have an equal number of expressions.")
		lacks(part.unbounded, "ORDER BY before UNION")
		for i, c := range part.columns {
			columns[i].Type = sqltype.Common(columns[i].Type, c.Type)
		}
	}
	return query{columns: columns, run: func() (rows [][]any) {
		for _, part := range parts {
			for _, r := range part.run() {
				for i, c := range part.columns {
					r[i] = sqltype.Convert(r[i], c.Type, columns[i].Type)
				}
				rows = append(rows, r)
			}
		}
		return rows
	}}
}

func (sc *scope) rowQuery(n *ast.RowValue) query {
	list := each(n.ColumnValues, sc.scalar)
	return query{columns: each(list, func(e expr) Column { return Column{Type: e.Type} }), run: func() [][]any { return [][]any{values(list)} }}
}

func values(list []expr) []any { return each(list, func(e expr) any { return e.value() }) }

// A selection is the select list, followed by what ORDER BY adds to it.
type selection struct {
	columns   []Column
	list      []expr
	variables []*Parameter
}

func (sc *scope) selection(elements []ast.SelectElement) (s selection) {
	add := func(name string, e expr) {
		s.columns, s.list = append(s.columns, Column{name, e.Type}), append(s.list, e)
	}
	for _, element := range elements {
		switch n := element.(type) {
		case *ast.SelectScalarExpression:
			name := ""
			if n.ColumnName != nil {
				name = n.ColumnName.Value
			} else if c, ok := n.Expression.(*ast.ColumnReferenceExpression); ok {
				name = lastName(c)
			}
			add(name, sc.scalar(n.Expression))
		case *ast.SelectStarExpression:
			before := len(s.list)
			for _, src := range sc.from {
				for i, c := range src.columns {
					if c.Name != "" && (n.Qualifier == nil || strings.EqualFold(n.Qualifier.Identifiers[len(n.Qualifier.Identifiers)-1].Value, src.alias)) {
						add(c.Name, sc.read(place{src, i}))
					}
				}
			}
			lacks(len(s.list) == before, "a * that matches no table")
		case *ast.SelectSetVariable:
			v := sc.variable(n.Variable.Name)
			s.variables = append(s.variables, v)
			add("", sc.assignment(n.AssignmentKind, n.Variable, n.Expression).as(v.Type))
		default:
			panic(unknownNode(element))
		}
	}
	return s
}

func (sc *scope) specification(n *ast.QuerySpecification) query {
	lacks(n.ForClause != nil || n.WindowClause != nil, "FOR or WINDOW")
	rows := loop(func(yield func() bool) bool { return yield() })
	if n.FromClause != nil {
		for _, reference := range n.FromClause.TableReferences {
			rows = sc.join(rows, reference, nil, false)
		}
	}
	rows = sc.filtered(rows, n.WhereClause)
	lacks(len(sc.aggregates)+len(sc.windows) > 0, "an aggregate in WHERE")
	sc.loose = nil
	s := sc.selection(n.SelectElements)
	keys := sortKeys(n.OrderByClause, s.columns, func(node ast.ScalarExpression) (int, sqltype.Type) {
		s.list = append(s.list, sc.scalar(node))
		return len(s.list) - 1, s.list[len(s.list)-1].Type
	})
	rows, grouped := sc.grouped(rows, n)
	rows = sc.numbered(rows)
	limit, skip := sc.limit(n.TopRowFilter), func() int64 { return 0 }
	if o := n.OffsetClause; o != nil {
		if skip = sc.count(o.OffsetExpression); o.FetchExpression != nil {
			limit = sc.count(o.FetchExpression)
		}
	}

	// If the rows come sorted by the first key, no later one can be among the top.
	isDistinct := n.UniqueRowFilter == "Distinct"
	stopsEarly := !isDistinct && !grouped && len(sc.windows) == 0 && (keys == nil || sc.scanBy(s.list[keys[0].column], keys[0].descending))
	q := query{columns: s.columns, assigns: s.variables != nil, unbounded: keys != nil && n.TopRowFilter == nil && n.OffsetClause == nil}
	q.run = func() (result [][]any) {
		first, most := skip(), limit()
		if most == 0 {
			return nil
		}
		rows(func() bool {
			r := values(s.list)
			if stopsEarly && int64(len(result))-first >= most && (keys == nil || compareRows(keys[:1], r, result[len(result)-1]) != 0) {
				return false
			}
			result = append(result, r)
			return true
		})
		if isDistinct {
			result = distinct(result, s.columns)
		}
		sortRows(result, keys)
		result = result[min(first, int64(len(result))):]
		result = each(result[:min(most, int64(len(result)))], func(r []any) []any { return r[:len(s.columns)] })
		for i := 0; i < len(s.variables) && len(result) > 0; i++ {
			s.variables[i].Value = result[len(result)-1][i]
		}
		return result
	}
	return q
}

// scanBy has the outermost loop run in the order of e, if it can.
func (sc *scope) scanBy(e expr, descending bool) bool {
	if len(sc.from) == 0 || len(sc.from[0].order) == 0 || e.place != (place{sc.from[0], sc.from[0].order[0]}) {
		return false
	}
	sc.from[0].backward = descending
	return true
}

func (sc *scope) limit(top *ast.TopRowFilter) func() int64 {
	if top == nil {
		return func() int64 { return math.MaxInt64 }
	}
	lacks(top.Percent || top.WithTies, "PERCENT or WITH TIES")
	return sc.count(top.Expression)
}

func (sc *scope) count(node ast.ScalarExpression) func() int64 {
	e := sc.scalar(node).as(bigintType)
	return func() int64 {
		n, ok := e.value().(int64)
		if !ok || n < 0 {
			panic(fail(1014, "A TOP or FETCH clause contains an invalid value."))
		}
		return n
	}
}

type sortKey struct {
	column     int
	typ        sqltype.Type
	descending bool
}

// sortKeys finds each key among the columns, by name or by number, or else has it added.
func sortKeys(clause *ast.OrderByClause, columns []Column, add func(ast.ScalarExpression) (int, sqltype.Type)) []sortKey {
	if clause == nil {
		return nil
	}
	return each(clause.OrderByElements, func(e *ast.ExpressionWithSortOrder) sortKey {
		key := sortKey{column: -1, descending: e.SortOrder == "Descending"}
		switch n := e.Expression.(type) {
		case *ast.IntegerLiteral:
			key.column = int(literal(n).value().(int64)) - 1
		case *ast.ColumnReferenceExpression:
			if len(n.MultiPartIdentifier.Identifiers) == 1 {
				key.column = slices.IndexFunc(columns, func(c Column) bool { return strings.EqualFold(c.Name, lastName(n)) })
			}
		}
		if key.column >= 0 {
			key.typ = columns[key.column].Type
		} else {
			key.column, key.typ = add(e.Expression)
		}
		mustCompare(key.typ)
		return key
	})
}

func allKeys(columns []Column) (keys []sortKey) {
	for i, c := range columns {
		keys = append(keys, sortKey{column: i, typ: c.Type})
	}
	return keys
}

func compareRows(keys []sortKey, a, b []any) int {
	for _, k := range keys {
		if c := sqltype.Compare(k.typ, a[k.column], b[k.column]); c != 0 && k.descending {
			return -c
		} else if c != 0 {
			return c
		}
	}
	return 0
}

func sortRows(rows [][]any, keys []sortKey) {
	if keys != nil {
		slices.SortStableFunc(rows, func(a, b []any) int { return compareRows(keys, a, b) })
	}
}

func distinct(rows [][]any, columns []Column) [][]any {
	keys := allKeys(columns)
	sortRows(rows, keys)
	return slices.CompactFunc(rows, func(a, b []any) bool { return compareRows(keys, a, b) == 0 })
}
