package pattern

import (
	"fmt"
	"strconv"
	"strings"
	"unicode/utf8"
)

// Limits on what an expression can cost in memory, whatever the input.
const (
	maxNesting    = 200
	maxTranslated = 1 << 20 // bytes
)

// A translator reads Java's syntax and writes regexp2's. After its first error
// it sees no more input, so its methods need not pass errors up.
type translator struct {
	in  string
	err error

	flags        flags
	depth        int
	size         int
	inLookBehind bool
	groups       int
	names        map[string]int
}

// A piece is a translated part of an expression.
type piece struct {
	text       string
	mayBeEmpty bool // it can match without taking a character
}

func (t *translator) translate() (string, error) {
	whole := t.alternatives()
	if t.more() {
		t.fail("a ) closes nothing")
	}
	return whole.text, t.err
}

func (t *translator) fail(format string, args ...any) {
	if t.err == nil {
		t.err = fmt.Errorf(format, args...)
	}
}

func (t *translator) unsupported(what string) {
	t.fail("spoor does not support %s; write the expression without it", what)
}

func (t *translator) more() bool       { return t.err == nil && t.in != "" }
func (t *translator) at(s string) bool { return t.err == nil && strings.HasPrefix(t.in, s) }

func (t *translator) take(s string) bool {
	if !t.at(s) {
		return false
	}
	t.in = t.in[len(s):]
	return true
}

func (t *translator) next() rune {
	if !t.more() {
		t.fail("it ends too early")
		return 0
	}
	r, size := utf8.DecodeRuneInString(t.in)
	t.in = t.in[size:]
	return r
}

func (t *translator) until(end string) string {
	text, rest, found := strings.Cut(t.in, end)
	if !found {
		t.fail("a %s is missing", end)
	}
	t.in = rest
	return text
}

func (t *translator) nest() (leave func()) {
	if t.depth++; t.depth > maxNesting {
		t.fail("it is nested more than %d deep", maxNesting)
	}
	return func() { t.depth-- }
}

func (t *translator) alternatives() piece {
	var text strings.Builder
	anyEmpty, thisEmpty := false, true
	for t.more() && !t.at(")") {
		if t.take("|") {
			text.WriteByte('|')
			anyEmpty, thisEmpty = anyEmpty || thisEmpty, true
			continue
		}
		if atom, ok := t.atom(); ok {
			atom = t.repetition(atom)
			text.WriteString(atom.text)
			thisEmpty = thisEmpty && atom.mayBeEmpty
		}
	}
	return piece{text.String(), anyEmpty || thisEmpty}
}

// atom returns false for a group that only sets flags.
func (t *translator) atom() (piece, bool) {
	if t.take("(") {
		return t.group()
	}
	text, isAnchor := t.anchor()
	if !isAnchor {
		text = t.leaf()
	}
	if t.size += len(text); t.size > maxTranslated {
		t.fail("it is too long; split it into several")
	}
	return piece{text, isAnchor || strings.HasPrefix(text, `\k`)}, true
}

func (t *translator) leaf() string {
	if s, ok := t.namedClass(); ok {
		return s.String()
	}
	switch {
	case strings.IndexByte("*+?{", t.in[0]) >= 0:
		t.fail(`%c has nothing to repeat; write .* for any text, or \%[1]c for that character`, t.in[0])
		return ""
	case t.take("["):
		return t.class().String()
	case t.flags.dotAll && t.take("."):
		return set(nil).not().String()
	case t.take("."):
		return t.flags.terminators().not().String()
	case t.take(`\R`):
		return `(?:\r\n|` + shorthands['v'].String() + `)`
	case t.take(`\k<`):
		return t.backReference(t.names[t.until(">")])
	case len(t.in) > 1 && t.in[0] == '\\' && '1' <= t.in[1] && t.in[1] <= '9':
		t.take(`\`)
		group := int(t.next() - '0')
		for t.more() && isDigit(rune(t.in[0])) && group*10+int(t.in[0]-'0') <= t.groups {
			group = group*10 + int(t.next()-'0')
		}
		return t.backReference(group)
	}
	r := t.char()
	return t.flags.literal(between(r, r)).String()
}

func (t *translator) anchor() (string, bool) {
	switch {
	case t.flags.multiline && t.take("^"):
		return t.flags.lineStart(), true
	case t.flags.multiline && t.take("$"):
		return t.flags.lineEnd(), true
	case t.take("^"), t.take(`\A`):
		return `\A`, true
	case t.take("$"), t.take(`\Z`):
		return t.flags.lastLineEnd(), true
	case t.take(`\z`):
		return `\z`, true
	case t.take(`\b`):
		return fmt.Sprintf(`(?:(?<=%s)(?!%[1]s)|(?<!%[1]s)(?=%[1]s))`, wordChars), true
	case t.take(`\B`):
		return fmt.Sprintf(`(?:(?<=%s)(?=%[1]s)|(?<!%[1]s)(?!%[1]s))`, wordChars), true
	}
	return "", false
}

func (t *translator) backReference(group int) string {
	switch {
	case group == 0 || group > t.groups:
		t.fail("it refers back to a group that does not come before")
	case t.flags.fold:
		t.unsupported("a back reference where case is ignored")
	}
	return fmt.Sprintf(`\k<%d>`, group)
}

// group reads what follows an opening parenthesis.
func (t *translator) group() (piece, bool) {
	defer t.nest()()
	outerFlags, outerLookBehind := t.flags, t.inLookBehind
	opening, ok := t.groupOpening()
	if !ok {
		return piece{}, false // the flags hold to the end of the enclosing group
	}
	body := t.alternatives()
	if !t.take(")") {
		t.fail("a ( is not closed")
	}
	t.flags, t.inLookBehind = outerFlags, outerLookBehind
	looksAround := strings.ContainsAny(opening, "=!")
	return piece{"(" + opening + body.text + ")", body.mayBeEmpty || looksAround}, true
}

func (t *translator) groupOpening() (string, bool) {
	for _, opening := range []string{"?=", "?!", "?>", "?<=", "?<!"} {
		if t.take(opening) {
			t.inLookBehind = t.inLookBehind || opening[1] == '<'
			return opening, true
		}
	}
	switch {
	case t.take("?<"):
		// regexp2 would number a named group after all the others.
		t.nameGroup(t.until(">"))
	case t.take("?"):
		return "?:", t.inlineFlags() == ':'
	}
	if t.groups++; t.inLookBehind {
		t.unsupported("a capturing group in a look-behind")
	}
	return "", true
}

func (t *translator) nameGroup(name string) {
	bad := func(r rune) bool { return !isLetter(r) && !isDigit(r) }
	if name == "" || isDigit(rune(name[0])) || strings.ContainsFunc(name, bad) {
		t.fail("the group name %q must be a letter followed by letters and digits", name)
	}
	if t.names[name] != 0 {
		t.fail("two groups are named %q", name)
	}
	t.names[name] = t.groups + 1
}

// inlineFlags reads the "i-s" of (?i-s) or (?i-s:, and returns what ends it.
func (t *translator) inlineFlags() rune {
	for on := true; t.err == nil; {
		switch r := t.next(); {
		case r == ':' || r == ')':
			return r
		case r == '-' && on:
			on = false
		case r == 'i':
			t.flags.fold = on
		case r == 's':
			t.flags.dotAll = on
		case r == 'm':
			t.flags.multiline = on
		case r == 'd':
			t.flags.unixLines = on
		default:
			t.unsupported(fmt.Sprintf("the flag %q", r))
		}
	}
	return 0
}

func (t *translator) repetition(atom piece) piece {
	var count string
	switch {
	case t.at("*"), t.at("+"), t.at("?"):
		count = string(t.next())
		atom.mayBeEmpty = atom.mayBeEmpty || count != "+"
	case t.take("{"):
		bounds := t.until("}")
		least := t.leastRounds(bounds)
		if least > 1 && atom.mayBeEmpty {
			// Java leaves such a loop at its first empty round. regexp2 goes
			// on, at a cost in memory that the input does not bound.
			t.unsupported(fmt.Sprintf("{%s} after something that can match no text", bounds))
		}
		atom.mayBeEmpty = atom.mayBeEmpty || least == 0
		count = "{" + bounds + "}"
	default:
		return atom
	}
	atom.text = "(?:" + atom.text + ")" + count
	switch {
	case t.take("?"):
		atom.text += "?"
	case t.take("+"):
		atom.text = "(?>" + atom.text + ")"
	}
	return atom
}

// leastRounds checks the "2,5" of a counted repetition, and returns the 2.
func (t *translator) leastRounds(bounds string) int {
	from, to, _ := strings.Cut(bounds, ",")
	if to == "" {
		to = from
	}
	least, err1 := strconv.ParseUint(from, 10, 31)
	most, err2 := strconv.ParseUint(to, 10, 31)
	if err1 != nil || err2 != nil || most < least {
		t.fail(`{%s} is not a count such as {2} or {2,5}; write \{ for a brace`, bounds)
	}
	return int(least)
}
