package transforms

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/internal/vectors"
	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/envelope/jsonenc"
)

const unwrapClass = "io.debezium.transforms.ExtractNewRecordState"

// A recording holds what the transforms of Connect 4.4.0 and Debezium 3.7.1
// made of some records. An outcome is "dropped", "failed", or the record as
// JsonConverter writes it, less the parts that the transform left alone.
type recording struct {
	Schemas map[string]*vectors.Schema
	Records map[string]struct {
		Topic      string
		Key, Value []json.RawMessage   // a schema's name and a value
		Headers    [][]json.RawMessage // each with its own name first
	}
	Cases []struct {
		vectors.Plugin
		Want map[string]any
	}
}

func load(t testing.TB) (r recording) {
	vectors.Load(t, "testdata/connect.json", &r)
	return r
}

func (r recording) record(t testing.TB, name string) (rec envelope.Record) {
	read := func(pair []json.RawMessage) (*envelope.Schema, envelope.Value) {
		if pair == nil {
			return nil, envelope.Value{}
		}
		schema := r.Schemas[string(vectors.Bytes(t, pair[0]))].Build(t)
		return schema, vectors.Value(t, schema, pair[1])
	}
	written := r.Records[name]
	shape := envelope.Shape{Topic: written.Topic}
	shape.Key, rec.Key = read(written.Key)
	shape.Value, rec.Value = read(written.Value)
	for _, h := range written.Headers {
		schema, v := read(h[1:])
		shape.Headers = append(shape.Headers, envelope.Field{Name: string(vectors.Bytes(t, h[0])), Schema: schema})
		rec.Headers = append(rec.Headers, v)
	}
	rec.Shape = envelope.NewShape(shape)
	return rec
}

func asJSON(t *testing.T, s *envelope.Schema, v envelope.Value) (decoded any) {
	encode, err := jsonenc.Plan(s, jsonenc.Options{Schemas: true, KeepNull: true})
	if err != nil {
		t.Fatal(err)
	}
	text, err := encode([]byte{}, v)
	if err == nil && text != nil {
		err = json.Unmarshal(text, &decoded)
	}
	if err != nil {
		t.Fatal(err)
	}
	return decoded
}

func describe(t *testing.T, rec envelope.Record) map[string]any {
	d := map[string]any{"topic": rec.Shape.Topic, "key": asJSON(t, rec.Shape.Key, rec.Key), "value": asJSON(t, rec.Shape.Value, rec.Value)}
	for i, h := range rec.Shape.Headers {
		headers, _ := d["headers"].([]any)
		d["headers"] = append(headers, []any{h.Name, asJSON(t, h.Schema, rec.Headers[i])})
	}
	return d
}

func newPlanner(t testing.TB, p vectors.Plugin) connect.StepPlanner {
	plugin, cfg := p.Find(t, All())
	planner, err := plugin.(connect.Transform).NewTransform(cfg)
	if err != nil {
		t.Fatal(err)
	}
	return planner
}

// outcome also checks that the step neither allocates nor changes its input.
func outcome(t *testing.T, planner connect.StepPlanner, in envelope.Record) any {
	before := describe(t, in)
	step, err := planner(in.Shape)
	if err != nil {
		return "failed"
	}
	if step == nil {
		return before
	}
	var arena envelope.Arena
	var out envelope.Record
	var keep bool
	allocations := testing.AllocsPerRun(5, func() {
		arena.Reset()
		out = in
		keep, err = step(&out, &arena)
	})
	if err != nil {
		return "failed"
	}
	if allocations > 0 {
		t.Errorf("%v allocations per record", allocations)
	}
	if diff := cmp.Diff(before, describe(t, in)); diff != "" {
		t.Errorf("the input was changed:\n%s", diff)
	}
	if !keep {
		return "dropped"
	}
	return describe(t, out)
}

func TestGivesWhatJavaGave(t *testing.T) {
	r := load(t)
	for _, c := range r.Cases {
		for name, want := range c.Want {
			t.Run(fmt.Sprint(c.Config, name), func(t *testing.T) {
				in := r.record(t, name)
				if parts, ok := want.(map[string]any); ok {
					for _, part := range []string{"key", "value"} {
						if _, changed := parts[part]; !changed {
							parts[part] = describe(t, in)[part]
						}
					}
				}
				if diff := cmp.Diff(want, outcome(t, newPlanner(t, c.Plugin), in)); diff != "" {
					t.Errorf("-Java +spoor:\n%s", diff)
				}
			})
		}
	}
}

func unwrapWith(t testing.TB, settings string) connect.StepPlanner {
	config := map[string]string{}
	for pair := range strings.FieldsSeq(settings) {
		key, value, _ := strings.Cut(pair, "=")
		config[key] = value
	}
	return newPlanner(t, vectors.Plugin{Class: unwrapClass, Config: config})
}

func TestOldDeleteSettings(t *testing.T) {
	r := load(t)
	for _, c := range []struct{ old, deleteLike, tombstoneLike string }{
		{"drop.tombstones=true", "drop", "drop"},
		{"drop.tombstones=false", "drop", "rewrite-with-tombstone"},
		{"delete.handling.mode=none", "tombstone", "tombstone"},
		{"delete.handling.mode=rewrite", "rewrite", "rewrite"},
		{"delete.handling.mode=rewrite drop.tombstones=false", "rewrite-with-tombstone", "rewrite-with-tombstone"},
		{"delete.handling.mode=rewrite drop.tombstones=false " + modeKey + "=drop", "drop", "drop"},
	} {
		for name, mode := range map[string]string{"delete": c.deleteLike, "tombstone": c.tombstoneLike} {
			want := outcome(t, unwrapWith(t, modeKey+"="+mode), r.record(t, name))
			if diff := cmp.Diff(want, outcome(t, unwrapWith(t, c.old), r.record(t, name))); diff != "" {
				t.Errorf("%s treats a %s unlike %s:\n%s", c.old, name, mode, diff)
			}
		}
	}
	_, problems := unwrapSettings.Parse(map[string]string{"drop.tombstones": "false"})
	if len(problems) != 1 || !problems[0].Warning || !strings.Contains(problems[0].Message, modeKey) {
		t.Errorf("got %v, want a warning that names %s", problems, modeKey)
	}
}

func TestTombstoneInheritsTheHeadersOfItsDelete(t *testing.T) {
	r := load(t)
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

// Debezium fails here with a NullPointerException.
func TestDroppingFieldsOfADeleteThatBecomesATombstone(t *testing.T) {
	planner := unwrapWith(t, "drop.fields.header.name=drop "+modeKey+"=delete-to-tombstone")
	got, ok := outcome(t, planner, load(t).record(t, "droppingDelete")).(map[string]any)
	if !ok || got["value"] != nil {
		t.Errorf("got %v, want a tombstone", got)
	}
}

func TestVariantsAreBoundedAndBorrowNothing(t *testing.T) {
	var cache variants[string]
	var lent []byte
	get := func(i int) string {
		lent = strconv.AppendInt(lent[:0], int64(i), 10)
		return cache.get(nil, envelope.Bytes(lent).Text(), func(text string) string { return text })
	}
	if first, _ := get(1), get(2); first != "1" || get(1) != "1" {
		t.Errorf("a plan changed with the bytes that it was made from")
	}
	const most = variantsBudget / variantCost
	for i := range 2 * most {
		if got := get(i); got != strconv.Itoa(i) || len(cache.plans) > most {
			t.Fatalf("variant %d: got %q, with %d in the cache", i, got, len(cache.plans))
		}
	}
}

func TestPredicates(t *testing.T) {
	r := load(t)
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
	in := load(b).record(b, "create")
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
