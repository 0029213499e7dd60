package snapshot

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/spoorcdc/spoor/connect/tabular"
)

var seeds = flag.Uint64("seeds", 16, "how many random worlds to try")

const never, keySpace = math.MaxInt, 3000

func newWorld(seed uint64) *world {
	return &world{random: rand.New(rand.NewPCG(seed, 0)), origin: "here", epoch: 1, state: map[string][]byte{}, settings: map[string]string{}}
}

func (w *world) addTable(rows int, kind Table) *table {
	t := &table{name: fmt.Sprint("t", len(w.tables)), Table: kind, rows: map[int64]int64{}}
	for _, key := range w.random.Perm(keySpace)[:rows] {
		t.rows[int64(key)] = 0
	}
	w.tables = append(w.tables, t)
	return t
}

func randomWorld(seed uint64) *world {
	w := newWorld(seed)
	w.exactlyOnce, w.settings["snapshot.checkpoint.rows"] = seed%2 == 0, fmt.Sprint([]int{20, 256, 300, 500_000}[w.random.IntN(4)])
	for range 1 + w.random.IntN(5) {
		rows := []int{0, 1, 20, 256, 512, 700, 2500}[w.random.IntN(7)]
		kind := Table{Order: min(w.random.IntN(6), 1), Small: rows <= 700 && w.random.IntN(2) == 0, Indivisible: w.random.IntN(5) == 0}
		w.addTable(rows, kind).locked = w.random.IntN(5) == 0
	}
	return w
}

// churn deletes, updates, inserts and moves rows, or empties a stretch of keys.
func (w *world) churn(t *table) {
	keys, from := slices.Sorted(maps.Keys(t.rows)), w.random.Int64N(keySpace)
	empties := w.random.IntN(8) == 0
	for _, key := range keys {
		switch n := w.random.IntN(100); {
		case n == 0, empties && key > from && key < from+keySpace/3:
			t.change(key, -1)
		case n == 1:
			t.change(key, t.rows[key]+1)
		case n == 2:
			value := t.rows[key]
			t.change(key, -1)
			t.change(w.random.Int64N(keySpace), value)
		case n == 3:
			t.change(w.random.Int64N(keySpace), 0)
		}
	}
}

func (w *world) checkFold(t *testing.T, tb *table) (rereads int) {
	t.Helper()
	folded := map[int64]int64{}
	for _, e := range w.eventsOf(tb) {
		if _, again := folded[e.key]; again {
			rereads++
		}
		folded[e.key] = e.value
	}
	for _, e := range tb.log {
		if folded[e.key] = e.value; e.value < 0 {
			delete(folded, e.key)
		}
	}
	if !maps.Equal(folded, tb.rows) {
		t.Errorf("%s folds to %d rows that are not its %d", tb.name, len(folded), len(tb.rows))
	}
	return rereads
}

func eachSeed(t *testing.T, test func(*testing.T, *world)) {
	for seed := range *seeds {
		t.Run(fmt.Sprint("seed ", seed), func(t *testing.T) { test(t, randomWorld(seed)) })
	}
}

func TestCrashesLoseNothingAndExactlyOnceRepeatNothing(t *testing.T) {
	eachSeed(t, func(t *testing.T, w *world) {
		altered := map[*table]bool{}
		for run := 0; ; run++ {
			if err := w.run(t.Context(), 1+w.random.IntN(4), w.random.IntN(8+run*run)); w.isDone() {
				break
			} else if !errors.Is(err, errCrash) {
				t.Fatal(err)
			}
			for _, tb := range w.tables {
				w.churn(tb)
			}
			switch tb := w.tables[w.random.IntN(len(w.tables))]; w.random.IntN(12) {
			case 0: // with no event, so a row that is not read again is wrong
				for key := range tb.rows {
					tb.rows[key] += 1000
				}
				tb.version, altered[tb] = tb.version+1, true
				tb.log = slices.DeleteFunc(tb.log, func(e event) bool { _, lives := tb.rows[e.key]; return lives })
			case 1:
				w.addTable(300, Table{Order: 1})
				slices.Reverse(w.tables)
			}
		}
		for _, tb := range w.tables {
			if rereads := w.checkFold(t, tb); rereads > 0 && w.exactlyOnce && tb.Order > 0 && !altered[tb] {
				t.Errorf("%d rows of %s were read twice", rereads, tb.name)
			}
		}
		if _, left := w.offset[keySaved]; left {
			t.Error("the last offset has progress")
		}
	})
}

func TestMarksAndCheckpoints(t *testing.T) {
	eachSeed(t, func(t *testing.T, w *world) {
		if err := w.run(t.Context(), 1+w.random.IntN(4), never); err != nil {
			t.Fatal(err)
		}
		for i, tb := range w.tables {
			var got []string
			for _, e := range w.eventsOf(tb) {
				got = append(got, e.mark)
			}
			want := slices.Repeat([]string{"true"}, len(tb.rows))
			if n := len(want); n > 0 {
				want[0], want[n-1] = "first_in_data_collection", "last_in_data_collection"
				if i == 0 {
					want[0] = "first"
				}
				if w.events[len(w.events)-1].table == tb.name {
					want[n-1] = "last"
				}
			}
			if w.checkFold(t, tb); !slices.Equal(got, want) {
				t.Errorf("%s has %d marks %v, want %d marks %v", tb.name, len(got), slices.Compact(got), len(want), slices.Compact(want))
			}
		}
		if limit := must(strconv.Atoi(w.settings["snapshot.checkpoint.rows"])); w.mostUnstored > limit || len(w.state) > 0 {
			t.Errorf("%d rows were ahead of the offset, with a limit of %d; %d entries stay in the state", w.mostUnstored, limit, len(w.state))
		}
	})
}

func TestWhatStartsAgain(t *testing.T) {
	const rows = 1000
	for name, c := range map[string]struct {
		before, meanwhile func(*world)
		// again is for the finished table and for the begun one.
		again [2]bool
		why   string
	}{
		"nothing":            {},
		"with no trail":      {before: func(w *world) { w.state, w.epoch = nil, 0 }},
		"a new table":        {meanwhile: func(w *world) { w.addTable(1, Table{}); slices.Reverse(w.tables) }},
		"the same, no trail": {before: func(w *world) { w.state = nil }, meanwhile: func(w *world) { w.addTable(1, Table{}) }, again: [2]bool{true, true}},
		"whole tables later": {meanwhile: func(w *world) { w.settings["legacy.snapshot.max.threads"] = "true" }},
		"whole tables":       {before: func(w *world) { w.settings["legacy.snapshot.max.threads"] = "true" }, again: [2]bool{false, true}, why: "order"},
		"no key":             {before: func(w *world) { w.tables[1].Table = Table{Unordered: NoKey} }, again: [2]bool{false, true}, why: "no key"},
		"no changes":         {before: func(w *world) { w.tables[1].Unlogged = true }, again: [2]bool{false, true}, why: "stream"},
		"no stream":          {before: func(w *world) { w.origin = "" }, again: [2]bool{true, true}},
		"an altered table":   {meanwhile: func(w *world) { w.tables[0].version++ }, again: [2]bool{true, false}, why: "definition"},
		"other events":       {meanwhile: func(w *world) { w.settings["column.mask.with.1.chars"] = `s\.t1\.n` }, again: [2]bool{false, true}, why: "events"},
		"another condition": {
			before:    func(w *world) { w.settings["rules.r.tables"], w.settings["rules.r.where"] = "s.t0", "n >= 0" },
			meanwhile: func(w *world) { w.settings["rules.r.where"] = "n >= -1" }, again: [2]bool{true, false}, why: "events",
		},
		"another transform": {meanwhile: func(w *world) { w.settings["transforms.route.replacement"] = "other" }, again: [2]bool{true, true}, why: "events"},
		"another registry":  {meanwhile: func(w *world) { w.settings["value.converter.schema.registry.url"] = "http://localhost" }},
		"another epoch":     {meanwhile: func(w *world) { w.epoch++ }, again: [2]bool{true, true}},
		"another position":  {meanwhile: func(w *world) { w.origin = "there" }, again: [2]bool{true, true}},
		"a damaged offset":  {meanwhile: func(w *world) { w.offset[keySaved] = strings.Replace(SavedIn(w.offset), "[[0,1]]", "[[0,9]]", 1) }, again: [2]bool{true, true}},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(0)
			w.exactlyOnce, w.settings["snapshot.checkpoint.rows"] = true, "100"
			tables := []*table{w.addTable(rows, Table{Order: 1}), w.addTable(rows, Table{Order: 1})}
			if c.before != nil {
				c.before(w)
			}
			if err := w.run(t.Context(), 1, 33); !errors.Is(err, errCrash) || len(w.events) <= rows || len(w.events) >= 2*rows {
				t.Fatalf("after %d rows: %v", len(w.events), err)
			}
			if c.meanwhile != nil {
				c.meanwhile(w)
			}
			if err := w.run(t.Context(), 2, never); err != nil {
				t.Fatal(err)
			}
			for i, tb := range tables {
				if rereads := w.checkFold(t, tb); rereads > 0 != c.again[i] {
					t.Errorf("%d rows of %s were read again", rereads, tb.name)
				}
			}
			report, why := w.meter.(tabular.SnapshotMeter).Snapshots(true, time.Now())[0], ""
			for _, tb := range report.Tables {
				why += tb.StartedAgain
			}
			if !strings.Contains(why, c.why) || (why == "") != (c.why == "") || report.Resumed == (c.again[0] && c.again[1]) {
				t.Errorf("the report is %+v", report)
			}
		})
	}
}
