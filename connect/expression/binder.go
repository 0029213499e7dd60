package expression

import (
	"fmt"
	"slices"

	"github.com/expr-lang/expr/ast"

	"github.com/spoorcdc/spoor/envelope"
)

// readFunction cannot be written in an expression.
const readFunction = "read slot"

// A binder replaces the variables in an expression. The tree is visited from
// its leaves, so a path grows by a field at a time.
type binder struct {
	shape   *envelope.Shape
	readers []*reader
	bound   map[ast.Node]*reader

	rec *envelope.Record // the one in hand
	err error            // of the last read
}

// A reader takes one value out of a record.
type reader struct {
	text   string // the path so far
	root   func(*envelope.Record) envelope.Value
	hops   []hop
	schema *envelope.Schema // of the value; nil if it can only be null
	box    func(envelope.Value) any
}

type hop struct {
	slot     int // -1 if there is no such field
	dflt     envelope.Value
	optional bool // written as ?.
	ifNull   error
	ifAbsent error
}

func (b *binder) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.IdentifierNode:
		b.bindVariable(node, n.Value)
	case *ast.ChainNode:
		if b.bound[n.Node] != nil {
			*node = n.Node
		}
	case *ast.MemberNode:
		r := b.bound[n.Node]
		if r == nil {
			return
		}
		if name, ok := n.Property.(*ast.StringNode); ok && (r.schema == nil || r.schema.Type == envelope.TypeStruct) {
			r.descend(name.Value, n.Optional)
			*node = n.Node
		} else if slices.ContainsFunc(r.hops, func(h hop) bool { return h.optional }) {
			n.Optional, *node = true, &ast.ChainNode{Node: n} // the ?. is gone from the tree
		}
	}
}

func (b *binder) bindVariable(node *ast.Node, name string) {
	r := &reader{text: name}
	switch name {
	case "key":
		r.schema, r.root = b.shape.Key, func(rec *envelope.Record) envelope.Value { return rec.Key }
	case "value":
		r.schema, r.root = b.shape.Value, func(rec *envelope.Record) envelope.Value { return rec.Value }
	case "header":
		r.box, r.root = boxHeaders(b.shape.Headers), func(rec *envelope.Record) envelope.Value { return envelope.List(rec.Headers) }
	case "topic":
		r.box, r.root = constant(b.shape.Topic), nothing
	case "keySchema":
		r.box, r.root = constant(describe(b.shape.Key)), nothing
	case "valueSchema":
		r.box, r.root = constant(describe(b.shape.Value)), nothing
	case "null":
		ast.Patch(node, &ast.NilNode{})
		return
	default:
		return
	}
	call := &ast.CallNode{Callee: &ast.IdentifierNode{Value: readFunction}, Arguments: []ast.Node{&ast.IntegerNode{Value: len(b.readers)}}}
	ast.Patch(node, call)
	if b.readers = append(b.readers, r); r.box == nil {
		b.bound[call] = r
	}
}

func nothing(*envelope.Record) envelope.Value { return envelope.Value{} }

func constant(v any) func(envelope.Value) any { return func(envelope.Value) any { return v } }

// descend leaves a missing field to fail when it is read, so that an expression
// can test the topic first.
func (r *reader) descend(name string, optional bool) {
	h := hop{
		slot: -1, optional: optional,
		ifNull:   fmt.Errorf("%s is null, so it has no %s; write %s?.%s to get nil", r.text, name, r.text, name),
		ifAbsent: fmt.Errorf("%s has no field %s; correct the name, or leave the topic out with topic.regex", r.text, name),
	}
	parent := r.schema
	if r.text, r.schema = r.text+"."+name, nil; parent != nil {
		if h.slot = parent.FieldIndex(name); h.slot >= 0 {
			r.schema = parent.Fields[h.slot].Schema
			h.dflt = r.schema.Default
		}
	}
	r.hops = append(r.hops, h)
}

func (b *binder) read(args ...any) (any, error) {
	r := b.readers[args[0].(int)]
	v := r.root(b.rec)
	for i := range r.hops {
		switch h := &r.hops[i]; {
		case v.IsNull() && h.optional:
			return nil, nil
		case v.IsNull():
			b.err = h.ifNull
		case h.slot < 0:
			b.err = h.ifAbsent
		default:
			if v = v.Items()[h.slot]; v.IsNull() {
				v = h.dflt
			}
			continue
		}
		return nil, b.err
	}
	if r.box == nil {
		r.box = planBox(r.schema)
	}
	return r.box(v), nil
}
