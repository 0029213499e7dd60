package testbed

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
)

var plainBinary, racingBinary shared[string]

// SpoorBinary returns the path of the spoor binary under test. Unless
// SPOOR_TEST_BINARY names one, it is built once per process, with the race
// detector if this process has it.
func SpoorBinary(t T) string {
	t.Helper()
	if info, ok := debug.ReadBuildInfo(); ok && slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"}) {
		return binary(t, &racingBinary, "-race=true")
	}
	return plainSpoorBinary(t)
}

func plainSpoorBinary(t T) string {
	t.Helper()
	return binary(t, &plainBinary, "-race=false")
}

func binary(t T, built *shared[string], flag string) string {
	t.Helper()
	if path := os.Getenv("SPOOR_TEST_BINARY"); path != "" {
		path, err := filepath.Abs(path)
		must(t, err, "find SPOOR_TEST_BINARY")
		return path
	}
	return built.get(t, "the spoor binary", func(t T) string {
		path := filepath.Join(tempDir(t, "binary"), "spoor")
		// The go command links nothing if it finds the same binary in place. So it is given
		// the last one that any package has built.
		last := filepath.Join(cacheDir(t, "binaries"), "spoor"+flag)
		_ = exec.Command("cp", last, path).Run() // there may be none
		run(t, exec.Command("go", "build", "-buildvcs=false", flag, "-o", path, "github.com/spoorcdc/spoor/cmd/spoor"))
		if next := fmt.Sprint(last, os.Getpid()); exec.Command("cp", path, next).Run() == nil {
			must(t, os.Rename(next, last), "keep the binary")
		}
		return path
	})
}
