package reload

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"github.com/spoorcdc/spoor/connect/tabular"
	"github.com/spoorcdc/spoor/offsets"
)

func TestTheOffsetHoldsThousandsOfTablesAndForgetsOldEnds(t *testing.T) {
	now := time.Now()
	q := queue{Paused: true, Entries: []*entry{
		{ID: "long ago", Table: "public.item", End: tabular.ReloadCompleted, Ended: now.Add(-time.Hour).Unix()},
		{ID: "all", Table: "public.first", End: tabular.ReloadFailed, Ended: now.Add(-time.Hour).Unix()},
		{ID: "all", Table: "public.second", Order: []string{"id"}, After: Cursor{"it's"}, Through: Cursor{"z"}, Strays: []Cursor{{"a"}}, strayBytes: 1},
	}}
	for _, more := range []int{0, 5000} {
		for i := range more {
			q.Entries = append(q.Entries, &entry{ID: "all", Table: fmt.Sprint("public.table_", i)})
		}
		text := q.encode(now)
		got, err := decodeQueue(text)
		if err != nil || !got.Paused || !reflect.DeepEqual(got.Entries, q.Entries[1:]) || len(text) > largestQueue/4 {
			t.Errorf("with %d more tables, %d bytes give %d entries and %v", more, len(text), len(got.Entries), err)
		}
	}
	if q.Entries = q.Entries[:2]; q.encode(now) != "" {
		t.Errorf("the offset keeps %s", q.encode(now))
	}
	for _, edited := range []string{"{", `{"tables":[null]}`, "no base64"} {
		if _, err := decodeQueue(edited); err == nil {
			t.Errorf("%q is taken", edited)
		}
	}
}

func TestDebeziumsSnapshotIsTakenOverUnlessItHasEnded(t *testing.T) {
	const first, second = `{"incremental_snapshot_collections_id":"public.a","incremental_snapshot_collections_additional_condition":"n > 1"}`, `{"incremental_snapshot_collections_id":"public.b"}`
	for _, c := range []struct{ tables, last, maximum, want string }{
		{first + "," + second, "aced01", "aced02", "public.a,public.b"},
		{first + "," + second, "aced02", "aced02", "public.b"},
		{first, "aced02", "aced02", ""},
		{first, "aced000570", "aced000570", "public.a"},
	} {
		entries := inherited(offsets.Offset{"incremental_snapshot_collections": "[" + c.tables + "]", "incremental_snapshot_primary_key": c.last, "incremental_snapshot_maximum_key": c.maximum})
		if namesOf(entries) != c.want || c.last == "aced01" && entries[0].Where != "n > 1" {
			t.Errorf("%v gives %s", c, namesOf(entries))
		}
	}
}

func TestLongKeysOfStraysDoNotSwellTheOffset(t *testing.T) {
	var n entry
	for range 100 {
		n.addStray(Cursor{strings.Repeat("k", 2<<10)})
	}
	if !n.Again || len(n.Strays) != 32 {
		t.Errorf("%d keys are kept, and again is %t; want 32, and the table read again", len(n.Strays), n.Again)
	}
}

func TestStraysThatWereReadMakeRoomForOthers(t *testing.T) {
	var n entry
	for i := range 100 {
		n.swapStrays(min(i, 1), []Cursor{{fmt.Sprint(i), strings.Repeat("k", 2<<10)}})
	}
	if n.Again || len(n.Strays) != 1 || n.Strays[0][0] != "99" {
		t.Errorf("%d keys are kept, and again is %t; want the last one alone", len(n.Strays), n.Again)
	}
}
