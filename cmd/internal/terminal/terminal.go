// Package terminal tells a terminal from other outputs, and keeps text that came from
// elsewhere from steering one.
package terminal

import (
	"fmt"
	"io"
	"os"
	"strings"
	"unicode"
	"unicode/utf8"
)

// Is reports whether w is a terminal that can be drawn on, and not a file or a pipe.
func Is(w io.Writer) bool {
	file, ok := w.(*os.File)
	if !ok || os.Getenv("TERM") == "dumb" {
		return false
	}
	info, err := file.Stat()
	return err == nil && info.Mode()&os.ModeCharDevice != 0
}

// Steers reports whether a character can steer a terminal, break a line or
// reorder one. All that do fit in one \u escape.
func Steers(r rune) bool {
	return unicode.IsControl(r) || r >= utf8.RuneSelf && unicode.In(r, unicode.Bidi_Control, unicode.Zl, unicode.Zp)
}

// Escape writes each such character as JSON does.
func Escape(text string) string { return escape(text, Steers) }

// EscapeLines is [Escape] for a text that keeps its lines and tabs.
func EscapeLines(text string) string {
	return escape(text, func(r rune) bool { return r != '\n' && r != '\t' && Steers(r) })
}

// OneLine puts a space between what such characters divide.
func OneLine(text string) string { return strings.Join(strings.FieldsFunc(text, Steers), " ") }

func escape(text string, steers func(rune) bool) string {
	var b strings.Builder
	for _, r := range text {
		if steers(r) {
			fmt.Fprintf(&b, `\u%04x`, r)
		} else {
			b.WriteRune(r)
		}
	}
	return b.String()
}
