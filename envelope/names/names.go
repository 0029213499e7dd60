// Package names adjusts names for Avro and for Kafka, as Debezium does. A mode
// is "none", "avro" or "avro_unicode".
//
// This package is not for users, and may change in any release.
package names

import (
	"fmt"
	"strings"
	"unicode/utf16"
)

// Schema adjusts the name of a schema, which may have dots.
func Schema(name, mode string) string { return adjust(name, mode, true) }

// Field adjusts the name of a field.
func Field(name, mode string) string { return adjust(name, mode, false) }

// Topic replaces what Kafka forbids by "_", or by "_uXXXX" if unicode is set.
func Topic(name string, unicode bool) string {
	return replaceUnits(name, unicode, func(_ int, c uint16) bool { return isLetter(c) || isDigit(c) || c == '.' || c == '-' })
}

func adjust(name, mode string, dots bool) string {
	if mode == "none" || name == "" {
		return name
	}
	if mode == "avro" && isDigit(uint16(name[0])) {
		name = "_" + name
	}
	return replaceUnits(name, mode == "avro_unicode", func(i int, c uint16) bool {
		return isLetter(c) || i > 0 && (isDigit(c) || dots && c == '.')
	})
}

// replaceUnits works on UTF-16 as Java does, so an emoji is replaced twice. It
// keeps Debezium's oddity of three hex digits for units from 0x100 to 0xfff,
// and below 0x10.
func replaceUnits(name string, unicode bool, valid func(i int, c uint16) bool) string {
	var b strings.Builder
	for i, c := range utf16.Encode([]rune(name)) {
		switch {
		case valid(i, c):
			b.WriteByte(byte(c))
		case !unicode:
			b.WriteByte('_')
		case c <= 0xff:
			fmt.Fprintf(&b, "_u00%x", c)
		default:
			fmt.Fprintf(&b, "_u%x", c)
		}
	}
	return b.String()
}

func isLetter(c uint16) bool { return 'a' <= c && c <= 'z' || 'A' <= c && c <= 'Z' }
func isDigit(c uint16) bool  { return '0' <= c && c <= '9' }
