// Package semantic holds what the database connectors share of Debezium's type
// system: its named schemas, and the modes that choose among them for decimals,
// times and binary data.
//
// A mode compiles a column's declaration into an [Encoding]. A connector parses
// its database's form of a value, and the encoding does the rest without
// allocating.
package semantic

import (
	"errors"
	"fmt"

	"github.com/spoorcdc/spoor/envelope"
)

// An Encoding is one way to represent values of type T in a record.
type Encoding[T any] struct {
	// Schema is required and has no default. It is not interned, so that the
	// caller can complete it.
	Schema envelope.Schema
	// Encode returns a value that fits Schema. It may borrow from v, and is
	// safe for concurrent use with different arenas.
	Encode func(v T, a *envelope.Arena) (envelope.Value, error)
}

// ErrDoesNotFit is wrapped by the errors about values that are valid in the
// database, but that their schema cannot hold.
var ErrDoesNotFit = errors.New("the value does not fit its schema")

// DoesNotFit returns an [ErrDoesNotFit] that says why, and what cures it.
func DoesNotFit(why, cure string) error {
	return fmt.Errorf("%w: %s; %s", ErrDoesNotFit, why, cure)
}

// List returns the items as a struct, an array or a map in the arena.
func List(a *envelope.Arena, items ...envelope.Value) envelope.Value {
	slots := a.Values(len(items))
	copy(slots, items)
	return envelope.List(slots)
}
