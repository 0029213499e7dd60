package supervisor

import (
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/spoorcdc/spoor/connect/internal/configstore"
	"github.com/spoorcdc/spoor/connect/internal/statusstore"
)

func TestPlanTasks(t *testing.T) {
	type tasks = map[int]map[string]string
	first, second := map[string]string{"v": "1", "part": "a"}, map[string]string{"v": "1", "part": "b"}
	for name, c := range map[string]struct {
		target configstore.Target
		up     tasks
		want   plan
	}{
		"none is up":       {configstore.Started, nil, plan{start: tasks{0: first, 1: second}}},
		"all are up":       {configstore.Started, tasks{0: first, 1: second}, plan{}},
		"a pause keeps":    {configstore.Paused, tasks{0: first}, plan{start: tasks{1: second}}},
		"a stop ends all":  {configstore.Stopped, tasks{0: first, 1: second}, plan{stop: []int{0, 1}}},
		"one has changed":  {configstore.Started, tasks{0: first, 1: first}, plan{stop: []int{1}, start: tasks{1: second}}},
		"one is left over": {configstore.Started, tasks{0: first, 1: second, 2: first}, plan{stop: []int{2}}},
	} {
		// Config has moved on, which must not reach the tasks before their commit.
		stored := configstore.Connector{
			Target: c.target, Config: map[string]string{"v": "2"}, Applied: map[string]string{"v": "1", "part": "all"},
			Tasks: []map[string]string{{"part": "a"}, {"part": "b"}},
		}
		if diff := cmp.Diff(c.want, planTasks(stored, c.up), cmp.AllowUnexported(plan{}), cmpopts.EquateEmpty()); diff != "" {
			t.Errorf("%s: %s", name, diff)
		}
	}
}

func TestRestarts(t *testing.T) {
	running, failed := statusstore.Status{State: statusstore.Running}, statusstore.Status{State: statusstore.Failed}
	for _, c := range []struct {
		request   configstore.Restart
		connector statusstore.Status
		itself    bool
		ids       []int
	}{
		{configstore.Restart{IncludeTasks: true}, running, true, []int{0, 1}},
		{configstore.Restart{IncludeTasks: true, OnlyFailed: true}, running, false, []int{1}},
		{configstore.Restart{OnlyFailed: true}, running, false, nil},
		{configstore.Restart{OnlyFailed: true}, failed, true, nil},
	} {
		itself, ids := Restarts(c.request, c.connector, map[int]statusstore.Status{0: running, 1: failed})
		if itself != c.itself || !slices.Equal(ids, c.ids) {
			t.Errorf("%+v on a %s connector: got %v, %v", c.request, c.connector.State, itself, ids)
		}
	}
}
