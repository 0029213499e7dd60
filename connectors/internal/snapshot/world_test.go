package snapshot

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"math"
	"math/rand/v2"
	"runtime"
	"slices"
	"strconv"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/offsets"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// A table maps keys to values, and has the log of its changes since the first run.
type table struct {
	name    string
	version int
	Table
	rows map[int64]int64
	log  []event
	// sorted are its keys during a run.
	sorted []int64
	// locked keeps all readers but the first out.
	locked bool
}

// An event with a value below 0 is a delete.
type event struct {
	table      string
	key, value int64
	mark       string
}

func (t *table) change(key, value int64) {
	if t.rows[key] = value; value < 0 {
		delete(t.rows, key)
	}
	t.log = append(t.log, event{table: t.name, key: key, value: value})
}

// A world is a database and what Kafka holds of it.
type world struct {
	connect.Output
	random      *rand.Rand
	tables      []*table
	settings    map[string]string
	exactlyOnce bool
	origin      string

	events []event
	offset offsets.Offset
	state  map[string][]byte // nil without a trail
	epoch  int64

	// sent are the batches that are not yet stored.
	sent   []parcel
	unsent []connect.StateEntry
	// steps are the calls that succeed before the crash.
	steps int
	// mostUnstored is the most rows that were ever ahead of the stored offset.
	mostUnstored int
	meter        connect.Meter
}

type parcel struct {
	events []event
	offset offsets.Offset
	state  []connect.StateEntry
}

var errCrash = errors.New("crash")

// step crashes when it is due. The offset is then that of any batch, and at least once
// any of the later records have arrived too.
func (w *world) step() error {
	if w.steps--; w.steps >= 0 {
		return nil
	}
	w.store(w.random.IntN(len(w.sent) + 1))
	for _, p := range w.sent {
		if !w.exactlyOnce {
			w.events = append(w.events, p.events[:w.random.IntN(len(p.events)+1)]...)
		}
	}
	w.sent, w.unsent = nil, nil
	return errCrash
}

func (w *world) store(batches int) {
	for _, p := range w.sent[:batches] {
		w.events, w.offset = append(w.events, p.events...), p.offset
		w.apply(p.state)
	}
	w.sent = w.sent[batches:]
}

func (w *world) apply(entries []connect.StateEntry) {
	for _, e := range entries {
		if w.state[e.Key] = e.Value; e.Value == nil {
			delete(w.state, e.Key)
		}
	}
}

func (w *world) Send(_ context.Context, b *connect.Batch) error {
	p := parcel{offset: b.Offsets[0].Offset, state: w.unsent}
	for i := range b.Records {
		r := &b.Records[i]
		row, source := r.Value.Items()[r.Shape.Value.FieldIndex("after")].Items(), capture.SourceOf(r)
		p.events = append(p.events, event{r.Shape.Topic[len("p.s."):], row[0].Int(), row[1].Int(), source[sourceBlock.FieldIndex("snapshot")].Text()})
	}
	w.sent, w.unsent = append(w.sent, p), nil
	unstored := 0
	for _, p := range w.sent {
		unstored += len(p.events)
	}
	w.mostUnstored = max(w.mostUnstored, unstored)
	return w.step()
}

func (w *world) Flush(context.Context) error {
	err := w.step()
	w.store(len(w.sent))
	return err
}

func (w *world) NewBatch() *connect.Batch { return &connect.Batch{} }
func (w *world) State() connect.State     { return state{world: w} }

func (w *world) Meter(create func() connect.Meter) connect.Meter {
	w.meter = create()
	return w.meter
}

type state struct {
	connect.State
	world *world
}

func (s state) Epoch() int64                                    { return s.world.epoch }
func (s state) Read(context.Context) (map[string][]byte, error) { return s.world.state, nil }

func (s state) Write(_ context.Context, entries ...connect.StateEntry) error {
	switch w := s.world; {
	case w.state == nil:
		return connect.ErrNoState
	case w.exactlyOnce:
		w.unsent = append(w.unsent, entries...)
	default:
		w.apply(entries)
	}
	return s.world.step()
}

// A fakeReader serves the tables, which do not change during a run.
type fakeReader struct {
	tables []*table
	first  bool
}

func keyOf(n int64) Key { return Key{strconv.AppendInt(nil, n, 10)} }

func (r fakeReader) keys(table int, within Range) []int64 {
	limit := func(k Key, none int64) int64 {
		if k == nil {
			return none
		}
		return must(strconv.ParseInt(string(k[0]), 10, 64))
	}
	after, upTo := limit(within.After, math.MinInt64), limit(within.UpTo, math.MaxInt32)
	keys := r.tables[table].sorted
	first, _ := slices.BinarySearch(keys, after+1)
	end, _ := slices.BinarySearch(keys, upTo+1)
	return keys[first:end]
}

func (r fakeReader) Open(_ context.Context, table int) (bool, error) {
	return !r.tables[table].locked, nil
}

func (r fakeReader) Scan(_ context.Context, table int, within *Range, each func([]int64) error) error {
	t := r.tables[table]
	var keys []int64
	if t.locked && !r.first {
		return errors.New("deadlock")
	} else if within != nil {
		keys = r.keys(table, *within)
	} else {
		keys = slices.Collect(maps.Keys(t.rows))
	}
	row := make([]int64, 2)
	for i, key := range keys {
		if row[0], row[1] = key, t.rows[key]; i%64 == 0 {
			runtime.Gosched()
		}
		if err := each(row); err != nil {
			return err
		}
	}
	return nil
}

func (r fakeReader) Bound(_ context.Context, table int, within Range, n int64) (Key, error) {
	if keys := r.keys(table, within); int64(len(keys)) >= n {
		return keyOf(keys[n-1]), nil
	}
	return nil, nil
}

var sourceBlock = capture.SourceSchema("test")

// run is one attempt, which crashes after so many steps.
func (w *world) run(ctx context.Context, readers, steps int) error {
	w.steps = steps
	raw := map[string]string{"topic.prefix": "p"}
	maps.Copy(raw, w.settings)
	cfg, problems := capture.Settings.Parse(raw)
	log := slog.New(slog.DiscardHandler)
	rules, more := capture.NewRules(must(cfg, connect.Failure(problems)), "test", log)
	e := must(rules, connect.Failure(more)).NewEmitter(w)
	e.SetSource(capture.Source{Prepare: func(context.Context, offsets.Offset) error { return nil }})
	events := e.NewSnapshot(1)
	source := Source[int64]{
		Origin: w.origin, Saved: SavedIn(w.offset),
		Offset: func(done bool) offsets.Offset { return offsets.Offset{"done": done} },
		Keep:   func([]int64, *envelope.Arena) int { return 0 },
		Block:  func(int) []envelope.Value { return e.NewSource(sourceBlock, "db", 1) },
		KeyOf:  func(_ int, row []int64) Key { return keyOf(row[0]) },
		Publish: func(_ context.Context, table int, cells []int64) error {
			t := w.tables[table].Events
			row := e.NewRow(t)
			row[0], row[1] = envelope.Int(cells[0]), envelope.Int(cells[1])
			events.Read(t, row)
			return nil
		},
	}
	for _, t := range w.tables {
		id := capture.TableID{Schema: "s", Name: t.name}
		columns := []capture.Column{{Name: "id", Schema: capture.Long}, {Name: "n", Schema: capture.Long}}
		t.Events, t.Definition = must(rules.Plan(id, columns, must(rules.Select(id, []string{"id", "n"}, []int{0})), sourceBlock)), fmt.Sprint(t.version)
		source.Tables, t.sorted = append(source.Tables, t.Table), slices.Sorted(maps.Keys(t.rows))
	}
	for i := range readers {
		source.Readers = append(source.Readers, fakeReader{w.tables, i == 0})
	}
	r, err := Begin(ctx, Task{cfg, log, w, e, events}, source)
	if err == nil {
		err = r.Read(ctx)
	}
	if err == nil {
		err = r.Complete(ctx)
	}
	return err
}

func (w *world) isDone() bool { return w.offset["done"] == true }

func (w *world) eventsOf(t *table) []event {
	return slices.DeleteFunc(slices.Clone(w.events), func(e event) bool { return e.table != t.name })
}
