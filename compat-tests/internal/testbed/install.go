package testbed

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
)

//go:embed jars/*.xml
var poms embed.FS

const copyDependencies = "org.apache.maven.plugins:maven-dependency-plugin:2.8:copy-dependencies"

// kafkaClassPath returns the class path of the broker, its tools and Connect.
func kafkaClassPath(t T) string {
	t.Helper()
	return filepath.Join(installJars(t, "kafka"), "kafka", "*")
}

// debeziumPluginPath returns Connect's plugin.path.
func debeziumPluginPath(t T) string {
	t.Helper()
	return installJars(t, "debezium", "-DexcludeGroupIds=org.apache.kafka,org.slf4j,org.eclipse.jetty,org.glassfish,jakarta")
}

// installJars returns a folder whose only subfolder, name, holds the jars that
// jars/name.xml lists. A change to that file gives a new folder.
func installJars(t T, name string, mavenArgs ...string) string {
	t.Helper()
	pom, err := poms.ReadFile("jars/" + name + ".xml")
	must(t, err, "read the list of jars")
	cache, err := os.UserCacheDir()
	must(t, err, "find the cache folder")
	sum := sha256.Sum256(pom)
	dir := filepath.Join(cache, "spoor", "jars", fmt.Sprintf("%s-%x", name, sum[:4]))

	installOnce(t, dir, func() {
		pomFile := filepath.Join(tempDir(t, "maven"), "pom.xml")
		must(t, os.WriteFile(pomFile, pom, 0o600), "write the pom")
		args := []string{"-q", "-B", "-U", "-f", pomFile, copyDependencies, "-DincludeScope=runtime", "-DoutputDirectory=" + filepath.Join(dir, name)}
		// A download that breaks off is taken up where it was.
		maven := func() *exec.Cmd { return exec.Command("mvn", append(args, mavenArgs...)...) }
		for range 2 {
			if maven().Run() == nil {
				return
			}
		}
		run(t, maven())
	})
	return dir
}

// installConda creates an environment of conda-forge packages in dir.
func installConda(t T, dir string, packages ...string) {
	t.Helper()
	installOnce(t, dir, func() {
		// Copies, because links into the caller's own package cache may be out of reach of the server's user.
		args := []string{"create", "-q", "-y", "--always-copy", "-p", dir, "--override-channels", "-c", "conda-forge"}
		run(t, exec.Command("micromamba", append(args, packages...)...))
	})
}

// installOnce calls install to fill dir, unless an earlier call in any process
// has finished doing so. What an interrupted one left is removed first.
func installOnce(t T, dir string, install func()) {
	t.Helper()
	finished := filepath.Join(dir, ".installed")
	if exists(finished) {
		return
	}
	must(t, os.MkdirAll(filepath.Dir(dir), 0o755), "make the cache folder")
	lock, err := os.Create(filepath.Join(filepath.Dir(dir), ".lock"))
	must(t, err, "open the cache's lock")
	defer lock.Close()
	must(t, syscall.Flock(int(lock.Fd()), syscall.LOCK_EX), "lock the cache")
	if exists(finished) {
		return
	}
	t.Logf("installing %s", dir)
	must(t, os.RemoveAll(dir), "clear an unfinished installation")
	install()
	must(t, os.WriteFile(finished, nil, 0o644), "finish the installation")
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

func run(t T, cmd *exec.Cmd) []byte {
	t.Helper()
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s\ndocs/testing.md lists what the tests need", cmd, err, out)
	}
	return out
}
