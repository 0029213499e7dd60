package avroenc

import (
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/envelope/internal/javatext"
	"github.com/spoorcdc/spoor/envelope/java"
)

// appendValues has each node write its slot of values. It runs for every row, so it
// keeps to the common cases.
func appendValues(dst []byte, nodes []node, values []envelope.Value) (_ []byte, err error) {
	for i := range nodes {
		n := &nodes[i]
		if n.slot < 0 {
			dst = append(dst, n.null...)
			continue
		}
		v := &values[n.slot]
		if v.Kind() != n.kind {
			if !v.IsNull() || n.null == nil {
				return nil, n.refuse(*v)
			}
			dst = append(dst, n.null...)
			continue
		}
		if n.inUnion {
			dst = append(dst, n.branch)
		}
		switch n.op {
		case opVarint:
			dst = binary.AppendVarint(dst, v.Int())
		case opString:
			text := v.Bytes()
			if !utf8.Valid(text) {
				text = javatext.AppendText(nil, text)
			}
			dst = appendCounted(dst, text)
		default:
			if dst, err = n.appendOther(dst, *v); err != nil {
				return nil, err
			}
		}
	}
	return dst, nil
}

func appendCounted(dst, data []byte) []byte {
	return append(binary.AppendVarint(dst, int64(len(data))), data...)
}

func (n *node) appendOther(dst []byte, v envelope.Value) (_ []byte, err error) {
	switch n.op {
	case opRecord:
		if len(v.Items()) != n.width {
			return nil, n.refuse(v)
		}
		return appendValues(dst, n.children, v.Items())
	case opBytes:
		return appendCounted(dst, v.Bytes()), nil
	case opUnframed:
		return append(dst, v.Bytes()...), nil
	case opBool:
		if v.Bool() {
			return append(dst, 1), nil
		}
		return append(dst, 0), nil
	case opFloat32:
		return binary.LittleEndian.AppendUint32(dst, math.Float32bits(float32(v.Float()))), nil
	case opFloat64:
		if math.IsNaN(v.Float()) {
			return binary.LittleEndian.AppendUint64(dst, 0x7ff8<<48), nil // Java's, where Go's has a payload
		}
		return binary.LittleEndian.AppendUint64(dst, math.Float64bits(v.Float())), nil
	case opEnum:
		i := slices.Index(n.symbols, v.Text())
		if i < 0 {
			return nil, fmt.Errorf("%s has a value that its Avro enum lacks; register a version that has it", describe(n.path))
		}
		return binary.AppendVarint(dst, int64(i)), nil
	}
	items := v.Items()
	if len(items)%n.width != 0 {
		return nil, n.refuse(v)
	}
	if n.op == opMap {
		items = inJavasOrder(items)
	}
	if len(items) > 0 {
		dst = binary.AppendVarint(dst, int64(len(items)/n.width))
	}
	for ; len(items) > 0; items = items[n.width:] {
		if dst, err = appendValues(dst, n.children, items); err != nil {
			return nil, err
		}
	}
	return append(dst, 0), nil
}

// inJavasOrder sorts keys and values as the converter's HashMap does. Most maps come
// from one, and need no copy.
func inJavasOrder(items []envelope.Value) []envelope.Value {
	bucket := func(key envelope.Value) int {
		return java.Bucket(java.StringHash(key.Text()), java.DefaultBuckets, len(items)/2)
	}
	for i := 2; i < len(items); i += 2 {
		if bucket(items[i]) < bucket(items[i-2]) {
			return slices.Concat(slices.SortedStableFunc(slices.Chunk(items, 2), func(a, b []envelope.Value) int { return bucket(a[0]) - bucket(b[0]) })...)
		}
	}
	return items
}

func (n *node) refuse(v envelope.Value) error {
	if v.IsNull() {
		return fmt.Errorf("%s is null, which its schema does not allow; make it optional, or set errors.tolerance=all to skip such records", describe(n.path))
	}
	return fmt.Errorf("%s does not fit its schema, which is a fault in the connector or a transform", describe(n.path))
}
