package tabular

import (
	"context"
	"errors"

	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/offsets"
)

// A TableTask is a [connect.Task], or that of a [connect.Part], whose source has tables that can
// be read again while it streams.
type TableTask interface {
	Tables() Tables
}

// ErrNotStreaming is the answer of [Tables] before the stream has begun, as during
// the first snapshot, and for good once the attempt that they belong to has ended.
var ErrNotStreaming = errors.New("the task is not streaming")

// ErrAltered says that a table is no longer as it was when it was opened.
var ErrAltered = errors.New("the table was altered while it was read")

// Tables are those of one source, during one attempt to run its task. Any
// goroutine may use them. Methods that need the stream wait while the connector is
// paused.
type Tables interface {
	// List returns the captured tables, by name.
	List(ctx context.Context) ([]Table, error)
	// Open connects to the source anew, to read one of them.
	Open(ctx context.Context, table string) (TableReader, error)
	// Await returns once Kafka has committed every change before a mark.
	Await(ctx context.Context, mark offsets.Commit) error
	// Repair publishes rows again, if they still exist. For each key in gone, which is
	// as in a record before any transform, it publishes a delete and a tombstone unless
	// the table has it; finding that out reads the whole table. Neither overwrites a
	// newer change. It returns once Kafka has committed them.
	Repair(ctx context.Context, table string, rows []RowID, gone []envelope.Value) (published, deleted int, err error)

	Reloads
}

// A Table is a captured one.
type Table struct {
	// Name is as in the trail.
	Name string
	// Topic is that of its records before any transform, or empty if it has none.
	Topic string
	// Unfit, if set, says why its changes do not arrive, and the cure.
	Unfit error
}

// A RowID finds a row of one table again. Only its source can read it.
type RowID []byte

// A TableReader reads a table as the records that the task would make of its rows,
// before any processor or transform. Each read shows at least the changes that the
// task had published when it began. It serves one goroutine.
//
// What it passes to a function is lent until that returns. After an error, also of
// that function, it is good only for Close.
type TableReader interface {
	// Shape is that of the records, unless a later one has another.
	Shape() *envelope.Shape
	// Placeholders has, for each field of a row image, what the stream puts there for
	// a value that an update has left unchanged, or null.
	Placeholders() []envelope.Value
	// KeyTag is the text that ends each of the table's keys, or "" if they have only columns.
	KeyTag() string
	// Omissions has a sentence for each setting that keeps rows or changes from the topic.
	Omissions() []string
	// Scan reads up to limit rows in the order of their ids, from the first if after is
	// nil. It returns the id to go on after, which is nil at the end of the table. A
	// table with no key is read whole, and its rows have no id.
	Scan(ctx context.Context, after RowID, limit int, each func(RowID, *envelope.Record) error) (next RowID, err error)
	// Fetch reads those of some rows that still exist.
	Fetch(ctx context.Context, rows []RowID, each func(RowID, *envelope.Record) error) error
	// Mark returns a place in the log before which lies every change that a read has
	// shown so far. It may have to wait for the source to write or to capture its log.
	Mark(ctx context.Context) (offsets.Commit, error)
	Close()
}
