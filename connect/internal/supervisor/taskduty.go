package supervisor

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"time"

	"github.com/spoorcdc/spoor/connect/internal/configstore"
	"github.com/spoorcdc/spoor/connect/internal/statusstore"
)

var (
	errNewConfig = errors.New("the connector's configuration has changed, and it has yet to make new tasks; see its status")
	errUnfenced  = errors.New("the leader has yet to fence the connector's earlier tasks")
)

// taskDuty keeps one revision of a task up. One that has failed counts as up, so
// it stays failed until it is restarted, moves, or is replaced.
type taskDuty struct {
	*runner
	tenure        *tenure
	unfencedSince time.Time
	fenced        bool // the last owner, by a task that cannot start
}

func (d *taskDuty) tend(ctx context.Context, c configstore.Connector) error {
	paused := c.Target == configstore.Paused
	// A change that was made during a pause must apply to all that follows it.
	outdated := !paused && !maps.Equal(c.Applied, c.Config)
	switch t := d.task.Load(); {
	case t != nil && outdated:
		t.change(func() {})
	case t != nil:
		t.setPaused(paused)
	case outdated:
		if d.showWaiting(errNewConfig); !d.fenced {
			d.fenced = true
			d.fenceLastOwner(ctx, d.group.Confirm, c.Config)
		}
	case d.env.isFencingDue(c):
		return d.awaitFencing(ctx, c)
	default:
		// As in Connect, converters and transforms come from the connector.
		config := maps.Clone(c.Applied)
		maps.Copy(config, c.Tasks[d.unit.Task])
		d.task.Store(startTask(d.runner, d.tenure, config, paused))
	}
	return nil
}

// awaitFencing asks the leader only when that is late, to learn why. It fences
// unasked, so tasks start also while workers cannot reach each other.
func (d *taskDuty) awaitFencing(ctx context.Context, c configstore.Connector) error {
	if d.unfencedSince.IsZero() {
		d.unfencedSince = time.Now()
	}
	if time.Since(d.unfencedSince) >= retryPause {
		bounded, cancel := context.WithTimeout(ctx, stepTimeout+time.Second)
		defer cancel()
		if err := d.group.Fence(bounded, c.Name); err != nil && ctx.Err() == nil {
			d.showWaiting(fmt.Errorf("%w: %w", errUnfenced, err))
		}
		d.unfencedSince = time.Now() // showing that wakes the runner
	}
	return errUnfenced
}

func (d *taskDuty) showWaiting(err error) {
	d.show(d.tenure, statusstore.Unassigned, trace(kindWaiting, err, d.env.Providers.NewScope()), "")
}

func (d *taskDuty) showRestarting() {
	if t := d.task.Load(); t != nil {
		t.change(func() { t.restarting = true })
	}
}

func (d *taskDuty) stop() {
	if t := d.task.Load(); t != nil {
		t.stop()
		d.task.Store(nil)
	}
}

// fenceLastOwner stands in for a pipeline that is paused, has failed or cannot start.
// One that runs ends the transaction of the task's last owner when it connects.
func (r *runner) fenceLastOwner(ctx context.Context, confirm func(context.Context) error, config map[string]string) {
	if err := r.env.fence(ctx, confirm, r.unit.Connector, config, r.unit.Task); err != nil && ctx.Err() == nil {
		r.log.Warn("Cannot fence the task's last owner; a transaction that it left open lasts until its timeout", "error", err)
	}
}
