package ddl

import (
	"encoding/hex"
	"math/big"
	"strings"
)

// bytesLiteral reads a string, or the bytes of a hexadecimal or binary literal.
func (p *parser) bytesLiteral() string {
	switch p.tok.kind {
	case stringToken:
		return p.advance().value(p.mode)
	case hexToken:
		if b, err := hex.DecodeString(evenDigits(p.tok.body())); err == nil {
			p.advance()
			return string(b)
		}
	case bitsToken:
		digits := p.tok.body()
		if n, ok := new(big.Int).SetString("0"+digits, 2); ok {
			p.advance()
			return string(n.FillBytes(make([]byte, (len(digits)+7)/8)))
		}
	}
	p.unexpected()
	return ""
}

func evenDigits(digits string) string { return strings.Repeat("0", len(digits)%2) + digits }

// joinedStrings reads adjacent strings. It returns their value, and Debezium's reading, which keeps the escapes.
func (p *parser) joinedStrings() (value, debezium string) {
	if p.tok.kind != stringToken {
		p.unexpected()
		return "", ""
	}
	var values, texts strings.Builder
	for p.tok.kind == stringToken {
		texts.WriteString(p.debeziumText(p.tok))
		values.WriteString(p.advance().value(p.mode))
	}
	return values.String(), token{kind: stringToken, text: texts.String()}.body()
}

// A defaultClause is a default as the server and as Debezium read it.
type defaultClause struct {
	Default
	debezium *string
}

// debeziumNow stands for the current time in Debezium's defaults.
const debeziumNow = "1970-01-01 00:00:00"

func (p *parser) defaultClause() defaultClause {
	if p.tok.kind == wordToken && p.tok.text[0] == '_' && maxCharBytes(charsetNamed(p.tok.text[1:]).name) > 0 ||
		p.is("DATE", "TIME", "TIMESTAMP") && p.following().tok.kind == stringToken {
		p.advance()
	}
	sign := ""
	if p.is("-", "+") {
		sign = p.advance().text
	}
	t := p.tok
	switch {
	case t.kind == stringToken:
		value, debezium := p.joinedStrings()
		return defaultClause{Default{DefaultString, value}, &debezium}
	case t.kind == numberToken:
		p.advance()
		text := strings.Clone(sign + t.text)
		return defaultClause{Default{DefaultNumber, strings.TrimPrefix(text, "+")}, &text}
	case t.kind == hexToken:
		p.advance()
		d := defaultClause{Default: Default{DefaultHex, strings.Clone(evenDigits(t.body()))}}
		if !p.server.MariaDB {
			d.debezium = cloned(t.body())
		}
		return d
	case t.kind == bitsToken:
		p.advance()
		digits := cloned(t.body())
		return defaultClause{Default{DefaultBits, *digits}, digits}
	case p.accept("NULL"), p.accept(`\`, "N"):
		return defaultClause{Default: Default{Kind: DefaultNull}}
	case p.accept("TRUE"):
		return defaultClause{Default{DefaultNumber, "1"}, cloned(t.text)}
	case p.accept("FALSE"):
		return defaultClause{Default{DefaultNumber, "0"}, cloned(t.text)}
	case p.now():
		return defaultClause{Default{Kind: DefaultNow}, new(debeziumNow)}
	}
	p.skipOperand()
	return defaultClause{Default: Default{Kind: DefaultExpression}}
}

func (p *parser) now() bool {
	if !p.sees("NOW", "(") && !p.is("CURRENT_TIMESTAMP", "LOCALTIME", "LOCALTIMESTAMP") {
		return false
	}
	p.advance()
	if p.is("(") {
		p.skip()
	}
	return true
}

// skipOperand steps over an expression in parentheses, or one of those that MariaDB takes without.
func (p *parser) skipOperand() {
	switch {
	case p.is("("):
		p.skip()
	case p.accept("{"):
		p.skipTo("}")
		p.expect("}")
	case p.accept("CASE"):
		for depth := 1; depth > 0 && p.failure == ""; p.skip() {
			if p.is("CASE") {
				depth++
			} else if p.is("END") {
				depth--
			}
		}
	default:
		_ = p.accept("NEXT", "VALUE", "FOR") || p.accept("PREVIOUS", "VALUE", "FOR") || p.accept("@", "@") || p.accept("@")
		p.columnName()
		if p.is("(") {
			p.skip()
		}
	}
}

// setDefault follows Debezium, for which any optional column has a default, and an expression is a null one.
func (c *Column) setDefault(d defaultClause) {
	c.Default, c.Debezium.Default = d.Default, d.debezium
	c.Debezium.HasDefault = c.Debezium.Optional || d.debezium != nil || d.Kind == DefaultExpression
}
