// Package jaas reads Java's login configurations, and the system properties
// that name their files. No error quotes the text, which holds passwords.
package jaas

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spoorcdc/spoor/connect/internal/lazy"
)

// A Module is one login module with its options.
type Module struct {
	Class   string
	Options map[string]string
}

// Name is the class without its package, which shaded jars change.
func (m Module) Name() string { return m.Class[strings.LastIndexByte(m.Class, '.')+1:] }

// Parse reads modules as sasl.jaas.config has them.
func Parse(text string) ([]Module, error) {
	s := &scanner{text: text}
	modules := s.modules()
	if s.next().kind != end {
		s.fail("a login module")
	}
	return modules, s.err
}

// parseFile reads the entries of a login configuration file, by name.
func parseFile(text string) (map[string][]Module, error) {
	s := &scanner{text: strings.TrimPrefix(text, "\uFEFF")}
	entries := map[string][]Module{}
	for s.peek().kind != end {
		name := s.expect(word, "the name of an entry")
		s.expect('{', "{")
		if _, twice := entries[name]; twice {
			s.fail("an entry with another name")
		}
		entries[name] = s.modules()
		s.expect('}', "}")
		if s.peek().kind == ';' {
			s.next()
		}
	}
	return entries, s.err
}

func (s *scanner) modules() (modules []Module) {
	for s.peek().kind == word {
		m := Module{Class: s.next().text, Options: map[string]string{}}
		const flags = "required, requisite, sufficient or optional"
		if flag := s.expect(word, flags); !slices.Contains([]string{"required", "requisite", "sufficient", "optional"}, strings.ToLower(flag)) {
			s.fail(flags)
		}
		for s.peek().kind == word {
			key := s.next().text
			s.expect('=', "= after an option's name")
			m.Options[key] = s.expect(word, "an option's value")
		}
		if s.peek().kind != end {
			s.expect(';', "an option or ;")
		}
		modules = append(modules, m)
	}
	return modules
}

// FileProperty is the system property that names the login configuration file.
const FileProperty = "java.security.auth.login.config"

// ErrNoFile says that no login configuration file is named.
var ErrNoFile = errors.New("KAFKA_OPTS has no -D" + FileProperty)

var reference = lazy.Regexp(`\$\{[^}:]+\}`)

// Entry returns the one module of an entry in the login configuration file.
func Entry(name string) (Module, error) {
	file, _ := Property(FileProperty)
	// A second = tells Java to read no other file.
	if file = strings.TrimPrefix(strings.TrimPrefix(file, "="), "file:"); file == "" {
		return Module{}, ErrNoFile
	}
	text, err := os.ReadFile(file)
	if err != nil {
		return Module{}, fmt.Errorf("read %s: %w", FileProperty, err)
	}
	entries, err := parseFile(string(text))
	if err != nil {
		return Module{}, fmt.Errorf("read %s: %w", file, err)
	}
	if len(entries[name]) != 1 {
		return Module{}, fmt.Errorf("%s needs an entry %s with one login module, and has %d", file, name, len(entries[name]))
	}
	m := entries[name][0]
	for key, value := range m.Options {
		m.Options[key] = reference().ReplaceAllStringFunc(value, func(written string) string {
			if value, ok := Property(written[2 : len(written)-1]); ok {
				return value
			}
			return written
		})
	}
	return m, nil
}
