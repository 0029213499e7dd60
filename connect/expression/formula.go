package expression

import (
	"errors"
	"fmt"
	"slices"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/parser"
)

// A Formula is an expression whose variables are the columns of one row. As in SQL,
// an operation on null gives null. It is safe for concurrent use.
type Formula struct {
	source  string
	columns []string
}

// ParseFormula checks the syntax. Types can be checked only against a table.
func ParseFormula(source string) (*Formula, error) {
	tree, err := parser.Parse(source)
	if err != nil {
		return nil, fmt.Errorf("not an expression of expr: %w", locate(err))
	}
	var found names
	if ast.Walk(&tree.Node, &found); found.err != nil {
		return nil, found.err
	}
	if found.envs > found.quoted {
		return nil, errors.New(`$env takes only a column's name in quotes, as in $env["unit price"]`)
	}
	return &Formula{source, slices.DeleteFunc(found.used, func(name string) bool { return slices.Contains(found.declared, name) })}, nil
}

// String returns it as it was written.
func (f *Formula) String() string { return f.source }

// Columns lends the names that it reads.
func (f *Formula) Columns() []string { return f.columns }

type names struct {
	used, declared []string
	envs, quoted   int
	err            error
}

func (n *names) Visit(node *ast.Node) {
	if name, ok := variableOf(*node); ok && !slices.Contains(n.used, name) {
		n.used = append(n.used, name)
	}
	switch node := (*node).(type) {
	case *ast.IdentifierNode:
		if node.Value == "$env" {
			n.envs++
		}
	case *ast.MemberNode:
		if _, ok := variableOf(node); ok {
			n.quoted++
		}
	case *ast.VariableDeclaratorNode:
		n.declared = append(n.declared, node.Name)
	case *ast.ConditionalNode:
		if node.Cond == node.Exp1 {
			n.err = errElvis
		}
	case *ast.BuiltinNode:
		if node.Name == "now" {
			n.err = errors.New("now() is not available: a row must give the same result whenever it is read")
		}
	case *ast.CallNode:
		if callee, ok := node.Callee.(*ast.IdentifierNode); ok {
			n.err = fmt.Errorf("expr has no function %s", callee.Value)
		}
	}
}

// variableOf knows a name, and $env["name"] for one that is no identifier.
func variableOf(node ast.Node) (string, bool) {
	switch n := node.(type) {
	case *ast.IdentifierNode:
		return n.Value, n.Value != "$env" && n.Value != "null"
	case *ast.MemberNode:
		env, isName := n.Node.(*ast.IdentifierNode)
		if name, ok := n.Property.(*ast.StringNode); ok && isName && env.Value == "$env" {
			return name.Value, true
		}
	}
	return "", false
}

// columnBinder replaces each column with the node for its index.
type columnBinder struct {
	columns []string
	node    func(index int) ast.Node
}

func (b columnBinder) Visit(node *ast.Node) {
	if name, ok := variableOf(*node); ok && slices.Contains(b.columns, name) {
		ast.Patch(node, b.node(slices.Index(b.columns, name)))
	} else if n, ok := (*node).(*ast.IdentifierNode); ok && n.Value == "null" {
		ast.Patch(node, &ast.NilNode{})
	}
}
