//go:build large

package console

import (
	"flag"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

var shots = flag.String("shots", "", "a folder for screenshots of every page: light, dark and narrow")

const shopTables = `
	CREATE TABLE customers (id int PRIMARY KEY, name text NOT NULL, email text, country char(2), password_hash text);
	CREATE TABLE products (id int PRIMARY KEY, sku text NOT NULL, title text, stock int);
	CREATE TABLE orders (id serial PRIMARY KEY, customer_id int, state text, total numeric(10,2), carrier text, placed_at timestamptz);
	CREATE TABLE order_lines (order_id int, line int, product_id int, quantity int, PRIMARY KEY (order_id, line));
	ALTER TABLE orders REPLICA IDENTITY FULL;
	INSERT INTO customers SELECT i, 'Customer ' || i, i || '@example.com', 'NL', 'x' FROM generate_series(1, 1200) i;
	INSERT INTO products SELECT i, 'W-' || i, 'Widget ' || i, 500 FROM generate_series(1, 340) i;
	INSERT INTO orders (customer_id, state, total, placed_at) SELECT i, 'paid', 19.99 + i, '2026-01-05 09:30Z' FROM generate_series(1, 1000) i`

// trade writes to the shop until the function that it returns is called.
func trade(t *testing.T, db *testbed.Database) (stop func()) {
	conn, done := db.Connect(t), make(chan struct{})
	var writer sync.WaitGroup
	writer.Go(func() {
		for i := range 3000 {
			select {
			case <-done:
				return
			case <-time.After(time.Duration(60+i%90*2) * time.Millisecond):
			}
			_, err := conn.Exec(t.Context(), fmt.Sprintf(`UPDATE orders SET state = 'shipped', carrier = 'PostNL' WHERE id = %[1]d %% 1000 + 1;
				INSERT INTO order_lines VALUES (%[1]d + 1, 1, %[1]d %% 340 + 1, 2); UPDATE products SET stock = stock - 2 WHERE id = %[1]d %% 340 + 1`, i))
			if err != nil {
				t.Error(err)
				return
			}
		}
	})
	return sync.OnceFunc(func() { close(done); writer.Wait() })
}

// look holds the page to a phone's width in both themes, and has each control named.
func (u *user) look(name string) {
	u.t.Helper()
	if nameless := ask[[]string](u, `() => [...document.querySelectorAll("a, button, input, select, textarea")].filter((e) => e.checkVisibility() && !nameOf(e)).map((e) => e.outerHTML)`); len(nameless) > 0 {
		u.t.Errorf("%s has controls with no name: %q", name, nameless)
	}
	backgrounds := map[string]bool{}
	for _, view := range []struct {
		name, theme string
		width       int64
	}{{"narrow", "light", 375}, {"dark", "dark", 1280}, {"light", "light", 1280}} {
		features := []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: view.theme}, {Name: "prefers-reduced-motion", Value: "reduce"}}
		if _, err := chromedp.Call(u.tab, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: features}); err != nil {
			u.t.Fatal(err)
		}
		u.do(chromedp.EmulateViewport(view.width, 800))
		if width := ask[int64](u, `() => document.documentElement.scrollWidth`); width > view.width {
			u.t.Errorf("%s is %d pixels wide on a screen of %d", name, width, view.width)
		}
		backgrounds[ask[string](u, `() => getComputedStyle(document.documentElement).backgroundColor`)] = true
		if *shots != "" {
			u.do(chromedp.EmulateViewport(view.width, ask[int64](u, `() => Math.min(2400, document.documentElement.scrollHeight)`)))
			png, err := chromedp.Run(u.tab, chromedp.CaptureScreenshot())
			if err == nil {
				err = os.WriteFile(filepath.Join(*shots, name+"-"+view.name+".png"), png, 0o644)
			}
			if err != nil {
				u.t.Fatal(err)
			}
			u.do(chromedp.EmulateViewport(view.width, 800))
		}
	}
	if len(backgrounds) != 2 {
		u.t.Errorf("%s has the backgrounds %v in the two themes", name, backgrounds)
	}
}

func TestEveryPageFitsEachScreenAndTheme(t *testing.T) {
	kafka, server := testbed.StartKafka(t, testbed.KafkaOptions{}), testbed.StartPostgres(t, testbed.PostgresOptions{Password: password})
	db := server.CreateDatabase(t, "shop")
	db.Exec(t, shopTables)
	worker := testbed.StartWorker(t, testbed.WorkerOptions{Properties: kafka.WorkerProperties()})
	u := newUser(t, password)

	u.open(worker.URL + "/ui/")
	u.sees("No connectors yet")
	u.look("welcome")
	u.click("New connector")
	u.sees("MariaDB")
	u.look("source")
	u.click("PostgreSQL")
	u.fill("Connector name", "shop")
	u.fill("Host", "127.0.0.1")
	u.fill("Port", strconv.Itoa(server.Port()))
	u.fill("User", "postgres")
	u.fill("Password", "a guess")
	u.fill("Database", "shop")
	u.click("Test connection")
	u.seesBeside("Password", "password")
	u.look("database")
	u.fill("Password", password)
	u.click("Next: Kafka")
	u.sees("Delivery")
	u.click("Test connection")
	u.sees("Connected to 1 broker")
	u.look("kafka")
	u.click("Next: Tables")
	u.click("Columns of public.customers")
	u.click("password_hash of public.customers")
	u.click("JSON")
	u.look("tables")
	u.click("JSON")
	u.click("Next: Data filter")
	u.click("Deletes of public.order_lines")
	u.fill("Condition for public.orders", `status != "draft"`)
	u.look("filter")
	u.click("Next: Rules")
	u.fill("Table or pattern", "public.products")
	u.click("Add rule")
	u.fill("Rename the table", "catalog")
	u.click("Rename a column")
	u.fill("Rename id to", "product_id")
	u.look("rules")
	u.click("Next: Parameters")
	u.click("Advanced")
	u.click("Heartbeats")
	u.fill("heartbeat.interval.ms", "soon")
	u.look("parameters")
	u.click("Next: Validate")
	u.seesBeside("heartbeat.interval.ms", "Not a number")
	u.look("errors")
	u.fill("heartbeat.interval.ms", "")
	u.fill("rules.public_orders.where", `state != "draft"`)
	u.click("Validate again")
	u.sees("Ready.")
	u.click("Sample event of public.products")
	u.sees(`"product_id": 1`)
	u.look("validated")
	u.click("Create connector")
	u.sees("shop Running")

	db.AwaitStreaming(t, "spoor_shop")
	stop := trade(t, db)
	defer stop()
	u.seesRow("public.products shop.public.catalog", "340")
	db.Exec(t, "ALTER TABLE customers ADD phone text")
	startNeighbours(t, worker, server)
	u.click("Reload public.customers")
	u.look("reload")
	u.click("Reload")
	u.sees("Completed public.customers")
	u.look("connector")
	u.click("DDL history")
	u.sees("phone")
	u.look("ddl")
	u.click("Verify")
	u.click("Verify all tables")
	u.sees("Compared")
	u.look("verify")
	u.click("Offsets")
	u.sees("lsn")
	u.look("offsets")
	u.click("Settings")
	u.sees("********")
	u.look("settings")
	u.click("Delete")
	u.sees("Stays in Kafka")
	u.look("delete")
	u.click("Cancel")
	u.click("Overview")
	u.sees("billing has failed", "Cause", "Cure", "Snapshot")
	u.look("overview")
	u.click("shop")
	u.click("Live")
	u.sees("paid shipped")
	u.look("live")

	rate := func(want string) {
		t.Helper()
		u.await(func() error {
			return lacks(ask[string](u, `() => parseFloat(document.querySelector("figure.rate strong").innerText) > 0 ? "some" : "none"`), []string{want})
		})
	}
	rate("some")
	stop()
	rate("none")
}

// startNeighbours adds a connector that fails, and one whose snapshot is stuck at a table.
func startNeighbours(t *testing.T, worker *testbed.Worker, server *testbed.Postgres) {
	billing := server.CreateDatabase(t, "billing")
	config := billing.ConnectorConfig()
	maps.Copy(config, map[string]string{"publication.autocreate.mode": "filtered", "table.include.list": "public.invoice"})
	worker.Create(t, "billing", config)

	archive := server.CreateDatabase(t, "archive")
	archive.Exec(t, `CREATE TABLE a (id int PRIMARY KEY); CREATE TABLE b (id int PRIMARY KEY);
		INSERT INTO a SELECT generate_series(1, 6200); INSERT INTO b SELECT generate_series(1, 3800); ANALYZE`)
	config = archive.ConnectorConfig()
	maps.Copy(config, map[string]string{"snapshot.select.statement.overrides": "public.b", "snapshot.select.statement.overrides.public.b": "SELECT b.id FROM b, pg_sleep(300)"})
	worker.Create(t, "archive", config)
}
