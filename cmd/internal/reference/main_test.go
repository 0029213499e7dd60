package main

import (
	"os"
	"testing"

	"github.com/google/go-cmp/cmp"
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
