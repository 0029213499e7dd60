package jsonenc

import (
	"encoding/base64"
	"fmt"
	"math"
	"strconv"

	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/envelope/internal/javatext"
)

// appendValues writes each value by the node of the same index. It is the
// hottest loop in spoor, so it keeps to the common cases.
func appendValues(dst []byte, nodes []node, values []envelope.Value) (_ []byte, err error) {
	values = values[:len(nodes)]
	for i := range nodes {
		n, v := &nodes[i], &values[i]
		if at := len(dst); len(n.prefix) <= shortPrefix && cap(dst)-at >= shortPrefix {
			*(*[shortPrefix]byte)(dst[at : at+shortPrefix]) = n.short
			dst = dst[:at+len(n.prefix)]
		} else {
			dst = append(dst, n.prefix...)
		}
		switch {
		case v.Kind() != n.kind:
			if !v.IsNull() || n.null == nil {
				return nil, n.refuse(*v)
			}
			dst = append(dst, n.null...)
		case n.op == opString:
			dst = appendString(dst, v.Bytes())
		case n.op == opInt:
			dst = javatext.AppendInt(dst, v.Int())
		default:
			if dst, err = n.appendOther(dst, *v); err != nil {
				return nil, err
			}
		}
	}
	return dst, nil
}

func (n *node) appendOne(dst []byte, v envelope.Value) ([]byte, error) {
	return appendValues(dst, []node{*n}, []envelope.Value{v})
}

func (n *node) appendOther(dst []byte, v envelope.Value) ([]byte, error) {
	switch n.op {
	case opStruct:
		if len(v.Items()) != len(n.children) {
			return nil, n.refuse(v)
		}
		if v.IsConstant() && len(n.children) > 0 {
			return n.appendConstant(dst, v.Items())
		}
		dst, err := appendValues(append(dst, '{'), n.children, v.Items())
		return append(dst, '}'), err
	case opBool:
		return strconv.AppendBool(dst, v.Bool()), nil
	case opFloat32:
		return appendFloat(dst, float64(float32(v.Float())), 32), nil
	case opFloat64:
		return appendFloat(dst, v.Float(), 64), nil
	case opBase64:
		return append(base64.StdEncoding.AppendEncode(append(dst, '"'), v.Bytes()), '"'), nil
	case opDecimal:
		return javatext.AppendDecimal(dst, v.Bytes(), n.scale), nil
	case opObject:
		dst, err := n.appendEntries(append(dst, '{'), v)
		return append(dst, '}'), err
	default:
		dst, err := n.appendEntries(append(dst, '['), v)
		return append(dst, ']'), err
	}
}

func (n *node) appendConstant(dst []byte, fields []envelope.Value) ([]byte, error) {
	m := n.latest.Load()
	if m == nil || m.first != &fields[0] {
		text, err := n.appendOther(nil, envelope.List(fields))
		if err != nil {
			return nil, err
		}
		m = &memo{&fields[0], text}
		n.latest.Store(m)
	}
	return append(dst, m.text...), nil
}

// appendEntries writes an array's elements, or a map's keys and values.
func (n *node) appendEntries(dst []byte, v envelope.Value) (_ []byte, err error) {
	items := v.Items()
	if len(items)%len(n.children) != 0 {
		return nil, n.refuse(v)
	}
	for i := 0; i < len(items); i += len(n.children) {
		if i > 0 {
			dst = append(dst, ',')
		}
		if dst, err = appendValues(dst, n.children, items[i:]); err != nil {
			return nil, err
		}
		if n.op == opPairs {
			dst = append(dst, ']')
		}
	}
	return dst, nil
}

// appendFloat quotes NaN and the infinities, which JSON lacks.
func appendFloat(dst []byte, f float64, bitSize int) []byte {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return append(javatext.AppendFloat(append(dst, '"'), f, bitSize), '"')
	}
	return javatext.AppendFloat(dst, f, bitSize)
}

func (n *node) refuse(v envelope.Value) error {
	if v.IsNull() {
		return fmt.Errorf("%s is null, but its schema is required and gives no default to use; make it optional, or set errors.tolerance=all to skip such records", n.describe())
	}
	return fmt.Errorf("%s does not fit its schema, which is a fault in the connector or a transform", n.describe())
}

func (n *node) describe() string {
	if n.path == "" {
		return "the value"
	}
	return "field " + n.path
}
