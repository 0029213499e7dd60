package reload

import (
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	"github.com/spoorcdc/spoor/connect/tabular"
	"github.com/spoorcdc/spoor/offsets"
	"github.com/spoorcdc/spoor/offsets/trail/format"
)

// storeEvery is how much of a reload's work a crash can cost.
const storeEvery = time.Second

// An errand is work that another goroutine has for the stream's.
type errand struct {
	// mark, if set, is a place that the stream must have passed. Only then may it publish.
	mark *offsets.Commit
	// do gets the stream's context and place. Its error ends the stream.
	do   func(ctx context.Context, at offsets.Commit) error
	done chan error
}

// Due reports whether Step has work. It is cheap enough for each transaction.
func (e *Engine) Due() bool { return e.due.Load() }

// Step comes between two transactions. Every one before at is published, and none from it
// on. It is zero while a load is open or a transaction is published in part.
func (e *Engine) Step(ctx context.Context, at offsets.Commit) error {
	for {
		next := e.takeErrand(at)
		if next == nil {
			return e.storeIf(ctx, false)
		}
		if err := next.run(ctx, at); err != nil {
			return err
		}
	}
}

func (x *errand) run(ctx context.Context, at offsets.Commit) (err error) {
	err = tabular.ErrNotStreaming // after a panic
	defer func() { x.done <- err }()
	return x.do(ctx, at)
}

// guarded makes a helper's panic the stream's failure, and not the worker's end.
func (e *Engine) guarded(ctx context.Context, help func(context.Context)) {
	defer func() {
		if v := recover(); v != nil {
			err := fmt.Errorf("a reload has panicked: %v\n%s", v, debug.Stack())
			_ = e.onStream(ctx, nil, func(context.Context, offsets.Commit) error { return err }) // which ends either way
		}
	}()
	help(ctx)
}

func (e *Engine) takeErrand(at offsets.Commit) (next *errand) {
	e.mu.Lock()
	defer e.mu.Unlock()
	i := slices.IndexFunc(e.errands, func(x *errand) bool {
		return x.mark == nil || at != offsets.Commit{} && (format.Position{Commit: at}).Compare(format.Position{Commit: *x.mark}) >= 0
	})
	if i >= 0 {
		next = e.errands[i]
		e.withdraw(next)
	}
	return next
}

// withdraw needs the mutex, and reports whether the errand was still waiting.
func (e *Engine) withdraw(x *errand) bool {
	i := slices.Index(e.errands, x)
	if i >= 0 {
		if e.errands = slices.Delete(e.errands, i, i+1); len(e.errands) == 0 {
			e.errands = nil
		}
		e.due.Store(e.errands != nil || e.mustStore)
	}
	return i >= 0
}

// onStream has the stream's goroutine run an errand. When it returns, that has ended or
// will never begin.
func (e *Engine) onStream(ctx context.Context, mark *offsets.Commit, do func(context.Context, offsets.Commit) error) error {
	x := &errand{mark: mark, do: do, done: make(chan error, 1)}
	e.mu.Lock()
	if !e.streaming {
		e.mu.Unlock()
		return tabular.ErrNotStreaming
	}
	e.errands = append(e.errands, x)
	e.due.Store(true)
	e.mu.Unlock()
	wake(e.errandAdded)
	var err error
	select {
	case err = <-x.done:
		return streamFailure(err)
	case <-ctx.Done():
		err = ctx.Err()
	case <-e.running.Done():
		err = tabular.ErrNotStreaming
	}
	e.mu.Lock()
	waiting := e.withdraw(x)
	if e.mu.Unlock(); waiting {
		return err
	}
	return streamFailure(<-x.done)
}

// streamFailure is what others hear of an error that ends the stream, and shows in its status.
func streamFailure(err error) error {
	if err != nil {
		return tabular.ErrNotStreaming
	}
	return nil
}

// storeIf sends the batch and waits for its offset, if it is wanted or the queue needs it.
func (e *Engine) storeIf(ctx context.Context, wanted bool) error {
	e.mu.Lock()
	var ended []*entry
	if wanted = wanted || e.mustStore; e.mustStore {
		ended = slices.DeleteFunc(slices.Clone(e.queue.Entries), func(n *entry) bool { return !n.unstored })
	}
	e.mustStore = false
	e.due.Store(e.errands != nil)
	if e.mu.Unlock(); !wanted {
		return nil
	}
	err := e.source.Send(ctx)
	if err == nil {
		err = e.out.Flush(ctx)
	}
	if e.stored = time.Now(); err != nil {
		return err
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, n := range ended {
		n.unstored = false
	}
	return nil
}

// sendProgress follows rows that have moved the queue on.
func (e *Engine) sendProgress(ctx context.Context) error {
	if time.Since(e.stored) > storeEvery {
		return e.storeIf(ctx, true)
	}
	return e.source.Send(ctx)
}
