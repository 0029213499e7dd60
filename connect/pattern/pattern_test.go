package pattern

import (
	"encoding/json"
	"os"
	"strings"
	"testing"
	"time"
)

// A recorded case holds what java.util.regex of Java 25 answered.
type recorded struct {
	Expr, Input, Replacement string
	Fold                     bool
	Invalid                  bool
	Matches                  bool
	Replaced                 *string // nil if replaceFirst threw
}

func TestAgreesWithJava(t *testing.T) {
	file, err := os.Open("testdata/java.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	for cases := json.NewDecoder(file); cases.More(); {
		var c recorded
		if err := cases.Decode(&c); err != nil {
			t.Fatal(err)
		}
		p, err := compile(c.Expr, flags{fold: c.Fold})
		if (err != nil) != c.Invalid {
			t.Errorf("%q: error %v, but invalid in Java is %t", c.Expr, err, c.Invalid)
		}
		if err != nil || c.Invalid {
			continue
		}
		if got, err := p.Matches(c.Input); err != nil || got != c.Matches {
			t.Errorf("%q (fold %t) matches %q = %t, %v; want %t", c.Expr, c.Fold, c.Input, got, err, c.Matches)
		}
		got, err := p.ReplaceFirst(c.Input, c.Replacement)
		if (err != nil) != (c.Replaced == nil) {
			t.Errorf("%q on %q by %q: error %v, unlike Java", c.Expr, c.Input, c.Replacement, err)
		} else if err == nil && got != *c.Replaced {
			t.Errorf("%q (fold %t) on %q by %q = %q, want %q", c.Expr, c.Fold, c.Input, c.Replacement, got, *c.Replaced)
		}
	}
}

func TestRefusesWhatItCannotCarryOver(t *testing.T) {
	for expr, want := range map[string]string{
		`(?x)a b`:                      "the flag 'x'",
		`(?iu)é`:                       "the flag 'u'",
		`\Ga`:                          `\G`,
		`\p{InGreek}`:                  `\p{InGreek}`,
		`(?i)(a)\1`:                    "back reference",
		`(?<=(a))b`:                    "look-behind",
		`[a&&]`:                        "&&",
		`((a?){999}){999}`:             "can match no text",
		strings.Repeat("(", 1000):      "nested",
		strings.Repeat(`\p{L}`, 1_000): "too long",
	} {
		if _, err := Compile(expr); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("Compile(%.20q) = %.200v, want an error with %q", expr, err, want)
		}
	}
}

func TestGivesUpOnRunawayBacktracking(t *testing.T) {
	p, err := Compile(`(a|aa)+(a|aa)+b`)
	if err != nil {
		t.Fatal(err)
	}
	p.whole.MatchTimeout = time.Millisecond
	input := strings.Repeat("a", 200)
	if _, err = p.Matches(input); err == nil || strings.Contains(err.Error(), input) {
		t.Fatalf("got %v, want an error that does not quote the input", err)
	}
}

func FuzzCompile(f *testing.F) {
	f.Add(`(?<n>[a-c&&[^b]]++)\Q.\E\k<n>{1,2}$`, "a.a")
	f.Fuzz(func(t *testing.T, expr, input string) {
		p, err := Compile(expr)
		if err != nil {
			return
		}
		if got, err := p.ReplaceFirst(input, "$0"); err == nil && string([]rune(got)) != string([]rune(input)) {
			t.Errorf("%q replaced a match in %q by itself and gave %q", expr, input, got)
		}
	})
}
