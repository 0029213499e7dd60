package reload

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spoorcdc/spoor/connect/tabular"
	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/offsets"
)

const (
	// mostFailures is how many tries in a row may fail for a cause that does not pass. The
	// first ones may be due to DDL that the stream has yet to reach.
	mostFailures = 3
	retryPause   = time.Second
)

// load works off the queue.
func (e *Engine) load(ctx context.Context) {
	e.checkTables(ctx)
	for ctx.Err() == nil {
		work, interrupt := context.WithCancel(ctx)
		e.mu.Lock()
		n := e.queue.next()
		if n != nil && e.queue.Paused && !n.Blocking {
			n = nil
		}
		e.current, e.interrupt = n, interrupt
		e.mu.Unlock()
		if n != nil {
			e.workOn(work, n)
		} else {
			e.waited = 0
			select {
			case <-e.queueChanged:
			case <-ctx.Done():
			}
		}
		interrupt()
	}
}

// workOn returns when the entry has ended, or ctx has.
func (e *Engine) workOn(ctx context.Context, n *entry) {
	for failed := 0; ctx.Err() == nil; {
		before := e.look(n).Rows
		err := e.try(ctx, n, failed > 0)
		if e.look(n).Rows > before {
			failed = 0
		}
		status := statusOf(err)
		switch {
		case err == nil || ctx.Err() != nil:
		case errors.Is(err, tabular.ErrNotStreaming):
			<-ctx.Done()
		case errors.Is(err, tabular.ErrAltered):
			e.waitFor(n, err.Error())
			_ = capture.Sleep(ctx, retryPause/20) // the loop's condition sees the end of ctx
		case e.source.MayPass(err):
			e.log.Warn("A reload will try again", "table", n.Table, "error", err)
			e.waitFor(n, err.Error())
			_ = capture.Sleep(ctx, retryPause)
		case (status == statusFailed || status == statusUnknown) && failed+1 < mostFailures:
			failed++
		default:
			e.change(func() { e.finish(n, status, err) })
			wake(e.errandAdded)
		}
	}
}

func statusOf(err error) string {
	_, isUnfit := errors.AsType[unfit](err)
	_, isUnordered := errors.AsType[unordered](err)
	switch {
	case isUnfit:
		return statusSkipped
	case isUnordered:
		return statusKeyless
	case errors.Is(err, errNotCaptured):
		return statusUnknown
	}
	return statusFailed
}

// look returns a copy of an entry.
func (e *Engine) look(n *entry) entry {
	e.mu.Lock()
	defer e.mu.Unlock()
	seen := *n
	seen.Strays = slices.Clone(n.Strays)
	return seen
}

func (e *Engine) waitFor(n *entry, why string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	n.waiting = why
}

// try reads an entry's table on one connection. With catchUp, the stream first passes
// any DDL that there has been.
func (e *Engine) try(ctx context.Context, n *entry, catchUp bool) error {
	t, r, err := e.open(ctx, n.Table, e.look(n).Surrogate, listing.fit)
	if err != nil {
		return err
	}
	defer r.Close()
	e.waitFor(n, "")
	if catchUp {
		if err := e.atMark(ctx, r, n, func(context.Context, offsets.Commit) error { return nil }); err != nil {
			return err
		}
		if l, err := e.askForList(ctx); err != nil {
			return err
		} else if now, ok := l.named(n.Table); !ok || now.Version != t.Version {
			return tabular.ErrAltered
		}
	}
	if n.Blocking {
		// While the stream still runs, since old transactions may have to end first.
		none := Query{Where: "1 = 0", Limit: 1, Waiting: func(why string) { e.waitFor(n, why) }}
		if err := r.Read(ctx, none, func(Row) error { return nil }); err != nil {
			return err
		}
		definitions, err := e.definitions(ctx, r, n.ID)
		if err != nil {
			return err
		}
		err = e.atMark(ctx, r, n, func(work context.Context, at offsets.Commit) error { return e.block(work, at, n.ID, definitions) })
		if err == nil {
			_ = capture.Sleep(ctx, retryPause) // ctx has ended, unless the table is to be read again
		}
		return err
	}
	return (&pass{Engine: e, entry: n, table: t, reader: r, limit: int(chunkSize.Get(e.cfg))}).run(ctx)
}

// atMark runs an errand once the stream has passed all that a reader has shown. n may be nil.
func (e *Engine) atMark(ctx context.Context, r Reader, n *entry, do func(context.Context, offsets.Commit) error) error {
	if n != nil {
		// Only a long wait is worth telling.
		told := time.AfterFunc(2*time.Second, func() { e.waitFor(n, "the stream has to catch up with the database") })
		defer func() { told.Stop(); e.waitFor(n, "") }()
	}
	mark, err := r.Mark(ctx)
	if err != nil {
		return fmt.Errorf("find the end of the log: %w", err)
	}
	return e.onStream(ctx, &mark, do)
}
