package harness

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

// A Lab is the brokers and workers that cases run on, one case at a time. Each implementation
// has a broker of its own, so that both can write topics of the same names: a
// name is part of a key's schema, and so decides the key's partition.
type Lab struct {
	brokers map[testbed.Implementation]*testbed.Kafka

	// Connect is slow to start, so cases share one worker where they can.
	connect           *testbed.Worker
	connectProperties map[string]string
}

// NewLab starts what the implementations need.
func NewLab(t testbed.T, implementations ...testbed.Implementation) *Lab {
	t.Helper()
	l := &Lab{brokers: map[testbed.Implementation]*testbed.Kafka{}}
	if slices.Contains(implementations, testbed.Spoor) {
		testbed.SpoorBinary(t) // so that a broken build fails once, and not in each case
	}
	for _, impl := range implementations {
		l.brokers[impl] = testbed.StartKafka(t, testbed.KafkaOptions{})
	}
	if kafka := l.brokers[testbed.Connect]; kafka != nil {
		l.connectProperties = kafka.WorkerProperties()
		l.connect = testbed.NewWorker(t, testbed.WorkerOptions{Implementation: testbed.Connect, Properties: l.connectProperties, WithMySQL: true, WithSQLServer: true})
	}
	return l
}

// Run runs a case on one database for all the given implementations at once, and
// returns their transcripts. The lab is free again when t has ended.
func (l *Lab) Run(t testbed.T, c *Case, implementations ...testbed.Implementation) (transcripts []*Transcript) {
	t.Helper()
	db := c.server.open(t)
	r := &run{Case: c, db: db}
	for _, impl := range implementations {
		r.sides = append(r.sides, l.newSide(t, c, impl, db))
	}
	for _, s := range c.steps {
		s.action(inStep{t, s}, r, s)
	}
	for _, s := range r.sides {
		// A stopped task has flushed all that it had read, so surplus records show too.
		s.stopAll(t)
		s.transcript.addTopics(s.readTopics(t, s.dataTopics(t)...), c.distinct, db.masker(t))
		transcripts = append(transcripts, s.transcript)
	}
	return transcripts
}

func (l *Lab) newSide(t testbed.T, c *Case, impl testbed.Implementation, db database) *side {
	t.Helper()
	s := &side{implementation: impl, kafka: l.brokers[impl], db: db, history: c.history, transcript: &Transcript{}}
	t.Cleanup(func() { l.deleteTopics(t, s.kafka) })

	if impl == testbed.Connect && c.worker == nil {
		s.worker, s.properties = l.connect, l.connectProperties
		if !s.worker.Running() {
			s.worker.Start(t)
		}
		t.Cleanup(func() { s.forgetAll(t) })
		return s
	}
	if impl == testbed.Connect && l.connect.Running() {
		l.connect.Stop(t) // one JVM at a time is enough for a small machine
	}
	s.properties = s.kafka.WorkerProperties()
	maps.Copy(s.properties, c.worker)
	s.worker = testbed.StartWorker(t, testbed.WorkerOptions{
		Implementation: impl, Properties: s.properties, WithMySQL: c.server.kind == mysql || c.server.kind == mariadb, WithSQLServer: c.server.kind == sqlserver,
	})
	return s
}

// deleteTopics deletes all topics but those of the shared worker.
func (l *Lab) deleteTopics(t testbed.T, kafka *testbed.Kafka) {
	t.Helper()
	admin := kafka.Admin(t)
	testbed.Eventually(t, func() error {
		topics := slices.DeleteFunc(kafka.Topics(t), func(name string) bool {
			return l.connect != nil && strings.HasPrefix(name, l.connectProperties["group.id"])
		})
		if len(topics) == 0 {
			return nil
		}
		if _, err := admin.DeleteTopics(context.Background(), topics...); err != nil {
			return err
		}
		return fmt.Errorf("topics are left: %q", topics)
	})
}

// inStep names the step in the message of a failure.
type inStep struct {
	testbed.T
	step *step
}

func (s inStep) Fatalf(format string, args ...any) {
	s.Helper()
	s.T.Fatalf("-- %s --: %s", s.step, fmt.Sprintf(format, args...))
}
