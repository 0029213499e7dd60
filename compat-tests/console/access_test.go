//go:build large

package console

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

// tabTo presses Tab until a control has the focus, which must show.
func (u *user) tabTo(name, among string) {
	u.t.Helper()
	u.await(func() error {
		if !ask[bool](u, `(name, among) => named(name, among)?.disabled !== true && !!named(name, among)`, name, among) {
			return fmt.Errorf("%s is not there", name)
		}
		return nil
	})
	for range 100 {
		if ask[bool](u, `(name, among) => document.activeElement.matches(among) && nameOf(document.activeElement) === name`, name, among) {
			if ask[bool](u, `() => getComputedStyle(document.activeElement).outlineStyle === "none"`) {
				u.t.Errorf("the focus on %s does not show", name)
			}
			return
		}
		u.do(chromedp.KeyEvent(kb.Tab))
	}
	u.t.Fatalf("Tab does not reach %s", name)
}

func (u *user) seesFocusOn(name string) {
	u.t.Helper()
	u.await(func() error {
		return lacks(ask[string](u, `() => "[" + nameOf(document.activeElement) + "]"`), []string{"[" + name + "]"})
	})
}

func TestTheKeyboardAlone(t *testing.T) {
	_, worker := startWorker(t, nil)
	db := testbed.SharedPostgres(t).NewDatabase(t)
	db.Exec(t, "CREATE TABLE item (id int PRIMARY KEY); CREATE TABLE price (id int PRIMARY KEY)")
	u := newUser(t)
	press := func(name, key string) {
		t.Helper()
		u.tabTo(name, controls)
		u.do(chromedp.KeyEvent(key))
	}
	u.open(worker.URL + "/ui/")
	press("New connector", kb.Enter)
	press("PostgreSQL", kb.Enter)
	for _, field := range [][2]string{{"Connector name", db.Name}, {"Host", "127.0.0.1"}, {"Port", strconv.Itoa(db.Server.Port())}, {"User", "postgres"}} {
		u.tabTo(field[0], inputs)
		u.types(field[1])
	}
	press("Next: Kafka", kb.Enter)
	u.seesBeside("Database", "required")
	u.seesFocusOn("Database")
	u.types(db.Name)
	press("Next: Kafka", kb.Enter)
	press("Next: Tables", kb.Enter)
	press("public.price", " ")
	u.sees("1 of 2 tables")
	u.seesFocusOn("public.price")
	press("Validate", kb.Enter)
	u.sees("Ready.")
	press("Create connector", kb.Enter)
	u.sees(db.Name + " Running")

	// The focus stays while the page is drawn again.
	db.AwaitStreaming(t, "spoor_"+db.Name)
	u.tabTo("Reload public.item", controls)
	db.Exec(t, "INSERT INTO item VALUES (1)")
	u.seesRow("public.item "+db.Name+".public.item", "0", "1")
	u.seesFocusOn("Reload public.item")

	press("Delete", kb.Enter)
	u.seesFocusOn("Cancel")
	u.do(chromedp.KeyEvent(kb.Escape))
	u.sees("Running")
	u.seesFocusOn("Delete")

	background := func() string {
		return ask[string](u, `() => getComputedStyle(document.documentElement).backgroundColor`)
	}
	light := background()
	press("Switch between light and dark", kb.Enter)
	u.do(chromedp.Reload())
	u.sees("Running")
	if background() == light {
		t.Error("the chosen theme is not kept")
	}
}

func TestBehindALoginAndWithoutRowData(t *testing.T) {
	dir := t.TempDir()
	users, jaas := filepath.Join(dir, "users"), filepath.Join(dir, "jaas")
	for file, text := range map[string]string{
		users: "me=s3cret\n",
		jaas:  `KafkaConnect { org.apache.kafka.connect.rest.basic.auth.extension.PropertyFileLoginModule required file="` + users + `"; };`,
	} {
		if err := os.WriteFile(file, []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
	}
	db := testbed.SharedPostgres(t).NewDatabase(t)
	db.Exec(t, "CREATE TABLE item (id text PRIMARY KEY); INSERT INTO item VALUES ('private-row')")
	properties := testbed.SharedKafka(t).WorkerProperties()
	properties["rest.extension.classes"], properties["rest.row.data"] = "org.apache.kafka.connect.rest.basic.auth.extension.BasicAuthSecurityRestExtension", "false"
	worker := testbed.NewWorker(t, testbed.WorkerOptions{Properties: properties, Env: []string{"KAFKA_OPTS=-Djava.security.auth.login.config=" + jaas}})
	open := worker.URL
	worker.URL = strings.Replace(open, "//", "//me:s3cret@", 1)
	worker.Start(t)
	if reply := (&testbed.Worker{URL: open}).Call(t, http.MethodGet, "/ui/", nil); reply.Status != http.StatusUnauthorized {
		t.Errorf("with no login, the page gives %d", reply.Status)
	}

	u := newUser(t, "private-row", "s3cret")
	u.open(worker.URL + "/ui/#/new")
	u.pastes(asJSON(t, map[string]any{"name": "shop", "config": db.ConnectorConfig()}))
	u.sees("Connector name")
	u.click("Cancel")
	u.sees("Discard your changes?")
	u.click("Cancel")
	u.click("Validate")
	u.sees("Ready.", "There is no sample")
	u.click("Create connector")
	u.seesRow("public.item "+db.Name+".public.item", "1")
	u.click("Live")
	u.sees("Row data is switched off")
	db.AwaitStreaming(t, db.Name)
	db.Exec(t, "TRUNCATE item")
	u.click("Verify")
	u.click("Verify all tables")
	u.sees("1 extra")
}

func TestAPageOfAnotherSiteChangesNothing(t *testing.T) {
	_, worker := startWorker(t, nil)
	db := testbed.SharedPostgres(t).NewDatabase(t)
	db.Exec(t, "CREATE TABLE item (id int PRIMARY KEY)")
	worker.Create(t, "shop", db.ConnectorConfig())
	db.AwaitStreaming(t, db.Name)
	site := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<!doctype html><p>Another site") }))
	defer site.Close()

	// This is the one kind of change that a browser sends without asking the worker first.
	const post = `(url) => fetch(url, {method: "POST", mode: "no-cors"}).then(() => "", () => "")`
	const verify = "/connectors/shop/verify"
	u := newUser(t)
	u.open(site.URL)
	ask[string](u, post, worker.URL+verify)
	if reply := worker.Call(t, http.MethodGet, verify, nil); reply.Status != http.StatusNotFound {
		t.Errorf("another site has started a job: %s", reply)
	}
	u.open(worker.URL + "/ui/")
	testbed.Eventually(t, func() error {
		ask[string](u, post, worker.URL+verify)
		return lacks(worker.Call(t, http.MethodGet, verify, nil).String(), []string{`"state"`})
	})
}
