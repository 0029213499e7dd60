//go:build large

package takeover

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
	"github.com/spoorcdc/spoor/connectors/mysql/localmysql"
)

// TestMoveBetweenClusters has three clusters on one Kafka: Java's at least once,
// spoor's exactly once, and a second of Java's for the sink.
func TestMoveBetweenClusters(t *testing.T) {
	t.Parallel()
	c := newWorkers(t, "disabled", testbed.WorkerOptions{WithMySQL: true, WithFileSink: true})
	successor := c.spoor
	c.spoor = newWorkers(t, "enabled", testbed.WorkerOptions{}).spoor
	sinks := newWorkers(t, "enabled", testbed.WorkerOptions{WithFileSink: true}).java
	for _, w := range []*testbed.Worker{c.java, c.spoor, sinks} {
		w.Launch(c)
	}
	server := testbed.SharedMySQLOf(t, localmysql.MySQL84, true)
	for _, w := range []*testbed.Worker{c.java, c.spoor, sinks} {
		w.AwaitReady(c)
	}
	my := startMySQLRelays(c, c.java, server)[0]

	c.db = testbed.SharedPostgres(t).NewDatabase(t)
	c.name = c.db.Name
	c.db.Exec(c, "CREATE TABLE item (id int PRIMARY KEY, version int NOT NULL)")
	l := newWorkload(c, func(int) session { return postgresSession{c.db.Connect(c)} }, copyIn)
	pg := newRelay(l, c.java, "public", c.db.Server.Port(), func(connector string) settings { return c.config(connector, nil) })
	pg.run(c.db.AwaitStreaming)
	sink, file := "sink_"+c.name, filepath.Join(t.TempDir(), "sink")
	c.java.Create(c, sink, settings{"connector.class": "FileStreamSink", "topics": pg.topic("plain"), "file": file, "consumer.override.isolation.level": "read_committed"})
	c.java.Create(c, "dirty_"+sink, settings{"connector.class": "FileStreamSink", "topics": pg.topic("plain"), "file": os.DevNull})
	c.awaitState(c.java, sink, "RUNNING")
	c.awaitState(c.java, "dirty_"+sink, "RUNNING")

	before := len(c.kafka.Read(c, c.properties["config.storage.topic"]))
	c.mentions(c.java.Move(c, nil, "--check").Fails(c), pg.prefix("plain")+" (source, Postgres, RUNNING): can move", my.prefix("chatty")+" (source, MySql, RUNNING): can move",
		"two topics of its trail", "blocks       spoor runs no sinks", "  uncommitted  ", "2 of 6 connectors cannot move")
	c.mentions(c.java.Move(c, c.spoor, "--check", pg.prefix("plain")).Succeeds(c), "would be exactly once")
	c.mentions(c.java.Move(c, c.spoor, sink).Fails(c), "Failed to find any class", "nothing has changed")
	c.mentions(c.java.Move(c, c.java, sink).Fails(c), "has a connector of this name")
	if after := len(c.kafka.Read(c, c.properties["config.storage.topic"])); after != before {
		t.Errorf("the checks have written %d records to the config topic", after-before)
	}

	// spoor refuses the offset for a slot that does not exist, when Debezium has stopped.
	c.mentions(c.java.Move(c, c.spoor, pg.prefix("plain"), "--set", "slot.name=none").Fails(c), "slot none does not exist", "as before")

	moveAll := func(from, to *testbed.Worker, more ...*testbed.Command) {
		for connector := range connectors {
			more = append(more, from.Move(c, to, pg.prefix(connector)), from.Move(c, to, my.prefix(connector)))
		}
		for _, command := range more {
			command.Succeeds(c)
		}
		if names := from.Do(c, http.MethodGet, "/connectors", nil); strings.Contains(names.String(), "plain") {
			t.Fatalf("%s still has %s", from.URL, names)
		}
		my.alter()
		my.catchUp()
		pg.catchUp()
	}
	my.alter()
	moveAll(c.java, c.spoor, c.java.Move(c, sinks, sink))
	// Debezium's task fails at its start, so its cluster has to give the connector back.
	c.mentions(c.spoor.Move(c, c.java, pg.prefix("chatty"), "--watch=1m", "--set", "publication.name=none", "--set", "publication.autocreate.mode=disabled").Fails(c),
		"it is FAILED", "as before")
	moveAll(c.spoor, c.java, sinks.Move(c, c.java, sink))

	c.put(c.java, pg.prefix("plain"), "pause", "PAUSED")
	c.mentions(c.java.Move(c, c.spoor, pg.prefix("plain")).Succeeds(c), "where it is PAUSED")
	c.mentions(c.spoor.Move(c, c.java, pg.prefix("plain")).Succeeds(c), "where it is PAUSED")
	c.put(c.java, pg.prefix("plain"), "resume", "RUNNING")

	// A sink that was forgotten at a switch in place can still be moved.
	c.java.Stop(c)
	successor.Start(c)
	c.awaitState(successor, sink, "FAILED")
	successor.Move(c, sinks, sink).Succeeds(c)

	pg.finish()
	my.finish()
	for connector := range connectors {
		pg.audit(connector)
		my.audit(connector)
		my.auditColumns(connector)
		my.auditDDL("history." + my.prefix(connector))
	}
	records := len(c.kafka.Read(c, pg.topic("plain")))
	testbed.Eventually(c, func() error {
		text, err := os.ReadFile(file)
		if lines := strings.Count(string(text), "\n"); err == nil && lines != records {
			err = fmt.Errorf("the sink has written %d records, want %d", lines, records)
		}
		return err
	})
}

func (c *cluster) mentions(text string, parts ...string) {
	c.Helper()
	c.Log(text)
	if err := testbed.Mentions(text, parts...); err != nil {
		c.Error(err)
	}
}
