package worker

import (
	"context"
	"sync"
	"time"

	"github.com/spoorcdc/spoor/connect/internal/configstore"
	"github.com/spoorcdc/spoor/connect/internal/membership"
	"github.com/spoorcdc/spoor/connect/internal/supervisor"
	"github.com/spoorcdc/spoor/connect/internal/topiclog"
)

const (
	// settleTimeout is how long a request waits for a worker that is starting
	// or has no group.
	settleTimeout = 5 * time.Second
	// refreshTimeout is how long a worker tries to catch up before it answers
	// from what it has.
	refreshTimeout = time.Second
)

// A term is one unbroken time as the leader.
type term struct {
	*supervisor.Steward
	ctx context.Context
	// end returns when the steward has stopped.
	end func()
}

func (w *Worker) beginTerm(ctx context.Context, a *membership.Assignment, fail func(error)) *term {
	ctx, cancel := context.WithCancel(ctx)
	var running sync.WaitGroup
	t := &term{ctx: ctx, end: func() { cancel(); running.Wait() }}
	writer := configstore.Writer{Leads: func(ctx context.Context) error { return w.confirmLead(ctx, t) }}
	t.Steward = supervisor.NewSteward(w.env, a, writer.Leads)
	if exactlyOnce.Get(w.cfg) != "disabled" {
		writer.Transactor = topiclog.NewTransactor(w.clientOpts, "connect-cluster-"+groupID.Get(w.cfg), writer.Leads)
	}
	w.env.Configs.WriteThrough(writer)
	running.Go(func() {
		if writer.Transactor != nil {
			defer writer.Transactor.Close()
			// Before the worker is ready: a former leader's open transaction would keep
			// the config topic from being read to its end.
			if err := writer.Transactor.Open(ctx); err != nil {
				if ctx.Err() == nil {
					fail(err)
				}
				return
			}
		}
		select {
		case <-w.ready:
			var keys sync.WaitGroup
			keys.Go(func() { w.renewSessionKeys(ctx) })
			t.Run(ctx)
			keys.Wait()
		case <-ctx.Done():
		}
	})
	return t
}

// confirmLead returns nil once the coordinator has said that a term goes on. If
// it has ended, the next heartbeat finds out and cancels it.
func (w *Worker) confirmLead(ctx context.Context, t *term) error {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(t.ctx, cancel)()
	if err := w.seat.confirm(ctx); err != nil {
		return err
	}
	if _, current := w.seat.now(); current != t {
		return context.Canceled
	}
	return nil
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

// refresh comes before a read, so that what other workers have written shows.
func (w *Worker) refresh(ctx context.Context) error {
	if err := w.awaitReady(ctx); err != nil {
		return err
	}
	if a, _ := w.seat.now(); a != nil && len(a.Peers) > 1 {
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
		return w.seat.elsewhere(a, a.Leader)
	}
	leading, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(t.ctx, cancel)()
	if err = f(leading, t); err != nil && t.ctx.Err() != nil {
		return errRebalancing
	}
	return err
}
