package ddl

import (
	"strconv"
	"strings"
)

type tokenKind int

const (
	endToken    tokenKind = iota
	wordToken             // a keyword or a bare name
	nameToken             // a name that cannot be a keyword: in quotes, or after a dot
	stringToken           // '…', N'…' or "…"
	numberToken
	hexToken    // x'…' or 0x…
	bitsToken   // b'…' or 0b…
	symbolToken // any other byte
)

type token struct {
	kind  tokenKind
	text  string // as written
	start int
}

func (t token) end() int { return t.start + len(t.text) }

// A lexer cuts tokens on demand, since a logged statement can be as large as a packet. Copy it to look ahead.
type lexer struct {
	text      string
	at        int
	server    Server
	mode      Mode
	versioned bool // inside /*! … */
	afterName bool // the last token was a name, and ended at l.at
	afterDot  bool // the last token was the dot of a qualified name
}

func (l *lexer) next() token {
	before := l.at
	l.skipSpace()
	start := l.at
	if start == len(l.text) {
		return token{start: start}
	}
	qualifies := l.text[start] == '.' && l.afterName && start == before && isNameByte(l.peek(1))
	kind := symbolToken
	if qualifies {
		l.at++
	} else {
		kind = l.scan()
	}
	l.afterName, l.afterDot = kind == wordToken || kind == nameToken, qualifies
	return token{kind, l.text[start:l.at], start}
}

func (l *lexer) scan() tokenKind {
	c := l.peek(0)
	switch {
	case l.afterDot:
		l.skipWhile(isNameByte)
		return nameToken
	case c == '`', c == '"' && l.mode&ANSIQuotes != 0:
		l.skipQuoted(c, false)
		return nameToken
	case c == '[' && l.server.MariaDB && l.mode&msSQL != 0:
		l.skipQuoted(']', false)
		return nameToken
	case c == '\'', c == '"':
		l.skipQuoted(c, l.mode&NoBackslashEscapes == 0)
		return stringToken
	case l.peek(1) == '\'' && strings.IndexByte("nNxXbB", c) >= 0:
		l.at++
		l.skipQuoted('\'', l.mode&NoBackslashEscapes == 0)
		switch c {
		case 'x', 'X':
			return hexToken
		case 'b', 'B':
			return bitsToken
		}
		return stringToken
	case isDigit(c), c == '.' && isDigit(l.peek(1)):
		return l.scanNumber()
	case isNameByte(c):
		l.skipWhile(isNameByte)
		return wordToken
	}
	l.at++
	return symbolToken
}

// scanNumber also reads the names that start with a digit, such as 2nd and 0xyz.
func (l *lexer) scanNumber() tokenKind {
	start := l.at
	l.skipWhile(isNameByte)
	word := l.text[start:l.at]
	switch {
	case len(word) > 2 && word[:2] == "0x" && strings.Trim(word[2:], "0123456789abcdefABCDEF") == "":
		return hexToken
	case len(word) > 2 && word[:2] == "0b" && strings.Trim(word[2:], "01") == "":
		return bitsToken
	}
	l.at = start
	l.skipWhile(isDigit)
	whole := l.at
	if l.peek(0) == '.' {
		l.at++
		l.skipWhile(isDigit)
	}
	if e, sign := l.peek(0), l.peek(1); (e == 'e' || e == 'E') && (isDigit(sign) || (sign == '+' || sign == '-') && isDigit(l.peek(2))) {
		l.at += 2
		l.skipWhile(isDigit)
	}
	if l.at == whole && isNameByte(l.peek(0)) {
		l.skipWhile(isNameByte)
		return wordToken
	}
	return numberToken
}

func (l *lexer) skipQuoted(closing byte, escapes bool) {
	for l.at++; l.at < len(l.text); l.at++ {
		switch c := l.text[l.at]; {
		case c == '\\' && escapes, c == closing && l.peek(1) == closing:
			l.at++
		case c == closing:
			l.at++
			return
		}
	}
	l.at = len(l.text)
}

func (l *lexer) skipSpace() {
	for l.at < len(l.text) {
		switch c := l.text[l.at]; {
		case c <= ' ':
			l.at++
		case c == '#', c == '-' && l.peek(1) == '-' && l.peek(2) <= ' ':
			l.skipWhile(func(c byte) bool { return c != '\n' })
		case c == '*' && l.peek(1) == '/' && l.versioned:
			l.at += 2
			l.versioned = false
		case c == '/' && l.peek(1) == '*':
			l.at += 2
			l.openComment()
		default:
			return
		}
	}
}

// openComment enters a versioned comment that the server ran, and skips any other.
func (l *lexer) openComment() {
	own := l.server.MariaDB && l.peek(0) == 'M' && l.peek(1) == '!'
	if own {
		l.at++
	}
	conditional := l.peek(0) == '!'
	if conditional {
		l.at++
		version := l.commentVersion()
		// MariaDB takes the versions of MySQL from 5.7 on for another product's.
		foreign := l.server.MariaDB && !own && version >= 50700 && version <= 99999
		if !foreign && (version <= l.server.Version || l.server.Version == 0) {
			l.versioned = true
			return
		}
	}
	for depth := 1; depth > 0 && l.at < len(l.text); l.at++ {
		switch {
		case l.peek(0) == '*' && l.peek(1) == '/':
			l.at++
			depth--
		case conditional && depth == 1 && l.peek(0) == '/' && l.peek(1) == '*':
			l.at++
			depth++
		}
	}
}

func (l *lexer) commentVersion() int {
	digits := 0
	for digits < 6 && isDigit(l.peek(digits)) {
		digits++
	}
	if digits < 5 {
		return 0
	}
	if !l.server.MariaDB && l.peek(6) > ' ' {
		digits = 5
	}
	version, _ := strconv.Atoi(l.text[l.at : l.at+digits])
	l.at += digits
	return version
}

func (l *lexer) peek(ahead int) byte {
	if l.at+ahead >= len(l.text) {
		return 0
	}
	return l.text[l.at+ahead]
}

func (l *lexer) skipWhile(match func(byte) bool) {
	for l.at < len(l.text) && match(l.text[l.at]) {
		l.at++
	}
}

func isDigit(c byte) bool { return '0' <= c && c <= '9' }

func isNameByte(c byte) bool {
	return isDigit(c) || 'a' <= c|0x20 && c|0x20 <= 'z' || c == '_' || c == '$' || c >= 0x80
}

// body returns a token's text without its prefix and quotes, and with its escapes.
func (t token) body() string {
	text := t.text
	switch t.kind {
	case hexToken, bitsToken:
		return strings.TrimSuffix(text[2:], "'")
	case stringToken:
		text = strings.TrimLeft(text, "nN")
	case nameToken:
		if isNameByte(text[0]) {
			return text
		}
	default:
		return text
	}
	return text[1:max(1, len(text)-1)]
}

// value returns what a name or a string stands for. It never points into the statement, which may be large.
func (t token) value(mode Mode) string {
	body := t.body()
	if len(body) == len(t.text) {
		return strings.Clone(body)
	}
	quote, escapes := t.text[len(t.text)-1], t.kind == stringToken && mode&NoBackslashEscapes == 0
	var out strings.Builder
	out.Grow(len(body))
	for i := 0; i < len(body); i++ {
		c := body[i]
		if c == quote {
			i++
		} else if c == '\\' && escapes && i+1 < len(body) {
			i++
			c = body[i]
			if at := strings.IndexByte("0bnrtZ", c); at >= 0 {
				c = "\x00\b\n\r\t\x1a"[at]
			} else if c == '%' || c == '_' {
				out.WriteByte('\\')
			}
		}
		out.WriteByte(c)
	}
	return out.String()
}
