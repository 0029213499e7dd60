package transforms

import (
	"strconv"
	"strings"
	"testing"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/internal/vectors"
	"github.com/spoorcdc/spoor/envelope"
)

const (
	unwrapClass = "io.debezium.transforms.ExtractNewRecordState"
	modeKey     = "delete.tombstone.handling.mode"
)

func unwrapWith(t testing.TB, settings string) connect.StepPlanner {
	config := map[string]string{}
	for pair := range strings.FieldsSeq(settings) {
		key, value, _ := strings.Cut(pair, "=")
		config[key] = value
	}
	planner, err := newPlanner(t, vectors.Plugin{Class: unwrapClass, Config: config})
	if err != nil {
		t.Fatal(err)
	}
	return planner
}

func TestOldDeleteSettings(t *testing.T) {
	r := load(t, "unwrap")
	for _, c := range []struct{ old, deleteLike, tombstoneLike string }{
		{"drop.tombstones=true", "drop", "drop"},
		{"drop.tombstones=false", "drop", "rewrite-with-tombstone"},
		{"delete.handling.mode=none", "tombstone", "tombstone"},
		{"delete.handling.mode=rewrite", "rewrite", "rewrite"},
		{"delete.handling.mode=rewrite drop.tombstones=false", "rewrite-with-tombstone", "rewrite-with-tombstone"},
		{"delete.handling.mode=rewrite drop.tombstones=false " + modeKey + "=drop", "drop", "drop"},
	} {
		for name, mode := range map[string]string{"delete": c.deleteLike, "tombstone": c.tombstoneLike} {
			want, _ := r.outcome(t, unwrapWith(t, modeKey+"="+mode), name)
			if got, _ := r.outcome(t, unwrapWith(t, c.old), name); got != want {
				t.Errorf("%s treats a %s unlike %s: %s, and not %s", c.old, name, mode, got, want)
			}
		}
	}
	plugin, _ := vectors.Plugin{Class: unwrapClass}.Find(t, All())
	_, problems := plugin.Info().Settings.Parse(map[string]string{"drop.tombstones": "false"})
	if len(problems) != 1 || !problems[0].Warning || !strings.Contains(problems[0].Message, modeKey) {
		t.Errorf("got %v, want a warning that names %s", problems, modeKey)
	}
}

func TestTombstoneInheritsTheHeadersOfItsDelete(t *testing.T) {
	r := load(t, "unwrap")
	planner := unwrapWith(t, "add.headers=op,table "+modeKey+"=rewrite-with-tombstone")
	steps, records := map[string]connect.Step{}, map[string]envelope.Record{}
	for _, name := range []string{"delete", "create", "tombstone"} {
		records[name] = r.record(t, name)
		step, err := planner(records[name].Shape)
		if err != nil {
			t.Fatal(err)
		}
		steps[name] = step
	}
	var arena envelope.Arena
	var last envelope.Record
	for sequence, want := range map[string]string{
		"delete tombstone":           "__op=d __table=t __op=d ",
		"delete tombstone tombstone": "__op=d ",
		"delete create tombstone":    "__op=d ",
	} {
		names := strings.Fields(sequence)
		allocations := testing.AllocsPerRun(5, func() {
			arena.Reset()
			for _, name := range names {
				last = records[name]
				if _, err := steps[name](&last, &arena); err != nil {
					t.Fatal(err)
				}
			}
		})
		var got string
		for i, h := range last.Shape.Headers {
			got += h.Name + "=" + last.Headers[i].Text() + " "
		}
		if got != want || allocations > 0 {
			t.Errorf("%s: got %q with %v allocations, want %q", sequence, got, allocations, want)
		}
	}
}

func TestPredicates(t *testing.T) {
	r := load(t, "unwrap")
	for _, c := range []struct{ class, key, value, yes, no string }{
		{"TopicNameMatches", "pattern", `.*\.t|bea`, "create", "heartbeat"},
		{"HasHeaderKey", "name", "drop", "dropping", "create"},
		{"RecordIsTombstone", "", "", "tombstone", "delete"},
	} {
		plugin, cfg := vectors.Plugin{Class: predicateInfo(c.class, nil).Class, Config: map[string]string{c.key: c.value}}.Find(t, All())
		planner, err := plugin.(connect.Predicate).NewPredicate(cfg)
		if err != nil {
			t.Fatal(err)
		}
		for name, want := range map[string]bool{c.yes: true, c.no: false} {
			rec := r.record(t, name)
			if holds, err := planner(rec.Shape); err != nil || holds(&rec) != want {
				t.Errorf("%s on %s: error %v, want %t", c.class, name, err, want)
			}
		}
	}
}

func BenchmarkExtractNewRecordState(b *testing.B) {
	in := load(b, "unwrap").record(b, "create")
	for _, settings := range []string{"", modeKey + "=rewrite add.fields=op,table add.headers=op route.by.field=kind"} {
		b.Run(strconv.Itoa(len(strings.Fields(settings)))+" settings", func(b *testing.B) {
			step, err := unwrapWith(b, settings)(in.Shape)
			if err != nil {
				b.Fatal(err)
			}
			b.ReportAllocs()
			var arena envelope.Arena
			var rec envelope.Record
			for b.Loop() {
				arena.Reset()
				rec = in
				if _, err := step(&rec, &arena); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
