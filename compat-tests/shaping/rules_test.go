//go:build large

package shaping

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/offsets/trail"
)

func TestRulesGiveTheSameOnEveryServer(t *testing.T) {
	onEachServer(t, func(r *rig) {
		r.sql("CREATE TABLE a_eu (id int PRIMARY KEY, state varchar(9), price decimal(6,2), n int)", "CREATE TABLE a_us (id int PRIMARY KEY, state varchar(9), price decimal(6,2), n int)",
			"CREATE TABLE b_old (nick varchar(9) UNIQUE, nr int NOT NULL UNIQUE)", "CREATE TABLE c (nick varchar(9) UNIQUE)", "CREATE TABLE d (x int, y int)", "CREATE TABLE hidden (id int PRIMARY KEY)")
		r.db.LogWholeRows(r, "a_eu", "a_us", "b_old", "c", "d")
		r.sql("INSERT INTO a_eu VALUES (1, 'open', 2.50, 2), (2, 'draft', 1, 1), (3, NULL, 1, 1)", "INSERT INTO b_old VALUES (NULL, 1)", "INSERT INTO hidden VALUES (1)")
		r.start("envelope.dialect=ordered", "key.fallback=strict", "rules.h.tables=SCHEMA.hidden", "rules.h.exclude=true",
			"rules.a.tables=SCHEMA.a_.*", "rules.a.topic=PREFIX.a", "rules.a.where=state startsWith 'o'", "rules.a.derive.total=price * n", "rules.a.columns.include=id,n",
			"rules.b.tables=SCHEMA.(.*)_old", "rules.b.rename.schema=new", "rules.b.rename.table=$1", "rules.b.rename.column.nr=number", "rules.b.skip=d",
			"rules.d.tables=SCHEMA.d", "rules.d.key=y")
		r.db.Transact(r, "INSERT INTO a_us VALUES (7, 'open', NULL, 1)", "UPDATE a_eu SET state = 'open' WHERE id = 2", "UPDATE a_eu SET state = 'shut' WHERE id = 1", "DELETE FROM a_eu WHERE id = 3")
		r.sql("DELETE FROM b_old", "INSERT INTO hidden VALUES (2)", "INSERT INTO c VALUES ('x')", "INSERT INTO d VALUES (1, 2)", "UPDATE d SET y = 3")
		r.drain()

		var got, places []string
		lastParts := regexp.MustCompile(`(new\.)?\w+$`)
		r.consume(func(tx *trail.Transaction, records []*kgo.Record) {
			for _, rec := range records {
				e := eventOf(r, rec)
				got = append(got, strings.TrimSpace(fmt.Sprintf("%s %s %s %s %s %s", lastParts.FindString(rec.Topic), rec.Key, e.Op, e.Source.Table, e.Before, e.After)))
				if rec.Value == nil {
					continue
				}
				if places = append(places, e.place()); !tx.Load && e.Source.LSN != tx.Position || (e.Source.Snapshot == "true") != (e.Op == "r") {
					r.Errorf("the trail has %s for %s", tx.Position, rec.Value)
				}
			}
		})
		want := []string{
			`a {"id":1} r a_eu null {"id":1,"n":2,"total":5.0}`,
			`new.b {"number":1} r b_old null {"nick":null,"number":1}`,
			`a {"id":7} c a_us null {"id":7,"n":1,"total":null}`,
			`a {"id":2} c a_eu null {"id":2,"n":1,"total":1.0}`,
			`a {"id":1} d a_eu {"id":1,"n":2,"total":5.0} null`,
			`a {"id":1} tombstone`,
			`c  c c null {"nick":"x"}`,
			`d {"y":2} c d null {"x":1,"y":2}`,
			`d {"y":2} d d {"x":1,"y":2} null`,
			`d {"y":2} tombstone`,
			`d {"y":3} c d null {"x":1,"y":3}`,
		}
		if !slices.Equal(got, want) {
			r.Errorf("got\n%s\nwant\n%s", strings.Join(got, "\n"), strings.Join(want, "\n"))
		}
		if !slices.IsSorted(places) || len(slices.Compact(slices.Clone(places))) != len(places) {
			r.Errorf("the places do not ascend: %q", places)
		}
		topics, err := kafka.Admin(r).ListTopics(r.Context(), r.db.Topic("c"), r.db.Topic("d"))
		if r.Must(err); len(topics[r.db.Topic("c")].Partitions) != 1 || len(topics[r.db.Topic("d")].Partitions) != 3 {
			r.Errorf("the keyless table has %d partitions, and the other %d", len(topics[r.db.Topic("c")].Partitions), len(topics[r.db.Topic("d")].Partitions))
		}
	})
}

func TestARuleThatFailsLosesNoRow(t *testing.T) {
	onEachServer(t, func(r *rig) {
		r.sql("CREATE TABLE item (id int PRIMARY KEY, code varchar(9))", "INSERT INTO item VALUES (1, '1'), (2, 'two')")
		r.Submit("rules.a.tables=.*item", "rules.a.derive.n=int(code)")
		r.Fails("rules.a.derive.n", `key {"id":2}`)
		r.recover("rules.a.derive.n=int(replace(code, 'two', '2'))")
		r.db.Transact(r, "INSERT INTO item VALUES (3, '3')", "INSERT INTO item VALUES (4, 'four')", "INSERT INTO item VALUES (5, '5')")
		r.Fails("rules.a.derive.n", `key {"id":4}`)
		r.recover("rules.a.derive.n=len(code)")
		r.drain()
		var ids []string
		r.consume(func(_ *trail.Transaction, records []*kgo.Record) {
			for _, rec := range records {
				ids = append(ids, string(rec.Key[6]))
			}
		})
		if got := strings.Join(ids, ""); got != "12345" {
			r.Errorf("the consumer has the rows %s", got)
		}
	})
}
