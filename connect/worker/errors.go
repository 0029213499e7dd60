package worker

import (
	"context"
	"errors"
	"fmt"

	"github.com/spoorcdc/spoor/connect/internal/contain"
	"github.com/spoorcdc/spoor/connect/internal/secrets"
)

// The kinds of error that a caller can cure. Test for them with [errors.Is].
var (
	// ErrInvalid is a request that is wrong as it stands.
	ErrInvalid = errors.New("invalid")
	// ErrNotFound is a connector, task, plugin or logger that does not exist.
	ErrNotFound = errors.New("not found")
	// ErrConflict is a request that another one, or a rebalance, is in the way of.
	ErrConflict = errors.New("conflict")
	// ErrForbidden is a request that the worker's settings rule out, or whose
	// signature is wrong.
	ErrForbidden = errors.New("forbidden")
	// ErrStarting is a worker that has not read its topics yet.
	ErrStarting = errors.New("starting")
)

var errRebalancing = refuse(ErrConflict, "Cannot complete request because of a conflicting operation (e.g. worker rebalance)")

// An ElsewhereError says that another worker must be asked: the leader, or the
// owner of a connector or task.
type ElsewhereError struct {
	// URL is the root of its REST API.
	URL string

	gone <-chan struct{}
}

func (e *ElsewhereError) Error() string { return "the request is for the worker at " + e.URL }

// WhilePresent returns a context that also ends when that worker has left the
// group. One that is frozen would never answer.
func (e *ElsewhereError) WhilePresent(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancelCause(ctx)
	go func() {
		select {
		case <-e.gone:
			cancel(errRebalancing)
		case <-ctx.Done():
		}
	}()
	return ctx, func() { cancel(nil) }
}

// A refusal has a message for users, which is Connect's where that has one.
type refusal struct {
	kind    error
	message string
}

func (r *refusal) Error() string { return r.message }
func (r *refusal) Unwrap() error { return r.kind }

func refuse(kind error, format string, args ...any) error {
	return &refusal{kind, fmt.Sprintf(format, args...)}
}

func noConnector(name string) error { return refuse(ErrNotFound, "Connector %s not found", name) }
func unknownConnector(name string) error {
	return refuse(ErrNotFound, "Unknown connector %s", name)
}

func unknownTask(name string, task int) error {
	return refuse(ErrNotFound, "Unknown task: %s-%d", name, task)
}

func unknownPlugin(name string) error { return refuse(ErrNotFound, "Unknown plugin %s.", name) }

var errNoClass = refuse(ErrInvalid, "Connector config contains no connector type")

// explain makes an error fit for a reply. It keeps its kind, and loses its
// secrets, and a panic's stack goes to the log.
func (w *Worker) explain(err error, scope *secrets.Scope) error {
	if err == nil {
		return nil
	}
	message := err.Error()
	if p, ok := errors.AsType[*contain.PanicError](err); ok {
		scope.Logger(w.log).Error("A plugin has panicked", "error", err)
		message = fmt.Sprintf("A plugin has panicked: %v. The worker's log has the stack.", p.Value)
	}
	return &refusal{err, scope.Redact(message)}
}
