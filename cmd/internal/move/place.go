package move

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/spoorcdc/spoor/cmd/internal/restclient"
	"github.com/spoorcdc/spoor/connect/worker"
)

const (
	failed = "FAILED"
	// pause lies between two looks at a connector.
	pause = time.Second / 4
)

// A place is a connector on one cluster.
type place struct {
	client  *restclient.Client
	name    string
	timeout time.Duration
}

// A hopeless error ends a wait at once.
type hopeless struct{ error }

// await repeats try until it succeeds, the cluster refuses it, or time is up. An
// interrupt lets a call finish, so that none takes effect after the undoing.
func (p place) await(ctx context.Context, step string, try func(context.Context) error) error {
	for deadline := time.Now().Add(p.timeout); ctx.Err() == nil; time.Sleep(pause) {
		err := try(context.WithoutCancel(ctx))
		_, final := errors.AsType[hopeless](err)
		switch status := restclient.StatusOf(err); {
		case err == nil:
			return nil
		case final || status != 0 && status < http.StatusInternalServerError && status != http.StatusConflict && status != http.StatusTooManyRequests:
			return fmt.Errorf("%s: %w", step, err)
		case time.Now().After(deadline):
			return fmt.Errorf("%s: after %v (--timeout): %w", step, p.timeout, err)
		}
	}
	return ctx.Err()
}

func (p place) set(ctx context.Context, state worker.State) error {
	return p.await(ctx, "set the connector to "+string(state), func(ctx context.Context) error { return p.client.SetState(ctx, p.name, state) })
}

func (p place) delete(ctx context.Context) error {
	return p.await(ctx, "delete the connector", func(ctx context.Context) error { return p.client.Delete(ctx, p.name) })
}

// status is empty for a connector that has none yet.
func (p place) status(ctx context.Context) (worker.ConnectorStatus, error) {
	status, err := p.client.Status(ctx, p.name)
	if restclient.StatusOf(err) == http.StatusNotFound {
		return worker.ConnectorStatus{}, nil
	}
	return status, err
}

// awaitStopped also takes a connector that has failed, which may never show more.
func (p place) awaitStopped(ctx context.Context) error {
	return p.await(ctx, "wait for the connector on "+p.client.String()+" to stop", func(ctx context.Context) error {
		status, err := p.status(ctx)
		if state := status.Connector.State; err == nil && (len(status.Tasks) > 0 || state != string(worker.Stopped) && state != failed) {
			err = errors.New(describe(status))
		}
		return err
	})
}

// stop returns the offsets that the tasks have left. Connect drops the status of a
// task that is slow to stop, so they must also have come to rest.
func (p place) stop(ctx context.Context) (last positions, err error) {
	if err := p.set(ctx, worker.Stopped); err != nil {
		return nil, err
	}
	if err := p.awaitStopped(ctx); err != nil {
		return nil, err
	}
	const readings = 4
	same := 0
	err = p.await(ctx, "read the last offsets", func(ctx context.Context) error {
		now, err := p.offsets(ctx)
		if err != nil {
			return err
		}
		if !now.equal(last) {
			last, same = now, 0
		}
		if same++; same < readings {
			return errors.New("they still change")
		}
		return nil
	})
	return last, err
}

func (p place) offsets(ctx context.Context) (positions, error) {
	entries, err := p.client.Offsets(ctx, p.name)
	return positionsOf(entries), err
}

// setOffsets leaves the connector with exactly these, whatever an earlier one of its
// name has left. It resets nothing, since two clusters can share their store, as
// a sink's do.
func (p place) setOffsets(ctx context.Context, want positions) error {
	return p.await(ctx, "set the offsets", func(ctx context.Context) error {
		have, err := p.offsets(ctx)
		if err != nil || have.equal(want) {
			return err
		}
		if err := p.client.AlterOffsets(ctx, p.name, want.replacing(have)); err != nil {
			return err
		}
		if have, err = p.offsets(ctx); err == nil && !have.equal(want) {
			err = fmt.Errorf("%s has stored %v in place of %v", p.client, have, want)
		}
		return err
	})
}

// watch returns once the connector has been in a state for a while. A task shows as
// running before it has reached its database.
func (p place) watch(ctx context.Context, state worker.State, while time.Duration) error {
	if state != worker.Running {
		while = 0
	}
	p.timeout += while
	var since time.Time
	return p.await(ctx, fmt.Sprintf("wait for the connector on %s to be %s", p.client, state), func(ctx context.Context) error {
		status, err := p.status(ctx)
		parts := partsOf(status)
		switch {
		case err != nil:
			return err
		case slices.ContainsFunc(parts, func(s worker.Status) bool { return s.State == failed }):
			return hopeless{errors.New(describe(status))}
		case state == worker.Running && len(status.Tasks) == 0,
			slices.ContainsFunc(parts, func(s worker.Status) bool { return s.State != string(state) || strings.HasPrefix(s.Trace, "Waiting") }):
			since = time.Time{}
			return errors.New(describe(status))
		case since.IsZero():
			since = time.Now()
		}
		if time.Since(since) < while {
			return errors.New("it has not run for as long as --watch asks")
		}
		return nil
	})
}

func partsOf(status worker.ConnectorStatus) []worker.Status {
	parts := []worker.Status{status.Connector}
	for _, task := range status.Tasks {
		parts = append(parts, task.Status)
	}
	return parts
}

// describe gives the part of a status that tells most.
func describe(status worker.ConnectorStatus) string {
	if status.Connector.State == "" {
		return "it has no status"
	}
	var states []string
	for _, part := range partsOf(status) {
		if part.Trace != "" {
			return fmt.Sprintf("it is %s: %s", part.State, withoutStack(part.Trace))
		}
		states = append(states, part.State)
	}
	return fmt.Sprintf("it is %s, and its tasks are %v", states[0], states[1:])
}

// withoutStack keeps the messages of a Java exception and its causes.
func withoutStack(trace string) string {
	lines := slices.DeleteFunc(strings.Split(trace, "\n"), func(line string) bool { return line == "" || line[0] == '\t' })
	return strings.Join(lines, "; ")
}
