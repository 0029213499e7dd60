package secrets

import (
	"bytes"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestProviders(t *testing.T) {
	root := t.TempDir()
	dir := filepath.Join(root, "allowed")
	t.Setenv("SPOOR_SECRET", "from-env")
	t.Setenv("OTHER_SECRET", "hidden")
	if err := errors.Join(
		os.Mkdir(dir, 0o700),
		os.WriteFile(filepath.Join(dir, "db.properties"), []byte("password=from-file\n"), 0o600),
		os.WriteFile(filepath.Join(dir, "token"), []byte("from-directory"), 0o600),
		os.WriteFile(filepath.Join(root, "allowed-not"), []byte("password=hidden"), 0o600),
		os.Symlink(filepath.Join(root, "allowed-not"), filepath.Join(dir, "link")),
	); err != nil {
		t.Fatal(err)
	}
	providers, err := NewProviders(map[string]string{
		"config.providers":         "f,d,e",
		"config.providers.f.class": fileClass, "config.providers.f.param.allowed.paths": dir,
		"config.providers.d.class": directoryClass, "config.providers.d.param.allowed.paths": dir,
		"config.providers.e.class": envClass, "config.providers.e.param.allowlist.pattern": "SPOOR_.*",
	})
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct{ written, want, problem string }{
		{written: "${f:DIR/db.properties:password}", want: "from-file"},
		{written: "a${d:DIR:token}b${e:SPOOR_SECRET}", want: "afrom-directorybfrom-env"},
		{written: "${topic}-${other:x}", want: "${topic}-${other:x}"},
		{written: "${f:DIR/db.properties:user}", problem: `has no key "user"`},
		{written: "${f:DIR/../allowed-not:password}", problem: "allowed.paths"},
		{written: "${f:DIR:password}", problem: "not a regular file"},
		{written: "${d:DIR:link}", problem: "allowed.paths"},
		{written: "${d:DIR:../allowed-not}", problem: "write it as"},
		{written: "${e:OTHER_SECRET}", problem: "allowlist.pattern"},
		{written: "${e:SPOOR_UNSET}", problem: "has no variable SPOOR_UNSET"},
	} {
		got, problems := providers.NewScope().Resolve(map[string]string{"k": strings.ReplaceAll(c.written, "DIR", dir)})
		if c.problem == "" && (got["k"] != c.want || len(problems) > 0) ||
			c.problem != "" && (len(problems) != 1 || !strings.Contains(problems[0].Message, c.problem) || strings.Contains(got["k"], "hidden")) {
			t.Errorf("%s gave %q, %v", c.written, got["k"], problems)
		}
	}
}

func TestBadProvidersAreNamed(t *testing.T) {
	for want, props := range map[string]map[string]string{
		"set config.providers.v.class": {"config.providers": "v"},
		"com.example.Vault":            {"config.providers": "v", "config.providers.v.class": "com.example.Vault"},
		"not an absolute path":         {"config.providers": "v", "config.providers.v.class": fileClass, "config.providers.v.param.allowed.paths": "secrets"},
	} {
		if _, err := NewProviders(props); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestSecretsAreHiddenAgain(t *testing.T) {
	values := map[string]string{"password": `p"w!`, "port": "54", "stem": "shop"}
	scope := Providers{"m": func(_, key string) (string, error) { return values[key], nil }}.NewScope()
	scope.Resolve(map[string]string{"a": "${m:password}", "b": "${m:port}", "c": "${m:stem}2"})
	const text = `user:p"w!@host:54 "p\"w!" 1543 shop2 shopping`
	const want = `user:${m:password}@host:${m:port} "${m:password}" 1543 ${m:stem}2 shopping`
	if got := scope.Redact(text); got != want {
		t.Errorf("got %s", got)
	}
	var out bytes.Buffer
	scope.Logger(slog.New(slog.NewJSONHandler(&out, nil))).With("a", `p"w!`).
		Info(`p"w!`, "error", errors.New(`p"w! is bad`), slog.Group("g", "b", `p"w!`))
	if got := out.String(); strings.Count(got, "${m:password}") != 4 || strings.Contains(got, "w!") {
		t.Errorf("logged %s", got)
	}
}
