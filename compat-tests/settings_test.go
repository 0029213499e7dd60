package compat

import (
	"encoding/json"
	"os"
	"path"
	"regexp"
	"strings"
	"testing"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/worker"
	"github.com/spoorcdc/spoor/connectors/mysql"
	"github.com/spoorcdc/spoor/connectors/postgres"
	"github.com/spoorcdc/spoor/connectors/sqlserver"
)

// families gives the real patterns their names in spoor.
var families = strings.NewReplacer("(d+)", "<n>", "([^.]+)", "<algorithm>", "(.+)", "<salt>")

// Only what needs a JVM may be refused.
var fairReason = regexp.MustCompile(`spoor runs no JVM`)

// realSettings returns the default of each setting that the real connector lists.
// Both of its routes list the same definitions.
func realSettings(t *testing.T, file string) map[string]string {
	t.Helper()
	record, err := os.ReadFile(file)
	if err != nil {
		t.Fatal(err)
	}
	defaults := map[string]string{}
	for line := range strings.Lines(string(record)) {
		if text, ok := strings.CutPrefix(line, "element "); ok && strings.Contains(text, `"default_value"`) {
			var d struct {
				Name    string
				Default string `json:"default_value"`
			}
			if err := json.Unmarshal([]byte(text), &d); err != nil {
				t.Fatal(err)
			}
			defaults[families.Replace(d.Name)] = d.Default
		}
	}
	return defaults
}

func TestEverySettingOfDebeziumIsClassified(t *testing.T) {
	records := map[string]string{
		"io.debezium.connector.postgresql.PostgresConnector": "cases/rest/rest-settings.record",
		"io.debezium.connector.mysql.MySqlConnector":         "cases/mysql/mysql-settings.record",
		"io.debezium.connector.mariadb.MariaDbConnector":     "cases/mariadb/mariadb-settings.record",
		"io.debezium.connector.sqlserver.SqlServerConnector": "cases/sqlserver/sqlserver-settings.record",
	}
	for _, plugin := range append(mysql.Connectors(), postgres.Connector(), sqlserver.Connector()) {
		info := plugin.Info()
		t.Run(path.Ext(info.Class)[1:], func(t *testing.T) { checkClassified(t, info.Settings, realSettings(t, records[info.Class])) })
	}
}

func checkClassified(t *testing.T, settings *connect.Settings, realDefaults map[string]string) {
	page, err := os.ReadFile("../docs/settings.md")
	if err != nil {
		t.Fatal(err)
	}
	ours := new(connect.Settings).Include(worker.ConnectorSettings()).Include(settings)
	declared := map[string]connect.Definition{}
	for _, d := range ours.Definitions() {
		for _, name := range append([]string{d.Name}, d.OldNames...) {
			declared[name] = d
		}
	}
	counts := map[connect.Support]int{}
	for name, realDefault := range realDefaults {
		d, ok := declared[name]
		if !ok {
			t.Errorf("%s is not declared", name)
			continue
		}
		counts[d.Support]++
		if row := rowsOf(string(page), name); d.Doc == "" || !strings.Contains(row, strings.ReplaceAll(d.Doc, "|", `\|`)) {
			t.Errorf("docs/settings.md does not explain %s: %q", name, row)
		}
		if d.Support == connect.Refused && !fairReason.MatchString(d.Doc) {
			t.Errorf("%s is refused because: %s", name, d.Doc)
		}
		// Tools that build forms submit the defaults too.
		if d.Support == connect.Refused && !strings.EqualFold(d.Default, realDefault) {
			t.Errorf("%s is refused at its real default, %q", name, realDefault)
		}
	}
	t.Logf("%d supported, %d without effect, %d refused", counts[connect.Supported], counts[connect.NoEffect], counts[connect.Refused])
	if counts[connect.Supported] == 0 {
		t.Error("the record lists no settings")
	}
}

// rowsOf returns the rows of a page's tables that are about a setting.
func rowsOf(page, name string) (rows string) {
	for line := range strings.Lines(page) {
		if first, rest, _ := strings.Cut(line, " | "); strings.Contains(first, "`"+name+"`") || strings.Contains(rest, "Formerly") && strings.Contains(rest, "`"+name+"`") {
			rows += line
		}
	}
	return rows
}
