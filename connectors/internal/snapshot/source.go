package snapshot

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"maps"
	"regexp"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/offsets"
)

// A Key has a value for each column of a table's order, in a form of the
// connector's choosing. It comes back from offsets, which users can edit.
type Key [][]byte

// A Range is the rows after one key, up to and including another. Nil is no limit.
type Range struct {
	After Key `json:"after,omitempty"`
	UpTo  Key `json:"up_to,omitempty"`
}

// A Table is one to read.
type Table struct {
	Events *capture.Table
	// Definition changes whenever rows that were read before may no longer be
	// right, for a reason that the log does not tell; or the order does.
	Definition string
	// Estimate is the catalog's of its rows, or below 0.
	Estimate int64

	// Order is how many columns it can be read in the order of. They are unique
	// together, and never null. With 0 it is read as a whole, for the reason in Unordered.
	Order     int
	Unordered string
	// Indivisible is set if several ranges would cost the server much more than one.
	Indivisible bool
	// Small is set if it has at most smallRows rows, which fit in memory. It is read
	// as a whole into one batch, so that its rows keep the order that Debezium gives them.
	Small bool
	// Unlogged is set if the stream lacks its changes, so that nothing would bring a
	// row that moves between two runs.
	Unlogged bool
}

// smallRows is the most rows that a small table has.
const smallRows = 1000

// The usual reasons for [Table.Unordered].
const (
	NoKey        = "it has no key that it can be read in the order of"
	OwnStatement = "its statement in snapshot.select.statement.overrides is more than a plain filter"
)

// shapingKey matches the settings that decide, after the connector, which records a row gives
// and where they go. None of them is a secret.
var shapingKey = regexp.MustCompile(`^(transforms|predicates)(\.|$)|^processor$|^(key|value)\.converter(\.schemas\.enable)?$`)

func shapingOf(cfg connect.Config) string {
	raw := cfg.Raw()
	maps.DeleteFunc(raw, func(key, _ string) bool { return !shapingKey.MatchString(key) })
	return fmt.Sprintf("%q", raw) // in the order of the keys
}

// fingerprint takes what [shapingOf] gives.
func (t *Table) fingerprint(shaping string) string {
	h := sha256.New()
	_, _ = fmt.Fprintf(h, "%q %q %d %t %s ", t.Events.ID, t.Definition, t.Order, t.Unlogged, shaping)
	t.Events.WriteShape(h)
	return hex.EncodeToString(h.Sum(nil)[:16])
}

// A Reader is one connection, whose rows have cells of type C. It is used by one
// goroutine. Tables go by their index in the [Source].
type Reader[C any] interface {
	// Scan lends each row of a range in the key's order, or with nil each of the table
	// in any order. All rows of a table have the same number of cells.
	Scan(ctx context.Context, table int, r *Range, each func(row []C) error) error
	// Bound returns the key of the range's nth row, or nil if there is none.
	Bound(ctx context.Context, table int, r Range, n int64) (Key, error)
}

// ReaderError explains a failure to connect a reader, after so many have connected.
func ReaderError(connected int, err error) error {
	if connected == 0 {
		return err
	}
	return fmt.Errorf("connect reader %d of those that %s asks for: %w", connected+1, capture.SnapshotThreads.Name(), err)
}

// KeyError is for a key whose value does not fit its column.
func KeyError(column string) error {
	return fmt.Errorf("the snapshot's progress has a value that does not fit column %s; stop the connector, and remove %s from its offset", column, keySaved)
}

// An Opener is a [Reader] that must get at a table first, and may fail to. The table is
// then left to the first reader, which is never asked.
type Opener interface {
	Open(ctx context.Context, table int) (bool, error)
}

// A Source is what a connector supplies. But for Readers and Keep, it is used on the
// task's goroutine.
type Source[C any] struct {
	Tables  []Table
	Readers []Reader[C]

	// Keep makes the cells of a row last, by copying into a what they borrow. It
	// returns how many bytes they hold elsewhere.
	Keep func(row []C, a *envelope.Arena) int
	// KeyOf copies the key of a row that was read in order. It returns nil for one
	// that the server would not get back exactly.
	KeyOf func(table int, row []C) Key
	// Block makes the source block that a row of a table gets.
	Block func(table int) []envelope.Value
	// Publish hands a row to [capture.Snapshot.Read].
	Publish func(ctx context.Context, table int, row []C) error

	// Offset makes that of a batch.
	Offset func(done bool) offsets.Offset
	// Origin names the place where the stream will start, and whose log that is. It is
	// empty if there will be no stream, and then no progress is saved.
	Origin string
	// Saved is what [SavedIn] gave for the stored offset, if the stream will start there.
	Saved string
}

// KeepBytes is [Source.Keep] for cells that are bytes, or nil.
func KeepBytes(row [][]byte, a *envelope.Arena) int {
	size := 0
	for _, cell := range row {
		size += len(cell)
	}
	room := a.Keep(a.Reserve(size)[:size])
	for i, cell := range row {
		if cell != nil {
			n := copy(room, cell)
			row[i], room = room[:n:n], room[n:]
		}
	}
	return 0
}

// KeyAt copies some cells of a row.
func KeyAt(row [][]byte, cells []int) Key {
	key := make(Key, len(cells))
	for i, cell := range cells {
		key[i] = append([]byte{}, row[cell]...)
	}
	return key
}

// CloneKey copies a row that has only the key's cells.
func CloneKey(row [][]byte) Key {
	key := make(Key, len(row))
	for i, cell := range row {
		key[i] = append([]byte{}, cell...)
	}
	return key
}
