package ddl_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/spoorcdc/spoor/connectors/mysql/internal/ddl"
)

var session = ddl.Session{Database: "d", ServerCharset: "utf8mb4"}

func inD(tables ...string) []ddl.Name {
	var names []ddl.Name
	for _, table := range tables {
		names = append(names, ddl.Name{Database: "d", Table: table})
	}
	return names
}

func smallCatalog(server ddl.Server) *ddl.Catalog {
	c := ddl.NewCatalog(server)
	for _, text := range []string{"CREATE DATABASE d", "CREATE DATABASE e", "CREATE TABLE t (id INT, a INT)", "CREATE TABLE u (id INT, b INT)"} {
		c.Apply(session, text)
	}
	return c
}

func TestClassification(t *testing.T) {
	writes := func(tables ...string) ddl.Result { return ddl.Result{Kind: ddl.DML, Writes: inD(tables...)} }
	xid := ddl.XID{Global: "x\xff", Branch: "b", Format: 7}
	for text, want := range map[string]ddl.Result{
		"BEGIN":                               {Kind: ddl.Begin},
		"/* c */ commit":                      {Kind: ddl.Commit},
		"ROLLBACK":                            {Kind: ddl.Rollback},
		"SAVEPOINT `A``b`":                    {Kind: ddl.Savepoint, Savepoint: "a`b"},
		"ROLLBACK TO `S`":                     {Kind: ddl.RollbackTo, Savepoint: "s"},
		"ROLLBACK WORK TO SAVEPOINT s":        {Kind: ddl.RollbackTo, Savepoint: "s"},
		"ROLLBACK TO savepoint":               {Kind: ddl.RollbackTo, Savepoint: "savepoint"},
		"RELEASE SAVEPOINT s":                 {Kind: ddl.ReleaseSavepoint, Savepoint: "s"},
		"XA START X'78ff',X'62',7":            {Kind: ddl.XAStart, XID: xid},
		"XA END X'78ff',X'62',7":              {Kind: ddl.XAEnd, XID: xid},
		"XA PREPARE 'x'":                      {Kind: ddl.XAPrepare, XID: ddl.XID{Global: "x", Format: 1}},
		"XA COMMIT X'78ff',X'62',7 ONE PHASE": {Kind: ddl.XACommit, XID: xid, OnePhase: true},
		"XA ROLLBACK X'78',X'',1":             {Kind: ddl.XARollback, XID: ddl.XID{Global: "x", Format: 1}},

		"INSERT LOW_PRIORITY IGNORE t SELECT * FROM u":                                      writes("t"),
		"SET STATEMENT a=(1) FOR REPLACE INTO `d`.u ()":                                     writes("u"),
		"LOAD DATA INFILE 'into' IGNORE INTO TABLE `t`":                                     writes("t"),
		"UPDATE t SET a = (SELECT b FROM u)":                                                writes("t"),
		"UPDATE t x JOIN u USING (id) SET x.id = 1":                                         writes("t"),
		"UPDATE t, u SET b = f(1, a) WHERE 1":                                               writes("u"),
		"UPDATE (t LEFT JOIN u AS t2 ON f(1, 2)) JOIN (SELECT 1) q SET d.t.a = 1, t2.b = 2": writes("t", "u"),
		"WITH c AS (SELECT 1) UPDATE t USE INDEX FOR JOIN (i), c SET t.a = 1":               writes("t"),
		"DELETE QUICK FROM t WHERE a IN (SELECT b FROM u)":                                  writes("t"),
		"DELETE x.* FROM t JOIN u x USING (id)":                                             writes("u"),
		"DELETE FROM d.t.*, x USING t, u AS x WHERE 1":                                      writes("t", "u"),
		"DELETE HISTORY FROM t":                                                             writes("t"),
		"INSERT INTO mysql.rds_heartbeat2 VALUES (1)":                                       {Kind: ddl.DML, Writes: []ddl.Name{{Database: "mysql", Table: "rds_heartbeat2"}}},
		"UPDATE some_view SET a = 1":                                                        {Kind: ddl.DML, Writes: inD("some_view"), WritesUnknown: true},
		"SELECT `d`.`f`(1)":                                                                 {Kind: ddl.DML, WritesUnknown: true},

		"CREATE OR REPLACE DEFINER=`view`@`%` VIEW v AS SELECT 1":                   {Kind: ddl.Definition},
		"ALTER TABLE absent ADD c INT":                                              {Kind: ddl.Definition},
		"DROP TEMPORARY TABLE IF EXISTS t":                                          {Kind: ddl.Definition},
		"CREATE DEFINER=a@b TRIGGER g AFTER INSERT ON t FOR EACH ROW DELETE FROM u": {},
		"RENAME USER t TO u":                                                        {},
		"GRANT DROP ON t TO u":                                                      {},
		"# Dummy event":                                                             {},
		"":                                                                          {},
	} {
		if diff := cmp.Diff(want, smallCatalog(ddl.Server{}).Apply(session, text)); diff != "" {
			t.Errorf("%s:\n%s", text, diff)
		}
	}
}

func TestDoubtMakesOneTableUnknown(t *testing.T) {
	for _, c := range []struct{ text, table, reason string }{
		{"ALTER TABLE t ADD c HYPERCUBE", "t", "unknown type HYPERCUBE"},
		{"ALTER TABLE t ADD c DECIMAL(5,4000000000)", "t", "a size that no server allows"},
		{"CREATE TABLE v (a TIME(7))", "v", "a size that no server allows"},
		{"ALTER TABLE t ADD c INT SHINY", "t", `"SHINY" at byte 24`},
		{"ALTER TABLE t ADD c INT 'secret'", "t", "the text at byte 24"},
		{"ALTER TABLE t SHUFFLE COLUMNS, RENAME TO v", "v", `"SHUFFLE"`},
		{"ALTER TABLE t DROP absent", "t", "column absent is not in"},
		{"ALTER TABLE t ADD a INT", "t", "column a is there twice"},
		{"ALTER TABLE t ADD c ENUM(x'e9') CHARSET koi8r", "t", "given as bytes"},
		{"CREATE TABLE v (a INT", "v", "ends early"},
		{"CREATE TABLE v LIKE absent", "v", "made from d.absent"},
		{"RENAME TABLE absent TO v", "v", "made from d.absent"},
		{"CREATE TABLE v (a INT) AS (SELECT * FROM t)", "v", "logged as a statement"},
	} {
		catalog := smallCatalog(ddl.Server{})
		before := catalog.Table(inD("u")[0])
		catalog.Apply(session, c.text)
		catalog.Apply(session, "ALTER TABLE "+c.table+" ADD later INT")
		if got := catalog.Table(inD(c.table)[0]); got == nil || !strings.Contains(got.Unknown, c.reason) {
			t.Errorf("%s gives %+v, want the reason %q", c.text, got, c.reason)
		}
		if catalog.Table(inD("u")[0]) != before {
			t.Errorf("%s changes another table", c.text)
		}
	}
}

func TestDefaults(t *testing.T) {
	for text, want := range map[string]ddl.Default{
		`'it''s\n' "!"`:        {Kind: ddl.DefaultString, Text: "it's\n!"},
		`_utf8mb4'x'`:          {Kind: ddl.DefaultString, Text: "x"},
		`DATE '2020-01-02'`:    {Kind: ddl.DefaultString, Text: "2020-01-02"},
		`- 1.5e-3`:             {Kind: ddl.DefaultNumber, Text: "-1.5e-3"},
		`+7`:                   {Kind: ddl.DefaultNumber, Text: "7"},
		`true`:                 {Kind: ddl.DefaultNumber, Text: "1"},
		`0xABC`:                {Kind: ddl.DefaultHex, Text: "0ABC"},
		`b'101'`:               {Kind: ddl.DefaultBits, Text: "101"},
		`NULL`:                 {Kind: ddl.DefaultNull},
		`current_timestamp(3)`: {Kind: ddl.DefaultNow},
		`(now())`:              {Kind: ddl.DefaultExpression},
		`curdate()`:            {Kind: ddl.DefaultExpression},
	} {
		table := smallCatalog(ddl.Server{}).Apply(session, "CREATE TABLE v (a TEXT DEFAULT "+text+" NOT NULL)").Changes[0].Table
		if table.Unknown != "" || table.Columns[0].Default != want || table.Columns[0].Nullable {
			t.Errorf("DEFAULT %s gives %+v, want %+v", text, table, want)
		}
	}
}

func TestChangesOfSeveralTables(t *testing.T) {
	c := smallCatalog(ddl.Server{})
	var got []string
	for _, text := range []string{"/* x */ rename table t to e.v, u TO t", "ALTER TABLE t DROP PARTITION p", "DROP TABLE IF EXISTS `t`,`w` /* generated by server */", "DROP DATABASE e"} {
		for _, change := range c.Apply(session, text).Changes {
			got = append(got, fmt.Sprint(change.From, " > ", change.Name, change.Dropped, " ", change.UnloggedRows, " ", change.DDL))
		}
	}
	want := []string{
		"d.t > e.v [] false rename table t to e.v",
		"d.u > d.t [] false rename table u TO t",
		" > d.t [] true ALTER TABLE t DROP PARTITION p",
		" > d.t [] false DROP TABLE IF EXISTS `d`.`t`",
		" > d.w [] false DROP TABLE IF EXISTS `d`.`w`",
		" > e [e.v] false DROP DATABASE e",
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestReplay(t *testing.T) {
	c := ddl.NewCatalog(ddl.Server{Version: 80402})
	var s ddl.Session
	for _, text := range []string{
		"SET character_set_server=gbk, collation_server=gbk_bin, @@session.sql_mode='NO_BACKSLASH_ESCAPES'",
		"CREATE DATABASE `d` /*!80016 DEFAULT ENCRYPTION='N'",
		`USE d; CREATE TABLE "t" (a ENUM('\', ';') NOT NULL); ALTER TABLE t ADD b INT;`,
		"UNIQUE INDEX i ON t (a)",
		"CREATE PROCEDURE p() BEGIN SELECT 1; DROP TABLE t; END",
	} {
		c.Replay(&s, text)
	}
	got := c.Table(inD("t")[0])
	if got == nil || len(got.Columns) != 2 {
		t.Fatalf("got %+v", got)
	}
	if diff := cmp.Diff([]any{"gbk", []string{`\`, ";"}, []string{"a"}}, []any{got.Columns[0].Charset, got.Columns[0].Labels, got.Debezium.Key}); diff != "" {
		t.Error(diff)
	}
}

// Whatever the text, Apply must return, and leave the definitions that it has handed out as they were.
func TestDamagedStatements(t *testing.T) {
	const noise = "'\"`\\()[],.;*/!#-@ 0x\x00\xff"
	random := rand.New(rand.NewPCG(*seed, 1))
	for round := range 40 {
		server := ddl.Server{MariaDB: round%2 == 0, LowerCaseTableNames: round % 3}
		g, c := generator{Rand: random, mariaDB: server.MariaDB}, smallCatalog(server)
		for range *statements {
			text := []byte(g.statement(c.Tables()))
			if random.IntN(8) == 0 {
				text = []byte(g.expand("<notddl>"))
			}
			for range random.IntN(3) {
				switch at := random.IntN(len(text)); random.IntN(3) {
				case 0:
					text[at] = noise[random.IntN(len(noise))]
				case 1:
					text = text[:at+1]
				default:
					text = append(text[:at+1:at+1], text[random.IntN(len(text)):]...)
				}
			}
			old := g.this
			before, err := json.Marshal(old)
			must(t, err)
			s := ddl.Session{Database: "d", ServerCharset: "latin1", SQLMode: ddl.Mode(random.Uint32() & random.Uint32())}
			c.Clone().Replay(&s, string(text))
			c.Apply(s, string(text))
			if after, _ := json.Marshal(old); string(after) != string(before) {
				t.Fatalf("%q changed the earlier definition %s to %s", text, before, after)
			}
			if old.Unknown != "" {
				c.Remove(old.Name)
			}
		}
	}
}
