package pattern

import (
	"fmt"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf16"
)

// class reads what follows an opening bracket.
func (t *translator) class() set {
	defer t.nest()()
	negated := t.take("^")
	s := t.classUnion(true)
	for t.take("&&") {
		if t.at("]") || t.at("&") || t.at("^") {
			t.unsupported("&& without a class after it")
		}
		s = s.intersect(t.classUnion(false))
	}
	if !t.take("]") {
		t.fail("a [ is not closed")
	}
	if negated {
		return s.not()
	}
	return s
}

// classUnion reads up to && or the closing bracket, which is an ordinary
// character at the very start of a class.
func (t *translator) classUnion(first bool) set {
	if t.at("&&") {
		t.unsupported("&& without a class before it")
	}
	var s set
	for ; t.more() && !t.at("&&") && (first || !t.at("]")); first = false {
		s = append(s, t.classItem()...)
	}
	return s.union(nil)
}

func (t *translator) classItem() set {
	if t.take("[") {
		return t.class()
	}
	if t.at(`\v-`) {
		t.unsupported(`\v at the start of a range`)
	}
	if s, ok := t.namedClass(); ok {
		return s
	}
	lo := t.char()
	hi := lo
	if !t.at("-]") && !t.at("-[") && t.take("-") {
		if hi = t.char(); hi < lo {
			t.fail("the range %c-%c is backwards", lo, hi)
		}
	}
	return t.flags.literal(between(lo, hi))
}

// namedClass reads a class such as \d or \p{Alpha}, if one is next.
func (t *translator) namedClass() (set, bool) {
	if len(t.in) < 2 || t.in[0] != '\\' {
		return nil, false
	}
	letter := rune(t.in[1])
	s, ok := shorthands[unicode.ToLower(letter)]
	if !ok && letter != 'p' && letter != 'P' {
		return nil, false
	}
	t.in = t.in[2:]
	if !ok {
		var name string
		if t.take("{") {
			name = t.until("}")
		} else {
			name = string(t.next())
		}
		if s, ok = property(name, t.flags); !ok {
			t.unsupported(fmt.Sprintf(`\p{%s}`, name))
		}
	}
	if unicode.IsUpper(letter) {
		return s.not(), true
	}
	return s, true
}

var controlEscapes = map[rune]rune{'t': '\t', 'n': '\n', 'r': '\r', 'f': '\f', 'a': '\a', 'e': 0x1b}

// char reads one character, plain or escaped.
func (t *translator) char() rune {
	if !t.take(`\`) {
		return t.next()
	}
	r := t.next()
	if control, ok := controlEscapes[r]; ok {
		return control
	}
	switch r {
	case 'c':
		return t.next() ^ 64
	case '0':
		return t.octal()
	case 'x':
		if t.take("{") {
			return t.codePoint(t.until("}"))
		}
		return t.hex(2)
	case 'u':
		return t.utf16()
	}
	if isLetter(r) || isDigit(r) {
		t.unsupported(fmt.Sprintf(`\%c in this place`, r))
	}
	return r
}

func (t *translator) octal() rune {
	n := len(t.in) - len(strings.TrimLeft(t.in, "01234567"))
	if n == 0 {
		t.fail(`\0 must be followed by octal digits`)
		return 0
	}
	if n = min(n, 3); t.in[0] > '3' {
		n = min(n, 2)
	}
	var r rune
	for range n {
		r = r*8 + t.next() - '0'
	}
	return r
}

func (t *translator) utf16() rune {
	r := t.hex(4)
	if before := t.in; utf16.IsSurrogate(r) && t.take(`\u`) {
		if pair := utf16.DecodeRune(r, t.hex(4)); pair != unicode.ReplacementChar {
			return pair
		}
		t.in = before
	}
	return r
}

func (t *translator) hex(length int) rune {
	var text []rune
	for range length {
		text = append(text, t.next())
	}
	return t.codePoint(string(text))
}

func (t *translator) codePoint(hex string) rune {
	n, err := strconv.ParseUint(hex, 16, 32)
	if err != nil || n > unicode.MaxRune {
		t.fail("%q is not the hexadecimal code of a character", hex)
		return 0
	}
	return rune(n)
}

func isDigit(r rune) bool  { return '0' <= r && r <= '9' }
func isLetter(r rune) bool { return 'a' <= r && r <= 'z' || 'A' <= r && r <= 'Z' }

// unquote replaces each \Q...\E by its characters, escaped.
func unquote(expr string) string {
	var b strings.Builder
	for {
		i := strings.IndexByte(expr, '\\')
		if i < 0 || i == len(expr)-1 {
			return b.String() + expr
		}
		if expr[i+1] != 'Q' {
			b.WriteString(expr[:i+2])
			expr = expr[i+2:]
			continue
		}
		b.WriteString(expr[:i])
		var quoted string
		quoted, expr, _ = strings.Cut(expr[i+2:], `\E`)
		for _, r := range quoted {
			fmt.Fprintf(&b, `\x{%x}`, r)
		}
	}
}
