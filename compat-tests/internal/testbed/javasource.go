package testbed

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
)

// RunJava runs a program of one source file, with Connect's and Debezium's
// classes at hand.
func RunJava(t T, source string, args ...string) {
	t.Helper()
	classPath := kafkaClassPath(t) + string(os.PathListSeparator) + filepath.Join(debeziumPlugin(t, "debezium"), "debezium", "*")
	flags := []string{"-Dfile.encoding=UTF-8", "-Duser.timezone=UTC", "-Duser.language=en", "-Duser.country=US", "-cp", classPath, source}
	run(t, exec.Command("java", slices.Concat(quickStartFlags, flags, args)...))
}
