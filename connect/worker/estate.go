package worker

import (
	"context"
	"fmt"
	"log/slog"
	"strings"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/internal/assembly"
	"github.com/spoorcdc/spoor/connect/internal/contain"
	"github.com/spoorcdc/spoor/connect/internal/pipeline"
	"github.com/spoorcdc/spoor/connect/internal/secrets"
)

// An estate is a connector as its configuration shows it, whether it runs, is about to go, or has gone.
type estate struct {
	*Worker
	name  string
	a     *assembly.Assembly
	scope *secrets.Scope
}

func (w *Worker) estateOf(ctx context.Context, name string, config map[string]string) (estate, error) {
	e := estate{Worker: w, name: name, scope: w.env.Providers.NewScope()}
	var err error
	if e.a, err = w.assemble(ctx, config, e.scope); err == nil {
		err = e.a.Failure()
	}
	return e, err
}

// remnants asks the connector what it has outside the worker's topics.
func (e estate) remnants(ctx context.Context) (remnants []connect.Remnant, err error) {
	leaver, ok := e.a.Connector.(connect.Leaver)
	if !ok {
		return nil, nil
	}
	var others []connect.Config
	for _, name := range e.env.Configs.Names() {
		c, _ := e.env.Configs.Connector(name)
		if kind, err := e.env.Workshop.Connector(c.Config); err == nil && name != e.name && kind.Info().Class == e.a.Connector.Info().Class {
			resolved, _ := e.scope.Resolve(c.Config)
			cfg, _ := assembly.SettingsOf(kind).Parse(resolved)
			others = append(others, cfg)
		}
	}
	err = contain.Panics(func() error {
		remnants = leaver.Remains(ctx, e.a.Own, others)
		return nil
	})
	return remnants, err
}

// eachTask makes the connector's tasks, and runs none.
func (e estate) eachTask(visit func(id int, task connect.Task) error) error {
	return contain.Panics(func() error {
		configs, err := e.a.TaskConfigs()
		if err != nil {
			return err
		}
		for id, config := range configs {
			resolved, _ := e.scope.Resolve(config)
			cfg, _ := assembly.SettingsOf(e.a.Connector).Parse(resolved)
			task, err := e.a.Connector.NewTask(cfg, slog.New(slog.DiscardHandler))
			if err == nil {
				err = visit(id, task)
			}
			if err != nil {
				return err
			}
		}
		return nil
	})
}

// trails finds that of each task.
func (e estate) trails(ctx context.Context) (found []pipeline.LeftTrail, err error) {
	err = e.eachTask(func(id int, task connect.Task) (err error) {
		opts := pipeline.Options{Config: e.a.Parts.Config, Log: slog.New(slog.DiscardHandler)}
		if opts.Producer, opts.Admin, err = e.a.TaskClients(fmt.Sprintf("%s-%d", e.name, id)); err != nil {
			return err
		}
		trails, err := pipeline.FindTrails(ctx, opts, task)
		found = append(found, trails...)
		return err
	})
	return found, err
}

func trailName(t pipeline.LeftTrail) string { return "trail " + strings.Join(t.Topics, " and ") }
