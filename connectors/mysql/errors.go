package mysql

import (
	"errors"
	"fmt"

	"github.com/spoorcdc/spoor/connectors/mysql/internal/conn"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/ddl"
)

// A startOver is a condition that the next attempt may not meet.
type startOver struct{ error }

func (e startOver) Unwrap() error { return e.error }

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

// mayPass reports whether time or a new connection can cure err.
func mayPass(err error) bool { return is[startOver](err) || conn.MayPass(err) }

func isGone(err error) bool {
	return conn.HasCode(err, conn.CodeUnknownTable, conn.CodeUnknownDatabase)
}

func withGrant(err error, name ddl.Name) error {
	if conn.HasCode(err, conn.CodeTableDenied, conn.CodeColumnDenied) {
		return fmt.Errorf("%w; grant SELECT on %s to the user, or leave the table out of the lists", err, quoted(name))
	}
	return err
}
