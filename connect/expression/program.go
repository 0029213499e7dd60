package expression

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"strings"

	"github.com/expr-lang/expr"
	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/types"
	"github.com/expr-lang/expr/vm"

	"github.com/spoorcdc/spoor/envelope"
)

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
