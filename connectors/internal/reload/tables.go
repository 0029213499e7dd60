package reload

import (
	"context"
	"errors"
	"slices"

	"github.com/spoorcdc/spoor/connect/tabular"
	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/offsets"
)

// List implements [tabular.Tables], as do the other methods of this file.
func (e *Engine) List(ctx context.Context) (list []tabular.Table, _ error) {
	signals := capture.SignalTable(e.cfg) // whose topic no snapshot fills
	err := e.onStream(ctx, nil, func(ctx context.Context, _ offsets.Commit) error {
		l, err := e.list(ctx)
		for _, t := range l.tables {
			if signals == nil || !signals(t.ID) {
				topic, _ := e.emitter.TopicOf(t.ID) // the table's first change tells why it has none
				list = append(list, tabular.Table{Name: t.ID.String(), Topic: topic, Unfit: t.Unfit})
			}
		}
		return err
	})
	return list, err
}

// Await returns once Kafka has committed every change before a mark.
func (e *Engine) Await(ctx context.Context, mark offsets.Commit) error {
	return e.onStream(ctx, &mark, func(ctx context.Context, _ offsets.Commit) error { return e.storeIf(ctx, true) })
}

// CheckReload also tries the first few tables, so that most mistakes are refused at once.
func (e *Engine) CheckReload(ctx context.Context, r tabular.ReloadRequest) ([]string, error) {
	const mostTried = 10
	tables, err := e.askForList(ctx)
	if err != nil {
		return nil, err
	}
	chosen, unmatched := choose(tables, r.Tables)
	var refusals []error
	for i, t := range chosen {
		err := t.Unfit
		if err == nil && i < mostTried {
			if err = e.tryTable(ctx, t, r); ctx.Err() != nil {
				return nil, ctx.Err()
			} else if errors.Is(err, tabular.ErrAltered) || err != nil && e.source.MayPass(err) {
				err = nil
			}
		}
		if err != nil && len(refusals) < mostTried {
			refusals = append(refusals, refusal(t.ID.String(), err))
		}
	}
	if refusals != nil {
		return nil, &tabular.RefusedError{Err: errors.Join(refusals...)}
	}
	return unmatched, nil
}

func (e *Engine) tryTable(ctx context.Context, t Table, request tabular.ReloadRequest) error {
	r, err := e.source.Open(ctx, t, "")
	if err != nil {
		return err
	}
	defer r.Close()
	if len(r.Layout().Order) == 0 && !request.Blocking {
		return errKeyless
	}
	return r.Read(ctx, Query{Where: request.Where, Trial: true}, func(Row) error { return nil })
}

// StartReload queues the tables that are matched.
func (e *Engine) StartReload(ctx context.Context, r tabular.ReloadRequest) error {
	tables, err := e.askForList(ctx)
	if err != nil {
		return err
	}
	chosen, _ := choose(tables, r.Tables)
	var entries []*entry
	for _, t := range chosen {
		entries = append(entries, &entry{ID: r.ID, Table: t.ID.String(), Blocking: r.Blocking, Where: r.Where})
	}
	var full error
	if err := e.changeAndStore(ctx, func() {
		if !slices.ContainsFunc(e.queue.Entries, func(n *entry) bool { return n.ID == r.ID }) {
			full = e.enqueue(entries)
		}
	}); err != nil || full == nil {
		return err
	}
	return &tabular.RefusedError{Err: full}
}

// StopReloads ends those of the tables that names match, or all.
func (e *Engine) StopReloads(ctx context.Context, names []string) error {
	// At once too, since a blocking one may be keeping the stream from its errands.
	if !e.changeIfStreaming(func() { e.stop(names, Incremental, Blocking) }) {
		return tabular.ErrNotStreaming
	}
	return e.changeAndStore(ctx, func() {})
}

// PauseReloads holds the incremental ones, or lets them go on.
func (e *Engine) PauseReloads(ctx context.Context, paused bool) error {
	return e.changeAndStore(ctx, func() { e.pause(paused) })
}

func (e *Engine) changeIfStreaming(f func()) bool {
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.streaming {
		f()
		e.changed()
	}
	return e.streaming
}

func (e *Engine) changeAndStore(ctx context.Context, f func()) error {
	return e.onStream(ctx, nil, func(ctx context.Context, _ offsets.Commit) error {
		e.change(f)
		return e.storeIf(ctx, true)
	})
}

// Reloads lists them.
func (e *Engine) Reloads() ([]tabular.Reload, error) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if !e.streaming {
		return nil, tabular.ErrNotStreaming
	}
	return e.queue.list(), nil
}
