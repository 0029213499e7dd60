//go:build large

package snapshot

import (
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

// interrupt crashes the snapshot after some rows, and then lets it finish.
func (d *direct) interrupt(rows int, meanwhile func()) {
	d.Helper()
	if d.attempt(rows, nil) {
		d.Fatal("the snapshot was not interrupted")
	}
	meanwhile()
	d.attempt(never, nil)
}

func (d *direct) override(tb *table, rest string) {
	const setting = "snapshot.select.statement.overrides"
	name := d.db.Schema + "." + tb.name
	d.config[setting], d.config[setting+"."+name] = name, "SELECT * FROM "+name+" "+rest
}

func TestWhatStartsAgain(t *testing.T) {
	onEachServer(t, func(t *testing.T, server string) {
		for name, c := range map[string]struct {
			kind              keyKind
			before, meanwhile func(*direct, *table)
			why               string // the begun table starts again
		}{
			"no key": {kind: computed("a int", byNumber.values), why: "no key", before: func(d *direct, tb *table) { d.db.LogWholeRows(d, tb.name) }},
			"an altered table": {kind: byNumber, why: "definition", meanwhile: func(d *direct, tb *table) {
				switch server {
				case "postgres": // which changes the rows, and not their type
					d.db.Exec(d, "ALTER TABLE lengthy ALTER n TYPE int USING n + 1")
					for tag := range tb.rows {
						tb.rows[tag]++
					}
				case "sqlserver":
					d.db.Exec(d, "ALTER TABLE lengthy ALTER COLUMN n bigint")
				default:
					d.db.Exec(d, "ALTER TABLE lengthy MODIFY n bigint")
				}
			}},
			"a rebuilt table and a new one": {kind: byNumber, meanwhile: func(d *direct, _ *table) {
				if statement := map[string]string{"postgres": "VACUUM FULL lengthy", "mysql": "ALTER TABLE lengthy FORCE", "mariadb": "ALTER TABLE lengthy FORCE"}[server]; statement != "" {
					d.db.Exec(d, statement)
				}
				d.create("added", byNumber, 5)
			}},
			"a filter": {kind: byNumber, before: func(d *direct, tb *table) {
				d.override(tb, "WHERE tag > 50 OR tag < 0;")
				maps.DeleteFunc(tb.rows, func(tag, _ int) bool { return tag <= 50 })
				d.db.AwaitStopped(d) // or SQL Server's stream would bring the rows that it leaves out
			}, meanwhile: func(d *direct, tb *table) { d.churn(tb, 10) }},
			"a statement with an order": {kind: byNumber, why: "plain filter", before: func(d *direct, tb *table) { d.override(tb, "ORDER BY tag DESC") }},
			"a list of tables": {kind: byNumber, before: func(d *direct, _ *table) {
				d.config["snapshot.include.collection.list"] = `.*\.early,.*\.lengthy`
				clear(d.create("unlisted", byNumber, 5).rows)
				d.db.AwaitStopped(d) // or SQL Server's stream would bring its rows
			}},
		} {
			t.Run(name, func(t *testing.T) {
				d := newDirect(t, server)
				d.create("early", byNumber, 5)
				long := d.create("lengthy", c.kind, 200)
				if c.before != nil {
					c.before(d, long)
				}
				d.interrupt(100, func() {
					if c.meanwhile != nil {
						c.meanwhile(d, long)
					}
				})
				why := ""
				for _, p := range d.progress().Tables {
					why += p.StartedAgain
				}
				for _, tb := range d.tables {
					if again := d.folded(tb).rereads(); again > 0 != (tb == long && c.why != "") || !strings.Contains(why, c.why) {
						t.Errorf("%d rows of %s were read again, because %q", again, tb.name, why)
					}
				}
			})
		}
	})
}

// The log has no value for a large column that an update leaves alone.
func TestARowThatMovesIntoAFinishedRangeKeepsItsLargeValues(t *testing.T) {
	d := newDirect(t, "postgres")
	long := d.create("lengthy", byNumber, 200)
	d.db.Exec(d, "ALTER TABLE lengthy ALTER pad TYPE text, ALTER pad SET STORAGE EXTERNAL", "UPDATE lengthy SET pad = repeat('y', 3000) WHERE a > 9000")
	d.interrupt(100, func() {
		d.db.Exec(d, "UPDATE lengthy SET a = -a WHERE a > 9000", "UPDATE lengthy SET a = a - 20000 WHERE a < -9500")
	})
	if again := d.folded(long).rereads(); again > 0 {
		t.Errorf("%d rows were read again", again)
	}
}

// alterAndAwaitLock returns once a statement waits for a lock.
func (r *shop) alterAndAwaitLock(server, statement string) <-chan error {
	ended := make(chan error, 1)
	if server == "postgres" {
		db := &testbed.Database{Server: testbed.SharedPostgres(r), Name: r.db.Name}
		conn := db.Connect(r)
		go func() { _, err := conn.Exec(r.Context(), statement); ended <- err }()
		db.Await(r, "EXISTS (SELECT FROM pg_stat_activity WHERE datname = current_database() AND wait_event_type = 'Lock')")
		return ended
	}
	db := testbed.SharedMySQL(r).Database(r.db.Name)
	conn := db.Connect(r)
	go func() { _, err := conn.ExecContext(r.Context(), statement); ended <- err }()
	db.Await(r, "SELECT count(*) > 0 FROM information_schema.processlist WHERE db = database() AND state LIKE '%metadata lock'")
	return ended
}

// The ALTER waits for the first reader, and a further reader would wait behind it for ever.
func TestAWaitingAlterDoesNotDeadlockTheReaders(t *testing.T) {
	for _, server := range []string{"postgres", "mysql"} {
		t.Run(server, func(t *testing.T) {
			d := newDirect(t, server)
			long, later := d.create("lengthy", byNumber, 400), d.create("rest", byNumber, 200)
			d.config["snapshot.lock.timeout.ms"] = "3600000"
			var altered <-chan error
			d.attempt(never, func() {
				if altered == nil {
					altered = d.alterAndAwaitLock(server, "ALTER TABLE rest ADD extra int")
				}
			})
			d.folded(long)
			d.folded(later)
			d.Must(<-altered)
		})
	}
}

func TestReadersShareOneMomentUnderWrites(t *testing.T) {
	for _, server := range []string{"postgres", "mysql", "mariadb"} {
		t.Run(server, func(t *testing.T) {
			d := newDirect(t, server)
			long := d.create("lengthy", byNumber, 400)
			d.config["snapshot.max.threads"] = "6"
			stop, stopped := make(chan struct{}), make(chan struct{})
			go func() {
				defer close(stopped)
				for {
					select {
					case <-stop:
						return
					default:
						d.db.Exec(d, "UPDATE lengthy SET n = n + 1 WHERE tag % 10 = 0")
					}
				}
			}()
			defer func() { close(stop); <-stopped }()
			d.attempt(never, nil)
			var counts []int
			for key, row := range d.folds[d.db.Topic(long.name)].rows {
				if history := d.folds[d.db.Topic(long.name)].history[key]; row.Tag%10 == 0 {
					counts = append(counts, history[0])
				}
			}
			if len(counts) != 40 || slices.Min(counts) != slices.Max(counts) {
				t.Errorf("the snapshot has the counts %v", counts)
			}
		})
	}
}
