package capture

import (
	"errors"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connectors/internal/tabledef"
	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/offsets"
	"github.com/spoorcdc/spoor/offsets/trail/format"
)

// A trailReader follows the reader's rules of docs/trail-format.md.
type trailReader struct {
	at    format.Position
	rows  replica
	check func(commit uint64, rows replica)
}

// read takes as many of a batch's steps as reach the trail, and returns the writer's position.
func (r *trailReader) read(b *connect.Batch, at format.Position, steps int) format.Position {
	changes := b.Changes
	for _, span := range b.Spans {
		if steps <= 0 {
			break
		}
		next := format.Position{Log: true, Commit: span.Commit}
		if at.Commit == span.Commit {
			next.Count = at.Count
		}
		for _, c := range changes[:span.Changes] {
			if steps--; steps < 0 && !span.Netted {
				return at
			}
			next.Count++
			if at = next; at.Compare(r.at) > 0 {
				r.at = at
				r.rows.fold(b.Records[c.First:c.End], false)
			}
		}
		if changes, next.Closed = changes[span.Changes:], true; span.Ends && next.Count > 0 {
			if at = next; at.Compare(r.at) > 0 {
				r.at = at
				r.check(at.Commit.Low, r.rows)
			}
		}
	}
	return at
}

// Attempts crash at least once: each goes on from some batch of the one before, cuts its
// batches elsewhere, and may have written only the start of its last.
func TestNetChangesFoldToTheSameAcrossCrashes(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		log, wholeRows := drawLog(t), rapid.Bool().Draw(t, "whole rows")
		settings := []string{rapid.SampledFrom([]string{"envelope.dialect=debezium", "envelope.dialect=ordered"}).Draw(t, "dialect")}
		if rapid.Bool().Draw(t, "condition") {
			settings = append(settings, "rules.r.tables=.*", "rules.r.where=n > 0")
		}
		plainUpTo := func(commit uint64) string {
			part := slices.DeleteFunc(slices.Clone(log), func(c modelChange) bool { return c.commit > commit })
			return replica{}.fold(newModelTask(t, wholeRows, settings...).publishAll(part), true).String()
		}
		topic, reader := replica{}, trailReader{rows: replica{}, check: func(commit uint64, rows replica) {
			if got, want := rows.String(), plainUpTo(commit); got != want {
				t.Fatalf("at %d the consumer has\n%swant\n%s", commit, got, want)
			}
		}}
		type checkpoint struct {
			next  int
			trail format.Position
		}
		stored, logEnd := checkpoint{}, uint64(0)
		for crashes := rapid.IntRange(0, 3).Draw(t, "crashes"); crashes >= 0 && stored.next < len(log); crashes-- {
			task, reached := newModelTask(t, wholeRows, append(settings, "net.changes=true")...), []checkpoint{stored}
			task.Overlap(offsets.Commit{Low: logEnd})
			end := len(log)
			if crashes > 0 {
				end = rapid.IntRange(stored.next+1, len(log)).Draw(t, "crash")
			}
			for i := stored.next; i < end; i++ {
				task.publish(log, i)
				if logEnd = max(logEnd, log[i].commit+1); i < end-1 && rapid.IntRange(0, 7).Draw(t, "batch") < 7 {
					continue
				}
				b, trail := task.send(), reached[len(reached)-1].trail
				if topic.fold(b.Records, true); i == end-1 && crashes > 0 {
					reader.read(b, trail, rapid.IntRange(0, len(b.Changes)+1).Draw(t, "listed"))
				} else {
					reached = append(reached, checkpoint{i + 1, reader.read(b, trail, len(log)+1)})
				}
			}
			stored = rapid.SampledFrom(reached).Draw(t, "stored")
		}
		want := plainUpTo(log[len(log)-1].commit)
		if topic.String() != want || reader.rows.String() != want {
			t.Fatalf("the topics have\n%sthe consumer has\n%swant\n%s", topic, reader.rows, want)
		}
	})
}

func netted(t *testing.T, isNew bool, rows ...*modelRow) (records []envelope.Record, ops string) {
	task := newModelTask(t, true, "net.changes=true")
	if isNew {
		task.Overlap(offsets.Commit{})
	}
	var log []modelChange
	for i := 1; i < len(rows); i++ {
		log = append(log, modelChange{before: rows[i-1], after: rows[i], commit: uint64(i), ends: true})
	}
	records = task.publishAll(log)
	for _, rec := range records {
		if ops += opOfRecord(rec); len(rec.Headers) != len(rec.Shape.Headers) {
			t.Errorf("a record has %d headers, and its shape %d", len(rec.Headers), len(rec.Shape.Headers))
		} else if len(rec.Headers) > len(task.headers) {
			ops += "*"
		}
	}
	if spans := task.sink.batches[0].Spans; len(spans) != 1 || spans[0].Commit.Low != uint64(len(log)) {
		t.Errorf("the batch does not stand for its transactions: %+v", spans)
	}
	return records, ops
}

// A star marks a record that names the other key of a change of key.
func TestWhatIsLeftOfARowsChanges(t *testing.T) {
	a, b, c, moved, movedOn := &modelRow{1, 1, "a"}, &modelRow{1, 2, "b"}, &modelRow{1, 3, "c"}, &modelRow{2, 1, "a"}, &modelRow{3, 1, "a"}
	for _, test := range []struct {
		rows         []*modelRow
		want, atWary string
	}{
		{[]*modelRow{a, b, c, a}, "u", "u"},
		{[]*modelRow{nil, a, b}, "c", "c"},
		{[]*modelRow{nil, a, b, nil}, "", "d-"},
		{[]*modelRow{nil, a, nil, b}, "c", "c"},
		{[]*modelRow{a, b, nil}, "d-", "d-"},
		{[]*modelRow{a, nil, b}, "u", "u"},
		{[]*modelRow{b, a, moved}, "d*-*c*", "d*-*c*"},
		{[]*modelRow{nil, a, moved}, "c", "d*-*c*"},
		{[]*modelRow{a, moved, movedOn}, "d-c", "d-d*-*c*"},
	} {
		_, got := netted(t, true, test.rows...)
		if _, wary := netted(t, false, test.rows...); got != test.want || wary != test.atWary {
			t.Errorf("%v gives %q, and %q after a start; want %q and %q", test.rows, got, wary, test.want, test.atWary)
		}
	}
	records, _ := netted(t, true, a, b, c)
	if event := records[0].Value.Items(); event[eventBefore].Items()[2].Text() != "a" || event[eventAfter].Items()[2].Text() != "c" {
		t.Errorf("the update is %s", jsonOf(records[0].Shape.Value, records[0].Value))
	}
}

// A replica that has swapped two tables, or emptied one, must get the changes on each side of that.
func TestNothingIsNettedAcrossADDLEvent(t *testing.T) {
	a, b := &modelRow{1, 1, "a"}, &modelRow{1, 2, "b"}
	for want, log := range map[string][]modelChange{
		"c|d-": {{after: a}, {before: b}},
		"u|u":  {{before: a, after: b}, {before: a, after: b}, {before: b, after: a}},
		"d-|c": {{before: a}, {after: b}},
	} {
		settings := []string{"net.changes=true", "ddl.events=true"}
		task := newModelTask(t, true, settings...)
		rules, err := rulesOf(settings...)
		if err = errors.Join(err, task.StartDDL(t.Context(), rules, DDLSource{Block: modelSource})); err != nil {
			t.Fatal(err)
		}
		task.Overlap(offsets.Commit{})
		for i := range log {
			if task.publish(log, i); i > 0 {
				continue
			}
			renamed := DDL{Before: &tabledef.Table{ID: tabledef.Name{Schema: "s", Name: "t1"}}, After: &tabledef.Table{ID: tabledef.Name{Schema: "s", Name: "t0"}}}
			if err := task.DDL(renamed, func(TableID) []envelope.Value { return task.NewSource(modelSource, "db", 0) }); err != nil {
				t.Fatal(err)
			}
		}
		var got string
		for _, rec := range task.send().Records {
			if rec.Shape == task.ddl.shape {
				got += "|"
			} else {
				got += opOfRecord(rec)
			}
		}
		if got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}

func TestNetChangesWarnOfAnOutbox(t *testing.T) {
	for net, want := range map[string]int{"true": 1, "false": 0} {
		cfg, _ := Settings.Parse(map[string]string{"net.changes": net, "transforms": "a, b", "transforms.b.type": "io.debezium.transforms.outbox.EventRouter"})
		if problems := checkNet(cfg); len(problems) != want || connect.Failure(problems) != nil {
			t.Errorf("net.changes=%s gives %v", net, problems)
		}
	}
}
