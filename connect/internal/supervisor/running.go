package supervisor

import (
	"errors"
	"fmt"

	"github.com/spoorcdc/spoor/connect/internal/balance"
	"github.com/spoorcdc/spoor/connect/tabular"
)

// The reasons, beside [ErrNotOwned] and [tabular.ErrNotStreaming], why a task is not
// [Running].
var (
	ErrFailed   = errors.New("the task has failed; see its status")
	ErrNoTables = errors.New("the connector's source has no tables")
)

// Running is one attempt of a task that this worker owns.
type Running struct {
	// Config is the task's, with its secrets unresolved.
	Config map[string]string
	// Sources has one item for each database.
	Sources []tabular.Tables
	// Paused is set while the connector is, so that nothing can be published.
	Paused bool
	// Redact takes the task's secrets out of a message.
	Redact func(string) string
}

// taskOf returns nil for a task that this worker owns, and that is not up.
func (s *Supervisor) taskOf(u balance.Unit) (*task, error) {
	s.mu.Lock()
	r := s.runners[u.Connector][u.Task]
	s.mu.Unlock()
	if r == nil {
		return nil, ErrNotOwned
	}
	return r.task.Load(), nil
}

// Running returns the attempt that a task is in.
func (s *Supervisor) Running(u balance.Unit) (*Running, error) {
	t, err := s.taskOf(u)
	if err != nil {
		return nil, err
	}
	if t == nil {
		return nil, tabular.ErrNotStreaming
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	running, inAttempt := &Running{Config: t.config, Paused: t.paused, Redact: t.scope.Redact}, false
	if t.pipe != nil {
		running.Sources, inAttempt = t.pipe.Tables()
	}
	switch {
	case t.failure != "":
		return nil, ErrFailed
	case !inAttempt && t.paused:
		return nil, fmt.Errorf("%w, since the connector is paused", tabular.ErrNotStreaming)
	case !inAttempt:
		return nil, tabular.ErrNotStreaming
	case len(running.Sources) == 0:
		return nil, ErrNoTables
	}
	return running, nil
}
