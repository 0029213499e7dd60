package worker

import (
	"context"
	"sync"
	"time"

	"github.com/spoorcdc/spoor/connect/internal/membership"
	"github.com/spoorcdc/spoor/connect/internal/supervisor"
	"github.com/spoorcdc/spoor/connect/internal/topiclog"
)

const (
	// settleTimeout is how long a request waits for a worker that is starting
	// or has no group.
	settleTimeout = 5 * time.Second
	// refreshTimeout is how long a standby tries to catch up before it answers
	// from what it has.
	refreshTimeout = time.Second
)

// A term is one unbroken time as the leader.
type term struct {
	*supervisor.Supervisor
	ctx context.Context
	// end returns when the tasks have stopped.
	end func()
}

func (w *Worker) beginTerm(ctx context.Context, generation int32, fail func(error)) *term {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	t := &term{ctx: ctx, end: func() { cancel(); running.Wait() }}
	leads := func(ctx context.Context) error { return w.confirmLead(ctx, t) }
	t.Supervisor = supervisor.New(w.env, generation, leads)
	var writer *topiclog.Transactor
	if exactlyOnce.Get(w.cfg) != "disabled" {
		writer = topiclog.NewTransactor(w.clientOpts, "connect-cluster-"+groupID.Get(w.cfg), leads)
		w.env.Configs.WriteThrough(writer)
	}
	running.Go(func() {
		var err error
		if writer != nil {
			defer writer.Close()
			// Before the worker is ready: a former leader's open transaction would keep
			// the config topic from being read to its end.
			err = writer.Open(ctx)
		}
		if err == nil {
			select {
			case <-w.ready:
				err = t.Run(ctx)
			case <-ctx.Done():
			}
		}
		if ctx.Err() == nil {
			fail(err)
		}
	})
	return t
}

// confirmLead returns nil once the coordinator has said that a term goes on. If
// it has ended, the next heartbeat finds out and cancels it.
func (w *Worker) confirmLead(ctx context.Context, t *term) error {
	for {
		if a, current := w.seat.now(); current == t && a.Holds(ctx) {
			return nil
		}
		select {
		case <-time.After(100 * time.Millisecond):
		case <-t.ctx.Done():
			return t.ctx.Err()
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// A seat is a worker's place in its group.
type seat struct {
	moving sync.Mutex // held, before mu, until an ended term's tasks have stopped
	closed bool       // guarded by moving

	mu         sync.Mutex
	assignment *membership.Assignment // nil without a session
	term       *term                  // nil unless the worker leads
	changed    chan struct{}
}

// take follows an assignment, or with nil the loss of one. A term lasts through
// rebalances that leave the lead here.
func (s *seat) take(a *membership.Assignment, begin func() *term) {
	s.moving.Lock()
	defer s.moving.Unlock()
	if s.closed {
		a = nil
	}
	var ended *term
	s.mu.Lock()
	switch s.assignment = a; {
	case a == nil || !a.Leads:
		ended, s.term = s.term, nil
	case s.term == nil:
		// Under mu, so that the term finds its assignment, and no event falls between
		// its first look at the connectors and its being there to notify.
		s.term = begin()
	}
	close(s.changed)
	s.changed = make(chan struct{})
	s.mu.Unlock()
	if ended != nil {
		ended.end()
	}
}

// close ends the term, and lets no other begin.
func (s *seat) close() {
	s.moving.Lock()
	s.closed = true
	s.moving.Unlock()
	s.take(nil, nil)
}

func (s *seat) now() (*membership.Assignment, *term) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.assignment, s.term
}

// await is now, once there is an assignment.
func (s *seat) await(ctx context.Context) (*membership.Assignment, *term, error) {
	for {
		s.mu.Lock()
		a, t, changed := s.assignment, s.term, s.changed
		s.mu.Unlock()
		if a != nil {
			return a, t, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, nil, ctx.Err()
		}
	}
}

func (w *Worker) awaitReady(ctx context.Context) error {
	select {
	case <-w.ready:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(settleTimeout):
		return refuse(ErrStarting, "Worker is still starting up. Its log says what it is waiting for.")
	}
}

// refresh comes before a read. The leader has made every change itself; a
// standby catches up, so that a change that it has forwarded shows.
func (w *Worker) refresh(ctx context.Context) error {
	if err := w.awaitReady(ctx); err != nil {
		return err
	}
	if a, _ := w.seat.now(); a != nil && !a.Leads {
		ctx, cancel := context.WithTimeout(ctx, refreshTimeout)
		defer cancel()
		if w.env.Configs.ReadToEnd(ctx) == nil {
			_ = w.env.Statuses.ReadToEnd(ctx) // an old answer is better than none
		}
	}
	return nil
}

// asLeader calls f if this worker leads, with a context that ends with the lead.
func (w *Worker) asLeader(ctx context.Context, f func(context.Context, *term) error) error {
	if err := w.awaitReady(ctx); err != nil {
		return err
	}
	waiting, cancel := context.WithTimeout(ctx, settleTimeout)
	defer cancel()
	a, t, err := w.seat.await(waiting)
	if err != nil {
		return refuse(ErrConflict, "Cannot complete request momentarily due to no known leader URL, likely because a rebalance was underway.")
	}
	if t == nil {
		return &NotLeaderError{a.LeaderURL}
	}
	leading, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(t.ctx, cancel)()
	if err = f(leading, t); err != nil && t.ctx.Err() != nil {
		return refuse(ErrConflict, "Cannot complete request because of a conflicting operation (e.g. worker rebalance)")
	}
	return err
}
