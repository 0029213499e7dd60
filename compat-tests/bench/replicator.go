package main

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"os"
	"slices"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

const mirrorArm = "mirrormaker"

// A copyist is an arm that copies the source's topic, under its own name.
type copyist struct {
	arm
	worker *testbed.Worker
	topic  string
}

// replicator sets the replicator against MirrorMaker 2, which runs in Debezium's place.
func (b *bench) replicator(t testbed.T, w workload) {
	source := testbed.StartKafka(t, testbed.KafkaOptions{JVM: testbed.JVM{Java: b.java, Flags: []string{"-Xmx1g"}}})
	defer source.Brokers[0].Stop(t)
	const topic = "orders"
	_, err := source.Admin(t).CreateTopic(context.Background(), 1, 1, nil, topic)
	must(t, err, "create topic "+topic)
	producer := source.Client(t, kgo.DefaultProduceTopic(topic), kgo.ProducerBatchCompression(kgo.Lz4Compression()), kgo.ProducerBatchMaxBytes(256<<10))
	fillSource(t, producer, backlog{first: 0, rows: 1})

	var copyists []*copyist
	for _, a := range b.arms {
		if !a.delayOnly {
			copyists = append(copyists, b.startCopyist(t, a, source, topic))
		}
	}
	results := map[string][]result{}
	for round := range b.runs + 1 {
		rows := backlog{first: 1 + int64(round)*w.rows, rows: w.rows}
		fillSource(t, producer, rows)
		for _, c := range copyists {
			r := b.copyBacklog(t, c, rows)
			if t.Logf("%s, run %d: %-13s %s", w.name, round, c.name, r); round > 0 {
				results[c.name] = append(results[c.name], r)
			}
		}
		slices.Reverse(copyists)
	}
	for _, c := range copyists {
		c.worker.Stop(t)
	}
	report(os.Stdout, w, results)
	if ours, theirs := results[spoorArm], results[mirrorArm]; ours != nil && theirs != nil {
		for _, c := range columns {
			advantage := c.advantage(ours, theirs)
			fmt.Printf("spoor to MirrorMaker 2, %s: %s; target %s\n", c.heading, c.ratio(advantage), c.verdict(advantage, c.target(w.target)))
		}
	}
}

func appendKey(dst []byte, id int64) []byte { return fmt.Appendf(dst, `{"id":%d}`, id) }

func fillSource(t testbed.T, producer *kgo.Client, rows backlog) {
	var first kgo.FirstErrPromise
	for id := rows.first; id < rows.first+rows.rows; id++ {
		producer.Produce(context.Background(), &kgo.Record{Key: appendKey(nil, id), Value: appendRow(nil, id)}, first.Promise())
	}
	must(t, first.Err(), "fill the source's topic")
}

// startCopyist returns it stopped, with an offset and an empty copy.
func (b *bench) startCopyist(t testbed.T, a arm, source *testbed.Kafka, topic string) *copyist {
	properties := merged(b.kafka.WorkerProperties(), b.worker)
	if a.exactlyOnce {
		properties["exactly.once.source.support"] = "enabled"
	}
	own := settings{"connector.class": "Replicator", "topic.rename.format": a.name + ".${topic}"}
	jvm := testbed.JVM{Java: b.java, Flags: a.jvmFlags}
	if a.implementation == testbed.Connect {
		const asBytes = "org.apache.kafka.connect.converters.ByteArrayConverter"
		a.name, jvm.ClassPath = mirrorArm, testbed.MirrorMakerClassPath(t)
		own = settings{
			"connector.class": "org.apache.kafka.connect.mirror.MirrorSourceConnector", "key.converter": asBytes, "value.converter": asBytes, "header.converter": asBytes,
			"source.cluster.alias": a.name, "target.cluster.alias": "target", "target.cluster.bootstrap.servers": b.kafka.BootstrapServers(), "replication.factor": "1",
			"sync.topic.acls.enabled": "false", "sync.topic.configs.enabled": "false", "emit.offset-syncs.enabled": "false",
			"source.consumer.isolation.level": "read_committed", "source.consumer.max.poll.records": "5000",
			"producer.override.batch.size": "524288", "producer.override.linger.ms": "10",
		}
	}
	c := &copyist{arm: a, topic: a.name + "." + topic}
	c.worker = testbed.StartWorker(t, testbed.WorkerOptions{Implementation: a.implementation, Properties: properties, JVM: jvm})
	t.Logf("%s is process %d, at %s", a.name, c.worker.PID(), c.worker.URL)
	shared := settings{"source.cluster.bootstrap.servers": source.BootstrapServers(), "topics": topic, "producer.override.compression.type": "lz4"}
	c.worker.Create(t, c.name, merged(shared, own, b.connector))
	b.kafka.AwaitRecords(t, c.topic, 1)
	b.stopCopyist(t, c, backlog{first: 0, rows: 1})
	return c
}

func (b *bench) copyBacklog(t testbed.T, c *copyist, rows backlog) result {
	m := b.meter(c.worker)
	m.worker.resetPeak(t)
	base := endOffset(t, b.admin, c.topic)
	c.worker.Do(t, http.MethodPut, "/connectors/"+c.name+"/resume", nil)
	r := m.watch(t, c.topic, base, rows.rows, func() {
		if trace, failed := c.worker.Status(t, c.name).Failure(); failed {
			t.Fatalf("%s failed: %s", c.name, trace)
		}
	})
	if c.exactlyOnce { // its offsets count the markers of transactions too
		testbed.Eventually(t, func() error {
			return testbed.Mentions(c.worker.Do(t, http.MethodGet, "/connectors/"+c.name+"/offsets", nil).String(), fmt.Sprint(`"offset":`, rows.first+rows.rows))
		})
	}
	r.payload = b.stopCopyist(t, c, rows)
	return r
}

// stopCopyist checks the copy and empties it, and returns the mean size of its records.
func (b *bench) stopCopyist(t testbed.T, c *copyist, rows backlog) float64 {
	c.worker.Do(t, http.MethodPut, "/connectors/"+c.name+"/stop", nil)
	c.worker.AwaitState(t, c.name, "STOPPED")
	next, size := rows.first, 0
	var want []byte
	b.kafka.Scan(t, func(r *kgo.Record) {
		if want = appendRow(appendKey(want[:0], next), next); b.check && !bytes.Equal(want, slices.Concat(r.Key, r.Value)) {
			t.Fatalf("%s gave wrong output: offset %d is not record %d", c.name, r.Offset, next)
		}
		next, size = next+1, size+len(r.Key)+len(r.Value)
	}, c.topic)
	if next != rows.first+rows.rows {
		t.Fatalf("%s gave %d of %d records", c.name, next-rows.first, rows.rows)
	}
	b.emptyTopic(t, c.topic)
	return float64(size) / float64(rows.rows)
}
