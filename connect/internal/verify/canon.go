package verify

import (
	"bytes"
	"encoding/binary"
	"math"
	"slices"
	"unicode/utf8"

	"github.com/spoorcdc/spoor/connect/internal/readback"
	"github.com/spoorcdc/spoor/envelope"
)

// The canonical form of a value is the same wherever the value came from. It is one of
// these marks, and then the content.
const (
	markNull = iota
	markFalse
	markTrue
	markInt
	markFloat
	markBytes
	markList
	markMisfit
)

// jsonName marks a JSON document, which MySQL spaces differently in a table and in its log.
const jsonName = "io.debezium.data.Json"

// A canon makes canonical forms. The zero canon is ready.
type canon struct {
	// exact keeps the spaces of JSON.
	exact   bool
	scratch []byte
}

func (c *canon) append(dst []byte, v envelope.Value, s *envelope.Schema) []byte {
	switch {
	case readback.IsMisfit(v):
		return append(dst, markMisfit)
	case v.IsNull():
		return append(dst, markNull)
	}
	switch v.Kind() {
	case envelope.KindBool:
		return append(dst, markFalse+byte(v.Int()))
	case envelope.KindInt:
		return binary.AppendVarint(append(dst, markInt), v.Int())
	case envelope.KindFloat:
		f := v.Float()
		if s.Type == envelope.TypeFloat32 {
			f = float64(float32(f))
		}
		if math.IsNaN(f) {
			f = math.NaN()
		}
		return binary.BigEndian.AppendUint64(append(dst, markFloat), math.Float64bits(f))
	case envelope.KindBytes:
		return appendCounted(append(dst, markBytes), c.content(v.Bytes(), s))
	}
	return c.appendItems(binary.AppendUvarint(append(dst, markList), uint64(len(v.Items()))), v.Items(), s)
}

func (c *canon) appendItems(dst []byte, items []envelope.Value, s *envelope.Schema) []byte {
	if s.Type == envelope.TypeMap {
		var entries [][]byte
		for pair := range slices.Chunk(items, 2) {
			entries = append(entries, c.append(c.append(nil, pair[0], s.Key), pair[1], s.Elem))
		}
		slices.SortFunc(entries, bytes.Compare)
		return append(dst, bytes.Join(entries, nil)...)
	}
	for i, item := range items {
		of := s.Elem
		if s.Type == envelope.TypeStruct {
			of = s.Fields[i].Schema
		}
		dst = c.append(dst, item, of)
	}
	return dst
}

// content lends what counts of a string or of bytes.
func (c *canon) content(b []byte, s *envelope.Schema) []byte {
	switch {
	case s.Name == envelope.DecimalName:
		for len(b) > 1 && (b[0] == 0 && b[1] < 0x80 || b[0] == 0xff && b[1] >= 0x80) {
			b = b[1:]
		}
	case s.Type != envelope.TypeString:
	case !utf8.Valid(b):
		return c.content(replaceInvalid(b), s)
	case s.Name == jsonName && !c.exact:
		c.scratch = appendUnspaced(c.scratch[:0], b)
		return c.scratch
	}
	return b
}

// replaceInvalid puts U+FFFD where Java does, and so the converters: one for a character
// that is cut short, or for a whole surrogate.
func replaceInvalid(text []byte) (valid []byte) {
	for len(text) > 0 {
		r, n := utf8.DecodeRune(text)
		for r == utf8.RuneError && n < min(len(text), 3) && (!utf8.FullRune(text[:n+1]) || text[0] == 0xed && !utf8.RuneStart(text[n])) {
			n++
		}
		valid, text = utf8.AppendRune(valid, r), text[n:]
	}
	return valid
}

// appendUnspaced also takes a document that has been cut short.
func appendUnspaced(dst, document []byte) []byte {
	quoted, escaped := false, false
	for _, b := range document {
		switch {
		case escaped:
			escaped = false
		case b == '\\':
			escaped = quoted
		case b == '"':
			quoted = !quoted
		case b == ' ' && !quoted:
			continue
		}
		dst = append(dst, b)
	}
	return dst
}

// parseCanon undoes [canon.append], and returns what follows the value.
func parseCanon(b []byte) (envelope.Value, []byte) {
	mark, c := b[0], cursor(b[1:])
	var v envelope.Value
	switch mark {
	case markFalse, markTrue:
		v = envelope.Bool(mark == markTrue)
	case markInt:
		v = envelope.Int(c.int())
	case markFloat:
		v, c = envelope.Float(math.Float64frombits(binary.BigEndian.Uint64(c))), c[8:]
	case markBytes:
		v = envelope.Bytes(c.counted())
	case markList:
		items := make([]envelope.Value, c.uint())
		for i := range items {
			items[i], c = parseCanon(c)
		}
		v = envelope.List(items)
	}
	return v, c
}

func appendCounted(dst, b []byte) []byte {
	return append(binary.AppendUvarint(dst, uint64(len(b))), b...)
}

// A cursor reads what this package has written, and so checks nothing.
type cursor []byte

func (c *cursor) byte() byte {
	b := (*c)[0]
	*c = (*c)[1:]
	return b
}

func (c *cursor) uint() int {
	n, size := binary.Uvarint(*c)
	*c = (*c)[size:]
	return int(n)
}

func (c *cursor) int() int64 {
	n, size := binary.Varint(*c)
	*c = (*c)[size:]
	return n
}

func (c *cursor) counted() []byte {
	n := c.uint()
	b := (*c)[:n:n]
	*c = (*c)[n:]
	return b
}
