package configstore

import (
	"maps"
	"slices"

	"github.com/spoorcdc/spoor/connect/internal/balance"
)

// A Target is the state that users want a connector to be in.
type Target string

// The targets.
const (
	Started Target = "STARTED"
	Paused  Target = "PAUSED"
	Stopped Target = "STOPPED"
)

// A Connector is what the topic says of one connector. Its maps and slices
// never change.
type Connector struct {
	Name   string
	Config map[string]string
	Target Target
	// Tasks is the last committed set, or empty if that lacks a task.
	Tasks []map[string]string
	// Applied is what Config was when Tasks was committed.
	Applied map[string]string
	// Created and Revision are the offsets of the first and the last record of
	// Config. Created tells a connector from a deleted one of its name.
	Created, Revision int64
	// Committed tells Tasks from every other set of them. Position is how far the
	// topic had been read.
	Committed balance.Revision
	Position  int64
	// Writers is how many tasks the last round of fencing let write, and
	// FencingDue is set if tasks have been committed since.
	Writers    int
	FencingDue bool
}

// HasTasks reports whether the stored tasks can stand for the given ones,
// made from Config. Java's may have further keys; they are kept, so that a
// takeover rewrites nothing. Tasks from before the last record of Config cannot:
// after compaction, a worker that starts would not see them.
func (c Connector) HasTasks(tasks []map[string]string) bool {
	return int64(c.Committed) > c.Revision && maps.Equal(c.Applied, c.Config) && slices.EqualFunc(c.Tasks, tasks, func(stored, wanted map[string]string) bool {
		for key, value := range wanted {
			if have, ok := stored[key]; !ok || have != value {
				return false
			}
		}
		return true
	})
}

// TaskSet describes the tasks that are to run.
func (c Connector) TaskSet() balance.TaskSet {
	if c.Target == Stopped {
		return balance.TaskSet{}
	}
	return balance.TaskSet{Count: len(c.Tasks), Revision: c.Committed}
}
