package balance

import (
	"cmp"
	"maps"
	"slices"
)

// Itself is the Task of the unit that stands for a connector and none of its tasks.
const Itself = -1

// A Unit is what one worker owns: a connector, or one of its tasks.
type Unit struct {
	Connector string
	Task      int
}

func (u Unit) compare(other Unit) int {
	return cmp.Or(cmp.Compare(u.Connector, other.Connector), cmp.Compare(u.Task, other.Task))
}

// A Revision tells one set of a connector's tasks from another. Two sets may
// divide a source differently, so tasks of two revisions never run at once.
type Revision int64

const (
	// Idle is a task that has its owner, and may not run yet.
	Idle Revision = 0
	// whole is the revision of a connector itself, which has no other.
	whole Revision = 1
)

// A Share is some units, each with the revision that it runs or may run.
type Share map[Unit]Revision

// Units lists them in order.
func (s Share) Units() []Unit { return slices.SortedFunc(maps.Keys(s), Unit.compare) }

// A TaskSet is the tasks of one connector.
type TaskSet struct {
	Count    int
	Revision Revision
}

// Work is what there is to run, as one worker sees it.
type Work struct {
	// Position is how far the worker has read the config topic.
	Position   int64
	Connectors map[string]TaskSet
}

// revision returns the present revision of a unit, if it exists.
func (w Work) revision(u Unit) (Revision, bool) {
	tasks, ok := w.Connectors[u.Connector]
	if u.Task == Itself {
		return whole, ok
	}
	return tasks.Revision, u.Task < tasks.Count
}

// units lists the connectors and the tasks, in order.
func (w Work) units() (connectors, tasks []Unit) {
	for _, name := range slices.Sorted(maps.Keys(w.Connectors)) {
		connectors = append(connectors, Unit{name, Itself})
		for id := range w.Connectors[name].Count {
			tasks = append(tasks, Unit{name, id})
		}
	}
	return connectors, tasks
}
