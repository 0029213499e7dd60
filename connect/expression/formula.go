package expression

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/file"
	"github.com/expr-lang/expr/parser"
	"github.com/expr-lang/expr/types"
	"github.com/expr-lang/expr/vm"

	"github.com/spoorcdc/spoor/envelope"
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

func locate(err error) error {
	if fault, ok := errors.AsType[*file.Error](err); ok {
		return fmt.Errorf("%s, at character %d", fault.Message, fault.From+1)
	}
	return err
}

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
			n.err = errors.New("?: takes only a boolean; write ?? for a stand-in for null")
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

// An Input says where a row has one of a formula's columns.
type Input struct {
	Slot   int
	Schema *envelope.Schema
}

// An Unavailable says that the row lacks a value which the result depends on.
type Unavailable struct{ Column string }

func (e Unavailable) Error() string { return "the change lacks the value of column " + e.Column }

// A Program is a formula for the rows of one table. It serves one goroutine.
type Program struct {
	// Type is that of its results: a boolean, an int64, a float64 or a string.
	Type envelope.Type

	formula *Formula
	inputs  []Input
	boxes   []func(envelope.Value) any
	code    *vm.Program
	machine vm.VM

	row     []envelope.Value // the one in hand
	lacking error
}

// Plan checks the types and compiles. inputs has one for each of [Formula.Columns].
func (f *Formula) Plan(inputs []Input) (p *Program, err error) {
	p = &Program{formula: f, inputs: inputs}
	if p.Type, err = f.check(inputs); err != nil {
		return nil, err
	}
	for _, in := range inputs {
		p.boxes = append(p.boxes, planColumnBox(in.Schema))
	}
	// Compiled again without types: expr would rely on them, and any value may be null.
	read := columnBinder{f.columns, func(i int) ast.Node { return call(readFunction, &ast.IntegerNode{Value: i}) }}
	p.code, err = expr.Compile(f.source, expr.Patch(read), expr.Patch(&nullGuard{}), expr.Optimize(false),
		expr.Function(readFunction, p.read), expr.Function(untypedFunction, func(args ...any) (any, error) { return args[0], nil }))
	return p, locate(err)
}

func (f *Formula) check(inputs []Input) (envelope.Type, error) {
	variable := func(i int) string { return "column " + f.columns[i] } // which hides no function
	env := types.Map{}
	for i, in := range inputs {
		env[variable(i)] = typeOf(in.Schema)
	}
	program, err := expr.Compile(f.source, expr.Env(env), expr.Optimize(false),
		expr.Patch(columnBinder{f.columns, func(i int) ast.Node { return &ast.IdentifierNode{Value: variable(i)} }}))
	if err != nil {
		return 0, locate(err)
	}
	if t := program.Node().Type(); t != nil {
		switch t.Kind() {
		case reflect.Bool:
			return envelope.TypeBoolean, nil
		case reflect.Float64:
			return envelope.TypeFloat64, nil
		case reflect.Int, reflect.Int64:
			return envelope.TypeInt64, nil
		case reflect.String:
			return envelope.TypeString, nil
		}
	}
	return 0, errors.New("its result is not of one simple type; compare it with something, or put it in int(), float() or string()")
}

func typeOf(s *envelope.Schema) types.Type {
	switch {
	case s.Name == envelope.DecimalName || s.Name == variableDecimal || s.Type == envelope.TypeFloat32 || s.Type == envelope.TypeFloat64:
		return types.Float64
	case s.Type == envelope.TypeBoolean:
		return types.Bool
	case s.Type == envelope.TypeString || s.Type == envelope.TypeBytes:
		return types.String
	case s.Type == envelope.TypeArray:
		return types.Array(typeOf(s.Elem))
	case s.Type == envelope.TypeMap || s.Type == envelope.TypeStruct:
		return types.TypeOf(map[string]any{})
	}
	return types.Int
}

func (p *Program) read(args ...any) (any, error) {
	i := args[0].(int)
	v := p.row[p.inputs[i].Slot]
	if v.IsAbsent() || v.IsUnchanged() {
		p.lacking = Unavailable{p.formula.columns[i]}
		return nil, p.lacking
	}
	return p.boxes[i](v), nil
}

// Run gives the result for a row. A string lives in a.
func (p *Program) Run(row []envelope.Value, a *envelope.Arena) (envelope.Value, error) {
	p.row, p.lacking = row, nil
	result, err := p.machine.Run(p.code, nil)
	if p.row = nil; err != nil {
		return envelope.Value{}, cmp.Or(p.lacking, withoutValues(err))
	}
	switch v := reflect.ValueOf(result); {
	case result == nil:
		return envelope.Value{}, nil
	case p.Type == envelope.TypeBoolean && v.Kind() == reflect.Bool:
		return envelope.Bool(v.Bool()), nil
	case p.Type == envelope.TypeInt64 && v.CanInt():
		return envelope.Int(v.Int()), nil
	case p.Type == envelope.TypeFloat64 && v.CanInt():
		return envelope.Float(float64(v.Int())), nil
	case p.Type == envelope.TypeFloat64 && v.CanFloat():
		return envelope.Float(v.Float()), nil
	case p.Type == envelope.TypeString && v.Kind() == reflect.String:
		text := strings.ToValidUTF8(v.String(), "\uFFFD") // it may come from a column of bytes
		return envelope.Bytes(a.Keep(append(a.Reserve(len(text)), text...))), nil
	}
	return envelope.Value{}, fmt.Errorf("its result is a %T, and not of type %v; put it in int(), float() or string()", result, p.Type)
}

// withoutValues keeps a row's content out of an error.
func withoutValues(err error) error {
	fault, ok := errors.AsType[*file.Error](err)
	if !ok {
		return err
	}
	what := "a value does not suit the operation"
	if ofTypes.MatchString(fault.Message) {
		what = fault.Message
	}
	return fmt.Errorf("%s, at character %d", what, fault.From+1)
}
