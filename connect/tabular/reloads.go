package tabular

import (
	"context"
	"errors"
)

// Reloads publish tables again while streaming goes on, one after the other. A
// method that changes them returns once the change will survive a restart.
type Reloads interface {
	// CheckReload returns the request's names that match no table of this source. Its
	// error is a [RefusedError] if one that is matched cannot be reloaded.
	CheckReload(ctx context.Context, r ReloadRequest) (unmatched []string, err error)
	// StartReload queues the tables that are matched. An id that it knows does nothing.
	StartReload(ctx context.Context, r ReloadRequest) error
	// StopReloads ends those of the tables that names match, or all.
	StopReloads(ctx context.Context, names []string) error
	// PauseReloads holds them, or lets them go on. It does nothing if there are none.
	PauseReloads(ctx context.Context, paused bool) error
	// Reloads lists those that have ended lately, and all others, in their order.
	Reloads() ([]Reload, error)
}

// A ReloadRequest asks for tables to be published again.
type ReloadRequest struct {
	ID string `json:"id,omitempty"`
	// Tables are names, or regular expressions for whole names.
	Tables []string `json:"tables"`
	// Blocking holds the stream while each table is read in one query.
	Blocking bool `json:"blocking,omitempty"`
	// Where, if set, is a condition in SQL on the rows of each table.
	Where string `json:"where,omitempty"`
}

// A Reload is that of one table.
type Reload struct {
	// ID is that of its request or signal.
	ID       string      `json:"id"`
	Table    string      `json:"table"`
	Blocking bool        `json:"blocking"`
	State    ReloadState `json:"state"`
	// Rows counts those that have been published.
	Rows int64 `json:"rows"`
	// EstimatedRows is from the catalog's statistics, and 0 if that is not known.
	EstimatedRows int64 `json:"estimated_rows,omitempty"`
	// Waiting says what holds up one that is running.
	Waiting string `json:"waiting,omitempty"`
	// Error says why it has failed.
	Error string `json:"error,omitempty"`
}

// A ReloadState tells how far a [Reload] is.
type ReloadState string

// The states of a reload. The last three are ends.
const (
	ReloadQueued    ReloadState = "QUEUED"
	ReloadRunning   ReloadState = "RUNNING"
	ReloadPaused    ReloadState = "PAUSED"
	ReloadCompleted ReloadState = "COMPLETED"
	ReloadStopped   ReloadState = "STOPPED"
	ReloadFailed    ReloadState = "FAILED"
)

// HasEnded reports whether no more rows will come.
func (s ReloadState) HasEnded() bool {
	return s == ReloadCompleted || s == ReloadStopped || s == ReloadFailed
}

// A RefusedError says why a request about tables cannot be served as it stands.
type RefusedError struct{ Err error }

func (e *RefusedError) Error() string { return e.Err.Error() }
func (e *RefusedError) Unwrap() error { return e.Err }

// IsRefused reports whether err is a [RefusedError].
func IsRefused(err error) bool {
	_, ok := errors.AsType[*RefusedError](err)
	return ok
}
