package main

import (
	"bytes"
	"context"
	"fmt"
	"net/http"
	"os"
	"slices"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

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
	for _, a := range b.armsAmong(spoorArm, spoorOnceArm, debeziumArm) {
		copyists = append(copyists, b.startCopyist(t, a, source, topic))
	}
	var rows backlog
	prepare := func(round int) {
		rows = w.backlog(1+int64(round)*w.rows, w.rows)
		fillSource(t, producer, rows)
	}
	results := alternate(b, t, w, copyists, prepare, func(c *copyist) result { return b.copyBacklog(t, c, rows) })
	for _, c := range copyists {
		c.worker.Stop(t)
	}
	report(os.Stdout, w, results)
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
	opts := b.workerOptions(a)
	own := settings{"connector.class": "Replicator", "topic.rename.format": a.name + ".${topic}"}
	if a.implementation == testbed.Connect {
		const asBytes = "org.apache.kafka.connect.converters.ByteArrayConverter"
		a.name, opts.JVM.ClassPath = mirrorArm, testbed.MirrorMakerClassPath(t)
		own = settings{
			"connector.class": "org.apache.kafka.connect.mirror.MirrorSourceConnector", "key.converter": asBytes, "value.converter": asBytes, "header.converter": asBytes,
			"source.cluster.alias": a.name, "target.cluster.alias": "target", "target.cluster.bootstrap.servers": b.kafka.BootstrapServers(), "replication.factor": "1",
			"sync.topic.acls.enabled": "false", "sync.topic.configs.enabled": "false", "emit.offset-syncs.enabled": "false",
			"source.consumer.isolation.level": "read_committed", "source.consumer.max.poll.records": "5000",
			"producer.override.batch.size": "524288", "producer.override.linger.ms": "10",
		}
	}
	c := &copyist{arm: a, topic: a.name + "." + topic}
	c.worker = testbed.StartWorker(t, opts)
	t.Logf("%s is process %d, at %s", a.name, c.worker.PID(), c.worker.URL)
	shared := settings{"source.cluster.bootstrap.servers": source.BootstrapServers(), "topics": topic, "producer.override.compression.type": "lz4"}
	c.worker.Create(t, c.name, merged(shared, own, b.connector))
	b.kafka.AwaitRecords(t, c.topic, 1)
	b.stopCopyist(t, c, backlog{first: 0, rows: 1})
	return c
}

func (b *bench) copyBacklog(t testbed.T, c *copyist, rows backlog) result {
	m := b.meter(c.worker, []string{c.topic})
	m.worker.resetPeak(t)
	start := m.sample(t)
	c.worker.Do(t, http.MethodPut, "/connectors/"+c.name+"/resume", nil)
	timed := m.watch(t, start, rows.rows)
	r := timed.result(timed.to.sum - timed.from.sum)
	r.memory = m.worker.peak(t)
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

func (b *bench) emptyTopic(t testbed.T, topic string) {
	var upTo kadm.Offsets
	upTo.AddOffset(topic, 0, endOffsets(t, b.admin, topic)[topic], -1)
	replies, err := b.admin.DeleteRecords(context.Background(), upTo)
	must(t, err, "empty topic "+topic)
	must(t, replies.Error(), "empty topic "+topic)
}
