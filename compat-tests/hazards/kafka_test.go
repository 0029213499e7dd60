package hazards

import (
	"encoding/binary"
	"fmt"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

func (r *rig) alterTopic(name, key, value string) {
	r.Helper()
	admin := r.kafka.Admin(r)
	_, err := admin.AlterTopicConfigs(r.Context(), []kadm.AlterConfig{{Name: key, Value: &value}}, name)
	r.Must(err)
	testbed.Eventually(r, func() error {
		described, err := admin.DescribeTopicConfigs(r.Context(), name)
		r.Must(err)
		for _, c := range described[0].Configs {
			if c.Key == key && c.MaybeValue() == value {
				return nil
			}
		}
		return fmt.Errorf("%s of %s is not yet %s", key, name, value)
	})
}

func TestK1OversizeRecord(t *testing.T) {
	t.Parallel()
	const insert = "INSERT INTO wide VALUES (1, 'a'), (2, repeat('x', 2000000)), (3, 'c')"
	const raised = "producer.override.max.request.size=3000000"
	namesTheRow := []string{"table public.wide at ", `key {"id":2}`, "a record of 200", "max.request.size", "max.message.bytes"}
	for _, phase := range []string{"snapshot", "stream"} {
		begin := func(r *rig, settings ...string) {
			r.sql(createWide)
			if phase == "stream" {
				r.start(settings...)
			}
			if r.sql(insert); phase == "snapshot" {
				r.Submit(settings...)
			}
		}
		scenario(t, "fails until both limits are raised, in the "+phase, func(r *rig) {
			begin(r)
			r.Fails(append(namesTheRow, r.topic("wide"))...)
			r.retry(raised)
			r.Fails(namesTheRow...)
			r.alterTopic(r.topic("wide"), "max.message.bytes", "3000000")
			r.retry()
			r.catchUp()
			r.foldsToTable("wide")
		})
		scenario(t, "is skipped and counted, in the "+phase, func(r *rig) {
			begin(r, "errors.tolerance=all", "errors.log.enable=true", "errors.log.include.messages=true")
			r.catchUp()
			op := map[string]string{"snapshot": "r", "stream": "c"}[phase]
			r.expect("wide", op+` {"id":1,"big":"a"}`, op+` {"id":3,"big":"c"}`)
			r.Same("the skipped records", 1.0, r.metric("records_skipped_total"))
			if !r.HasLogged("public.wide", "too large", "xxxxxxxx") {
				r.Error("the log does not show the skipped record")
			}
		})
	}
}

func TestK1SmallRowsReachATopicWithALowLimit(t *testing.T) {
	t.Parallel()
	for _, tolerance := range []string{"none", "all"} {
		scenario(t, "errors.tolerance="+tolerance, func(r *rig) {
			r.kafka.CreateTopic(r, r.topic("item"), 1, "max.message.bytes=10000")
			r.sql(createItem, "INSERT INTO item SELECT i, 0 FROM generate_series(1, 70) i")
			r.start("errors.tolerance=" + tolerance)
			r.sql(strings.Repeat("UPDATE item SET n = n + 1;", 5), "DELETE FROM item WHERE id % 7 = 0")
			r.catchUp()
			r.foldsToTable("item")
			r.Same("the skipped records", 0.0, r.metric("records_skipped_total"))
			distinct := map[string]bool{}
			for _, e := range r.events("item") {
				distinct[e.String()] = true
			}
			r.Same("the number of distinct events", 70*6+2*10, len(distinct))
		})
	}
}

// javaPartition is where Kafka's Java producer puts a key: by MurmurHash2.
func javaPartition(key []byte, partitions uint32) int32 {
	const seed, m = 0x9747b28c, 0x5bd1e995
	h := seed ^ uint32(len(key))
	for ; len(key) >= 4; key = key[4:] {
		k := binary.LittleEndian.Uint32(key) * m
		h = h*m ^ (k^k>>24)*m
	}
	if len(key) > 0 {
		var tail [4]byte
		copy(tail[:], key)
		h = (h ^ binary.LittleEndian.Uint32(tail[:])) * m
	}
	h = (h ^ h>>13) * m
	return int32((h ^ h>>15) & 0x7fffffff % partitions)
}

func TestK5KeysKeepTheirBytesAndPartitions(t *testing.T) {
	t.Parallel()
	for id, recorded := range map[int]int32{1: 1, 2: 4, 3: 1, 4: 2, 6: 1} {
		if got := javaPartition(fmt.Appendf(nil, `{"id":%d}`, id), 5); got != recorded {
			t.Fatalf("the test puts key %d in partition %d, and Connect put it in %d", id, got, recorded)
		}
	}
	r := newRig(t, on{})
	r.sql(`CREATE TABLE item (code text, f float8, PRIMARY KEY (f, code))`,
		`INSERT INTO item SELECT E'<a>&\u2028é\t' || repeat('x', i), 1e10 FROM generate_series(1, 40) i`)
	r.start("topic.creation.default.partitions=7", "topic.creation.default.replication.factor=1", "key.converter=org.apache.kafka.connect.json.JsonConverter")
	r.sql("DELETE FROM item")
	want, got := map[string]int{}, map[string]int{}
	for i := 1; i <= 40; i++ {
		key := `{"schema":{"type":"struct","fields":[{"type":"double","optional":false,"field":"f"},{"type":"string","optional":false,"field":"code"}],` +
			`"optional":false,"name":"` + r.topic("item") + `.Key"},"payload":{"f":1.0E10,"code":"<a>&` + "\u2028" + `é\t` + strings.Repeat("x", i) + `"}}`
		want[fmt.Sprint(javaPartition([]byte(key), 7), key)] = 3
	}
	for _, record := range r.kafka.AwaitRecords(t, r.topic("item"), 3*40) {
		got[fmt.Sprint(record.Partition, string(record.Key))]++
	}
	r.Same("the records of each partition and key", want, got)
}

func TestK6OffsetWaitsForTheSlowestPartition(t *testing.T) {
	t.Parallel()
	kafka := testbed.StartKafka(t, testbed.KafkaOptions{Brokers: 3})
	r := newRig(t, on{kafka: kafka, worker: startWorker(t, kafka, nil)})
	// Key 2 belongs in the partition that only the third broker has, and key 1 does not.
	topic := kmsg.NewCreateTopicsRequestTopic()
	topic.Topic, topic.NumPartitions, topic.ReplicationFactor = r.topic("item"), -1, -1
	topic.Configs = []kmsg.CreateTopicsRequestTopicConfig{{Name: "min.insync.replicas", Value: kmsg.StringPtr("1")}}
	for partition, broker := range []int32{1, 1, 1, 1, 3} {
		topic.ReplicaAssignment = append(topic.ReplicaAssignment, kmsg.CreateTopicsRequestTopicReplicaAssignment{Partition: int32(partition), Replicas: []int32{broker}})
	}
	request := kmsg.NewPtrCreateTopicsRequest()
	request.Topics = append(request.Topics, topic)
	created, err := request.RequestWith(t.Context(), kafka.Client(t))
	r.Must(err)
	r.Must(kerr.ErrorForCode(created.Topics[0].ErrorCode))
	r.sql(createItem, "CREATE TABLE other (id int PRIMARY KEY)", "INSERT INTO item VALUES (1, 1)")
	r.start()
	r.catchUp()

	kafka.Brokers[2].Stop(t)
	r.sql("UPDATE item SET id = 2")
	stalled := r.logEnd()
	r.sql("INSERT INTO other VALUES (1)")
	r.awaitCount("other", 1)
	r.Waits(kafkaStalled, r.topic("item"))
	if stored, confirmed := r.stored(), r.confirmed(); max(stored, confirmed) >= stalled {
		t.Fatalf("the offset (%d) or the slot (%d) has passed a change of key whose last record Kafka does not have", stored, confirmed)
	}
	r.Worker.Kill(t)
	kafka.Brokers[2].Start(t)
	r.Worker.Start(t)
	r.catchUp()
	r.foldsToTable("item")
	r.foldsToTable("other")
}

func TestK11MissingAndCollidingTopics(t *testing.T) {
	t.Parallel()
	parallel(t, "missing", func(t *testing.T) {
		r := newFragileRig(t, longSession)
		heartbeats := "__debezium-heartbeat." + r.name
		r.sql(createItem)
		r.Submit("heartbeat.interval.ms=100", "errors.tolerance=all", "topic.creation.default.partitions", "topic.creation.default.replication.factor")
		r.Fails(heartbeats, "topic.creation.default.partitions")
		r.retry("topic.creation.default.partitions=1", "topic.creation.default.replication.factor=1")
		r.kafka.AwaitRecords(t, heartbeats, 1)
	})
	scenario(t, "impossible to create", func(r *rig) {
		r.sql(createItem, "INSERT INTO item VALUES (1, 1)")
		r.Submit("topic.creation.default.partitions=1", "topic.creation.default.replication.factor=1",
			"topic.creation.groups=safe", "topic.creation.safe.include=.*item", "topic.creation.safe.replication.factor=3")
		r.Fails(r.topic("item"), "replication factor")
	})
	scenario(t, "deleted while in use", func(r *rig) {
		r.sql(createItem, "INSERT INTO item VALUES (1, 1)")
		r.start()
		r.catchUp()
		r.kafka.DeleteTopic(r, r.topic("item"))
		r.sql("INSERT INTO item VALUES (2, 2)")
		r.expect("item", `c {"id":2,"n":2}`)
	})
	scenario(t, "two tables with one topic", func(r *rig) {
		r.sql(`CREATE TABLE "a$b" (id int PRIMARY KEY); CREATE TABLE "a@b" (id int PRIMARY KEY)`)
		r.start()
		r.Logs("WARN", "share a topic", "public.a$b", "public.a@b", r.topic("a_b"))
	})
	scenario(t, "no key for a compacted topic", func(r *rig) {
		r.kafka.CreateTopic(r, r.topic("keyless"), 1, "cleanup.policy=compact")
		r.sql("CREATE TABLE keyless (n int); ALTER TABLE keyless REPLICA IDENTITY FULL; INSERT INTO keyless VALUES (1)")
		r.Submit()
		r.Fails("table public.keyless", "no key", "message.key.columns")
		r.retry("message.key.columns=public.keyless:n")
		r.expect("keyless", `r {"n":1}`)
	})
}
