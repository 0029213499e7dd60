package pipeline

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"log/slog"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/envelope/jsonenc"
)

// planMoody is planText, but for two values.
func planMoody(ctx context.Context, topic string, s *envelope.Schema) (envelope.Encoder, error) {
	encode, err := planText(ctx, topic, s)
	return func(dst []byte, v envelope.Value) ([]byte, error) {
		switch v.Text() {
		case "panic":
			panic("a bad mood")
		case "error":
			return nil, errors.New("not this one")
		}
		return encode(dst, v)
	}, err
}

type noOffsets struct{ OffsetStore }

func (noOffsets) Topic() string { return "" }

// An offline delivery knows the topics a, b and c, and encodes without a client.
type offline struct{ *delivery }

func newOffline(ctx context.Context, opts Options, cores int) offline {
	opts.Config, _ = Settings.Parse(map[string]string{"errors.tolerance": "all"})
	opts.Log, opts.Offsets = slog.New(slog.DiscardHandler), noOffsets{}
	p := &Pipeline{opts: opts}
	return offline{&delivery{
		p: p, chain: newChain(opts), policy: newErrorPolicy(p), topics: &topics{p: p, known: map[string]*topic{"a": {}, "b": {}, "c": {}}},
		out: &output{line: &line{p: p, reading: ctx, forerunners: newForerunners(opts, cores)}},
	}}
}

// fillAll keeps a queue of batches full, and lends the flight of each with the time of its turn.
func (d offline) fillAll(t rapid.TB, batches [][]envelope.Record) iter.Seq2[time.Time, *flight] {
	return func(yield func(time.Time, *flight) bool) {
		defer d.out.forerunners.wait()
		for queue, more := []parcel(nil), true; more && len(batches)+len(queue) > 0; queue = queue[1:] {
			for ; len(batches) > 0 && len(queue) < 3+d.out.forerunners.count(); batches = batches[1:] {
				b := parcel{Batch: &connect.Batch{Records: batches[0]}, trail: &trail{}}
				b.ahead = d.out.forerunners.start(b)
				queue = append(queue, b)
			}
			began := time.Now()
			f, _, err := d.fill(d.out.reading, queue[0], 0)
			if err != nil {
				t.Fatal(err)
			}
			more = yield(began, f)
			f.recycle()
		}
	}
}

// encodeInOrder returns a line for each record that a delivery gets of the batches, and the topics in the order of their planning.
func encodeInOrder(t *rapid.T, cores int, batches [][]envelope.Record) (lines, planned []string) {
	opts := Options{Key: planText, Header: planText}
	opts.Value = func(ctx context.Context, topic string, s *envelope.Schema) (envelope.Encoder, error) {
		planned = append(planned, topic)
		return planMoody(ctx, topic, s)
	}
	d := newOffline(t.Context(), opts, cores)
	for began, f := range d.fillAll(t, batches) {
		for i, r := range f.records {
			if r.Timestamp.Before(began) || f.topics[i] != d.topics.known[r.Topic] {
				t.Fatalf("record %s has the time %v, before its turn at %v, or another's topic", r.Key, r.Timestamp, began)
			}
			lines = append(lines, fmt.Sprintf("%d %s %s %s %s", f.origins[i], r.Topic, r.Key, r.Value, r.Headers))
		}
	}
	return append(lines, fmt.Sprint("skipped ", d.p.counts.skipped.Load())), planned
}

func TestMoreCoresChangeNoRecordAndNoOrder(t *testing.T) {
	header := envelope.Field{Name: "h", Schema: text}
	shapes := []*envelope.Shape{shapeOf("a", header), shapeOf("b", header), shapeOf("c", header)}
	rapid.Check(t, func(t *rapid.T) {
		batches := make([][]envelope.Record, 8)
		for i := range batches {
			for n := range rapid.SampledFrom([]int{0, 1, leastAhead, 2 * leastAhead}).Draw(t, "size") {
				id := fmt.Sprint(i, "/", n)
				batches[i] = append(batches[i], textRecord(shapes[0], id, "row "+id, envelope.String(id)))
			}
			for range min(len(batches[i]), 2) {
				odd := &batches[i][rapid.IntRange(0, len(batches[i])-1).Draw(t, "place")]
				odd.Shape, odd.Value = rapid.SampledFrom(shapes).Draw(t, "shape"), envelope.String(rapid.SampledFrom([]string{"odd", "error"}).Draw(t, "value"))
			}
		}
		if want, got := fmt.Sprint(encodeInOrder(t, 1, batches)), fmt.Sprint(encodeInOrder(t, 8, batches)); got != want {
			t.Fatalf("got  %s\nwant %s", got, want)
		}
	})
}

func TestAForerunnerStopsWhereTheOrderMatters(t *testing.T) {
	known, unknown := shapeOf("known"), shapeOf("unknown")
	for name, c := range map[string]struct {
		last envelope.Record
		want int
	}{
		"nothing odd": {textRecord(known, "", ""), leastAhead + 1},
		"a new shape": {textRecord(unknown, "", ""), leastAhead},
		"an error":    {textRecord(known, "", "error"), leastAhead},
		"a panic":     {textRecord(known, "", "panic"), 0},
	} {
		cfg, _ := Settings.Parse(nil)
		opts := Options{Config: cfg, Key: planText, Value: planMoody}
		r := newForerunners(opts, 3)
		enc, err := newChain(opts).planEncoding(t.Context(), known)
		if r.learn(known, enc); err != nil {
			t.Fatal(err)
		}
		b := &connect.Batch{Records: append(slices.Repeat([]envelope.Record{textRecord(known, "", "")}, leastAhead), c.last)}
		if f := <-r.start(parcel{Batch: b}); len(f.records) != c.want {
			t.Errorf("%s: %d records were encoded ahead, want %d", name, len(f.records), c.want)
		}
	}
}

// BenchmarkEncoding takes rows that are already decoded, and sends them nowhere.
func BenchmarkEncoding(b *testing.B) {
	var fields []envelope.Field
	var row []envelope.Value
	for i := range 100 {
		fields, row = append(fields, envelope.Field{Name: fmt.Sprint("column", i), Schema: text}), append(row, envelope.String("a text of some length"))
	}
	shape := envelope.NewShape(envelope.Shape{Topic: "a", Value: structOf(fields...)})
	batches := slices.Repeat([][]envelope.Record{slices.Repeat([]envelope.Record{{Shape: shape, Value: envelope.List(row)}}, 100)}, 200)
	asJSON := func(_ context.Context, _ string, s *envelope.Schema) (envelope.Encoder, error) {
		return jsonenc.Plan(s, jsonenc.Options{})
	}
	for _, cores := range []int{2, 4} {
		b.Run(fmt.Sprint(cores, " cores"), func(b *testing.B) {
			for d := newOffline(b.Context(), Options{Key: asJSON, Value: asJSON}, cores); b.Loop(); {
				for _, f := range d.fillAll(b, batches) {
					b.SetBytes(int64(f.bytes * len(batches)))
				}
			}
		})
	}
}
