package engine

import (
	"slices"

	"github.com/sqlc-dev/teesql/ast"

	"github.com/spoorcdc/spoor/compat-tests/internal/tds/sqltype"
)

type aggregate struct {
	name     string
	argument expr
	distinct bool
	result   any // for the current group
}

var aggregateNames = []string{"count", "count_big", "min", "max", "sum"}

func (sc *scope) aggregate(name string, n *ast.FunctionCall) expr {
	a := &aggregate{name: name, argument: constant(intType, int64(1)), distinct: n.UniqueRowFilter == "Distinct"}
	if c, ok := n.Parameters[0].(*ast.ColumnReferenceExpression); !ok || c.ColumnType != "Wildcard" {
		loose := len(sc.loose)
		a.argument = sc.scalar(n.Parameters[0])
		sc.loose = sc.loose[:loose]
	}
	sc.aggregates = append(sc.aggregates, a)
	e := expr{Type: a.argument.Type, value: func() any { return a.result }}
	switch {
	case name == "count_big":
		e.Type = bigintType
	case name == "count":
		e.Type = intType
	case e.Kind == sqltype.Bit:
		panic(unknown("Operand data type bit is invalid for %s operator.", name))
	case name == "sum":
		e.Type = sqltype.Common(e.Type, intType)
	}
	return e
}

func (a *aggregate) over(rows [][]any, column int) any {
	var list [][]any
	for _, r := range rows {
		if r[column] != nil {
			list = append(list, r[column:])
		}
	}
	columns := []Column{{Type: a.argument.Type}}
	if a.distinct {
		list = distinct(list, columns)
	}
	keys := allKeys(columns)
	order := func(x, y []any) int { return compareRows(keys, x, y) }
	switch {
	case a.name == "count" || a.name == "count_big":
		return int64(len(list))
	case len(list) == 0:
		return nil
	case a.name == "min":
		return slices.MinFunc(list, order)[0]
	case a.name == "max":
		return slices.MaxFunc(list, order)[0]
	}
	sum := list[0][0]
	for _, r := range list[1:] {
		sum = calculate("Add", sum, r[0])
	}
	return sum
}

// A position is the current row of each source.
type position [][]any

func (sc *scope) position() position {
	return each(sc.from, func(src *source) []any { return src.row })
}

func (sc *scope) restore(p position) {
	for i, r := range p {
		sc.from[i].row = r
	}
}

// grouped turns a loop over rows into one over groups, if the query has any.
func (sc *scope) grouped(rows loop, n *ast.QuerySpecification) (loop, bool) {
	having := predicate{test: func() truth { return yes }}
	if n.HavingClause != nil {
		having = sc.predicate(n.HavingClause.SearchCondition)
	}
	if n.GroupByClause == nil && sc.aggregates == nil {
		return rows, false
	}
	used := sc.loose
	sc.loose = nil
	var list []expr
	if n.GroupByClause != nil {
		list = each(n.GroupByClause.GroupingSpecifications, func(g ast.GroupingSpecification) expr {
			return sc.scalar(g.(*ast.ExpressionGroupingSpecification).Expression)
		})
	}
	for _, p := range used {
		lacks(!slices.Contains(sc.loose, p), "Column "+p.source.columns[p.column].Name+" is not contained in either an aggregate function or the GROUP BY clause.")
	}
	keys := allKeys(each(list, func(e expr) Column { return Column{Type: e.Type} }))
	for _, a := range sc.aggregates {
		list = append(list, a.argument)
	}
	firstIsEnough := false
	if len(list) == 1 && keys == nil {
		a := sc.aggregates[0]
		firstIsEnough = (a.name == "min" || a.name == "max") && sc.scanBy(a.argument, a.name == "max")
	}
	return func(yield func() bool) bool {
		var all [][]any
		rows(func() bool {
			all = append(all, append(values(list), sc.position()))
			return !firstIsEnough
		})
		sortRows(all, keys)
		for first := keys == nil; first || len(all) > 0; first = false {
			size := 0
			for size < len(all) && compareRows(keys, all[0], all[size]) == 0 {
				size++
			}
			if size > 0 {
				sc.restore(all[0][len(list)].(position))
			}
			for i, a := range sc.aggregates {
				a.result = a.over(all[:size], len(keys)+i)
			}
			if all = all[size:]; having.test() == yes && !yield() {
				return false
			}
		}
		return true
	}, true
}

// A window is a call of ROW_NUMBER.
type window struct {
	list       []expr // the partition's keys, and then those of the order
	keys       []sortKey
	partitions int
	number     int64
}

func (sc *scope) window(name string, over *ast.OverClause) expr {
	lacks(name != "row_number", name+" with OVER")
	w := &window{list: each(over.Partitions, sc.scalar), partitions: len(over.Partitions)}
	w.keys = allKeys(each(w.list, func(e expr) Column { return Column{Type: e.Type} }))
	w.keys = append(w.keys, sortKeys(over.OrderByClause, nil, func(node ast.ScalarExpression) (int, sqltype.Type) {
		w.list = append(w.list, sc.scalar(node))
		return len(w.list) - 1, w.list[len(w.list)-1].Type
	})...)
	sc.windows = append(sc.windows, w)
	return expr{Type: bigintType, value: func() any { return w.number }}
}

func (sc *scope) numbered(rows loop) loop {
	if sc.windows == nil {
		return rows
	}
	lacks(len(sc.windows) > 1 || sc.aggregates != nil, "ROW_NUMBER beside another or an aggregate")
	w := sc.windows[0]
	return func(yield func() bool) bool {
		var all [][]any
		rows(func() bool {
			all = append(all, append(values(w.list), sc.position()))
			return true
		})
		sortRows(all, w.keys)
		for i, r := range all {
			if i == 0 || compareRows(w.keys[:w.partitions], all[i-1], r) != 0 {
				w.number = 0
			}
			w.number++
			if sc.restore(r[len(w.list)].(position)); !yield() {
				return false
			}
		}
		return true
	}
}
