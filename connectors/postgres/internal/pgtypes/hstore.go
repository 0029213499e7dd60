package pgtypes

import (
	"cmp"
	"slices"

	"github.com/spoorcdc/spoor/connectors/internal/semantic"
	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/envelope/java"
)

var errHstore = malformed("an hstore")

func (o *options) hstoreCodec() *codec {
	schema := envelope.Schema{Type: envelope.TypeMap, Key: envelope.Required(envelope.TypeString), Elem: envelope.Optional(envelope.TypeString)}
	if o.hstoreAsMap {
		return newCodec(schema, "", decodeHstore)
	}
	c := newCodec(semantic.JSON(), "", func(text []byte, a *envelope.Arena) (envelope.Value, error) {
		pairs, err := decodeHstore(text, a)
		if err != nil {
			return envelope.Value{}, err
		}
		// Only control characters make the JSON longer than this.
		return envelope.Bytes(a.Keep(appendJSONObject(a.Reserve(len(text)+2), pairs.Items()))), nil
	})
	c.placeholder = envelope.Bytes(appendJSONObject(nil, placeholderFor(&schema, o.placeholder).Items()))
	return c
}

// decodeHstore reads "k"=>"v", "l"=>NULL into a map.
func decodeHstore(text []byte, a *envelope.Arena) (envelope.Value, error) {
	pairs := a.Values(2 * countOutsideQuotes(text, '>'))
	s := scanner{text: text}
	for i := 0; i < len(pairs); i += 2 {
		if i > 0 {
			s.expect(',')
			s.expect(' ')
		}
		pairs[i] = s.quoted(a)
		s.expect('=')
		s.expect('>')
		if !s.skipPrefix("NULL") {
			pairs[i+1] = s.quoted(a)
		}
	}
	if !s.done() {
		return envelope.Value{}, errHstore
	}
	return inHashMapOrder(pairs, java.DefaultBuckets, func(key envelope.Value) uint32 { return java.StringHash(key.Text()) }, a), nil
}

func (s *scanner) quoted(a *envelope.Arena) envelope.Value {
	content, rest, ok := unquote(s.text, a)
	s.text, s.failed = rest, s.failed || !ok
	return envelope.Bytes(content)
}

// inHashMapOrder returns a map of the keys and values in pairs, in the order of
// a Java HashMap that began with so many buckets. Debezium's maps have that
// order, and in a JSON string it is part of the value. Java departs from it
// only where nine keys share a bucket.
func inHashMapOrder(pairs []envelope.Value, buckets int, hash func(key envelope.Value) uint32, a *envelope.Arena) envelope.Value {
	n := len(pairs) / 2
	places := a.Values(n) // the bucket, then the pair's index
	for i := range places {
		places[i] = envelope.Int(int64(java.Bucket(hash(pairs[2*i]), buckets, n))<<32 | int64(i))
	}
	slices.SortFunc(places, func(p, q envelope.Value) int { return cmp.Compare(p.Int(), q.Int()) })
	sorted := a.Values(len(pairs))
	for i, place := range places {
		copy(sorted[2*i:2*i+2], pairs[2*int(uint32(place.Int())):])
	}
	return envelope.List(sorted)
}

func appendJSONObject(dst []byte, pairs []envelope.Value) []byte {
	dst = append(dst, '{')
	for i, v := range pairs {
		if i > 0 {
			dst = append(dst, ",:"[i%2])
		}
		if v.IsNull() {
			dst = append(dst, "null"...)
		} else {
			dst = appendJSONString(dst, v.Bytes())
		}
	}
	return append(dst, '}')
}

// shortEscapes holds the letter for each control character that has one.
var shortEscapes = [' ']byte{'\b': 'b', '\t': 't', '\n': 'n', '\f': 'f', '\r': 'r'}

// appendJSONString escapes what Jackson does, and no more.
func appendJSONString(dst, s []byte) []byte {
	const digits = "0123456789ABCDEF"
	dst = append(dst, '"')
	for _, c := range s {
		switch {
		case c == '"' || c == '\\':
			dst = append(dst, '\\', c)
		case c >= ' ':
			dst = append(dst, c)
		case shortEscapes[c] != 0:
			dst = append(dst, '\\', shortEscapes[c])
		default:
			dst = append(dst, '\\', 'u', '0', '0', digits[c>>4], digits[c&0xf])
		}
	}
	return append(dst, '"')
}
