package expression

import (
	"reflect"
	"slices"
	"strconv"

	"github.com/expr-lang/expr/ast"
)

// untypedFunction returns its argument, and hides its type from the compiler. Like
// the variables below, it cannot be written in an expression.
const untypedFunction = "of any type"

// A nullGuard rewrites a tree so that null passes through operations as in SQL. Only
// ==, != and ?? look at it.
type nullGuard struct{ variables int }

func (g *nullGuard) Visit(node *ast.Node) {
	// The two comparisons of a < b < c share b, so it is a copy that gets changed.
	twin := reflect.New(reflect.TypeOf(*node).Elem())
	twin.Elem().Set(reflect.ValueOf(*node).Elem())
	*node = twin.Interface().(ast.Node)
	switch n := (*node).(type) {
	case *ast.UnaryNode:
		g.guard(node, &n.Node)
	case *ast.BinaryNode:
		switch n.Operator {
		case "==", "!=", "??":
		case "&&", "and":
			*node = g.logic(n, false)
		case "||", "or":
			*node = g.logic(n, true)
		default:
			g.guard(node, &n.Left, &n.Right)
		}
	case *ast.ConditionalNode:
		n.Cond = equals(n.Cond, &ast.BoolNode{Value: true})
		*node = call(untypedFunction, n)
	case *ast.BuiltinNode:
		var operands []*ast.Node
		n.Arguments = slices.Clone(n.Arguments)
		for i := range n.Arguments {
			operands = append(operands, &n.Arguments[i])
		}
		g.guard(node, operands...)
	case *ast.SliceNode:
		g.guard(node, &n.Node, &n.From, &n.To)
	case *ast.MemberNode:
		if !n.Method && !n.Optional {
			g.guard(node, &n.Node, &n.Property)
		}
	case *ast.CallNode:
		if method, ok := n.Callee.(*ast.MemberNode); ok && !method.Optional {
			method = new(*method)
			n.Callee = method
			g.guard(node, &method.Node)
		}
	}
}

// guard makes a node null if one of its operands is.
func (g *nullGuard) guard(node *ast.Node, operands ...*ast.Node) {
	for _, operand := range operands {
		switch (*operand).(type) {
		case nil, *ast.IntegerNode, *ast.FloatNode, *ast.StringNode, *ast.BoolNode, *ast.ArrayNode, *ast.PredicateNode:
			continue
		}
		name, value := g.newVariable(), *operand
		*operand = variable(name)
		*node = call(untypedFunction, let(name, value, choose(equals(variable(name), &ast.NilNode{}), &ast.NilNode{}, *node)))
	}
}

// logic gives "and" or "or": the decisive value if either side has it, and else null if
// either is. The right side is not evaluated where the left decides.
func (g *nullGuard) logic(n *ast.BinaryNode, decisive bool) ast.Node {
	left, right := g.newVariable(), g.newVariable()
	orElse := func(name string, value, otherwise ast.Node) ast.Node {
		return let(name, call(untypedFunction, value), choose(equals(variable(name), &ast.BoolNode{Value: decisive}), variable(name), otherwise))
	}
	undecided := choose(equals(variable(left), &ast.NilNode{}), variable(left), variable(right))
	return orElse(left, n.Left, orElse(right, n.Right, undecided))
}

func (g *nullGuard) newVariable() string {
	g.variables++
	return "operand " + strconv.Itoa(g.variables)
}

func variable(name string) ast.Node { return &ast.IdentifierNode{Value: name} }

func call(function string, argument ast.Node) ast.Node {
	return &ast.CallNode{Callee: variable(function), Arguments: []ast.Node{argument}}
}

func let(name string, value, in ast.Node) ast.Node {
	return &ast.VariableDeclaratorNode{Name: name, Value: value, Expr: in}
}

func equals(left, right ast.Node) ast.Node {
	return &ast.BinaryNode{Operator: "==", Left: call(untypedFunction, left), Right: right}
}

func choose(condition, then, otherwise ast.Node) ast.Node {
	return &ast.ConditionalNode{Cond: condition, Exp1: then, Exp2: otherwise}
}
