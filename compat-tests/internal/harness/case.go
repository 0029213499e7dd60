// Package harness runs compatibility cases against spoor and against Kafka
// Connect with Debezium, and compares what they give. docs/cases.md describes
// the format of a case and of its record.
package harness

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"strings"

	"golang.org/x/tools/txtar"
)

// A Case is a script of SQL and REST calls, read from one txtar file.
type Case struct {
	// Name is the file's name without its extension.
	Name string
	// Alone says that the connectors write to the database, so that two
	// implementations cannot share one.
	Alone bool

	path        string
	server      server
	history     bool              // whether the schema history topics are compared
	worker      map[string]string // nil if any worker with the usual properties will do
	config      string            // settings for every connector
	distinct    []*regexp.Regexp  // topics whose number of records depends on time
	steps       []*step
	differences []difference
}

// Load reads the cases whose files match a glob pattern.
func Load(pattern string) ([]*Case, error) {
	paths, err := filepath.Glob(pattern)
	if err != nil {
		return nil, err
	}
	if len(paths) == 0 {
		return nil, fmt.Errorf("no case matches %s", pattern)
	}
	var cases []*Case
	for _, path := range paths {
		archive, err := txtar.ParseFile(path)
		if err != nil {
			return nil, err
		}
		c, err := parseCase(path, archive)
		if err != nil {
			return nil, err
		}
		cases = append(cases, c)
	}
	return cases, nil
}

func parseCase(path string, archive *txtar.Archive) (*Case, error) {
	c := &Case{Name: strings.TrimSuffix(filepath.Base(path), filepath.Ext(path)), path: path, server: server{kind: postgres}}
	for _, part := range archive.Files {
		verb, arg, _ := strings.Cut(part.Name, " ")
		if err := c.add(verb, arg, string(part.Data)); err != nil {
			return nil, fmt.Errorf("%s: -- %s --: %w", path, part.Name, err)
		}
	}
	if len(c.steps) == 0 {
		return nil, fmt.Errorf("%s has no steps", path)
	}
	return c, nil
}

func (c *Case) add(verb, arg, body string) error {
	switch verb {
	case "alone":
		c.Alone = true
	case postgres, mysql, mariadb, sqlserver:
		return c.server.parse(verb, arg, body)
	case "history":
		c.history = true
	case "worker":
		c.worker = applySettings(map[string]string{}, body)
	case "config":
		c.config = body
	case "distinct":
		topics, err := regexp.Compile(arg)
		c.distinct = append(c.distinct, topics)
		return err
	case "keep", "at-least":
		return c.qualifyLastStep(verb, arg)
	case "differs":
		return c.addDifference(arg, body)
	default:
		return c.addStep(verb, arg, body)
	}
	return nil
}

func (c *Case) addStep(verb, arg, body string) error {
	s := &step{verb: verb, arg: arg, body: body, action: actionFor(verb)}
	if s.action == nil {
		return errors.New("no such step")
	}
	if verb == "query" || verb == "internal-topics" || isHTTPMethod(verb) {
		s.section = s.String()
		for n := 2; c.stepFor(s.section) != nil; n++ {
			s.section = fmt.Sprintf("%s (%d)", s, n)
		}
	}
	// These would show, or leave behind, what other cases did on the same worker.
	if c.worker == nil && (isHTTPMethod(verb) || verb == "internal-topics" || verb == "restart-worker") {
		c.worker = map[string]string{}
	}
	c.steps = append(c.steps, s)
	return nil
}

func (c *Case) stepFor(section string) *step {
	for _, s := range c.steps {
		if s.section == section {
			return s
		}
	}
	return nil
}

// lastRecordedStep returns the step that a qualifier after it speaks of.
func (c *Case) lastRecordedStep() (*step, error) {
	if len(c.steps) == 0 || c.steps[len(c.steps)-1].section == "" {
		return nil, errors.New("must follow a step whose output is recorded")
	}
	return c.steps[len(c.steps)-1], nil
}

func (c *Case) qualifyLastStep(verb, arg string) error {
	s, err := c.lastRecordedStep()
	if err != nil {
		return err
	}
	if verb == "at-least" {
		s.atLeast = true
		return nil
	}
	s.keep, err = regexp.Compile(arg)
	return err
}

// applySettings changes settings by lines of key=value, which have no escapes. A
// key with no equals sign is removed.
func applySettings(settings map[string]string, text string) map[string]string {
	for _, line := range contentLines(text) {
		if key, value, ok := strings.Cut(line, "="); ok {
			settings[key] = value
		} else {
			delete(settings, key)
		}
	}
	return settings
}

// contentLines returns the lines of text that are neither blank nor # comments.
func contentLines(text string) (lines []string) {
	for line := range strings.SplitSeq(text, "\n") {
		if strings.TrimSpace(line) != "" && !strings.HasPrefix(line, "#") {
			lines = append(lines, line)
		}
	}
	return lines
}
