package testbed

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

// Must ends the test if there is an error.
func Must(t T, err error) {
	t.Helper()
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// A Test is for a suite's rig to embed.
type Test struct{ *testing.T }

// Must ends the test if there is an error.
func (t Test) Must(err error) {
	t.Helper()
	Must(t, err)
}

// Same ends the test if two values differ.
func (t Test) Same(what string, want, got any) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s (-want +got):\n%.3000s", what, diff)
	}
}

// Mentions names the first of the parts that text lacks.
func Mentions(text string, parts ...string) error {
	for _, part := range parts {
		if !strings.Contains(text, part) {
			return fmt.Errorf("no %q in: %s", part, text)
		}
	}
	return nil
}
