//go:build large

package console

import (
	"maps"
	"net/http"
	"testing"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

func (u *user) seesDisabled(names ...string) {
	u.t.Helper()
	for _, name := range names {
		u.await(func() error {
			return lacks(ask[string](u, `(name, among) => name + " is disabled: " + named(name, among)?.disabled`, name, controls), []string{"disabled: true"})
		})
	}
}

func TestEditingLosesNothingUnasked(t *testing.T) {
	const (
		salted = "column.mask.hash.SHA-256.with.salt.secret"
		later  = "Also publish tables that are created later"
	)
	_, worker := startWorker(t, nil)
	db := testbed.StartPostgres(t, testbed.PostgresOptions{Password: password}).NewDatabase(t)
	db.Exec(t, `CREATE TABLE a (id int PRIMARY KEY, email text, token text, password text); CREATE TABLE b (id int PRIMARY KEY, password text); CREATE TABLE tmp_1 (id int PRIMARY KEY)`)
	config := db.ConnectorConfig()
	maps.Copy(config, map[string]string{
		"name": "shop", "slot.name": "first", salted: "public.a.email", "table.exclude.list": `public\.tmp_.*`, "column.exclude.list": `.*\.password`,
		"rules.own.tables": `public\.a`, "rules.own.rename.column.token": "ticket", "rules.second.tables": `public\.a`, "rules.second.where": "id > 0",
		"rules.idle.tables": `public\.tmp_1`, "rules.idle.skip": "d", "truncate.handling.mode": "include", "x.stored": "",
	})
	worker.Do(t, http.MethodPost, "/connectors", map[string]any{"name": "shop", "config": config, "initial_state": "STOPPED"})
	u := newUser(t, password, "hidden-1", "hidden-2")
	u.open(worker.URL + "/ui/#/connectors/shop/settings")
	u.click("Edit")
	u.sees("Edit shop", "Test connection")

	u.click("Tables")
	u.sees("2 of 3 tables", `A later table is left out all the same if it matches public\.tmp_.*`)
	for _, tick := range []string{"public.tmp_1", later, "Untick all that are listed"} {
		u.click(tick)
		u.sees(`table.exclude.list loses public\.tmp_.*`)
		u.click("Cancel")
	}
	u.seesValue("public.tmp_1", "false")
	u.seesValue(later, "true")
	u.click("Columns of public.a")
	u.click("password of public.a")
	u.sees(`column.exclude.list loses .*\.password`, "no longer left out")
	u.click("Rewrite")
	u.seesRow("public.a", "id", "All 4")
	u.click("The same as patterns")
	u.seesValue("column.exclude.list", `public\.b\.password`)
	for _, java := range []string{`(?i)public.TMP_1`, `\Qpublic.tmp_1\E`, `public.tmp_\p{Digit}`} {
		u.fill("table.exclude.list", java)
		u.clickAmong(inputs, "column.exclude.list")
		u.sees("cannot read "+java, "2 of 3 tables")
		u.seesDisabled("public.a", later, "Tick all that are listed")
	}
	u.fill("column.exclude.list", `(?i).*password`)
	u.fill("table.exclude.list", "")
	u.seesDisabled("email of public.a")
	u.fill("table.include.list", "public.b,public.a")
	u.clickAmong(inputs, "column.exclude.list")
	u.click(later)
	u.sees("The order of table.include.list")
	u.misses("loses")
	u.click("Cancel")

	u.click("Data filter")
	u.seesValue("Truncates", "true")
	u.click("Truncates")
	u.seesDisabled("Truncates of public.a")

	u.click("Rules")
	u.sees("rule idle", "rule second")
	u.seesValue("Rename token to", "ticket")
	u.seesValue("Skip operations", "d")
	u.click("Remove rule")
	u.seesValue("Only rows where", "id > 0")
	u.fill("Only rows where", "id > 1")

	u.click("Parameters")
	u.click("Advanced")
	u.seesValue(salted, "public.a.email")
	u.fill("x.stored", "typed")
	u.fill("x.stored", "")
	typed := map[string]string{"x.empty": "", "x.api.key": "hidden-1", "x.address": "jdbc:x://y;password=hidden-2", "slot.name": "second"}
	u.click("JSON")
	for _, key := range []string{"x.empty", "x.api.key", "x.address"} {
		u.fill("Name of a setting to add", key)
		u.click("Add setting")
		if typed[key] != "" {
			u.fill(key, typed[key])
		}
	}
	u.sees(`"x.address": "********"`, `"x.api.key": "********"`)
	u.fill("Replication slot", "second")
	u.click("Save")
	u.sees("The slot first stays, and holds the server's log")
	u.click("Save")
	u.sees("Saved shop")

	maps.Copy(config, typed)
	maps.Copy(config, map[string]string{"table.include.list": "public.b,public.a", "column.exclude.list": `(?i).*password`, "skipped.operations": "t", "rules.second.where": "id > 1"})
	for _, key := range []string{"table.exclude.list", "truncate.handling.mode", "rules.idle.tables", "rules.idle.skip"} {
		delete(config, key)
	}
	if stored := storedConfig(t, worker, "shop"); !maps.Equal(stored, config) {
		t.Errorf("stored %v\nwant   %v", stored, config)
	}

	u.click("Edit")
	u.sees("Edit shop", "Test connection")
	u.fill("Password", "a guess")
	u.click("Test connection")
	u.seesBeside("Password", "refuses the login: password authentication failed")
}
