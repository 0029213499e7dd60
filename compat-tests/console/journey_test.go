package console

import (
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"testing"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

const password = "c0rrect-h0rse"

// Were any of these taken for markup, its text would not be on the page.
const (
	hostileTable  = "<img src=x onerror=alert(1)>"
	hostileColumn = "<i>name</i>"
	hostileValue  = `<script>alert("row")</script>`
)

func storedConfig(t *testing.T, worker *testbed.Worker, name string) (config map[string]string) {
	t.Helper()
	worker.Do(t, http.MethodGet, "/connectors/"+url.PathEscape(name)+"/config", nil).Decode(t, &config)
	return config
}

func TestANewUserGetsFromNothingToFlowingEvents(t *testing.T) {
	kafka := testbed.SharedKafka(t)
	db := testbed.StartPostgres(t, testbed.PostgresOptions{Password: password}).NewDatabase(t)
	db.Exec(t, `CREATE TABLE item (id bigint PRIMARY KEY, "`+hostileColumn+`" text, stock int, cost int);
		ALTER TABLE item REPLICA IDENTITY FULL;
		INSERT INTO item VALUES (1, 'Bolt', 5, 77), (2, 'Sold out', 0, 77);
		CREATE TABLE "`+hostileTable+`" (id int PRIMARY KEY);
		CREATE TABLE scratch (note text)`)
	worker := testbed.StartWorker(t, testbed.WorkerOptions{Properties: kafka.WorkerProperties()})
	u := newUser(t, password)
	hostileName, topic := "<b>"+db.Name+"</b> #1?", "b-"+db.Name+"-b-1.public.item"

	u.open(worker.URL + "/ui")
	u.click("Create your first connector")
	u.click("PostgreSQL")
	u.fill("Connector name", hostileName)
	u.fill("Host", "127.0.0.1")
	u.fill("Port", strconv.Itoa(db.Server.Port()))
	u.fill("User", "postgres")
	u.fill("Password", "a guess")
	u.fill("Database", db.Name)
	u.click("Next: Kafka")
	u.seesBeside("Password", "password authentication failed")
	u.fill("Password", password)
	u.click("Test connection")
	u.sees("Connected. The user sees 3 tables.")
	u.click("JSON")
	u.sees(`"database.password": "********"`)
	u.click("JSON")

	u.click("Next: Kafka")
	u.sees("Brokers " + kafka.BootstrapServers())
	u.click("Test connection")
	u.sees("Connected to 1 broker")

	u.click("Next: Tables")
	u.sees("public."+hostileTable, "3 of 3 tables")
	u.click("Columns of public.item")
	u.sees(hostileColumn)
	u.click("cost of public.item")
	u.click("Next: Data filter")
	u.fill("Condition for public.item", "stok > 0")

	u.click("Validate")
	u.sees("2 errors to fix", "public.scratch has no replica identity")
	u.seesBeside("rules.public_item.where", "stok")
	u.click("Create connector")
	u.sees("Not saved")
	u.click("Show in Data filter")
	u.seesBeside("Condition for public.item", "stok")
	u.fill("Condition for public.item", "stock > 0")
	u.click("Tables")
	u.click("public.scratch")
	u.click("Validate")
	u.sees("Ready. 2 tables will be published.")
	u.seesRow("public.item", topic+" New", "id")
	u.click("Sample event of public.item")
	u.sees(`"stock": 1`, `"op": "c"`)
	u.misses(`"cost"`)
	u.click("Create connector")

	u.sees(hostileName + " Running")
	u.seesRow("public.item "+topic, "1", "0", "0", "0")
	if stored := storedConfig(t, worker, hostileName); stored["database.password"] != password {
		t.Errorf("the stored settings are %v", stored)
	}

	u.click("Live")
	db.Exec(t, "INSERT INTO item VALUES (9007199254740993, $1, 3, 77)", hostileValue)
	u.seesRow("id Key", "", "9007199254740993")
	u.seesRow(hostileColumn, "", hostileValue)
	db.Exec(t, "UPDATE item SET stock = 4 WHERE id = 1")
	u.seesRow("stock", "5", "4")
	u.misses("cost")

	u.click("Tables")
	u.click("Reload public.item")
	u.sees("stays in Kafka")
	u.click("Reload")
	u.sees("Completed public.item")
	u.seesRow("public.item "+topic, "3", "1", "1", "0")

	// Rows do not tell of a truncation, so the topic keeps a key that the table has lost.
	db.Exec(t, "TRUNCATE item; INSERT INTO item VALUES (1, 'Bolt', 4, 77)")
	u.click("DDL history")
	u.sees("Truncate public.item")
	u.click("Verify")
	u.click("Verify all tables")
	u.sees("Different.", "1 extra", `{"id":9007199254740993}`)
	u.click("Repair")
	u.sees("Repair 1 key?")
	u.click("Repair")
	u.sees("Equal.", "repaired 1 key")
	if records := kafka.Read(t, topic); records[len(records)-1].Value != nil || !strings.Contains(string(records[len(records)-1].Key), "9007199254740993") {
		t.Errorf("the topic does not end in the tombstone of the lost key")
	}

	u.click("Pause")
	u.sees(hostileName + " Paused")
	u.click("Delete")
	u.sees("Stays in Kafka", topic, "Stays in the database replication slot spoor_")
	u.click("Also purge its offsets, its trail and any replication slot")
	u.sees("Is removed replication slot spoor_")
	u.click("Delete")
	u.sees("Removed replication slot spoor_")
	u.click("Close")
	u.sees("No connectors yet")
	if n := testbed.Query[int](t, db, "SELECT count(*) FROM pg_replication_slots"); n != 0 {
		t.Errorf("%d slots are left", n)
	}
}
