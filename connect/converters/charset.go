package converters

import (
	"encoding/binary"
	"errors"
	"slices"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
)

// A charset re-encodes text. The zero charset is UTF-8, which needs none.
type charset struct {
	mark       string // goes before any text that is not empty
	appendRune func(dst []byte, r rune) []byte
}

// charsets are those that give Java's bytes for every character, under Java's name and its usual aliases.
func charsets() map[string]charset {
	return map[string]charset{
		"UTF-8":           {},
		"UTF-16":          {"\xfe\xff", utf16In(binary.BigEndian)},
		"UTF-16BE":        {"", utf16In(binary.BigEndian)},
		"UTF-16LE":        {"", utf16In(binary.LittleEndian)},
		"UTF-32 UTF-32BE": {"", utf32In(binary.BigEndian)},
		"UTF-32LE":        {"", utf32In(binary.LittleEndian)},
		"US-ASCII ASCII":  oneByte(func(r rune) (byte, bool) { return byte(r), r < utf8.RuneSelf }),

		"ISO-8859-1 latin1": iso(charmap.ISO8859_1), "ISO-8859-2 latin2": iso(charmap.ISO8859_2), "ISO-8859-3 latin3": iso(charmap.ISO8859_3),
		"ISO-8859-4 latin4": iso(charmap.ISO8859_4), "ISO-8859-5 cyrillic": iso(charmap.ISO8859_5), "ISO-8859-6 arabic": iso(charmap.ISO8859_6),
		"ISO-8859-7 greek": iso(charmap.ISO8859_7), "ISO-8859-8 hebrew": iso(charmap.ISO8859_8), "ISO-8859-9 latin5": iso(charmap.ISO8859_9),
		"ISO-8859-13": iso(charmap.ISO8859_13), "ISO-8859-15 latin9": iso(charmap.ISO8859_15), "ISO-8859-16 latin10": iso(charmap.ISO8859_16),

		"windows-1250 cp1250": page(charmap.Windows1250), "windows-1251 cp1251": page(charmap.Windows1251), "windows-1252 cp1252": page(charmap.Windows1252),
		"windows-1253 cp1253": page(charmap.Windows1253), "windows-1254 cp1254": page(charmap.Windows1254), "windows-1256 cp1256": page(charmap.Windows1256),
		"windows-1257 cp1257": page(charmap.Windows1257), "windows-1258 cp1258": page(charmap.Windows1258), "x-windows-874 windows-874 ms874": page(charmap.Windows874),

		"IBM437 cp437": page(charmap.CodePage437), "IBM850 cp850": page(charmap.CodePage850), "IBM852 cp852": page(charmap.CodePage852),
		"IBM855 cp855": page(charmap.CodePage855), "IBM00858 cp858": page(charmap.CodePage858), "IBM860 cp860": page(charmap.CodePage860),
		"IBM862 cp862": page(charmap.CodePage862), "IBM863 cp863": page(charmap.CodePage863), "IBM865 cp865": page(charmap.CodePage865),
		"IBM866 cp866": page(charmap.CodePage866), "KOI8-R": page(charmap.KOI8R), "x-MacRoman MacRoman": page(charmap.Macintosh),

		// The library has the browsers' forms of these.
		"windows-1255 cp1255": amended(charmap.Windows1255, map[rune]byte{'\u05ba': '?'}),
		"KOI8-U":              amended(charmap.KOI8U, map[rune]byte{'Ў': '?', 'ў': '?', '╝': 0xae, '╬': 0xbe}),
	}
}

const charsetNames = "UTF-8, UTF-16, UTF-32 (both also with BE or LE), US-ASCII, ISO-8859-1 to 9, 13, 15 and 16, windows-874 and 1250 to 1258, " +
	"KOI8-R, KOI8-U, MacRoman, and cp437, 850, 852, 855, 858, 860, 862, 863, 865 and 866"

func parseCharset(name string) (charset, error) {
	plain := strings.NewReplacer("-", "", "_", "").Replace
	for names, c := range charsets() {
		if slices.ContainsFunc(strings.Fields(names), func(known string) bool { return strings.EqualFold(plain(known), plain(name)) }) {
			return c, nil
		}
	}
	return charset{}, errors.New("spoor writes only " + charsetNames + "; for the others it lacks Java's tables, and would write other bytes")
}

func utf16In(order binary.AppendByteOrder) func([]byte, rune) []byte {
	return func(dst []byte, r rune) []byte {
		if r > 0xffff {
			var high rune
			high, r = utf16.EncodeRune(r)
			dst = order.AppendUint16(dst, uint16(high))
		}
		return order.AppendUint16(dst, uint16(r))
	}
}

func utf32In(order binary.AppendByteOrder) func([]byte, rune) []byte {
	return func(dst []byte, r rune) []byte { return order.AppendUint32(dst, uint32(r)) }
}

func oneByte(encode func(rune) (byte, bool)) charset {
	return charset{appendRune: func(dst []byte, r rune) []byte {
		if b, ok := encode(r); ok {
			return append(dst, b)
		}
		return append(dst, '?')
	}}
}

func page(table *charmap.Charmap) charset { return oneByte(table.EncodeRune) }

// iso adds the control characters, which the library's tables lack.
func iso(table *charmap.Charmap) charset {
	return oneByte(func(r rune) (byte, bool) {
		if r < 0xa0 {
			return byte(r), true
		}
		return table.EncodeRune(r)
	})
}

func amended(table *charmap.Charmap, javas map[rune]byte) charset {
	return oneByte(func(r rune) (byte, bool) {
		if b, ok := javas[r]; ok {
			return b, true
		}
		return table.EncodeRune(r)
	})
}

// reencode replaces the UTF-8 in b[start:]. It works in b's spare capacity.
func (c charset) reencode(b []byte, start int) []byte {
	end := len(b)
	if end > start {
		b = append(b, c.mark...)
	}
	for at := start; at < end; {
		r, size := utf8.DecodeRune(b[at:end])
		b, at = c.appendRune(b, r), at+size
	}
	return append(b[:start], b[end:]...)
}
