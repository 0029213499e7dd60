package supervisor

import (
	"maps"
	"slices"

	"github.com/spoorcdc/spoor/connect/internal/configstore"
	"github.com/spoorcdc/spoor/connect/internal/statusstore"
)

// A plan says what to do about one connector's tasks. Stops come first.
type plan struct {
	stop []int
	// start holds the configuration of each task to start.
	start map[int]map[string]string
}

// planTasks compares the tasks that are up, given by their configurations, with
// those that are stored. A task that has failed counts as up, so it stays
// failed until it is restarted or its configuration changes.
func planTasks(c configstore.Connector, up map[int]map[string]string) plan {
	p := plan{start: map[int]map[string]string{}}
	for id, own := range storedTasks(c) {
		// As in Connect, converters and transforms come from the connector.
		p.start[id] = map[string]string{}
		maps.Copy(p.start[id], c.Applied)
		maps.Copy(p.start[id], own)
	}
	for _, id := range slices.Sorted(maps.Keys(up)) {
		if wanted, ok := p.start[id]; ok && maps.Equal(wanted, up[id]) {
			delete(p.start, id)
		} else {
			p.stop = append(p.stop, id)
		}
	}
	return p
}

func storedTasks(c configstore.Connector) []map[string]string {
	if c.Target == configstore.Stopped {
		return nil
	}
	return c.Tasks
}

// needsTasks reports whether new task configurations are to be stored. As in
// Connect, a paused connector keeps those that it has until it is resumed.
func needsTasks(c configstore.Connector, made []map[string]string) bool {
	return c.Target == configstore.Started && !c.HasTasks(made)
}

func stateFor(target configstore.Target) statusstore.State {
	switch target {
	case configstore.Paused:
		return statusstore.Paused
	case configstore.Stopped:
		return statusstore.Stopped
	}
	return statusstore.Running
}

// Restarts reports which of a connector and its tasks a request applies to.
func Restarts(request configstore.Restart, connector statusstore.Status, tasks map[int]statusstore.Status) (itself bool, ids []int) {
	applies := func(s statusstore.Status) bool { return !request.OnlyFailed || s.State == statusstore.Failed }
	for _, id := range slices.Sorted(maps.Keys(tasks)) {
		if request.IncludeTasks && applies(tasks[id]) {
			ids = append(ids, id)
		}
	}
	return applies(connector), ids
}
