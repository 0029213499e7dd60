//go:build large

package debezium

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

// TestOnOneWorker has the failures and the differences that leave the worker itself alone.
func TestOnOneWorker(t *testing.T) {
	t.Parallel()
	options := workerOptions(t, settings{
		"offset.flush.interval.ms": "200", "config.providers": "file", "config.providers.file.class": "org.apache.kafka.common.config.provider.FileConfigProvider",
	})
	options.WithMySQL = true
	worker := testbed.StartWorker(t, options)
	run := func(name string, test func(*testing.T, *testbed.Worker)) {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, worker)
		})
	}
	run("oversize", oversizeRow)
	run("quiet", quietTables)
	run("keyless", keylessTableAndDeletion)
	run("unpublished", unpublishedTable)
	run("patched", patchedOffset)
	run("rotated-postgres", rotatedOnPostgres)
	run("rotated-mysql", rotatedOnMySQL)
	run("requests", doubtfulRequests)
	for _, s := range scripts {
		run(s.name, s.run)
	}
}

func oversizeRow(t *testing.T, worker *testbed.Worker) {
	r := newRig(t, worker, testbed.SharedPostgres(t), createItem)
	r.start()
	r.db.Exec(t, "INSERT INTO item VALUES (424242, repeat('x', 2000000))")
	for failures := 1; failures <= 2; failures++ {
		testbed.Eventually(t, func() error {
			if n := strings.Count(worker.Log(), "{id="+r.db.Name+"-0} Task threw an uncaught and unrecoverable exception"); n < failures {
				return fmt.Errorf("the task has failed %d times", n)
			}
			return nil
		})
		trace, _ := worker.AwaitState(t, r.db.Name, "FAILED").Failure()
		if !strings.Contains(trace, "RecordTooLargeException") || strings.Contains(trace, "public.item") || strings.Contains(trace, "424242") {
			t.Errorf("the trace is %s", trace)
		}
		worker.CallSettled(t, http.MethodPost, r.Path("/tasks/0/restart"), nil)
	}
}

func quietTables(t *testing.T, worker *testbed.Worker) {
	r := newRig(t, worker, testbed.SharedPostgres(t), createItem+"; CREATE TABLE busy (id int PRIMARY KEY)")
	r.start("table.include.list=public.item", "status.update.interval.ms=200")
	quietSince := r.logEnd()
	r.db.Exec(t, "INSERT INTO busy SELECT generate_series(1, 1000)")
	end := r.logEnd()
	// Debezium answers ten times after the server has passed those rows.
	const sender = " FROM pg_stat_replication JOIN pg_replication_slots ON pid = active_pid WHERE slot_name = $1"
	r.db.Await(t, "SELECT coalesce(sent_lsn - '0/0' >= $2, false)"+sender, r.db.Name, end)
	for range 10 {
		last := testbed.Query[string](t, r.db, "SELECT coalesce(reply_time::text, '')"+sender, r.db.Name)
		r.db.Await(t, "SELECT coalesce(reply_time::text, '') <> $2"+sender, r.db.Name, last)
	}
	if at := testbed.Query[int64](t, r.db, "SELECT (confirmed_flush_lsn - '0/0')::bigint"+sender, r.db.Name); at > quietSince {
		t.Errorf("the slot has moved to %d, though the table is quiet since %d", at, quietSince)
	}
}

func keylessTableAndDeletion(t *testing.T, worker *testbed.Worker) {
	r := newRig(t, worker, testbed.SharedPostgres(t), createItem+"; CREATE TABLE keyless (n int); INSERT INTO keyless VALUES (1)")
	expectRefusals := func() {
		t.Helper()
		for _, sql := range []string{"UPDATE keyless SET n = 2", "DELETE FROM keyless"} {
			if _, err := r.db.Connect(t).Exec(t.Context(), sql); err == nil || !strings.Contains(err.Error(), "replica identity") {
				t.Errorf("%s gives %v", sql, err)
			}
		}
	}
	r.start("table.include.list=public.item")
	expectRefusals()

	if reply := worker.CallSettled(t, http.MethodDelete, r.Path("?purge=true"), nil); reply.Status != http.StatusNoContent { // which Connect ignores
		t.Fatalf("the deletion gives %s", reply)
	}
	r.db.Await(t, "SELECT EXISTS (SELECT FROM pg_replication_slots WHERE slot_name = $1 AND NOT active) AND EXISTS (SELECT FROM pg_publication)", r.db.Name)
	expectRefusals()
}

func unpublishedTable(t *testing.T, worker *testbed.Worker) {
	r := newRig(t, worker, testbed.SharedPostgres(t), createItem+`; CREATE TABLE added (id int PRIMARY KEY); INSERT INTO added VALUES (1);
		CREATE TABLE signals (id varchar(64) PRIMARY KEY, type varchar(32) NOT NULL, data varchar(2048)); CREATE PUBLICATION dbz_publication FOR TABLE item, signals`)
	r.start("table.include.list=public.item,public.added", "signal.data.collection=public.signals", "snapshot.mode=no_data", "publication.autocreate.mode=disabled")
	r.db.Exec(t, `INSERT INTO signals VALUES ('s', 'execute-snapshot', '{"data-collections": ["public.added"]}')`)
	r.through("added", `"op":"r"`)

	r.db.Exec(t, "INSERT INTO added VALUES (2)")
	r.db.Exec(t, "INSERT INTO item VALUES (1, 'the-end')")
	r.through("item", "the-end")
	r.Stop() // which flushes all that it has read
	if records := r.through("added", ""); len(records) != 1 {
		t.Errorf("the table's topic has %s", values(records))
	}
}

func patchedOffset(t *testing.T, worker *testbed.Worker) {
	r := newRig(t, worker, testbed.SharedPostgres(t), createItem)
	r.start()
	early := r.logEnd()
	r.db.Exec(t, "INSERT INTO item VALUES (1, 'once')")
	passed := r.logEnd()
	r.db.Exec(t, "INSERT INTO item VALUES (2); COMMIT; INSERT INTO item VALUES (3)")
	r.awaitConfirmed(passed)
	r.Stop()

	offset := map[string]any{"partition": settings{"server": r.db.Name}, "offset": map[string]int64{"lsn": early, "lsn_proc": early, "lsn_commit": early}}
	if reply := worker.CallSettled(t, http.MethodPatch, r.Path("/offsets"), map[string]any{"offsets": []any{offset}}); reply.Status != http.StatusOK {
		t.Fatalf("the PATCH gives %s", reply)
	}
	r.Resume()
	r.db.AwaitStreaming(t, r.db.Name)
	r.db.Exec(t, "INSERT INTO item VALUES (4, 'the-end')")
	if n := strings.Count(values(r.through("item", "the-end")), `"once"`); n != 1 {
		t.Errorf("the row after the offset has %d events", n)
	}
}

func doubtfulRequests(t *testing.T, worker *testbed.Worker) {
	r := newRig(t, worker, testbed.SharedPostgres(t), createItem)
	r.start("padding="+strings.Repeat("x", 910<<10), "database.password=********")
	if config := worker.Do(t, http.MethodGet, r.Path("/config"), nil).String(); !strings.Contains(config, `"********"`) {
		t.Error("the mask is not stored")
	}

	r.Stop()
	offset := map[string]any{"partition": settings{"server": "another"}, "offset": map[string]int64{"lsn": 1}}
	if reply := worker.CallSettled(t, http.MethodPatch, r.Path("/offsets"), map[string]any{"offsets": []any{offset}}); reply.Status != http.StatusOK {
		t.Errorf("a PATCH of a partition that is never read gives %s", reply)
	}
}

// keepPassword writes a provider's file, and returns the setting that names it.
func keepPassword(t *testing.T, dir, password string) string {
	file := filepath.Join(dir, "db.properties")
	if err := os.WriteFile(file, []byte("password="+password), 0o600); err != nil {
		t.Fatal(err)
	}
	return "database.password=${file:" + file + ":password}"
}

func rotatedOnPostgres(t *testing.T, worker *testbed.Worker) {
	dir, server := t.TempDir(), testbed.StartPostgres(t, testbed.PostgresOptions{Password: "superuser"})
	r := newRig(t, worker, server, createItem+"; CREATE ROLE reader SUPERUSER LOGIN PASSWORD 'first'")
	r.start("database.user=reader", keepPassword(t, dir, "first"), "retriable.restart.connector.wait.ms=200")

	keepPassword(t, dir, "second")
	r.db.Exec(t, "ALTER ROLE reader PASSWORD 'second'")
	r.db.Exec(t, "SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE usename = 'reader'")
	r.Fails("password authentication failed")
}

func rotatedOnMySQL(t *testing.T, worker *testbed.Worker) {
	dir, kafka, db := t.TempDir(), testbed.SharedKafka(t), testbed.SharedMySQL(t).NewDatabase(t)
	db.Exec(t, createItem)
	c := worker.NewConnector(t, db.Name, db.ConnectorConfig(t, kafka))
	c.Submit(keepPassword(t, dir, testbed.MySQLPassword), "retriable.restart.connector.wait.ms=200", "connect.keep.alive.interval.ms=500")
	db.AwaitStreaming(t)

	const rejections = "SELECT CAST(variable_value AS SIGNED) FROM performance_schema.global_status WHERE variable_name = 'Aborted_connects'"
	before := testbed.Query[int64](t, db, rejections)
	keepPassword(t, dir, "second")
	db.Exec(t, "SET sql_log_bin = 0; ALTER USER ? IDENTIFIED BY 'second'", db.Name)
	db.Server.EndStreams(t, db.Name)
	db.Exec(t, "INSERT INTO item VALUES (1, 'never')")
	db.Await(t, "SELECT ("+rejections+") >= ?", before+5)
	if task, events := worker.Status(t, c.Name).Tasks[0], kafka.Count(t, db.Name+"."+db.Name+".item"); task.State != "RUNNING" || events > 0 {
		t.Errorf("after five rejected logins the task is %+v, with %d events", task, events)
	}
}
