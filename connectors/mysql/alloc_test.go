package mysql

import (
	"bytes"
	"testing"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connectors/internal/intake"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/binlog"
)

// oneBatch is an output whose batch the test empties itself.
type oneBatch struct {
	connect.Output
	batch connect.Batch
}

func (*oneBatch) Meter(create func() connect.Meter) connect.Meter { return create() }

func (o *oneBatch) NewBatch() *connect.Batch { return &o.batch }

// logged returns the events from a position to the end of the log.
func logged(r *rig, t *task, from binlog.Position) (events []binlog.Event) {
	stream := must(binlog.Start(r.Context(), t.dialer, binlog.Request{From: from, Statements: true}))
	defer stream.Close()
	for {
		e := must(stream.Next())
		if e.Kind == binlog.KindDrained {
			must(stream.Wait(intake.IdleTick))
			continue
		} else if e.Kind != binlog.KindRotate && e.Kind != binlog.KindHeartbeat {
			events = append(events, binlog.Event{File: e.File, Start: e.Start, End: e.End, Ordinal: e.Ordinal, Raw: bytes.Clone(e.Raw)})
		}
		if endOfEvent(e) == t.server.end.Position {
			return events
		}
	}
}

func TestNoRowOrSmallTransactionAllocates(t *testing.T) {
	on(t, func(r *rig) {
		r.exec(`CREATE TABLE item (id bigint PRIMARY KEY, n int unsigned, name varchar(40), price decimal(12,2), at timestamp(6) NULL, day date, f double, doc json, raw blob, e enum('a','b'));
			CREATE TABLE other (id int PRIMARY KEY)`)
		r.settings["provide.transaction.metadata"], r.settings["include.query"], r.settings["table.exclude.list"] = "true", "true", `shop\.other`
		first := r.start()
		r.exec(`INSERT INTO item VALUES (1, 1, 'näme', 1.5, now(), curdate(), 0.25, '{"a":[1,"b"]}', x'0102', 'b'), (2, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL);
			INSERT INTO other VALUES (1); UPDATE item SET n = 5; UPDATE item SET id = 3 WHERE id = 2; DELETE FROM item WHERE id = 1`)

		task, out := r.newTask(), &oneBatch{}
		must(task, task.open(r.Context()))
		defer task.close()
		task.server = must(task.inspect(r.Context()))
		task.attach(out)
		task.definitions.catalog = must(task.readSchema(r.Context())).catalog(task.server)
		from := must(parseOffset(first.offset))
		events, s := logged(r, task, from.Position), task.newStreamer(from)
		var decoder binlog.Decoder
		pass := func() {
			out.batch.Reset()
			for i := range events {
				e := must(decoder.Decode(events[i].Raw))
				e.File, e.Start, e.End, e.Ordinal = events[i].File, events[i].Start, events[i].End, events[i].Ordinal
				must(e, s.handle(r.Context(), e))
			}
		}
		pass()
		for events[0].Start == events[0].End || must(decoder.Decode(events[0].Raw)).Kind != binlog.KindGroup {
			events = events[1:] // the file's own
		}
		for _, s.holdsBack = range []bool{false, true} {
			if allocs, want := testing.AllocsPerRun(20, pass), 2+2+3+2+5*2; allocs != 0 || len(out.batch.Records) != want {
				r.Errorf("%v allocations for %d records, want none for %d", allocs, len(out.batch.Records), want)
			}
		}
	}, allKinds...)
}
