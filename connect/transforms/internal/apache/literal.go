package apache

import (
	"strconv"
	"strings"

	"github.com/spoorcdc/spoor/connect/internal/lazy"
	"github.com/spoorcdc/spoor/connect/internal/unscaled"
	"github.com/spoorcdc/spoor/connect/transforms/internal/datefmt"
	"github.com/spoorcdc/spoor/envelope"
)

// A literal is what Connect's Values.parseString makes of a text. Null has no
// schema.
type literal struct {
	schema *envelope.Schema
	value  envelope.Value
}

func textLiteral(text string) literal {
	return literal{envelope.Required(envelope.TypeString), envelope.String(text)}
}

// parseLiteral takes as a string whatever is not one value from start to end,
// where Java would keep just the start: 1 for 1,2,3.
func parseLiteral(text string) literal {
	p := literalParser{rest: text}
	if l, ok := p.next(); ok && strings.TrimSpace(p.rest) == "" && !strings.HasPrefix(strings.TrimSpace(text), `"`) {
		return l
	}
	return textLiteral(text)
}

type literalParser struct {
	rest  string
	depth int
}

// deepestLiteral bounds the parser's stack. What is nested deeper stays a text.
const deepestLiteral = 100

var (
	quotedText   = lazy.Regexp(`^"((?:[^"\\]|\\.)*)"`)
	bareWord     = lazy.Regexp(`^[^,:{}[\]"]+`)
	leadingDates = lazy.Regexp(`^(\d{4}-\d\d-\d\d(T\d\d:\d\d:\d\d\.\d{3}Z)?|\d\d:\d\d:\d\d\.\d{3}Z)`)
)

func (p *literalParser) take(mark string) (ok bool) {
	p.rest, ok = strings.CutPrefix(strings.TrimSpace(p.rest), mark)
	return ok
}

func (p *literalParser) next() (literal, bool) {
	switch {
	case p.take("["):
		return p.collection(envelope.TypeArray, "]")
	case p.take("{"):
		return p.collection(envelope.TypeMap, "}")
	}
	if m := quotedText().FindStringSubmatch(p.rest); m != nil {
		p.rest = p.rest[len(m[0]):]
		if m[1] != "" && leadingDates().FindString(m[1]) == m[1] {
			return dateLiteral(m[1])
		}
		return textLiteral(m[1]), true
	}
	if date := leadingDates().FindString(p.rest); date != "" {
		p.rest = p.rest[len(date):]
		return dateLiteral(date)
	}
	word := bareWord().FindString(p.rest)
	p.rest = p.rest[len(word):]
	switch word = strings.TrimSpace(word); word {
	case "null":
		return literal{}, true
	case "true", "false":
		return literal{envelope.Required(envelope.TypeBoolean), envelope.Bool(word == "true")}, true
	}
	return numberLiteral(word)
}

func dateLiteral(text string) (literal, bool) {
	target, layout := "Timestamp", "yyyy-MM-dd'T'HH:mm:ss.SSS'Z'"
	if !strings.Contains(text, ":") {
		target, layout = "Date", "yyyy-MM-dd"
	} else if !strings.Contains(text, "-") {
		target, layout = "Time", "HH:mm:ss.SSS'Z'"
	}
	format, err := datefmt.Compile(layout)
	if err != nil {
		return literal{}, false
	}
	millis, ok := format.Parse(text)
	c := timeConverter{target: target}
	v, err := c.write(millis, nil)
	return literal{c.schema(false), v}, ok && err == nil
}

func numberLiteral(text string) (literal, bool) {
	d, ok := parseDecimal(text)
	if !ok || text[0] == '.' {
		return literal{}, false
	}
	if n, whole := d.unscaled(0); whole && n.IsInt64() {
		t := envelope.TypeInt8
		for fromInt(n.Int64(), t).Int() != n.Int64() {
			t++
		}
		return literal{envelope.Required(t), envelope.Int(n.Int64())}, true
	}
	scale := len(d.fraction) - d.exponent
	for _, t := range []envelope.Type{envelope.TypeFloat32, envelope.TypeFloat64} {
		if f, err := strconv.ParseFloat(text, bitsOf(t)); err == nil && scale != 0 {
			return literal{envelope.Required(t), envelope.Float(f)}, true
		}
	}
	n, _ := d.unscaled(scale)
	s := envelope.Schema{Type: envelope.TypeBytes, Name: envelope.DecimalName, Version: 1, Params: []envelope.Param{{Name: "scale", Value: strconv.Itoa(scale)}}}
	return literal{s.Intern(), envelope.Bytes(unscaled.Bytes(n))}, true
}

// collection reads the rest of an array, or of a map's keys and values. One
// whose items have no type in common is not taken.
func (p *literalParser) collection(t envelope.Type, closing string) (literal, bool) {
	if p.depth++; p.depth > deepestLiteral {
		return literal{}, false
	}
	defer func() { p.depth-- }()
	schemas := make([]*envelope.Schema, 1+t-envelope.TypeArray)
	var items []envelope.Value
	for !p.take(closing) {
		if len(items) > 0 && !p.take(",") {
			return literal{}, false
		}
		for i := range schemas {
			if i > 0 && !p.take(":") {
				return literal{}, false
			}
			item, ok := p.next()
			if schemas[i] = commonSchema(schemas[i], item.schema); !ok || schemas[i] == nil || item.schema == nil {
				return literal{}, false
			}
			items = append(items, item.value)
		}
	}
	if len(items) == 0 {
		return literal{}, false
	}
	for i, item := range items {
		if to := schemas[i%len(schemas)].Type; isFloat(to) && item.Kind() == envelope.KindInt {
			items[i] = fromInt(item.Int(), to)
		}
	}
	s := envelope.Schema{Type: t, Elem: schemas[len(schemas)-1]}
	if t == envelope.TypeMap {
		s.Key = schemas[0]
	}
	return literal{s.Intern(), envelope.List(items)}, true
}

// commonSchema returns the wider of two numbers' schemas, or nil if b does not
// go with a.
func commonSchema(a, b *envelope.Schema) *envelope.Schema {
	switch {
	case a == nil || a == b:
		return b
	case b == nil || a.Name != "" || b.Name != "" || max(a.Type, b.Type) > envelope.TypeFloat64:
		return nil
	}
	return envelope.Required(max(a.Type, b.Type))
}
