package capture

import (
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"unicode/utf16"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/envelope"
)

func rulesOf(settings ...string) (*Rules, error) {
	raw := map[string]string{"topic.prefix": "p"}
	for _, s := range settings {
		key, value, _ := strings.Cut(s, "=")
		raw[key] = value
	}
	cfg, problems := Settings.Parse(raw)
	rules, more := NewRules(cfg, "test", slog.New(slog.DiscardHandler))
	return rules, connect.Failure(append(problems, more...))
}

func TestListsSplitAsInDebezium(t *testing.T) {
	for text, want := range map[string]string{"": "[]", " a , b,,": "[a b]", `a{1\,2},b\.c`: `[a{1,2} b\.c]`, `a\\,b`: `[a\\ b]`} {
		if got, err := ParsePatterns(text); err != nil || fmt.Sprint(got) != want {
			t.Errorf("%q gives %v, %v; want %s", text, got, err, want)
		}
	}
}

func TestSettingsThatCannotWorkAreNamed(t *testing.T) {
	for want, settings := range map[string][]string{
		"table.exclude.list":  {"table.whitelist=a", "table.exclude.list=b"},
		"table.include.list":  {"table.include.list=a("},
		"message.key.columns": {"message.key.columns=public.t"},
		"no hash MD2":         {"column.mask.hash.MD2.with.salt.pepper=a"},
		"must be at most":     {"column.mask.with.99999999999.chars=a"},
		"topic.regex":         {"topic.naming.strategy=io.debezium.schema.SchemaRegexTopicNamingStrategy"},
		"runs no JVM":         {"topic.naming.strategy=com.example.Mine"},
		"skipped.operations":  {"skipped.operations=none,t"},
		"not jmx":             {"notification.enabled.channels=sink,jmx"},
	} {
		if _, err := rulesOf(settings...); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "pepper") {
			t.Errorf("%v gives %v, want %q", settings, err, want)
		}
	}
}

func rewritten(t *testing.T, v envelope.Value, settings ...string) string {
	rules, err := rulesOf(settings...)
	if err != nil {
		t.Fatal(err)
	}
	_, rewrite, err := rules.mapColumn(TableID{Schema: "s", Name: "t"}, Column{Name: "c", Schema: Text, IsText: true, Length: 100})
	if err != nil || rewrite == nil {
		t.Fatalf("%v leaves the column as it is: %v", settings, err)
	}
	return rewrite(v, new(envelope.Arena)).Text()
}

// The expected values are those of a JVM.
func TestTheFirstHashIsOfJavasSerialisedString(t *testing.T) {
	for text, want := range map[string]string{
		"a\x00ö😀":                  "5ee3c8f7dffd27120974f18e028f6fe64b4ff917",
		strings.Repeat("x", 70000): "519672770e3018541006b2cc4736006d57f628c1",
	} {
		if got := rewritten(t, envelope.String(text), "column.mask.hash.SHA-1.with.salt.salt=s.t.c"); got != want {
			t.Errorf("%.10q gives %s, want %s", text, got, want)
		}
	}
}

func TestNoOtherRuleLaysAHiddenColumnBare(t *testing.T) {
	for _, settings := range [][]string{
		{"column.mask.hash.v2.MD5.with.salt.s=s.t.c", "column.propagate.source.type=.*"},
		{"column.mask.with.3.chars=s.t.c", "column.truncate.to.100.chars=.*"},
	} {
		if got := rewritten(t, envelope.String("secret"), settings...); strings.Contains(got, "secret") {
			t.Errorf("%v gives %q", settings, got)
		}
	}
}

func TestAPlaceholderIsNeitherCutNorHashed(t *testing.T) {
	for _, setting := range []string{"column.truncate.to.2.chars=.*", "column.mask.hash.MD5.with.salt.s=.*"} {
		if got := rewritten(t, envelope.Unchanged(envelope.String("unavailable")), setting); got != "unavailable" {
			t.Errorf("%s gives %q", setting, got)
		}
	}
}

func TestTruncationCountsAsJavaAndSplitsNoCharacter(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		text, n := rapid.StringOf(rapid.SampledFrom([]rune("aö€😀"))).Draw(t, "text"), rapid.IntRange(0, 12).Draw(t, "n")
		units := utf16.Encode([]rune(text))
		want := strings.TrimSuffix(string(utf16.Decode(units[:min(n, len(units))])), string(utf8.RuneError))
		if got := string(firstUnits([]byte(text), n)); got != want {
			t.Fatalf("got %q, want %q", got, want)
		}
	})
}

func TestColumnsThatBecomeOneFieldAreRefused(t *testing.T) {
	rules, _ := rulesOf("field.name.adjustment.mode=avro")
	_, err := rules.Plan(TableID{Name: "t"}, []Column{{Name: "a$b", Schema: Text}, {Name: "a@b", Schema: Text}}, Selection{Value: []int{0, 1}}, SourceSchema("test"))
	if err == nil || !strings.Contains(err.Error(), "a_b") {
		t.Errorf("got %v", err)
	}
}
