package hazards

import (
	"flag"
	"maps"
	"sync"
	"testing"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

// wholeRun owns the servers that tests share.
var wholeRun testbed.T

func TestMain(m *testing.M) {
	// The tests mostly wait, so more of them than cores can run. A flag still prevails.
	_ = flag.Set("test.parallel", "10") // the flag exists, and the value is valid
	testbed.Program(func(t testbed.T) {
		if wholeRun = t; m.Run() != 0 {
			t.Errorf("some tests failed")
		}
	})
}

// lasting reports to a test, but leaves cleaning up to the end of the run.
type lasting struct{ *testing.T }

func (lasting) Cleanup(f func()) { wholeRun.Cleanup(f) }

// once makes a server for the first test that asks, and gives it to all.
func once[V any](start func(testbed.T) *V) func(*testing.T) *V {
	var first sync.Once
	var server *V
	return func(t *testing.T) *V {
		t.Helper()
		if first.Do(func() { server = start(lasting{t}) }); server == nil {
			t.Fatal("a shared server is missing: see the first test that failed")
		}
		return server
	}
}

// longSession keeps a worker's tasks running while its broker is away, or the
// machine too busy for heartbeats.
var longSession = map[string]string{"session.timeout.ms": "600000", "rebalance.timeout.ms": "600000"}

func startWorker(t testbed.T, kafka *testbed.Kafka, extra map[string]string) *testbed.Worker {
	t.Helper()
	properties := kafka.WorkerProperties()
	properties["key.converter.schemas.enable"], properties["value.converter.schemas.enable"] = "false", "false"
	// On a busy machine a stop that gave up early would cause repeats, which tests count.
	properties["task.shutdown.graceful.timeout.ms"] = "60000"
	maps.Copy(properties, extra)
	return testbed.StartWorker(t, testbed.WorkerOptions{Properties: properties})
}

var (
	sharedWorker = once(func(t testbed.T) *testbed.Worker { return startWorker(t, testbed.SharedKafka(t), longSession) })

	spareKafka = once(func(t testbed.T) *testbed.Kafka {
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
