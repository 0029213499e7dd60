//go:build large

package console

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

// staysSmall holds a page to a size that does not grow with what it lists.
func (u *user) staysSmall(what string, since time.Time) {
	u.t.Helper()
	elements := ask[int](u, `() => document.querySelectorAll("*:not(option)").length`)
	u.t.Logf("%s: %d elements, %s", what, elements, time.Since(since).Round(time.Millisecond))
	if elements > 2500 {
		u.t.Errorf("%s has %d elements", what, elements)
	}
}

func TestTwoHundredConnectors(t *testing.T) {
	kafka := testbed.SharedKafka(t)
	options := testbed.WorkerOptions{Properties: kafka.WorkerProperties()}
	worker, other := testbed.StartWorker(t, options), testbed.StartWorker(t, options)
	for i := range 200 {
		state := "STOPPED"
		if i%10 == 0 {
			state = "RUNNING"
		}
		config := map[string]string{"connector.class": "Replicator", "source.cluster.bootstrap.servers": kafka.BootstrapServers(), "topics": "absent", "topic.rename.format": "copy.${topic}"}
		worker.Do(t, http.MethodPost, "/connectors", map[string]any{"name": fmt.Sprint("copy-", i), "config": config, "initial_state": state})
	}
	u, start := newUser(t), time.Now()
	u.open(other.URL + "/ui/")
	u.sees("200 connectors on 2 workers", worker.Address()+" Leader", other.Address()+" This one", "1–50 of 200")
	u.staysSmall("the overview", start)
	u.click("Next page")
	u.sees("51–100 of 200")
	u.click("Stopped 180")
	u.sees("of 180")
	start = time.Now()
	u.fill("Search connectors", "copy-199")
	u.seesRow("copy-199 Another Kafka", "Stopped")
	u.staysSmall("a search", start)
	u.click("copy-199")
	u.sees("copy-199 Stopped")
}

func TestTwoThousandTables(t *testing.T) {
	_, worker := startWorker(t, nil)
	db := testbed.StartPostgres(t, testbed.PostgresOptions{Settings: map[string]string{"max_locks_per_transaction": "1024"}}).NewDatabase(t)
	db.Exec(t, `DO $$ BEGIN FOR i IN 1..2000 LOOP EXECUTE format('CREATE TABLE t%s (id int PRIMARY KEY, a int, b int, c date, note text)', i); END LOOP; END $$`)
	u := newUser(t)
	u.open(worker.URL + "/ui/#/new")
	u.pastes(asJSON(t, map[string]any{"name": "wide", "config": db.ConnectorConfig()}))
	u.sees("Connector name")
	for _, step := range []struct{ click, see string }{
		{"Tables", "2,000 of 2,000 tables"},
		{"public.t1", "1,999 of 2,000 tables"},
		{"Also publish tables that are created later", "1,999 of 2,000 tables"},
		{"public.t10", "1,998 of 2,000 tables"},
		{"Data filter", "1–50 of 1,998"},
		{"Rules", "Table or pattern"},
		{"Validate", "1,998 tables will be published"},
		{"Create connector", "1,998 tables, counted since"},
	} {
		start := time.Now()
		u.click(step.click)
		u.sees(step.see)
		u.staysSmall(step.click, start)
	}
	db.AwaitStreaming(t, db.Name)
	db.Exec(t, "INSERT INTO t2000 VALUES (1)")
	u.fill("Search tables", "t2000")
	u.seesRow("public.t2000 "+db.Name+".public.t2000", "0", "1")
}
