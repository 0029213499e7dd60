package jsonenc

import (
	"encoding/binary"
	"math/bits"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/spoorcdc/spoor/envelope/internal/javatext"
)

var le = binary.LittleEndian

// special looks at eight bytes at once. It is zero if all may be copied as they
// are. Otherwise its lowest set bit lies in the first byte that is a control
// character, a quote, a backslash or beyond ASCII.
func special(word uint64) uint64 {
	const ones = 0x0101010101010101
	return (word | (word - ' '*ones) | (word ^ '"'*ones - ones) | (word ^ '\\'*ones - ones)) & (0x80 * ones)
}

func isPlain(b byte) bool { return ' ' <= b && b < utf8.RuneSelf && b != '"' && b != '\\' }

// appendString checks and copies in one pass. The last word of a string
// overlaps the one before, which spares a loop over the odd bytes.
func appendString(dst, s []byte) []byte {
	start := len(dst) + 1
	dst = slices.Grow(dst, len(s)+2)[:start+len(s)+1]
	dst[start-1] = '"'
	out := dst[start:]
	switch {
	case len(s) >= 8:
		for i, last := 0, len(s)-8; i < len(s); i += 8 {
			at := min(i, last)
			word := le.Uint64(s[at:])
			if special(word) != 0 {
				return appendEscaped(dst[:start+i], s[i:])
			}
			le.PutUint64(out[at:], word)
		}
	case len(s) >= 4:
		head, tail := le.Uint32(s), le.Uint32(s[len(s)-4:])
		if special(uint64(head)<<32|uint64(tail)) != 0 {
			return appendEscaped(dst[:start], s)
		}
		le.PutUint32(out, head)
		le.PutUint32(out[len(s)-4:], tail)
	default:
		for i, b := range s {
			if !isPlain(b) {
				return appendEscaped(dst[:start], s)
			}
			out[i] = b
		}
	}
	out[len(s)] = '"'
	return dst
}

// appendEscaped writes the rest of a string and its closing quote. Like
// Jackson, it writes a character beyond U+FFFF as two escaped surrogates.
func appendEscaped(dst, s []byte) []byte {
	for len(s) > 0 {
		switch b := s[0]; {
		case isPlain(b) && len(s) >= 8:
			word := le.Uint64(s)
			plain := bits.TrailingZeros64(special(word)) / 8
			dst, s = le.AppendUint64(dst, word)[:len(dst)+plain], s[plain:]
		case isPlain(b):
			dst, s = append(dst, b), s[1:]
		case b == '"' || b == '\\':
			dst, s = append(dst, '\\', b), s[1:]
		case b < ' ':
			dst, s = appendControl(dst, b), s[1:]
		default:
			r, size := javatext.DecodeRune(s)
			if s = s[size:]; r > 0xffff {
				high, low := utf16.EncodeRune(r)
				dst = appendCodeUnit(appendCodeUnit(dst, high), low)
			} else {
				dst = utf8.AppendRune(dst, r)
			}
		}
	}
	return append(dst, '"')
}

func appendControl(dst []byte, b byte) []byte {
	if i := strings.IndexByte("\n\r\t\b\f", b); i >= 0 {
		return append(dst, '\\', "nrtbf"[i])
	}
	return appendCodeUnit(dst, rune(b))
}

func appendCodeUnit(dst []byte, u rune) []byte {
	const hex = "0123456789ABCDEF"
	return append(dst, '\\', 'u', hex[u>>12&15], hex[u>>8&15], hex[u>>4&15], hex[u&15])
}
