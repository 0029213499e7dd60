package semantic

import (
	"errors"
	"log/slog"
	"math/bits"
	"sync/atomic"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/envelope"
)

// An UnfitMode is a value of event.converting.failure.handling.mode.
type UnfitMode string

// DeclareUnfitMode adds the setting to a set, and returns the function that
// reads it. example names a value of the connector's that does not fit.
func DeclareUnfitMode(set *connect.Settings, example string) func(connect.Config) UnfitMode {
	mode := set.Enum("event.converting.failure.handling.mode", "fail", "warn", "skip").Default("fail").
		Doc("What becomes of a value that its schema cannot hold, such as " + example + ": `fail` stops the task, " +
			"`warn` sends null and logs it, `skip` sends null. In a NOT NULL column it always stops the task.")
	return func(cfg connect.Config) UnfitMode { return UnfitMode(mode.Get(cfg)) }
}

// A Decoder turns a database's form of a value into the value. The bytes must
// live as long as the arena, since the value may borrow them.
type Decoder = func(form []byte, a *envelope.Arena) (envelope.Value, error)

// Tolerant makes the decoder of a nullable column give null for the values
// that do not fit, if the mode asks for that.
func (m UnfitMode) Tolerant(decode Decoder, column string, log *slog.Logger) Decoder {
	if m == "fail" {
		return decode
	}
	var warning Warning
	return func(form []byte, a *envelope.Arena) (envelope.Value, error) {
		v, err := decode(form, a)
		if err == nil || !errors.Is(err, ErrDoesNotFit) {
			return v, err
		}
		if n, due := warning.Count(); due && m == "warn" {
			log.Warn("A value is sent as null", "column", column, "count", n, "error", err)
		}
		return envelope.Value{}, nil
	}
}

// A Warning counts the values that deserve one. It is safe for concurrent use.
type Warning struct{ count atomic.Uint64 }

// Count adds one. The warning is due only at powers of two, so that a table
// full of such values cannot flood the log.
func (w *Warning) Count() (n uint64, due bool) {
	n = w.count.Add(1)
	return n, bits.OnesCount64(n) == 1
}
