// Package charset converts text in a server's character sets to UTF-8, exactly
// as that server does.
//
// Unicode's encodings, latin1 and ascii are built in. For any other set the
// server is asked for its own table: libraries lack several of the sets, and
// follow other editions of the Asian ones.
package charset

import (
	"context"
	"encoding/binary"
	"fmt"
	"unicode/utf16"
	"unicode/utf8"

	"golang.org/x/text/encoding/charmap"
)

// unmapped is what the servers give for a code that has no character.
const unmapped = '?'

// A Set is a character set. It is safe for concurrent use.
type Set struct {
	// MaxLen is the length in bytes of its longest code.
	MaxLen int

	// next reads the first code of a text that is not empty. It is nil for UTF-8.
	next       func(text []byte) (r rune, size int)
	keepsASCII bool
}

// IsUTF8 reports whether the text is in UTF-8 as it stands.
func (s *Set) IsUTF8(text []byte) bool {
	if !s.keepsASCII {
		return s.next == nil
	}
	var all byte
	for _, b := range text {
		all |= b
	}
	return all < utf8.RuneSelf
}

// Room is enough for the UTF-8 of a text of n bytes.
func (s *Set) Room(n int) int { return 3 * n }

// Append appends the text in UTF-8.
func (s *Set) Append(dst, text []byte) []byte {
	if s.IsUTF8(text) {
		return append(dst, text...)
	}
	for len(text) > 0 {
		r, size := s.next(text)
		dst, text = utf8.AppendRune(dst, r), text[size:]
	}
	return dst
}

var builtIn = map[string]*Set{
	"binary":  {MaxLen: 1},
	"utf8":    {MaxLen: 3},
	"utf8mb3": {MaxLen: 3},
	"utf8mb4": {MaxLen: 4},
	"ucs2":    {MaxLen: 2, next: fixedWidth(2)},
	"utf32":   {MaxLen: 4, next: fixedWidth(4)},
	"utf16":   {MaxLen: 4, next: nextUTF16(binary.BigEndian)},
	"utf16le": {MaxLen: 4, next: nextUTF16(binary.LittleEndian)},
	"latin1":  {MaxLen: 1, next: nextLatin1, keepsASCII: true},
	"ascii":   {MaxLen: 1, next: nextASCII, keepsASCII: true},
}

func nextASCII(text []byte) (rune, int) {
	if text[0] >= utf8.RuneSelf {
		return unmapped, 1
	}
	return rune(text[0]), 1
}

// The servers' latin1 is Windows-1252, with control characters in its five gaps.
func nextLatin1(text []byte) (rune, int) {
	if r := charmap.Windows1252.DecodeByte(text[0]); r != utf8.RuneError {
		return r, 1
	}
	return rune(text[0]), 1
}

func fixedWidth(size int) func([]byte) (rune, int) {
	return func(text []byte) (r rune, _ int) {
		if len(text) < size {
			return unmapped, len(text)
		}
		for _, b := range text[:size] {
			r = r<<8 | rune(b)
		}
		return r, size
	}
}

func nextUTF16(order binary.ByteOrder) func([]byte) (rune, int) {
	return func(text []byte) (rune, int) {
		if len(text) < 2 {
			return unmapped, 1
		}
		r := rune(order.Uint16(text))
		if !utf16.IsSurrogate(r) || len(text) < 4 {
			return r, 2
		}
		return utf16.DecodeRune(r, rune(order.Uint16(text[2:]))), 4
	}
}

// A Query runs SQL on the server, and lends the cells of each row in turn. It
// needs no privilege and no session settings.
type Query func(ctx context.Context, sql string, row func(cells [][]byte) error) error

// A Cache holds the sets of one server. It is not safe for concurrent use.
type Cache struct {
	query Query
	sets  map[string]*Set
}

// NewCache returns a cache that has asked for nothing yet.
func NewCache(query Query) *Cache { return &Cache{query, map[string]*Set{}} }

// Get returns the set of a name in lower case.
func (c *Cache) Get(ctx context.Context, name string) (*Set, error) {
	if set := builtIn[name]; set != nil {
		return set, nil
	}
	if c.sets[name] == nil {
		set, err := load(ctx, c.query, name)
		if err != nil {
			return nil, fmt.Errorf("read character set %q from the server: %w", name, err)
		}
		c.sets[name] = set
	}
	return c.sets[name], nil
}
