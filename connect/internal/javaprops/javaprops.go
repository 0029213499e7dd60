// Package javaprops reads files in the syntax of java.util.Properties.
package javaprops

import (
	"bytes"
	"fmt"
	"os"
	"regexp"
	"strconv"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/magiconair/properties"
)

// Read reads a file in UTF-8 or, if it is not that, in ISO-8859-1.
func Read(path string) (map[string]string, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	props, err := Parse(data)
	if err != nil {
		return nil, fmt.Errorf("read %s: %w", path, err)
	}
	return props, nil
}

// escapes matches a surrogate pair, or any other escape so as to step over it.
var escapes = regexp.MustCompile(`(?s)\\u[dD][89abAB][[:xdigit:]]{2}\\u[dD][c-fC-F][[:xdigit:]]{2}|\\.`)

// Parse is [Read] for the bytes of a file.
func Parse(data []byte) (map[string]string, error) {
	if bytes.HasPrefix(data, []byte{0xFF, 0xFE}) || bytes.HasPrefix(data, []byte{0xFE, 0xFF}) {
		return nil, fmt.Errorf("it is in UTF-16; save it as UTF-8")
	}
	data = bytes.TrimPrefix(data, []byte("\uFEFF"))
	if !utf8.Valid(data) {
		var text []byte
		for _, b := range data {
			text = utf8.AppendRune(text, rune(b))
		}
		data = text
	}
	// The library ends a continued line at the CR, decodes each half of a
	// surrogate pair alone, and needs the last line to be ended.
	data = append(bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n")), '\n')
	data = escapes.ReplaceAllFunc(data, func(escape []byte) []byte {
		if len(escape) < len(`\uD800\uDC00`) {
			return escape
		}
		high, _ := strconv.ParseUint(string(escape[2:6]), 16, 16)
		low, _ := strconv.ParseUint(string(escape[8:]), 16, 16)
		return utf8.AppendRune(nil, utf16.DecodeRune(rune(high), rune(low)))
	})
	// ${...} belongs to the config providers.
	loader := properties.Loader{Encoding: properties.UTF8, DisableExpansion: true}
	p, err := loader.LoadBytes(data)
	if err != nil {
		return nil, err
	}
	return p.Map(), nil
}
