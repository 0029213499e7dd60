package engine

import (
	"encoding/hex"
	"slices"
	"strconv"
	"strings"

	"github.com/shopspring/decimal"
	"github.com/sqlc-dev/teesql/ast"

	"github.com/spoorcdc/spoor/compat-tests/internal/tds/sqltype"
)

var (
	bitType      = sqltype.Of(sqltype.Bit)
	intType      = sqltype.Of(sqltype.Int)
	bigintType   = sqltype.Of(sqltype.BigInt)
	nameType     = sqltype.Named("sysname")
	textType     = sqltype.Of(sqltype.NVarChar, sqltype.Max)
	bytesType    = sqltype.Of(sqltype.VarBinary, sqltype.Max)
	lsnType      = sqltype.Of(sqltype.Binary, 10)
	dateTimeType = sqltype.Of(sqltype.DateTime)
	zonedType    = sqltype.Of(sqltype.DateTimeOffset)
)

// An expr is a compiled expression.
type expr struct {
	sqltype.Type
	value func() any
	place // if it is just a column
}

func constant(t sqltype.Type, v any) expr { return expr{Type: t, value: func() any { return v }} }

func (e expr) as(t sqltype.Type) expr {
	if e.Type == t {
		return e
	}
	return expr{Type: t, value: func() any { return sqltype.Convert(e.value(), e.Type, t) }}
}

// cast keeps the collation of a string that stays one, and so its code page.
func (e expr) cast(t sqltype.Type) expr {
	if e.IsString() && t.IsString() {
		t.Collation = e.Collation
	}
	return e.as(t)
}

func (e expr) collated(name *ast.Identifier) expr {
	if name == nil || strings.EqualFold(name.Value, "database_default") {
		return e
	}
	t := e.Type
	t.Collation = name.Value
	return e.as(t)
}

func (sc *scope) integer(node ast.ScalarExpression) int64 {
	return sc.scalar(node).as(bigintType).value().(int64)
}

func (sc *scope) scalar(node ast.ScalarExpression) expr {
	switch n := node.(type) {
	case *ast.ParenthesisExpression:
		return sc.scalar(n.Expression)
	case *ast.ColumnReferenceExpression:
		lacks(n.MultiPartIdentifier == nil, n.ColumnType)
		return sc.resolve(each(n.MultiPartIdentifier.Identifiers, nameOf)).collated(n.Collation)
	case *ast.VariableReference:
		v := sc.variable(n.Name)
		return expr{Type: v.Type, value: func() any { return v.Value }}
	case *ast.GlobalVariableExpression:
		return sc.builtin(lower(n.Name), sc.db, nil)
	case *ast.ParameterlessCall:
		return sc.builtin(lower(n.ParameterlessCallType), sc.db, nil)
	case *ast.FunctionCall:
		return sc.function(n).collated(n.Collation)
	case *ast.LeftFunctionCall:
		return sc.builtin("left", sc.db, each(n.Parameters, sc.scalar))
	case *ast.UnaryExpression:
		lacks(n.UnaryExpressionType != "Negative", n.UnaryExpressionType)
		e := sc.scalar(n.Expression)
		return arithmetic("Subtract", constant(sqltype.Of(sqltype.TinyInt), int64(0)), e).as(e.Type)
	case *ast.BinaryExpression:
		return arithmetic(n.BinaryExpressionType, sc.scalar(n.FirstExpression), sc.scalar(n.SecondExpression))
	case *ast.CastCall:
		return sc.scalar(n.Parameter).cast(typeOf(n.DataType, 30)).collated(n.Collation)
	case *ast.ParseCall:
		return sc.scalar(n.StringValue).as(typeOf(n.DataType, 30))
	case *ast.ConvertCall:
		lacks(n.Style != nil, "a style in CONVERT")
		return sc.scalar(n.Parameter).cast(typeOf(n.DataType, 30)).collated(n.Collation)
	case *ast.CoalesceExpression:
		return coalesce(each(n.Expressions, sc.scalar))
	case *ast.NullIfExpression:
		return choose([]predicate{sc.comparison("Equals", n.FirstExpression, n.SecondExpression)}, []expr{null, sc.scalar(n.FirstExpression)})
	case *ast.IIfCall:
		return choose([]predicate{sc.predicate(n.Predicate)}, []expr{sc.scalar(n.ThenExpression), sc.scalar(n.ElseExpression)})
	case *ast.SearchedCaseExpression:
		return choose(each(n.WhenClauses, func(w *ast.SearchedWhenClause) predicate { return sc.predicate(w.WhenExpression) }),
			append(each(n.WhenClauses, func(w *ast.SearchedWhenClause) expr { return sc.scalar(w.ThenExpression) }), sc.orNull(n.ElseExpression)))
	case *ast.SimpleCaseExpression:
		return choose(each(n.WhenClauses, func(w *ast.SimpleWhenClause) predicate {
			return sc.comparison("Equals", n.InputExpression, w.WhenExpression)
		}),
			append(each(n.WhenClauses, func(w *ast.SimpleWhenClause) expr { return sc.scalar(w.ThenExpression) }), sc.orNull(n.ElseExpression)))
	case *ast.ScalarSubquery:
		return single(sc.query(n.QueryExpression))
	}
	return literal(node)
}

var null = constant(sqltype.Of(sqltype.Null), nil)

func (sc *scope) orNull(node ast.ScalarExpression) expr {
	if node == nil {
		return null
	}
	return sc.scalar(node)
}

// assignment returns what = or an operator like += gives its target.
func (sc *scope) assignment(kind string, target, value ast.ScalarExpression) expr {
	if operator := strings.TrimSuffix(kind, "Equals"); operator != "" {
		return arithmetic(operator, sc.scalar(target), sc.scalar(value))
	}
	return sc.scalar(value)
}

func single(q query) expr {
	lacks(len(q.columns) != 1 || q.unbounded, "a subquery with several columns, or with ORDER BY and no TOP")
	return expr{Type: q.columns[0].Type, value: func() any {
		rows := q.run()
		if len(rows) > 1 {
			panic(fail(512, "Subquery returned more than 1 value."))
		}
		return append(rows, []any{nil})[0][0]
	}}
}

// choose gives the result of the first condition that holds, or else the last result.
func choose(conditions []predicate, results []expr) expr {
	t := null.Type
	for _, r := range results {
		t = sqltype.Common(t, r.Type)
	}
	return expr{Type: t, value: func() any {
		i := slices.IndexFunc(conditions, func(p predicate) bool { return p.test() == yes })
		return results[(i+len(results))%len(results)].as(t).value()
	}}
}

func coalesce(list []expr) expr {
	return choose(each(list, func(e expr) predicate {
		return predicate{test: func() truth { return truthOf(e.value() != nil) }}
	}), list)
}

func sized(kind sqltype.Kind, length int) sqltype.Type {
	if t := sqltype.Of(kind, max(1, length)); t.Size() <= 8000 {
		return t
	}
	return sqltype.Of(kind, sqltype.Max)
}

func literal(node ast.ScalarExpression) expr {
	switch n := node.(type) {
	case *ast.NullLiteral:
		return null
	case *ast.IntegerLiteral:
		return constant(intType, sqltype.Convert(n.Value, textType, intType))
	case *ast.NumericLiteral:
		whole, fraction, _ := strings.Cut(n.Value, ".")
		return constant(sqltype.Of(sqltype.Numeric, max(1, len(strings.TrimLeft(whole, "0"))+len(fraction)), len(fraction)), decimal.RequireFromString(n.Value))
	case *ast.RealLiteral:
		f, err := strconv.ParseFloat(n.Value, 64)
		lacks(err != nil, "the number "+n.Value)
		return constant(sqltype.Of(sqltype.Float), f)
	case *ast.StringLiteral:
		if n.IsNational {
			return constant(sized(sqltype.NVarChar, len(sqltype.UTF16(n.Value))/2), n.Value)
		}
		t := sized(sqltype.VarChar, len([]rune(n.Value)))
		return constant(t, sqltype.Convert(n.Value, textType, t))
	case *ast.BinaryLiteral:
		digits := n.Value[2:]
		data, err := hex.DecodeString(strings.Repeat("0", len(digits)%2) + digits)
		lacks(err != nil, "the bytes "+n.Value)
		return constant(sized(sqltype.VarBinary, len(data)), append([]byte{}, data...))
	}
	panic(unknownNode(node))
}

func arithmetic(operator string, a, b expr) expr {
	t := sqltype.Common(a.Type, b.Type)
	operands := t
	switch {
	case t.IsSized() && t.Length != sqltype.Max:
		t = sqltype.Of(t.Kind+t.Kind%2, a.Length+b.Length)
		t.Length = min(t.Length, 8000*t.Length/max(1, t.Size()))
		operands = t
	case t.Kind == sqltype.Numeric || t.Kind == sqltype.Decimal:
		scale := map[string]int{"Multiply": a.Scale + b.Scale, "Divide": max(6, a.Scale+b.Precision+1)}[operator]
		t = sqltype.Of(t.Kind, min(38, a.Precision+b.Precision+scale+1), min(38, max(t.Scale, scale)))
	}
	a, b = a.as(operands), b.as(operands)
	return expr{Type: t, value: func() any {
		x, y := a.value(), b.value()
		if x == nil || y == nil {
			return nil
		}
		// From a type that is never t, so that the range is checked.
		return sqltype.Convert(calculate(operator, x, y), null.Type, t)
	}}
}

func calculate(operator string, a, b any) any {
	switch x := a.(type) {
	case string:
		lacks(operator != "Add", operator+" of strings")
		return x + b.(string)
	case []byte:
		lacks(operator != "Add", operator+" of bytes")
		return append(slices.Clip(x), b.([]byte)...)
	case float64:
		return calculate(operator, decimal.NewFromFloat(x), decimal.NewFromFloat(b.(float64))).(decimal.Decimal).InexactFloat64()
	case int64:
		if operator == "BitwiseAnd" {
			return x & b.(int64)
		}
		return sqltype.Convert(calculate(operator, decimal.NewFromInt(x), decimal.NewFromInt(b.(int64))), null.Type, bigintType)
	case decimal.Decimal:
		y := b.(decimal.Decimal)
		switch {
		case operator == "Add":
			return x.Add(y)
		case operator == "Subtract":
			return x.Sub(y)
		case operator == "Multiply":
			return x.Mul(y)
		case y.IsZero():
			panic(fail(8134, "Divide by zero error encountered."))
		case operator == "Divide":
			return x.DivRound(y, 38)
		case operator == "Modulo":
			return x.Mod(y)
		}
	}
	panic(unknown("%s of %T", operator, a))
}
