package worker

import (
	"context"
	"errors"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/internal/assembly"
	"github.com/spoorcdc/spoor/connect/internal/configstore"
	"github.com/spoorcdc/spoor/connect/internal/contain"
	"github.com/spoorcdc/spoor/connect/internal/offsetstore"
	"github.com/spoorcdc/spoor/connect/internal/topiclog"
	"github.com/spoorcdc/spoor/offsets"
)

// Offsets returns the stored offsets of a connector.
func (w *Worker) Offsets(ctx context.Context, name string) (entries []offsets.Entry, err error) {
	c, err := w.stored(ctx, name)
	if err != nil {
		return nil, err
	}
	err = w.withOffsets(ctx, c, func(_ *assembly.Assembly, store *offsetstore.Store) error {
		entries, err = store.All(ctx)
		return err
	})
	return entries, err
}

// AlterOffsets sets some offsets of a stopped connector, if the connector finds
// that it can resume from them.
func (w *Worker) AlterOffsets(ctx context.Context, name string, entries []offsets.Entry) error {
	if len(entries) == 0 {
		return refuse(ErrInvalid, "Partitions / offsets need to be provided for an alter offsets request")
	}
	return w.whileStopped(ctx, name, func(ctx context.Context, a *assembly.Assembly, store *offsetstore.Store) error {
		if err := checkOffsets(ctx, a, entries); err != nil {
			return err
		}
		return store.Write(ctx, entries)
	})
}

// ResetOffsets removes all offsets of a stopped connector.
func (w *Worker) ResetOffsets(ctx context.Context, name string) error {
	return w.whileStopped(ctx, name, func(ctx context.Context, _ *assembly.Assembly, store *offsetstore.Store) error {
		removals, err := store.Partitions(ctx)
		if err != nil {
			return err
		}
		return store.Write(ctx, removals)
	})
}

func checkOffsets(ctx context.Context, a *assembly.Assembly, entries []offsets.Entry) error {
	checker, ok := a.Connector.(connect.OffsetChecker)
	if !ok {
		return nil
	}
	if err := a.Failure(); err != nil {
		return refuse(ErrInvalid, "The offsets cannot be checked until the connector's configuration is valid: %v", err)
	}
	bounded, cancel := context.WithTimeout(ctx, validationTimeout)
	defer cancel()
	verdict, err := contain.Call(bounded, func() (verdict, _ error) { return checker.CheckOffsets(bounded, a.Own, entries), nil })
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case errors.Is(err, context.DeadlineExceeded):
		return refuse(ErrInvalid, "The offsets could not be checked within %v; see that the source can be reached", validationTimeout)
	case verdict != nil:
		return refuse(ErrInvalid, "%v", verdict)
	}
	return err
}

// whileStopped calls f when the connector's tasks have stored their last
// offsets, which would else overwrite the change, and before any starts again.
func (w *Worker) whileStopped(ctx context.Context, name string, f func(context.Context, *assembly.Assembly, *offsetstore.Store) error) error {
	return w.asLeader(ctx, func(ctx context.Context, t *term) error {
		return t.Settled(ctx, name, func(c configstore.Connector, exists bool) error {
			if !exists {
				return noConnector(name)
			}
			if c.Target != configstore.Stopped {
				return refuse(ErrInvalid, "Connectors must be in the STOPPED state before their offsets can be modified. "+
					"This can be done for the specified connector by issuing a 'PUT' request to the '/connectors/%s/stop' endpoint", name)
			}
			return w.withOffsets(ctx, c, func(a *assembly.Assembly, store *offsetstore.Store) error { return f(ctx, a, store) })
		})
	})
}

// withOffsets works for a connector with refused settings too, so that its
// offsets can be taken elsewhere.
func (w *Worker) withOffsets(ctx context.Context, c configstore.Connector, f func(*assembly.Assembly, *offsetstore.Store) error) error {
	scope := w.env.Providers.NewScope()
	a, err := w.assemble(ctx, c.Config, scope)
	if err != nil {
		return w.explain(err, scope)
	}
	store, release, err := w.env.OpenOffsets(ctx, c.Name, a, scope.Logger(w.log))
	if errors.Is(err, topiclog.ErrUnfit) {
		err = refuse(ErrInvalid, "%v", err)
	}
	if err != nil {
		return w.explain(err, scope)
	}
	defer release()
	return w.explain(f(a, store), scope)
}
