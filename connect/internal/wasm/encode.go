package wasm

import (
	"math"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/internal/wasm/abi"
	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/offsets"
)

const maxSchemas = 1 << 14

// schemas numbers those that a module is shown, so that what it hands back keeps
// its exact type. No number is used twice.
type schemas struct {
	nodes     map[*envelope.Schema]*node
	numbered  []*envelope.Schema
	forgotten uint32
}

// A node writes the values of one schema.
type node struct {
	*envelope.Schema
	number   uint32
	children []*node // the fields, the element, or the key and the value
}

func (s *schemas) find(number uint32) *envelope.Schema {
	if i := number - s.forgotten - 1; i < uint32(len(s.numbered)) {
		return s.numbered[i]
	}
	return nil
}

func (s *schemas) nodeOf(schema *envelope.Schema) *node {
	if n := s.nodes[schema]; n != nil {
		return n
	}
	s.numbered = append(s.numbered, schema)
	n := &node{Schema: schema, number: s.forgotten + uint32(len(s.numbered))}
	s.nodes[schema] = n
	for _, f := range schema.Fields {
		n.children = append(n.children, s.nodeOf(f.Schema))
	}
	for _, part := range []*envelope.Schema{schema.Key, schema.Elem} {
		if part != nil {
			n.children = append(n.children, s.nodeOf(part))
		}
	}
	return n
}

func (s *schemas) appendOperation(b []byte, op *connect.Operation) []byte {
	if s.nodes == nil || len(s.numbered) > maxSchemas {
		*s = schemas{nodes: map[*envelope.Schema]*node{}, forgotten: s.forgotten + uint32(len(s.numbered))}
	}
	var micros int64
	if !op.CommitTime.IsZero() {
		micros = op.CommitTime.UnixMicro()
	}
	b = appendPosition(abi.AppendU64(append(b, byte(op.Kind)), uint64(micros)), op.Position)
	for _, text := range [...]string{op.Table, op.Topic, op.TransactionID, op.User} {
		b = abi.AppendText(b, text)
	}
	for _, d := range [...]connect.Data{op.Key, op.OldKey, op.Before, op.After, op.Source} {
		b = s.appendData(b, d)
	}
	b = abi.AppendU32(b, uint32(len(op.Default)))
	for i := range op.Default {
		r, partition := &op.Default[i], int32(abi.AnyPartition)
		if r.Pinned {
			partition = r.Partition
		}
		b = abi.AppendU32(abi.AppendText(b, r.Topic), uint32(partition))
		b = abi.AppendU32(s.appendData(s.appendData(b, r.Key), r.Value), uint32(len(r.Headers)))
		for _, h := range r.Headers {
			b = s.appendData(abi.AppendText(b, h.Name), h.Value)
		}
	}
	return b
}

func appendPosition(b []byte, at offsets.Commit) []byte {
	return abi.AppendU64(abi.AppendU32(b, uint32(at.High)), at.Low)
}

func (s *schemas) appendData(b []byte, d connect.Data) []byte {
	if d.Schema == nil {
		return append(b, abi.NullValue...)
	}
	return s.nodeOf(d.Schema).appendValue(b, d.Value)
}

func (n *node) appendValue(b []byte, v envelope.Value) []byte {
	start, mark := len(b), byte(0)
	if v.IsAbsent() {
		mark = abi.Absent
	} else if v.IsUnchanged() {
		mark = abi.Unchanged
	}
	if v.IsNull() {
		return abi.Begin(b, abi.Null, mark, n.number)
	}
	kind := kindOf(n.Schema)
	switch b = abi.Begin(b, kind, mark, n.number); kind {
	case abi.Bool:
		b = append(b, byte(v.Int()))
	case abi.Int:
		b = abi.AppendU64(b, uint64(v.Int()))
	case abi.Float:
		b = abi.AppendU64(b, math.Float64bits(v.Float()))
	case abi.Struct:
		for i, item := range v.Items() {
			b = n.children[i].appendValue(abi.AppendText(b, n.Fields[i].Name), item)
		}
	case abi.List:
		for i, item := range v.Items() {
			b = n.children[i%len(n.children)].appendValue(b, item)
		}
	default:
		b = append(b, v.Bytes()...)
	}
	return abi.End(b, start)
}

func kindOf(s *envelope.Schema) byte {
	switch s.Type {
	case envelope.TypeBoolean:
		return abi.Bool
	case envelope.TypeFloat32, envelope.TypeFloat64:
		return abi.Float
	case envelope.TypeString:
		return abi.String
	case envelope.TypeBytes:
		return abi.Bytes
	case envelope.TypeArray, envelope.TypeMap:
		return abi.List
	case envelope.TypeStruct:
		return abi.Struct
	}
	return abi.Int
}
