package types

import (
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/spoorcdc/spoor/compat-tests/internal/sample"
)

// A generator draws values, as SQL expressions that can be cast to their type.
type generator struct {
	sample.Source
	letters []rune // beyond ASCII, that the database's encoding has
}

func literal(s string) string { return "'" + strings.ReplaceAll(s, "'", "''") + "'" }

// oneOf draws from the given texts.
func oneOf(texts ...string) func() string {
	next := 0
	return func() string {
		next++
		return literal(texts[next%len(texts)])
	}
}

// withEdges takes every third value from the given texts.
func (g *generator) withEdges(draw func() string, edges ...string) func() string {
	edge := oneOf(edges...)
	return func() string {
		if g.IntN(3) == 0 {
			return edge()
		}
		return draw()
	}
}

func (g *generator) integer(bits int) func() string {
	most := int64(math.MaxInt64 >> (64 - bits))
	return g.withEdges(func() string { return literal(fmt.Sprint(g.Signed(bits))) }, "0", fmt.Sprint(most), fmt.Sprint(-most-1))
}

func (g *generator) float32() string {
	return strconv.FormatFloat(float64(math.Float32frombits(g.Uint32())), 'g', -1, 32)
}

func (g *generator) float64() string {
	return strconv.FormatFloat(math.Float64frombits(g.Uint64()), 'g', -1, 64)
}

// coordinate is a double that geometric types accept.
func (g *generator) coordinate() string {
	return strconv.FormatFloat(g.NormFloat64()*math.Pow10(g.IntN(60)-30), 'g', -1, 64)
}

func (g *generator) points(n int) string {
	return sample.Join(n, ",", func() string { return "(" + g.coordinate() + "," + g.coordinate() + ")" })
}

func (g *generator) decimal(whole, fraction int) string { return literal(g.Decimal(whole, fraction)) }

// words draws a text that is hard to quote.
func (g *generator) words(most int) string {
	if g.IntN(10) == 0 && most >= 4 {
		return sample.Pick(g, "NULL", "null", `\N`, "{}", `""`)
	}
	return g.Chars("ab01 \t\n\r\x01\x1f\x7f\"'\\/,{}()<>=&"+string(g.letters), g.IntN(most+1))
}

// text is now and then large enough to be stored out of line.
func (g *generator) text() string {
	return literal(g.words(sample.Pick(g, 5, 5, 20, 20, 20, 20, 20, 9000)))
}

// day draws a date from PostgreSQL's first up to the given one, counted from 1970.
func (g *generator) day(last int64) string {
	const first = -2440588
	days := g.Signed(32)
	if days < first || days > last {
		days = first + g.Int64N(sample.Pick(g, last, -first)-first)
	}
	return fmt.Sprintf("('epoch'::date + %d)", days)
}

func (g *generator) clock() string {
	return fmt.Sprintf("%02d:%02d:%02d.%s0", g.IntN(24), g.IntN(60), g.IntN(60), g.Chars("00123456789", g.IntN(7)))
}

func (g *generator) zonedClock() string {
	return literal(fmt.Sprintf("%s%s%02d:%02d:%02d", g.clock(), sample.Pick(g, "+", "-"), g.IntN(16), sample.Pick(g, 0, 30, 59), sample.Pick(g, 0, 0, 17)))
}

func (g *generator) timestamp() func() string {
	return g.withEdges(func() string { return fmt.Sprintf("(%s + '%s'::time)", g.day(106762938), g.clock()) },
		"infinity", "-infinity", "4714-11-24 BC", "294276-12-31 23:59:59", "0001-01-01", "0001-12-31 23:59:59.999999 BC",
		"1969-12-31 23:59:59.9995", "1582-10-10", "9999-12-31 23:59:59.999999", "294247-01-10 04:00:54.775806",
		"1677-09-21 00:12:43.145224", "1677-09-21 00:12:43.145225", "2262-04-11 23:47:16.854775", "2262-04-11 23:47:16.854776")
}

func (g *generator) interval() string {
	return literal(fmt.Sprintf("%+d months %+d days %+d microseconds", sample.Pick(g, 0, g.Signed(32)), sample.Pick(g, 0, g.Signed(32)), sample.Pick(g, 0, g.Signed(40), g.Signed(64))))
}

func (g *generator) hstore() string {
	n := g.IntN(20)
	word := func() string { return literal(g.words(6)) }
	return fmt.Sprintf("hstore(ARRAY[%s]::text[], ARRAY[%s]::text[])", sample.Join(n, ",", word), sample.Join(n, ",", func() string { return sample.Pick(g, word(), "NULL") }))
}
