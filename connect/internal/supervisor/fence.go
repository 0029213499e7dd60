package supervisor

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/spoorcdc/spoor/connect/internal/configstore"
	"github.com/spoorcdc/spoor/connect/internal/topiclog"
)

// transactionalID is Connect's, since users' ACLs name it.
func (e *Env) transactionalID(connector string, task int) string {
	return fmt.Sprintf("%s-%s-%d", e.Group, connector, task)
}

// fence comes before a set of tasks starts under exactly-once delivery, also an
// empty or a paused one. It ends the transactions that earlier tasks have left
// open, which would hold up every reader of their topics until they time out,
// and then records how many tasks may write.
func (r *runner) fence(ctx context.Context, c configstore.Connector) error {
	if !r.env.Workshop.ExactlyOnce || r.fenced && !c.FencingDue {
		return nil
	}
	r.stopTasks(slices.Collect(maps.Keys(r.tasks)))
	ctx, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	if err := r.fenceWriters(ctx, c.Writers); err != nil {
		return err
	}
	superseded := false
	err := r.env.Configs.Update(ctx, func() ([]topiclog.Record, error) {
		now, ok := r.env.Configs.Connector(r.name)
		if superseded = !ok || len(now.Tasks) != len(c.Tasks); superseded || !now.FencingDue {
			return nil, nil
		}
		return []topiclog.Record{configstore.FencingRecord(r.name, len(c.Tasks))}, nil
	})
	if err == nil && superseded {
		err = errors.New("its tasks have changed meanwhile")
	}
	r.fenced, r.abandoned = err == nil, false
	return err
}

// fenceOrWarn is for a connector that is deleted or cannot run. It leaves the
// config topic as it is.
func (r *runner) fenceOrWarn(ctx context.Context, c configstore.Connector) {
	if !r.env.Workshop.ExactlyOnce || r.abandoned {
		return
	}
	r.fenced, r.abandoned = false, true
	bounded, cancel := context.WithTimeout(ctx, stepTimeout)
	defer cancel()
	if err := r.fenceWriters(bounded, c.Writers); err != nil && ctx.Err() == nil {
		r.log.Warn("Cannot fence the connector's tasks; a transaction that one left open lasts until its timeout", "error", err)
	}
}

func (r *runner) fenceWriters(ctx context.Context, tasks int) error {
	if tasks == 0 {
		return nil
	}
	scope := r.env.Providers.NewScope()
	resolved, _ := scope.Resolve(r.config) // a secret that the producer needs fails below
	opts, err := r.env.Workshop.FencingClient(r.name, resolved)
	for id := 0; id < tasks && err == nil; id++ {
		if err = r.leads(ctx); err == nil {
			err = topiclog.Fence(ctx, opts, r.env.transactionalID(r.name, id))
		}
	}
	if err != nil {
		return errors.New(scope.Redact(err.Error()))
	}
	return nil
}
