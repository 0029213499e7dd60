package testbed

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"

	"github.com/spoorcdc/spoor/connectors/localserver"
)

//go:embed jars/*.xml
var poms embed.FS

const copyDependencies = "org.apache.maven.plugins:maven-dependency-plugin:2.8:copy-dependencies"

// kafkaClassPath returns the class path of the broker, its tools and Connect.
func kafkaClassPath(t T) string {
	t.Helper()
	return filepath.Join(installJars(t, "kafka"), "kafka", "*")
}

// debeziumPlugin returns the entry in Connect's plugin.path for one connector.
func debeziumPlugin(t T, name string) string {
	t.Helper()
	return installJars(t, name, "-DexcludeGroupIds=org.apache.kafka,org.slf4j,org.eclipse.jetty,org.glassfish,jakarta")
}

func cacheDir(t T, name string) string {
	t.Helper()
	cache, err := os.UserCacheDir()
	must(t, err, "find the cache folder")
	dir := filepath.Join(cache, "spoor", name)
	must(t, os.MkdirAll(dir, 0o755), "create "+dir)
	return dir
}

// installJars returns a folder whose only subfolder, name, holds the jars that
// jars/name.xml lists. A change to that file gives a new folder.
func installJars(t T, name string, mavenArgs ...string) string {
	t.Helper()
	pom, err := poms.ReadFile("jars/" + name + ".xml")
	must(t, err, "read the list of jars")
	sum := sha256.Sum256(pom)
	dir := filepath.Join(cacheDir(t, "jars"), fmt.Sprintf("%s-%x", name, sum[:4]))

	err = localserver.InstallOnce(dir, func() error {
		t.Logf("installing %s", dir)
		pomFile := filepath.Join(tempDir(t, "maven"), "pom.xml")
		must(t, os.WriteFile(pomFile, pom, 0o600), "write the pom")
		args := []string{"-q", "-B", "-U", "-f", pomFile, copyDependencies, "-DincludeScope=runtime", "-DoutputDirectory=" + filepath.Join(dir, name)}
		// A download that breaks off is taken up where it was.
		maven := func() *exec.Cmd { return exec.Command("mvn", append(args, mavenArgs...)...) }
		for range 2 {
			if maven().Run() == nil {
				return nil
			}
		}
		run(t, maven())
		return nil
	})
	must(t, err, "install "+dir)
	return dir
}

func run(t T, cmd *exec.Cmd) []byte {
	t.Helper()
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s\ndocs/testing.md lists what the tests need", cmd, err, out)
	}
	return out
}

// MirrorMakerClassPath holds MirrorMaker 2 and a Connect of its version, since it runs on no other.
func MirrorMakerClassPath(t T) string {
	t.Helper()
	return filepath.Join(installJars(t, "mirror"), "mirror", "*")
}
