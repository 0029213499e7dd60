package mysql

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"sync"
	"testing"
)

// as makes the connector log in as a new user with some rights beside those to read.
func (r *rig) as(rights string) {
	r.exec("DROP USER IF EXISTS reader; CREATE USER reader; GRANT SELECT, REPLICATION SLAVE, REPLICATION CLIENT" + rights + " ON *.* TO reader")
	r.settings["database.user"] = "reader"
}

var counted = regexp.MustCompile(`^t \{(?:before=\{id=\d+,n=(\d+)\},)?after=\{id=(\d+),n=(\d+)\}`)

func TestSeamHasNoGapOrOverlapUnderWrites(t *testing.T) {
	seam := func(rights, mode string) func(*rig) {
		return func(r *rig) {
			r.exec("CREATE TABLE t (id int PRIMARY KEY, n int); INSERT INTO t VALUES (0, 0), (1, 0), (2, 0)")
			r.as(rights)
			r.settings["snapshot.locking.mode"] = mode
			writing, stop := context.WithCancel(r.Context())
			var writers sync.WaitGroup
			defer writers.Wait()
			defer stop()
			for id := range 3 {
				writers.Go(func() {
					session := must(r.server.DB().Conn(context.Background()))
					defer session.Close()
					for writing.Err() == nil {
						must(session.ExecContext(context.Background(), fmt.Sprint("UPDATE shop.t SET n = n + 1 WHERE id = ", id)))
					}
				})
			}
			s := checkpoint{}.sink()
			if err := r.run(s, func(s *sink) bool { return len(s.lines) > 100 }); err != nil {
				r.Fatal(err)
			}
			stop()
			writers.Wait()
			last := map[string]string{}
			for _, line := range r.catchUp(s, 1) {
				m := counted.FindStringSubmatch(line)
				if m[1] != last[m[2]] {
					r.Fatalf("%s follows n=%s", line, last[m[2]])
				}
				last[m[2]] = m[3]
			}
			for id, n := range last {
				var want string
				if err := r.server.DB().QueryRow("SELECT n FROM shop.t WHERE id = " + id).Scan(&want); err != nil || n != want {
					r.Errorf("row %s ends at %s, and the table has %s (%v)", id, n, want, err)
				}
			}
		}
	}
	t.Run("global lock", func(t *testing.T) { on(t, seam(", RELOAD", "minimal"), byGTID, byPosition) })
	t.Run("table locks", func(t *testing.T) { on(t, seam(", LOCK TABLES", "minimal"), byGTID, byPosition) })
	t.Run("extended", func(t *testing.T) { on(t, seam(", RELOAD", "extended"), byGTID, mariaDB) })
	t.Run("no rights", func(t *testing.T) { on(t, seam("", "minimal"), mariaDB) })
}

func TestSnapshotWithNoRightToLock(t *testing.T) {
	on(t, func(r *rig) {
		r.exec("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)")
		r.as("")
		r.expectFailure(checkpoint{}.sink(), "grant RELOAD or LOCK TABLES")
		r.settings["snapshot.locking.mode"] = "none"
		r.expect(r.catchUp(checkpoint{}.sink(), 1), "t {after={id=1},op=r}")
	}, byGTID)
}

func TestWritersPassWhileTheLockWaitsForALongQuery(t *testing.T) {
	on(t, func(r *rig) {
		r.exec("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)")
		r.as(", RELOAD, PROCESS")
		gate := must(r.server.DB().Conn(r.Context()))
		defer gate.Close()
		must(gate.ExecContext(r.Context(), "DO GET_LOCK('gate', 0)"))
		var long sync.WaitGroup
		defer long.Wait()
		long.Go(func() { _ = r.server.Exec(r.Context(), "SELECT GET_LOCK('gate', 60) FROM shop.t") })
		for waiting := 0; waiting == 0; {
			must(0, gate.QueryRowContext(r.Context(), "SELECT count(*) FROM information_schema.processlist WHERE state = 'User lock'").Scan(&waiting))
		}
		s, passed := checkpoint{}.sink(), false
		err := r.run(s, func(s *sink) bool {
			if s.waiting != nil && !passed {
				r.exec("SET lock_wait_timeout = 20; INSERT INTO t VALUES (2)")
				must(gate.ExecContext(r.Context(), "DO RELEASE_LOCK('gate')"))
				passed = true
			}
			return len(s.lines) == 2
		})
		if err != nil || !passed {
			r.Fatal(err, passed)
		}
	}, byGTID)
}

func TestInterruptedSnapshotStreamsFromItsFirstPosition(t *testing.T) {
	on(t, func(r *rig) {
		r.exec("CREATE TABLE t (id int PRIMARY KEY, a int); INSERT INTO t VALUES (1, 1), (2, 2), (3, 3)")
		r.settings["snapshot.checkpoint.rows"] = "1"
		s, crash := checkpoint{}.sink(), errors.New("crash")
		s.cut, s.each = true, func(s *sink) error {
			if len(s.lines) > 0 {
				return crash
			}
			return nil
		}
		if err := r.run(s, func(*sink) bool { return false }); !errors.Is(err, crash) {
			r.Fatal(err)
		}
		r.exec("DELETE FROM t WHERE id = 1; ALTER TABLE t DROP a; INSERT INTO t VALUES (4)")
		s.each = func(s *sink) error {
			if s.trail.Closed && !strings.Contains(strings.Join(s.lines, ""), "{id=4},op=c") {
				return errors.New("the load ends before the stream has caught up")
			}
			return nil
		}
		if err := r.run(s, func(s *sink) bool { return s.trail.Closed }); err != nil {
			r.Fatal(err)
		}
		r.expect(s.lines, "t {after={id=1,a=1},op=r}", "t {after={id=2},op=r}", "t {after={id=3},op=r}", "t {after={id=4},op=r}",
			"t {before={id=1,a=1},op=d}", "t tombstone", "t {after={id=4},op=c}")
		if s.epoch != 1 {
			r.Errorf("the load took %d epochs", s.epoch)
		}
	}, allKinds...)
}

func TestSnapshotOverridesKeepOrderAndValues(t *testing.T) {
	on(t, func(r *rig) {
		r.exec("CREATE TABLE a (id int PRIMARY KEY, n int); INSERT INTO a VALUES (1, 1), (2, 2), (3, 3)",
			"CREATE TABLE b (id int PRIMARY KEY, f float, n int); INSERT INTO b VALUES (1, 16777215, 1)")
		r.settings["snapshot.select.statement.overrides"] = "shop.a,shop.b"
		r.settings["snapshot.select.statement.overrides.shop.a"] = "SELECT n, id FROM shop.a WHERE id > 1 ORDER BY id DESC;"
		r.settings["snapshot.select.statement.overrides.shop.b"] = "SELECT f, id FROM shop.b"
		r.expect(r.catchUp(checkpoint{}.sink(), 1), "a {after={id=3,n=3},op=r}", "a {after={id=2,n=2},op=r}", "b {after={id=1,f=1.6777215E7},op=r}")
	}, mariaDB)
}
