package supervisor

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spoorcdc/spoor/connect/internal/configstore"
	"github.com/spoorcdc/spoor/connect/internal/contain"
	"github.com/spoorcdc/spoor/connect/internal/statusstore"
)

var errTooSoon = errors.New("the leader has just been asked")

// connectorDuty checks a connector's configuration, and makes those of its tasks.
type connectorDuty struct {
	*runner
	tenure   *tenure
	prepared *prepared
	// failed is when the leader last did not take the tasks. Showing that wakes the runner.
	failed time.Time
}

// prepared is the verdict on one revision of a connector's configuration.
type prepared struct {
	revision int64
	tasks    []map[string]string
	// failure is the trace that says why it cannot run, or "".
	failure string
	// known is set if the class exists.
	known   bool
	version string
}

func (d *connectorDuty) tend(ctx context.Context, c configstore.Connector) (err error) {
	if d.prepared == nil || d.prepared.revision != c.Revision {
		d.prepared = d.prepare(ctx, c)
	}
	show := func(state statusstore.State, trace string) { d.show(d.tenure, state, trace, d.prepared.version) }
	switch {
	case ctx.Err() != nil:
	case c.Target == configstore.Stopped && d.prepared.known:
		// Whoever sees STOPPED may count on the offsets being the last.
		if len(d.env.Statuses.Tasks(c.Name)) == 0 {
			show(statusstore.Stopped, "")
		}
	case d.prepared.failure != "":
		show(statusstore.Failed, d.prepared.failure)
	case needsTasks(c, d.prepared.tasks) && time.Since(d.failed) < retryPause:
		return errTooSoon
	case needsTasks(c, d.prepared.tasks):
		// The tasks that are up go on meanwhile, and the commit wakes the runner.
		bounded, cancel := context.WithTimeout(ctx, stepTimeout)
		defer cancel()
		if err = d.group.StoreTasks(bounded, c.Name, c.Revision, d.prepared.tasks); err != nil && ctx.Err() == nil {
			err = fmt.Errorf("have the leader store the configurations of the tasks: %w", err)
			waiting := trace(kindWaiting, err, d.env.Providers.NewScope())
			if last, _ := d.env.Statuses.Of(d.unit); last.Trace == "" {
				d.log.Warn("The connector will try again", "error", err)
			}
			show(statusstore.Running, waiting)
			d.failed = time.Now()
		}
	case c.Target == configstore.Paused:
		show(statusstore.Paused, "")
	default:
		show(statusstore.Running, "")
	}
	return err
}

// needsTasks reports whether new task configurations are to be stored. As in
// Connect, a paused connector keeps those that it has until it is resumed.
func needsTasks(c configstore.Connector, made []map[string]string) bool {
	return c.Target == configstore.Started && !c.HasTasks(made)
}

func (d *connectorDuty) showRestarting() {
	if d.prepared != nil {
		d.show(d.tenure, statusstore.Restarting, "", d.prepared.version)
	}
}

func (d *connectorDuty) stop() { d.prepared = nil }

// prepare asks no server, so that a database that is down delays the task and
// does not fail the connector.
func (d *connectorDuty) prepare(ctx context.Context, c configstore.Connector) *prepared {
	p := &prepared{revision: c.Revision}
	if connector, err := d.env.Workshop.Connector(c.Config); err == nil {
		p.known, p.version = true, connector.Info().Version
	}
	scope := d.env.Providers.NewScope()
	log := scope.Logger(d.log)
	bounded, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	tasks, err := contain.Call(bounded, func() ([]map[string]string, error) {
		a, err := d.env.Workshop.Assemble(c.Config, scope)
		if err != nil {
			return nil, err
		}
		for _, problem := range a.Problems {
			if problem.Warning {
				log.Warn(problem.Message)
			}
		}
		if err := a.Failure(); err != nil {
			return nil, err
		}
		return a.TaskConfigs()
	})
	if err != nil && ctx.Err() == nil {
		log.Error("The connector cannot run", "error", err)
	}
	d.env.connectorStarts.count(err)
	p.tasks, p.failure = tasks, trace(kindConfig, err, scope)
	return p
}
