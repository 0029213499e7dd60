package worker

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"strings"
	"time"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/internal/assembly"
	"github.com/spoorcdc/spoor/connect/internal/contain"
	"github.com/spoorcdc/spoor/connect/internal/pipeline"
	"github.com/spoorcdc/spoor/connect/internal/secrets"
)

// lookTimeout is how long servers that are away may hold up the reply to a delete.
const lookTimeout = 3 * time.Second

// Delete removes a connector, and returns once its tasks have stopped. All that it
// has stored stays, and is named in the log.
func (w *Worker) Delete(ctx context.Context, name string) error {
	return w.asLeader(ctx, func(ctx context.Context, _ *term) error {
		c, err := w.stored(ctx, name)
		if err == nil {
			err = w.remove(ctx, name)
		}
		if err == nil {
			w.logRemains(ctx, name, c.Config)
		}
		return err
	})
}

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

// Remains is what a connector would leave if it were deleted.
type Remains struct {
	// Topics are those that it has written to, which a purge leaves too.
	Topics []string  `json:"topics"`
	Items  []Remnant `json:"items"`
	// Note says what could not be looked up.
	Note string `json:"note,omitempty"`
}

// A Remnant is one thing of [Remains].
type Remnant struct {
	Name string `json:"name"`
	// Where is "database" or "kafka".
	Where string `json:"where"`
	Note  string `json:"note"`
	// Grows is set if it harms the source while it is left, and Purged if a purge would try to remove it.
	Grows  bool `json:"grows"`
	Purged bool `json:"purged"`
}

// Remains changes nothing.
func (w *Worker) Remains(ctx context.Context, name string) (Remains, error) {
	c, err := w.stored(ctx, name)
	if err != nil {
		return Remains{}, err
	}
	r := Remains{Topics: append([]string{}, w.env.Statuses.Topics(name)...)}
	e, err := w.estateOf(ctx, name, c.Config)
	if err == nil {
		r.Items, err = e.items(ctx)
	}
	r.Items = append(r.Items, Remnant{Name: "offsets", Where: "kafka", Note: "a connector of the same name goes on from there", Purged: true})
	switch {
	case err != nil:
		r.Note = "There may be more, such as a replication slot or a trail: " + w.explain(err, e.scope).Error()
	case !w.env.TrackTopics:
		r.Note = "Its topics stay too. They are not listed, since " + trackTopics.Name() + " is false"
	}
	return r, nil
}

// items gives the source and the brokers each their own time.
func (e estate) items(ctx context.Context) (items []Remnant, _ error) {
	asking, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	remnants, sourceErr := e.remnants(asking)
	for _, r := range remnants {
		item := Remnant{e.scope.Redact(r.Name), "database", e.scope.Redact(r.Note), r.Grows, r.Remove != nil}
		if r.InKafka {
			item.Where = "kafka"
		}
		items = append(items, item)
	}
	asking, cancel = context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	trails, err := e.trails(asking)
	for _, t := range trails {
		if t.Connector == e.name {
			items = append(items, Remnant{Name: e.scope.Redact(trailName(t)), Where: "kafka", Note: "it lists the transactions, and holds no rows", Purged: true})
		}
	}
	return items, cmp.Or(sourceErr, err)
}

// logRemains tells what a connector that has just been deleted leaves behind.
func (w *Worker) logRemains(ctx context.Context, name string, config map[string]string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), lookTimeout)
	defer cancel()
	e, err := w.estateOf(ctx, name, config)
	log := e.scope.Logger(w.log).With("connector", name)
	log.Info("The deleted connector leaves its offsets and its tables' topics; one of the same name goes on from there")
	var remnants []connect.Remnant
	if err == nil {
		remnants, err = e.remnants(ctx)
	}
	if err != nil {
		log.Warn("Cannot tell what else the deleted connector leaves; if it had a replication slot, that holds the database's log until you drop it", "error", err)
		return
	}
	for _, r := range remnants {
		level := slog.LevelInfo
		if r.Grows {
			level = slog.LevelWarn
		}
		log.Log(ctx, level, e.scope.Redact(fmt.Sprintf("The deleted connector leaves %s: %s", r.Name, r.Note)))
	}
	trails, err := e.trails(ctx)
	for _, t := range trails {
		if t.Connector == name {
			log.Info(e.scope.Redact("The deleted connector leaves its " + trailName(t)))
		}
	}
	if err != nil {
		log.Info("Cannot tell whether the deleted connector leaves a trail", "error", err)
	}
}
