//go:build large

package dist

import (
	"debug/elf"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

var root, _ = filepath.Abs("../..") // the working folder exists

// run returns the standard output of a program that must succeed.
func run(t *testing.T, dir string, args ...string) string {
	t.Helper()
	var complaints strings.Builder
	cmd := exec.Command(args[0], args[1:]...)
	cmd.Dir, cmd.Stderr = dir, &complaints
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, out, &complaints)
	}
	return string(out)
}

func expectDemo(t *testing.T, binary string) {
	demo := testbed.Launch(t, nil, binary, "demo", "--listen", "127.0.0.1:0")
	demo.AwaitLog(t, `"placed" → "shipped"`)
	demo.Stop(t)
}

func TestTheArchiveRunsItsDemo(t *testing.T) {
	dir := t.TempDir()
	run(t, root, "make", "dist", "DIST="+dir, "VERSION=v1.2.3", "TARGETS="+runtime.GOOS+"/"+runtime.GOARCH)
	name := "spoor_1.2.3_" + runtime.GOOS + "_" + runtime.GOARCH
	testbed.Must(t, testbed.Mentions(run(t, dir, "sh", "-c", "sha256sum -c SHA256SUMS || shasum -a 256 -c SHA256SUMS"), name+".tar.gz: OK"))
	run(t, dir, "tar", "-xzf", name+".tar.gz")
	binary := filepath.Join(dir, name, "spoor")
	if runtime.GOOS == "linux" {
		file, err := elf.Open(binary)
		testbed.Must(t, err)
		defer file.Close()
		if file.Section(".interp") != nil {
			t.Error("the binary is not static")
		}
	}
	_, err := os.Stat(filepath.Join(dir, name, "docs", "moving.md"))
	testbed.Must(t, err)
	expectDemo(t, binary)
}

func TestAnInstallFromAGitURLRunsItsDemo(t *testing.T) {
	clone, bin := t.TempDir(), t.TempDir()
	run(t, clone, "git", "clone", "--quiet", "--depth=1", "file://"+root, ".")
	// With the archive's flags, so that the two share what is compiled.
	run(t, clone, "env", "GOBIN="+bin, "CGO_ENABLED=0", "go", "install", "-trimpath", "./cmd/spoor")
	testbed.Must(t, os.RemoveAll(clone))
	expectDemo(t, filepath.Join(bin, "spoor"))
}
