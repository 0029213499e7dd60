package supervisor

import (
	"github.com/spoorcdc/spoor/connect/internal/balance"
	"github.com/spoorcdc/spoor/connect/internal/configstore"
	"github.com/spoorcdc/spoor/connect/internal/membership"
	"github.com/spoorcdc/spoor/connect/internal/statusstore"
)

// A layout is the leader's assignment, arranged for questions about one connector.
type layout struct {
	*membership.Assignment
	owners map[balance.Unit]string
	// units has all that some member owns or still runs, with its oldest revision.
	units    map[string]map[int]balance.Revision
	replaced chan struct{}
}

func newLayout(a *membership.Assignment) *layout {
	l := &layout{Assignment: a, owners: map[balance.Unit]string{}, units: map[string]map[int]balance.Revision{}, replaced: make(chan struct{})}
	add := func(share balance.Share) {
		for u, revision := range share {
			if l.units[u.Connector] == nil {
				l.units[u.Connector] = map[int]balance.Revision{}
			}
			l.units[u.Connector][u.Task] = revision
		}
	}
	for member, share := range a.Owners {
		add(share)
		for u := range share {
			l.owners[u] = member
		}
	}
	add(a.Running)
	return l
}

func (l *layout) has(u balance.Unit) bool {
	_, ok := l.units[u.Connector][u.Task]
	return ok
}

func (l *layout) hasTasks(name string) bool {
	n := len(l.units[name])
	return n > 1 || n == 1 && !l.has(balance.Unit{Connector: name, Task: balance.Itself})
}

// chores is what the leader has to do about one connector.
type chores struct {
	// record a round of fencing, after which new tasks may start.
	record bool
	// bury a deleted connector.
	bury bool
	// orphans are statuses that no worker is left to correct.
	orphans map[balance.Unit]statusstore.Status
}

func (c chores) any() bool { return c.record || c.bury || len(c.orphans) > 0 }

// chores takes a deleted connector with its last Config, if that is known.
func (l *layout) chores(c configstore.Connector, exists bool, env *Env) (todo chores) {
	if c.Position < l.Position {
		return todo
	}
	tasks := c.TaskSet()
	statuses := env.Statuses.All(c.Name)
	if !exists && len(l.units[c.Name]) > 0 {
		return todo
	}
	for id, status := range statuses {
		u := balance.Unit{Connector: c.Name, Task: id}
		if !l.has(u) && (!exists || id >= tasks.Count || status.State != statusstore.Unassigned) {
			if todo.orphans == nil {
				todo.orphans = map[balance.Unit]statusstore.Status{}
			}
			todo.orphans[u] = status
		}
	}
	todo.bury = !exists && (c.Config != nil || len(statuses) > 0 || len(env.Statuses.Topics(c.Name)) > 0)
	// Earlier tasks get to stop in good order first.
	todo.record = exists && env.isFencingDue(c)
	for id, revision := range l.units[c.Name] {
		if id != balance.Itself && revision != balance.Idle && revision != tasks.Revision {
			todo.record = false
		}
	}
	return todo
}

// toFence lists the tasks that may have left a transaction open.
func (c chores) toFence(connector configstore.Connector) (ids []int) {
	for id := range connector.Writers {
		if _, orphan := c.orphans[balance.Unit{Connector: connector.Name, Task: id}]; c.record || c.bury || orphan {
			ids = append(ids, id)
		}
	}
	return ids
}
