package javaprops

import (
	"fmt"
	"maps"
	"strings"
	"testing"
	"unicode/utf16"
)

func TestParse(t *testing.T) {
	for text, want := range map[string]map[string]string{
		"\uFEFFa=1\r\n# note\r\n! note\r\nb : 2 \r\nc 3": {"a": "1", "b": "2 ", "c": "3"},
		"a=one \\\r\n    two\r\nb=\r\nc\r\nd":            {"a": "one two", "b": "", "c": "", "d": ""},
		"a=${file:/x:y}\nb=${a}\nc=${":                   {"a": "${file:/x:y}", "b": "${a}", "c": "${"},
		"a=gr\xfc\xdf":                                   {"a": "grüß"},
		"a=grüß":                                         {"a": "grüß"},
		`a=\u00fc\uD83D\uDE00\\uD83D\\uDE00\t`:           {"a": "ü😀\\uD83D\\uDE00\t"},
		`a\=b=c=d` + "\na=1\na=2":                        {"a=b": "c=d", "a": "2"},
		`a=x\`:                                           {"a": "x"},
		"":                                               {},
	} {
		if got, err := Parse([]byte(text)); err != nil || !maps.Equal(got, want) {
			t.Errorf("%q gave %q, %v; want %q", text, got, err, want)
		}
	}
	for _, text := range []string{"\xff\xfea\x00=\x001\x00", `a=\u12`} {
		if got, err := Parse([]byte(text)); err == nil {
			t.Errorf("%q gave %q", text, got)
		}
	}
}

// FuzzParse writes what it has read as Java would, and reads that again.
func FuzzParse(f *testing.F) {
	f.Add([]byte("\uFEFFa=one \\\r\n  two\r\n# note\nb\\ c : \\u00fc\\uD83D\\uDE00\\t\nd"))
	f.Add([]byte("a=gr\xfc\xdf${x}\\"))
	escaped := func(s string) string {
		var text strings.Builder
		for _, unit := range utf16.Encode([]rune(s)) {
			fmt.Fprintf(&text, `\u%04X`, unit)
		}
		return text.String()
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		want, err := Parse(data)
		if err != nil {
			return
		}
		var written []byte
		for key, value := range want {
			written = fmt.Appendf(written, "%s=%s\n", escaped(key), escaped(value))
		}
		if got, err := Parse(written); err != nil || !maps.Equal(got, want) {
			t.Fatalf("%q reads back as %q, %v", want, got, err)
		}
	})
}
