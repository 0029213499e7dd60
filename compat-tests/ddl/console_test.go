package ddl

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
	spoor "github.com/spoorcdc/spoor/connect/worker"
)

// shows waits until a worker's reply has all the parts.
func (r *run) shows(w *testbed.Worker, path string, parts ...string) (body string) {
	r.Helper()
	testbed.Eventually(r, func() error {
		body = string(w.Call(r, http.MethodGet, path, nil).Body)
		return testbed.Mentions(body, parts...)
	})
	return body
}

type page struct {
	Cursor       string
	Skipped      bool
	Transactions []struct {
		Count   int `json:"change_count"`
		Changes []struct {
			Op            string
			Before, After []struct{ Text string }
		}
	}
}

// String is as in "1: u [{1} {a}]>[{1} {b}]; ", with the first two changes of each transaction.
func (p page) String() (text string) {
	for _, t := range p.Transactions {
		text += fmt.Sprint(t.Count, ":")
		for _, c := range t.Changes[:min(len(t.Changes), 2)] {
			text += fmt.Sprintf(" %s %v>%v", c.Op, c.Before, c.After)
		}
		text += "; "
	}
	return text
}

func (r *run) transactions(w *testbed.Worker, query, want string) (p page) {
	r.Helper()
	r.Await(func() error {
		p = page{}
		reply := w.Do(r, http.MethodGet, r.Path("/transactions?"+query), nil)
		if reply.Decode(r, &p); p.String() != want {
			return fmt.Errorf("got %q, want %q, in %.600s", p, want, reply)
		}
		return nil
	})
	return p
}

func TestTheConsolesRoutesOnEachWorkerOfACluster(t *testing.T) {
	t.Parallel()
	properties := kafka.WorkerProperties()
	properties["exactly.once.source.support"], properties["session.timeout.ms"] = "enabled", "60000"
	open := testbed.StartWorker(t, testbed.WorkerOptions{Properties: maps.Clone(properties)})
	properties["rest.row.data"] = "false"
	discreet := testbed.StartWorker(t, testbed.WorkerOptions{Properties: properties})
	both := []*testbed.Worker{open, discreet}

	r := newRun(t, "postgres", open, "CREATE TABLE item (id bigint PRIMARY KEY, name text)", "CREATE TABLE quiet (id int PRIMARY KEY, price numeric(5,2))",
		"INSERT INTO item VALUES (9007199254740993, 'a')")
	r.db.LogWholeRows(t, "item")
	r.start("envelope.dialect")
	seen := r.transactions(open, "", "1: r []>[{9007199254740993} {a}]; ")
	r.transactions(open, "after="+seen.Cursor, "")
	r.db.Transact(t, "UPDATE item SET name = 'b'", "UPDATE item SET id = 2")
	r.exec("DELETE FROM item", "INSERT INTO item SELECT generate_series(10, 309), 'c'")
	const bulk = "300: c []>[{10} {c}] c []>[{11} {c}]; "
	next := r.transactions(open, "after="+seen.Cursor,
		"2: u [{9007199254740993} {a}]>[{9007199254740993} {b}] u [{9007199254740993} {b}]>[{2} {b}]; 1: d [{2} {b}]>[]; "+bulk)
	if last := r.transactions(open, "limit=1&after="+seen.Cursor, bulk); next.Skipped || !last.Skipped || len(last.Transactions[0].Changes) != 50 {
		t.Errorf("skipped is %t, and %t with a limit; the last transaction shows %d changes", next.Skipped, last.Skipped, len(last.Transactions[0].Changes))
	}

	for _, w := range both {
		r.shows(w, r.Path("/tables"),
			fmt.Sprintf(`{"name":"public.item","topics":[%q],"reads":1,"inserts":300,"updates":2,"deletes":1,"truncates":0,"last_change":`, r.db.Topic("item")),
			fmt.Sprintf(`{"name":"public.quiet","topics":[%q],"reads":0,"inserts":0,"updates":0,"deletes":0,"truncates":0}`, r.db.Topic("quiet")))
		r.shows(w, "/overview", `"leader":true`, `"leader":false`, fmt.Sprintf(`"row_data":%t`, w == open), `"records":307,`, `"state":"completed","ratio":1,"rows":1,`)
	}
	r.shows(discreet, r.Path("/remains"), fmt.Sprintf(`"topics":[%q]`, r.db.Topic("item")), `"name":"replication slot `+r.Name+`","where":"database"`,
		`"grows":true,"purged":true`, `"name":"trail __spoor-trail.`+r.Name, `DROP PUBLICATION`)

	r.exec("ALTER TABLE item ADD stock int NOT NULL DEFAULT 5", "INSERT INTO quiet VALUES (1, 19.99)", "INSERT INTO item VALUES (1, 'd')")
	r.shows(open, r.Path("/ddl"), `"type":"alter","table":"public.item","snapshot":false,"changes":["Added column stock integer NOT NULL DEFAULT 5"]`)
	r.shows(open, r.Path("/transactions?topic="+r.db.Topic("quiet")), `"meaning":"19.99"`)
	r.transactions(open, "after="+next.Cursor+"&topic="+r.db.Topic("item"), "1: c []>[{1} {d} {5}]; ")

	// The old rows have gained a value that their records lack.
	open.Do(t, http.MethodPost, r.Path("/verify"), nil)
	for _, query := range []string{"", "?task=0"} {
		if body := r.shows(discreet, r.Path("/verify"+query), `"state":"done"`, `"key":null`); strings.Contains(body, `"key":{`) {
			t.Errorf("a worker that shows no rows gives %.300s", body)
		}
	}
	for _, w := range both {
		var report spoor.Report
		if w.Do(t, http.MethodPut, "/validation", r.Config).Decode(t, &report); len(report.Tables) != 2 || (report.Tables[0].Sample != nil) != (w == open) {
			t.Errorf("validation gives %+v", report.Tables)
		}
	}
	r.shows(discreet, r.Path("/transactions"), `"error_code":403`, "rest.row.data")
	for _, query := range []string{"after=x", "limit=101", "source=other"} {
		r.shows(open, r.Path("/transactions?"+query), `"error_code":400`)
	}

	r.stop()
	r.shows(discreet, r.Path("/tables"), "is stopped", `"tables":[]`)
	r.transactions(open, "limit=1", "1: c []>[{1} {d} {5}]; ")
	r.Submit("trail.topic=" + r.Name + "-other")
	r.shows(open, r.Path("/transactions"), "has not written its trail", `"transactions":[]`)
	r.exec("SELECT pg_drop_replication_slot('" + r.Name + "')")
	r.Resume("trail.topic", "trail.mode=off", "ddl.events=false")
	r.shows(open, r.Path("/transactions"), `"cure":"Set trail.mode=auto"`)
	r.shows(open, r.Path("/ddl"), `"cure":"Set ddl.events=true`, `"events":[]`)
	r.Fails("slot")
	for _, w := range both {
		var o spoor.Overview
		r.shows(w, "/overview", `"state":"FAILED"`)
		w.Do(t, http.MethodGet, "/overview", nil).Decode(t, &o)
		trouble := o.Connectors[0].Tasks[0].Trouble
		if trouble.Kind != "failed" || !strings.Contains(trouble.Cause, "slot") || strings.Contains(trouble.Cause, "TaskError") || !strings.Contains(trouble.Cure, "snapshot") {
			t.Errorf("the trouble is %+v", trouble)
		}
	}
	discreet.Freeze(t)
	defer discreet.Thaw(t)
	r.shows(open, "/overview", `"error":"reach another worker`, `"state":"FAILED"`)
}

func TestTheConsoleShowsDDLWithoutEvents(t *testing.T) {
	const history = "schema.history.internal.kafka."
	for _, c := range []struct{ server, topic string }{{"mysql", "history"}, {"mysql", "schema changes"}, {"sqlserver", "schema changes"}} {
		t.Run(c.server+" "+c.topic, func(t *testing.T) {
			t.Parallel()
			r := newRun(t, c.server, worker, "CREATE TABLE item (id int PRIMARY KEY)")
			if r.Set(history+"topic", history+"bootstrap.servers"); c.topic == "history" {
				r.Set(history+"topic="+r.Name+"-history", history+"bootstrap.servers="+kafka.BootstrapServers())
			}
			r.start("ddl.events=false")
			r.exec("INSERT INTO item VALUES (1)")
			table := strings.TrimPrefix(r.db.Topic("item"), r.Name+".")
			r.transactions(worker, "limit=1", "1: c []>[{1}]; ")
			r.shows(worker, r.Path("/tables"), fmt.Sprintf(`"tables":[{"name":%q,"topics":[%q],"reads":0,"inserts":1,`, table, r.db.Topic("item")))
			want := []string{"create true"}
			if c.server == "mysql" {
				want = []string{"alter false", "create true"}
				r.exec("ALTER TABLE item ADD n int")
				r.shows(worker, r.Path("/ddl"), `"statements":["ALTER TABLE item ADD n int"]`)
			}
			var all spoor.DDLHistory
			var got []string
			worker.Do(t, http.MethodGet, r.Path("/ddl"), nil).Decode(t, &all)
			for _, e := range all.Events {
				if e.Table == table {
					got = append(got, fmt.Sprint(e.Type, " ", e.Snapshot))
				}
			}
			if !slices.Equal(got, want) || (all.Topic == r.Name) == (c.topic == "history") {
				t.Errorf("got %+v, want %q", all, want)
			}
		})
	}
}
