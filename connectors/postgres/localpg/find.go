package localpg

import (
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spoorcdc/spoor/connectors/localserver"
)

// systemFolders are where Debian, RHEL, Alpine, Homebrew and Postgres.app keep
// the server's programs. None of them is on PATH by default.
var systemFolders = []string{
	"/usr/lib/postgresql/*/bin",
	"/usr/pgsql-*/bin",
	"/usr/libexec/postgresql*",
	"/usr/local/pgsql/bin",
	"/opt/homebrew/opt/postgresql*/bin",
	"/usr/local/opt/postgresql*/bin",
	"/Applications/Postgres.app/Contents/Versions/*/bin",
}

// Find returns the folder that holds the programs of a PostgreSQL server of the
// given major version, such as "18", or of any version if major is empty. It
// looks on PATH, asks pg_config, and then tries the folders of the usual
// packages and those under [CacheDir].
func Find(major string) (string, error) {
	for _, dir := range candidates() {
		if isServer(dir) && (major == "" || majorVersion(dir) == major) {
			return dir, nil
		}
	}
	if major != "" {
		return "", fmt.Errorf("no PostgreSQL %s server is installed", major)
	}
	return "", errors.New("no PostgreSQL server is installed: install your system's postgresql package, or put initdb and postgres on PATH")
}

// CacheDir returns the folder for copies of PostgreSQL that belong to no system
// package. [Find] looks for programs in its */bin.
func CacheDir() string { return localserver.CacheDir("postgres") }

func candidates() []string {
	var dirs []string
	if initdb, err := exec.LookPath("initdb"); err == nil {
		if initdb, err = filepath.EvalSymlinks(initdb); err == nil {
			dirs = append(dirs, filepath.Dir(initdb))
		}
	}
	if out, err := exec.Command("pg_config", "--bindir").Output(); err == nil {
		dirs = append(dirs, strings.TrimSpace(string(out)))
	}
	for _, pattern := range slices.Concat(systemFolders, []string{filepath.Join(CacheDir(), "*", "bin")}) {
		matches, _ := filepath.Glob(pattern) // a malformed pattern matches nothing
		slices.Reverse(matches)              // newest first
		dirs = append(dirs, matches...)
	}
	return dirs
}

// isServer tells a server's folder from that of a client-only package, which
// may have initdb and pg_config too.
func isServer(dir string) bool {
	for _, program := range []string{"initdb", "pg_ctl", "postgres"} {
		if _, err := exec.LookPath(filepath.Join(dir, program)); err != nil {
			return false
		}
	}
	return true
}

var firstNumber = regexp.MustCompile(`\d+`)

func majorVersion(dir string) string {
	out, err := exec.Command(filepath.Join(dir, "postgres"), "--version").Output()
	if err != nil {
		return ""
	}
	return string(firstNumber.Find(out))
}
