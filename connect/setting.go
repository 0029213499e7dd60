package connect

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/spoorcdc/spoor/connect/internal/lazy"
)

// A ValueType is the type of a setting as Connect's REST API names it.
type ValueType string

// The types of setting.
const (
	Boolean  ValueType = "BOOLEAN"
	String   ValueType = "STRING"
	Short    ValueType = "SHORT"
	Int      ValueType = "INT"
	Long     ValueType = "LONG"
	Double   ValueType = "DOUBLE"
	List     ValueType = "LIST"
	Class    ValueType = "CLASS"
	Password ValueType = "PASSWORD"
)

// Support says what spoor does with a setting.
type Support uint8

// The degrees of support.
const (
	// Supported settings work as they do in Connect or Debezium.
	Supported Support = iota
	// NoEffect settings are accepted, and tune something that spoor lacks.
	NoEffect
	// Refused settings are an error at any value but their default.
	Refused
)

// A Definition is what the validate route and the reference page tell about a
// setting.
type Definition struct {
	// Name is the key. That of a family has placeholders, as in
	// "column.truncate.to.<n>.chars".
	Name       string
	Type       ValueType
	Default    string
	HasDefault bool
	Required   bool
	Choices    []string
	OldNames   []string
	Group      string
	// Doc says what the setting does, or else why it has no effect or is
	// refused.
	Doc     string
	Support Support
	// RefusedValues has the reason for each value of Connect or Debezium that spoor lacks.
	RefusedValues map[string]string

	family    func() *regexp.Regexp
	oldValues map[string]string // by the old one, in lower case
	parse     func(text string) (any, error)
	successor string
}

// IsFamily reports whether the definition stands for many keys.
func (d *Definition) IsFamily() bool { return d.family != nil }

func (d *Definition) covers(key string) bool {
	if d.family != nil {
		// Most patterns need never be compiled.
		return strings.HasPrefix(key, d.Name[:strings.IndexByte(d.Name, '<')]) && d.family().MatchString(key)
	}
	return d.Name == key || slices.Contains(d.OldNames, key)
}

var placeholder = regexp.MustCompile(`<[a-z ]+>`)

// familyPattern turns "<n>" into a group of digits and any other placeholder
// into a group of any text. It is nil for a plain name.
func familyPattern(name string) func() *regexp.Regexp {
	if !placeholder.MatchString(name) {
		return nil
	}
	return lazy.Regexp("^(?s)" + placeholder.ReplaceAllStringFunc(regexp.QuoteMeta(name), func(p string) string {
		if p == "<n>" {
			return `(\d+)`
		}
		return `(.+?)`
	}) + "$")
}

// A Setting is the declaration of one key, or of a family of keys, with values
// of type T. Its methods that return it refine the declaration, and belong in
// the initialiser of a package variable.
type Setting[T any] struct {
	def   *Definition
	parse func(string) (T, error)
}

// Declare adds a setting with a parser of its own to a set. A name with
// placeholders in angle brackets declares a family; "<n>" stands for digits.
// The parser's error says what a good value looks like.
func Declare[T any](set *Settings, name string, typ ValueType, parse func(text string) (T, error)) *Setting[T] {
	s := &Setting[T]{parse: parse}
	s.def = &Definition{Name: name, Type: typ, Group: set.group, family: familyPattern(name)}
	s.def.parse = func(text string) (any, error) { return s.parse(text) }
	set.add(s.def)
	return s
}

// Default gives the value of a key that is not set, as a user would write it.
func (s *Setting[T]) Default(text string) *Setting[T] {
	s.def.Default, s.def.HasDefault = text, true
	return s
}

// Required makes it an error to leave the key out or blank.
func (s *Setting[T]) Required() *Setting[T] {
	s.def.Required = true
	return s
}

// Doc says what the setting does, in Markdown.
func (s *Setting[T]) Doc(text string) *Setting[T] {
	s.def.Doc = text
	return s
}

// Formerly honours older spellings of the key, with a warning.
func (s *Setting[T]) Formerly(names ...string) *Setting[T] {
	s.def.OldNames = append(s.def.OldNames, names...)
	return s
}

// FormerValue reads a value that older releases had as today's, with a warning.
func (s *Setting[T]) FormerValue(old, current string) *Setting[T] {
	if s.def.oldValues == nil {
		s.def.oldValues = map[string]string{}
	}
	s.def.oldValues[strings.ToLower(old)] = current
	return s
}

// SupersededBy warns whoever sets the key to use another, whose values differ.
func (s *Setting[T]) SupersededBy(name string) *Setting[T] {
	s.def.successor = name
	return s
}

// Check narrows the values that are accepted.
func (s *Setting[T]) Check(check func(T) error) *Setting[T] {
	parse := s.parse
	s.parse = func(text string) (T, error) {
		v, err := parse(text)
		if err == nil {
			err = check(v)
		}
		return v, err
	}
	return s
}

// RefuseValue names a value that Connect or Debezium accepts and spoor does
// not, with the reason and the way out.
func (s *Setting[T]) RefuseValue(value, why string) *Setting[T] {
	if s.def.RefusedValues == nil {
		s.def.RefusedValues = map[string]string{}
	}
	s.def.RefusedValues[value] = why
	parse := s.parse
	s.parse = func(text string) (v T, err error) {
		if strings.EqualFold(text, value) {
			return v, fmt.Errorf("spoor does not support %s. %s", value, why)
		}
		return parse(text)
	}
	return s
}

// Name is the setting's key.
func (s *Setting[T]) Name() string { return s.def.Name }

// Get returns the value in cfg, else the default, else the zero T.
func (s *Setting[T]) Get(cfg Config) T {
	v, _ := cfg.values[s.def].(T)
	return v
}

// IsSet reports whether cfg gives the setting a value of its own.
func (s *Setting[T]) IsSet(cfg Config) bool { return cfg.given[s.def] }

// A Member is one key of a family.
type Member[T any] struct {
	Key string
	// Parts holds what the key has in place of each placeholder.
	Parts []string
	Value T
}

// Members returns the keys of a family that cfg sets, sorted.
func (s *Setting[T]) Members(cfg Config) []Member[T] {
	var members []Member[T]
	for _, m := range cfg.members[s.def] {
		members = append(members, Member[T]{m.Key, m.Parts, m.Value.(T)})
	}
	return members
}
