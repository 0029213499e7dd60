package mytypes

import (
	"encoding/hex"
	"fmt"
	"math/big"
	"regexp"
	"strings"
	"time"

	"github.com/spoorcdc/spoor/connectors/mysql/internal/ddl"
	"github.com/spoorcdc/spoor/envelope"
)

// defaultValue is the value that a row would have, for the columns to which
// Debezium gives a default. A literal that we cannot read gives none, since
// converters send the default in place of every null.
func (c *codec) defaultValue(col *ddl.Column) envelope.Value {
	if c.literal == nil || col.Debezium.Default == nil || c.schema.Type == envelope.TypeStruct {
		return envelope.Value{}
	}
	text, ok := c.literal(col.Default)
	if !ok {
		return envelope.Value{}
	}
	v, err := c.fromText([]byte(text), &envelope.Arena{})
	switch {
	case err != nil:
		return envelope.Value{}
	case !v.IsNull() || col.Nullable:
		return v
	default:
		return c.zeroValue()
	}
}

// numeral allows no exponent that would make a huge number.
var numeral = regexp.MustCompile(`^[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,3})?$`)

func literalNumber(d ddl.Default) (*big.Rat, bool) {
	switch text := strings.TrimSpace(d.Text); {
	case d.Kind == ddl.DefaultHex:
		return new(big.Rat).SetString("0x0" + text)
	case d.Kind == ddl.DefaultBits:
		return new(big.Rat).SetString("0b0" + text)
	case (d.Kind == ddl.DefaultNumber || d.Kind == ddl.DefaultString) && numeral.MatchString(text):
		return new(big.Rat).SetString(text)
	default:
		return nil, false
	}
}

// numberLiteral rounds half away from zero, as the servers do.
func numberLiteral(scale int) func(ddl.Default) (string, bool) {
	return func(d ddl.Default) (string, bool) {
		n, ok := literalNumber(d)
		if !ok {
			return "", false
		}
		n.SetString(n.FloatString(scale)) // so that a zero has no sign
		return n.FloatString(scale), true
	}
}

func stringLiteral(d ddl.Default) (string, bool) {
	switch d.Kind {
	case ddl.DefaultString:
		return d.Text, true
	case ddl.DefaultNumber:
		return strings.TrimPrefix(d.Text, "+"), true
	case ddl.DefaultHex:
		raw, err := hex.DecodeString(d.Text)
		return string(raw), err == nil
	case ddl.DefaultBits:
		n, ok := new(big.Int).SetString("0"+d.Text, 2)
		if !ok {
			return "", false
		}
		return string(n.FillBytes(make([]byte, (len(d.Text)+7)/8))), true
	default:
		return "", false
	}
}

// The servers take any punctuation between the parts of a date, or none.
var (
	separatedDate = regexp.MustCompile(`^(\d{1,4})[[:punct:]](\d\d?)[[:punct:]](\d\d?)(?:[ T]+(\d\d?)(?:[[:punct:]](\d\d?)(?:[[:punct:]](\d\d?)(?:\.(\d*))?)?)?)?$`)
	compactDate   = regexp.MustCompile(`^(\d{4}|\d\d)(\d\d)(\d\d)(?:(\d\d)(\d\d)(\d\d)(?:\.(\d*))?)?$`)
	separatedTime = regexp.MustCompile(`^(?:\d+-\d+-\d+ )?(-?)(?:(\d\d?) )?(\d{1,3}):(\d\d?)(?::(\d\d?))?(?:\.(\d*))?$`)
)

const zeroDate = "0000-00-00"

func dateLiteral(col *ddl.Column) func(ddl.Default) (string, bool) {
	return func(d ddl.Default) (string, bool) {
		text := strings.TrimSpace(d.Text)
		switch {
		case d.Kind == ddl.DefaultNow && col.Type == ddl.DateTime:
			return "1970-01-01", true // Debezium's stand-in, even for a nullable column
		case d.Kind == ddl.DefaultNow, text == "0":
			return zeroDate, true
		}
		parts := firstMatch(text, separatedDate, compactDate)
		if parts == nil {
			return "", false
		}
		v := dateTime{number(parts[1]), number(parts[2]), number(parts[3]), literalClock(parts[4:], col.Scale)}
		if len(parts[1]) == 2 && v.year|v.month|v.day != 0 {
			v.year = withCentury(v.year)
		}
		if col.Type == ddl.Date {
			v.clock = 0
		}
		return string(appendDateTime(nil, v)), true
	}
}

func timeLiteral(scale int) func(ddl.Default) (string, bool) {
	return func(d ddl.Default) (string, bool) {
		text := strings.TrimSpace(d.Text)
		if whole, _, _ := strings.Cut(text, "."); numeral.MatchString(text) {
			n := number(strings.TrimPrefix(whole, "-"))
			text = fmt.Sprintf("%s%d:%d:%d%s", strings.Trim(whole, "0123456789"), n/10000, n/100%100, n%100, text[len(whole):])
		}
		parts := separatedTime.FindStringSubmatch(text)
		if parts == nil {
			return "", false
		}
		v := time.Duration(number(parts[2]))*24*time.Hour + literalClock(parts[3:], scale)
		return string(appendTime([]byte(parts[1]), v)), true
	}
}

// literalClock reads hour, minute, second and fraction, and rounds as MySQL does.
func literalClock(parts []string, scale int) time.Duration {
	fraction := time.Duration(number((parts[3] + "000000000")[:9]))
	return clock(number(parts[0]), number(parts[1]), number(parts[2])) + fraction.Round(scaleUnit(min(scale, 6)))
}

func number(text string) int64 { return digits([]byte(text)) }

func firstMatch(text string, patterns ...*regexp.Regexp) []string {
	for _, p := range patterns {
		if parts := p.FindStringSubmatch(text); parts != nil {
			return parts
		}
	}
	return nil
}
