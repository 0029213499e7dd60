package pgtypes

import (
	"github.com/spoorcdc/spoor/connectors/internal/semantic"
	"github.com/spoorcdc/spoor/envelope"
)

// verbatim is the codec of a type whose value is its text.
func verbatim(schema envelope.Schema) *codec { return newCodec(schema, "", decodeVerbatim) }

func decodeVerbatim(text []byte, _ *envelope.Arena) (envelope.Value, error) {
	return envelope.Bytes(text), nil
}

func textCodec() *codec {
	c := verbatim(envelope.Schema{Type: envelope.TypeString})
	c.isText = true
	return c
}

// enumCodec checks labels because nothing in the log announces a new one.
func enumCodec(labels []string) *codec {
	known := make(map[string]bool, len(labels))
	for _, label := range labels {
		known[label] = true
	}
	c := verbatim(semantic.Enum(labels))
	c.isText, c.lenient = true, decodeVerbatim
	c.decode = func(text []byte, _ *envelope.Arena) (envelope.Value, error) {
		if !known[string(text)] {
			return envelope.Value{}, ErrStaleType
		}
		return envelope.Bytes(text), nil
	}
	return c
}

// unquote reads the quoted string at the start of text, as arrays and hstore
// write it: a backslash protects the next byte.
func unquote(text []byte, a *envelope.Arena) (content, rest []byte, ok bool) {
	end, escapes := closingQuote(text)
	if end < 0 {
		return nil, nil, false
	}
	content, rest = text[1:end], text[end+1:]
	if escapes == 0 {
		return content, rest, true
	}
	plain := a.Reserve(len(content) - escapes)
	for i := 0; i < len(content); i++ {
		if content[i] == '\\' {
			i++
		}
		plain = append(plain, content[i])
	}
	return a.Keep(plain), rest, true
}

// closingQuote finds the end of the quoted string at the start of text, or
// returns -1.
func closingQuote(text []byte) (end, escapes int) {
	if len(text) == 0 || text[0] != '"' {
		return -1, 0
	}
	for i := 1; i < len(text); i++ {
		switch text[i] {
		case '"':
			return i, escapes
		case '\\':
			i, escapes = i+1, escapes+1
		}
	}
	return -1, 0
}

// countOutsideQuotes counts the bytes c in text that no quoted string contains.
func countOutsideQuotes(text []byte, c byte) (n int) {
	for i := 0; i < len(text); i++ {
		switch text[i] {
		case c:
			n++
		case '"':
			end, _ := closingQuote(text[i:])
			if end < 0 {
				return n
			}
			i += end
		}
	}
	return n
}
