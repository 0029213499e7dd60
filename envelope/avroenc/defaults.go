package avroenc

import (
	"fmt"
	"math"
	"strconv"

	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/envelope/internal/javatext"
)

// value writes a default.
func (w *writer) value(s *envelope.Schema, v envelope.Value) {
	list := func(opening, closing string, step int, item func(i int)) {
		w.raw(opening)
		for i := 0; i+step <= len(v.Items()); i += step {
			if i > 0 {
				w.raw(",")
			}
			item(i)
		}
		w.raw(closing)
	}
	switch items := v.Items(); {
	case v.IsNull():
		w.raw("null")
	case s.Type == envelope.TypeString:
		w.quoted(v.Text())
	case s.Type == envelope.TypeBytes:
		var latin1 []rune
		for _, b := range v.Bytes() {
			latin1 = append(latin1, rune(b))
		}
		w.quoted(string(latin1))
	case s.Type == envelope.TypeBoolean:
		w.text = strconv.AppendBool(w.text, v.Bool())
	case s.Type == envelope.TypeFloat32:
		w.text = appendFloat(w.text, float64(float32(v.Float())), 32)
	case s.Type == envelope.TypeFloat64:
		w.text = appendFloat(w.text, v.Float(), 64)
	case s.Type == envelope.TypeArray:
		list("[", "]", 1, func(i int) { w.value(s.Elem, items[i]) })
	case s.Type == envelope.TypeMap && w.isObject(s):
		list("{", "}", 2, func(i int) { w.quoted(items[i].Text()); w.raw(":"); w.value(s.Elem, items[i+1]) })
	case s.Type == envelope.TypeMap:
		list("[", "]", 2, func(i int) {
			w.raw("[")
			w.value(s.Key, items[i])
			w.raw(",")
			w.value(s.Elem, items[i+1])
			w.raw("]")
		})
	case s.Type == envelope.TypeStruct:
		list("{", "}", 1, func(i int) {
			f, item := s.Fields[i], items[i]
			if item.IsNull() {
				item = f.Schema.Default
			}
			w.quoted(w.name(f.Name))
			w.raw(":")
			w.value(f.Schema, item)
		})
	default:
		w.text = strconv.AppendInt(w.text, v.Int(), 10)
	}
}

// fitsAsDefault is false for a value with an entry of a map that is written as pairs.
// Avro takes no pair for a record, and the field then has no default.
func (o Options) fitsAsDefault(s *envelope.Schema, v envelope.Value) bool {
	for i, item := range v.Items() {
		of := s.Elem
		switch {
		case s.Type == envelope.TypeStruct:
			of = s.Fields[i].Schema
		case s.Type == envelope.TypeMap && !o.isObject(s):
			return false
		}
		if !o.fitsAsDefault(of, item) {
			return false
		}
	}
	return true
}

// appendFloat quotes NaN and the infinities, which JSON lacks.
func appendFloat(dst []byte, f float64, bitSize int) []byte {
	if math.IsNaN(f) || math.IsInf(f, 0) {
		return append(javatext.AppendFloat(append(dst, '"'), f, bitSize), '"')
	}
	return javatext.AppendFloat(dst, f, bitSize)
}

var shortEscapes = map[rune]string{'"': `\"`, '\\': `\\`, '\b': `\b`, '\f': `\f`, '\n': `\n`, '\r': `\r`, '\t': `\t`}

// appendQuoted escapes as Jackson does when it writes characters.
func appendQuoted(dst []byte, text string) []byte {
	dst = append(dst, '"')
	for _, r := range text {
		switch {
		case r >= ' ' && r != '"' && r != '\\':
			dst = append(dst, string(r)...)
		case shortEscapes[r] != "":
			dst = append(dst, shortEscapes[r]...)
		default:
			dst = fmt.Appendf(dst, `\u%04X`, r)
		}
	}
	return append(dst, '"')
}
