package pgtypes

import (
	"regexp"
	"strings"

	"github.com/google/uuid"

	"github.com/spoorcdc/spoor/envelope"
)

// Debezium does not evaluate a default. One that starts with a call becomes a
// stand-in, and any other is read as its first quoted literal, or as itself if
// it has none. That is crude, but schemas in registries hold its results.
var (
	startsWithCall = regexp.MustCompile(`^\(?[\w.]+\(.*\)|^(?i:current_(timestamp|time|date)|localtime|localtimestamp)$`)
	quotedLiteral  = regexp.MustCompile(`'((?:[^']|'')*)'`)
	enumLiteral    = regexp.MustCompile(`^'(?:[^']|'')*'::[^']+$`)
)

// callStandIns has an entry for each type that can have a default, enums aside.
var callStandIns = map[string]string{
	"bool": "false", "bit": "0", "varbit": "0",
	"int2": "0", "int4": "0", "int8": "0", "float4": "0", "float8": "0", "numeric": "0.0",
	"text": "", "varchar": "", "bpchar": "", "xml": "", "json": "{}", "jsonb": "{}", "uuid": uuid.Nil.String(),
	"date": epoch, "timestamp": epoch, "timestamptz": epoch, "time": midnight, "interval": midnight,
}

// defaultValue returns the schema's default for an expression, or null.
func (c *codec) defaultValue(t *pgType, expr string) envelope.Value {
	// Connect cannot build a struct's schema with a default.
	if expr == "" || c.schema.Type == envelope.TypeStruct {
		return envelope.Value{}
	}
	text, ok := defaultText(t, expr)
	if ok {
		text, ok = c.canonical(t.key, text)
	}
	if !ok {
		return envelope.Value{}
	}
	return c.constant(text)
}

func defaultText(t *pgType, expr string) (text string, ok bool) {
	standIn, ok := callStandIns[t.key]
	switch {
	case t.isEnum && !enumLiteral.MatchString(expr), !t.isEnum && !ok:
		return "", false
	case startsWithCall.MatchString(expr):
		return standIn, true
	}
	if literal := quotedLiteral.FindStringSubmatch(expr); literal != nil {
		return strings.ReplaceAll(literal[1], "''", "'"), true
	}
	return expr, !strings.HasPrefix(expr, "NULL::")
}

// canonical turns what Java's parsers accept into PostgreSQL's text form.
func (c *codec) canonical(key, text string) (string, bool) {
	switch key {
	case "bool":
		if strings.EqualFold(text, "true") {
			return "t", true
		}
		return "f", true
	case "bit", "varbit":
		if c.schema.Type == envelope.TypeBytes && strings.Trim(text, "01") != "" {
			return "", true
		}
	case "uuid":
		id, err := uuid.Parse(text)
		return id.String(), err == nil
	case "numeric":
		return text, !strings.ContainsAny(text, "NI") // neither NaN nor Infinity
	case "timestamp", "timestamptz":
		// Where Debezium's infinite default overflows into an error, it has none.
		// Adding one would make converters send it in place of every null.
		hasInfinity := c.schema.Name == "io.debezium.time.MicroTimestamp" || c.schema.Name == "io.debezium.time.IsoTimestamp"
		return text, hasInfinity || !strings.HasSuffix(text, "infinity")
	}
	return text, true
}
