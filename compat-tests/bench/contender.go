package main

import (
	"context"
	"net/http"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

// A contender is an arm at work on one workload. While another runs, its
// connector is stopped and its process idles, so a JVM stays warm.
type contender struct {
	arm
	work   workload
	worker *testbed.Worker
	db     database
	// All connectors' names have one length, so that the payloads do too.
	connectors []string
	// partitions is the number that each topic gets, if not 1.
	partitions int32
	// specimens are the first of its records.
	specimens []kgo.Record
}

// topics are those of each table, for one connector after another.
func (c *contender) topics() (topics []string) {
	for _, connector := range c.connectors {
		for _, table := range c.work.tableNames() {
			topics = append(topics, c.db.topic(connector, table)+c.topicSuffix)
		}
	}
	return topics
}

func (c *contender) topic() string { return c.topics()[0] }

func (b *bench) workerOptions(a arm) testbed.WorkerOptions {
	properties := merged(b.kafka.WorkerProperties(), a.properties, b.worker)
	if a.exactlyOnce {
		properties["exactly.once.source.support"] = "enabled"
	}
	return testbed.WorkerOptions{Implementation: a.implementation, Properties: properties, JVM: testbed.JVM{Java: b.java, Flags: a.jvmFlags}}
}

// start gives each arm a new worker, whose memory no earlier workload has grown.
func (b *bench) start(t testbed.T, w workload, db database, arms []arm) []*contender {
	var contenders []*contender
	for _, a := range arms {
		opts := b.workerOptions(a)
		opts.WithMySQL = w.mysql
		worker := testbed.StartWorker(t, opts)
		t.Logf("%s is process %d, at %s", a.name, worker.PID(), worker.URL)
		contenders = append(contenders, &contender{arm: a, work: w, worker: worker, db: db})
	}
	return contenders
}

// takePositions gives each contender connectors that have an offset, without which
// Debezium would resume at the end of the log. They are left stopped, unless the work is live.
func (b *bench) takePositions(t testbed.T, db database, contenders []*contender) {
	for _, c := range contenders {
		b.createTopics(t, c)
		began := time.Now()
		b.createConnectors(t, c)
		for _, connector := range c.connectors {
			c.worker.AwaitState(t, connector, "RUNNING")
			db.awaitReading(t, connector)
		}
		t.Logf("%s reads the log after %.1f s", c.name, time.Since(began).Seconds())
	}
	db.load(t, backlog{first: 0, rows: 1, layout: oneByOne})
	for _, c := range contenders {
		for _, connector := range c.connectors {
			b.kafka.AwaitRecords(t, db.topic(connector, firstTable)+c.topicSuffix, 1)
		}
		if !c.work.live() {
			c.stop(t)
		}
	}
}

// createTopics names new connectors, and makes their topics.
func (b *bench) createTopics(t testbed.T, c *contender) {
	c.connectors = nil
	for range max(c.work.connectors, 1) {
		c.connectors = append(c.connectors, testbed.UniqueName("bench"))
	}
	replies, err := b.admin.CreateTopics(context.Background(), max(c.partitions, 1), 1, nil, c.topics()...)
	must(t, err, "create topics")
	must(t, replies.Error(), "create topics")
	endOffsets(t, b.admin, c.topics()...) // which waits for their leaders
}

func (b *bench) createConnectors(t testbed.T, c *contender) {
	for _, connector := range c.connectors {
		c.worker.Create(t, connector, merged(c.db.settings(t, connector), converters, readers, c.work.settings, c.tuning, b.connector))
	}
}

func (c *contender) resume(t testbed.T) {
	for _, connector := range c.connectors {
		c.worker.Do(t, http.MethodPut, "/connectors/"+connector+"/resume", nil)
	}
}

func (c *contender) stop(t testbed.T) {
	for _, connector := range c.connectors {
		c.worker.Do(t, http.MethodPut, "/connectors/"+connector+"/stop", nil)
		c.worker.AwaitState(t, connector, "STOPPED")
		c.db.awaitGone(t, connector)
	}
}

// forget drops the topics and slots of connectors that do not run.
func (b *bench) forget(t testbed.T, c *contender) {
	for _, connector := range c.connectors {
		c.db.awaitGone(t, connector)
		c.db.forget(t, connector)
	}
	// To delete those of many tables would keep the broker busy while the next thing is measured.
	if topics := c.topics(); topics != nil && c.work.tables <= 1 {
		replies, err := b.admin.DeleteTopics(context.Background(), topics...)
		must(t, err, "delete topics")
		must(t, replies.Error(), "delete topics")
	}
}

func (b *bench) dismiss(t testbed.T, contenders []*contender) {
	for _, c := range contenders {
		c.worker.Kill(t)
		b.forget(t, c)
	}
}
