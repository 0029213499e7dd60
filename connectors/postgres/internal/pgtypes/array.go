package pgtypes

import (
	"bytes"
	"slices"

	"github.com/spoorcdc/spoor/connectors/internal/semantic"
	"github.com/spoorcdc/spoor/envelope"
)

var (
	errArray       = malformed("an array")
	errDimensions  = semantic.DoesNotFit("the array has more than one dimension", leaveOut)
	errNullElement = semantic.DoesNotFit("the array has a null element, which Debezium's schema for its type does not allow", leaveOut)
)

var (
	// Debezium leaves arrays of these types out, whatever its settings.
	neverInArrays = []string{"interval", "money", "name", "point", "refcursor", "varbit", "xml"}
	// It makes elements of these types required, like those of enums and of
	// unknown types.
	requiredInArrays = []string{"halfvec", "int2vector", "isbn", "oidvector", "sparsevec", "tsvector", "vector"}
)

func (o *options) arrayCodec(t *pgType, typmod int32) *codec {
	elem, optional := o.elementCodec(t.elem, typmod)
	if elem == nil {
		return nil
	}
	schema := elem.schema
	if t.key == "int2vector" || t.key == "oidvector" {
		return newCodec(envelope.Schema{Type: envelope.TypeArray, Elem: schema.Intern()}, "",
			func(text []byte, a *envelope.Arena) (envelope.Value, error) {
				return decodeSeparated(text, ' ', elem.decode, a)
			})
	}
	schema.Optional = optional
	c := newCodec(envelope.Schema{Type: envelope.TypeArray, Elem: schema.Intern()}, "{}",
		arrayOf{t.elem.delimiter, optional, elem.decode}.decode)
	if elem.lenient != nil {
		c.lenient = arrayOf{t.elem.delimiter, optional, elem.lenient}.decode
	}
	return c
}

// elementCodec returns nil for an element whose arrays records leave out.
// Debezium does not see through a domain here.
func (o *options) elementCodec(t *pgType, typmod int32) (c *codec, optional bool) {
	root, _ := t.root(typmod)
	switch {
	case t != root && root.isEnum:
		return verbatim(semantic.Enum(nil)), false
	case t != root:
		return o.unknownCodec(), false
	case slices.Contains(neverInArrays, t.key):
		return nil, false
	}
	knownOnly := *o
	knownOnly.includeUnknown = false
	if c = knownOnly.codec(t, typmod); c == nil {
		return o.unknownCodec(), false
	}
	return c, !t.isEnum && !slices.Contains(requiredInArrays, t.key)
}

// An arrayOf decodes arrays of one type of element.
type arrayOf struct {
	delimiter byte
	optional  bool
	element   decoder
}

func (of arrayOf) decode(text []byte, a *envelope.Arena) (envelope.Value, error) {
	if len(text) > 0 && text[0] == '[' { // bounds, which a Connect array does not have
		_, text, _ = bytes.Cut(text, []byte("="))
	}
	text, ok := between(text, '{', '}')
	switch {
	case !ok:
		return envelope.Value{}, errArray
	case len(text) == 0:
		return envelope.List(nil), nil
	case text[0] == '{':
		return envelope.Value{}, errDimensions
	}
	items := a.Values(1 + countOutsideQuotes(text, of.delimiter))
	for i := range items {
		content, rest, isNull, ok := of.next(text, a)
		switch {
		case !ok || (len(rest) == 0) != (i == len(items)-1):
			return envelope.Value{}, errArray
		case isNull && !of.optional:
			return envelope.Value{}, errNullElement
		case !isNull:
			var err error
			if items[i], err = of.element(content, a); err != nil {
				return envelope.Value{}, err
			}
		}
		text = rest[min(1, len(rest)):]
	}
	return envelope.List(items), nil
}

// next reads one element. rest is empty, or starts with the delimiter.
func (of arrayOf) next(text []byte, a *envelope.Arena) (content, rest []byte, isNull, ok bool) {
	if len(text) > 0 && text[0] == '"' {
		content, rest, ok = unquote(text, a)
		return content, rest, false, ok && (len(rest) == 0 || rest[0] == of.delimiter)
	}
	end := bytes.IndexByte(text, of.delimiter)
	if end < 0 {
		end = len(text)
	}
	return text[:end], text[end:], string(text[:end]) == "NULL", end > 0
}

func between(text []byte, open, closing byte) (inner []byte, ok bool) {
	if len(text) < 2 || text[0] != open || text[len(text)-1] != closing {
		return nil, false
	}
	return text[1 : len(text)-1], true
}

// decodeSeparated reads a list that has neither quotes nor nulls.
func decodeSeparated(text []byte, separator byte, element decoder, a *envelope.Arena) (envelope.Value, error) {
	if len(text) == 0 {
		return envelope.List(nil), nil
	}
	items := a.Values(1 + bytes.Count(text, []byte{separator}))
	for i := range items {
		var content []byte
		var err error
		content, text, _ = bytes.Cut(text, []byte{separator})
		if items[i], err = element(content, a); err != nil {
			return envelope.Value{}, err
		}
	}
	return envelope.List(items), nil
}
