package hazards

import (
	"fmt"
	"net/http"
	"testing"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

func TestP6QuietTablesDoNotHoldTheLog(t *testing.T) {
	t.Parallel()
	const write = "INSERT INTO busy SELECT generate_series(1, 1000)"
	r := newRig(t, on{})
	elsewhere := r.db.Server.NewDatabase(t)
	elsewhere.Exec(t, "CREATE TABLE busy (n int)")
	r.sql(createItem, "CREATE TABLE busy (n int)")
	r.start("table.include.list=public.item", "publication.autocreate.mode=filtered")
	for _, db := range []*testbed.Database{r.db, elsewhere} {
		db.Exec(t, write)
		end := r.logEnd()
		// A checkpoint logs the running transactions, which lets the slot's start move too.
		testbed.Eventually(t, func() error {
			r.sql("CHECKPOINT")
			r.catchUp()
			if confirmed, stored := r.confirmed(), r.stored(); confirmed > stored {
				t.Fatalf("the slot is at %d, ahead of the offset at %d", confirmed, stored)
			}
			if kept := testbed.Query[int64](t, r.db, "SELECT (restart_lsn - '0/0')::bigint"+theSlot); kept < end {
				return fmt.Errorf("the slot keeps the log from %d, want %d", kept, end)
			}
			return nil
		})
	}
	r.retry()
	r.sql("INSERT INTO item VALUES (1, 1)")
	r.expect("item", `c {"id":1,"n":1}`)
}

// missRow publishes row 1, and inserts row 2 while the connector is stopped.
func (r *rig) missRow() {
	r.Helper()
	r.sql(createItem, "INSERT INTO item VALUES (1, 1)")
	r.start()
	r.catchUp()
	r.stop()
	r.sql("INSERT INTO item VALUES (2, 2)")
}

func TestP7AGapIsNeverPassedInSilence(t *testing.T) {
	t.Parallel()
	failsAndReadsAgain := func(r *rig, reason string) {
		r.Resume()
		r.Fails("changes would be missed", reason, "when_needed")
		r.retry() // which must not find the gap papered over
		r.Fails("changes would be missed", reason)
		r.retry("snapshot.mode=when_needed")
		r.Logs("WARN", reason, "deleted")
		r.awaitStreaming()
		r.sql("INSERT INTO item VALUES (3, 3)")
		r.expect("item", `r {"id":1,"n":1}`, `r {"id":1,"n":1}`, `r {"id":2,"n":2}`, `c {"id":3,"n":3}`)
	}
	scenario(t, "dropped", func(r *rig) {
		r.missRow()
		r.sql(dropSlot)
		failsAndReadsAgain(r, "does not exist")
	})
	scenario(t, "recreated", func(r *rig) {
		r.missRow()
		r.sql(dropSlot, createSlot)
		failsAndReadsAgain(r, "has moved on")
	})
	parallel(t, "invalidated", func(t *testing.T) {
		r := newRig(t, on{postgres: testbed.StartPostgres(t, testbed.PostgresOptions{Settings: map[string]string{"max_slot_wal_keep_size": "16MB"}})})
		r.missRow()
		for range 3 {
			r.flushedMark()
			r.sql("SELECT pg_switch_wal()")
		}
		r.sql("CHECKPOINT")
		r.holds("SELECT wal_status = 'lost'" + theSlot)
		failsAndReadsAgain(r, "invalidated")
	})
	scenario(t, "a slot ahead is refused under trust_offset", func(r *rig) {
		r.missRow()
		r.sql(advanceSlot)
		r.retry("offset.mismatch.strategy=trust_offset")
		r.Fails("has moved on", "trust_slot")
	})
	for _, setting := range []string{
		"lsn.flush.mode=connector_and_driver", "offset.mismatch.strategy=trust_slot",
		"offset.mismatch.strategy=trust_greater_lsn", "internal.log.position.check.enable=false",
	} {
		scenario(t, "a slot ahead is accepted under "+setting, func(r *rig) {
			r.missRow()
			r.sql(advanceSlot, "INSERT INTO item VALUES (3, 3)")
			r.retry(setting)
			r.expect("item", `r {"id":1,"n":1}`, `c {"id":3,"n":3}`)
		})
	}
}

func TestP14OpenTransactionsAreNamed(t *testing.T) {
	t.Parallel()
	// They would hold up the slots of every other test on a shared server.
	r := newRig(t, on{postgres: testbed.StartPostgres(t, testbed.PostgresOptions{})})
	r.sql(createItem)
	blocker := r.db.Connect(t)
	_, err := blocker.Exec(t.Context(), "BEGIN; INSERT INTO item VALUES (1, 1)")
	r.Must(err)
	r.Submit()
	r.Waits("replication slot", fmt.Sprint("process ", blocker.PgConn().PID()))
	r.stop()
	r.db.Await(t, "NOT EXISTS (SELECT FROM pg_stat_activity WHERE application_name = 'spoor') AND NOT EXISTS (SELECT"+theSlot+")")

	_, err = blocker.Exec(t.Context(), "PREPARE TRANSACTION 'first'")
	r.Must(err)
	r.Resume()
	r.Waits("replication slot", "prepared transaction 'first'")
	r.sql("COMMIT PREPARED 'first'")
	r.awaitStreaming()
	r.recovers()

	r.sql("BEGIN; INSERT INTO item VALUES (2, 2); PREPARE TRANSACTION 'kept'", "BEGIN; INSERT INTO item VALUES (3, 3); PREPARE TRANSACTION 'undone'",
		"INSERT INTO item VALUES (4, 4)")
	r.catchUp()
	r.expect("item", `r {"id":1,"n":1}`, `c {"id":4,"n":4}`)
	r.stop()
	r.sql("ROLLBACK PREPARED 'undone'", "COMMIT PREPARED 'kept'")
	r.Resume()
	r.expect("item", `r {"id":1,"n":1}`, `c {"id":4,"n":4}`, `c {"id":2,"n":2}`)
}

func TestPatchedOffset(t *testing.T) {
	t.Parallel()
	r := newRig(t, on{})
	r.sql(createItem)
	r.start()
	early := r.logEnd()
	r.sql("INSERT INTO item VALUES (1, 1)")
	r.catchUp()
	r.stop()
	stored := r.stored()
	for position, reason := range map[int64]string{early: "has moved on", r.logEnd() + 1<<40: "beyond the end"} {
		reply := r.patchOffset(map[string]any{"lsn": position})
		r.Same("the status", http.StatusBadRequest, reply.Status)
		r.Must(testbed.Mentions(string(reply.Body), reason, "earliest", fmt.Sprint("lsn ", r.confirmed())))
	}
	r.Same("the offset after the refusals", stored, r.stored())

	r.sql("INSERT INTO item VALUES (2, 2)")
	between := r.logEnd()
	r.sql("INSERT INTO item VALUES (3, 3)")
	r.Same("the status", http.StatusOK, r.patchOffset(map[string]any{"lsn": r.confirmed()}).Status)
	r.Same("the status", http.StatusOK, r.patchOffset(map[string]any{"lsn": between}).Status)
	r.Resume()
	r.expect("item", `c {"id":1,"n":1}`, `c {"id":3,"n":3}`)
}

// test_decoding stands in for decoderbufs, and the test for the Debezium that reads it.
func TestSlotOfAnotherPlugin(t *testing.T) {
	t.Parallel()
	r := newRig(t, on{})
	r.sql(createItem, "SELECT pg_create_logical_replication_slot(current_database(), 'test_decoding')", "INSERT INTO item VALUES (1, 1)")
	r.Set("plugin.name=decoderbufs")
	r.Refused("plugin.name=pgoutput", "docs/postgresql.md")
	r.Submit("plugin.name")
	newSlot := r.name + "_pgoutput"
	createNewSlot := "SELECT pg_create_logical_replication_slot('" + newSlot + "', 'pgoutput')"
	r.Fails("test_decoding", "create the publication", createNewSlot, "slot.name="+newSlot)
	r.stop()

	r.sql(createPublication, createNewSlot, "INSERT INTO item VALUES (2, 2)", "INSERT INTO item VALUES (3, 3)")
	debeziums := testbed.Query[map[string]int64](t, r.db, `
		WITH read AS (SELECT (lsn - '0/0')::bigint AS lsn, xid, data FROM pg_logical_slot_get_changes(current_database(), NULL, NULL))
		SELECT json_build_object('lsn', lsn, 'txId', xid::text::bigint, 'lsn_commit', (SELECT max(lsn) FROM read WHERE data LIKE 'COMMIT%' AND lsn <= last.lsn))
		FROM read last WHERE data LIKE '%INSERT%' ORDER BY lsn DESC LIMIT 1`)
	r.sql("INSERT INTO item VALUES (4, 4)")
	r.Submit("slot.name="+newSlot, "plugin.name=pgoutput")
	reply := r.patchOffset(map[string]any{
		"lsn": debeziums["lsn"], "lsn_proc": debeziums["lsn"], "lsn_commit": debeziums["lsn_commit"], "txId": debeziums["txId"], "messageType": "INSERT",
	})
	if reply.Status != http.StatusOK {
		t.Fatalf("Debezium's offset is refused: %s", reply)
	}
	r.Resume()
	r.sql(dropSlot, "INSERT INTO item VALUES (5, 5)")
	r.expect("item", `c {"id":4,"n":4}`, `c {"id":5,"n":5}`)
}
