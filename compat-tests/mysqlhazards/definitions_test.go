package mysqlhazards

import (
	"testing"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

func TestM1RowsHaveTheDefinitionOfTheirPosition(t *testing.T) {
	onBoth(t, func(r *rig) {
		r.sql(createItem)
		r.start()
		r.stop()
		// After the swap, the number and the types of the columns are as before.
		r.sql(insert(1), "ALTER TABLE item ADD c int AFTER id; INSERT INTO item VALUES (2, 20, 2)",
			"ALTER TABLE item MODIFY c int AFTER n; INSERT INTO item VALUES (3, 3, 30)",
			"ALTER TABLE item DROP n; INSERT INTO item VALUES (4, 40)")
		r.Resume()
		r.expect("item", `c {"id":1,"n":1}`, `c {"id":2,"c":20,"n":2}`, `c {"id":3,"n":3,"c":30}`, `c {"id":4,"c":40}`)
	})
}

func TestM1AnAlterThatIsNotLoggedFailsTheTask(t *testing.T) {
	on(t, sharedMySQL, func(r *rig) {
		r.sql(createItem)
		r.start()
		r.sql("SET sql_log_bin = 0; ALTER TABLE item MODIFY n varchar(9)", "INSERT INTO item VALUES (1, 'one')")
		r.Fails(r.db.Name+".item", "snapshot.mode=recovery")
		r.stop()
		r.Resume("snapshot.mode=recovery")
		r.expect("item", `c {"id":1,"n":"one"}`)
	})
}

func TestM2UnusualDDLDoesNotStopTheFeed(t *testing.T) {
	onBoth(t, func(r *rig) {
		r.sql(createItem)
		r.start("table.include.list=" + r.db.Name + ".item")
		r.sql("CREATE PROCEDURE take() BEGIN SELECT id FROM item FOR UPDATE SKIP LOCKED; ALTER TABLE item DROP n; END",
			"CREATE VIEW ranked AS WITH x AS (SELECT id, rank() OVER (ORDER BY n) k FROM item) SELECT * FROM x",
			"CREATE TABLE other (id int, day date DEFAULT (curdate()), g geometry NOT NULL, SPATIAL KEY (g), CHECK (id <> 0))",
			"CREATE TRIGGER stamp BEFORE INSERT ON other FOR EACH ROW SET NEW.id = 1",
			// No parser could tell the columns of these tables from the binlog.
			"SET binlog_format = STATEMENT; CREATE TABLE selected SELECT 1 + 1 AS two", "INSERT INTO selected VALUES (2)",
			"SET sql_log_bin = 0; CREATE TABLE secret (id int)",
			"ALTER TABLE secret ADD n int; CREATE TABLE copied LIKE secret; INSERT INTO copied VALUES (1, 1)",
			insert(1),
			`SET sql_mode = 'ANSI_QUOTES'; ALTER TABLE "item" ADD "a ""b""" int COMMENT 'it''s "n", int)' /*!50000 AFTER id */`,
			"INSERT INTO item VALUES (2, 20, 2)")
		r.expect("item", `c {"id":1,"n":1}`, `c {"id":2,"a \"b\"":20,"n":2}`)

		r.sql("DROP TABLE item; RENAME TABLE copied TO item", insert(3))
		r.Fails(r.db.Name+".item", "not known", "snapshot.mode=recovery")
	})
}

func TestM3OnlineSchemaChange(t *testing.T) {
	onBoth(t, func(r *rig) {
		r.sql(createItem, insert(1))
		r.start("table.include.list=" + r.db.Name + ".item")
		r.sql("CREATE TABLE _item_gho LIKE item; ALTER TABLE _item_gho ADD c int DEFAULT 7 AFTER id", insert(2))
		r.expect("item", `r {"id":1,"n":1}`, `c {"id":2,"n":2}`)
		r.stop()
		r.Resume()
		r.sql("INSERT INTO _item_gho (id, n) SELECT * FROM item; RENAME TABLE item TO _item_del, _item_gho TO item",
			"INSERT INTO item VALUES (3, 30, 3)")
		r.eventsThrough("item", `c {"id":3,"c":30,"n":3}`)
		r.stop()
		r.sql("DROP TABLE _item_del; INSERT INTO item VALUES (4, 40, 4)")
		r.Resume()
		r.expect("item", `r {"id":1,"n":1}`, `c {"id":2,"n":2}`, `c {"id":3,"c":30,"n":3}`, `c {"id":4,"c":40,"n":4}`)
		r.Same("the records of the copy", int64(0), kafka.Count(r, r.topic("_item_gho"), r.topic("_item_del")))
	})
}

func TestM17InvisibleColumns(t *testing.T) {
	onBoth(t, func(r *rig) {
		r.sql("CREATE TABLE item (id int PRIMARY KEY, c int INVISIBLE, n int); INSERT INTO item (id, c, n) VALUES (1, 10, 1)")
		r.start()
		r.sql("INSERT INTO item (id, c, n) VALUES (2, 20, 2)")
		r.expect("item", `r {"id":1,"c":10,"n":1}`, `c {"id":2,"c":20,"n":2}`)
	})
}

func TestM17GeneratedKeys(t *testing.T) {
	on(t, sharedMySQL, func(r *rig) {
		create := func(table string) {
			r.sql("SET sql_generate_invisible_primary_key = ON; CREATE TABLE " + table + " (n int); INSERT INTO " + table + " VALUES (7)")
		}
		create("early")
		r.start()
		create("late")
		r.sql("UPDATE early SET n = 8")
		early := r.expect("early", `r {"my_row_id":1,"n":7}`, `u {"my_row_id":1,"n":8}`)
		late := r.expect("late", `c {"my_row_id":1,"n":7}`)
		for _, e := range append(early, late...) {
			r.Same("the key", `{"my_row_id":1}`, e.Key)
		}
	})
}

func TestM18LetterCase(t *testing.T) {
	on(t, borrowSpare, func(r *rig) {
		r.start()
		r.sql("CREATE TABLE Orders (id int PRIMARY KEY, Qty int); INSERT INTO oRDERS VALUES (1, 1)",
			"ALTER TABLE ORDERS CHANGE QTY qty int FIRST; INSERT INTO Orders VALUES (20, 2)")
		r.expect("orders", `c {"id":1,"Qty":1}`, `c {"qty":20,"id":2}`)
	})
}

// The worker dies with an XA transaction prepared, and the tables change again
// before it is back.
func TestM1M15DefinitionsAndPreparedRowsSurviveAKill(t *testing.T) {
	t.Parallel()
	worker := testbed.StartWorker(t, workerOptions(nil))
	var rigs []*rig
	commit := map[*rig]func(string){}
	for _, server := range []*testbed.MySQL{sharedMySQL(t), sharedMariaDB(t)} {
		stateOnly, historyOnly := newRig(t, server, worker), newRig(t, server, worker)
		historyOnly.Set("trail.mode=off", noHistory+"=history."+historyOnly.name, "schema.history.internal.kafka.bootstrap.servers="+kafka.BootstrapServers())
		rigs = append(rigs, stateOnly, historyOnly)
	}
	for _, r := range rigs {
		r.sql(createItem, "CREATE TABLE held LIKE item")
		r.Submit()
	}
	for _, r := range rigs {
		r.awaitStreaming()
		commit[r] = r.session()
		commit[r](r.prepare("INSERT INTO held VALUES (1, 1);"))
		r.sql("ALTER TABLE item ADD c int AFTER id; INSERT INTO item VALUES (1, 10, 1)")
	}
	// Once the offset is in a later file, only the connector's own topics know of the ALTER.
	for _, r := range rigs {
		r.sql("FLUSH LOCAL BINARY LOGS")
		r.awaitOffsetInLastFile()
	}
	for _, r := range rigs {
		r.sql("ALTER TABLE item MODIFY c int AFTER n; INSERT INTO item VALUES (2, 2, 20)")
	}
	worker.Kill(t)
	for _, r := range rigs {
		r.sql("INSERT INTO item VALUES (3, 3, 30); ALTER TABLE item DROP n; INSERT INTO item VALUES (4, 40)", "INSERT INTO held VALUES (2, 2)")
		commit[r]("XA COMMIT '" + r.name + "'")
	}
	worker.Start(t)
	for _, r := range rigs {
		r.expectAtLeastOnce("item", `c {"id":1,"c":10,"n":1}`, `c {"id":2,"n":2,"c":20}`, `c {"id":3,"n":3,"c":30}`, `c {"id":4,"c":40}`)
		r.expectAtLeastOnce("held", created(2, 1)...)
	}
}
