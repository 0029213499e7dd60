package testbed

import (
	"os"
	"os/exec"
	"path"
	"path/filepath"
)

// Samples is the import path of the sample processors' folder.
const Samples = "github.com/spoorcdc/spoor/connect/processors/samples/"

// BuildModules builds packages as WebAssembly processors, each named after its
// folder, and returns an entry for plugin.path.
func BuildModules(t T, packages ...string) string {
	t.Helper()
	dir := tempDir(t, "modules")
	for _, p := range packages {
		cmd := exec.Command("go", "build", "-buildvcs=false", "-buildmode=c-shared", "-o", filepath.Join(dir, path.Base(p)+".wasm"), p)
		cmd.Env = append(os.Environ(), "GOOS=wasip1", "GOARCH=wasm")
		run(t, cmd)
	}
	return dir
}

// BuildProgram builds a main package, and returns the binary's path.
func BuildProgram(t T, pkg string) string {
	t.Helper()
	file := filepath.Join(tempDir(t, "program"), path.Base(pkg))
	run(t, exec.Command("go", "build", "-buildvcs=false", "-o", file, pkg))
	return file
}
