//go:build large

package console

import (
	"net/http"
	"strings"
	"testing"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

func TestTroubleShowsItsCauseAndCure(t *testing.T) {
	_, worker := startWorker(t, nil)
	server := testbed.StartPostgres(t, testbed.PostgresOptions{})
	db := server.NewDatabase(t)
	config := db.ConnectorConfig()
	config["publication.autocreate.mode"], config["publication.name"] = "disabled", "<u>p</u>"
	db.Exec(t, "CREATE TABLE item (id int PRIMARY KEY)")
	worker.Create(t, "shop", config)
	u := newUser(t)
	u.open(worker.URL + "/ui/")
	u.sees("shop has failed Cause", "<u>p</u>", "Cure")
	db.Exec(t, `CREATE PUBLICATION "<u>p</u>" FOR ALL TABLES`)
	u.click("Try again: restart what has failed of shop")
	u.seesRow("shop PostgreSQL", "Running")
	db.AwaitStreaming(t, db.Name)

	server.Stop(t)
	u.sees("shop is waiting Cause", "Cure", "Waiting 1")
	server.Restart(t)
	u.seesRow("shop PostgreSQL", "Running")

	worker.Kill(t)
	u.sees("does not answer")
	worker.Start(t)
	u.misses("does not answer")
}

func TestStoppingAndOffsets(t *testing.T) {
	kafka, worker := startWorker(t, nil)
	db := testbed.SharedPostgres(t).NewDatabase(t)
	db.Exec(t, "CREATE TABLE item (id int PRIMARY KEY); CREATE TABLE price (id int PRIMARY KEY); INSERT INTO item VALUES (1)")
	worker.Create(t, "shop", db.ConnectorConfig())
	db.AwaitStreaming(t, db.Name)
	u := newUser(t)
	u.open(worker.URL + "/ui/#/connectors/shop/live")

	db.Exec(t, "INSERT INTO item VALUES (2); INSERT INTO price VALUES (7)")
	u.sees("2 changes")
	u.click("Insert public.price id=7")
	u.seesRow("id Key", "", "7")
	u.sees("Held")
	u.choose("Topic", db.Name+".public.item")
	u.sees("Following", "id=2")
	u.misses("id=7")

	u.click("Tables")
	u.seesRow("public.price "+db.Name+".public.price", "0", "1")
	reader := testbed.Query[int](t, db, "SELECT active_pid FROM pg_replication_slots WHERE slot_name = $1", db.Name)
	u.click("Restart")
	db.Await(t, "SELECT coalesce(active_pid <> $1, false) FROM pg_replication_slots WHERE slot_name = $2", reader, db.Name)

	u.click("DDL history")
	u.sees("ddl.events")
	u.click("Pause")
	u.sees("shop Paused")
	u.click("Resume")
	u.sees("shop Running")
	u.click("Offsets")
	u.click("Stop")
	u.sees("stay in Kafka")
	u.click("Stop")
	u.sees("shop Stopped")

	offsets := func() string { return string(worker.Do(t, http.MethodGet, "/connectors/shop/offsets", nil).Body) }
	const big = `"txId":9007199254740993`
	u.click("Change offsets")
	shown := ask[string](u, `() => named("Offsets", "textarea").value`)
	u.fill("Offsets", `{"offsets": [{"partition": {"server": "`+db.Name+`"}}]}`)
	u.click("Change")
	u.sees(`has no "offset"`)
	u.fill("Offsets", strings.Replace(shown, `"txId"`, big+`, "formerly"`, 1))
	u.click("Change")
	u.sees("txId 9007199254740993")
	if !strings.Contains(offsets(), big) {
		t.Errorf("the offsets are %s", offsets())
	}

	u.click("Reset offsets")
	u.click("Cancel")
	if !strings.Contains(offsets(), big) {
		t.Errorf("the offsets are %s after Cancel", offsets())
	}
	u.click("Reset offsets")
	u.click("Reset")
	u.sees("No offset is stored")
	u.click("Resume")
	kafka.AwaitRecords(t, db.Name+".public.item", 4)
}

func TestLongJobsShowTheirProgressAndCanBeEnded(t *testing.T) {
	_, worker := startWorker(t, nil)
	db := testbed.SharedPostgres(t).NewDatabase(t)
	db.Exec(t, `CREATE TABLE a (id int PRIMARY KEY); CREATE TABLE b (id int PRIMARY KEY);
		INSERT INTO a SELECT generate_series(1, 6000); INSERT INTO b SELECT generate_series(1, 4000); ANALYZE`)
	holder := db.Connect(t)
	hold := func(sql string) {
		t.Helper()
		if _, err := holder.Exec(t.Context(), sql); err != nil {
			t.Fatal(err)
		}
	}
	hold("SELECT pg_advisory_lock(1)")
	config := db.ConnectorConfig()
	config["snapshot.select.statement.overrides"], config["snapshot.select.statement.overrides.public.b"] = "public.b", "SELECT b.id FROM b, pg_advisory_xact_lock(1)"
	config["incremental.snapshot.chunk.size"] = "2"
	worker.Create(t, "shop", config)
	u := newUser(t)
	u.open(worker.URL + "/ui/")
	u.sees("Snapshot 60% · 6,000 rows · 1 of 2 tables")
	u.click("shop")
	u.sees("Reading the tables for the first time", "public.a Done", "Reading")
	hold("SELECT pg_advisory_unlock(1)")
	db.AwaitStreaming(t, db.Name)
	u.sees("shop Running")

	u.click("Reload public.a")
	u.fill("Only rows where", "pg_sleep(0.1)::text = ''")
	u.click("Reload")
	u.sees("Running public.a")
	u.click("Pause reloads")
	u.sees("Paused public.a")
	u.click("Resume reloads")
	u.sees("Running public.a")
	u.click("Stop the reload of public.a")
	u.click("Stop")
	u.sees("Stopped public.a")

	hold("BEGIN; LOCK TABLE b")
	u.click("Verify public.b")
	u.click("Cancel")
	u.sees("Cancelled.")
	hold("ROLLBACK")
}
