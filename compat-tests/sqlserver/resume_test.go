//go:build large

package sqlserver

import (
	"errors"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

func TestEveryPageOfADeferredUpdateIsAPlaceToResume(t *testing.T) {
	for _, metadata := range []string{"false", "true"} {
		t.Run("transaction metadata "+metadata, func(t *testing.T) {
			r := standIn(t, testbed.SQLServerOptions{})
			r.sql(insert(1, 2, 3, 4, 5))
			r.start("streaming.fetch.size=3", "tombstones.on.delete=false", "provide.transaction.metadata="+metadata, "database.query.timeout.ms=3000")
			// The server falls silent at the second page of one attempt, and at the third of the next.
			var pages atomic.Int32
			r.db.Server.OnQuery(t, func(_, sql string) {
				if !strings.Contains(sql, "[__$seqval]") {
					return
				} else if n := pages.Add(1); n == 2 || n == 5 {
					<-t.Context().Done()
				}
			})
			r.sql("UPDATE item SET id = id + 1")
			r.AwaitOffset(`"spoor_operation":1`, `"command_id"`)
			deletes, creates := shifted(5)
			r.Same("the transaction", slices.Concat(deletes, creates), r.transactions(2)[1])
			r.expect("item", slices.Concat(rows("r", 1, 2, 3, 4, 5), deletes, creates)...)
			if metadata == "true" {
				r.Must(testbed.Mentions(string(kafka.AwaitRecords(t, r.db.Name+".transaction", 2)[1].Value), `"END"`, `"event_count":10`))
			}
		})
	}
}

func TestDebeziumsOffsetsInsideADeferredUpdate(t *testing.T) {
	r := shared(t)
	r.sql(insert(1, 2, 3))
	r.start("tombstones.on.delete=false")
	r.sql("UPDATE item SET id = id + 1")
	deletes, creates := shifted(3)
	want := slices.Concat(rows("r", 1, 2, 3), deletes, creates)
	second := r.expect("item", want...)[7].Source
	command := testbed.Query[int](t, r.db, "SELECT [__$command_id] FROM cdc.dbo_item_CT WHERE [__$operation] = 2 AND id = 3 AND n = 2")
	offset := map[string]any{"commit_lsn": second.Commit, "change_lsn": second.Change, "event_serial_no": 1}
	// With no command id, that may be the second delete as well as the second insert.
	for _, rest := range [][]string{append(deletes[2:], creates...), creates[2:]} {
		r.Stop()
		r.Same("the reply to the offset", http.StatusOK, r.setOffset(offset).Status)
		r.Resume()
		want = append(want, rest...)
		r.expect("item", want...)
		offset["command_id"] = command
	}
}

func TestLargeValuesThatAnUpdateLeavesAlone(t *testing.T) {
	r := shared(t)
	// The ninth column has its bit in another byte of the mask than the first.
	r.sql("CREATE TABLE lob (id int PRIMARY KEY, a int, b int, c int, d int, e int, f int, old text, body nvarchar(max))")
	r.db.Capture(t, "dbo.lob")
	r.start("column.include.list=dbo.lob.(id|old|body),dbo.item.id")
	r.sql("INSERT INTO lob (id, a, old) VALUES (1, 0, 'old')", "UPDATE lob SET body = N'é'", "UPDATE lob SET a = 1")
	const row = `{"id":1,"old":"old","body":"é"}`
	events := r.expect("lob", `c {"id":1,"old":"old","body":null}`, "u "+row, "u "+row)
	r.Same("the rows before", []string{`{"id":1,"old":"old","body":null}`, row}, []string{string(events[1].Before), string(events[2].Before)})
}

func TestTheLoadEndsWhereCaptureHasCaughtUpWithTheSnapshot(t *testing.T) {
	for _, mode := range []string{"repeatable_read", "snapshot", "exclusive", "read_committed", "read_uncommitted"} {
		t.Run(mode, func(t *testing.T) {
			r := shared(t)
			r.captured(insert(1))
			r.sql(stopJob, insert(2), "UPDATE item SET n = 0 WHERE id = 2")
			r.Submit("snapshot.isolation.mode=" + mode)
			r.AwaitOffset("spoor_load_time")
			later := time.UnixMicro(int64(r.offset()["spoor_load_time"].(float64))).Add(10 * time.Millisecond)
			r.Await(func() error {
				if !testbed.Query[time.Time](t, r.db, "SELECT SYSDATETIMEOFFSET()").After(later) {
					return errors.New("the server's clock is still within the load")
				}
				return nil
			})
			r.sql(insert(3), startJob)
			r.Same("the trail", [][]string{
				{"load", `r {"id":1,"n":1}`, `r {"id":2,"n":0}`, `c {"id":2,"n":2}`, `u {"id":2,"n":0}`}, rows("c", 3),
			}, r.transactions(2))
		})
	}
}

func TestDatabasesAreSplitOverTasks(t *testing.T) {
	inBothModes(t, func(t *testing.T, worker *testbed.Worker) {
		server := testbed.SharedSQLServer(t)
		first := newRig(t, server, worker)
		all, names := []*rig{first}, []string{first.db.Name}
		for range 2 {
			r := &rig{testbed.Test{T: t}, first.Connector, server.NewDatabase(t)}
			r.sql("CREATE TABLE item (id int PRIMARY KEY, n int)")
			r.db.Capture(t, "dbo.item")
			r.db.AddReader(t, first.db.Name)
			all, names = append(all, r), append(names, r.db.Name)
		}
		for i, r := range all {
			r.captured(insert(i))
		}
		first.Submit("tasks.max=2", "database.names="+strings.Join(names, ","), historyTopic+"=history."+first.db.Name)
		for round := 1; round <= 2; round++ {
			for i, r := range all {
				r.transactions(round)
				r.sql(insert(10*round + i))
				r.transactions(round + 1)
			}
			first.Stop()
			first.Resume()
		}
		for i, r := range all {
			r.sql(insert(30))
			r.Same("the trail", [][]string{append([]string{"load"}, rows("r", i)...), rows("c", 10+i), rows("c", 20+i), rows("c", 30)}, r.transactions(4))
			r.expect("item", append(rows("r", i), rows("c", 10+i, 20+i, 30)...)...)
			r.Same("the metric of "+r.db.Name, "0", r.metric("spoor_source_capture_job_stopped"))
		}
		r := first
		r.Must(testbed.Mentions(worker.Do(t, http.MethodGet, r.Path("/tasks"), nil).String(), `"`+names[0]+","+names[2]+`"`, `"database.names":"`+names[1]+`"`))
	})
}
