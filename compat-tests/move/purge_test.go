package move_test

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

func purge(t testbed.T, c *testbed.Connector) string {
	return c.Worker.CallSettled(t, http.MethodDelete, c.Path("?purge=true"), nil).String()
}

func (s *shop) expect(want string) {
	s.Helper()
	testbed.Eventually(s, func() error {
		if got := s.has(); got != want {
			return fmt.Errorf("there are %q, want %q", got, want)
		}
		return nil
	})
}

func TestDeleteAndPurge(t *testing.T) {
	const all = "slot spoor-trail spoor-state public.item"
	s := newShop(t)
	w := s.newCluster()
	c := s.create(w)
	s.expectEachRowOnce()
	createStopped := func(c *testbed.Connector) *testbed.Connector {
		w.Do(s, http.MethodPost, "/connectors", map[string]any{"name": c.Name, "config": c.Config, "initial_state": "STOPPED"})
		return c
	}

	s.mentions(w.Call(s, http.MethodDelete, c.Path("?purge=yes"), nil).String(), "400")
	w.Do(s, http.MethodDelete, c.Path(""), nil)
	c.Logs("WARN", "leaves replication slot "+s.Name, "the server's log", "pg_drop_replication_slot")
	c.Logs("leaves publication ")
	c.Logs("leaves its offsets")
	s.expect(all)

	// A twin names the slot and the trail, first when their owner is deleted.
	twin := w.NewConnector(s, "twin", s.ConnectorConfig())
	twin.Set("database.hostname=localhost")
	s.mentions(purge(s, createStopped(twin)), "200", `"removed":["offsets"]`, "no offset to show", "belongs to connector "+s.Name)
	createStopped(c)
	s.mentions(purge(s, createStopped(twin)), "200", `"removed":["offsets"]`, "another connector names it too")
	s.expect(all)

	c.Resume()
	s.expectEachRowOnce()
	c.Stop()
	s.insert()
	s.Await(s, "NOT (SELECT active FROM pg_replication_slots WHERE slot_name = $1)", s.Name)
	s.Exec(s, "SELECT pg_replication_slot_advance($1, pg_current_wal_flush_lsn())", s.Name)
	s.mentions(purge(s, c), "409", "another client has read it")
	s.expect(all)

	c.Resume("offset.mismatch.strategy=trust_slot")
	s.AwaitStreaming(s, s.Name)
	s.insert()
	s.kafka.AwaitRecords(s, s.Name+".public.item", s.rows-1)
	s.mentions(purge(s, c), "200", `"removed":["replication slot `+s.Name+`","trail __spoor-trail.`, `"offsets"],"kept":[{"name":"publication `)
	s.expect("public.item")
	s.mentions(purge(s, c), "404")
	s.mentions(w.Do(s, http.MethodGet, createStopped(c).Path("/offsets"), nil).String(), `{"offsets":[]}`)
}
