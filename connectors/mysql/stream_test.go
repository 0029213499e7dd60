package mysql

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/spoorcdc/spoor/connectors/mysql/localmysql"
)

var allKinds = []string{byGTID, byPosition, mariaDB}

func TestEveryOffsetResumesWithExactlyTheRest(t *testing.T) {
	on(t, func(r *rig) {
		r.exec("CREATE TABLE t (id int PRIMARY KEY, a int); CREATE TABLE m (id int PRIMARY KEY) ENGINE=MyISAM")
		maps.Copy(r.settings, map[string]string{
			"include.schema.changes": "true", "provide.transaction.metadata": "true", "skipped.operations": "none", "table.exclude.list": `shop\.(m|_.*)`,
		})
		whole := r.start().sink()
		// Only a write that cannot be undone makes MariaDB log what is rolled back.
		compress, lasting := "SET binlog_transaction_compression = ON; ", ""
		if r.isMariaDB() {
			compress, lasting = "", "INSERT INTO m VALUES (1); "
		}
		r.exec(
			"BEGIN; INSERT INTO t VALUES (1, 1), (2, 2); UPDATE t SET id = 3 WHERE id = 2; COMMIT",
			"XA START 'x'; INSERT INTO t VALUES (4, 4), (5, 5); XA END 'x'; XA PREPARE 'x'",
			"XA START 'y'; INSERT INTO t VALUES (666, 0); XA END 'y'; XA PREPARE 'y'",
			"FLUSH BINARY LOGS; DELETE FROM t WHERE id = 1",
			"XA ROLLBACK 'y'; XA COMMIT 'x'",
			"ALTER TABLE t ADD b int AFTER id",
			"BEGIN; INSERT INTO t VALUES (6, 6, 6); SAVEPOINT s; INSERT INTO t VALUES (666, 0, 0); "+lasting+"ROLLBACK TO s; INSERT INTO t VALUES (7, 7, 7); COMMIT",
			"BEGIN; INSERT INTO t VALUES (666, 0, 0); CREATE TEMPORARY TABLE scratch (n int); ROLLBACK",
			"CREATE TABLE _new LIKE t; ALTER TABLE _new DROP a; RENAME TABLE t TO _old, _new TO t",
			compress+"INSERT INTO t VALUES (8, 8), (9, 9)",
			"CREATE TABLE u AS SELECT * FROM t",
			"TRUNCATE t",
		)
		whole.cut = true
		var rows []string
		for _, line := range r.catchUp(whole, 1) {
			if row, _, _ := strings.Cut(line, ",transaction="); strings.HasPrefix(line, "t ") || strings.HasPrefix(line, "u ") {
				rows = append(rows, row)
			}
		}
		r.expect(rows, "t {after={id=1,a=1}", "t {after={id=2,a=2}", "t {before={id=2,a=2}", "t tombstone", "t {after={id=3,a=2}",
			"t {before={id=1,a=1}", "t tombstone", "t {after={id=4,a=4}", "t {after={id=5,a=5}", "t {after={id=6,b=6,a=6}", "t {after={id=7,b=7,a=7}",
			"t {after={id=8,b=8}", "t {after={id=9,b=9}", "u {after={id=8,b=8}", "u {after={id=9,b=9}", "t {op=t}")

		if all := strings.Join(whole.lines, "\n"); strings.Count(all, "status=BEGIN") != strings.Count(all, "status=END") {
			r.Fatalf("a transaction lacks its BEGIN or its END:\n%s", all)
		}

		for i, c := range whole.checkpoints {
			// A task may have written the next definitions before it died.
			if later := whole.checkpoints[min(i+1, len(whole.checkpoints)-1)].state; i%2 == 1 {
				c.state = maps.Clone(c.state)
				maps.Copy(c.state, later)
			}
			resumed := c.sink()
			if err := r.run(resumed, reaches(1)); err != nil {
				r.Fatalf("from %v: %v", c.offset, err)
			}
			if !slices.Equal(resumed.lines, whole.lines) {
				r.Log("from", c.offset)
				r.expect(resumed.lines[len(c.lines):], whole.lines[len(c.lines):]...)
			}
		}
	}, allKinds...)
}

func TestRowsPreparedBeforeTheSnapshotArriveAtTheirCommit(t *testing.T) {
	on(t, func(r *rig) {
		r.exec("CREATE TABLE t (id int PRIMARY KEY)", "XA START 'x'; INSERT INTO t VALUES (1); XA END 'x'; XA PREPARE 'x'", "FLUSH BINARY LOGS; FLUSH BINARY LOGS")
		s := r.start().sink()
		r.exec("XA COMMIT 'x'", "XA START 'z'; INSERT INTO t VALUES (2); XA END 'z'; XA COMMIT 'z' ONE PHASE")
		r.expect(r.catchUp(s, 1), "t {after={id=1},op=c}", "t {after={id=2},op=c}")
	}, byPosition, mariaDB)
}

func TestDebeziumsOffsetInsideAnXATransactionLosesNothing(t *testing.T) {
	on(t, func(r *rig) {
		r.exec("CREATE TABLE t (id int PRIMARY KEY)")
		s := r.start().sink()
		r.exec("XA START 'x'; INSERT INTO t VALUES (1), (2); XA END 'x'; XA PREPARE 'x'; XA COMMIT 'x'")
		task := r.newTask()
		must(task, task.open(r.Context()))
		defer task.close()
		for _, e := range must(task.db.Select(r.Context(), fmt.Sprintf("SHOW BINLOG EVENTS IN '%s' FROM %d", s.offset[keyFile], s.offset[keyPos]))).Rows {
			if e[2] == "Write_rows" {
				s.offset[keyPos], s.offset[keyRow] = int64(parsePlace("", e[4]).Offset), int64(1)
			}
		}
		r.expect(r.catchUp(s, 1), "t {after={id=1},op=c}", "t {after={id=2},op=c}")
	}, byPosition)
}

func TestNothingIsSentAfterDefinitionsThatCouldNotBeStored(t *testing.T) {
	on(t, func(r *rig) {
		s := r.start().sink()
		s.refuses = true
		r.exec("CREATE TABLE t (id int PRIMARY KEY); INSERT INTO t VALUES (1)")
		r.expectFailure(s, "store the definitions")
		s.refuses = false
		r.expect(r.catchUp(s, 1), "t {after={id=1},op=c}")
	}, byPosition)
}

func TestHeldRowsPassThroughTheDisk(t *testing.T) {
	on(t, func(r *rig) {
		r.exec("CREATE TABLE t (id int PRIMARY KEY, body mediumtext); CREATE TABLE m (id int) ENGINE=MyISAM")
		r.settings["column.exclude.list"], r.settings["table.exclude.list"] = `shop\.t\.body`, `shop\.m`
		s := r.start().sink()
		large := func(ids ...int) (sql string) {
			for _, id := range ids {
				sql += fmt.Sprintf("INSERT INTO t VALUES (%d, REPEAT('x', %d)); ", id, spoolMemory*2/3)
			}
			return sql
		}
		r.exec("BEGIN; " + large(1) + "SAVEPOINT a; " + large(2, 3, 4) + "SAVEPOINT b; " + large(5, 6, 7) + "INSERT INTO m VALUES (1); ROLLBACK TO b; " + large(8) + "COMMIT")
		r.expect(r.catchUp(s, 1), "t {after={id=1},op=c}", "t {after={id=2},op=c}", "t {after={id=3},op=c}", "t {after={id=4},op=c}", "t {after={id=8},op=c}")
	}, mariaDB)
}

func TestHistoryRowsOfAVersionedTableAreNotChanges(t *testing.T) {
	on(t, func(r *rig) {
		r.exec("CREATE TABLE t (id int PRIMARY KEY, a int, b text, UNIQUE (b)) WITH SYSTEM VERSIONING; CREATE SEQUENCE numbers")
		s := r.start().sink()
		r.exec("INSERT INTO t VALUES (NEXTVAL(numbers), 1, NULL); UPDATE t SET a = 2; DELETE FROM t; DELETE HISTORY FROM t")
		r.expect(r.catchUp(s, 1), "t {after={id=1,a=1},op=c}", "t {before={id=1,a=1},after={id=1,a=2},op=u}", "t {before={id=1,a=2},op=d}", "t tombstone")
	}, mariaDB)
}

func TestAChangeThatTheLogLacksFailsWithItsCure(t *testing.T) {
	for name, c := range map[string]struct{ session, cause, setting, value string }{
		"statement": {"SET binlog_format = STATEMENT; UPDATE other SET a = 2; UPDATE t SET a = 2", "has changed table shop.t", "event.processing.failure.handling.mode", "warn"},
		"minimal":   {"SET binlog_row_image = MINIMAL; UPDATE other SET a = 2; UPDATE t SET a = 2", "binlog_row_image", "event.processing.failure.handling.mode", "warn"},
		"unlogged":  {"SET sql_log_bin = 0; ALTER TABLE t ADD b int", "has 2 columns, and the binlog 3", "snapshot.mode", "recovery"},
	} {
		t.Run(name, func(t *testing.T) {
			on(t, func(r *rig) {
				r.exec("CREATE TABLE t (id int PRIMARY KEY, a int); CREATE TABLE other LIKE t; INSERT INTO t VALUES (1, 1); INSERT INTO other VALUES (1, 1)")
				r.settings["table.exclude.list"] = `shop\.other`
				s := r.start().sink()
				r.exec("INSERT INTO t (id) VALUES (2); DELETE FROM other WHERE id = 2", c.session, "INSERT INTO t (id) VALUES (3)")
				r.expectFailure(s, c.cause, c.setting+"="+c.value)
				r.settings[c.setting] = c.value
				r.expect(r.catchUp(s, 1), "t {after={id=2},op=c}", "t {after={id=3},op=c}")
			}, byGTID, mariaDB)
		})
	}
}

func TestACharacterSetThatDiffersFromTheLogFails(t *testing.T) {
	on(t, func(r *rig) {
		r.exec("CREATE TABLE t (id int PRIMARY KEY, note text CHARSET latin1)")
		s := r.start().sink()
		r.exec("SET sql_log_bin = 0; ALTER TABLE t MODIFY note text CHARSET cp1251", "INSERT INTO t VALUES (1, 'ж')")
		r.expectFailure(s, "character set latin1, and the binlog has cp1251")
		r.settings["snapshot.mode"] = "recovery"
		r.expect(r.catchUp(s, 1), "t {after={id=1,note=ж},op=c}")
	}, byGTID)
}

// purge removes every binlog file but a new one.
func (r *rig) purge() {
	r.exec("FLUSH BINARY LOGS")
	file, _, _ := r.server.Position(r.Context())
	// A file stays while a stream that has hung up is still in it, or MariaDB has no checkpoint after it.
	for oldest := ""; oldest != file; {
		r.exec("PURGE BINARY LOGS TO '" + file + "'")
		task := r.newTask()
		must(task, task.open(r.Context()))
		oldest = must(listFiles(r.Context(), task.db))[0].File
		task.close()
	}
}

func TestPurgedBinlog(t *testing.T) {
	on(t, func(r *rig) {
		r.exec("CREATE TABLE t (id int PRIMARY KEY); CREATE TABLE other LIKE t")
		r.settings["table.exclude.list"] = `shop\.other`
		first := r.start()
		r.exec("INSERT INTO other VALUES (1); FLUSH BINARY LOGS")
		file, _, _ := r.server.Position(r.Context())
		quiet := first.sink()
		if err := r.run(quiet, func(s *sink) bool { return s.offset[keyFile] == file }); err != nil {
			r.Fatal("the offset does not follow quiet tables:", err)
		}
		r.exec("INSERT INTO t VALUES (1)")
		r.purge()
		r.expectFailure(first.sink(), "purged", "snapshot.mode=when_needed")
		r.settings["snapshot.mode"] = "when_needed"
		again := first.sink()
		if r.expect(r.catchUp(again, 1), "t {after={id=1},op=r}"); again.epoch == first.epoch {
			r.Error("the new snapshot is in the old epoch")
		}
	}, allKinds...)
}

func TestAStreamByPositionLearnsItsGTIDs(t *testing.T) {
	on(t, func(r *rig) {
		s := r.start().sink()
		want := s.offset[keyGTIDs]
		delete(s.offset, keyGTIDs)
		if err := r.run(s, func(s *sink) bool { return s.offset[keyGTIDs] != nil }); err != nil || s.offset[keyGTIDs] != want {
			r.Errorf("got %v (%v), want %v", s.offset, err, want)
		}
	}, byGTID, mariaDB)
}

func TestFailoverGoesOnByGTID(t *testing.T) {
	for _, kind := range []string{byGTID, mariaDB} {
		t.Run(kind, func(t *testing.T) {
			primary := must(localmysql.Start(t.Context(), serverOptions[kind]))
			defer primary.Close()
			replica := must(localmysql.Start(t.Context(), localmysql.Options{ReplicaOf: primary}))
			defer replica.Close()
			r := newRig(t, primary)
			r.exec("CREATE TABLE t (id int PRIMARY KEY); FLUSH BINARY LOGS; FLUSH BINARY LOGS")
			s := r.start().sink()
			r.exec("INSERT INTO t VALUES (1)", "XA START 'x'; INSERT INTO t VALUES (2); XA END 'x'; XA PREPARE 'x'")
			r.catchUp(s, 1)
			r.exec("XA COMMIT 'x'; ALTER TABLE t ADD a int FIRST; INSERT INTO t VALUES (3, 3)")
			for _, step := range []func(context.Context) error{func(ctx context.Context) error { return replica.CatchUp(ctx, primary) }, replica.Promote} {
				if err := step(t.Context()); err != nil {
					t.Fatal(err)
				}
			}
			ahead := s.sink()
			r.catchUp(ahead, 2)

			r.server, r.settings["database.port"] = replica, fmt.Sprint(replica.Port())
			r.expectFailure(ahead, "lacks transactions")
			r.exec("INSERT INTO t VALUES (4, 4)")
			before := s.trail
			r.expect(r.catchUp(s, 3), "t {after={id=1},op=c}", "t {after={id=2},op=c}", "t {after={a=3,id=3},op=c}", "t {after={a=4,id=4},op=c}")
			if s.trail.Compare(before) <= 0 {
				t.Errorf("the trail went from %v to %v", before, s.trail)
			}
		})
	}
}
