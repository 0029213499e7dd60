package connect

import (
	"context"
	"errors"
	"log/slog"
	"time"

	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/offsets"
)

// A Connector is a kind of source. It may also be a [Validator] and an
// [OffsetChecker].
type Connector interface {
	Plugin
	// TaskConfigs splits the work into at most maxTasks parts. Each result is
	// laid over the connector's configuration to give that of a task, and must
	// hold "task.class".
	TaskConfigs(cfg Config, maxTasks int) ([]map[string]string, error)
	// NewTask does no I/O. It is called anew for every attempt to run.
	NewTask(cfg Config, log *slog.Logger) (Task, error)
}

// A Validator finds what the declarations of single settings cannot: settings
// that contradict each other, or a source that refuses them. It is asked only
// about a configuration that has parsed, and changes nothing.
type Validator interface {
	Validate(ctx context.Context, cfg Config) []Problem
}

// An OffsetChecker vets the offsets that a user wants to set on a stopped
// connector. Its error tells the user why they cannot be resumed from.
type OffsetChecker interface {
	CheckOffsets(ctx context.Context, cfg Config, entries []offsets.Entry) error
}

// A Task reads one part of a source.
type Task interface {
	// Run resumes from the stored offset and sends batches to out until ctx is
	// done or it fails. When it returns, nothing of the task is left running.
	// After a [TransientError] a new task takes its place; any other error
	// fails it. Nil means that it has nothing more to read.
	Run(ctx context.Context, out Output) error
}

// ErrStopping is the [context.Cause] with which a task's context ends when the
// task is stopped in good order, and not for a failure.
var ErrStopping = errors.New("the task is stopping")

// An Output takes a task's records to Kafka. One goroutine at a time may use
// it, but for Report, which any may call.
//
// Only the worker implements it, and a release may add methods. A test's fake should
// embed the interface.
type Output interface {
	// Offset returns the stored offset of a partition, or nil if it has none.
	Offset(ctx context.Context, p offsets.Partition) (offsets.Offset, error)
	// NewBatch returns an empty batch.
	NewBatch() *Batch
	// Send takes a batch over, whatever it returns. It waits while too many
	// bytes are on their way to Kafka, and while the connector is paused. Once
	// it has failed it always does, since a later offset would skip the batch.
	Send(ctx context.Context, b *Batch) error
	// Flush waits until the offsets of all sent batches are stored.
	Flush(ctx context.Context) error
	// Written is for the records of one change, of which Kafka Connect has written
	// at least the first before it stopped. It says how many, going by the ends of
	// their topics, and too few if in doubt.
	Written(ctx context.Context, records []envelope.Record) (int, error)
	// State returns the task's part of its trail's state topic.
	State() State
	// CheckOwned returns nil once the cluster has confirmed that the task has not
	// moved. It comes before a write that the task makes itself, which nothing fences.
	CheckOwned(ctx context.Context) error
	// Identity is the same for this task on every worker, and for no other task anywhere.
	Identity() string
	// Report shows in the task's status what it is waiting for. Nil says that
	// the source is connected and nothing holds the task up.
	Report(waitingFor error)
	// Meter returns the task's meter. The first attempt to ask creates it.
	Meter(create func() Meter) Meter
}

// A TransientError is a failure that time may cure, such as a database that is
// restarting. The worker shows it in the status, and tries again.
type TransientError struct {
	Err error
	// MaxRetries limits the attempts in a row that may follow; below 0 there
	// is no limit.
	MaxRetries int
	// MaxWait caps the growing pause between attempts.
	MaxWait time.Duration
}

func (e *TransientError) Error() string { return e.Err.Error() }
func (e *TransientError) Unwrap() error { return e.Err }

// A FatalError of a transform or a converter fails the task whatever
// errors.tolerance says. It is for a fault that is not the record's own.
type FatalError struct{ Err error }

func (e *FatalError) Error() string { return e.Err.Error() }
func (e *FatalError) Unwrap() error { return e.Err }
