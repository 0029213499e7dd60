package manual

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	root = os.DirFS("../..")

	fenced     = regexp.MustCompile("(?ms)^```.*?^```")
	code       = regexp.MustCompile("`[^`\n]*`")
	link       = regexp.MustCompile(`\]\(([^)#:]*)(?:#([^)]*))?\)`)
	heading    = regexp.MustCompile(`(?m)^#+ (.*)`)
	notInSlugs = regexp.MustCompile(`[^\w -]`)
	citedTest  = regexp.MustCompile("`(Test\\w+)(?:/([\\w-]+))?`")
)

func read(t *testing.T, name string) string {
	t.Helper()
	text, err := fs.ReadFile(root, name)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

// pages returns the text of each page, without its fenced blocks.
func pages(t *testing.T) map[string]string {
	names, err := fs.Glob(root, "docs/*.md")
	if len(names) == 0 {
		t.Fatalf("there are no pages: %v", err)
	}
	texts := map[string]string{}
	for _, name := range append(names, "README.md") {
		texts[name] = fenced.ReplaceAllString(read(t, name), "")
	}
	return texts
}

// sources joins the files below a folder whose names have one of the endings.
func sources(t *testing.T, folder string, endings ...string) string {
	var all strings.Builder
	err := fs.WalkDir(root, folder, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && entry.Name() == ".git":
			return fs.SkipDir
		case slices.ContainsFunc(endings, func(ending string) bool { return strings.HasSuffix(name, ending) }):
			all.WriteString(read(t, name))
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
	return all.String()
}

func hasAnchor(page, anchor string) bool {
	return slices.ContainsFunc(heading.FindAllStringSubmatch(page, -1), func(m []string) bool {
		return strings.ReplaceAll(notInSlugs.ReplaceAllString(strings.ToLower(m[1]), ""), " ", "-") == anchor
	})
}

func TestLinksResolve(t *testing.T) {
	texts := pages(t)
	for name, text := range texts {
		for _, m := range link.FindAllStringSubmatch(code.ReplaceAllString(text, ""), -1) {
			target := name
			if m[1] != "" {
				target = path.Join(path.Dir(name), m[1])
			}
			if _, err := fs.Stat(root, target); err != nil {
				t.Errorf("%s has a broken link: %v", name, err)
			} else if m[2] != "" && !hasAnchor(texts[target], m[2]) {
				t.Errorf("%s links to #%s, which %s lacks", name, m[2], target)
			}
		}
	}
}

func TestTheIndexListsEveryPage(t *testing.T) {
	texts := pages(t)
	for name := range texts {
		if base := path.Base(name); base != "README.md" && !strings.Contains(texts["docs/README.md"], "("+base+")") {
			t.Errorf("docs/README.md does not list %s", base)
		}
	}
}

func TestCitedTestsExist(t *testing.T) {
	tests := sources(t, ".", "_test.go")
	for name, text := range pages(t) {
		for _, m := range citedTest.FindAllStringSubmatch(text, -1) {
			if !strings.Contains(tests, "func "+m[1]+"(") || m[2] != "" && !strings.Contains(tests, `"`+m[2]+`"`) {
				t.Errorf("%s cites %s, which does not exist", name, m[0])
			}
		}
	}
}

func TestDifferencesAreShown(t *testing.T) {
	declared := sources(t, "compat-tests/cases", ".txtar") + sources(t, "connect/transforms/testdata", ".txt")
	scripts := sources(t, "compat-tests/debezium", "_test.go")
	rows := 0
	for table := range strings.SplitSeq(read(t, "docs/compatibility.md"), "\n\n") {
		if !strings.HasPrefix(table, "| Id |") {
			continue
		}
		for _, row := range strings.Split(strings.TrimSpace(table), "\n")[2:] {
			rows++
			for id := range strings.SplitSeq(strings.Split(row, "|")[1], ",") {
				id = strings.Trim(id, " `")
				if id == "" || !strings.Contains(declared, "differs "+id+" ") && !strings.Contains(scripts, `"`+id+`"`) {
					t.Errorf("no case, vector or test of Debezium has the id %q of %s", id, row)
				}
			}
		}
	}
	if rows == 0 {
		t.Error("docs/compatibility.md has no table of differences")
	}
}
