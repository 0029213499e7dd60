package verify

import (
	"context"
	"encoding/binary"
	"errors"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/converters"
	"github.com/spoorcdc/spoor/connect/internal/assembly"
	"github.com/spoorcdc/spoor/connect/internal/pipeline"
	"github.com/spoorcdc/spoor/connect/internal/secrets"
	"github.com/spoorcdc/spoor/connect/tabular"
	"github.com/spoorcdc/spoor/connect/transforms"
	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/offsets"
)

const unchanged = "__debezium_unavailable_value"

type item struct {
	n    int64
	body string
	// note is NULL if it is empty, and has a default.
	note string
}

func field(name string, s *envelope.Schema) envelope.Field {
	return envelope.Field{Name: name, Schema: s}
}

func structOf(name string, fields ...envelope.Field) *envelope.Schema {
	return envelope.Schema{Type: envelope.TypeStruct, Name: name, Fields: fields}.Intern()
}

var (
	long, text = envelope.Required(envelope.TypeInt64), envelope.Required(envelope.TypeString)
	itemImage  = structOf("shop.item.Value", field("id", long), field("n", long), field("body", text),
		field("note", envelope.Schema{Type: envelope.TypeString, Optional: true, Default: envelope.String("none")}.Intern())).AsOptional()
	itemEvent = structOf("shop.item.Envelope", field("before", itemImage), field("after", itemImage),
		field("source", structOf("Source", field("table", text), field("lsn", long), field("ts_ms", long))), field("op", text), field("ts_ms", long), field("ts_ns", long))
	itemShape      = envelope.NewShape(envelope.Shape{Topic: "shop.item", Key: structOf("shop.item.Key", field("id", long)), Value: itemEvent})
	tombstoneShape = envelope.NewShape(envelope.Shape{Topic: "shop.item", Key: itemShape.Key})
	truncateShape  = envelope.NewShape(envelope.Shape{Topic: "shop.item", Value: itemEvent})
)

// A world is one table, a stream that lags behind it, and a topic. It moves only when a
// comparison calls it.
type world struct {
	tabular.Tables // for the methods that a comparison does not call
	*testing.T
	setup *setup
	// publish is a task's chain.
	publish func(envelope.Record) *kgo.Record

	rows map[int64]item
	// log has every change. Those before streamed are in the topic.
	log        []envelope.Record
	streamed   int
	partitions [3][]*kgo.Record
	clock      int64
	read       map[int32]int64
	lost       losses
	scans      int
	reloads    []tabular.Reload
	// meanwhile is called between any two things that a comparison does.
	meanwhile func()
}

type stub struct{ connect.Connector }

func (stub) Info() connect.Info { return connect.Info{Class: "Stub"} }

func newWorld(t *testing.T, settings ...string) *world {
	t.Helper()
	const json = "org.apache.kafka.connect.json.JsonConverter"
	config := map[string]string{"name": "shop", "connector.class": "Stub", "key.converter": json, "value.converter": json, "header.converter": json}
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		config[key] = strings.NewReplacer("kafka.T.", "org.apache.kafka.connect.transforms.", "debezium.T.", "io.debezium.transforms.").Replace(value)
	}
	catalog, err := assembly.NewCatalog(slices.Concat(converters.All(), transforms.All(), []connect.Plugin{stub{}}))
	must(t, err)
	providers, err := secrets.NewProviders(nil)
	must(t, err)
	shop := &assembly.Workshop{Catalog: catalog}
	w := &world{T: t, rows: map[int64]item{}, meanwhile: func() {}}
	w.setup, _, err = newSetup(shop, config, providers.NewScope())
	must(t, err)
	task, err := assemble(shop, config, providers.NewScope())
	must(t, err)
	transform := pipeline.Rehearse(task.Parts.Transforms)
	type encoderOf struct {
		isKey  bool
		schema *envelope.Schema
	}
	encoders := map[encoderOf]envelope.Encoder{}
	encode := func(plan connect.EncoderPlanner, of encoderOf, v envelope.Value) []byte {
		if encoders[of] == nil {
			encoders[of], err = plan(t.Context(), "topic", of.schema)
			must(t, err)
		}
		data, err := encoders[of]([]byte{}, v)
		must(t, err)
		return data
	}
	w.publish = func(rec envelope.Record) *kgo.Record {
		keep, err := transform(&rec, new(envelope.Arena))
		if must(t, err); !keep {
			return nil
		}
		return &kgo.Record{Key: encode(task.Parts.Key, encoderOf{true, rec.Shape.Key}, rec.Key), Value: encode(task.Parts.Value, encoderOf{false, rec.Shape.Value}, rec.Value)}
	}
	return w
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func (w *world) event(op string, id int64, row item) envelope.Record {
	var before, after, note envelope.Value
	if row.note != "" {
		note = envelope.String(row.note)
	}
	if after = envelope.List([]envelope.Value{envelope.Int(id), envelope.Int(row.n), envelope.String(row.body), note}); op == "d" {
		before, after = after, before
	}
	w.clock++
	source := envelope.List([]envelope.Value{envelope.String("item"), envelope.Int(w.clock), envelope.Int(w.clock)})
	return envelope.Record{
		Shape: itemShape, Key: envelope.List([]envelope.Value{envelope.Int(id)}),
		Value: envelope.List([]envelope.Value{before, after, source, envelope.String(op), envelope.Int(w.clock), envelope.Int(w.clock)}),
	}
}

// put changes a row, and logs a placeholder for a body that stays as it was.
func (w *world) put(id int64, row item) {
	old, existed := w.rows[id]
	if w.rows[id] = row; !existed {
		w.log = append(w.log, w.event("c", id, row))
		return
	}
	if old.body == row.body {
		row.body = unchanged
	}
	w.log = append(w.log, w.event("u", id, row))
}

func (w *world) remove(id int64) {
	gone := w.event("d", id, w.rows[id])
	w.log = append(w.log, gone, envelope.Record{Shape: tombstoneShape, Key: gone.Key})
	delete(w.rows, id)
}

func (w *world) truncate() {
	rec := w.event("t", 0, item{})
	rec.Shape, rec.Key, rec.Value.Items()[1] = truncateShape, envelope.Value{}, envelope.Value{}
	w.log = append(w.log, rec)
	clear(w.rows)
}

func (w *world) streamTo(end int) {
	for ; w.streamed < end; w.streamed++ {
		rec := w.log[w.streamed]
		if r := w.publish(rec); r != nil && rec.Key.IsNull() {
			w.produce(0, r)
		} else if r != nil {
			w.produce(rec.Key.Items()[0].Int(), r)
		}
	}
}

func (w *world) produce(id int64, r *kgo.Record) {
	w.clock++
	r.Partition = int32(id % int64(len(w.partitions)))
	r.Offset, r.Timestamp = int64(len(w.partitions[r.Partition])), time.UnixMilli(w.clock)
	w.partitions[r.Partition] = append(w.partitions[r.Partition], r)
}

func (w *world) Open(context.Context, string) (tabular.TableReader, error) {
	w.meanwhile()
	return reader{w: w}, nil
}

func (w *world) Await(_ context.Context, mark offsets.Commit) error {
	w.streamTo(int(mark.Low))
	w.meanwhile()
	return nil
}

func (w *world) Repair(_ context.Context, _ string, rows []tabular.RowID, gone []envelope.Value) (_, _ int, _ error) {
	for _, id := range rows {
		if row, ok := w.rows[idOf(id)]; ok {
			w.log = append(w.log, w.event("r", idOf(id), row))
		}
	}
	for _, key := range gone {
		if _, ok := w.rows[key.Items()[0].Int()]; !ok {
			w.remove(key.Items()[0].Int())
		}
	}
	w.streamTo(len(w.log))
	return 0, 0, nil
}

func (w *world) Reloads() ([]tabular.Reload, error) { return w.reloads, nil }

func (w *world) ends(context.Context) (map[int32]int64, error) {
	ends := map[int32]int64{}
	for p, records := range w.partitions {
		ends[int32(p)] = int64(len(records))
		w.meanwhile()
	}
	return ends, nil
}

func (w *world) readTo(_ context.Context, ends map[int32]int64, each func(*kgo.Record) error) error {
	for _, p := range slices.Sorted(maps.Keys(ends)) {
		for ; w.read[p] < ends[p]; w.read[p]++ {
			if err := each(w.partitions[p][w.read[p]]); err != nil {
				return err
			}
		}
		w.meanwhile()
	}
	return nil
}

func (w *world) holds(context.Context, stamp) (bool, error) { return false, nil }

func (w *world) losses() losses { return w.lost }

type reader struct {
	tabular.TableReader
	w *world
}

func idOf(id tabular.RowID) int64 { return int64(binary.BigEndian.Uint64(id)) }

func (reader) Shape() *envelope.Shape { return itemShape }
func (reader) KeyTag() string         { return "" }
func (reader) Omissions() []string    { return nil }
func (reader) Close()                 {}

func (reader) Placeholders() []envelope.Value {
	return []envelope.Value{envelope.Int(0), envelope.Int(0), envelope.String(unchanged), {}}
}

func (r reader) Scan(ctx context.Context, after tabular.RowID, _ int, each rowFunc) (tabular.RowID, error) {
	const page = 40
	if after == nil {
		r.w.scans++
	}
	var ids []tabular.RowID
	for _, id := range slices.Sorted(maps.Keys(r.w.rows)) {
		if (after == nil || id > idOf(after)) && len(ids) < page {
			ids = append(ids, binary.BigEndian.AppendUint64(nil, uint64(id)))
		}
	}
	if err := r.Fetch(ctx, ids, each); err != nil || len(ids) < page {
		return nil, err
	}
	return ids[page-1], nil
}

func (r reader) Fetch(_ context.Context, ids []tabular.RowID, each rowFunc) error {
	for _, id := range ids {
		if row, ok := r.w.rows[idOf(id)]; ok {
			if err := each(id, new(r.w.event("r", idOf(id), row))); err != nil {
				return err
			}
		}
	}
	r.w.meanwhile()
	return nil
}

func (r reader) Mark(context.Context) (mark offsets.Commit, _ error) {
	mark.Low = uint64(len(r.w.log))
	r.w.meanwhile()
	return mark, nil
}

func (w *world) verify(repair bool) Result {
	w.Helper()
	w.read, w.scans = map[int32]int64{}, 0
	of := subjectsOf([]*table{w.setup.survey(w.Context(), w, tabular.Table{Name: "item"})})[0]
	job := NewJob(Options{Request: Request{Repair: repair}, Scope: new(secrets.Scope), Log: slog.Default()})
	result, err := job.compare(w.Context(), w.setup, of, w, map[tabular.Tables]bool{})
	if why, ok := errors.AsType[unjudgeable](err); ok {
		return Result{Verdict: Unjudged, Reason: string(why)}
	}
	must(w.T, err)
	return result
}
