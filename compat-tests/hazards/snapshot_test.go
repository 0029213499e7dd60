package hazards

import (
	"fmt"
	"testing"

	"github.com/spoorcdc/spoor/compat-tests/internal/link"
)

// A gate holds a snapshot between the moment that it shows and its first query.
// The connector opens a connection there, while that for replication is idle in
// the transaction that exported the snapshot.
type gate struct {
	*rig
	keeper func(sql string)
}

func (r *rig) closeGate() gate {
	r.Helper()
	g := gate{r, r.session()}
	g.keeper("SELECT pg_advisory_lock(1)")
	r.Set("database.initial.statements=SELECT pg_advisory_xact_lock_shared(1) FROM pg_stat_activity " +
		"WHERE datname = current_database() AND backend_type = 'walsender' AND state = 'idle in transaction'")
	return g
}

func (g gate) awaitArrival() {
	g.Helper()
	g.db.Await(g, "EXISTS (SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event = 'advisory')")
}

func (g gate) open() { g.keeper("SELECT pg_advisory_unlock(1)") }

func TestP15SeamHasNoGapOrOverlap(t *testing.T) {
	t.Parallel()
	for name, setup := range map[string][]string{"new slot": nil, "existing slot": {createPublication, createSlot}} {
		scenario(t, name, func(r *rig) {
			load := r.startLoad()
			r.sql(setup...)
			load.advance()
			g := r.closeGate()
			r.Submit()
			g.awaitArrival()
			load.advance()
			g.open()
			r.awaitStreaming()
			load.arrivedOnce()
			r.holds("SELECT count(*) = 1 FROM pg_replication_slots WHERE database = current_database()")
		})
	}
}

const bulkRows = 4000

// stallInSnapshot returns when part of a table, bulk, is published, and the rest
// cannot be. A small table, later, is read after it.
func (r *rig) stallInSnapshot(settings ...string) *link.Link {
	r.Helper()
	r.sql(fmt.Sprintf("CREATE TABLE bulk (id int PRIMARY KEY, n int); INSERT INTO bulk SELECT i, 0 FROM generate_series(1, %d) i", bulkRows),
		"CREATE TABLE later (id int PRIMARY KEY); INSERT INTO later VALUES (1)")
	l := r.throughLink()
	l.StallAfter(50_000) // a row takes some 20 bytes
	r.Submit(settings...)
	r.awaitCount("bulk", 100)
	return l
}

func TestP16DDLDuringASnapshot(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ ddl, want string }{
		"rewritten":       {"ALTER TABLE item ALTER id TYPE bigint", `r {"id":1,"n":2,"m":3}`},
		"column added":    {"ALTER TABLE item ADD extra int DEFAULT 9", `r {"id":1,"n":2,"m":3}`},
		"column dropped":  {"ALTER TABLE item DROP n", `r {"id":1,"m":3}`},
		"column replaced": {"ALTER TABLE item RENAME n TO old; ALTER TABLE item RENAME m TO n; ALTER TABLE item ADD m int", `r {"id":1,"old":2,"n":3,"m":null}`},
		"table replaced":  {"ALTER TABLE item RENAME TO old; CREATE TABLE item (LIKE old INCLUDING ALL); INSERT INTO item VALUES (4, 5, 6)", `r {"id":4,"n":5,"m":6}`},
	} {
		scenario(t, name+" before the lock", func(r *rig) {
			r.sql("CREATE TABLE item (id int PRIMARY KEY, n int, m int); INSERT INTO item VALUES (1, 2, 3)")
			g := r.closeGate()
			r.Submit()
			g.awaitArrival()
			r.sql(c.ddl)
			g.open()
			r.catchUp()
			r.expect("item", c.want)
		})
	}
	for name, settings := range map[string][]string{
		"all tables are locked first": nil,
		"so is one with a statement of its own": {
			"snapshot.select.statement.overrides=public.later", "snapshot.select.statement.overrides.public.later=SELECT * FROM later;",
		},
	} {
		scenario(t, name, func(r *rig) {
			l := r.stallInSnapshot(settings...)
			r.holds("EXISTS (SELECT FROM pg_locks JOIN pg_database d ON d.oid = database WHERE datname = current_database() AND relation = 'later'::regclass)")
			r.sql("INSERT INTO later VALUES (2)")
			l.Resume()
			r.expect("later", `r {"id":1}`, `c {"id":2}`)
		})
	}
	scenario(t, "the database's timeouts do not apply", func(r *rig) {
		role := r.newRole("SUPERUSER")
		r.sql(createItem, "INSERT INTO item VALUES (1, 1)")
		timeouts := []string{"statement_timeout", "idle_in_transaction_session_timeout", "idle_session_timeout"}
		if r.db.Server.Version >= 17 {
			timeouts = append(timeouts, "transaction_timeout")
		}
		for _, timeout := range timeouts {
			r.sql("ALTER ROLE " + role + " SET " + timeout + " = '1s'")
		}
		r.start("snapshot.select.statement.overrides=public.item", "snapshot.select.statement.overrides.public.item=SELECT item.* FROM item, pg_sleep(1.5)")
		r.sql("INSERT INTO item VALUES (2, 2)")
		r.expect("item", `r {"id":1,"n":1}`, `c {"id":2,"n":2}`)
	})
	scenario(t, "snapshot.lock.timeout.ms", func(r *rig) {
		r.sql(createItem, "INSERT INTO item VALUES (1, 1)")
		g := r.closeGate()
		r.Submit("snapshot.lock.timeout.ms=100")
		g.awaitArrival()
		locker := r.session()
		locker("BEGIN; LOCK TABLE item")
		g.open()
		r.Logs("WARN", "try again", "lock timeout")
		locker("COMMIT")
		r.expect("item", `r {"id":1,"n":1}`)
	})
}

func TestP17RowLevelSecurityCannotHideRows(t *testing.T) {
	t.Parallel()
	r := newRig(t, on{})
	role := r.newRole("REPLICATION")
	r.sql(createItem, "INSERT INTO item VALUES (1, 1)", "ALTER TABLE item ENABLE ROW LEVEL SECURITY", "GRANT SELECT ON item TO "+role, createPublication)
	r.Submit()
	cure := `ALTER ROLE "` + role + `" BYPASSRLS`
	r.Fails("public.item", "row-level security", cure)
	r.sql(cure)
	r.retry()
	r.expect("item", `r {"id":1,"n":1}`)
}

func TestInterruptedSnapshotFoldsToTheTable(t *testing.T) {
	t.Parallel()
	change := func(r *rig) {
		r.sql("DELETE FROM bulk WHERE id <= 5", "UPDATE bulk SET n = 1 WHERE id IN (6, 3999)", "UPDATE bulk SET id = -7 WHERE id = 7", "INSERT INTO bulk VALUES (0, 0)")
	}
	check := func(r *rig) {
		r.catchUp()
		r.foldsToTable("bulk")
		r.foldsToTable("later")
	}
	parallel(t, "kill -9", func(t *testing.T) {
		r := newMortalRig(t)
		l := r.stallInSnapshot()
		r.Worker.Kill(t)
		change(r)
		l.Resume()
		r.Worker.Start(t)
		check(r)
	})
	scenario(t, "lost connection", func(r *rig) {
		l := r.stallInSnapshot()
		change(r)
		l.Cut()
		l.Resume()
		check(r)
	})
}

func TestPauseAndResume(t *testing.T) {
	t.Parallel()
	scenario(t, "in the snapshot", func(r *rig) {
		l := r.stallInSnapshot()
		r.pause()
		l.Resume()
		r.sql("DELETE FROM bulk WHERE id = 1")
		r.awaitMetric("seconds_since_progress", 2)
		if got := r.count("bulk"); got >= bulkRows {
			r.Fatalf("all %d rows were published in the pause", got)
		}
		r.Resume()
		r.expect("later", `r {"id":1}`)
		r.expect("bulk", append(series(`r {"id":%d,"n":0}`, 1, bulkRows), `d {"id":1,"n":null}`, `tombstone {"id":1}`)...)
	})
	scenario(t, "in the stream", func(r *rig) {
		load := r.startLoad()
		r.start("status.update.interval.ms=100")
		load.flows()
		r.pause()
		r.sql("CREATE TABLE held (id int PRIMARY KEY); INSERT INTO held VALUES (1)")
		end := r.logEnd()
		r.awaitReports(10)
		r.expect("held")
		if r.confirmed() >= end {
			r.Fatal("the slot has passed a change that the pause holds back")
		}
		r.Resume()
		load.arrivedOnce()
		r.expect("held", `c {"id":1}`)
	})
}
