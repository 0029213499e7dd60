//go:build large

package takeover

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
	"github.com/spoorcdc/spoor/connectors/mysql/localmysql"
)

func TestMySQLHopsUnderWritesAndDDL(t *testing.T) {
	t.Parallel()
	c := newWorkers(t, "disabled", testbed.WorkerOptions{WithMySQL: true})
	c.java.Launch(c)
	servers := []*testbed.MySQL{
		testbed.SharedMySQLOf(t, localmysql.MySQL84, true),
		testbed.SharedMySQLOf(t, localmysql.MySQL84, false),
		testbed.SharedMySQLOf(t, localmysql.MariaDB, true),
	}
	c.java.AwaitReady(c)
	all := startMySQLRelays(c, c.java, servers...)
	all.stopInside(c.java)
	all.handTo(c.spoor)

	// Debezium will have only spoor's history of these.
	late := startMySQLRelays(c, c.spoor, servers[0], servers[2])
	all.stopInside(c.spoor)
	slices.Concat(all, late).handTo(c.java)

	// This one will have published nothing but its snapshot.
	quiet := newMySQLRelay(*c, c.java, servers[1])
	resume := all.pauseAtDDL()
	for name := range connectors {
		c.kafka.AwaitRecords(c, quiet.topic(name), len(quiet.writers))
	}
	late[1].catchUp()
	late[0].commitCompressed()
	c.java.Stop(c)
	resume()
	quiet.run(func(testbed.T, string) {})
	all = slices.Concat(all, late, mysqlRelays{quiet})
	all.handTo(c.spoor)
	for _, r := range all {
		r.alter()
		r.finish()
	}
	c.spoor.Stop(c)
	for _, r := range all {
		for name := range connectors {
			for _, s := range r.stops[name] {
				t.Logf("%s has stopped at %+v", r.prefix(name), s.offset)
			}
			r.audit(name)
			r.auditColumns(name)
			r.auditDDL(r.prefix(name))
			r.auditDDL("history." + r.prefix(name))
			r.expectAnEpochForEachSpell(name)
		}
	}
}

type mysqlSession struct{ *sql.Conn }

func (s mysqlSession) exec(ctx context.Context, sql string) error {
	_, err := s.ExecContext(ctx, sql)
	return err
}

// A mysqlRelay's table has one column markN, whose value is N. Each ALTER replaces
// it with the next, in another place, so a wrong definition still fits the rows.
type mysqlRelay struct {
	*relay
	server *testbed.MySQL
	alters []string
}

const compress = "SET binlog_transaction_compression = ON"

var padding = strings.Repeat("x", 120)

func newMySQLRelay(c cluster, first *testbed.Worker, server *testbed.MySQL) *mysqlRelay {
	db := server.NewDatabase(c)
	c.name = db.Name
	db.Exec(c, "CREATE TABLE item (id int PRIMARY KEY, version int NOT NULL, mark0 int DEFAULT 0, padding varchar(120) DEFAULT ?)", padding)
	l := newWorkload(&c, func(writer int) session {
		s := mysqlSession{db.Connect(c)}
		// Locks on gaps would make the writers wait for each other.
		c.Must(s.exec(c.Context(), "SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED"))
		if writer == 1 && !server.IsMariaDB() {
			c.Must(s.exec(c.Context(), compress))
		}
		return s
	})
	return &mysqlRelay{server: server, relay: newRelay(l, first, db.Name, server.Port(), func(connector string) settings {
		config := server.ConnectorConfig(c, c.kafka, c.prefix(connector), c.prefix(connector))
		// Small batches leave Debezium with a backlog, and let a stop fall inside a row event.
		config["database.include.list"], config["max.batch.size"] = db.Name, map[string]string{"plain": "1", "chatty": "100"}[connector]
		return config
	})}
}

func (r *mysqlRelay) alter() {
	r.Helper()
	n := len(r.alters) + 1
	place := []string{"AFTER version", "FIRST", "AFTER id"}[n%3]
	r.alters = append(r.alters, fmt.Sprintf("ALTER TABLE item DROP COLUMN mark%d, ADD COLUMN mark%d int DEFAULT %[2]d %s", n-1, n, place))
	r.Must(r.main.exec(r.Context(), r.alters[n-1]))
}

// commitCompressed returns when a large change of keys has begun to arrive. The link
// cannot hold back a part of it, so a stop is only likely to fall inside.
func (r *mysqlRelay) commitCompressed() {
	r.Helper()
	r.alter()
	r.Must(r.main.exec(r.Context(), compress))
	r.Must(onNewRows(changeKey)(r.Context(), r.main, largeRows))
	r.awaitRow(r.main.next - largeRows + 10)
}

// mysqlRelays share their workers.
type mysqlRelays []*mysqlRelay

const largeRows = 3000 // about a megabyte of updates

func startMySQLRelays(c *cluster, first *testbed.Worker, servers ...*testbed.MySQL) (all mysqlRelays) {
	for _, server := range servers {
		all = append(all, newMySQLRelay(*c, first, server))
	}
	for _, r := range all {
		r.run(func(t testbed.T, user string) { r.server.Database(user).AwaitStreaming(t) })
	}
	return all
}

// stopInside stops a worker in a large change of keys.
func (all mysqlRelays) stopInside(w *testbed.Worker) {
	for _, r := range all {
		r.alter()
		r.Must(insert(r.Context(), r.main, largeRows))
	}
	for _, r := range all {
		r.stall(&r.turns, changeKey, largeRows)
	}
	// spoor publishes nothing of MariaDB's transactions before their end.
	partial := slices.DeleteFunc(slices.Clone(all), func(r *mysqlRelay) bool { return w == r.spoor && r.server.IsMariaDB() })
	for _, r := range partial {
		r.awaitRow(r.main.next - largeRows + 10)
	}
	for _, r := range all {
		defer r.trickle()()
	}
	w.Stop(all[0])
	for _, r := range partial {
		if o := r.storedOffset(r.prefix("plain"), r.prefix("plain")); o.Row == 0 || r.feeds["plain"].has(r.main.next-1) {
			r.Errorf("%s has not stopped inside the transaction, but at %+v", r.prefix("plain"), o)
		}
	}
}

// pauseAtDDL makes an ALTER the last change that is published. Debezium's offset then
// lacks that statement's GTID.
func (all mysqlRelays) pauseAtDDL() (resume func()) {
	var unlocks []func()
	for _, r := range all {
		r.alter()
		r.catchUp()
		r.turns.Lock()
		unlock := sync.OnceFunc(r.turns.Unlock)
		r.Cleanup(unlock)
		unlocks = append(unlocks, unlock)
		r.alter()
		for name := range connectors {
			testbed.Eventually(r, func() error {
				if got := r.altersIn(r.prefix(name)); !slices.Contains(got, r.alters[len(r.alters)-1]) {
					return fmt.Errorf("%s has only the schema changes %q", r.prefix(name), got)
				}
				return nil
			})
		}
	}
	return func() {
		for _, unlock := range unlocks {
			unlock()
		}
	}
}

// handTo alters the tables while no worker runs, and starts the next.
func (all mysqlRelays) handTo(w *testbed.Worker) {
	for _, r := range all {
		r.handTo(w)
		r.alter()
		r.Must(onNewRows(update)(r.Context(), r.main, 3))
	}
	w.Start(all[0])
}

func (r *mysqlRelay) auditColumns(connector string) {
	r.Helper()
	for _, record := range r.kafka.Read(r, r.topic(connector)) {
		var e struct{ Before, After map[string]any }
		if record.Value != nil {
			r.Must(json.Unmarshal(record.Value, &e))
		}
		for _, row := range []map[string]any{e.Before, e.After} {
			want := map[string]any{"id": float64(idOf(record)), "version": row["version"], "padding": padding}
			for n := range len(r.alters) + 1 {
				if mark := fmt.Sprint("mark", n); row[mark] != nil {
					want[mark] = float64(n)
				}
			}
			if row != nil && (len(want) != 4 || !maps.Equal(row, want)) {
				r.Errorf("%s has decoded row %d as %v", r.prefix(connector), idOf(record), row)
				return
			}
		}
	}
}

// altersIn reads a topic of schema changes, or of history. They also have those of other databases.
func (r *mysqlRelay) altersIn(topic string) (alters []string) {
	r.Helper()
	for _, record := range r.kafka.Read(r, topic) {
		var change struct{ DatabaseName, DDL string }
		if r.Must(json.Unmarshal(record.Value, &change)); change.DatabaseName == r.name && strings.HasPrefix(change.DDL, "ALTER") {
			alters = append(alters, change.DDL)
		}
	}
	return alters
}

// auditDDL wants each ALTER once. Debezium applies all that its history has.
func (r *mysqlRelay) auditDDL(topic string) {
	r.Helper()
	got := r.altersIn(topic)
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(r.alters))) {
		r.Errorf("topic %s has the statements %q, want %q", topic, got, r.alters)
	}
}
