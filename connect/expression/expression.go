// Package expression evaluates expressions of the language expr on records.
//
// An expression has the variables that Debezium gives a script: key, value,
// topic, header, keySchema and valueSchema. It is compiled for each shape, with
// every path such as value.after.price turned into a read of that slot, so that
// only what it names is taken out of a record. A [Formula] has the columns of a row
// as its variables instead.
//
// This package is not for users, and may change in any release.
package expression

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/vm"

	"github.com/spoorcdc/spoor/envelope"
)

// An Expression has been checked as far as it can be without a shape. It is
// safe for concurrent use.
type Expression struct{ source string }

// variables is there for its names and types.
type variables struct {
	Key         any            `expr:"key"`
	Value       any            `expr:"value"`
	Topic       string         `expr:"topic"`
	Header      map[string]any `expr:"header"`
	KeySchema   map[string]any `expr:"keySchema"`
	ValueSchema map[string]any `expr:"valueSchema"`
	Null        any            `expr:"null"` // so that Groovy's and JavaScript's spelling works
}

// Parse checks the syntax and the names of variables and functions.
func Parse(source string) (*Expression, error) {
	var foreign foreignSyntax
	_, err := expr.Compile(source, expr.Env(variables{}), expr.Patch(&foreign))
	if err = cmp.Or(foreign.err, locate(err)); err != nil {
		return nil, fmt.Errorf("not an expression of expr: %w; docs/transforms.md has the equivalents of Groovy's and JavaScript's", err)
	}
	return &Expression{source}, nil
}

// foreignSyntax finds what would compile, and then fail on every record.
type foreignSyntax struct{ err error }

func (f *foreignSyntax) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.IdentifierNode:
		if n.Value == "$env" {
			f.err = errors.New("$env is not available")
		}
	case *ast.ConditionalNode:
		if n.Cond == n.Exp1 {
			f.err = errElvis
		}
	case *ast.CallNode:
		// Times and durations have methods; what is read from a record has none.
		if m, ok := n.Callee.(*ast.MemberNode); ok && isPath(m.Node) {
			f.err = fmt.Errorf("%s has no methods, such as %s()", m.Node, strings.Trim(m.Property.String(), `"`))
		}
	}
}

func isPath(node ast.Node) bool {
	switch n := node.(type) {
	case *ast.MemberNode:
		return isPath(n.Node)
	case *ast.IdentifierNode:
		return slices.Contains([]string{"key", "value", "topic", "header", "keySchema", "valueSchema"}, n.Value)
	}
	return false
}

// An Evaluator gives the value of an expression for a record. A string in the
// result may be lent by the record. It serves one goroutine.
type Evaluator func(rec *envelope.Record) (any, error)

// Plan compiles the expression for the records of one shape.
func (e *Expression) Plan(shape *envelope.Shape) (Evaluator, error) {
	b := &binder{shape: shape, bound: map[ast.Node]*reader{}}
	program, err := expr.Compile(e.source, expr.Patch(b), expr.Function(readFunction, b.read))
	if err != nil {
		return nil, e.explain(err)
	}
	var machine vm.VM
	return func(rec *envelope.Record) (any, error) {
		b.rec, b.err = rec, nil
		result, err := machine.Run(program, nil)
		if err != nil {
			return nil, e.explain(cmp.Or(b.err, err))
		}
		return result, nil
	}, nil
}

func (e *Expression) explain(err error) error {
	if _, ok := errors.AsType[*file.Error](err); ok {
		err = fmt.Errorf("%w; test for it first, or give a null a stand-in with ??", withoutValues(err))
	}
	return fmt.Errorf("expression %s: %w", e.source, err)
}
