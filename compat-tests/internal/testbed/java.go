package testbed

import (
	"cmp"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/magiconair/properties"
)

// A JVM says how to run a Java program. The zero value starts quickly and stays
// small, at the cost of top speed.
type JVM struct {
	// Java is the program; by default, java on PATH.
	Java string
	// Flags, if not nil, replace the flags for a quick start.
	Flags []string
	// ClassPath, if set, replaces the jars of Kafka.
	ClassPath string
}

var quickStartFlags = []string{
	"-Xms128m", "-Xmx1g", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData",
	"-XX:+UnlockDiagnosticVMOptions", "-XX:-BytecodeVerificationRemote",
}

// command returns a command that runs one of Kafka's main classes.
func (j JVM) command(t T, class string, args ...string) *exec.Cmd {
	t.Helper()
	flags := j.Flags
	if flags == nil {
		flags = quickStartFlags
	}
	common := []string{"-Dlog4j2.level=INFO", "-Dfile.encoding=UTF-8", "-Duser.timezone=UTC", "-cp", cmp.Or(j.ClassPath, kafkaClassPath(t)), class}
	return exec.Command(cmp.Or(j.Java, "java"), slices.Concat(flags, common, args)...)
}

// writeProperties writes a Java properties file into dir and returns its path.
func writeProperties(t T, dir, name string, values map[string]string) string {
	t.Helper()
	p := properties.NewProperties()
	p.DisableExpansion = true
	for key, value := range values {
		_, _, err := p.Set(key, value)
		must(t, err, "set "+key)
	}
	p.Sort()
	file, err := os.Create(filepath.Join(dir, name))
	must(t, err, "create "+name)
	defer file.Close()
	_, err = p.Write(file, properties.ISO_8859_1)
	must(t, err, "write "+name)
	return file.Name()
}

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
