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
	RunJavaWith(t, "debezium", source, args...)
}

// RunJavaWith is [RunJava] with the jars of another pom in place of Debezium's.
func RunJavaWith(t T, pom, source string, args ...string) {
	t.Helper()
	classPath := kafkaClassPath(t) + string(os.PathListSeparator) + filepath.Join(debeziumPlugin(t, pom), pom, "*")
	flags := []string{"-Dfile.encoding=UTF-8", "-Duser.timezone=UTC", "-Duser.language=en", "-Duser.country=US", "-cp", classPath, source}
	run(t, exec.Command("java", slices.Concat(quickStartFlags, flags, args)...))
}
