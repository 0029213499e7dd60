package conn

import (
	"context"
	"errors"
	"slices"

	mssql "github.com/microsoft/go-mssqldb"
)

// Numbers of the server's errors.
const (
	InvalidColumn   = 207
	InvalidObject   = 208
	ObjectDenied    = 229
	ColumnDenied    = 230
	OutOfRange      = 313 // of a change function; its text speaks of too few arguments
	DatabaseRefused = 4060
	LoginFailed     = 18456
)

// Classes of errors, from which on they are these.
const (
	lackOfAResource = 17
	fatalToASession = 20
)

// passing are the errors that are worth trying again after.
var passing = []int32{
	601, 1205, 1222, 3961, // data that moved, a deadlock, a lock's timeout, DDL under a snapshot
	596, 921, 922, 926, 927, 942, 945, 976, 978, 982, 983, 988, 3958, 3948, 3949, 6005, // a database that starts, stops or changes its role
	4221, 10928, 10929, 40143, 40197, 40501, 40540, 40613, 49918, 49919, 49920, // Azure's moves and limits
}

// A lostError is the failure of a connection or of a login.
type lostError struct{ error }

func (e lostError) Unwrap() error { return e.error }

func failure(ctx context.Context, err error) error {
	refusal, refused := errors.AsType[mssql.Error](err)
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return ctx.Err()
	case refused && refusal.Class < fatalToASession:
		return err
	}
	return lostError{err}
}

// Has reports whether the server gave one of the errors.
func Has(err error, numbers ...int32) bool {
	refusal, ok := errors.AsType[mssql.Error](err)
	return ok && slices.ContainsFunc(append([]mssql.Error{refusal}, refusal.All...), func(e mssql.Error) bool { return slices.Contains(numbers, e.Number) })
}

// Refused reports whether the server refused a statement, and the session lives on.
func Refused(err error) bool {
	_, refused := errors.AsType[mssql.Error](err)
	_, lost := errors.AsType[lostError](err)
	return refused && !lost
}

// MayPass reports whether time may cure a failure.
func MayPass(err error) bool {
	refusal, _ := errors.AsType[mssql.Error](err)
	_, lost := errors.AsType[lostError](err)
	return lost || refusal.Class >= lackOfAResource || Has(err, passing...)
}
