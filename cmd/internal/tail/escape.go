package tail

import (
	"bytes"
	"encoding/json"
	"fmt"
	"unicode/utf8"

	"github.com/spoorcdc/spoor/cmd/internal/terminal"
)

// A kind is what a key, a value or a header holds.
type kind uint8

const (
	null kind = iota
	jsonText
	plainText
	binary
)

func kindOf(data []byte) kind {
	switch {
	case data == nil:
		return null
	// A zero byte starts the framing of a schema registry, which can be valid UTF-8.
	case !utf8.Valid(data) || bytes.IndexByte(data, 0) >= 0:
		return binary
	case json.Valid(data):
		return jsonText
	}
	return plainText
}

// appendString appends a JSON string that is safe to show.
func appendString(b []byte, s string) []byte {
	b = append(b, '"')
	for _, r := range s {
		switch {
		case r == '"' || r == '\\':
			b = append(b, '\\', byte(r))
		case r == '\n':
			b = append(b, `\n`...)
		case terminal.Steers(r):
			b = fmt.Appendf(b, `\u%04x`, r)
		default:
			b = utf8.AppendRune(b, r)
		}
	}
	return append(b, '"')
}

// appendJSON appends valid JSON so that it is one line, safe to show, and of the
// same meaning. Below the space, JSON allows only white space between tokens; the
// other characters that steer can stand only in strings.
func appendJSON(b, text []byte) []byte {
	copied := 0
	for i := 0; i < len(text); {
		if c := text[i]; ' ' <= c && c <= '~' {
			i++
			continue
		}
		r, size := utf8.DecodeRune(text[i:])
		if terminal.Steers(r) {
			if b, copied = append(b, text[copied:i]...), i+size; r > ' ' {
				b = fmt.Appendf(b, `\u%04x`, r)
			}
		}
		i += size
	}
	return append(b, text[copied:]...)
}
