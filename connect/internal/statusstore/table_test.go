package statusstore

import (
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/spoorcdc/spoor/connect/internal/balance"
)

func TestWhichStatusStands(t *testing.T) {
	running := Status{State: Running, WorkerID: "new:8083", Generation: 5}
	for name, c := range map[string]struct {
		next   Status
		stands bool
	}{
		"a former owner's farewell":  {Status{State: Unassigned, WorkerID: "old:8083", Generation: 4}, false},
		"the owner's own farewell":   {Status{State: Unassigned, WorkerID: "new:8083", Generation: 5}, true},
		"a later owner's farewell":   {Status{State: Unassigned, WorkerID: "next:8083", Generation: 6}, true},
		"a status of a new group":    {Status{State: Running, WorkerID: "next:8083", Generation: 1}, true},
		"a failure, with its reason": {Status{State: Failed, Trace: "TaskError: x", WorkerID: "new:8083", Version: "1"}, true},
	} {
		table := newTable()
		for _, s := range []Status{running, c.next} {
			for _, key := range []string{"status-connector-a-1", "status-task-a-1-2"} {
				if err := table.apply(key, s.encode()); err != nil {
					t.Fatal(err)
				}
			}
		}
		want := running
		if c.stands {
			want = c.next
		}
		for _, task := range []int{balance.Itself, 2} {
			if got, shadowed := table.statuses["a-1"][task], table.shadowed[balance.Unit{Connector: "a-1", Task: task}]; got != want || shadowed == c.stands {
				t.Errorf("%s: got %v, want %v; to be written again: %v", name, got, want, shadowed)
			}
		}
	}
}

func TestTombstonesLeaveNothing(t *testing.T) {
	table := newTable()
	keys := []string{"status-connector-a:connector-b", "status-task-a:connector-b-0", topicKey("a:connector-b", "shop.item")}
	for _, key := range keys {
		if err := table.apply(key, []byte(`{"state":"RUNNING","trace":null,"worker_id":"w1:8083","generation":7}`)); err != nil {
			t.Fatal(err)
		}
	}
	if !table.topics["a:connector-b"]["shop.item"] {
		t.Errorf("topics are %v", table.topics)
	}
	for _, key := range keys {
		if err := table.apply(key, nil); err != nil {
			t.Fatal(err)
		}
	}
	if diff := cmp.Diff(newTable(), table, cmp.AllowUnexported(table)); diff != "" {
		t.Error(diff)
	}
}

func TestUnreadableRecordsAreErrors(t *testing.T) {
	for key, value := range map[string]string{
		"status-connector-a": `{"state":"ASLEEP"}`, "status-task-a": `{"state":"RUNNING"}`,
		"status-task-a-0": `{`, "status-topic-t": `{}`, "other-1": `{"state":"RUNNING"}`,
	} {
		if err := newTable().apply(key, []byte(value)); err == nil {
			t.Errorf("%s %s was taken", key, value)
		}
	}
}
