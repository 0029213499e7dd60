package jaas

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

func TestParse(t *testing.T) {
	want := []Module{{"a.B", map[string]string{"user": "me", "password": `p"w\ //;=`}}}
	for _, text := range []string{
		`a.B required user="me" password="p\"w\\ //;=";`,
		"a.B REQUIRED\r\n\tuser = me // who\r\n /* and\nhow */ password='p\"w\\\\ //;='",
		"a.B optional \\\n user=\"\\155\\e\" password=\"p\\42w\\134 //;=\" ; ",
	} {
		if got, err := Parse(text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s gives %v, %v", text, got, err)
		}
	}
	for text, want := range map[string]string{
		`a.B password="s3cret";`:            "required, requisite, sufficient or optional in line 1 at column 5",
		"a.B required\n password=\"s3cret;": "closing quote of the text in line 2 at column 11",
		`a.B required password="s3"s3cret;`: "= after an option's name",
		`a.B required password=;s3cret`:     "an option's value",
		`a.B required; } s3cret`:            "a login module",
	} {
		if _, err := Parse(text); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "s3") {
			t.Errorf("%s gives %v, want %s", text, err, want)
		}
	}
}

func TestWhatIsWrittenIsReadBack(t *testing.T) {
	bare := rapid.StringMatching(`[a-zA-Z_$][a-zA-Z0-9_.$-]{0,12}`)
	rapid.Check(t, func(t *rapid.T) {
		gap := func() string {
			return rapid.SampledFrom([]string{" ", "\r\n\t", " /* ; \" */ ", " // } '\n"}).Draw(t, "gap")
		}
		want := Module{bare.Draw(t, "class"), map[string]string{}}
		text := gap() + want.Class + gap() + "required"
		for range rapid.IntRange(0, 4).Draw(t, "options") {
			key, value, quote := bare.Draw(t, "key"), rapid.String().Draw(t, "value"), rapid.SampledFrom([]string{`"`, "'"}).Draw(t, "quote")
			escaped := strings.NewReplacer(`\`, `\\`, quote, `\`+quote, "\n", `\n`, "\x00", `\000`).Replace(value)
			text += gap() + key + "=" + quote + escaped + quote
			want.Options[key] = value
		}
		modules, err := Parse(text + ";")
		entries, fileErr := parseFile(fmt.Sprintf("\uFEFFOther { };%sMine {%s;%s};", gap(), text, gap()))
		if err != nil || fileErr != nil || !reflect.DeepEqual(modules, []Module{want}) || !reflect.DeepEqual(entries["Mine"], modules) {
			t.Fatalf("%s gives %v, %v, and in a file %v, %v", text, modules, err, entries, fileErr)
		}
	})
}

func TestNoTextPanicsOrIsQuoted(t *testing.T) {
	pieces := rapid.SampledFrom([]string{"s3cret", "required", " ", "=", ";", "{", "}", `"`, "'", `\`, "7", "//", "/*", "*/", "\n", "\xff"})
	rapid.Check(t, func(t *rapid.T) {
		text := strings.Join(rapid.SliceOf(pieces).Draw(t, "text"), "")
		_, err := Parse(text)
		if _, fileErr := parseFile(text); strings.Contains(fmt.Sprint(err, fileErr), "s3cret") {
			t.Fatal(err, fileErr)
		}
	})
}

func TestEntry(t *testing.T) {
	file := filepath.Join(t.TempDir(), "with space.conf")
	if err := os.WriteFile(file, []byte(`Mine { a.B required file="${base}/users" other="${unset}"; };`), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("JAVA_TOOL_OPTIONS", "-Dbase=/overruled")
	t.Setenv("KAFKA_OPTS", `-Xmx1g -Dbase=/etc -D`+FileProperty+`=="`+file+`"`)
	if m, err := Entry("Mine"); err != nil || m.Name() != "B" || m.Options["file"] != "/etc/users" || m.Options["other"] != "${unset}" {
		t.Errorf("got %v, %v", m, err)
	}
	if _, err := Entry("Other"); err == nil || !strings.Contains(err.Error(), "needs an entry Other") {
		t.Errorf("got %v", err)
	}
}

// FuzzParse writes what it has read, and reads that again.
func FuzzParse(f *testing.F) {
	f.Add(`a.B required user="me" password='p\42w\\ //;='; C optional x=1 /* c */ // d`)
	f.Add("\uFEFFKafkaClient { a.B sufficient \\\n k=v; };\nOther {}")
	quote := func(s string) string { return `"` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(s) + `"` }
	f.Fuzz(func(t *testing.T, text string) {
		entries, fileErr := parseFile(text)
		modules, err := Parse(text)
		for _, err := range []error{err, fileErr} {
			if err != nil && !placeOnly.MatchString(err.Error()) {
				t.Fatalf("an error says more than where it is: %v", err)
			}
		}
		if fileErr != nil {
			clear(entries)
		}
		if err == nil {
			entries[text] = modules
		}
		for _, want := range entries {
			var written strings.Builder
			for _, m := range want {
				written.WriteString(quote(m.Class) + " required")
				for key, value := range m.Options {
					written.WriteString(" " + quote(key) + "=" + quote(value))
				}
				written.WriteString(";")
			}
			if got, err := Parse(written.String()); err != nil || !reflect.DeepEqual(got, want) {
				t.Fatalf("%q reads back as %q, %v", want, got, err)
			}
		}
	})
}

var placeOnly = regexp.MustCompile(`^expected [a-z ,'=;{}]+ in line \d+ at column \d+$`)
