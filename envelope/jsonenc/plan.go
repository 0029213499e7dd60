// Package jsonenc encodes values byte for byte as Connect's JsonConverter does.
//
// A schema is compiled into a tree of nodes. Each holds, ready to copy, all
// the text that goes before its value and what stands for a null, so that per
// value only the value itself is left to print.
//
// This package is not for users, and may change in any release.
package jsonenc

import (
	"fmt"
	"sync/atomic"

	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/envelope/internal/javatext"
)

// Options are the settings of JsonConverter. The zero Options gives the bare
// payload, which is otherwise written as by default.
type Options struct {
	// Schemas wraps each value as {"schema":...,"payload":...}.
	Schemas bool
	// NumericDecimals writes decimals as numbers and not in base64.
	NumericDecimals bool
	// KeepNull writes null also where the schema has a default.
	KeepNull bool
}

// Plan compiles a schema. Without a schema every value gives Kafka's null; with
// one, a null value gives the text null, as in Java. The encoder allocates
// only for a new constant, may write to the spare capacity of dst beyond what it returns, and
// is safe for concurrent use.
func Plan(schema *envelope.Schema, opts Options) (envelope.Encoder, error) {
	if schema == nil {
		return func([]byte, envelope.Value) ([]byte, error) { return nil, nil }, nil
	}
	root, err := opts.compile(schema, "")
	if err != nil {
		return nil, err
	}
	var closing string
	if opts.Schemas {
		opening, err := opts.appendSchema([]byte(`{"schema":`), schema)
		if err != nil {
			return nil, err
		}
		root.setPrefix(append(opening, `},"payload":`...))
		closing = "}"
	}
	nodes := []node{root}
	return func(dst []byte, v envelope.Value) ([]byte, error) {
		dst, err := appendValues(dst, nodes, []envelope.Value{v})
		if err != nil {
			return nil, err
		}
		return append(dst, closing...), nil
	}, nil
}

type op uint8

const (
	opInt op = iota
	opString
	opStruct
	opBool
	opFloat32
	opFloat64
	opBase64
	opDecimal
	opArray
	opObject // a map whose keys are strings
	opPairs  // any other map
)

const shortPrefix = 32

// A node writes the values at one place in a schema.
type node struct {
	short    [shortPrefix]byte // the prefix if it fits, to copy at a fixed size
	prefix   []byte            // such as the comma and the field's name
	op       op
	kind     envelope.Kind // of any value but null
	scale    int
	null     []byte // what stands for null; nil if null is an error
	children []node // the fields, the element, or the key and the value
	path     string // for errors, as in after.tags[]

	latest *atomic.Pointer[memo] // of a struct
}

// A memo is the text of a constant.
type memo struct {
	first *envelope.Value
	text  []byte
}

func (n *node) setPrefix(prefix []byte) {
	n.prefix = prefix
	copy(n.short[:], prefix)
}

func (o Options) compile(s *envelope.Schema, path string) (node, error) {
	n := node{path: path}
	if err := o.compileType(&n, s); err != nil {
		return n, err
	}
	var err error
	switch {
	case !s.Default.IsNull() && !o.KeepNull:
		n.null, err = n.appendOne(nil, s.Default)
	case s.Optional:
		n.null = []byte("null")
	}
	return n, err
}

func (o Options) compileType(n *node, s *envelope.Schema) (err error) {
	switch s.Type {
	case envelope.TypeInt8, envelope.TypeInt16, envelope.TypeInt32, envelope.TypeInt64:
		n.op, n.kind = opInt, envelope.KindInt
	case envelope.TypeFloat32:
		n.op, n.kind = opFloat32, envelope.KindFloat
	case envelope.TypeFloat64:
		n.op, n.kind = opFloat64, envelope.KindFloat
	case envelope.TypeBoolean:
		n.op, n.kind = opBool, envelope.KindBool
	case envelope.TypeString:
		n.op, n.kind = opString, envelope.KindBytes
	case envelope.TypeBytes:
		n.op, n.kind = opBase64, envelope.KindBytes
		if s.Name == envelope.DecimalName && o.NumericDecimals {
			n.op = opDecimal
			n.scale, err = javatext.Scale(s)
		}
	case envelope.TypeArray:
		n.op, n.kind = opArray, envelope.KindList
		err = o.addChild(n, s.Elem, n.path+"[]", nil)
	case envelope.TypeMap:
		err = o.compileMap(n, s)
	case envelope.TypeStruct:
		err = o.compileStruct(n, s)
	default:
		err = fmt.Errorf("%s has a schema of no known type", n.describe())
	}
	return err
}

func (o Options) compileStruct(n *node, s *envelope.Schema) error {
	n.op, n.kind, n.latest = opStruct, envelope.KindList, new(atomic.Pointer[memo])
	for i, f := range s.Fields {
		var prefix []byte
		if i > 0 {
			prefix = []byte{','}
		}
		path := f.Name
		if n.path != "" {
			path = n.path + "." + f.Name
		}
		if err := o.addChild(n, f.Schema, path, append(appendString(prefix, []byte(f.Name)), ':')); err != nil {
			return err
		}
	}
	return nil
}

func (o Options) compileMap(n *node, s *envelope.Schema) error {
	n.op, n.kind = opPairs, envelope.KindList
	beforeKey, beforeValue := "[", ","
	if s.Key.Type == envelope.TypeString {
		n.op, beforeKey, beforeValue = opObject, "", ":"
	}
	if err := o.addChild(n, s.Key, n.path+"[key]", []byte(beforeKey)); err != nil {
		return err
	}
	if key := &n.children[0]; n.op == opObject && string(key.null) == "null" {
		key.null = []byte(`"null"`)
	}
	return o.addChild(n, s.Elem, n.path+"[]", []byte(beforeValue))
}

func (o Options) addChild(n *node, s *envelope.Schema, path string, prefix []byte) error {
	child, err := o.compile(s, path)
	child.setPrefix(prefix)
	n.children = append(n.children, child)
	return err
}
