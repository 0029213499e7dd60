package harness

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// wildcard, in a difference, stands for any text within a line.
const wildcard = "<any>"

// A difference says what spoor gives, on purpose, in place of part of a record.
// It has either edits or a replacement for the whole section.
type difference struct {
	id          string // of a row in docs/compatibility.md
	section     string // may hold wildcards
	edits       []edit
	replacement []string
}

// An edit replaces text within lines. A line that it leaves empty is dropped.
type edit struct{ old, new string }

func (c *Case) addDifference(arg, body string) error {
	id, section, _ := strings.Cut(arg, " ")
	if id == "" {
		return errors.New("needs an id")
	}
	if section == "" {
		s, err := c.lastRecordedStep()
		if err != nil {
			return err
		}
		section = s.section
	}
	d := difference{id: id, section: section}
	lines := contentLines(body)
	if len(lines) == 0 || !strings.HasPrefix(lines[0], "- ") {
		d.replacement, lines = lines, nil
	}
	for _, line := range lines {
		if old, ok := strings.CutPrefix(line, "- "); ok {
			d.edits = append(d.edits, edit{old: old})
		} else if text, ok := strings.CutPrefix(line, "+ "); ok {
			last := &d.edits[len(d.edits)-1]
			last.new = strings.TrimPrefix(last.new+"\n"+text, "\n")
		} else {
			return fmt.Errorf(`%q starts with neither "- " nor "+ "`, line)
		}
	}
	c.differences = append(c.differences, d)
	return nil
}

// DifferenceIDs returns the ids of the differences that the case declares.
func (c *Case) DifferenceIDs() (ids []string) {
	for _, d := range c.differences {
		ids = append(ids, d.id)
	}
	return ids
}

// Expected returns what spoor must give: the record, with the case's differences
// applied. A difference that changes nothing is an error, since it is out of date.
func (c *Case) Expected(record *Transcript) (*Transcript, error) {
	expected := &Transcript{sections: slices.Clone(record.sections)}
	for _, d := range c.differences {
		if err := d.apply(expected); err != nil {
			return nil, fmt.Errorf("%s: difference %s in %q: %w", c.path, d.id, d.section, err)
		}
	}
	return expected, nil
}

func (d difference) apply(tr *Transcript) error {
	if d.edits == nil {
		return d.replace(tr)
	}
	inScope := lineMatcher(d.section)
	for _, e := range d.edits {
		old, used := regexp.MustCompile(wildcardPattern(e.old)), false
		for i, s := range tr.sections {
			if inScope(s.name) && slices.ContainsFunc(s.lines, old.MatchString) {
				tr.sections[i].lines, used = replaceInLines(s.lines, old, e.new), true
			}
		}
		if !used {
			return fmt.Errorf("the record does not have %s", e.old)
		}
	}
	return nil
}

// replace adds, replaces or, if the replacement is empty, removes the section.
func (d difference) replace(tr *Transcript) error {
	s := tr.find(d.section)
	switch {
	case s == nil && d.replacement != nil:
		tr.add(d.section, d.replacement)
	case s == nil || slices.Equal(s.lines, d.replacement):
		return errors.New("the record says the same")
	case d.replacement == nil:
		tr.sections = slices.DeleteFunc(tr.sections, func(s section) bool { return s.name == d.section })
	default:
		s.lines = d.replacement
	}
	return nil
}

func replaceInLines(lines []string, old *regexp.Regexp, replacement string) (edited []string) {
	for _, line := range lines {
		if line = old.ReplaceAllLiteralString(line, replacement); line != "" {
			edited = append(edited, strings.Split(line, "\n")...)
		}
	}
	return edited
}

// wildcardPattern turns text into a regular expression. A wildcard takes as
// little as it can, except at the end of the text, where it takes the rest of the line.
func wildcardPattern(text string) string {
	pattern := strings.ReplaceAll(regexp.QuoteMeta(text), wildcard, ".*?")
	if strings.HasSuffix(text, wildcard) {
		pattern += "$"
	}
	return pattern
}

// lineMatcher returns a test for whole lines that equal want, but for its wildcards.
func lineMatcher(want string) func(string) bool {
	if !strings.Contains(want, wildcard) {
		return func(line string) bool { return line == want }
	}
	return regexp.MustCompile("^" + wildcardPattern(want) + "$").MatchString
}
