package harness

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
)

// shownPerSection bounds a report, since one missing record shifts all that follow.
const shownPerSection = 3

// Compare describes each way in which got departs from what is expected.
func (c *Case) Compare(expected, got *Transcript) (findings []string) {
	for _, want := range expected.sections {
		var problems []string
		switch have, step := got.find(want.name), c.stepFor(want.name); {
		case have == nil:
			problems = []string{"is missing"}
		case step != nil && step.atLeast:
			problems = missingLines(want.lines, have.lines)
		default:
			problems = differingLines(want.lines, have.lines)
		}
		if more := len(problems) - shownPerSection; more > 0 {
			problems = append(problems[:shownPerSection], fmt.Sprintf("and %d more", more))
		}
		if len(problems) > 0 {
			findings = append(findings, fmt.Sprintf("-- %s --\n%s", want.name, strings.Join(problems, "\n")))
		}
	}
	for _, have := range got.sections {
		if expected.find(have.name) == nil {
			findings = append(findings, fmt.Sprintf("-- %s --\nis not expected", have.name))
		}
	}
	return findings
}

func differingLines(want, got []string) (problems []string) {
	for i := range max(len(want), len(got)) {
		switch {
		case i >= len(got):
			problems = append(problems, fmt.Sprintf("line %d is missing: %s", i+1, want[i]))
		case i >= len(want):
			problems = append(problems, fmt.Sprintf("line %d is surplus: %s", i+1, got[i]))
		case !lineMatcher(want[i])(got[i]):
			problems = append(problems, fmt.Sprintf("line %d:\n%s", i+1, contrast(want[i], got[i])))
		}
	}
	return problems
}

func missingLines(want, got []string) (problems []string) {
	for _, line := range want {
		if !slices.ContainsFunc(got, lineMatcher(line)) {
			problems = append(problems, "no line is: "+line)
		}
	}
	return problems
}

// contrast shows two lines around the first byte in which they differ.
func contrast(want, got string) string {
	const before, after = 60, 140
	at := 0
	for at < len(want) && at < len(got) && want[at] == got[at] {
		at++
	}
	excerpt := func(line string) string {
		from, to := max(at-before, 0), min(at+after, len(line))
		text := strings.ToValidUTF8(line[from:to], "")
		if from > 0 {
			text = "…" + text
		}
		if to < len(line) {
			text += "…"
		}
		return text
	}
	return fmt.Sprintf("  want %s\n  got  %s", excerpt(want), excerpt(got))
}

// schemaNumber, in a key's label, counts the schemas of one name, of which an
// intended difference can give one side more.
var schemaNumber = regexp.MustCompile(` #\d+>`)

// ComparePositions describes the first streamed event to which two transcripts of
// one run give different log positions or commit times, or returns "".
func ComparePositions(want, got *Transcript) string {
	// Events that only one side has are for Compare to judge.
	if len(want.positions) != len(got.positions) {
		return ""
	}
	for i, position := range want.positions {
		if schemaNumber.ReplaceAllString(position, ">") != schemaNumber.ReplaceAllString(got.positions[i], ">") {
			return contrast(position, got.positions[i])
		}
	}
	return ""
}
