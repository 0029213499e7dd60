package avroenc

import (
	"fmt"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/twmb/avro"

	"github.com/spoorcdc/spoor/envelope"
)

// inJSON prints what an encoder of [Binary] writes after its head, as Java's JsonEncoder would.
func (t *target) inJSON(encode envelope.Encoder, head int) envelope.Encoder {
	return func(dst []byte, v envelope.Value) ([]byte, error) {
		b, err := encode(dst, v)
		if b == nil || err != nil {
			return nil, err
		}
		start := len(dst) + head
		r := reader{target: t, rest: b[start:], out: b, items: 2*len(b) + mostEmpty, tagged: true}
		if r.value(t.root, 0); r.failed {
			return nil, errMalformed
		}
		// Java escapes what is beyond the basic plane, and a key's bytes choose its partition.
		text := string(r.out[len(b):])
		b = r.out[:start]
		for _, c := range text {
			if high, low := utf16.EncodeRune(c); c > 0xffff {
				b = fmt.Appendf(b, `\u%04X\u%04X`, high, low)
			} else {
				b = utf8.AppendRune(b, c)
			}
		}
		return b, nil
	}
}

// fromJSON gives a datum in [Binary], or nil if it does not fit.
func (t *target) fromJSON(text []byte) []byte {
	var v any
	if t.schema.DecodeJSON(text, &v, avro.TaggedUnions()) != nil {
		return nil
	}
	datum, err := t.schema.AppendEncode([]byte{}, v)
	if err != nil {
		return nil
	}
	return datum
}

func (r *reader) branch(n *avro.SchemaNode, depth int) {
	n = r.resolve(n)
	name := n.Type
	switch name {
	case "null":
		r.value(n, depth)
		return
	case "record", "error", "enum", "fixed":
		if name = n.Name; n.Namespace != "" && !strings.Contains(name, ".") {
			name = n.Namespace + "." + name
		}
	}
	r.out = append(appendQuoted(append(r.out, '{'), name), ':')
	r.value(n, depth)
	r.out = append(r.out, '}')
}

// appendLatin makes a character of each byte.
func appendLatin(dst, data []byte) []byte {
	var text strings.Builder
	for _, b := range data {
		text.WriteRune(rune(b))
	}
	return appendQuoted(dst, text.String())
}
