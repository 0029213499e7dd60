package reload

import (
	"context"
	"encoding/json"
	"errors"

	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/offsets"
)

// A Source is a stream, and the database behind it. Only the stream's goroutine calls
// it, but for Open and MayPass.
type Source interface {
	// Tables lists the captured ones, in any order.
	Tables(ctx context.Context) ([]Table, error)
	// Version is what [Table.Version] would be now. It does no I/O.
	Version(id capture.TableID) any
	// Block makes the source block of a row that is published now.
	Block(id capture.TableID, how Manner) []envelope.Value
	// Send sends the open batch, with an offset.
	Send(ctx context.Context) error

	// Open connects anew. surrogate, if set, names a column to order the rows by first.
	Open(ctx context.Context, t Table, surrogate string) (Reader, error)
	// MayPass reports whether time or a new connection can cure an error.
	MayPass(err error) bool
}

// A Manner is a way to read a table.
type Manner int

// The manners, as Debezium calls them.
const (
	Incremental Manner = iota
	Blocking
)

// A Table is a captured one.
type Table struct {
	ID capture.TableID
	// Unfit, if set, says why its changes do not arrive, and the cure.
	Unfit error
	// Version changes when the stream passes DDL on the table. It is comparable, and nil
	// where a [Reader] notices that itself.
	Version any
	// Override is its statement in snapshot.select.statement.overrides, if any.
	Override string
	// Detail is the source's own, for Open.
	Detail any
}

// A Reader is a connection that reads one table. It serves one goroutine at a time.
type Reader interface {
	Layout() *Layout
	// Read shows at least every change that the stream had seen when it was called. The
	// rows live in the arena of the layout's emitter. After an error, only Close works.
	Read(ctx context.Context, q Query, each func(Row) error) error
	// Count counts the rows of a query.
	Count(ctx context.Context, q Query) (int64, error)
	// Mark returns a place in the log before which lies every change that a read has
	// shown. The stream reaches it also if the database is idle.
	Mark(ctx context.Context) (offsets.Commit, error)
	// Block makes a source block, with the layout's emitter.
	Block() []envelope.Value
	Close()
}

// A Definer is a [Reader] that plans by the stream's definition of a table, and so cannot
// tell by itself that DDL lies ahead of the stream.
type Definer interface {
	// Definition returns a text that changes when the table is altered. It may be another than the reader's.
	Definition(ctx context.Context, id capture.TableID) (string, error)
}

// A Layout is what a [Reader] knows of its table.
type Layout struct {
	// Emitter is the reader's own, and sends nothing.
	Emitter *capture.Emitter
	Events  *capture.Table
	// Order is any surrogate key, and then the columns that identify a row. It is empty
	// for a table with no key.
	Order     []Column
	Surrogate bool
	// Unique is set if the database lets no two rows be equal in those.
	Unique bool
	// Inexact, if set, is a condition for the rows whose [Cursor] the database would take for another.
	Inexact string
	// OwnKey has the slots of the columns that identify a row, if the log tells of each
	// change of them.
	OwnKey []int
	// Estimate is of the rows, or 0.
	Estimate int64
	// Placeholders, unless it is nil, has by slot what stands for an unchanged value.
	Placeholders []envelope.Value
	// Tuples is set if the database finds (a, b) > (1, 2) in an index.
	Tuples bool
}

// A Column is one that rows are ordered by.
type Column struct {
	Name string
	// Type differs if the values may sort in another way.
	Type string
	// SQL names it in a query.
	SQL      string
	Nullable bool
	// Literal writes one value of a [Cursor] in SQL, so that it equals the row's. It must
	// not trust the value.
	Literal func(value string) (string, error)
}

// A Row is one that was read.
type Row struct {
	At    Cursor
	Table *capture.Table
	// Values is nil for a row that the settings let be left out for a failure.
	Values []envelope.Value
}

// A Cursor has a row's values in the columns of [Layout.Order], in UTF-8.
type Cursor []string

func (c Cursor) rowID() []byte {
	if len(c) == 0 {
		return nil
	}
	id, _ := json.Marshal(c) // strings cannot fail
	return id
}

func cursorOf(id []byte) (c Cursor, err error) {
	if id != nil && json.Unmarshal(id, &c) != nil {
		return nil, errors.New("a row's id is not of this source")
	}
	return c, nil
}

// identity returns the columns that identify a row.
func (l *Layout) identity() []Column {
	if l.Surrogate {
		return l.Order[1:]
	}
	return l.Order
}
