package supervisor

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/spoorcdc/spoor/connect/internal/balance"
	"github.com/spoorcdc/spoor/connect/internal/configstore"
	"github.com/spoorcdc/spoor/connect/internal/membership"
	"github.com/spoorcdc/spoor/connect/internal/statusstore"
	"github.com/spoorcdc/spoor/connect/internal/topiclog"
)

// A Steward does the leader's work on connectors, for one term.
type Steward struct {
	env   *Env
	leads func(context.Context) error
	log   *slog.Logger
	wake  chan struct{}

	mu     sync.Mutex
	layout *layout
	books  map[string]*book
}

// A book is what the steward keeps on one connector.
type book struct {
	// turn holds a token while someone acts on the connector.
	turn chan struct{}

	// Guarded by Steward.mu.
	users int
	// config is the last that the connector had, and tells how to reach its brokers.
	// It is nil once a deleted connector is cleared away.
	config  map[string]string
	tending bool
	failed  time.Time
}

// NewSteward returns a steward that has yet to run. leads returns nil once the
// group has confirmed the lead.
func NewSteward(env *Env, a *membership.Assignment, leads func(context.Context) error) *Steward {
	return &Steward{env: env, layout: newLayout(a), leads: leads, log: env.Loggers.Logger("spoor.worker"), wake: make(chan struct{}, 1), books: map[string]*book{}}
}

// Assign tells the steward who has what now.
func (s *Steward) Assign(a *membership.Assignment) {
	l := newLayout(a)
	s.mu.Lock()
	close(s.layout.replaced)
	s.layout = l
	s.mu.Unlock()
	s.Notify()
}

// Notify says that the config topic has changed. It does not block.
func (s *Steward) Notify() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// Run looks for chores until ctx is done, and does each connector's apart.
func (s *Steward) Run(ctx context.Context) {
	var chores sync.WaitGroup
	defer chores.Wait()
	recheck := time.NewTicker(retryPause)
	defer recheck.Stop()
	for {
		s.mu.Lock()
		names := slices.Concat(s.env.Configs.Names(), s.env.Statuses.Names(), slices.Collect(maps.Keys(s.books)))
		s.mu.Unlock()
		slices.Sort(names)
		for _, name := range slices.Compact(names) {
			if s.beginTending(name) {
				chores.Go(func() { s.tendOrWarn(ctx, name) })
			}
		}
		select {
		case <-s.wake:
		case <-recheck.C:
		case <-ctx.Done():
			return
		}
	}
}

// open needs mu.
func (s *Steward) open(name string) *book {
	if s.books[name] == nil {
		s.books[name] = &book{turn: make(chan struct{}, 1)}
	}
	return s.books[name]
}

// look needs mu.
func (s *Steward) look(name string) (configstore.Connector, chores) {
	b := s.open(name)
	c, exists := s.env.Configs.Connector(name)
	if exists {
		b.config = c.Config
	}
	c.Config = b.config
	return c, s.layout.chores(c, exists, s.env)
}

func (s *Steward) beginTending(name string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, todo := s.look(name)
	b := s.books[name]
	if !todo.any() && b.config == nil && b.users == 0 && !b.tending {
		delete(s.books, name)
	}
	begin := todo.any() && !b.tending && time.Since(b.failed) > retryPause
	b.tending = b.tending || begin
	return begin
}

func (s *Steward) tendOrWarn(ctx context.Context, name string) {
	err := s.Exclusively(ctx, name, func() error { return s.tend(ctx, name) })
	s.mu.Lock()
	defer s.mu.Unlock()
	b := s.books[name]
	if b.tending = false; err == nil {
		s.Notify() // more may have come up meanwhile
		return
	}
	if ctx.Err() == nil && !errors.Is(err, errRebalancing) {
		b.failed = time.Now()
		s.log.Warn("Cannot fence the connector's earlier tasks; trying again", "connector", name, "error", err)
	}
}

// Exclusively calls f while nothing else is done to a connector through the steward.
func (s *Steward) Exclusively(ctx context.Context, name string, f func() error) error {
	s.mu.Lock()
	b := s.open(name)
	b.users++
	s.mu.Unlock()
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		b.users--
	}()
	select {
	case b.turn <- struct{}{}:
		defer func() { <-b.turn }()
		return f()
	case <-ctx.Done():
		return ctx.Err()
	}
}

var errRebalancing = errors.New("the group is rebalancing")

// tend does a connector's chores. It needs the turn.
func (s *Steward) tend(ctx context.Context, name string) error {
	s.mu.Lock()
	l := s.layout
	c, todo := s.look(name)
	s.mu.Unlock()
	// A later round may have given the orphans an owner, who must not be fenced.
	if len(todo.orphans) > 0 && !l.IsLatest(ctx) {
		return errRebalancing
	}
	if err := s.env.fence(ctx, s.leads, name, c.Config, todo.toFence(c)...); todo.record && err != nil || ctx.Err() != nil {
		return errors.Join(err, ctx.Err())
	} else if err != nil {
		s.log.Warn("Cannot fence the connector's tasks; a transaction that one left open lasts until its timeout", "connector", name, "error", err)
	}
	for u, last := range todo.orphans {
		if todo.bury || u.Task >= c.TaskSet().Count {
			s.env.Statuses.Remove(u)
		} else if now, _ := s.env.Statuses.Of(u); now == last {
			s.env.Statuses.Set(u, statusstore.Status{State: statusstore.Unassigned, WorkerID: last.WorkerID, Generation: l.Generation, Version: last.Version})
		}
	}
	if todo.bury {
		s.env.Statuses.ResetTopics(name)
		s.mu.Lock()
		s.books[name].config = nil
		s.mu.Unlock()
	}
	if !todo.record {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	return s.env.Configs.Update(ctx, func() ([]topiclog.Record, error) {
		if now, ok := s.env.Configs.Connector(name); !ok || now.Committed != c.Committed || !now.FencingDue {
			return nil, nil
		}
		return []topiclog.Record{configstore.FencingRecord(name, len(c.Tasks))}, nil
	})
}

// StoreTasks replaces a connector's tasks with those that were made from a
// revision of its configuration, unless that is no longer the one to run.
func (s *Steward) StoreTasks(ctx context.Context, name string, revision int64, tasks []map[string]string) error {
	return s.Exclusively(ctx, name, func() error {
		return s.env.Configs.Update(ctx, func() ([]topiclog.Record, error) {
			if now, ok := s.env.Configs.Connector(name); !ok || now.Revision != revision || !needsTasks(now, tasks) {
				return nil, nil
			}
			return configstore.TaskRecords(name, tasks), nil
		})
	})
}

// Fence returns nil if a connector's tasks may start, and else says why not.
func (s *Steward) Fence(ctx context.Context, name string) error {
	return s.Exclusively(ctx, name, func() error {
		if err := s.tend(ctx, name); err != nil {
			return err
		}
		if c, _ := s.env.Configs.Connector(name); s.env.isFencingDue(c) {
			return errors.New("some have yet to stop")
		}
		return nil
	})
}

// Settled calls f with the state of a connector. If that is stopped or deleted, it
// first waits until no task of it can write, on any worker. None starts until f returns.
func (s *Steward) Settled(ctx context.Context, name string, f func(c configstore.Connector, exists bool) error) error {
	return s.Exclusively(ctx, name, func() error {
		for {
			s.mu.Lock()
			l := s.layout
			s.mu.Unlock()
			c, exists := s.env.Configs.Connector(name)
			if exists && c.Target != configstore.Stopped {
				return f(c, exists)
			}
			if !l.hasTasks(name) && (exists || !l.has(balance.Unit{Connector: name, Task: balance.Itself})) && l.IsLatest(ctx) {
				if err := s.tend(ctx, name); err == nil {
					return f(c, exists)
				} else if !errors.Is(err, errRebalancing) {
					return fmt.Errorf("fence the connector's tasks: %w", err)
				}
			}
			select {
			case <-l.replaced:
			case <-time.After(retryPause):
			case <-ctx.Done():
				return fmt.Errorf("wait for the connector's tasks to stop: %w", ctx.Err())
			}
		}
	})
}

// Owner returns the member that has a unit, or "".
func (s *Steward) Owner(u balance.Unit) string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.layout.owners[u]
}
