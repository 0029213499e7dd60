package pgtypes

import (
	"bytes"
	"math"
	"math/bits"

	"github.com/spoorcdc/spoor/connectors/internal/semantic"
	"github.com/spoorcdc/spoor/envelope"
)

var (
	errVector     = malformed("a vector")
	errWideSparse = semantic.DoesNotFit("Debezium's schema for a sparse vector allows 32,767 dimensions", leaveOut)
)

// vectorCodec reads pgvector's [1,2,3].
func vectorCodec(schema envelope.Schema) *codec {
	element := floatCodec(schema.Elem.Type).decode
	return newCodec(schema, "[]", func(text []byte, a *envelope.Arena) (envelope.Value, error) {
		text, ok := between(text, '[', ']')
		if !ok {
			return envelope.Value{}, errVector
		}
		return decodeSeparated(text, ',', element, a)
	})
}

func sparseVectorCodec() *codec {
	entries := envelope.Schema{Type: envelope.TypeMap, Key: envelope.Required(envelope.TypeInt16), Elem: envelope.Required(envelope.TypeFloat64)}
	schema := semantic.Named(envelope.TypeStruct, "data.SparseDoubleVector",
		semantic.RequiredField("dimensions", envelope.TypeInt16), envelope.Field{Name: "vector", Schema: entries.Intern()})
	schema.Doc = "Sparse double vector"
	return newCodec(schema, "{}/0", decodeSparseVector)
}

// decodeSparseVector reads pgvector's {1:0.5,7:2}/10.
func decodeSparseVector(text []byte, a *envelope.Arena) (envelope.Value, error) {
	text, count, _ := bytes.Cut(text, []byte("/"))
	text, braced := between(text, '{', '}')
	dimensions, ok := parseInt(count)
	switch {
	case !braced || !ok || dimensions < 0:
		return envelope.Value{}, errVector
	case dimensions > math.MaxInt16:
		return envelope.Value{}, errWideSparse
	}
	n := bytes.Count(text, []byte(":"))
	pairs := a.Values(2 * n)
	for i := range n {
		var key, value []byte
		key, text, _ = bytes.Cut(text, []byte(":"))
		value, text, _ = bytes.Cut(text, []byte(","))
		index, isInt := parseInt(key)
		f, isFloat := parseFloat(value, 64)
		if !isInt || !isFloat || index < 1 || index > dimensions {
			return envelope.Value{}, errVector
		}
		pairs[2*i], pairs[2*i+1] = envelope.Int(index), envelope.Float(f)
	}
	if len(text) > 0 {
		return envelope.Value{}, errVector
	}
	buckets := 1 << bits.Len(uint(max(n, 1)-1)) // Debezium sizes the map for n entries
	entries := inHashMapOrder(pairs, buckets, func(key envelope.Value) uint32 { return uint32(key.Int()) }, a)
	return semantic.List(a, envelope.Int(dimensions), entries), nil
}
