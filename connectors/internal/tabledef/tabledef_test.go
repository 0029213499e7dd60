package tabledef

import (
	"context"
	"fmt"
	"maps"
	"math"
	"runtime"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/offsets"
)

func drawTable(t *rapid.T, label string) *Table {
	table := &Table{}
	numbers := rapid.Permutation([]int64{1, 2, 3, 4, 5}).Draw(t, label+" numbers")
	for i, name := range rapid.SliceOfNDistinct(rapid.SampledFrom([]string{"a", "b", "c", "d", "e"}), 1, 5, rapid.ID).Draw(t, label) {
		c := Column{Number: numbers[i], Name: name, Type: rapid.SampledFrom([]string{"int", "text"}).Draw(t, "type"), Nullable: rapid.Bool().Draw(t, "nullable")}
		if rapid.IntRange(0, 4).Draw(t, "known") == 0 {
			c.Number = 0
		}
		if table.Columns = append(table.Columns, c); rapid.Bool().Draw(t, "in key") {
			table.Key = append(table.Key, name)
		}
	}
	return table
}

func TestTheChangesTurnBeforeIntoAfter(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		before, after := drawTable(t, "before"), drawTable(t, "after")
		changes := Diff(before, after)
		replica, key := map[string]Column{}, slices.Clone(before.Key)
		for _, c := range before.Columns {
			name := c.Name
			if i := slices.IndexFunc(changes, func(ch Change) bool { return ch.Previous == c.Name }); i >= 0 {
				name = changes[i].Column
			}
			if slices.Contains(changes, Change{Kind: DropColumn, Column: c.Name}) {
				name = "dropped"
			} else if _, taken := replica[name]; taken {
				t.Fatalf("two columns become %s: %v", name, changes)
			} else {
				replica[name] = c
			}
			if i := slices.Index(before.Key, c.Name); i >= 0 {
				key[i] = name
			}
		}
		for _, ch := range changes {
			_, exists := replica[ch.Column]
			switch {
			case ch.Kind == ChangeKey:
				key = after.Key
			case ch.Kind == AddColumn && exists, ch.Kind == ModifyColumn && !exists:
				t.Fatalf("%v cannot be applied", ch)
			case ch.Kind == AddColumn, ch.Kind == ModifyColumn:
				replica[ch.Column] = after.Columns[after.Index(ch.Column)]
			}
		}
		for _, c := range after.Columns {
			if got := replica[c.Name]; got.Type != c.Type || got.Nullable != c.Nullable {
				t.Fatalf("column %s is %v after %v", c.Name, got, changes)
			}
		}
		if len(replica) != len(after.Columns) || !slices.Equal(key, after.Key) {
			t.Fatalf("%v with key %v after %v", replica, key, changes)
		}
		if none := Diff(after, after); none != nil {
			t.Fatalf("a table differs from itself in %v", none)
		}
	})
}

// memoryState takes only so many entries, as if its task were then killed.
type memoryState struct {
	entries map[string][]byte
	room    int
}

func (s *memoryState) Read(context.Context) (map[string][]byte, error) { return s.entries, nil }
func (s *memoryState) Epoch() int64                                    { return 1 }
func (s *memoryState) Retention() time.Duration                        { return 0 }

func (s *memoryState) Write(_ context.Context, entries ...connect.StateEntry) error {
	for _, e := range entries {
		if s.room--; s.room < 0 {
			return context.Canceled
		} else if s.entries[e.Key] = e.Value; e.Value == nil {
			delete(s.entries, e.Key)
		}
	}
	return nil
}

func TestABookOpensAsItWasAtTheStoredOffset(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		state, stored := &memoryState{entries: map[string][]byte{}}, offsets.Offset(nil)
		var atStored map[int64]*Table
		for range 5 {
			b, err := OpenBook(state.entries, stored)
			if err != nil || b.IsBegun() != (stored != nil) {
				t.Fatalf("begun is %v at %v: %v", b.IsBegun(), stored, err)
			}
			now := map[int64]*Table{}
			for _, object := range b.Objects() {
				now[object] = b.Table(object)
			}
			if !maps.EqualFunc(now, atStored, Equal) {
				t.Fatalf("opened with %v, want %v", now, atStored)
			}
			if !b.IsBegun() {
				b.Begin(nil, 0)
			}
			state.room = rapid.IntRange(0, 20).Draw(t, "room")
			for range 6 {
				object := rapid.Int64Range(1, 3).Draw(t, "object")
				if delete(now, object); rapid.Bool().Draw(t, "lives") {
					now[object] = &Table{ID: Name{Name: fmt.Sprint(object, "v", rapid.IntRange(0, 99).Draw(t, "version"))}}
				}
				b.Put(object, now[object])
				batch, offset := new(connect.Batch), offsets.Offset{}
				if b.Secure(context.Background(), state, batch, offset) != nil {
					break
				}
				if rapid.Bool().Draw(t, "stored") {
					if stored, atStored = offset, maps.Clone(now); batch.Stored != nil {
						batch.Stored()
					}
				}
			}
		}
	})
}

func TestABookThatIsNeverOpenedAgainKeepsOnlyWhatCounts(t *testing.T) {
	state := &memoryState{entries: map[string][]byte{}, room: math.MaxInt}
	b, _ := OpenBook(nil, nil)
	b.Begin(nil, 0)
	store := func() {
		for time.Now().UnixMicro() < b.stamp { // which can run ahead of the clock
			runtime.Gosched()
		}
		batch := new(connect.Batch)
		if err := b.Secure(t.Context(), state, batch, offsets.Offset{}); err != nil {
			t.Fatal(err)
		} else if batch.Stored != nil {
			batch.Stored()
		}
	}
	for i := range int64(50) {
		b.Put(1, &Table{ID: Name{Name: fmt.Sprint("renamed_", i)}})
		b.Put(100+i, &Table{ID: Name{Name: "temporary"}})
		store()
		b.Put(100+i, nil)
		store()
	}
	store()
	if got, want := slices.Sorted(maps.Keys(state.entries)), []string{b.pages[seal].key(), b.pages[1].key()}; !slices.Equal(got, want) {
		t.Errorf("the state has %q, want %q", got, want)
	}
}

func TestANameIsGivenUpBeforeItIsTaken(t *testing.T) {
	named := func(name string) *Table { return &Table{ID: Name{Name: name}} }
	b, _ := OpenBook(nil, nil)
	b.Begin(map[int64]*Table{1: named("new"), 2: named("item"), 3: named("old")}, 0)
	var order []int64
	for _, u := range b.Order([]Update{{1, named("item")}, {2, named("old")}, {3, nil}, {4, named("new")}}) {
		order = append(order, u.Object)
	}
	if !slices.Equal(order, []int64{3, 2, 1, 4}) {
		t.Errorf("the order is %v", order)
	}
}
