package pattern

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"unicode"
)

// A set is a character class. Its spans are sorted, and neither overlap nor
// touch.
type set []span

type span struct{ lo, hi rune }

// between returns the set of the given lower and upper bounds in turn.
func between(bounds ...rune) set {
	var s set
	for pair := range slices.Chunk(bounds, 2) {
		s = append(s, span{pair[0], pair[1]})
	}
	return s.union(nil)
}

func ofTable(table *unicode.RangeTable) set {
	var s set
	add := func(lo, hi, stride rune) {
		if stride == 1 {
			s = append(s, span{lo, hi})
			return
		}
		for r := lo; r <= hi; r += stride {
			s = append(s, span{r, r})
		}
	}
	for _, r := range table.R16 {
		add(rune(r.Lo), rune(r.Hi), rune(r.Stride))
	}
	for _, r := range table.R32 {
		add(rune(r.Lo), rune(r.Hi), rune(r.Stride))
	}
	return s.union(nil)
}

func (s set) union(other set) set {
	all := slices.Concat(s, other)
	slices.SortFunc(all, func(a, b span) int { return cmp.Compare(a.lo, b.lo) })
	var merged set
	for _, next := range all {
		if last := len(merged) - 1; last >= 0 && next.lo <= merged[last].hi+1 {
			merged[last].hi = max(merged[last].hi, next.hi)
		} else {
			merged = append(merged, next)
		}
	}
	return merged
}

func (s set) not() set {
	var gaps set
	var from rune
	for _, taken := range s {
		if taken.lo > from {
			gaps = append(gaps, span{from, taken.lo - 1})
		}
		from = taken.hi + 1
	}
	if from <= unicode.MaxRune {
		gaps = append(gaps, span{from, unicode.MaxRune})
	}
	return gaps
}

func (s set) intersect(other set) set { return s.not().union(other.not()).not() }

// folded adds the other case of each ASCII letter.
func (s set) folded() set {
	others := s.intersect(letters)
	for i := range others {
		others[i].lo ^= 'a' - 'A'
		others[i].hi ^= 'a' - 'A'
	}
	return s.union(others)
}

// String writes the set in regexp2's syntax.
func (s set) String() string {
	switch {
	case len(s) == 0:
		return `(?!)`
	case len(s) == 1 && s[0].lo == s[0].hi:
		return fmt.Sprintf(`\x{%x}`, s[0].lo)
	}
	var b strings.Builder
	for _, r := range s {
		fmt.Fprintf(&b, `\x{%x}-\x{%x}`, r.lo, r.hi)
	}
	return "[" + b.String() + "]"
}

var (
	letters     = between('a', 'z', 'A', 'Z')
	digits      = between('0', '9')
	spaces      = between('\t', '\r', ' ', ' ')
	wordChars   = letters.union(digits).union(between('_', '_'))
	terminators = between('\n', '\n', '\r', '\r', 0x85, 0x85, 0x2028, 0x2029)
)

// shorthands has the classes written as \d. The capital letter is the opposite.
var shorthands = map[rune]set{
	'd': digits,
	's': spaces,
	'w': wordChars,
	'h': between('\t', '\t', ' ', ' ', 0xa0, 0xa0, 0x1680, 0x1680, 0x180e, 0x180e,
		0x2000, 0x200a, 0x202f, 0x202f, 0x205f, 0x205f, 0x3000, 0x3000),
	'v': terminators.union(between('\v', '\f')),
}

var posixClasses = map[string]set{
	"ASCII":  between(0, 0x7f),
	"Alnum":  letters.union(digits),
	"Alpha":  letters,
	"Blank":  between(' ', ' ', '\t', '\t'),
	"Cntrl":  between(0, 0x1f, 0x7f, 0x7f),
	"Digit":  digits,
	"Graph":  between('!', '~'),
	"Lower":  between('a', 'z'),
	"Print":  between(' ', '~'),
	"Punct":  between('!', '/', ':', '@', '[', '`', '{', '~'),
	"Space":  spaces,
	"Upper":  between('A', 'Z'),
	"XDigit": between('0', '9', 'a', 'f', 'A', 'F'),
}

// property returns the class written as \p{name}.
func property(name string, f flags) (set, bool) {
	if s, ok := posixClasses[name]; ok {
		return f.literal(s), true
	}
	bare, prefixed := strings.CutPrefix(name, "Is")
	if table := unicode.Scripts[bare]; prefixed && table != nil {
		return ofTable(table), true
	}
	if f.fold && (bare == "Lu" || bare == "Ll" || bare == "Lt") {
		bare = "LC"
	}
	if table := unicode.Categories[bare]; table != nil {
		return ofTable(table), true
	}
	return nil, false
}
