package worker

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"time"

	"github.com/spoorcdc/spoor/connect"
)

// lookTimeout is how long servers that are away may hold up the reply to a delete.
const lookTimeout = 3 * time.Second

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
