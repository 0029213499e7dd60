package capture

import (
	"fmt"
	"strings"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/pattern"
)

// Patterns are the regular expressions of one of Debezium's lists. Each must
// match a whole name, and ignores letter case.
type Patterns []*pattern.Pattern

// PatternList declares a list of regular expressions.
func PatternList(set *connect.Settings, name string) *connect.Setting[Patterns] {
	return connect.Declare(set, name, connect.List, ParsePatterns)
}

// ParsePatterns splits text at its commas. A backslash keeps a comma in its
// expression.
func ParsePatterns(text string) (Patterns, error) {
	var list Patterns
	for start, i := 0, 0; start < len(text); i++ {
		if i < len(text)-1 && text[i] == '\\' {
			i++
			continue
		}
		if i < len(text) && text[i] != ',' {
			continue
		}
		expr := strings.ReplaceAll(strings.TrimSpace(text[start:i]), `\,`, ",")
		if start = i + 1; expr == "" {
			continue
		}
		p, err := pattern.CompileFold(expr)
		if err != nil {
			return nil, fmt.Errorf("a list of regular expressions with commas between them is expected: %w", err)
		}
		list = append(list, p)
	}
	return list, nil
}

// Index returns the place of the first pattern that matches name, or -1.
func (list Patterns) Index(name string) (int, error) {
	for i, p := range list {
		if ok, err := p.Matches(name); ok || err != nil {
			return i, err
		}
	}
	return -1, nil
}

// Match reports whether any pattern matches name.
func (list Patterns) Match(name string) (bool, error) {
	i, err := list.Index(name)
	return i >= 0, err
}

// A Filter is a pair of an include and an exclude list.
type Filter struct{ Include, Exclude Patterns }

// Admits reports whether name is on the include list or, if that is empty, not
// on the exclude list.
func (f Filter) Admits(name string) (bool, error) {
	if len(f.Include) > 0 {
		return f.Include.Match(name)
	}
	excluded, err := f.Exclude.Match(name)
	return !excluded, err
}

// FilterSettings are the two settings that make a [Filter].
type FilterSettings struct{ include, exclude *connect.Setting[Patterns] }

// DeclareFilter declares stem.include.list and stem.exclude.list. what is the
// plural of the names that they match.
func DeclareFilter(set *connect.Settings, stem, what string) FilterSettings {
	return FilterSettings{
		PatternList(set, stem+".include.list").Doc("Regular expressions for the " + what + " to capture. Each must match a whole name, in any letter case."),
		PatternList(set, stem+".exclude.list").Doc("The same for those to leave out. It cannot be set with the include list."),
	}
}

// Formerly honours stem.whitelist and stem.blacklist.
func (s FilterSettings) Formerly(stem string) FilterSettings {
	return FilterSettings{s.include.Formerly(stem + ".whitelist"), s.exclude.Formerly(stem + ".blacklist")}
}

// Get returns the filter, and a problem if both lists are set.
func (s FilterSettings) Get(cfg connect.Config) (Filter, []connect.Problem) {
	f := Filter{s.include.Get(cfg), s.exclude.Get(cfg)}
	if len(f.Include) > 0 && len(f.Exclude) > 0 {
		return f, []connect.Problem{Invalid(s.exclude.Name(), "%q is already specified", s.include.Name())}
	}
	return f, nil
}
