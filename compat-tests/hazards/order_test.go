package hazards

import (
	"strings"
	"testing"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

func TestP9EarlierLSNsCanCommitLater(t *testing.T) {
	t.Parallel()
	r := newRig(t, on{})
	r.sql(createItem)
	r.start()
	slow := r.session()
	slow("BEGIN; INSERT INTO item VALUES (1, 1)")
	r.sql("INSERT INTO item VALUES (2, 2)")
	r.awaitCount("item", 1)
	r.stop()
	slow("COMMIT")
	r.Resume()
	if events := r.expect("item", `c {"id":2,"n":2}`, `c {"id":1,"n":1}`); events[1].Source.LSN >= events[0].Source.LSN {
		t.Errorf("the LSNs are %d and %d, so the hazard did not arise", events[0].Source.LSN, events[1].Source.LSN)
	}
}

func TestP10RestartAmongEventsThatShareAnLSN(t *testing.T) {
	t.Parallel()
	// A change takes some 50 bytes, so the link stalls well inside the transaction.
	const rows, stallAt = 1000, 20_000
	interruptions := map[string]func(r *rig, cut func()){
		"stop":            func(r *rig, cut func()) { r.retry(); cut() },
		"lost connection": func(_ *rig, cut func()) { cut() },
	}
	for name, interrupt := range interruptions {
		scenario(t, "COPY and "+name, func(r *rig) {
			l := r.throughLink()
			r.sql("CREATE TABLE item (id int PRIMARY KEY)")
			r.start("provide.transaction.metadata=true")
			l.StallAfter(stallAt)
			_, err := r.db.Connect(r).PgConn().CopyFrom(r.Context(), strings.NewReader(strings.Join(series("%d", 1, rows), "\n")), "COPY item FROM STDIN")
			r.Must(err)
			r.awaitCount("item", 1)
			before := r.count("item")
			interrupt(r, func() { l.Cut(); l.Resume() })
			r.catchUp()
			events := r.expect("item", series(`c {"id":%d}`, 1, rows)...)
			if before >= rows || events[before-1].Source.LSN != events[before].Source.LSN {
				r.Errorf("the restart after %d rows was not among rows of one LSN", before)
			}
			markers := r.kafka.Read(r, r.name+".transaction")
			r.Same("the number of transaction markers", 2, len(markers))
			r.Must(testbed.Mentions(string(markers[1].Value), `"status":"END"`, `"event_count":1000,`))
		})
	}
	// Each message is followed by a row too large to pass the stall, at the message's LSN.
	for name, transactional := range map[string]string{"transactional": "true", "lone": "false"} {
		scenario(t, "after a "+name+" message", func(r *rig) {
			l := r.throughLink()
			r.sql("CREATE TABLE item (id int PRIMARY KEY, big text)")
			r.start("column.exclude.list=public.item.big")
			l.StallAfter(stallAt)
			r.sql("SELECT pg_logical_emit_message(" + transactional + ", 'p', 'm'); INSERT INTO item VALUES (1, repeat('x', 100000))")
			r.kafka.AwaitRecords(r, r.name+".message", 1)
			r.expect("item")
			r.retry()
			l.Cut()
			l.Resume()
			r.catchUp()
			r.expect("item", `c {"id":1}`)
			r.Same("the number of messages", 1, len(r.kafka.Read(r, r.name+".message")))
		})
	}
	scenario(t, "among filtered rows", func(r *rig) {
		l := r.throughLink()
		r.sql("CREATE TABLE item (id int PRIMARY KEY)", "CREATE TABLE ignored (id int PRIMARY KEY)")
		r.start("table.include.list=public.item")
		l.StallAfter(stallAt)
		r.sql("INSERT INTO item VALUES (1); INSERT INTO ignored SELECT generate_series(1, 1000); INSERT INTO item VALUES (2)")
		r.expect("item", `c {"id":1}`)
		r.retry()
		l.Cut()
		l.Resume()
		r.expect("item", `c {"id":1}`, `c {"id":2}`)
	})
}

func TestP13SpilledTransactionsArriveOnlyAsCommitted(t *testing.T) {
	t.Parallel()
	r := newRig(t, on{})
	r.setDefault("logical_decoding_work_mem = '64kB'")
	r.sql("CREATE TABLE item (id int PRIMARY KEY)")
	r.Set("slot.stream.params=streaming=on")
	r.Refused("slot.stream.params", "streaming")
	r.start("slot.stream.params")

	r.sql("BEGIN; INSERT INTO item SELECT generate_series(2001, 3000); ROLLBACK")
	open := r.session()
	open("BEGIN; INSERT INTO item SELECT generate_series(1, 500); SAVEPOINT s; INSERT INTO item SELECT generate_series(501, 1000)")
	r.catchUp()
	r.expect("item")
	open("ROLLBACK TO s; COMMIT")
	r.catchUp()
	r.expect("item", series(`c {"id":%d}`, 1, 500)...)
	r.db.Await(t, "SELECT spill_txns > 0 FROM pg_stat_replication_slots WHERE slot_name = current_database()")
}
