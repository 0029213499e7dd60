package sqlserver

import (
	"errors"
	"fmt"

	"github.com/spoorcdc/spoor/connectors/sqlserver/internal/conn"
	"github.com/spoorcdc/spoor/connectors/sqlserver/internal/tsql"
)

// A startOver is a condition that the next attempt may not meet.
type startOver struct{ error }

func (e startOver) Unwrap() error { return e.error }

// mayPass reports whether time or a new connection can cure err.
func mayPass(err error) bool {
	_, over := errors.AsType[startOver](err)
	return over || conn.MayPass(err)
}

// withGrant adds the cure to the error of a query that lacks a right on an object.
func (r *reader) withGrant(err error, object string) error {
	if !conn.Has(err, conn.ObjectDenied, conn.ColumnDenied) {
		return err
	}
	return fmt.Errorf("%w; %s", err, r.grantCure(object))
}

func (r *reader) grantCure(object string) string {
	return fmt.Sprintf("run in database %s: GRANT SELECT ON %s TO %s", r.database.name, object, tsql.Name(r.database.user))
}

const allOfCDC = "SCHEMA::cdc"
