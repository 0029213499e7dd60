package history

import (
	"encoding/json"
	"testing"

	"github.com/spoorcdc/spoor/connectors/mysql/internal/ddl"
)

const everyKind = `CREATE TABLE t (id int unsigned AUTO_INCREMENT PRIMARY KEY, z smallint(3) zerofill, name varchar(20) CHARSET latin1 NOT NULL DEFAULT 'x',
	price decimal(12,2), at datetime(3), e enum('a,b','c'), flags bit(3) DEFAULT b'101', doc json, raw varbinary(4), note text, f float) CHARSET utf8mb4`

// record applies statements, and returns their records as Debezium or spoor writes them.
func record(c *ddl.Catalog, own bool, statements ...string) (records []*Record) {
	for i, text := range statements {
		changes := c.Apply(session, text).Changes
		for _, change := range changes {
			r := Record{Position: Position{Pos: int64(i)}, SchemaChange: Describe(change, false)}
			if own {
				r.Own = EffectOf(c, changes)
			}
			value, _ := json.Marshal(r)
			read := &Record{}
			_ = json.Unmarshal(value, read)
			records = append(records, read)
		}
	}
	return records
}

func replay(records ...*Record) *ddl.Catalog {
	p := NewReplayer(ddl.NewCatalog(server), session)
	for _, r := range records {
		p.Apply(r)
	}
	return p.Catalog()
}

func TestRecordsGiveTheCatalogAgainAlsoIfRepeated(t *testing.T) {
	for _, own := range []bool{false, true} {
		want := ddl.NewCatalog(server)
		records := record(want, own, "CREATE DATABASE d", everyKind, "CREATE TABLE u LIKE t", "CREATE TABLE gone (n int)", "DROP TABLE gone",
			"ALTER TABLE u ADD n int FIRST", "RENAME TABLE t TO old, u TO t", "ALTER TABLE t RENAME COLUMN n TO m")
		for _, repeated := range []int{0, 1, 4} {
			if got := replay(append(records, records[len(records)-repeated:]...)...); contents(got) != contents(want) {
				t.Errorf("own=%v, %d repeated: got\n%s\nwant\n%s", own, repeated, contents(got), contents(want))
			}
		}
	}
}

// Under store.only.captured.tables.ddl, Debezium has no record of a ghost table but its rename.
func TestADescriptionStandsInForStatementsThatAreMissing(t *testing.T) {
	want := ddl.NewCatalog(server)
	records := record(want, false, "CREATE DATABASE d", everyKind, "RENAME TABLE t TO u")
	name := ddl.Name{Database: "d", Table: "u"}
	got := replay(records[0], records[2]).Table(name)
	if got == nil || len(got.Columns) != len(want.Table(name).Columns) {
		t.Fatalf("got %+v", got)
	}
	for i, c := range want.Table(name).Columns {
		g := got.Columns[i]
		c.Debezium, g.Debezium = ddl.DebeziumColumn{}, ddl.DebeziumColumn{}
		a, _ := json.Marshal(g)
		if b, _ := json.Marshal(c); string(a) != string(b) {
			t.Errorf("got %s, want %s", a, b)
		}
	}
}

func TestARenameIntoAnotherDatabaseMovesTheTable(t *testing.T) {
	got := replay(record(ddl.NewCatalog(server), false, "CREATE DATABASE d", "CREATE DATABASE e", "CREATE TABLE t (n int)", "RENAME TABLE t TO e.t")...)
	if tables := got.Tables(); len(tables) != 1 || tables[0].Name.String() != "e.t" || len(tables[0].Columns) != 1 {
		t.Errorf("got %s", contents(got))
	}
}
