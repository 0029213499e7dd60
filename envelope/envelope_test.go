package envelope

import (
	"bytes"
	"math"
	"runtime"
	"strconv"
	"testing"

	"pgregory.net/rapid"
)

func TestSchemasAreOneExactlyWhenTheyAreEqual(t *testing.T) {
	variants := func() []Schema {
		text := Required(TypeString)
		return []Schema{
			{Type: TypeString}, {Type: TypeBytes}, {Type: TypeString, Optional: true}, {Type: TypeString, Version: 1},
			{Type: TypeString, Name: "ab"}, {Type: TypeString, Name: "a", Doc: "b"}, {Type: TypeString, Doc: "ab"},
			{Type: TypeString, Default: String("")}, {Type: TypeString, Default: String("a")},
			{Type: TypeString, Params: []Param{{"a", "b"}}}, {Type: TypeString, Params: []Param{{"ab", ""}}},
			{Type: TypeMap, Key: text, Elem: text.AsOptional()}, {Type: TypeMap, Key: text.AsOptional(), Elem: text},
			{Type: TypeStruct, Fields: []Field{{"a", text}, {"b", text}}}, {Type: TypeStruct, Fields: []Field{{"b", text}, {"a", text}}},
			{Type: TypeArray, Elem: text, Default: List(nil)}, {Type: TypeArray, Elem: text, Default: List([]Value{{}})},
		}
	}
	for i, a := range variants() {
		for j, b := range variants() {
			if same := a.Intern() == b.Intern(); same != (i == j) {
				t.Errorf("%+v and %+v: same is %v", a, b, same)
			}
		}
	}
}

func TestAnInternedSchemaBorrowsNothing(t *testing.T) {
	text, params := []byte("abc"), []Param{{"p", "1"}}
	s := Schema{Type: TypeBytes, Default: Bytes(text), Params: params}.Intern()
	text[0], params[0].Value = 'x', "2"
	if p, _ := s.Param("p"); s.Default.Text() != "abc" || p != "1" {
		t.Errorf("the schema changed to %q and %q", s.Default.Text(), p)
	}
}

func TestUnusedSchemasAreForgotten(t *testing.T) {
	for i := range 1000 {
		Schema{Type: TypeStruct, Name: "gone" + strconv.Itoa(i)}.Intern()
	}
	for tries := 0; ; tries++ {
		runtime.GC()
		runtime.Gosched()
		interned.Lock()
		n := len(interned.byIdentity)
		interned.Unlock()
		if n < 500 {
			return
		}
		if tries == 1000 {
			t.Fatalf("%d schemas are still held", n)
		}
	}
}

func TestASlotTellsNullAbsentAndUnchangedApart(t *testing.T) {
	type marks struct{ null, absent, unchanged bool }
	for name, c := range map[string]struct {
		v    Value
		want marks
	}{
		"null":            {Value{}, marks{null: true}},
		"empty":           {Bytes(nil), marks{}},
		"absent":          {Absent(Value{}), marks{null: true, absent: true}},
		"absent, as zero": {Absent(Int(0)), marks{absent: true}},
		"unchanged":       {Unchanged(String("?")).Clone(), marks{unchanged: true}},
	} {
		if got := (marks{c.v.IsNull(), c.v.IsAbsent(), c.v.IsUnchanged()}); got != c.want {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
	}
	if nan := Float(math.NaN()); !nan.Equal(nan) || Int(1).Equal(Bool(true)) || !Absent(Int(1)).Equal(Int(1)) {
		t.Error("Equal must compare kinds and bits, and ignore marks")
	}
}

func TestAnArenaKeepsAllThatItHandsOutApart(t *testing.T) {
	sizes := rapid.OneOf(rapid.IntRange(0, 100), rapid.IntRange(0, 2*byteChunk))
	rapid.Check(t, func(t *rapid.T) {
		var a Arena
		for range 3 {
			var got, want [][]byte
			var lists [][]Value
			total := 0
			for i := range rapid.IntRange(0, 20).Draw(t, "requests") {
				content := bytes.Repeat([]byte{byte(i)}, sizes.Draw(t, "size"))
				if want, total = append(want, content), total+len(content); rapid.Bool().Draw(t, "copy") {
					got = append(got, a.Copy(content))
				} else {
					got = append(got, a.Keep(append(a.Reserve(sizes.Draw(t, "room")), content...)))
				}
				list := a.Values(sizes.Draw(t, "slots") / 32)
				for j := range list {
					if !list[j].IsNull() {
						t.Fatal("a new slot is not null")
					}
					list[j] = Int(int64(i))
				}
				lists, total = append(lists, list), total+len(list)*valueSize
			}
			for i := range got {
				if n := len(lists[i]); got[i] == nil || !bytes.Equal(got[i], want[i]) || n > 0 && (lists[i][0].Int() != int64(i) || lists[i][n-1].Int() != int64(i)) {
					t.Fatalf("request %d was overwritten", i)
				}
			}
			if a.Size() < total {
				t.Fatalf("the size is %d after %d bytes", a.Size(), total)
			}
			a.Reset()
		}
	})
}

func TestPlansFindEachShapeAndStayBounded(t *testing.T) {
	var plans Plans[int]
	var shapes []*Shape
	for i := range maxPlans + 3*planSlots {
		shapes = append(shapes, NewShape(Shape{}))
		if _, ok := plans.Get(shapes[i]); ok {
			t.Fatalf("new shape %d has a plan", i)
		}
		plans.Put(shapes[i], i)
	}
	for i := maxPlans; i < len(shapes); i++ {
		if plan, ok := plans.Get(shapes[i]); !ok || plan != i {
			t.Fatalf("shape %d has plan %d, %v", i, plan, ok)
		}
	}
	if len(plans.all) > maxPlans {
		t.Errorf("%d plans are held", len(plans.all))
	}
}

func TestAnArenaForOneConstantIsSmall(t *testing.T) {
	var a Arena
	a.Copy([]byte("2026-01-01T00:00:00Z"))
	a.Values(2)
	if held := cap(a.bytes.all[0]) + cap(a.values.all[0])*valueSize; held > 1<<10 || len(a.bytes.all)+len(a.values.all) > 2 {
		t.Errorf("it holds %d chunks, and %d bytes in the first two", len(a.bytes.all)+len(a.values.all), held)
	}
}
