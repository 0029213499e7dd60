// Package pattern runs Java's regular expressions, which is what the settings
// of Connect and Debezium hold.
//
// An expression is parsed by Java's rules and written out again for regexp2,
// with every class, anchor and flag spelt out, so that none of that engine's
// own conventions apply. What cannot be carried over is refused: the flags x,
// u and U, \G, \X, \N, most Unicode properties other than general categories
// and scripts, capturing groups in a look-behind, back references where case is
// ignored, and a count such as {2} after something that can match no text. \b
// has the meaning that it has had since Java 19.
//
// This package is not for users, and may change in any release.
package pattern

import (
	"errors"
	"fmt"
	"strings"
	"sync"
	"time"

	"github.com/dlclark/regexp2"
)

// timeLimit is far beyond what a name takes to match, even on a starved
// machine. regexp2's clock stops by itself soon after the last match.
const timeLimit = 2 * time.Second

// A Pattern is a compiled expression. It is safe for concurrent use.
type Pattern struct {
	expr     string
	groups   int
	names    map[string]int
	literal  *literal
	whole    *regexp2.Regexp
	anywhere func() (*regexp2.Regexp, error) // most patterns never need it
}

// Compile is Java's Pattern.compile.
func Compile(expr string) (*Pattern, error) { return compile(expr, flags{}) }

// CompileFold is [Compile] with CASE_INSENSITIVE, which folds only ASCII.
func CompileFold(expr string) (*Pattern, error) { return compile(expr, flags{fold: true}) }

func compile(expr string, f flags) (*Pattern, error) {
	t := translator{in: unquote(expr), flags: f, names: map[string]int{}}
	translated, err := t.translate()
	if err != nil {
		return nil, fmt.Errorf("regular expression %q: %w", expr, err)
	}
	p := &Pattern{expr: expr, groups: t.groups, names: t.names, literal: literalOf(expr, f.fold)}
	p.anywhere = sync.OnceValues(func() (*regexp2.Regexp, error) { return p.engine(translated) })
	if p.whole, err = p.engine(`\A(?:` + translated + `)\z`); err != nil {
		return nil, err
	}
	return p, nil
}

func (p *Pattern) engine(translated string) (*regexp2.Regexp, error) {
	re, err := regexp2.Compile(translated, regexp2.None)
	if err != nil {
		return nil, fmt.Errorf("regular expression %q: %w", p.expr, err)
	}
	re.MatchTimeout = timeLimit
	return re, nil
}

// String returns the expression as it was given.
func (p *Pattern) String() string { return p.expr }

// Matches reports whether all of s matches, as Matcher.matches does. It fails
// only by running out of time.
func (p *Pattern) Matches(s string) (bool, error) {
	if p.literal != nil {
		return p.literal.matches(s), nil
	}
	ok, err := p.whole.MatchString(s)
	if err != nil {
		return false, p.tooSlow()
	}
	return ok, nil
}

// tooSlow stands in for regexp2's error, which quotes the input.
func (p *Pattern) tooSlow() error {
	return fmt.Errorf("regular expression %q did not finish within %s; rewrite it without a repetition inside a repetition", p.expr, timeLimit)
}

// ReplaceFirst is Matcher.replaceFirst: in replacement, $1 and ${name} stand
// for groups, and a backslash takes the next character literally. As in Java,
// a faulty replacement is an error only if there is a match.
func (p *Pattern) ReplaceFirst(s, replacement string) (string, error) {
	re, err := p.anywhere()
	if err != nil {
		return "", err
	}
	runes := []rune(s)
	m, err := re.FindRunesMatch(runes)
	if err != nil {
		return "", p.tooSlow()
	}
	if m == nil {
		return s, nil
	}
	expanded, err := p.expand(replacement, m)
	if err != nil {
		return "", fmt.Errorf("replacement %q for regular expression %q: %w", replacement, p.expr, err)
	}
	return string(runes[:m.Index]) + expanded + string(runes[m.Index+m.Length:]), nil
}

func (p *Pattern) expand(rest string, m *regexp2.Match) (string, error) {
	var out strings.Builder
	for {
		i := strings.IndexAny(rest, `\$`)
		if i < 0 {
			return out.String() + rest, nil
		}
		out.WriteString(rest[:i])
		special := rest[i]
		if rest = rest[i+1:]; rest == "" {
			return "", fmt.Errorf(`it ends in %c; write \%c for that character`, special, special)
		}
		if special == '\\' {
			out.WriteByte(rest[0])
			rest = rest[1:]
			continue
		}
		group, length, err := p.reference(rest)
		if err != nil {
			return "", err
		}
		out.WriteString(m.GroupByNumber(group).String())
		rest = rest[length:]
	}
}

// reference reads what follows a dollar sign. A number takes as many digits as
// still name a group, so with one group $10 is group 1 and a zero.
func (p *Pattern) reference(s string) (group, length int, err error) {
	if s[0] == '{' {
		name, _, closed := strings.Cut(s[1:], "}")
		if group = p.names[name]; !closed || group == 0 {
			return 0, 0, fmt.Errorf("there is no group named %q", name)
		}
		return group, len(name) + 2, nil
	}
	if !isDigit(rune(s[0])) {
		return 0, 0, errors.New(`$ must be followed by a group's number or {name}; write \$ for a dollar sign`)
	}
	if group = int(s[0] - '0'); group > p.groups {
		return 0, 0, fmt.Errorf("there is no group %d", group)
	}
	for length = 1; length < len(s) && isDigit(rune(s[length])); length++ {
		longer := group*10 + int(s[length]-'0')
		if longer > p.groups {
			break
		}
		group = longer
	}
	return group, length, nil
}
