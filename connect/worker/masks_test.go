package worker

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

// The console masks what is typed before any worker has seen it, and so has a copy.
func TestTheConsoleKnowsSecretsByTheSameSigns(t *testing.T) {
	source, err := os.ReadFile("../../restapi/console/assets/js/editor/secrets.js")
	if err != nil {
		t.Fatal(err)
	}
	script := strings.ReplaceAll(string(source), "${words}", secretWords)
	for _, want := range []string{`"` + PasswordMask + `"`, `"` + secretWords + `"`, inScript(secretName()), inScript(withLogin()), inScript(aboutData())} {
		if !strings.Contains(script, want) {
			t.Errorf("secrets.js lacks %s", want)
		}
	}
}

func inScript(sign *regexp.Regexp) string {
	if text, folds := strings.CutPrefix(sign.String(), "(?i)"); folds {
		return "`" + text + "`, \"i\""
	}
	return "/" + sign.String() + "/;"
}
