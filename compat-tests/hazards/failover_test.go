package hazards

import (
	"errors"
	"fmt"
	"testing"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

func awaitReplay(r *rig, standby *testbed.Postgres, position int64) {
	r.Helper()
	standby.Database("postgres").Await(r, "pg_last_wal_replay_lsn() - '0/0' >= $1", position)
}

func promote(r *rig, standby *testbed.Postgres) {
	r.Helper()
	standby.Database("postgres").Exec(r, "SELECT pg_promote(false)")
	standby.Database("postgres").Await(r, "NOT pg_is_in_recovery()")
}

func TestP8FailoverGoesOnOnlyInTheSameHistory(t *testing.T) {
	t.Parallel()
	parallel(t, "a standby with no slot, or without published commits", func(t *testing.T) {
		r := newRig(t, on{postgres: testbed.StartPostgres(t, testbed.PostgresOptions{})})
		r.sql(createItem)
		r.start()
		standby := r.db.Server.StartStandby(t)
		awaitReplay(r, standby, r.flushedMark())
		promote(r, standby)
		r.sql("SELECT pg_switch_wal()", "INSERT INTO item VALUES (1, 1)")
		r.catchUp()
		r.stop()

		r.moveTo(standby)
		r.retry()
		r.Fails("changes would be missed", "does not exist")

		// Now the slot is before the offset and the log's end after it, as if all were well.
		r.sql(createSlot)
		for r.flushedMark() <= r.stored() {
			r.sql("SELECT pg_switch_wal()")
		}
		r.holds("SELECT confirmed_flush_lsn - '0/0' < $1"+theSlot, r.stored())
		r.retry()
		r.Fails("changes would be missed", "not in the history", "timeline 2")
	})
	parallel(t, "another database system", func(t *testing.T) {
		other := testbed.StartPostgres(t, testbed.PostgresOptions{})
		r := newRig(t, on{})
		other.CreateDatabase(t, r.name)
		r.missRow()
		r.moveTo(other)
		r.sql(createItem, createPublication, createSlot)
		r.retry()
		r.Fails("changes would be missed", "database system")
	})
	parallel(t, "slot.failover", func(t *testing.T) {
		r := newRig(t, on{postgres: testbed.StartPostgres(t, testbed.PostgresOptions{})})
		r.sql(createItem)
		r.start("slot.failover=true")
		if r.db.Server.Version < 17 {
			r.Logs("WARN", "without failover", "17")
			return
		}
		standby := startSynchronisedStandby(r)
		r.sql("INSERT INTO item VALUES (1, 1)")
		r.catchUp()
		r.stop()
		r.sql("INSERT INTO item VALUES (2, 2)")
		awaitReplay(r, standby, r.logEnd())
		r.db.Server.Crash()
		promote(r, standby)

		r.moveTo(standby)
		r.retry()
		r.sql("INSERT INTO item VALUES (3, 3)")
		r.expect("item", `c {"id":1,"n":1}`, `c {"id":2,"n":2}`, `c {"id":3,"n":3}`)
	})
}

// startSynchronisedStandby returns a standby that has a lasting copy of the rig's slot.
func startSynchronisedStandby(r *rig) *testbed.Postgres {
	r.Helper()
	standby := r.db.Server.StartStandby(r)
	r.sql("SELECT pg_create_physical_replication_slot('standby', true)")
	copied := standby.Database(r.name)
	for _, setting := range []string{
		"primary_slot_name = 'standby'", "sync_replication_slots = on",
		fmt.Sprintf("primary_conninfo = 'host=127.0.0.1 port=%d user=postgres dbname=postgres'", r.db.Server.Port()),
	} {
		copied.Exec(r, "ALTER SYSTEM SET "+setting)
	}
	standby.Restart(r)
	r.Await(func() error {
		if testbed.Query[bool](r, copied, "SELECT EXISTS (SELECT"+theSlot+" AND synced AND NOT temporary)") {
			return nil
		}
		r.sql("SELECT pg_log_standby_snapshot()")
		r.catchUp()
		return errors.New("the standby has no copy of the slot")
	})
	return standby
}

func TestCaptureFromAStandby(t *testing.T) {
	t.Parallel()
	r := newRig(t, on{postgres: testbed.StartPostgres(t, testbed.PostgresOptions{})})
	r.sql(createItem, "INSERT INTO item VALUES (1, 1)")
	primary, standby := r.db, r.db.Server.StartStandby(t)
	write := func(sql string) {
		primary.Exec(t, sql)
		awaitReplay(r, standby, testbed.Query[int64](t, primary, "SELECT (pg_current_wal_flush_lsn() - '0/0')::bigint"))
	}
	r.moveTo(standby)
	r.Submit()
	if standby.Version < 16 {
		r.Fails("standby", "version 16", "primary")
		return
	}
	r.Fails("on the primary", `CREATE PUBLICATION "dbz_publication"`)
	write(createPublication)
	r.retry()
	r.Await(func() error {
		if primary.Exec(t, "SELECT pg_log_standby_snapshot()"); !r.db.Streaming(t, r.name) {
			return errors.New("nothing streams from the standby")
		}
		return nil
	})
	write("INSERT INTO item VALUES (2, 2)")
	r.awaitCount("item", 2)
	r.stop()
	write("INSERT INTO item VALUES (3, 3)")
	r.Resume()
	r.awaitCount("item", 3)

	promote(r, standby)
	r.sql("INSERT INTO item VALUES (4, 4)")
	r.awaitCount("item", 4)
	r.retry()
	r.sql("INSERT INTO item VALUES (5, 5)")
	r.expect("item", append([]string{`r {"id":1,"n":1}`}, series(`c {"id":%d,"n":%[1]d}`, 2, 5)...)...)
}
