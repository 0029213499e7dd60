//go:build large

package takeover

import (
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

// The delete, the tombstone and the create of a change of key carry one offset,
// and Debezium can stop between them.
func TestAChangeThatDebeziumStopsInIsCompleted(t *testing.T) {
	const rows, attempts = 3000, 40
	c := newCluster(t, "enabled")
	topic := func(name string) string { return c.prefix(name) + ".public." + name }
	c.java.Start(c)

	stoppedAfter := map[int]string{} // connectors by the records that they have written of their last change
	for attempt := 0; len(stoppedAfter) < 3; attempt++ {
		if attempt == attempts {
			t.Fatalf("Debezium has stopped only after %v records of a change", stoppedAfter)
		}
		name := fmt.Sprint("item", attempt)
		c.db.Exec(c, fmt.Sprintf("CREATE TABLE %s (id int PRIMARY KEY, version int); INSERT INTO %[1]s SELECT generate_series(1, %d), 1", name, rows))
		// Small batches leave it with a backlog, and let a stop fall anywhere.
		c.java.Create(c, name, c.config(name, settings{
			"snapshot.mode": "no_data", "max.batch.size": "1", "table.include.list": "public." + name,
			"topic.creation.default.partitions": "3", "topic.creation.default.replication.factor": "1",
		}))
		c.db.AwaitStreaming(c, c.prefix(name))
		c.db.Exec(c, "UPDATE "+name+" SET id = -id")
		c.kafka.AwaitRecords(c, topic(name), 10)
		c.put(c.java, name, "stop", "STOPPED")
		c.db.Await(c, "SELECT NOT active FROM pg_replication_slots WHERE slot_name = $1", c.prefix(name))
		if n := len(c.kafka.Read(c, topic(name))) % 3; stoppedAfter[n] == "" {
			stoppedAfter[n] = name
		} else {
			c.java.Do(c, http.MethodDelete, "/connectors/"+name, nil)
			c.db.Exec(c, "SELECT pg_drop_replication_slot($1)", c.prefix(name))
		}
	}

	c.java.Stop(c)
	c.spoor.Start(c)
	for n, name := range stoppedAfter {
		c.put(c.spoor, name, "resume", "RUNNING")
		got := history{}
		testbed.Eventually(c, func() error {
			clear(got)
			for _, record := range c.kafka.Read(c, topic(name)) {
				_, text := c.parse(record)
				got[idOf(record)] = append(got[idOf(record)], text)
			}
			if got[-rows] == nil {
				return fmt.Errorf("the last change is not among those of %d keys", len(got))
			}
			return nil
		})
		for id := 1; id <= rows; id++ {
			if !slices.Equal(got[id], []string{"d", tombstone}) || !slices.Equal(got[-id], []string{"c 1"}) {
				t.Fatalf("after a stop %d records into a change, row %d has the events %q and %q", n, id, got[id], got[-id])
			}
		}
	}
}
