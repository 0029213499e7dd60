package engine

import (
	"regexp"
	"slices"
	"strings"

	"github.com/sqlc-dev/teesql/ast"

	"github.com/spoorcdc/spoor/compat-tests/internal/tds/sqltype"
)

// A truth is ordered so that AND is the least of two, and OR the greatest.
type truth int

const no, maybe, yes truth = -1, 0, 1

func truthOf(b bool) truth {
	if b {
		return yes
	}
	return no
}

type predicate struct {
	test   func() truth
	bounds []bound // hold wherever the predicate does
}

// A bound says that comparing a column with a limit gives from least to most.
type bound struct {
	place
	limit       expr
	least, most int
}

var comparisons = map[string][2]int{
	"Equals": {0, 0}, "LessThan": {-1, -1}, "LessThanOrEqualTo": {-1, 0}, "GreaterThan": {1, 1}, "GreaterThanOrEqualTo": {0, 1},
}

func (sc *scope) predicate(node ast.BooleanExpression) predicate {
	switch n := node.(type) {
	case *ast.BooleanParenthesisExpression:
		return sc.predicate(n.Expression)
	case *ast.BooleanNotExpression:
		return sc.predicate(n.Expression).negatedIf(true)
	case *ast.BooleanBinaryExpression:
		a, b := sc.predicate(n.FirstExpression), sc.predicate(n.SecondExpression)
		if n.BinaryExpressionType == "And" {
			return a.and(b)
		}
		return a.or(b)
	case *ast.BooleanComparisonExpression:
		if strings.HasPrefix(n.ComparisonType, "NotEqualTo") {
			return sc.comparison("Equals", n.FirstExpression, n.SecondExpression).negatedIf(true)
		}
		return sc.comparison(n.ComparisonType, n.FirstExpression, n.SecondExpression)
	case *ast.BooleanTernaryExpression:
		return sc.comparison("GreaterThanOrEqualTo", n.FirstExpression, n.SecondExpression).
			and(sc.comparison("LessThanOrEqualTo", n.FirstExpression, n.ThirdExpression)).negatedIf(n.TernaryExpressionType == "NotBetween")
	case *ast.BooleanIsNullExpression:
		e := sc.scalar(n.Expression)
		return predicate{test: func() truth { return truthOf(e.value() == nil) }}.negatedIf(n.IsNot)
	case *ast.BooleanInExpression:
		return sc.in(n).negatedIf(n.NotDefined)
	case *ast.BooleanLikeExpression:
		return sc.like(n).negatedIf(n.NotDefined)
	case *ast.ExistsPredicate:
		q := sc.query(n.Subquery)
		return predicate{test: func() truth { return truthOf(len(q.run()) > 0) }}
	}
	panic(unknownNode(node))
}

func (p predicate) negatedIf(negate bool) predicate {
	if !negate {
		return p
	}
	return predicate{test: func() truth { return -p.test() }}
}

func (p predicate) and(q predicate) predicate {
	return predicate{bounds: slices.Concat(p.bounds, q.bounds), test: func() truth {
		if first := p.test(); first != no {
			return min(first, q.test())
		}
		return no
	}}
}

func (p predicate) or(q predicate) predicate {
	return p.negatedIf(true).and(q.negatedIf(true)).negatedIf(true)
}

// tracked compiles an expression, and tells the innermost source that it reads.
func (sc *scope) tracked(node ast.ScalarExpression) (expr, int) {
	before := sc.latestUsed
	sc.latestUsed = 0
	e, latest := sc.scalar(node), sc.latestUsed
	sc.latestUsed = max(before, latest)
	return e, latest
}

func (sc *scope) comparison(operator string, left, right ast.ScalarExpression) predicate {
	span, ok := comparisons[operator]
	lacks(!ok, operator)
	a, latestA := sc.tracked(left)
	b, latestB := sc.tracked(right)
	p, common := compare(a, b, span), sqltype.Common(a.Type, b.Type)
	keepsOrder := func(e expr) bool { return e.IsString() == common.IsString() && e.Collation == common.Collation }
	if a.source != nil && a.source.number > latestB && keepsOrder(a) {
		p.bounds = append(p.bounds, bound{a.place, b.as(common), span[0], span[1]})
	}
	if b.source != nil && b.source.number > latestA && keepsOrder(b) {
		p.bounds = append(p.bounds, bound{b.place, a.as(common), -span[1], -span[0]})
	}
	return p
}

func mustCompare(t sqltype.Type) {
	if t.IsOldLOB() || t.Kind == sqltype.XML || t.Kind >= sqltype.Geometry {
		panic(fail(306, "The %s data type cannot be compared or sorted.", t.Name()))
	}
}

func compare(a, b expr, span [2]int) predicate {
	common := sqltype.Common(a.Type, b.Type)
	mustCompare(common)
	a, b = a.as(common), b.as(common)
	return predicate{test: func() truth {
		x, y := a.value(), b.value()
		if x == nil || y == nil {
			return maybe
		}
		c := sqltype.Compare(common, x, y)
		return truthOf(c >= span[0] && c <= span[1])
	}}
}

func (sc *scope) in(n *ast.BooleanInExpression) predicate {
	e := sc.scalar(n.Expression)
	if n.Subquery == nil {
		p := predicate{test: func() truth { return no }}
		for _, candidate := range n.Values {
			p = p.or(compare(e, sc.scalar(candidate), comparisons["Equals"]))
		}
		return p
	}
	q := sc.query(n.Subquery)
	var candidate []any
	equals := compare(e, expr{Type: q.columns[0].Type, value: func() any { return candidate[0] }}, comparisons["Equals"])
	return predicate{test: func() truth {
		best := no
		for _, candidate = range q.run() {
			best = max(best, equals.test())
		}
		return best
	}}
}

func (sc *scope) like(n *ast.BooleanLikeExpression) predicate {
	text, pattern, escape := sc.scalar(n.FirstExpression), sc.scalar(n.SecondExpression).as(textType), ""
	if n.EscapeExpression != nil {
		escape = sc.scalar(n.EscapeExpression).value().(string)
	}
	collation, text := text.Type, text.as(textType)
	return predicate{test: func() truth {
		s, p := text.value(), pattern.value()
		if s == nil || p == nil {
			return maybe
		}
		return truthOf(likeExpression(collation.Fold(p.(string)), escape).MatchString(collation.Fold(s.(string))))
	}}
}

func likeExpression(pattern, escape string) *regexp.Regexp {
	expression, escaped, inSet := "(?s)^", false, false
	for _, r := range pattern {
		switch c := string(r); {
		case escaped:
			expression, escaped = expression+regexp.QuoteMeta(c), false
		case c == escape:
			escaped = true
		case inSet && (c == "^" || c == "]"), !inSet && c == "[":
			expression, inSet = expression+c, c != "]"
		case !inSet && c == "%":
			expression += ".*"
		case !inSet && c == "_":
			expression += "."
		default:
			expression += regexp.QuoteMeta(c)
		}
	}
	return regexp.MustCompile(expression + " *$")
}
