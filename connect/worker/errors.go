package worker

import (
	"errors"
	"fmt"
)

// The kinds of error that a caller can cure. Test for them with [errors.Is].
var (
	// ErrInvalid is a request that is wrong as it stands.
	ErrInvalid = errors.New("invalid")
	// ErrNotFound is a connector, task, plugin or logger that does not exist.
	ErrNotFound = errors.New("not found")
	// ErrConflict is a request that another one, or a rebalance, is in the way of.
	ErrConflict = errors.New("conflict")
	// ErrDisabled is a request that the worker's settings rule out.
	ErrDisabled = errors.New("disabled")
	// ErrStarting is a worker that has not read its topics yet.
	ErrStarting = errors.New("starting")
)

// A NotLeaderError says that another worker must be asked.
type NotLeaderError struct {
	// URL is the root of the leader's REST API.
	URL string
}

func (e *NotLeaderError) Error() string { return "the leader of the cluster is " + e.URL }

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
