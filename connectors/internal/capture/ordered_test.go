package capture

import (
	"fmt"
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/offsets"
)

func encoded(records []envelope.Record) (lines []string) {
	for _, rec := range records {
		line := jsonOf(rec.Shape.Key, rec.Key) + jsonOf(rec.Shape.Value, rec.Value)
		for i, h := range rec.Shape.Headers {
			line += jsonOf(h.Schema, rec.Headers[i])
		}
		lines = append(lines, line)
	}
	return lines
}

func placesOf(records []envelope.Record) (places []string) {
	for _, rec := range records {
		if rec.Shape.Value != nil {
			place := rec.Value.Items()[orderedSource].Items()
			places = append(places, fmt.Sprintf("%s %03d", place[placeLSN].Text(), place[placeSeq].Int()))
		}
	}
	return places
}

func TestOrderedEventsAscendAndRepeatExactly(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		log, settings := drawLog(t), []string{"envelope.dialect=ordered", "rules.r.tables=s.t1", "rules.r.where=n > 0"}
		first, cut := newModelTask(t, true, settings...), rapid.IntRange(0, len(log)).Draw(t, "cut")
		first.publishAll(log[:cut])
		second := newModelTask(t, true, settings...)
		if err := second.ResumeOrder(first.sink.batches[0].Offsets[0].Offset); err != nil {
			t.Fatal(err)
		}
		for i := cut; i < len(log); i++ {
			first.publish(log, i)
			second.publish(log, i)
		}
		if once, again := encoded(first.send().Records), encoded(second.send().Records); !slices.Equal(once, again) {
			t.Fatalf("sent %q,\nand then %q", once, again)
		}
		places := placesOf(slices.Concat(first.sink.batches[0].Records, first.sink.batches[1].Records))
		if !slices.IsSorted(places) || len(slices.Compact(slices.Clone(places))) != len(places) {
			t.Fatalf("the places do not ascend: %q", places)
		}
	})
}

func TestReadRowsFollowTheTransactionAtTheirPlace(t *testing.T) {
	m := newModelTask(t, true, "envelope.dialect=ordered")
	m.publish([]modelChange{{after: &modelRow{id: 1}, commit: 0xab, ends: true}}, 0)
	for range 2 {
		m.OpenSpan(connect.Span{Commit: offsets.Commit{Low: 0xab}}, false)
		source := m.NewSource(modelSource, "db", 0)
		m.Reread(m.tables[0], m.row(m.tables[0], envelope.Int(1), envelope.Int(1), envelope.String("")), source, MarkIncremental)
		m.CloseSpan()
	}
	const lsn = "0x000000000000000000AB"
	if got := placesOf(m.send().Records); !slices.Equal(got, []string{lsn + " 001", lsn + " 002", lsn + " 003"}) {
		t.Errorf("got %q", got)
	}
}

func TestTheGenerationGrowsWithEachOtherLog(t *testing.T) {
	a := func(n uint16) *generation { return &generation{Number: n, Log: "a"} }
	for name, test := range map[string]struct {
		stored, kept *generation
		log          Log
		want         uint16
	}{
		"a first start":                   {nil, nil, Log{ID: "a", Restarted: true}, 0},
		"a restart":                       {a(2), a(2), Log{ID: "a"}, 2},
		"a failover":                      {a(2), a(2), Log{ID: "b"}, 3},
		"one with no trail":               {a(2), nil, Log{ID: "b"}, 3},
		"one whose offset was not stored": {a(2), &generation{Number: 3, Log: "b"}, Log{ID: "b"}, 3},
		"and back again":                  {a(2), &generation{Number: 3, Log: "b"}, Log{ID: "a"}, 4},
		"an offset of Debezium's":         {nil, a(2), Log{ID: "a"}, 2},
		"a reset":                         {nil, a(2), Log{ID: "a", Restarted: true}, 3},
		"failovers in the other dialect":  {nil, nil, Log{ID: "a", Failovers: 5}, 5},
	} {
		if got, err := nextGeneration(test.stored, test.kept, test.log); got.Number != test.want || err != nil {
			t.Errorf("%s gives %d, %v; want %d", name, got.Number, err, test.want)
		}
	}
	if _, err := nextGeneration(a(65535), nil, Log{ID: "b"}); err == nil {
		t.Error("the generation wraps around")
	}
}
