package types

import (
	"fmt"
	"math"
	"math/rand/v2"
	"strconv"
	"strings"
)

// A generator draws values, as SQL expressions that can be cast to their type.
type generator struct {
	*rand.Rand
	letters []rune // beyond ASCII, that the database's encoding has
}

func pick[T any](g *generator, choices ...T) T { return choices[g.IntN(len(choices))] }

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

// signed draws a number of up to so many bits, of any magnitude with equal odds.
func (g *generator) signed(bits int) int64 { return int64(g.Uint64()) >> (64 - bits + g.IntN(bits)) }

func (g *generator) integer(bits int) func() string {
	most := int64(math.MaxInt64 >> (64 - bits))
	return g.withEdges(func() string { return literal(fmt.Sprint(g.signed(bits))) }, "0", fmt.Sprint(most), fmt.Sprint(-most-1))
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
	return join(n, ",", func() string { return "(" + g.coordinate() + "," + g.coordinate() + ")" })
}

func join(n int, separator string, draw func() string) string {
	parts := make([]string, n)
	for i := range parts {
		parts[i] = draw()
	}
	return strings.Join(parts, separator)
}

func (g *generator) chars(alphabet string, n int) string {
	runes := []rune(alphabet)
	return join(n, "", func() string { return string(pick(g, runes...)) })
}

// decimal draws a number with at most so many digits before and after the point.
func (g *generator) decimal(whole, fraction int) string {
	digits := pick(g, "0123456789", "0123456789", "09", "9", "0001")
	return literal(pick(g, "", "-") + "0" + g.chars(digits, g.IntN(whole+1)) + "." + g.chars(digits, g.IntN(fraction+1)))
}

// words draws a text that is hard to quote.
func (g *generator) words(most int) string {
	if g.IntN(10) == 0 && most >= 4 {
		return pick(g, "NULL", "null", `\N`, "{}", `""`)
	}
	return g.chars("ab01 \t\n\r\x01\x1f\x7f\"'\\/,{}()<>=&"+string(g.letters), g.IntN(most+1))
}

// text is now and then large enough to be stored out of line.
func (g *generator) text() string { return literal(g.words(pick(g, 5, 5, 20, 20, 20, 20, 20, 9000))) }

func (g *generator) hex(bytes int) string { return g.chars("0123456789abcdef", 2*bytes) }

// day draws a date from PostgreSQL's first up to the given one, counted from 1970.
func (g *generator) day(last int64) string {
	const first = -2440588
	days := g.signed(32)
	if days < first || days > last {
		days = first + g.Int64N(pick(g, last, -first)-first)
	}
	return fmt.Sprintf("('epoch'::date + %d)", days)
}

func (g *generator) clock() string {
	return fmt.Sprintf("%02d:%02d:%02d.%s0", g.IntN(24), g.IntN(60), g.IntN(60), g.chars("00123456789", g.IntN(7)))
}

func (g *generator) zonedClock() string {
	return literal(fmt.Sprintf("%s%s%02d:%02d:%02d", g.clock(), pick(g, "+", "-"), g.IntN(16), pick(g, 0, 30, 59), pick(g, 0, 0, 17)))
}

func (g *generator) timestamp() func() string {
	return g.withEdges(func() string { return fmt.Sprintf("(%s + '%s'::time)", g.day(106762938), g.clock()) },
		"infinity", "-infinity", "4714-11-24 BC", "294276-12-31 23:59:59", "0001-01-01", "0001-12-31 23:59:59.999999 BC",
		"1969-12-31 23:59:59.9995", "1582-10-10", "9999-12-31 23:59:59.999999", "294247-01-10 04:00:54.775806",
		"1677-09-21 00:12:43.145224", "1677-09-21 00:12:43.145225", "2262-04-11 23:47:16.854775", "2262-04-11 23:47:16.854776")
}

func (g *generator) interval() string {
	return literal(fmt.Sprintf("%+d months %+d days %+d microseconds", pick(g, 0, g.signed(32)), pick(g, 0, g.signed(32)), pick(g, 0, g.signed(40), g.signed(64))))
}

func (g *generator) hstore() string {
	n := g.IntN(20)
	word := func() string { return literal(g.words(6)) }
	return fmt.Sprintf("hstore(ARRAY[%s]::text[], ARRAY[%s]::text[])", join(n, ",", word), join(n, ",", func() string { return pick(g, word(), "NULL") }))
}
