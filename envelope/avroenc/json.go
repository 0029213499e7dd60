package avroenc

import (
	"encoding/base64"
	"encoding/binary"
	"errors"
	"math"
	"strconv"

	"github.com/twmb/avro"

	"github.com/spoorcdc/spoor/envelope/internal/javatext"
)

// errMalformed is data that its schema does not describe.
var errMalformed = errors.New("the data does not fit its Avro schema")

const (
	deepest = 200
	// mostEmpty bounds the items that take no bytes, of which a few bytes could claim any number.
	mostEmpty = 1 << 20
	// widestScale bounds the zeros that a decimal is printed with.
	widestScale = 1 << 17
)

// ToJSON returns a function that appends the JSON of one datum, as JsonConverter writes
// it with no schema and numeric decimals. definitions are as for [Plan]. The function
// is safe for concurrent use.
func ToJSON(from Encoding, definitions ...string) (func(dst, datum []byte) ([]byte, error), error) {
	t, err := parse(definitions)
	if err != nil {
		return nil, err
	}
	return func(dst, datum []byte) ([]byte, error) {
		if from == JSON {
			datum = t.fromJSON(datum)
			if datum == nil {
				return nil, errMalformed
			}
		}
		r := reader{target: t, rest: datum, out: dst, items: len(datum) + mostEmpty}
		if t.root.Type == "bytes" && from == Confluents {
			r.bytes(t.root, int64(len(datum)))
		} else {
			r.value(t.root, 0)
		}
		if r.failed || len(r.rest) > 0 {
			return nil, errMalformed
		}
		return r.out, nil
	}, nil
}

// A reader goes on with zeros once it has failed, and its loops end.
type reader struct {
	*target
	rest, out []byte
	items     int // how many more it will print
	failed    bool
	// tagged has it print Avro's own JSON.
	tagged bool
}

func (r *reader) varint() int64 {
	v, n := binary.Varint(r.rest)
	if n <= 0 {
		r.failed = true
		return 0
	}
	r.rest = r.rest[n:]
	return v
}

func (r *reader) take(n int64) []byte {
	if n < 0 || n > int64(len(r.rest)) {
		r.failed = true
		return make([]byte, 8)
	}
	taken := r.rest[:n]
	r.rest = r.rest[n:]
	return taken
}

// index reads a number below n, of which there may be none.
func (r *reader) index(n int) (int, bool) {
	i := r.varint()
	r.failed = r.failed || i < 0 || i >= int64(n)
	return int(i), !r.failed
}

func (r *reader) value(n *avro.SchemaNode, depth int) {
	if r.items--; r.failed || depth > deepest || r.items < 0 {
		r.failed = true
		return
	}
	switch n = r.resolve(n); n.Type {
	case "null":
		r.out = append(r.out, "null"...)
	case "boolean":
		r.out = strconv.AppendBool(r.out, r.take(1)[0] != 0)
	case "int", "long":
		r.out = strconv.AppendInt(r.out, r.varint(), 10)
	case "float":
		bits := 32
		if r.tagged {
			bits = 64 // Java widens it
		}
		r.out = appendFloat(r.out, float64(math.Float32frombits(binary.LittleEndian.Uint32(r.take(4)))), bits)
	case "double":
		r.out = appendFloat(r.out, math.Float64frombits(binary.LittleEndian.Uint64(r.take(8))), 64)
	case "string":
		r.out = appendQuoted(r.out, string(r.take(r.varint())))
	case "bytes":
		r.bytes(n, r.varint())
	case "fixed":
		r.bytes(n, int64(n.Size))
	case "enum":
		if i, ok := r.index(len(n.Symbols)); ok {
			r.out = appendQuoted(r.out, n.Symbols[i])
		}
	case "union":
		if i, ok := r.index(len(n.Branches)); ok && r.tagged {
			r.branch(&n.Branches[i], depth+1)
		} else if ok {
			r.value(&n.Branches[i], depth+1)
		}
	case "array":
		r.blocks('[', ']', func() { r.value(n.Items, depth+1) })
	case "map":
		r.blocks('{', '}', func() {
			r.out = append(appendQuoted(r.out, string(r.take(r.varint()))), ':')
			r.value(n.Values, depth+1)
		})
	default:
		r.out = append(r.out, '{')
		for i := range n.Fields {
			if i > 0 {
				r.out = append(r.out, ',')
			}
			r.out = append(appendQuoted(r.out, n.Fields[i].Name), ':')
			r.value(&n.Fields[i].Type, depth+1)
		}
		r.out = append(r.out, '}')
	}
}

func (r *reader) bytes(n *avro.SchemaNode, size int64) {
	data := r.take(size)
	if r.tagged {
		r.out = appendLatin(r.out, data)
	} else if places, isDecimal := scale(n); isDecimal && len(data) > 0 && max(places, -places) <= widestScale {
		r.out = javatext.AppendDecimal(r.out, data, places)
	} else {
		r.out = append(base64.StdEncoding.AppendEncode(append(r.out, '"'), data), '"')
	}
}

func (r *reader) blocks(opening, closing byte, item func()) {
	r.out = append(r.out, opening)
	first := true
	for count := r.varint(); count != 0 && !r.failed; count = r.varint() {
		if count < 0 {
			count = -count
			r.varint() // the block's size
		}
		for ; count != 0 && !r.failed; count-- {
			if !first {
				r.out = append(r.out, ',')
			}
			first = false
			item()
		}
	}
	r.out = append(r.out, closing)
}
