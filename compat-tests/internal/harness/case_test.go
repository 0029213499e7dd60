package harness

import (
	"slices"
	"strings"
	"testing"

	"golang.org/x/tools/txtar"
)

func TestMistakesInACaseAreReported(t *testing.T) {
	for text, want := range map[string]string{
		"only a description":                        "no steps",
		"-- craete --":                              "no such step",
		"-- sql --\n-- keep x --":                   "must follow a step whose output is recorded",
		"-- GET / --\n-- differs --":                "needs an id",
		"-- GET / --\n-- differs id --\n- old\nnew": "starts with neither",
		"-- postgres 18 --\n-- sql --":              ">= VERSION",
		"-- distinct ( --\n-- sql --":               "missing closing )",
	} {
		if _, err := parseCase("case.txtar", txtar.Parse([]byte(text))); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want an error with %q", text, err, want)
		}
	}
}

func TestVersionLimits(t *testing.T) {
	c := parse(t, "-- postgres >= 16 --\n-- postgres <= 17 --\n-- sql --")
	for version, want := range map[int]bool{15: false, 16: true, 17: true, 18: false} {
		if got := c.server.admits(version); got != want {
			t.Errorf("version %d: got %t", version, got)
		}
	}
}

func TestSplitStatements(t *testing.T) {
	got := splitStatements("SELECT 1;\n# note;\n\nDO $$ BEGIN\n  NULL;\nEND $$;\nSELECT\n  2")
	if want := []string{"SELECT 1;\n", "DO $$ BEGIN\n  NULL;\nEND $$;\n", "SELECT\n  2\n"}; !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}
