package connect

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Settings is the set of settings that a plugin or a worker reads. Each is
// declared once, and parsing, the validate route and the reference page all
// come from that. The zero Settings is empty and ready.
type Settings struct {
	// Word, if set, writes the message for a key that is missing (err is nil)
	// or has a bad value. The default is Connect's wording. For a password,
	// value is "[hidden]".
	Word func(key, value string, err error) string

	defs     []*Definition
	defaults map[*Definition]string // where they differ from the declared ones
	root     *Settings              // of a view made by Group
	group    string
}

// Group returns a view of the set whose declarations are listed under a
// heading.
func (s *Settings) Group(heading string) *Settings {
	return &Settings{root: s.whole(), group: heading}
}

func (s *Settings) whole() *Settings {
	if s.root != nil {
		return s.root
	}
	return s
}

func (s *Settings) add(d *Definition) { s.whole().defs = append(s.whole().defs, d) }

// Include adds the settings that another set has by now.
func (s *Settings) Include(other *Settings) *Settings {
	for _, d := range other.whole().defs {
		s.add(d)
	}
	for d, text := range other.whole().defaults {
		s.WithDefault(d.Name, text)
	}
	return s
}

// Omit takes included settings out again. They then read as their zero values.
func (s *Settings) Omit(names ...string) *Settings {
	s.whole().defs = slices.DeleteFunc(s.whole().defs, func(d *Definition) bool { return slices.Contains(names, d.Name) })
	return s
}

// WithDefault gives an included setting another default in this set.
func (s *Settings) WithDefault(name, text string) *Settings {
	whole := s.whole()
	if whole.defaults == nil {
		whole.defaults = map[*Definition]string{}
	}
	whole.defaults[whole.definitionOf(name)] = text
	return s
}

func (s *Settings) defaultOf(d *Definition) (text string, ok bool) {
	if text, ok = s.whole().defaults[d]; ok {
		return text, true
	}
	return d.Default, d.HasDefault
}

// Definitions lists the settings in the order of their declaration.
func (s *Settings) Definitions() []Definition {
	var defs []Definition
	for _, d := range s.whole().defs {
		listed := *d
		listed.Default, listed.HasDefault = s.defaultOf(d)
		defs = append(defs, listed)
	}
	return defs
}

func asIs(text string) (string, error) { return text, nil }

// String declares a text. White space around it is dropped.
func (s *Settings) String(name string) *Setting[string] { return Declare(s, name, String, asIs) }

// Class declares the name of a plugin's class.
func (s *Settings) Class(name string) *Setting[string] { return Declare(s, name, Class, asIs) }

// Password declares a text that is taken as it is, and appears in no message.
func (s *Settings) Password(name string) *Setting[string] { return Declare(s, name, Password, asIs) }

// Bool declares true or false, in any letter case.
func (s *Settings) Bool(name string) *Setting[bool] {
	return Declare(s, name, Boolean, func(text string) (bool, error) {
		if strings.EqualFold(text, "true") || strings.EqualFold(text, "false") {
			return strings.EqualFold(text, "true"), nil
		}
		return false, errors.New("Expected value to be either true or false") //nolint:staticcheck // Connect's words
	})
}

// Int declares a whole number from least to most. typ is Short, Int or Long.
func (s *Settings) Int(name string, typ ValueType, least, most int64) *Setting[int64] {
	return Declare(s, name, typ, func(text string) (int64, error) { return parseInt(text, typ, least, most) })
}

// Millis declares a duration in milliseconds, of at least least. typ is Int or
// Long. A value beyond the range of a Duration is taken as the longest one.
func (s *Settings) Millis(name string, typ ValueType, least int64) *Setting[time.Duration] {
	return Declare(s, name, typ, func(text string) (time.Duration, error) {
		ms, err := parseInt(text, typ, least, math.MaxInt64)
		const longest = math.MaxInt64 / int64(time.Millisecond)
		return time.Duration(max(min(ms, longest), -longest)) * time.Millisecond, err
	})
}

//nolint:staticcheck // the messages are Connect's
func parseInt(text string, typ ValueType, least, most int64) (int64, error) {
	bits := map[ValueType]int{Short: 16, Int: 32, Long: 64}[typ]
	n, err := strconv.ParseInt(text, 10, bits)
	switch {
	case err != nil:
		return 0, fmt.Errorf("Not a number of type %s", typ)
	case n < least:
		return 0, fmt.Errorf("Value must be at least %d", least)
	case n > most:
		return 0, fmt.Errorf("Value must be no more than %d", most)
	}
	return n, nil
}

// Enum declares one of the given words, in any letter case. Get returns it as
// it is spelt here.
func (s *Settings) Enum(name string, choices ...string) *Setting[string] {
	setting := Declare(s, name, String, func(text string) (string, error) {
		i := slices.IndexFunc(choices, func(c string) bool { return strings.EqualFold(c, text) })
		if i < 0 {
			return "", notAChoice(strings.Join(choices, ", "))
		}
		return choices[i], nil
	})
	setting.def.Choices = choices
	return setting
}

// notAChoice lists the choices, in Debezium's words.
type notAChoice string

func (e notAChoice) Error() string { return "Value must be one of " + string(e) }

// List declares texts with commas between them. White space around an item and
// empty items are dropped.
func (s *Settings) List(name string) *Setting[[]string] {
	return Declare(s, name, List, func(text string) ([]string, error) {
		var items []string
		for item := range strings.SplitSeq(text, ",") {
			if item = strings.TrimSpace(item); item != "" {
				items = append(items, item)
			}
		}
		return items, nil
	})
}

// NoEffect declares a setting of Connect or Debezium that is accepted with any
// value, and says why it changes nothing here. dflt is "" if it has no default.
func (s *Settings) NoEffect(name string, typ ValueType, dflt, why string) {
	s.unsupported(name, typ, dflt, why, NoEffect)
}

// Refuse declares a setting of Connect or Debezium that spoor lacks, with the
// reason and the way out. Any value but dflt, its default there, is an error.
func (s *Settings) Refuse(name string, typ ValueType, dflt, why string) {
	s.unsupported(name, typ, dflt, why, Refused)
}

func (s *Settings) unsupported(name string, typ ValueType, dflt, why string, support Support) {
	d := Declare(s, name, typ, func(text string) (string, error) {
		if support == Refused && text != "" && !strings.EqualFold(text, dflt) {
			return "", fmt.Errorf("spoor does not support this setting. %s", why)
		}
		return text, nil
	}).def
	d.Default, d.HasDefault, d.Doc, d.Support = dflt, dflt != "", why, support
}
