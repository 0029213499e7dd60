package mysqlhazards

import (
	"maps"
	"sync"
	"testing"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
	"github.com/spoorcdc/spoor/connectors/mysql/localmysql"
)

var (
	kafka        *testbed.Kafka
	sharedWorker *testbed.Worker

	// spare differs from the shared servers: it has no gtid_mode, folds the names of
	// tables, and has a certificate that can be verified.
	spare      *testbed.MySQL
	spareInUse sync.Mutex
)

func TestMain(m *testing.M) {
	testbed.Suite(m, 10, func(t testbed.T) {
		kafka = testbed.SharedKafka(t)
		spare = testbed.StartMySQL(t, testbed.MySQLOptions{TLS: true, Settings: map[string]string{"lower_case_table_names": "1"}})
		sharedWorker = testbed.StartWorker(t, workerOptions(longSession))
	})
}

// longSession keeps a worker's tasks running while the machine is too busy for heartbeats.
var longSession = map[string]string{"session.timeout.ms": "600000", "rebalance.timeout.ms": "600000"}

func workerOptions(extra map[string]string) testbed.WorkerOptions {
	properties := kafka.SchemalessProperties()
	properties["offset.flush.interval.ms"] = "500"
	// On a busy machine a stop that gave up early would cause repeats, which tests count.
	properties["task.shutdown.graceful.timeout.ms"] = "60000"
	properties["config.providers"], properties["config.providers.dir.class"] = "dir", "org.apache.kafka.common.config.provider.DirectoryConfigProvider"
	maps.Copy(properties, extra)
	return testbed.WorkerOptions{Properties: properties}
}

// mysqlVersion is the version under test, unless that is MariaDB.
func mysqlVersion() localmysql.Version {
	if version := localmysql.DefaultVersion(); version != localmysql.MariaDB {
		return version
	}
	return localmysql.MySQL84
}

func sharedMySQL(t *testing.T) *testbed.MySQL { return testbed.SharedMySQLOf(t, mysqlVersion(), true) }

func sharedMariaDB(t *testing.T) *testbed.MySQL {
	return testbed.SharedMySQLOf(t, localmysql.MariaDB, true)
}

// borrowSpare lends a server to one test at a time, which may purge its binlog or
// hold up its locks.
func borrowSpare(t *testing.T) *testbed.MySQL {
	spareInUse.Lock()
	t.Cleanup(spareInUse.Unlock)
	return spare
}

// on runs a test beside the others, with a new rig on a server.
func on(t *testing.T, server func(*testing.T) *testbed.MySQL, test func(*rig)) {
	t.Parallel()
	test(newRig(t, server(t), sharedWorker))
}

func onBoth(t *testing.T, test func(*rig)) {
	t.Parallel()
	t.Run("MySQL", func(t *testing.T) { on(t, sharedMySQL, test) })
	t.Run("MariaDB", func(t *testing.T) { on(t, sharedMariaDB, test) })
}
