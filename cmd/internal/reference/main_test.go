package main

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/spoorcdc/spoor/connect"
)

func TestPageIsCurrent(t *testing.T) {
	stored, err := os.ReadFile("../../../docs/settings.md")
	if err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(string(stored), string(page())); diff != "" {
		t.Errorf("docs/settings.md is stale; run go generate ./cmd\n%s", diff)
	}
}

func TestEverySettingIsExplainedOnce(t *testing.T) {
	for _, c := range chapters() {
		seen := map[string]bool{}
		for _, d := range c.definitions {
			if d.Doc == "" {
				t.Errorf("%s: %s has no documentation", c.title, d.Name)
			}
			if seen[d.Name] {
				t.Errorf("%s: %s is declared twice", c.title, d.Name)
			}
			seen[d.Name] = true
		}
	}
}

func TestEveryRefusalHasALastingReasonOnThePage(t *testing.T) {
	passing := regexp.MustCompile(`(?i)\b(yet|for now|so far|soon|later|planned|todo|unsupported|not (supported|implemented))\b`)
	lines := strings.Split(string(page()), "\n")
	for _, c := range chapters() {
		for _, d := range c.definitions {
			reasons := map[string]string{}
			if d.Support == connect.Refused {
				reasons[d.Name] = d.Doc
			}
			for value, why := range d.RefusedValues {
				reasons[d.Name+"="+value] = why
			}
			for name, why := range reasons {
				if why == "" || passing.MatchString(why) {
					t.Errorf("%s: %s is refused with %q; implement it, or say why it cannot be", c.title, name, why)
				}
				if !slices.ContainsFunc(lines, func(row string) bool { return strings.Contains(row, "`"+name+"`") && strings.Contains(row, cell(why)) }) {
					t.Errorf("%s: the page does not say why %s is refused", c.title, name)
				}
			}
		}
	}
}
