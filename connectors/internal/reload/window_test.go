package reload

import (
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/envelope"
)

// planOf plans a table of text columns, whose first is the key.
func planOf(t *testing.T, names ...string) *capture.Table {
	t.Helper()
	cfg, problems := capture.Settings.Parse(map[string]string{"topic.prefix": "shop"})
	rules, more := capture.NewRules(cfg, "test", slog.New(slog.DiscardHandler))
	if err := connect.Failure(append(problems, more...)); err != nil {
		t.Fatal(err)
	}
	id := capture.TableID{Schema: "public", Name: "doc"}
	var columns []capture.Column
	for _, name := range names {
		columns = append(columns, capture.Column{Name: name, Schema: capture.Text})
	}
	selection, err := rules.Select(id, names, []int{0})
	if err != nil {
		t.Fatal(err)
	}
	table, err := rules.Plan(id, columns, selection, capture.SourceSchema("test"))
	if err != nil {
		t.Fatal(err)
	}
	return table
}

func texts(values ...string) (row []envelope.Value) {
	for _, text := range values {
		if row = append(row, envelope.String(text)); text == "" {
			row[len(row)-1] = envelope.Unchanged(envelope.String("?"))
		}
	}
	return row
}

// The read happens anywhere among the changes that a window sees. An update leaves out the
// values that it does not set, and has an old row only if it changes the key.
func TestAWindowGivesEachRowAsItIsAtItsEnd(t *testing.T) {
	plan := planOf(t, "id", "a", "b")
	keys := rapid.SampledFrom([]string{"1", "2", "3"})
	rapid.Check(t, func(t *rapid.T) {
		table, w := map[string][2]string{"1": {"a1", "b1"}, "2": {"a2", "b2"}}, newWindow(plan, rowNamer{})
		steps := rapid.IntRange(0, 12).Draw(t, "steps")
		readAt := rapid.IntRange(0, steps).Draw(t, "read")
		sealAt := rapid.IntRange(readAt, steps).Draw(t, "seal")
		var read []Row
		lacking := map[string]bool{} // the keys that a row has moved to
		for step := 0; ; step++ {
			for _, key := range slices.Sorted(maps.Keys(table)) {
				if step == readAt {
					read = append(read, Row{Table: plan, Values: texts(key, table[key][0], table[key][1])})
				}
			}
			if step == sealAt {
				(&Engine{}).seal(w, read)
			}
			if step == steps {
				break
			}
			key, to, fresh := keys.Draw(t, "key"), keys.Draw(t, "to"), fmt.Sprint("v", step)
			row, exists := table[key]
			_, taken := table[to]
			var set [2]string
			if column := rapid.IntRange(0, 3).Draw(t, "column"); !exists {
				table[key], lacking[key] = [2]string{fresh, fresh}, false
				w.see(plan, nil, texts(key, fresh, fresh))
				continue
			} else if column == 3 {
				delete(table, key)
				w.see(plan, texts(key, "-", "-"), nil)
				continue
			} else if column < 2 {
				row[column], set[column] = fresh, fresh
			}
			if delete(table, key); taken {
				table[key] = row
				w.see(plan, nil, texts(key, set[0], set[1]))
			} else {
				table[to], lacking[to] = row, true
				w.see(plan, texts(key, "-", "-"), texts(to, set[0], set[1]))
			}
		}
		for _, r := range read {
			key := r.Values[0].Text()
			got, known := w.current(r)
			switch want, exists := table[key]; {
			case !known && !lacking[key]:
				t.Fatalf("row %s is not known, though no row has moved there", key)
			case known && exists != (got.Values != nil):
				t.Fatalf("row %s is %v, and exists: %t", key, got.Values, exists)
			case known && exists && !envelope.List(got.Values).Equal(envelope.List(texts(key, want[0], want[1]))):
				t.Fatalf("row %s has %s and %s, want %v", key, got.Values[1].Text(), got.Values[2].Text(), want)
			}
		}
	})
}

func TestAWindowMixesNoDefinitions(t *testing.T) {
	plan := planOf(t, "id", "a", "b")
	w := newWindow(plan, rowNamer{})
	w.see(planOf(t, "id", "b", "c"), nil, texts("1", "", "new"))
	if row, known := w.current(Row{Table: plan, Values: texts("1", "a", "b")}); known {
		t.Errorf("column b has taken the value %s", row.Values[1].Text())
	}
	if w.see(planOf(t, "code", "a", "b"), nil, texts("1", "a", "b")); !w.spoilt {
		t.Error("a change with another key is taken")
	}
}

func TestAWindowIsBoundedInBytes(t *testing.T) {
	plan, large := planOf(t, "id", "a"), strings.Repeat("x", changeBudget/8)
	for _, sealed := range []bool{false, true} {
		w := newWindow(plan, rowNamer{})
		if sealed {
			w.seal(map[string]bool{keyOf(plan, texts("1", "a")): true})
		}
		for i := range 20 {
			w.see(plan, nil, texts("1", large))
			w.see(plan, nil, texts(fmt.Sprint(i), large))
		}
		if w.spoilt == sealed {
			t.Errorf("sealed: %t, spoilt: %t", sealed, w.spoilt)
		}
	}
}

func TestRowsThatShareAKeyAreToldApart(t *testing.T) {
	plan := planOf(t, "customer", "id", "note")
	for _, unique := range []bool{false, true} {
		w := newWindow(plan, (&Layout{Events: plan, OwnKey: []int{1}, Unique: unique}).namer())
		var read []Row
		for _, id := range []string{"1", "2", "3", "4"} {
			read = append(read, Row{Table: plan, Values: texts("ada", id, "note "+id)})
		}
		w.see(plan, nil, texts("ada", "2", ""))
		(&Engine{}).seal(w, read)
		w.see(plan, nil, texts("ada", "4", "new"))
		w.see(plan, texts("ada", "3", "note 3"), nil)
		var got []string
		for _, r := range read {
			if row, known := w.current(r); known && row.Values != nil {
				got = append(got, row.Values[1].Text()+": "+row.Values[2].Text())
			}
		}
		if want := []string{"1: note 1", "2: note 2", "4: new"}; !slices.Equal(got, want) {
			t.Errorf("unique: %t: got %q, want %q", unique, got, want)
		}
		if w.see(planOf(t, "customer", "note"), nil, texts("ada", "new")); !w.unlike {
			t.Error("a change that lacks the table's own key is taken")
		}
	}
}
