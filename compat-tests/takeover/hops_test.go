//go:build large

package takeover

import (
	"fmt"
	"net/http"
	"slices"
	"testing"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

func TestHopsUnderConstantWrites(t *testing.T) {
	inBothModes(t, func(c *cluster) {
		r := startRelay(c, c.java)
		stoppedInside := map[*testbed.Worker]bool{}
		for _, large := range []statement{nil, insert, copyIn} {
			for _, next := range []*testbed.Worker{c.spoor, c.java} {
				if large == nil {
					r.stopAnywhere()
				} else if r.stopInside(large) {
					stoppedInside[r.worker] = true
				}
				r.handTo(next)
			}
		}
		r.finish()
		if len(stoppedInside) != 2 {
			c.Error("one of the two never stopped inside a large transaction")
		}
		for name := range connectors {
			r.audit(name)
			r.expectAnEpochForEachSpell(name)
		}
	})
}

// expectAnEpochForEachSpell matters because the trail lacks what Debezium has published.
func (r *relay) expectAnEpochForEachSpell(connector string) {
	var last int64
	for _, s := range r.stops[connector] {
		if s.by == r.java && s.offset.Epoch != 0 || s.by == r.spoor && s.offset.Epoch <= last {
			r.Errorf("connector %s has left the offset %+v after epoch %d", connector, s.offset, last)
		}
		last = max(last, s.offset.Epoch)
	}
}

// The delete, the tombstone and the create of a change of key carry one offset, and
// Debezium can stop between them. No successor can tell, so this is a limit of any
// takeover. spoor is not involved here.
func TestDebeziumLosesTheRestOfAChangeThatItStopsIn(t *testing.T) {
	const rows, attempts = 3000, 20
	c := newCluster(t, "enabled")
	topic := c.prefix("shop") + ".public.item"
	c.db.Exec(c, createTable)
	c.db.Exec(c, "INSERT INTO item SELECT generate_series(1, $1::int), 1", rows)
	c.java.Start(c)
	// Small batches leave it with a backlog, and make two stops in three fall inside a change.
	c.java.Create(c, "shop", c.config("shop", settings{"snapshot.mode": "no_data", "max.batch.size": "1"}))
	c.db.AwaitStreaming(c, c.prefix("shop"))
	c.db.Exec(c, "UPDATE item SET id = -id")

	published := 0
	for attempt := 0; published%3 == 0; attempt++ {
		if attempt == attempts {
			t.Fatal("every stop fell between two changes; if Debezium now sees to that, drop the limit from docs/moving.md")
		}
		c.put(c.java, "shop", "resume", "RUNNING")
		c.kafka.AwaitRecords(c, topic, published+10)
		c.put(c.java, "shop", "stop", "STOPPED")
		c.db.Await(c, "SELECT NOT active FROM pg_replication_slots WHERE slot_name = $1", c.prefix("shop"))
		published = len(c.kafka.Read(c, topic))
	}

	c.java.Do(c, http.MethodPatch, "/connectors/shop/config", settings{"max.batch.size": "2048"})
	c.put(c.java, "shop", "resume", "RUNNING")
	var ids []int
	testbed.Eventually(c, func() error {
		ids = nil
		for _, record := range c.kafka.Read(c, topic) {
			ids = append(ids, idOf(record))
		}
		if !slices.Contains(ids, -rows) {
			return fmt.Errorf("the last change is not among the %d records", len(ids))
		}
		return nil
	})
	if cut := published/3 + 1; !slices.Contains(ids, cut) || slices.Contains(ids, -cut) {
		t.Errorf("row %d has got its new key; if Debezium now resumes inside a change, drop the limit from docs/moving.md", cut)
	}
}
