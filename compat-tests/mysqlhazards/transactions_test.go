package mysqlhazards

import (
	"fmt"
	"strings"
	"testing"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
	"github.com/spoorcdc/spoor/connectors/mysql/localmysql"
)

// prepare wraps statements in an XA transaction that has the connector's name.
func (r *rig) prepare(statements string) string {
	return fmt.Sprintf("XA START '%s'; %s XA END '%[1]s'; XA PREPARE '%[1]s';", r.name, statements)
}

func TestM11AChangeThatTheBinlogLacksFailsTheTask(t *testing.T) {
	t.Parallel()
	for setting, value := range map[string]string{"binlog_format": "STATEMENT", "binlog_row_image": "MINIMAL"} {
		t.Run(setting, func(t *testing.T) {
			onBoth(t, func(r *rig) {
				r.sql(createItem, "CREATE TABLE other LIKE item; INSERT INTO other VALUES (1, 1)")
				r.start("table.include.list=" + r.db.Name + ".item")
				odd := r.session()
				odd("SET " + setting + " = " + value + "; UPDATE other SET n = 9 WHERE id = 1")
				r.sql(insert(1))
				r.expect("item", created(1)...)

				odd("UPDATE item SET n = 9 WHERE id = 1")
				r.sql(insert(2))
				const cure = "event.processing.failure.handling.mode=warn"
				r.Fails(r.db.Name+".item", setting, "delete its offsets", cure)
				r.expect("item", created(1)...)
				r.stop()
				r.Resume(cure)
				r.expectAtLeastOnce("item", created(1, 2)...)
				r.Logs("WARN", setting)
			})
		})
	}
}

func TestM11CascadesGetAWarning(t *testing.T) {
	on(t, sharedMySQL, func(r *rig) {
		r.sql(createItem, "CREATE TABLE part (id int PRIMARY KEY, item int, FOREIGN KEY (item) REFERENCES item (id) ON DELETE CASCADE)")
		r.Submit()
		r.Logs("WARN", "cascading", r.db.Name+".part")
	})
}

func TestM12CompressedEvents(t *testing.T) {
	t.Parallel()
	test := func(compress, eventType string) func(*rig) {
		return func(r *rig) {
			r.start()
			file, position := r.db.Server.Position(r)
			a, b := strings.Repeat("a", 500), strings.Repeat("b", 500)
			r.sql(compress + fmt.Sprintf(`CREATE TABLE wide (id int PRIMARY KEY, v text COMMENT '%s');
				BEGIN; INSERT INTO wide VALUES (1, '%[1]s'), (2, '%[1]s'); UPDATE wide SET v = '%s' WHERE id = 1; DELETE FROM wide WHERE id = 2; COMMIT`, a, b))
			r.hasLogged(file, position, eventType)
			want := []string{`c {"id":1,"v":"` + a + `"}`, `c {"id":2,"v":"` + a + `"}`, `u {"id":1,"v":"` + b + `"}`, `d {"id":2,"v":"` + a + `"}`, `tombstone {"id":2}`}
			r.expect("wide", want...)
			r.stop()
			r.sql("INSERT INTO wide VALUES (3, '')")
			r.Resume()
			r.expect("wide", append(want, `c {"id":3,"v":""}`)...)
		}
	}
	t.Run("MySQL", func(t *testing.T) {
		on(t, sharedMySQL, test("SET binlog_transaction_compression = ON; ", "Transaction_payload"))
	})
	t.Run("MariaDB", func(t *testing.T) {
		on(t, func(t *testing.T) *testbed.MySQL {
			return testbed.StartMySQL(t, testbed.MySQLOptions{Version: localmysql.MariaDB, Settings: map[string]string{"log_bin_compress": "ON"}})
		}, test("", "Update_rows_compressed"))
	})
}

// hasLogged checks that the server has written an event of a type since a position.
func (r *rig) hasLogged(file string, position int64, eventType string) {
	r.Helper()
	rows, err := r.db.Connect(r).QueryContext(r.Context(), "SHOW BINLOG EVENTS IN ? FROM ?", file, position)
	r.Must(err)
	defer rows.Close()
	for rows.Next() {
		var found string
		var ignored any
		if r.Must(rows.Scan(&ignored, &ignored, &found, &ignored, &ignored, &ignored)); strings.HasPrefix(found, eventType) {
			return
		}
	}
	r.Must(rows.Err())
	// Another test may have started a new file.
	if last, _ := r.db.Server.Position(r); last == file {
		r.Fatalf("the binlog has no %s event", eventType)
	}
}

func TestM15XA(t *testing.T) {
	onBoth(t, func(r *rig) {
		r.sql(createItem)
		r.start()
		xa, commit, rollback := r.session(), "XA COMMIT '"+r.name+"'", "XA ROLLBACK '"+r.name+"'"
		xa(r.prepare(insert(-1)) + rollback)
		xa(r.prepare(insert(2)))
		r.sql(insert(1))
		r.expect("item", created(1)...)
		xa(commit)
		xa(fmt.Sprintf("XA START '%s'; %s XA END '%[1]s'; %[3]s ONE PHASE", r.name, insert(3), commit))

		xa(r.prepare(insert(5)))
		r.sql(insert(4))
		r.expect("item", created(1, 2, 3, 4)...)
		r.stop()
		r.Resume()
		r.awaitStreaming()
		xa(commit)

		xa(r.prepare(insert(-2)))
		r.sql(insert(6))
		r.expect("item", created(1, 2, 3, 4, 5, 6)...)
		r.stop()
		xa(rollback)
		r.sql(insert(7))
		r.Resume()
		r.expect("item", created(1, 2, 3, 4, 5, 6, 7)...)
	})
}

func TestM16Savepoints(t *testing.T) {
	test := func(r *rig) {
		r.sql(createItem)
		r.start()
		// A write that cannot be undone makes the server log what it rolls back.
		r.sql("CREATE TABLE plain (id int) ENGINE MyISAM",
			"BEGIN;"+insert(1)+"SAVEPOINT s;"+insert(-1)+"INSERT INTO plain VALUES (1); ROLLBACK TO s;"+insert(2)+"COMMIT",
			"BEGIN;"+insert(3)+"SAVEPOINT a;"+insert(4)+"SAVEPOINT b;"+insert(-2)+"SAVEPOINT c;"+insert(-3)+
				"INSERT INTO plain VALUES (2); ROLLBACK TO B;"+insert(5)+"RELEASE SAVEPOINT a; COMMIT",
			"BEGIN;"+insert(-4)+"INSERT INTO plain VALUES (3); ROLLBACK", insert(6))
		r.expect("item", created(1, 2, 3, 4, 5, 6)...)
		r.expect("plain", `c {"id":1}`, `c {"id":2}`, `c {"id":3}`)
	}
	t.Parallel()
	// With GTIDs, MySQL refuses to mix engines in a transaction.
	t.Run("by position", func(t *testing.T) { on(t, borrowSpare, test) })
	t.Run("MariaDB", func(t *testing.T) { on(t, sharedMariaDB, test) })
}
