//go:build large

package console

import (
	"encoding/json"
	"maps"
	"net/http"
	"strconv"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/browser"
	"github.com/chromedp/chromedp"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

func startWorker(t *testing.T, properties map[string]string, env ...string) (*testbed.Kafka, *testbed.Worker) {
	kafka := testbed.SharedKafka(t)
	all := kafka.WorkerProperties()
	maps.Copy(all, properties)
	return kafka, testbed.StartWorker(t, testbed.WorkerOptions{Properties: all, Env: env})
}

func asJSON(t *testing.T, value any) string {
	text, err := json.Marshal(value)
	if err != nil {
		t.Fatal(err)
	}
	return string(text)
}

func (u *user) pastes(text string) {
	u.t.Helper()
	u.click("Paste JSON")
	u.fill("Connector JSON", text)
	u.click("Fill the form")
}

// seesValue waits for what an input holds, or for true or false of a checkbox.
func (u *user) seesValue(name, want string) {
	u.t.Helper()
	u.await(func() error {
		return lacks(ask[string](u, `(name) => { const e = named(name, "input, select"); return "[" + (e?.type === "checkbox" ? e.checked : e?.value) + "]" }`, name), []string{"[" + want + "]"})
	})
}

func TestAPastedConfigurationFillsTheFormAndIsStoredAsItIs(t *testing.T) {
	kafka, worker := startWorker(t, nil)
	db := testbed.StartPostgres(t, testbed.PostgresOptions{Password: password}).NewDatabase(t)
	db.Exec(t, `CREATE TABLE item (id int PRIMARY KEY, note text); CREATE TABLE price (id int PRIMARY KEY); CREATE TABLE "a,b (c)" (id int PRIMARY KEY);
		CREATE SCHEMA other; CREATE TABLE other.t (id int PRIMARY KEY); INSERT INTO item VALUES (1, 'a note')`)
	config := db.ConnectorConfig()
	maps.Copy(config, map[string]string{
		"table.whitelist": `public\..*`, "column.exclude.list": `.*\.note`, "tombstones.on.delete": "false", "a.setting.of.mine": "kept",
		"transforms": "unwrap", "transforms.unwrap.type": "io.debezium.transforms.ExtractNewRecordState",
	})
	u := newUser(t, password)
	u.open(worker.URL + "/ui/#/new")
	u.pastes(`{"database.password": ` + password + `}`)
	u.sees("This is not JSON")
	u.fill("Connector JSON", `{"connector.class": "io.debezium.connector.oracle.OracleConnector"}`)
	u.click("Fill the form")
	u.sees("OracleConnector")
	u.fill("Connector JSON", strings.Replace(asJSON(t, map[string]any{"name": "pasted", "config": config}), `"false"`, "false", 1))
	u.click("Fill the form")
	u.seesValue("Database", db.Name)
	u.seesValue("Password", "")

	u.click("JSON")
	if _, err := chromedp.CallBrowser(u.tab, browser.SetPermission, browser.SetPermissionParams{Permission: &browser.PermissionDescriptor{Name: "clipboard-read"}, Setting: "granted"}); err != nil {
		t.Fatal(err)
	}
	u.click("Copy the JSON")
	u.sees("Copied")
	copied := ask[string](u, `() => navigator.clipboard.readText()`)
	if err := lacks(copied, []string{`"name": "pasted"`, `"database.password": "********"`}); err != nil {
		t.Error(err)
	}
	u.pastes(copied) // its mask leaves the password as it is

	u.click("Parameters")
	u.seesValue("Send tombstones", "false")
	u.seesValue("Create topics", "false")
	u.click("Advanced")
	u.seesValue("transforms.unwrap.type", config["transforms.unwrap.type"])
	u.fill("Name of a setting to add", "transforms.unwrap.add.fields")
	u.click("Add setting")
	u.fill("transforms.unwrap.add.fields", "op")
	u.click("Tables")
	u.sees("3 of 4 tables")
	u.seesRow("public.item", "id", "1 of 2")
	u.click("public.price")
	u.click("Rewrite")
	u.sees("2 of 4 tables")
	u.click("Validate")
	u.sees("Ready. 2 tables will be published.")
	u.click("Create connector")
	u.sees("pasted Running")

	maps.Copy(config, map[string]string{"name": "pasted", "table.whitelist": `public\.a\,b \(c\),public\.item`, "transforms.unwrap.add.fields": "op"})
	if stored := storedConfig(t, worker, "pasted"); !maps.Equal(stored, config) {
		t.Errorf("stored %v\nwant   %v", stored, config)
	}
	if value := string(kafka.AwaitRecords(t, db.Name+".public.item", 1)[0].Value); !strings.Contains(value, `{"id":1,"__op":"r"}`) {
		t.Errorf("the record is %s", value)
	}
}

func TestEditingKeepsTheStoredPassword(t *testing.T) {
	kafka, worker := startWorker(t, nil)
	db := testbed.StartPostgres(t, testbed.PostgresOptions{Password: password}).NewDatabase(t)
	db.Exec(t, "CREATE TABLE item (id int PRIMARY KEY); CREATE TABLE shard_1 (id int PRIMARY KEY)")
	worker.Create(t, "shop", db.ConnectorConfig())
	db.AwaitStreaming(t, db.Name)
	u := newUser(t, password)
	u.open(worker.URL + "/ui/#/connectors/shop/settings")
	u.sees(`"database.password": "********"`)
	u.click("Edit")
	u.seesValue("Password", "")
	u.click("Test connection")
	u.sees("Connected.")

	// The stored password goes to no other server.
	u.fill("Port", strconv.Itoa(testbed.FreePort(t)))
	u.click("Test connection")
	u.seesBeside("Password", "database.port")
	u.sees("The test failed.")
	u.click("Cancel")
	u.sees("Discard your changes?")
	u.click("Cancel")
	u.fill("Port", strconv.Itoa(db.Server.Port()))

	u.click("Parameters")
	u.fill("Topic prefix", "another")
	u.click("Save")
	u.sees("Start afresh", "stay in Kafka")
	u.click("Cancel")
	u.fill("Topic prefix", db.Name)

	u.click("Rules")
	u.fill("Table or pattern", `public.shard_(\d)`)
	u.click("Add rule")
	u.sees("Applies to public.shard_1")
	u.fill("Topic", db.Name+".part$1")
	u.fill("Name of the derived column", "twice")
	u.click("Add a derived column")
	u.fill("Derive twice as", "id * 2")
	u.click("Save")
	u.sees("Saved shop")
	if stored := storedConfig(t, worker, "shop"); stored["database.password"] != password || stored["rules.rule.derive.twice"] != "id * 2" {
		t.Errorf("the stored settings are %v", stored)
	}
	worker.Do(t, http.MethodPut, "/connectors/shop/stop", nil) // so that no task has the old settings
	worker.AwaitState(t, "shop", "STOPPED")
	db.Exec(t, "INSERT INTO shard_1 VALUES (21)")
	u.click("Resume")
	if value := string(kafka.AwaitRecords(t, db.Name+".part1", 1)[0].Value); !strings.Contains(value, `{"id":21,"twice":42}`) {
		t.Errorf("the record is %s", value)
	}

	u.open(worker.URL + "/ui/#/new")
	u.pastes(asJSON(t, map[string]any{"name": "shop", "config": db.ConnectorConfig()}))
	u.sees("Connector name")
	u.click("Validate")
	u.seesBeside("name", "A connector of this name exists")
	u.click("Save anyway…")
	u.click("Save anyway")
	u.sees("already exists")
	u.click("Cancel")
	u.click("Database")
	u.click("Clear database.password")
	u.click("Test connection")
	u.seesBeside("Password")
	ask[bool](u, `() => { history.back(); return true }`)
	u.click("Discard")
	u.sees("shop Running")
}

func TestTheOtherDatabases(t *testing.T) {
	kafka, worker := startWorker(t, nil)
	for server, source := range map[string]string{"mysql": "MySQL", "mariadb": "MariaDB", "sqlserver": "SQL Server"} {
		t.Run(server, func(t *testing.T) {
			db := testbed.NewAnyDatabase(t, server)
			db.Exec(t, "CREATE TABLE item (id int PRIMARY KEY, stock int, cost int)", "CREATE TABLE price (id int PRIMARY KEY)", "INSERT INTO item VALUES (1, 5, 77)")
			config := db.ConnectorConfig(t, kafka)
			item := db.Schema + ".item"
			u := newUser(t, config["database.password"])
			u.open(worker.URL + "/ui/#/new")
			u.click(source)
			u.fill("Connector name", db.Name)
			u.fill("Host", config["database.hostname"])
			u.fill("Port", config["database.port"])
			u.fill("User", config["database.user"])
			u.fill("Password", config["database.password"])
			if server == "sqlserver" {
				item = db.Name + "." + item
				u.fill("Databases", db.Name)
				u.click("TLS")
				u.choose("TLS", "false")
			}
			u.click("Tables")
			u.click("Untick all that are listed")
			u.click("Validate")
			u.sees("No table is chosen")
			u.click("Tables")
			u.fill("Search tables", item)
			u.click(item)
			u.click("Columns of " + item)
			u.click("cost of " + item)
			u.click("Data filter")
			u.click("Inserts of " + item)
			u.click("Validate")
			u.sees("Ready. 1 table will be published.")
			u.click("Create connector")
			u.seesRow(item+" "+db.Topic("item"), "1")

			u.click("Live")
			db.Exec(t, "INSERT INTO item VALUES (2, 8, 77)", "UPDATE item SET stock = 4 WHERE id = 1")
			u.seesRow("stock", "5", "4")
			u.misses("cost")
			u.misses("id=2")
			db.Exec(t, "ALTER TABLE item ADD note varchar(20)")
			u.click("DDL history")
			u.sees("Added column note")
			u.click("Tables")
			u.click("Verify " + item)
			u.sees("Different.", "1 missing")
		})
	}
}

// choose picks an option of a list by typing it.
func (u *user) choose(name, option string) {
	u.t.Helper()
	u.tabTo(name, "select")
	u.do(chromedp.KeyEvent(option))
	u.seesValue(name, option)
}

func TestAReplicator(t *testing.T) {
	kafka, worker := startWorker(t, nil)
	topic := testbed.UniqueName("original")
	kafka.CreateTopic(t, topic, 1)
	if err := kafka.Client(t).ProduceSync(t.Context(), &kgo.Record{Topic: topic, Value: []byte("v")}).FirstErr(); err != nil {
		t.Fatal(err)
	}
	u := newUser(t)
	u.open(worker.URL + "/ui/#/new")
	u.click("Another Kafka")
	u.click("Next: Kafka")
	u.seesBeside("Connector name", "needs a name")
	u.fill("Connector name", "mirror")
	u.fill("Brokers to copy from", kafka.BootstrapServers())
	u.fill("Topics", topic)
	u.click("Next: Kafka")
	u.click("Next: Parameters")
	u.fill("Name of a copy", "copy.${topic}")
	u.click("Next: Validate")
	u.sees("Ready.")
	u.click("Create connector")
	u.seesRow("copy." + topic)
	u.click("Delete")
	u.sees("copy." + topic)
	u.click("Delete")
	u.sees("No connectors yet")
	if reply := worker.Call(t, http.MethodGet, "/connectors/mirror", nil); reply.Status != http.StatusNotFound {
		t.Errorf("the connector is still there: %s", reply)
	}
}
