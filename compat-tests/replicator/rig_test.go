//go:build large

package replicator

import (
	"context"
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

const plainLogin = "org.apache.kafka.common.security.plain.PlainLoginModule required"

func TestMain(m *testing.M) { testbed.Main(m) }

// A side is a cluster, and a worker that writes to it.
type side struct {
	*testbed.Kafka
	worker *testbed.Worker
}

// A rig copies from one side to the other. Its topics' names begin with name.
type rig struct {
	*testbed.Connector
	t        *testing.T
	name     string
	from, to side
}

func TestReplicator(t *testing.T) {
	var loginPort int
	east := side{Kafka: testbed.StartKafka(t, testbed.KafkaOptions{
		Detours: []testbed.Detour{func(port int) int { loginPort = port; return port }},
		Settings: map[string]string{
			"log.cleaner.backoff.ms":                       "200",
			"listener.security.protocol.map":               "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,DETOUR0:SASL_PLAINTEXT",
			"sasl.enabled.mechanisms":                      "PLAIN",
			"listener.name.detour0.plain.sasl.jaas.config": plainLogin + ` user_copier="right";`,
		},
	})}
	west := side{Kafka: testbed.SharedKafka(t)}
	properties := west.WorkerProperties()
	properties["exactly.once.source.support"] = "enabled"
	west.worker = testbed.StartWorker(t, testbed.WorkerOptions{Properties: properties})
	east.worker = testbed.StartWorker(t, testbed.WorkerOptions{Properties: east.WorkerProperties()})
	for name, test := range map[string]func(*rig){
		"exactly once":  keepsEverything,
		"at least once": func(r *rig) { keepsEverything(newRig(r.t, r.to, r.from)) },
		"login":         func(r *rig) { logsIn(r, loginPort) },
		"appending":     appendsOnlyIfTold,
		"new topics":    noticesWhatIsNew,
		"compaction":    compactionIsNoGap,
		"retention":     retentionIsAnError,
		"made anew":     aNewTopicIsAnError,
		"circles":       refusesCircles,
		"schemas":       copiesSchemas,
		"binary keys":   doesNotGuessAtKeys,
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(newRig(t, east, west))
		})
	}
}

func newRig(t *testing.T, from, to side) *rig {
	name := testbed.UniqueName("copy")
	return &rig{t: t, name: name, from: from, to: to, Connector: to.worker.NewConnector(t, name, map[string]string{
		"connector.class": "Replicator", "source.cluster.bootstrap.servers": from.BootstrapServers(), "topics": name, "topic.poll.interval.ms": "300",
	})}
}

func (r *rig) must(err error) {
	r.t.Helper()
	if err != nil {
		r.t.Fatal(err)
	}
}

func (r *rig) create(topic string, partitions int32, configs ...string) {
	r.t.Helper()
	settings := map[string]*string{}
	for pair := range slices.Chunk(configs, 2) {
		settings[pair[0]] = kadm.StringPtr(pair[1])
	}
	testbed.Eventually(r.t, func() error { // a deletion takes a while
		_, err := r.from.Admin(r.t).CreateTopic(context.Background(), partitions, 1, settings, topic)
		return err
	})
}

func (r *rig) producer(opts ...kgo.Opt) *kgo.Client {
	return r.from.Client(r.t, append(opts, kgo.DefaultProduceTopic(r.name), kgo.RecordPartitioner(kgo.ManualPartitioner()))...)
}

func (r *rig) write(records ...*kgo.Record) {
	r.t.Helper()
	r.must(r.producer().ProduceSync(context.Background(), records...).FirstErr())
}

func text(key, value string) *kgo.Record { return kgo.KeyStringRecord(key, value) }

// contents tells null from empty, and leaves out the offsets, which a copy does not keep.
func contents(records []*kgo.Record) (lines []string) {
	for _, r := range records {
		lines = append(lines, fmt.Sprintf("%d at %d: %#v %#v %#v", r.Partition, r.Timestamp.UnixMilli(), r.Key, r.Value, append([]kgo.RecordHeader{}, r.Headers...)))
	}
	return lines
}

func (r *rig) awaitRecords(topic string, want []*kgo.Record) {
	r.t.Helper()
	if len(want) == 0 {
		r.t.Fatalf("nothing is expected in %s", topic)
	}
	r.Await(func() error {
		if diff := cmp.Diff(contents(want), contents(r.to.Read(r.t, topic))); diff != "" {
			return fmt.Errorf("topic %s (-want +got):\n%.3000s", topic, diff)
		}
		return nil
	})
}

func (r *rig) awaitCopy(from, to string) {
	r.t.Helper()
	r.awaitRecords(to, r.from.Read(r.t, from))
}
