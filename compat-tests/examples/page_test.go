package examples

import (
	"regexp"
	"slices"
	"strings"
)

type example struct {
	title, server string
	blocks        []block
}

type block struct{ kind, body string }

var serverLine = regexp.MustCompile(`^<!-- (\w+) -->`)

func parsePage(page string) []*example {
	examples := []*example{{}}
	var open *block
	for line := range strings.Lines(page) {
		last := examples[len(examples)-1]
		switch kind, isFence := strings.CutPrefix(strings.TrimSpace(line), "```"); {
		case isFence && open == nil:
			open = &block{kind: kind}
		case isFence:
			last.blocks, open = append(last.blocks, *open), nil
		case open != nil:
			open.body += line
		case strings.HasPrefix(line, "#"):
			examples = append(examples, &example{title: strings.Trim(line, "# \n")})
		case serverLine.MatchString(line):
			last.server = serverLine.FindStringSubmatch(line)[1]
		}
	}
	return slices.DeleteFunc(examples, func(e *example) bool {
		return !slices.ContainsFunc(e.blocks, func(b block) bool { return b.kind == "properties" })
	})
}

func (b block) statements() (statements []string) {
	var open string
	for line := range strings.Lines(b.body) {
		if open += line; strings.HasSuffix(strings.TrimSpace(line), ";") && strings.Count(open, "$$")%2 == 0 {
			statements, open = append(statements, open), ""
		}
	}
	if strings.TrimSpace(open) != "" {
		statements = append(statements, open)
	}
	return statements
}

func (b block) lines() (lines []string) {
	for line := range strings.Lines(b.body) {
		switch text := strings.TrimSpace(line); {
		case text == "":
		case line[0] == ' ' && len(lines) > 0:
			lines[len(lines)-1] += text
		default:
			lines = append(lines, text)
		}
	}
	return lines
}

var blanks = regexp.MustCompile(` +`)

func fits(got, want string) bool {
	pattern := strings.ReplaceAll(regexp.QuoteMeta(blanks.ReplaceAllString(want, " ")), "…", ".*")
	return regexp.MustCompile("(?s)^" + pattern + "$").MatchString(blanks.ReplaceAllString(got, " "))
}
