package statusstore

import (
	"testing"

	"github.com/google/go-cmp/cmp"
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
			for _, key := range []string{connectorKey("a-1"), taskKey("a-1", 2)} {
				if err := table.apply(key, s.encode()); err != nil {
					t.Fatal(err)
				}
			}
		}
		want := running
		if c.stands {
			want = c.next
		}
		if table.connectors["a-1"] != want || table.tasks["a-1"][2] != want {
			t.Errorf("%s: got %v and %v, want %v", name, table.connectors, table.tasks, want)
		}
	}
}

func TestTombstonesLeaveNothing(t *testing.T) {
	table := newTable()
	keys := []string{connectorKey("a:connector-b"), taskKey("a:connector-b", 0), topicKey("a:connector-b", "shop.item")}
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
