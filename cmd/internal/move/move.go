// Package move takes a connector from one cluster to another through their REST
// APIs, and tells beforehand what stands in the way.
package move

import (
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"net/http"
	"strings"
	"time"

	"github.com/spoorcdc/spoor/cmd/internal/restclient"
	"github.com/spoorcdc/spoor/cmd/internal/terminal"
	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/worker"
)

// Options describe a move.
type Options struct {
	// To may be nil for [Check].
	From, To *restclient.Client
	// Set and Unset change the configuration on its way.
	Set   map[string]string
	Unset []string
	// OtherKafka lets a source go on in another Kafka cluster.
	OtherKafka bool
	// Watch is how long the copy must run before the original is deleted.
	Watch time.Duration
	// Timeout bounds each wait.
	Timeout time.Duration
	// Plugins are this program's, by which it judges what spoor can run.
	Plugins []connect.Plugin
	Out     io.Writer
}

// A mover moves one connector. Each flag is set before its call is made, since a
// call that fails may have taken effect.
type mover struct {
	*plan
	original, copy place

	created, stopped, started bool
	// handed is what the copy was given to start from.
	handed positions
}

// Run moves a connector. Unless its error says otherwise, the connector is then
// where and as it was.
func Run(ctx context.Context, opts Options, name string) error {
	r, err := newRoute(ctx, opts)
	if err != nil {
		return err
	}
	p, err := r.survey(ctx, name)
	if err != nil {
		return err
	}
	if len(p.Findings) > 0 {
		Text(opts.Out, p.Report)
	}
	if p.hindered() {
		return fmt.Errorf("connector %s cannot move as it is; nothing has changed", name)
	}
	m := &mover{plan: p, original: place{opts.From, name, opts.Timeout}, copy: place{opts.To, name, opts.Timeout}}
	if err := m.forward(ctx); err != nil {
		if ctx.Err() != nil {
			err = errors.New("the move was interrupted")
		}
		m.say("Undoing the move; a Ctrl-C now could leave the connector stopped")
		outcome, undoErr := m.undo(context.WithoutCancel(ctx))
		return errors.Join(err, undoErr, errors.New(outcome))
	}
	// The copy has gone on from the offsets, so there is no way back now.
	if err := m.original.delete(context.WithoutCancel(ctx)); err != nil {
		return fmt.Errorf("connector %s has moved to %s, but its stopped original is still on %s; delete that, and never resume it: %w", name, m.To, m.From, err)
	}
	m.say("Moved %s to %s, where it is %s", name, m.To, m.State)
	return nil
}

func (m *mover) say(format string, args ...any) {
	fmt.Fprintln(m.Out, terminal.OneLine(fmt.Sprintf(format, args...))+".")
}

// forward creates the copy first, so that a refusal costs no pause. It starts the
// copy only when the original has stored its last offsets.
func (m *mover) forward(ctx context.Context) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	m.say("Creating a stopped copy on %s", m.To)
	err := m.To.Create(context.WithoutCancel(ctx), m.Name, m.config, worker.Stopped)
	status := restclient.StatusOf(err)
	// After a conflict, the connector there may be somebody else's.
	m.created = status < http.StatusBadRequest || status >= http.StatusInternalServerError
	if err != nil && strings.Contains(err.Error(), "initial_state") {
		return fmt.Errorf("the cluster cannot create a stopped copy; upgrade its Kafka Connect: %w", err)
	} else if err != nil {
		return fmt.Errorf("create the copy: %w", err)
	}
	if err := m.copy.awaitStopped(ctx); err != nil {
		return err
	}
	if !m.inert {
		if err := m.handOver(ctx); err != nil {
			return err
		}
	}
	if m.State == worker.Stopped {
		return nil
	}
	m.say("Setting the copy to %s", m.State)
	m.started = true
	if err := m.copy.set(ctx, m.State); err != nil {
		return err
	}
	return m.copy.watch(ctx, m.State, m.Watch)
}

func (m *mover) handOver(ctx context.Context) error {
	m.say("Stopping the original on %s", m.From)
	m.stopped = true
	last, err := m.original.stop(ctx)
	if err != nil {
		return err
	}
	if m.handed = last; m.crossesKafka {
		m.handed = last.without(func(key string) bool { return trailKeys[key] })
	}
	m.say("Handing over its offsets: %v", m.handed)
	if err := m.copy.setOffsets(ctx, m.handed); err != nil {
		return err
	}
	// An operator or a deployment tool may have undone the stop.
	now, err := m.From.Connector(ctx, m.Name)
	if err == nil && (len(now.Tasks) > 0 || !maps.Equal(now.Config, m.stored)) {
		err = errors.New("somebody has resumed or changed the original meanwhile")
	}
	return err
}

// trailKeys tie an offset to a trail, which stays behind in its Kafka cluster.
// Without them the connector starts a new one.
var trailKeys = map[string]bool{"spoor_epoch": true, "spoor_snapshot_run": true, "spoor_trail": true, "spoor_check": true}

// undo lets the original go on, but only once the copy is known to have stopped,
// and from where that has. It returns what the user is left with.
func (m *mover) undo(ctx context.Context) (outcome string, err error) {
	if m.started {
		if err := m.handBack(ctx); err != nil {
			return fmt.Sprintf("Connector %s stays stopped on %s. Either keep the copy on %s, resume it if it is stopped, and delete the original; "+
				"or stop the copy, PATCH its offsets into the original, delete it, and resume the original.", m.Name, m.From, m.To), err
		}
	}
	outcome = fmt.Sprintf("Connector %s is %s on %s, as before.", m.Name, m.State, m.From)
	if m.stopped && m.State != worker.Stopped {
		if err = m.original.set(ctx, m.State); err == nil {
			err = m.original.watch(ctx, m.State, 0)
		}
		if err != nil {
			outcome = fmt.Sprintf("Connector %s has its offsets on %s, but is not %s there; check its status, and resume it.", m.Name, m.From, m.State)
		}
	}
	if m.created {
		if deleteErr := m.copy.delete(ctx); deleteErr != nil {
			outcome, err = outcome+fmt.Sprintf(" A stopped copy may be left on %s; delete it.", m.To), errors.Join(err, deleteErr)
		}
	}
	return outcome, err
}

// handBack matters because the copy may have published changes, and let the
// database discard them.
func (m *mover) handBack(ctx context.Context) error {
	reached, err := m.copy.stop(ctx)
	if err != nil || m.inert || reached.equal(m.handed) {
		return err
	}
	if m.crossesKafka {
		ours := func(key string) bool { return strings.HasPrefix(key, "spoor_") }
		if !reached.without(ours).equal(m.handed.without(ours)) {
			return errors.New("the copy has gone on in the other Kafka cluster, so the original's topics would lack those changes")
		}
		return nil
	}
	m.say("Handing back the offsets that the copy has reached: %v", reached)
	return m.original.setOffsets(ctx, reached)
}
