// Package sample draws the seeded values of the property tests of types.
package sample

import (
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
)

// A Source draws the same values for the same seed and round.
type Source struct{ *rand.Rand }

// New returns the source of one round of a run.
func New(seed uint64, round int) Source { return Source{rand.New(rand.NewPCG(seed, uint64(round+1)))} }

// Pick draws one of the choices.
func Pick[T any](source interface{ IntN(int) int }, choices ...T) T {
	return choices[source.IntN(len(choices))]
}

// Signed draws a number of up to so many bits, of any magnitude with equal odds.
func (s Source) Signed(bits int) int64 { return int64(s.Uint64()) >> (64 - bits + s.IntN(bits)) }

// Chars draws n characters of an alphabet.
func (s Source) Chars(alphabet string, n int) string {
	runes := []rune(alphabet)
	return Join(n, "", func() string { return string(Pick(s, runes...)) })
}

// Hex draws so many bytes.
func (s Source) Hex(bytes int) string { return s.Chars("0123456789abcdef", 2*bytes) }

// Decimal draws a number with at most so many digits before and after the point.
func (s Source) Decimal(whole, fraction int) string {
	digits := Pick(s, "0123456789", "0123456789", "09", "9", "0001")
	return Pick(s, "", "-") + "0" + s.Chars(digits, s.IntN(whole+1)) + "." + s.Chars(digits, s.IntN(fraction+1))
}

// Join draws n texts.
func Join(n int, separator string, draw func() string) string {
	parts := make([]string, n)
	for i := range parts {
		parts[i] = draw()
	}
	return strings.Join(parts, separator)
}

// Choose takes a round's value of each list, in an order that the seed decides.
// So as many rounds as the longest list has values take every value.
func Choose(seed uint64, round int, lists map[string][]string) map[string]string {
	shuffler, chosen := rand.New(rand.NewPCG(seed, 0)), map[string]string{}
	for _, key := range slices.Sorted(maps.Keys(lists)) {
		values := lists[key]
		chosen[key] = values[shuffler.Perm(len(values))[round%len(values)]]
	}
	return chosen
}
