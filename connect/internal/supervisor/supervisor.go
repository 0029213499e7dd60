// Package supervisor makes the cluster match the config topic.
//
// Every worker has a [Supervisor], which runs the connectors and tasks that the
// worker owns. Each of them has a goroutine of its own, so one that is slow to
// start or stop holds up no other, and no request but those about itself.
//
// The leader also has a [Steward], which does what only one may do: it stores
// the configurations of tasks, fences earlier ones, and clears up after workers
// that have gone.
package supervisor

import (
	"context"
	"errors"
	"sync"
	"time"

	"github.com/spoorcdc/spoor/connect/internal/balance"
	"github.com/spoorcdc/spoor/connect/internal/configstore"
)

// slowStop is how long a round waits for all that a worker is stopping. After that,
// what has stopped is handed over without the rest.
const slowStop = 500 * time.Millisecond

// A Group is a supervisor's way to the other workers.
type Group interface {
	// Confirm returns nil once the coordinator has said that the session goes on.
	Confirm(ctx context.Context) error
	// StoreTasks and Fence ask the leader for the [Steward]'s methods of those names.
	StoreTasks(ctx context.Context, connector string, revision int64, tasks []map[string]string) error
	Fence(ctx context.Context, connector string) error
	// Released hears that a unit has stopped. It must not block.
	Released()
}

// ErrNotOwned is a request about a connector or task that does not run here.
var ErrNotOwned = errors.New("this worker does not run it")

// A Supervisor runs what its worker is assigned.
type Supervisor struct {
	env   *Env
	group Group
	wg    sync.WaitGroup

	mu         sync.Mutex
	holder     balance.Holder
	generation int32
	// awaited is the position in the config topic at which the assignment can be
	// followed, or 0 once it is.
	awaited int64
	// session ends when what has run under a lost one may write no more.
	session    context.Context
	cut        context.CancelFunc
	closed     bool
	staleSince time.Time
	runners    map[string]map[int]*runner
}

// New returns a supervisor that has nothing assigned.
func New(env *Env, group Group) *Supervisor {
	s := &Supervisor{env: env, group: group, runners: map[string]map[int]*runner{}}
	s.session, s.cut = context.WithCancel(context.Background())
	return s
}

// Report is [balance.Holder.Report].
func (s *Supervisor) Report(serving bool) balance.Report {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.holder.Report(s.env.Configs.Work(), serving, time.Now())
}

// Stale reports whether the worker should ask for a round.
func (s *Supervisor) Stale(serving bool) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	stale, complete := s.holder.Stale(s.env.Configs.Work(), serving)
	if !stale || s.staleSince.IsZero() {
		s.staleSince = time.Now()
	}
	// A worker that is closed is about to leave, which tells the others all.
	return stale && (complete && !s.closed || time.Since(s.staleSince) > slowStop)
}

// Assign starts and stops units to match an assignment, and waits for neither.
func (s *Supervisor) Assign(generation int32, a balance.Assignment) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.holder.Assign(generation, a, time.Now())
	s.generation, s.awaited, s.staleSince = generation, a.Position, time.Time{}
	if s.closed {
		s.holder.Lose()
	}
	for u := range s.holder.Granted() {
		if s.runners[u.Connector] == nil {
			s.runners[u.Connector] = map[int]*runner{}
		}
		if s.runners[u.Connector][u.Task] == nil {
			r := newRunner(s, u)
			s.runners[u.Connector][u.Task] = r
			s.wg.Go(r.run)
		}
	}
	s.wakeAll()
}

// Lose stops all units. What has not stopped by cut loses its connections to Kafka.
func (s *Supervisor) Lose(cut time.Time) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if left := time.Until(cut); left > 0 {
		time.AfterFunc(left, s.cut)
	} else {
		s.cut()
	}
	s.session, s.cut = context.WithCancel(context.Background())
	s.holder.Lose()
	s.wakeAll()
}

// Close stops all units in good order, and waits for them.
func (s *Supervisor) Close() {
	s.mu.Lock()
	s.closed, s.staleSince = true, time.Time{}
	s.holder.Lose()
	s.wakeAll()
	s.mu.Unlock()
	s.wg.Wait()
}

// Notify says that a connector or a status of it has changed. With no name, it
// says that more of the config topic has been read.
func (s *Supervisor) Notify(name string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if name == "" && s.awaited > 0 && s.env.Configs.Work().Position >= s.awaited {
		s.awaited = 0
		s.wakeAll()
	}
	for _, r := range s.runners[name] {
		r.notify()
	}
}

func (s *Supervisor) wakeAll() {
	for _, runners := range s.runners {
		for _, r := range runners {
			r.notify()
		}
	}
}

// RestartAsAsked restarts this worker's part of what a request names. It does
// not block.
func (s *Supervisor) RestartAsAsked(name string, request configstore.Restart) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range s.runners[name] {
		r.restarts = append(r.restarts, restart{request, make(chan error, 1)})
		r.notify()
	}
}

// Restart stops a task and starts it again. For a connector it checks the
// configuration again, and leaves the tasks as they are unless that makes others.
func (s *Supervisor) Restart(ctx context.Context, u balance.Unit) error {
	done := make(chan error, 1)
	s.mu.Lock()
	if r := s.runners[u.Connector][u.Task]; r != nil {
		r.restarts = append(r.restarts, restart{configstore.Restart{IncludeTasks: true}, done})
		r.notify()
	} else {
		done <- ErrNotOwned
	}
	s.mu.Unlock()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Owns reports whether a unit is this worker's, or has yet to stop here.
func (s *Supervisor) Owns(u balance.Unit) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.holder.Owns(u)
}

// Assigned lists the units that are this worker's.
func (s *Supervisor) Assigned() []balance.Unit {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.holder.Granted().Units()
}
