package configstore

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/spoorcdc/spoor/connect/internal/topiclog"
)

type config = map[string]string

// fold applies lines of a key and a value; a key alone is a tombstone.
func fold(t *testing.T, script string) *State {
	t.Helper()
	s := newState()
	for offset, line := range strings.Split(strings.TrimSpace(script), "\n") {
		key, text, hasValue := strings.Cut(strings.TrimSpace(line), " ")
		var value []byte
		if hasValue {
			value = []byte(text)
		}
		if _, err := s.apply(int64(offset), key, value); err != nil {
			t.Fatal(err)
		}
	}
	return s
}

func TestFold(t *testing.T) {
	v1, v2, task := config{"v": "1"}, config{"v": "2"}, config{"t": "0"}
	for _, c := range []struct {
		name, script string
		want         Connector
	}{
		{"tasks wait for their commit", `
			connector-a-1 {"properties":{"v":"1"}}
			task-a-1-0 {"properties":{"t":"0"}}`,
			Connector{Config: v1, Target: Started}},
		{"a commit takes only as many tasks as it counts", `
			connector-a-1 {"properties":{"v":"1"}}
			task-a-1-1 {"properties":{"t":"1"}}
			task-a-1-0 {"properties":{"t":"0"}}
			commit-a-1 {"tasks":1}
			connector-a-1 {"properties":{"v":"2"}}`,
			Connector{Config: v2, Target: Started, Tasks: []config{task}, Applied: v1, Revision: 4, FencingDue: true}},
		{"a commit with a gap leaves no tasks", `
			connector-a-1 {"properties":{"v":"1"}}
			task-a-1-1 {"properties":{"t":"1"}}
			commit-a-1 {"tasks":2}`,
			Connector{Config: v1, Target: Started, FencingDue: true}},
		{"a commit before its connector is dropped", `
			task-a-1-0 {"properties":{"t":"0"}}
			commit-a-1 {"tasks":1}
			connector-a-1 {"properties":{"v":"1"}}`,
			Connector{Config: v1, Target: Started, Created: 2, Revision: 2}},
		{"a target may come first, and its second version wins", `
			target-state-a-1 {"state":"PAUSED","state.v2":"STOPPED"}
			connector-a-1 {"properties":{"v":"1"}}`,
			Connector{Config: v1, Target: Stopped, Created: 1, Revision: 1}},
		{"a target from before Kafka 3.5", `
			connector-a-1 {"properties":{"v":"1"}}
			target-state-a-1 {"state":"PAUSED"}
			session-key {"key":"a2V5","algorithm":"HmacSHA256","creation-timestamp":1}`,
			Connector{Config: v1, Target: Paused}},
		{"a round of fencing settles the commits before it", `
			connector-a-1 {"properties":{"v":"1"}}
			task-a-1-0 {"properties":{"t":"0"}}
			commit-a-1 {"tasks":1}
			tasks-fencing-a-1 {"task-count":1}`,
			Connector{Config: v1, Target: Started, Tasks: []config{task}, Applied: v1, Writers: 1}},
		{"the writers of a deleted connector are still to be fenced", `
			connector-a-1 {"properties":{"v":"1"}}
			tasks-fencing-a-1 {"task-count":2}
			connector-a-1
			connector-a-1 {"properties":{"v":"2"}}`,
			Connector{Config: v2, Target: Started, Created: 3, Revision: 3, Writers: 2}},
		{"nothing outlives a deletion", `
			connector-a-1 {"properties":{"v":"1"}}
			task-a-1-0 {"properties":{"t":"0"}}
			commit-a-1 {"tasks":1}
			target-state-a-1 {"state":"PAUSED"}
			connector-a-1
			connector-a-1 {"properties":{"v":"2"}}`,
			Connector{Config: v2, Target: Started, Created: 5, Revision: 5}},
	} {
		t.Run(c.name, func(t *testing.T) {
			got, _ := fold(t, c.script).Connector("a-1")
			c.want.Name = "a-1"
			if diff := cmp.Diff(c.want, got, cmpopts.IgnoreFields(got, "Committed", "Position")); diff != "" {
				t.Error(diff)
			}
		})
	}
}

func TestUnreadableRecordsChangeNothing(t *testing.T) {
	s := fold(t, `connector-a {"properties":{"v":"1"}}`)
	before, _ := s.Connector("a")
	for key, value := range map[string]string{
		"connector-a": `{"properties":{"password":["hunter2"]}}`, "target-state-a": `{"state":"ASLEEP"}`,
		"task-a": `{"properties":{}}`, "commit-a": `{`, "restart-connector-a": `7`, "other": `{}`,
	} {
		event, err := s.apply(1, key, []byte(value))
		if err == nil || event != (Event{}) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%s gave %v, %v", key, event, err)
		}
	}
	if after, _ := s.Connector("a"); !cmp.Equal(before, after, cmpopts.IgnoreFields(after, "Position")) {
		t.Errorf("the connector became %v", after)
	}
}

func TestHasTasks(t *testing.T) {
	now := config{"v": "2"}
	javas := []config{{"v": "2", "task.class": "T", "task.id": "0"}}
	ours := []config{{"v": "2", "task.class": "T"}}
	for name, c := range map[string]struct {
		stored Connector
		want   bool
	}{
		"Java's, with further keys":  {Connector{Committed: 3, Config: now, Applied: now, Tasks: javas}, true},
		"of an older configuration":  {Connector{Committed: 3, Config: now, Applied: config{"v": "2", "removed": "x"}, Tasks: javas}, false},
		"with another value":         {Connector{Committed: 3, Config: now, Applied: now, Tasks: []config{{"v": "2", "task.class": "U"}}}, false},
		"that compaction would hide": {Connector{Committed: 3, Revision: 3, Config: now, Applied: now, Tasks: ours}, false},
		"none":                       {Connector{Committed: 3, Config: now, Applied: now}, false},
	} {
		if got := c.stored.HasTasks(ours); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}

func TestRecordsAreConnects(t *testing.T) {
	records := append(TaskRecords("inv", []config{{"name": "inv"}}),
		ConfigRecord("inv", config{"name": "inv"}), TargetRecord("inv", Stopped), TargetRecord("inv", Started),
		RestartRecord("inv", Restart{IncludeTasks: true}), FencingRecord("inv", 1), LoggerRecord("io.debezium", "DEBUG"))
	line := func(r topiclog.Record) string { return string(r.Key) + " " + string(r.Value) + "\n" }
	got := "\n"
	for _, r := range append(records, DeleteRecords("inv")...) {
		got += line(r)
	}
	want := `
task-inv-0 {"properties":{"name":"inv"}}
commit-inv {"tasks":1}
connector-inv {"properties":{"name":"inv"}}
target-state-inv {"state":"PAUSED","state.v2":"STOPPED"}
target-state-inv {"state":"STARTED","state.v2":"STARTED"}
restart-connector-inv {"include-tasks":true,"only-failed":false}
tasks-fencing-inv {"task-count":1}
logger-cluster-io.debezium {"level":"DEBUG"}
` + "connector-inv \ntarget-state-inv \n"
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}
