package capture

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/spoorcdc/spoor/connect"
)

// Sleep waits for d, or until ctx is done.
func Sleep(ctx context.Context, d time.Duration) error {
	select {
	case <-time.After(d):
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// Outlive returns a context for work that goes on for a moment after a stop, to
// finish what it can. overdue is set after grace, and the context ends a second
// later. If ctx ends for another cause, it does at once.
func Outlive(ctx context.Context, grace time.Duration, overdue *atomic.Bool) (work context.Context, release func()) {
	work, abandon := context.WithCancel(context.WithoutCancel(ctx))
	stop := context.AfterFunc(ctx, func() {
		if errors.Is(context.Cause(ctx), connect.ErrStopping) {
			time.AfterFunc(grace, func() { overdue.Store(true) })
			time.AfterFunc(grace+time.Second, abandon)
		} else {
			abandon()
		}
	})
	return work, func() { stop(); abandon() }
}
