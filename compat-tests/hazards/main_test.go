package hazards

import (
	"maps"
	"sync"
	"testing"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

func TestMain(m *testing.M) { testbed.Suite(m, 10, nil) }

// longSession keeps a worker's tasks running while its broker is away, or the
// machine too busy for heartbeats.
var longSession = map[string]string{"session.timeout.ms": "600000", "rebalance.timeout.ms": "600000"}

func startWorker(t testbed.T, kafka *testbed.Kafka, extra map[string]string) *testbed.Worker {
	t.Helper()
	properties := kafka.SchemalessProperties()
	// On a busy machine a stop that gave up early would cause repeats, which tests count.
	properties["task.shutdown.graceful.timeout.ms"] = "60000"
	maps.Copy(properties, extra)
	return testbed.StartWorker(t, testbed.WorkerOptions{Properties: properties})
}

var (
	sharedWorker = testbed.Shared("the shared worker", func(t testbed.T) *testbed.Worker { return startWorker(t, testbed.SharedKafka(t), longSession) })

	spareKafka = testbed.Shared("the spare broker", func(t testbed.T) *testbed.Kafka {
		return testbed.StartKafka(t, testbed.KafkaOptions{Settings: map[string]string{"auto.create.topics.enable": "false"}})
	})
	spareKafkaInUse sync.Mutex
)

// borrowKafka lends a broker that the test may stop or freeze, and that creates
// no topic unasked. It goes to one test at a time.
func borrowKafka(t *testing.T) *testbed.Kafka {
	t.Helper()
	kafka := spareKafka(t)
	spareKafkaInUse.Lock()
	t.Cleanup(func() {
		defer spareKafkaInUse.Unlock()
		if broker := kafka.Brokers[0]; broker.Running() {
			broker.Thaw(t)
		} else {
			broker.Start(t)
		}
	})
	return kafka
}

// parallel runs a part of a test beside the others.
func parallel(t *testing.T, name string, part func(t *testing.T)) {
	t.Run(name, func(t *testing.T) {
		t.Parallel()
		part(t)
	})
}

// scenario runs a part of a test beside the others, on a new rig.
func scenario(t *testing.T, name string, part func(r *rig)) {
	parallel(t, name, func(t *testing.T) { part(newRig(t, on{})) })
}
