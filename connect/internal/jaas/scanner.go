package jaas

import (
	"fmt"
	"strings"
)

// The kinds of token, beside the signs = ; { and }.
const (
	end  = 0
	word = 'w' // bare or quoted
)

type token struct {
	kind byte
	text string
}

// A scanner takes all that Java's does, and also bare words that begin with a
// digit or hold a slash. After a failure it is at its end.
type scanner struct {
	text      string
	at, start int // start is that of the latest token
	err       error
}

func (s *scanner) fail(expected string) {
	if s.err == nil {
		before := s.text[:s.start]
		s.err = fmt.Errorf("expected %s in line %d at column %d", expected, 1+strings.Count(before, "\n"), s.start-strings.LastIndexByte(before, '\n'))
	}
	s.at = len(s.text)
}

func (s *scanner) expect(kind byte, what string) string {
	t := s.next()
	if t.kind != kind {
		s.fail(what)
	}
	return t.text
}

func (s *scanner) peek() token {
	at := s.at
	t := s.next()
	if s.err == nil {
		s.at = at
	}
	return t
}

func (s *scanner) next() token {
	s.skip()
	if s.start = s.at; s.at == len(s.text) {
		return token{}
	}
	switch c := s.text[s.at]; c {
	case '=', ';', '{', '}':
		s.at++
		return token{kind: c}
	case '"', '\'':
		return s.quoted(c)
	}
	for s.at < len(s.text) && s.text[s.at] > ' ' && !strings.ContainsRune(`=;{}"'`, rune(s.text[s.at])) {
		s.at++
	}
	return token{word, s.text[s.start:s.at]}
}

// skip passes over white space and comments, and over the backslash that stays
// when the lines of a properties file are pasted into a variable.
func (s *scanner) skip() {
	for s.at < len(s.text) {
		switch rest := s.text[s.at:]; {
		case rest[0] <= ' ', rest[0] == '\\' && len(rest) > 1 && rest[1] <= ' ':
			s.at++
		case strings.HasPrefix(rest, "//"):
			_, rest, _ = strings.Cut(rest, "\n")
			s.at = len(s.text) - len(rest)
		case strings.HasPrefix(rest, "/*"):
			_, rest, _ = strings.Cut(rest[2:], "*/")
			s.at = len(s.text) - len(rest)
		default:
			return
		}
	}
}

func (s *scanner) quoted(quote byte) token {
	var text []byte
	for s.at++; s.at < len(s.text); {
		c := s.text[s.at]
		switch s.at++; {
		case c == quote:
			return token{word, string(text)}
		case c == '\\' && s.at < len(s.text):
			text = append(text, s.escape()...)
		default:
			text = append(text, c)
		}
	}
	s.fail("the closing quote of the text")
	return token{}
}

func (s *scanner) escape() string {
	c := s.text[s.at]
	if i := strings.IndexByte("abfnrtv", c); i >= 0 {
		s.at++
		return "\a\b\f\n\r\t\v"[i : i+1]
	}
	code, digits := rune(0), 0
	for ; digits < 3 && s.at < len(s.text) && s.text[s.at]-'0' < 8 && code < 0o40; digits++ {
		code = code<<3 | rune(s.text[s.at]-'0')
		s.at++
	}
	if digits > 0 {
		return string(code)
	}
	s.at++
	return s.text[s.at-1 : s.at]
}
