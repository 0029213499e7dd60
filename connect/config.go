package connect

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

// A Config is a configuration that has been parsed by a set of [Settings].
// Read it through the settings of that set.
type Config struct {
	raw     map[string]string
	values  map[*Definition]any
	given   map[*Definition]bool
	members map[*Definition][]Member[any]
}

// Raw returns a copy of the keys and values that were parsed, secrets included.
func (c Config) Raw() map[string]string { return maps.Clone(c.raw) }

// A Problem is a finding about one key.
type Problem struct {
	Key string
	// Message stands on its own: it names the key, the cause and the cure.
	Message string
	// Warning is set if the configuration can be used all the same.
	Warning bool
}

// Failure joins the problems that are not warnings into one error, or is nil.
func Failure(problems []Problem) error {
	var errs []error
	for _, p := range problems {
		if !p.Warning {
			errs = append(errs, errors.New(p.Message))
		}
	}
	return errors.Join(errs...)
}

// Parse reads the keys of raw that the set declares, and reports all that is
// wrong with them. A key with a bad value reads as its zero value, so use the
// Config only if [Failure] is nil. For other keys, see [UnknownKeys].
func (s *Settings) Parse(raw map[string]string) (Config, []Problem) {
	p := parser{set: s.whole(), cfg: Config{
		raw:     maps.Clone(raw),
		values:  map[*Definition]any{},
		given:   map[*Definition]bool{},
		members: map[*Definition][]Member[any]{},
	}}
	for _, d := range p.set.defs {
		if !d.IsFamily() {
			p.single(d)
		}
	}
	for _, key := range slices.Sorted(maps.Keys(raw)) {
		if d := p.set.definitionOf(key); d != nil && d.IsFamily() {
			p.member(d, key)
		}
	}
	return p.cfg, p.problems
}

// Declares reports whether the set reads a key.
func (s *Settings) Declares(key string) bool { return s.definitionOf(key) != nil }

// definitionOf prefers a plain name to a family, and the longest family to the
// others.
func (s *Settings) definitionOf(key string) *Definition {
	var best *Definition
	for _, d := range s.whole().defs {
		switch {
		case !d.covers(key):
		case !d.IsFamily():
			return d
		case best == nil || len(d.Name) > len(best.Name):
			best = d
		}
	}
	return best
}

type parser struct {
	set      *Settings
	cfg      Config
	problems []Problem
}

func (p *parser) single(d *Definition) {
	text, given := p.text(d, d.Name)
	for _, old := range d.OldNames {
		oldText, ok := p.text(d, old)
		switch {
		case !ok:
		case given:
			p.problems = append(p.problems, Problem{old, fmt.Sprintf("%s is ignored, because it is an old name of %s, which is set too; remove it", old, d.Name), true})
		default:
			p.problems = append(p.problems, Problem{old, fmt.Sprintf("%s is an old name; it is read as %s", old, d.Name), true})
			text, given = oldText, true
		}
	}
	if current, old := d.oldValues[strings.ToLower(text)]; old {
		p.problems = append(p.problems, Problem{d.Name, fmt.Sprintf("%s=%s is an old value; it is read as %s", d.Name, text, current), true})
		text = current
	}
	if given && d.successor != "" {
		p.problems = append(p.problems, Problem{d.Name, fmt.Sprintf("%s is an old setting, which counts only while %s is not set; use that instead", d.Name, d.successor), true})
	}
	p.cfg.given[d] = given
	dflt, hasDefault := p.set.defaultOf(d)
	switch {
	case d.Required && strings.TrimSpace(text) == "":
		p.fail(d, d.Name, "", nil)
		return
	case !given && !hasDefault:
		return
	case !given:
		text = dflt
	}
	if v, err := d.parse(text); err != nil {
		p.fail(d, d.Name, text, err)
	} else {
		p.cfg.values[d] = v
	}
}

func (p *parser) member(d *Definition, key string) {
	text, given := p.text(d, key)
	if !given {
		return
	}
	v, err := d.parse(text)
	if err != nil {
		p.fail(d, key, text, err)
		return
	}
	p.cfg.given[d] = true
	p.cfg.members[d] = append(p.cfg.members[d], Member[any]{key, d.family().FindStringSubmatch(key)[1:], v})
}

// text returns a key's value. Forms send every field, so a blank one counts as
// not set, unless blank is a value of the setting's type.
func (p *parser) text(d *Definition, key string) (string, bool) {
	text, ok := p.cfg.raw[key]
	if d.Type == Password {
		return text, ok
	}
	text = strings.TrimSpace(text)
	blankIsValue := d.Type == List || d.Type == String && d.Choices == nil
	return text, ok && (text != "" || blankIsValue)
}

func (p *parser) fail(d *Definition, key, value string, err error) {
	// A family or a setting that we lack may hold a secret that we do not know of.
	if d.Type == Password || d.IsFamily() && d.Support == Refused {
		value = "[hidden]"
	}
	word := p.set.Word
	if word == nil {
		word = connectWording
	}
	p.problems = append(p.problems, Problem{Key: key, Message: word(key, loginInURL.ReplaceAllString(value, "://[hidden]@"), err)})
}

var loginInURL = regexp.MustCompile(`://[^/\s]*@`)

func connectWording(key, value string, err error) string {
	if err == nil {
		return fmt.Sprintf("Missing required configuration %q which has no default value.", key)
	}
	reason := err.Error()
	if choices, ok := errors.AsType[notAChoice](err); ok {
		reason = "String must be one of: " + string(choices)
	}
	return fmt.Sprintf("Invalid value %s for configuration %s: %s", value, key, reason)
}
