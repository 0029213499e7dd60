//go:build large

package shaping

import (
	"bytes"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
	"github.com/spoorcdc/spoor/offsets/trail"
)

// A rule that fails leaves an offset inside a transaction, as a crash may. The connector
// goes on from there twice.
func TestAResendFromInsideATransactionIsIdentical(t *testing.T) {
	onEachServer(t, func(r *rig) {
		r.sql("CREATE TABLE item (id int PRIMARY KEY, note varchar(9))")
		r.start("envelope.dialect=ordered", "lsn.flush.mode=manual", "provide.transaction.metadata=true", "rules.a.tables=.*item", "rules.a.where=int(note) > 0")
		r.db.Transact(r, "INSERT INTO item VALUES (1, '1'), (2, '0')", "UPDATE item SET id = 3 WHERE id = 1",
			"INSERT INTO item VALUES (4, '1'), (5, 'x'), (6, '1')", "UPDATE item SET id = 7 WHERE id = 3")
		r.Fails(`key {"id":5}`)
		r.AwaitOffset(`/4/4"`)
		inside := r.Worker.Do(r, http.MethodGet, r.Path("/offsets"), nil)
		r.recover("rules.a.where=note != '0'")
		r.drain()
		r.Worker.Do(r, http.MethodPatch, r.Path("/offsets"), string(inside.Body))
		r.Resume()
		r.drain()

		first, repeats := map[string]*kgo.Record{}, 0
		for _, rec := range kafka.Read(r, r.db.Topic("item")) {
			e := eventOf(r, rec)
			if rec.Value == nil {
				continue
			}
			if earlier := first[e.place()]; earlier == nil {
				first[e.place()] = rec
			} else if repeats++; !bytes.Equal(earlier.Key, rec.Key) || !bytes.Equal(earlier.Value, rec.Value) || !reflect.DeepEqual(earlier.Headers, rec.Headers) {
				r.Fatalf("%s is sent again as\n%s", earlier.Value, rec.Value)
			}
		}
		var numbers []int
		for _, rec := range first {
			numbers = append(numbers, eventOf(r, rec).Source.Seq)
		}
		if slices.Sort(numbers); !slices.Equal(numbers, []int{1, 2, 3, 4, 5, 6, 7, 8}) || repeats != 4 {
			r.Errorf("the events have the numbers %v, and %d were sent again", numbers, repeats)
		}
	})
}

func awaitAscending(t *testing.T, topic string, generations ...string) {
	t.Helper()
	var last string
	for i, rec := range kafka.AwaitRecords(t, topic, len(generations)) {
		place := eventOf(t, rec).place()
		if i >= len(generations) || place <= last || !strings.HasPrefix(place, generations[i]) {
			t.Fatalf("record %d is at %s, after %s; want the generations %v", i, place, last, generations)
		}
		last = place
	}
}

func TestPositionsAscendAcrossAFailoverOfMySQL(t *testing.T) {
	t.Parallel()
	primary := testbed.StartMySQL(t, testbed.MySQLOptions{GTID: true})
	replica, db := primary.StartReplica(t), primary.NewDatabase(t)
	replica.CreateUser(t, db.Name)
	db.Exec(t, "CREATE TABLE item (id int PRIMARY KEY); FLUSH LOCAL BINARY LOGS; FLUSH LOCAL BINARY LOGS; FLUSH LOCAL BINARY LOGS; FLUSH LOCAL BINARY LOGS")
	c, topic := sharedWorker.NewConnector(t, db.Name, db.ConnectorConfig(t, kafka)), db.Name+"."+db.Name+".item"
	c.Submit("envelope.dialect=ordered")
	db.AwaitStreaming(t)
	db.Exec(t, "INSERT INTO item VALUES (1)")
	awaitAscending(t, topic, "0x0000")
	c.Stop()
	db.Exec(t, "INSERT INTO item VALUES (2)")
	replica.CatchUp(t, primary)
	primary.Crash()
	replica.Promote(t)
	c.Resume(fmt.Sprint("database.port=", replica.Port()))
	awaitAscending(t, topic, "0x0000", "0x0001")

	c.Stop()
	sharedWorker.Do(t, http.MethodDelete, c.Path("/offsets"), nil)
	c.Resume()
	awaitAscending(t, topic, "0x0000", "0x0001", "0x0002", "0x0002")
	c.Stop()
	replica.Database(db.Name).Exec(t, "INSERT INTO item VALUES (3)")
	c.Resume()
	awaitAscending(t, topic, "0x0000", "0x0001", "0x0002", "0x0002", "0x0002")
}

func TestPositionsAscendWhenPostgreSQLFailsOverToAStandbyThatIsBehind(t *testing.T) {
	t.Parallel()
	db := testbed.StartPostgres(t, testbed.PostgresOptions{}).NewDatabase(t)
	db.Exec(t, "CREATE TABLE item (id int PRIMARY KEY); INSERT INTO item VALUES (1)")
	standby := db.Server.StartStandby(t).Database(db.Name)
	standby.Exec(t, "SELECT pg_promote()")
	c, topic := sharedWorker.NewConnector(t, db.Name, db.ConnectorConfig()), db.Name+".public.item"
	c.Submit("envelope.dialect=ordered", "snapshot.mode=when_needed")
	db.AwaitStreaming(t, db.Name)
	for range 3 {
		db.Exec(t, "SELECT pg_logical_emit_message(true, 'filler', ''), pg_switch_wal()")
	}
	db.Exec(t, "INSERT INTO item VALUES (2)")
	awaitAscending(t, topic, "0x0000", "0x0000")
	c.Stop()
	c.Resume(fmt.Sprint("database.port=", standby.Server.Port()))
	standby.AwaitStreaming(t, db.Name)
	standby.Exec(t, "INSERT INTO item VALUES (3)")
	awaitAscending(t, topic, "0x0000", "0x0000", "0x0001", "0x0001")
}

func TestReloadedRowsAreShapedAndHaveTheStreamsPlace(t *testing.T) {
	onEachServer(t, func(r *rig) {
		r.sql("CREATE TABLE item (id int PRIMARY KEY, n int)", "INSERT INTO item VALUES (1, 1), (2, 0)")
		r.db.LogWholeRows(r, "item")
		r.start("envelope.dialect=ordered", "net.changes=true", "topic.creation.default.partitions=1",
			"rules.a.tables=.*item", "rules.a.where=n > 0", "rules.a.derive.twice=n * 2", "rules.a.columns.exclude=n")
		r.sql("INSERT INTO item VALUES (3, 3)")
		kafka.AwaitRecords(r, r.db.Topic("item"), 2)
		r.Worker.Do(r, http.MethodPost, r.Path("/reloads"), `{"tables":[".*item"]}`)
		kafka.AwaitRecords(r, r.db.Topic("item"), 4)
		r.sql("UPDATE item SET n = 2 WHERE id = 2")
		r.drain()

		var got []string
		var last string
		r.consume(func(_ *trail.Transaction, records []*kgo.Record) {
			for _, rec := range records {
				e := eventOf(r, rec)
				if got = append(got, fmt.Sprintf("%s %s %s", e.Op, e.Source.Snapshot, e.After)); e.place() <= last {
					r.Errorf("%s follows %s", rec.Value, last)
				}
				last = e.place()
			}
		})
		if want := []string{
			`r true {"id":1,"twice":2}`, `c false {"id":3,"twice":6}`, `r incremental {"id":1,"twice":2}`, `r incremental {"id":3,"twice":6}`, `c false {"id":2,"twice":4}`,
		}; !slices.Equal(got, want) {
			r.Errorf("got %q, want %q", got, want)
		}
	})
}
