package worker

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/internal/assembly"
	"github.com/spoorcdc/spoor/connect/internal/contain"
	"github.com/spoorcdc/spoor/connect/internal/offsetstore"
	"github.com/spoorcdc/spoor/connect/internal/pipeline"
	"github.com/spoorcdc/spoor/offsets"
)

const purgeTimeout = time.Minute

// A Purge tells what has gone with a connector, and what has not.
type Purge struct {
	Removed []string `json:"removed"`
	Kept    []Kept   `json:"kept"`
}

// Kept is something that a purge has left.
type Kept struct {
	Name   string `json:"name"`
	Reason string `json:"reason"`
}

// Purge deletes a connector with its offsets, its trail, and what it has in its
// source. The connector goes last, so after a failure it is there, stopped, and the
// purge can be repeated.
func (w *Worker) Purge(ctx context.Context, name string) (Purge, error) {
	p := purger{result: Purge{Removed: []string{}, Kept: []Kept{}}}
	err := w.asLeader(ctx, func(ctx context.Context, _ *term) error {
		c, err := w.stored(ctx, name)
		if err != nil {
			return err
		}
		if p.estate, err = w.estateOf(ctx, name, c.Config); err != nil {
			return refuse(ErrInvalid, "What the connector has left cannot be found until its configuration is valid; correct it, or delete it without a purge: %s", p.scope.Redact(err.Error()))
		}
		if err := w.SetState(ctx, name, Stopped); err != nil {
			return err
		}
		err = w.whileStopped(ctx, name, func(ctx context.Context, _ *assembly.Assembly, store *offsetstore.Store) error {
			if now, _ := w.env.Configs.Connector(name); now.Revision != c.Revision {
				return errChangedMeanwhile
			}
			ctx, cancel := context.WithTimeout(ctx, purgeTimeout)
			defer cancel()
			return contain.Panics(func() error { return p.run(ctx, store) })
		})
		if err != nil {
			return refuse(ErrConflict, "The purge has ended early, and has removed %q: %s. The connector is stopped; purge it again, or delete it without a purge",
				p.result.Removed, p.scope.Redact(err.Error()))
		}
		return w.remove(ctx, name)
	})
	return p.result, err
}

type purger struct {
	estate
	result Purge
}

func (p *purger) removed(name string) {
	name = p.scope.Redact(name)
	p.result.Removed = append(p.result.Removed, name)
	p.log.Info("The purge has removed "+name, "connector", p.name)
}

func (p *purger) keep(name, reason string) {
	k := Kept{p.scope.Redact(name), p.scope.Redact(reason)}
	p.result.Kept = append(p.result.Kept, k)
	p.log.Warn("The purge leaves "+k.Name+": "+k.Reason, "connector", p.name)
}

// run removes the offsets last. They are the proof that a slot is the connector's,
// and without them a connector that is resumed would not notice what it has lost.
func (p *purger) run(ctx context.Context, store *offsetstore.Store) error {
	stored, err := store.All(ctx)
	if err != nil {
		return err
	}
	trails, err := p.trails(ctx)
	if err != nil {
		return err
	}
	for _, t := range trails {
		if t.Connector == p.name && t.Group != p.env.Group {
			return fmt.Errorf("a connector of this name has since run in group %s, and may need all of it", t.Group)
		}
	}
	remnants, err := p.remnants(ctx)
	if err != nil {
		return err
	}
	for _, r := range remnants {
		if err := p.purgeRemnant(ctx, r, stored); err != nil {
			return fmt.Errorf("remove %s: %w", r.Name, err)
		}
	}
	for _, t := range trails {
		if err := p.purgeTrail(ctx, t); err != nil {
			return err
		}
	}
	for i := range stored {
		stored[i].Offset = nil
	}
	if err := store.Write(ctx, stored); err != nil {
		return fmt.Errorf("remove the offsets: %w", err)
	}
	p.removed("offsets")
	return nil
}

func (p *purger) purgeRemnant(ctx context.Context, r connect.Remnant, stored []offsets.Entry) error {
	if r.Remove == nil {
		p.keep(r.Name, r.Note)
		return nil
	}
	removed, err := r.Remove(ctx, stored)
	switch {
	case err != nil:
	case removed:
		p.removed(r.Name)
	default:
		p.keep(r.Name, "the connector has no offset to show that it is its own; "+r.Note)
	}
	return err
}

func (p *purger) purgeTrail(ctx context.Context, t pipeline.LeftTrail) error {
	holdsRecords := func(connector string) bool {
		return slices.ContainsFunc(p.env.Statuses.Topics(connector), func(topic string) bool { return slices.Contains(t.Topics, topic) })
	}
	switch {
	case t.Connector == "":
		p.keep(trailName(t), "nothing shows that it is the connector's own")
	case t.Connector != p.name:
		p.keep(trailName(t), fmt.Sprintf("it belongs to connector %s of group %s", t.Connector, t.Group))
	case slices.ContainsFunc(p.env.Configs.Names(), holdsRecords):
		p.keep(trailName(t), "a connector has published records there")
	default:
		if err := t.Delete(ctx); err != nil {
			return err
		}
		p.removed(trailName(t))
	}
	return nil
}
