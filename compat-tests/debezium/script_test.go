//go:build large

package debezium

import (
	"fmt"
	"strings"
	"testing"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

// A script is one connector's life, and what Debezium makes of it. The word shop
// stands for its database, its slot and its prefix.
type script struct {
	name     string
	server   string   // as for [testbed.NewAnyDatabase]
	before   []string // statements
	settings []string
	stopped  []string // statements for while the connector is stopped, after its snapshot
	resumed  []string // the settings with which it then goes on
	after    []string // statements for while it streams

	refused    string   // a part of the reply that refuses the settings
	fails      string   // a part of the task's trace
	has, lacks []string // parts of the keys and values in the topic of the table item
}

func (s script) run(t *testing.T, worker *testbed.Worker) {
	kafka, db := testbed.SharedKafka(t), testbed.NewAnyDatabase(t, s.server)
	named := func(texts []string) (out []string) {
		for _, text := range texts {
			out = append(out, strings.ReplaceAll(text, "shop", db.Name))
		}
		return out
	}
	db.Exec(t, "CREATE TABLE mark (id int PRIMARY KEY)")
	db.Exec(t, named(s.before)...)
	c := worker.NewConnector(t, db.Name, db.ConnectorConfig(t, kafka))
	c.Set(named(s.settings)...)
	if s.refused != "" {
		c.Refused(s.refused)
		return
	}
	c.Submit()

	marks := int64(0)
	catchUpAndStop := func() { // the stop flushes all that came before the mark
		marks++
		db.Exec(t, fmt.Sprintf("INSERT INTO mark VALUES (%d)", marks))
		c.Await(func() error {
			if n := kafka.Count(t, db.Topic("mark")); n < marks {
				return fmt.Errorf("%d of %d marks have come", n, marks)
			}
			return nil
		})
		c.Stop()
		db.AwaitStopped(t)
	}
	if s.stopped != nil || s.resumed != nil {
		db.AwaitStreaming(t)
		catchUpAndStop()
		db.Exec(t, named(s.stopped)...)
		c.Resume(named(s.resumed)...)
	}
	if s.fails == "" || s.after != nil {
		db.AwaitStreaming(t)
	}
	db.Exec(t, named(s.after)...)
	if s.fails != "" {
		c.Fails(s.fails)
		return
	}
	catchUpAndStop()

	var topic strings.Builder
	for _, record := range kafka.Read(t, db.Topic("item")) {
		fmt.Fprintf(&topic, "%s %s\n", record.Key, record.Value)
	}
	if err := testbed.Mentions(topic.String(), s.has...); err != nil {
		t.Error(err)
	}
	for _, part := range s.lacks {
		if strings.Contains(topic.String(), part) {
			t.Errorf("%q is in: %s", part, &topic)
		}
	}
}
