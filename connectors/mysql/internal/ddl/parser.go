package ddl

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// A parser is a cursor over one statement. After its first failure it stands at the end for good,
// so that no loop needs to check for errors. Copy it to look ahead.
type parser struct {
	lexer
	session Session
	tok     token
	lastEnd int // of the token before tok
	failure string
}

func newParser(server Server, s Session, text string) parser {
	p := parser{lexer: lexer{text: text, server: server, mode: s.SQLMode}, session: s}
	p.advance()
	return p
}

func (p *parser) advance() token {
	t := p.tok
	if p.failure == "" {
		p.lastEnd, p.tok = t.end(), p.next()
	}
	return t
}

func (p *parser) done() bool { return p.tok.kind == endToken || p.is(";") }

func (p *parser) fail(format string, args ...any) {
	if p.failure == "" {
		p.failure = fmt.Sprintf(format, args...)
		p.tok = token{start: len(p.text)}
	}
}

// unexpected quotes no literal, which could be a secret.
func (p *parser) unexpected() {
	switch p.tok.kind {
	case endToken:
		p.fail("the statement ends early")
	case wordToken, symbolToken:
		p.fail("%.64q at byte %d is not understood", p.tok.text, p.tok.start)
	default:
		p.fail("the text at byte %d is not understood", p.tok.start)
	}
}

// is reports whether the current token is one of the keywords or symbols.
func (p *parser) is(words ...string) bool {
	return (p.tok.kind == wordToken || p.tok.kind == symbolToken) && slices.ContainsFunc(words, func(word string) bool {
		return len(word) == len(p.tok.text) && strings.EqualFold(word, p.tok.text)
	})
}

// accept steps over the keywords or symbols if all of them come next, in order.
func (p *parser) accept(words ...string) bool {
	if !p.is(words[0]) {
		return false
	}
	ahead := *p
	for _, word := range words {
		if !ahead.is(word) {
			return false
		}
		ahead.advance()
	}
	*p = ahead
	return true
}

// acceptAny steps over one of the keywords or symbols.
func (p *parser) acceptAny(words ...string) bool {
	found := p.is(words...)
	if found {
		p.advance()
	}
	return found
}

// sees is accept without the step.
func (p *parser) sees(words ...string) bool {
	ahead := *p
	return ahead.accept(words...)
}

func (p *parser) expect(words ...string) {
	if !p.accept(words...) {
		p.unexpected()
	}
}

func (p *parser) following() *parser {
	ahead := *p
	ahead.advance()
	return &ahead
}

func (p *parser) ifExists() bool    { return p.accept("IF", "EXISTS") }
func (p *parser) ifNotExists() bool { return p.accept("IF", "NOT", "EXISTS") }

// name takes a string too, since Debezium's history does not say which statements ran under ANSI_QUOTES.
func (p *parser) name() string {
	if p.tok.kind != wordToken && p.tok.kind != nameToken && p.tok.kind != stringToken {
		p.unexpected()
		return ""
	}
	return p.advance().value(p.mode)
}

// columnName drops the qualifiers that MariaDB allows.
func (p *parser) columnName() string {
	p.accept(".")
	name := p.name()
	for p.accept(".") {
		name = p.name()
	}
	return name
}

func (p *parser) tableName() Name {
	p.accept(".")
	n := Name{p.session.Database, p.name()}
	if p.accept(".") {
		n = Name{n.Table, p.name()}
	}
	return Name{p.stored(n.Database), p.stored(n.Table)}
}

// stored returns the name of a database or table as the server keeps it.
func (p *parser) stored(name string) string {
	if p.server.LowerCaseTableNames == 1 {
		return strings.ToLower(name)
	}
	return name
}

// integer drops a fraction, as the server does in DECIMAL(19.5).
func (p *parser) integer() int {
	whole, _, _ := strings.Cut(p.tok.text, ".")
	n, err := strconv.ParseUint("0"+whole, 10, 32)
	if p.tok.kind != numberToken || err != nil {
		p.unexpected()
		return 0
	}
	p.advance()
	return int(n)
}

// skip steps over one token, or over a whole group in parentheses.
func (p *parser) skip() {
	depth := 0
	for {
		switch {
		case p.tok.kind == endToken:
			p.unexpected()
			return
		case p.is("("):
			depth++
		case p.is(")"):
			depth--
		}
		p.advance()
		if depth <= 0 {
			return
		}
	}
}

// skipTo stops before the first of the words that is outside parentheses, or at the statement's end.
func (p *parser) skipTo(words ...string) {
	for !p.done() && !p.is(words...) {
		p.skip()
	}
}

// skipLockWait steps over MariaDB's WAIT n or NOWAIT.
func (p *parser) skipLockWait() {
	if p.is("WAIT") && p.following().tok.kind == numberToken {
		p.advance()
		p.advance()
	}
	p.accept("NOWAIT")
}

// since returns the text from start to the last token that was read.
func (p *parser) since(start int) string { return p.text[start:max(start, p.lastEnd)] }

// cloned returns a pointer to a copy of s, which keeps no statement in memory.
func cloned(s string) *string { return new(strings.Clone(s)) }
