package pipeline

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/processors"
	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/envelope/jsonenc"
	"github.com/spoorcdc/spoor/offsets"
	"github.com/spoorcdc/spoor/offsets/trail/format"
)

func structOf(fields ...envelope.Field) *envelope.Schema {
	return envelope.Schema{Type: envelope.TypeStruct, Optional: true, Fields: fields}.Intern()
}

var (
	rowSchema   = structOf(envelope.Field{Name: "id", Schema: text})
	eventSchema = structOf(envelope.Field{Name: "before", Schema: rowSchema}, envelope.Field{Name: "after", Schema: rowSchema}, envelope.Field{Name: "op", Schema: text},
		envelope.Field{Name: "source", Schema: structOf(envelope.Field{Name: "db", Schema: text}, envelope.Field{Name: "table", Schema: text},
			envelope.Field{Name: "ts_ms", Schema: envelope.Required(envelope.TypeInt64)})})
)

// event makes one of the row with an id. otherKey names the header of a key change.
func event(op, id string, otherKey ...string) envelope.Record {
	row, shape := envelope.List([]envelope.Value{envelope.String(id)}), envelope.Shape{Topic: "t", Key: text, Value: eventSchema}
	v := []envelope.Value{{}, row, envelope.String(op), envelope.List([]envelope.Value{envelope.String("db"), envelope.String("item"), envelope.Int(5000)})}
	if op == "d" {
		v[0], v[1] = v[1], v[0]
	}
	rec := envelope.Record{Key: envelope.String(id), Value: envelope.List(v)}
	for _, name := range otherKey {
		shape.Headers, rec.Headers = []envelope.Field{{Name: "__debezium." + name, Schema: text}}, []envelope.Value{envelope.String("other")}
	}
	rec.Shape = envelope.NewShape(shape)
	return rec
}

func tombstone(id string) envelope.Record {
	return envelope.Record{Shape: envelope.NewShape(envelope.Shape{Topic: "t", Key: text}), Key: envelope.String(id)}
}

func sampleBatch() *connect.Batch {
	return &connect.Batch{
		Records: []envelope.Record{
			event("d", "1", "newkey"), tombstone("1"), event("c", "2", "oldkey"), // where Debezium stopped, which is not listed
			event("r", "3"),
			textRecord(shapeOf("heartbeat"), "", ""),
			event("d", "4", "newkey"), event("c", "5", "oldkey"),
			event("d", "6", "newkey"), tombstone("6"), // all that skipped.operations=c leaves of a key change
			event("u", "7"),
		},
		Changes: []connect.Change{{Table: "a", First: 3, End: 4}, {Table: "b", First: 5, End: 7}, {Table: "c", First: 7, End: 9}, {Table: "d", First: 9, End: 10}},
		Spans:   []connect.Span{{Snapshot: true, Changes: 1}, {Load: true, Ends: true}, {Commit: offsets.Commit{Low: 10}, Changes: 2}, {Commit: offsets.Commit{Low: 11}, Changes: 1}},
	}
}

type funcProcessor connect.SessionFunc

func (funcProcessor) Info() connect.Info { return connect.Info{Class: "mine"} }
func (p funcProcessor) Start(context.Context, connect.Config, *slog.Logger) (connect.Session, error) {
	return connect.SessionFunc(p), nil
}

func withProcessor(p connect.Processor, cfg connect.Config) Options {
	asJSON := func(_ context.Context, _ string, s *envelope.Schema) (envelope.Encoder, error) {
		return jsonenc.Plan(s, jsonenc.Options{})
	}
	return Options{Processor: &Processor{Processor: p, Config: cfg, Reserved: []string{"configs"}}, Key: asJSON, Value: asJSON, Header: asJSON, Log: slog.New(slog.DiscardHandler)}
}

func TestOperationsAreReadFromEvents(t *testing.T) {
	var got []string
	opts := withProcessor(funcProcessor(func(op *connect.Operation) ([]connect.Record, error) {
		got = append(got, fmt.Sprintf("%c %s key %s>%s row %s>%s at %d %s, %ds, %d records", op.Kind, op.Table, op.OldKey.Text(), op.Key.Text(),
			op.Before.Field("id").Text(), op.After.Field("id").Text(), op.Position.Low, strings.TrimLeft(op.TransactionID, "0x"), op.CommitTime.Unix(), len(op.Default)))
		return nil, nil
	}), connect.Config{})
	err := Try(t.Context(), opts, sampleBatch(), func(records []kgo.Record) error {
		for _, r := range records {
			got = append(got, r.Topic)
		}
		return nil
	})
	want := []string{
		"u db.item key 1>2 row 1>2 at 0 , 5s, 3 records",
		"r a key >3 row >3 at 0 , 5s, 1 records",
		"heartbeat",
		"u b key 4>5 row 4>5 at 10 A, 5s, 2 records",
		"d c key >6 row 6> at 10 A, 5s, 2 records",
		"u d key >7 row >7 at 11 B, 5s, 1 records",
	}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v and\n%s", err, strings.Join(got, "\n"))
	}
}

func TestAProcessorMayUseItsBuffersAgain(t *testing.T) {
	var topic, got []byte
	records := []connect.Record{{Headers: []connect.Header{{Name: "h"}}}}
	opts := withProcessor(funcProcessor(func(op *connect.Operation) ([]connect.Record, error) {
		topic = append(topic[:0], op.Table[0])
		records[0].Topic, records[0].Headers[0].Value = envelope.Bytes(topic).Text(), op.Key
		return records, nil
	}), connect.Config{})
	p, err := startProcessing(t.Context(), opts)
	if err != nil {
		t.Fatal(err)
	}
	f := newFlight(parcel{Batch: sampleBatch()})
	processAll(t, p, newChain(opts), f)
	for _, r := range f.records {
		got = fmt.Appendf(got, "%s=%s ", r.Topic, r.Headers[0].Value)
	}
	if string(got) != `d="2" a="3" b="5" c="6" d="7" ` || !slices.Equal(f.origins, []int{0, 3, 5, 7, 9}) {
		t.Errorf("got %s from %v", got, f.origins)
	}
}

func processAll(t *testing.T, p *processing, c *chain, f *flight) {
	for p.operations.begin(f.batch.Batch); p.operations.next < len(f.batch.Records); {
		index := p.operations.next
		op := p.operations.read(f.batch.Records, index)
		if op == nil {
			continue
		}
		records, err := p.call(f, index, op)
		for i := 0; i < len(records) && err == nil; i++ {
			_, err = c.addRecord(t.Context(), f, index, &records[i])
		}
		if err != nil {
			t.Fatal(err)
		}
	}
}

func TestTheBuiltInProcessorsAllocateNothingForARow(t *testing.T) {
	b := sampleBatch()
	b.Records, b.Changes, b.Spans = b.Records[5:9], []connect.Change{{First: 0, End: 2}, {First: 2, End: 4}}, []connect.Span{{Changes: 2, Commit: offsets.Commit{Low: 1}}}
	for _, plugin := range processors.All() {
		for _, layout := range []string{"converter", "delimited"} {
			cfg, _ := plugin.Info().Settings.Parse(map[string]string{"format": layout})
			opts := withProcessor(plugin.(connect.Processor), cfg)
			p, err := startProcessing(t.Context(), opts)
			if err != nil {
				t.Fatal(err)
			}
			c, f := newChain(opts), newFlight(parcel{Batch: b})
			if allocs := testing.AllocsPerRun(10, func() { f.empty(); processAll(t, p, c, f) }); allocs != 0 || len(f.records) < 2 {
				t.Errorf("%s, %s: %v allocations for %d records", plugin.Info().Class, layout, allocs, len(f.records))
			}
		}
	}
}

func TestNonsenseAndPanicsAreFaults(t *testing.T) {
	for want, records := range map[string][]connect.Record{
		"its record 2 has no valid topic":          {{Topic: "t"}, {}},
		"topic configs, which is the worker's own": {{Topic: "configs"}},
		"is for partition -1":                      {{Topic: "t", Pinned: true, Partition: -1}},
		"Pinned is not set":                        {{Topic: "t", Partition: 1}},
		"a value without a schema":                 {{Topic: "t", Value: connect.Data{Value: envelope.Int(1)}}},
		"it returned 4097 records":                 make([]connect.Record, maxRecordsOfChange+1),
		"panic: runtime error":                     nil,
	} {
		opts := withProcessor(funcProcessor(func(*connect.Operation) ([]connect.Record, error) {
			_ = records[0]
			return records, nil
		}), connect.Config{})
		err := Try(t.Context(), opts, sampleBatch(), func([]kgo.Record) error { return nil })
		if !isFault(err) || !strings.Contains(err.Error(), want) || !strings.HasPrefix(err.Error(), "processor mine broke down on a record for t: ") {
			t.Errorf("got %v, want a fault with %q", err, want)
		}
	}
}

func TestTheLargestChangeFitsInAnEntryOfTheTrail(t *testing.T) {
	w, refs := format.NewWriter(1, format.Position{}), make([]format.Ref, maxRecordsOfChange)
	w.Begin(true, offsets.Commit{Low: 1}, false, 0)
	for w.Pending() < 63<<10 {
		w.Add(fmt.Sprint(w.Pending()), 'c', nil)
	}
	for i := range refs {
		refs[i] = format.Ref{Topic: fmt.Sprintf("%0249d", i%maxTopicsOfChange), Partition: int32(200 + i/maxTopicsOfChange), Offset: 1 << 62}
	}
	w.Add("t", 'c', refs)
	if entries := w.TakeAll(); len(entries) != 1 || len(entries[0]) > format.MaxEntry {
		t.Errorf("%d entries, the first of %d bytes", len(entries), len(entries[0]))
	}
}
