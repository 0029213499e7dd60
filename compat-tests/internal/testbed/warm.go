package testbed

import (
	"crypto/sha256"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/spoorcdc/spoor/connectors/localserver"
)

// Most packages start a broker, and would each spend seconds on the same work.

// warmed returns a folder that prepare has filled once, for these jars.
func warmed(t T, name string, prepare func(dir string)) string {
	t.Helper()
	sum := sha256.Sum256([]byte(kafkaClassPath(t) + KafkaClusterID + name))
	dir := filepath.Join(cacheDir(t, "kafka"), fmt.Sprintf("%x", sum[:6]))
	must(t, localserver.InstallOnce(dir, func() error {
		if err := os.MkdirAll(dir, 0o755); err != nil {
			return err
		}
		prepare(dir)
		return nil
	}), "prepare "+dir)
	return dir
}

// format gives a broker its data folder, which depends on nothing but the node's id.
func format(t T, propertiesFile, node, data string) {
	t.Helper()
	dir := warmed(t, "node "+node, func(dir string) {
		run(t, JVM{}.command(t, "kafka.tools.StorageTool", "format", "-t", KafkaClusterID, "-c", propertiesFile))
		must(t, os.CopyFS(filepath.Join(dir, "data"), os.DirFS(data)), "keep the formatted folder")
	})
	must(t, os.RemoveAll(data), "clear "+data)
	must(t, os.CopyFS(data, os.DirFS(filepath.Join(dir, "data"))), "copy the formatted folder")
}

var brokerClasses shared[string]

// withBrokerClasses returns the flags with which Java maps a broker's classes from an
// archive. It ignores one that it cannot use.
func withBrokerClasses(t T) []string {
	t.Helper()
	const name = "broker.jsa"
	dir := brokerClasses.get(t, "the broker's classes", func(t T) string {
		return warmed(t, string(run(t, exec.Command("java", "-fullversion"))), func(dir string) {
			flags := append(slices.Clone(quickStartFlags), "-XX:ArchiveClassesAtExit="+filepath.Join(dir, name))
			StartKafka(t, KafkaOptions{JVM: JVM{Flags: flags}}).Brokers[0].Stop(t)
		})
	})
	return append(slices.Clone(quickStartFlags), "-XX:SharedArchiveFile="+filepath.Join(dir, name))
}
