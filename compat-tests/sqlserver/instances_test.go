//go:build large

package sqlserver

import (
	"net/http"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

const (
	secondInstance = "EXEC sys.sp_cdc_enable_table @source_schema = N'dbo', @source_name = N'item', @role_name = NULL, @capture_instance = N'item_v2'"
	dropFirst      = "EXEC sys.sp_cdc_disable_table @source_schema = N'dbo', @source_name = N'item', @capture_instance = N'dbo_item'"
)

func TestCleanupPassesAStoppedConnector(t *testing.T) {
	r := shared(t)
	r.sql("CREATE TABLE other (id int PRIMARY KEY)")
	r.db.Capture(t, "dbo.other") // whose start stays low
	r.start()
	r.Stop()
	old := r.maxLSN()
	r.captured(insert(1, 2))
	r.sql(cleanUp("dbo_item"))
	r.Must(testbed.Mentions(r.setOffset(map[string]any{"commit_lsn": old}).String(), "cannot replay", "dbo_item"))
	r.Resume()
	r.Fails("changes would be missed", "dbo_item", "when_needed")
	r.Stop()
	r.Resume("snapshot.mode=when_needed")
	r.expect("item", rows("r", 1, 2)...)
}

func TestCleanupOvertakesAQuery(t *testing.T) {
	for name, query := range map[string]string{"probe": "WHERE EXISTS", "page": "[__$seqval]"} {
		for _, mode := range []string{"direct", "function"} {
			t.Run(name+" "+mode, func(t *testing.T) {
				r := standIn(t, testbed.SQLServerOptions{})
				r.start("data.query.mode=" + mode)
				r.Stop()
				r.captured(insert(1, 2, 3))
				var once sync.Once
				r.db.Server.OnQuery(t, func(login, sql string) {
					if login == r.db.Name && strings.Contains(sql, query) {
						once.Do(func() { r.sql(cleanUp("dbo_item")) })
					}
				})
				r.Resume()
				r.Fails("changes would be missed", "dbo_item")
				r.Same("the events", int64(0), kafka.Count(t, r.topic("item")))
			})
		}
	}
}

func TestAnIdleOffsetOutlivesCleanup(t *testing.T) {
	r := standIn(t, testbed.SQLServerOptions{})
	r.start()
	r.sql(insert(1))
	last := r.expect("item", rows("c", 1)...)[0].Source.Commit
	r.db.Await(t, "(SELECT COUNT(*) FROM cdc.lsn_time_mapping WHERE start_lsn > (SELECT MAX([__$start_lsn]) FROM cdc.dbo_item_CT)) > 1")
	r.sql(stopJob)
	r.reaches()
	r.Stop()
	r.sql(cleanUp("dbo_item"), startJob, insert(2))
	r.db.Await(t, "NOT EXISTS (SELECT 1 FROM cdc.dbo_item_CT WHERE id = 1)")
	r.Resume()
	if next := r.expect("item", rows("c", 1, 2)...)[1].Source.Commit; next <= last {
		t.Errorf("%s follows %s", next, last)
	}
}

func TestSecondInstanceWhileTheConnectorLags(t *testing.T) {
	for name, settings := range map[string][]string{
		"direct": nil, "function": {"data.query.mode=function"}, "no trail": {"trail.mode=off", historyTopic + "=" + testbed.UniqueName("history")},
	} {
		t.Run(name, func(t *testing.T) {
			r := shared(t)
			r.start(settings...)
			r.Stop()
			r.captured(insert(1), "ALTER TABLE item ADD c int", "INSERT INTO item VALUES (2, 2, 2)", secondInstance, "INSERT INTO item VALUES (3, 3, 3)")
			r.Resume()
			want := append(rows("c", 1, 2), `c {"id":3,"n":3,"c":3}`)
			r.expect("item", want...)
			r.Logs("lacks a column", "column=c")
			r.reaches()
			r.Stop()
			r.sql(dropFirst, "INSERT INTO item VALUES (4, 4, 4)")
			r.Resume()
			r.expect("item", append(want, `c {"id":4,"n":4,"c":4}`)...)
			changes := kafka.Read(t, r.db.Name)
			r.Same("the schema changes", 2, len(changes))
			r.Must(testbed.Mentions(string(changes[1].Value), `"ALTER"`, `"name":"c"`))
		})
	}
}

func TestAnInstanceIsDroppedTooEarly(t *testing.T) {
	r := shared(t)
	r.start()
	r.Stop()
	r.captured(insert(1), secondInstance, insert(2))
	r.sql(dropFirst)
	r.Resume()
	r.Fails("changes would be missed", "dbo_item", "was dropped")
	r.Stop()
	r.Resume("event.processing.failure.handling.mode=warn")
	r.expect("item", rows("c", 2)...)
}

func TestAnInstanceIsDroppedAheadOfTheJob(t *testing.T) {
	r := shared(t)
	r.sql("CREATE TABLE other (id int PRIMARY KEY)")
	r.db.Capture(t, "dbo.other")
	r.start()
	r.sql(stopJob)
	r.reaches()
	r.Stop()
	r.sql(insert(1), "INSERT INTO other VALUES (1)", secondInstance, dropFirst)
	r.Resume()
	r.Logs("dropped early", "dbo_item")
	r.sql(startJob)
	r.Fails("changes would be missed", "dbo_item", "was dropped")
}

func TestFunctionsReadABacklogInStretches(t *testing.T) {
	r := standIn(t, testbed.SQLServerOptions{})
	r.start("data.query.mode=function")
	r.Stop()
	ids := make([]int, 1100)
	for i := range ids {
		ids[i] = i
	}
	r.captured(insert(ids...))
	var probes atomic.Int32
	r.db.Server.OnQuery(t, func(_, sql string) {
		if strings.Contains(sql, "WHERE EXISTS") {
			probes.Add(1)
		}
	})
	r.sql(stopJob)
	r.Resume()
	r.expect("item", rows("c", ids...)...)
	r.Same("the stretches", int32(3), probes.Load())
}

func TestDDLWhileStreaming(t *testing.T) {
	r := shared(t)
	r.start()
	r.sql(insert(1), "ALTER TABLE item ALTER COLUMN n bigint", "INSERT INTO item VALUES (2, 5000000000)", "CREATE TABLE late (id int PRIMARY KEY, n int)")
	r.db.Capture(t, "dbo.late")
	r.sql("INSERT INTO late VALUES (1, 1)")
	r.expect("item", slices.Concat(rows("c", 1), []string{`c {"id":2,"n":5000000000}`})...)
	r.expect("late", rows("c", 1)...)
	changes := kafka.AwaitRecords(t, r.db.Name, 3)
	r.Must(testbed.Mentions(string(changes[1].Value)+string(changes[2].Value), `"ALTER"`, `"bigint"`, `"CREATE"`, `\"late\"`))
}

func TestAnOffsetBeyondTheLogIsRefused(t *testing.T) {
	r := shared(t)
	r.start()
	r.Stop()
	reply := r.setOffset(map[string]any{"commit_lsn": "7fffffff:00000000:0001"})
	if reply.Status == http.StatusOK {
		t.Fatal("it was taken")
	}
	r.Must(testbed.Mentions(reply.String(), "cannot replay", "captured only up to"))
}
