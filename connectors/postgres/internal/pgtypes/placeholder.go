package pgtypes

import (
	"bytes"
	"crypto/md5"

	"github.com/google/uuid"

	"github.com/spoorcdc/spoor/connectors/internal/semantic"
	"github.com/spoorcdc/spoor/envelope"
)

// placeholderFor spells the configured mark in a value that fits the schema.
// Debezium does so for strings, bytes, hstore and a few arrays, and sends null
// for the rest, which a sink would write over the real value. We extend its
// forms to every schema.
func placeholderFor(s *envelope.Schema, mark []byte) envelope.Value {
	switch s.Type {
	case envelope.TypeString:
		return envelope.String(string(bytes.Runes(mark))) // replaces what is not UTF-8
	case envelope.TypeBytes:
		return envelope.Bytes(mark)
	case envelope.TypeBoolean:
		return envelope.Bool(false)
	case envelope.TypeFloat32, envelope.TypeFloat64:
		return envelope.Float(semantic.NaN())
	case envelope.TypeArray:
		return envelope.List(placeholderElements(s.Elem, mark))
	case envelope.TypeMap:
		return envelope.List([]envelope.Value{placeholderFor(s.Key, mark), placeholderFor(s.Elem, mark)})
	case envelope.TypeStruct:
		fields := make([]envelope.Value, len(s.Fields))
		for i, f := range s.Fields {
			if !f.Schema.Optional {
				fields[i] = placeholderFor(f.Schema, mark)
			}
		}
		return envelope.List(fields)
	default:
		return envelope.Int(0)
	}
}

// placeholderElements gives an array of numbers one element for each byte of
// the mark, and an array of booleans one for each bit.
func placeholderElements(elem *envelope.Schema, mark []byte) (items []envelope.Value) {
	switch elem.Type {
	case envelope.TypeInt16, envelope.TypeInt32, envelope.TypeInt64:
		for _, b := range mark {
			items = append(items, envelope.Int(int64(int8(b))))
		}
	case envelope.TypeFloat32, envelope.TypeFloat64:
		for _, b := range mark {
			items = append(items, envelope.Float(float64(int8(b))))
		}
	case envelope.TypeBoolean:
		for i := range 8 * len(mark) {
			items = append(items, envelope.Bool(mark[i/8]<<(i%8) >= 0x80))
		}
	default:
		if elem.Name == semantic.UUID().Name {
			mark = []byte(uuidOf(mark))
		}
		items = append(items, placeholderFor(elem, mark))
	}
	return items
}

// uuidOf is Java's name-based UUID, which hashes no namespace.
func uuidOf(name []byte) string {
	id := uuid.UUID(md5.Sum(name))
	id[6], id[8] = id[6]&0x0f|0x30, id[8]&0x3f|0x80
	return id.String()
}
