package postgres

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"slices"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/spoorcdc/spoor/connectors/postgres/internal/wal"
)

// SQLSTATE codes.
const (
	codeInsufficientPrivilege = "42501"
	codeUndefinedColumn       = "42703"
	codeUndefinedTable        = "42P01"
	codeUndefinedObject       = "42704"
	codeDuplicateObject       = "42710"
	codeUniqueViolation       = "23505"
	codeInvalidSchema         = "3F000"
	codeWrongState            = "55000"
	codeObjectInUse           = "55006"
	codeLockNotAvailable      = "55P03"
)

func hasCode(err error, codes ...string) bool {
	pgErr, ok := errors.AsType[*pgconn.PgError](err)
	return ok && slices.Contains(codes, pgErr.Code)
}

// serverMessage leaves out what the driver adds to an error of the server.
func serverMessage(err error) string {
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok {
		return pgErr.Message
	}
	return err.Error()
}

// A startOver is a condition that the next attempt may not meet.
type startOver struct{ error }

func (e startOver) Unwrap() error { return e.error }

// mayPass reports whether time or a new connection can cure err.
func mayPass(err error) bool {
	if is[startOver](err) {
		return true
	}
	if is[*tls.CertificateVerificationError](err) || is[x509.UnknownAuthorityError](err) || is[x509.CertificateInvalidError](err) {
		return false
	}
	if pgErr, ok := errors.AsType[*pgconn.PgError](err); ok {
		// Connection, login (a password may be in mid-rotation), serialisation
		// and recovery conflicts, resources, operator intervention.
		return len(pgErr.Code) == 5 && slices.Contains([]string{"08", "28", "40", "53", "57"}, pgErr.Code[:2]) ||
			hasCode(err, codeObjectInUse, codeLockNotAvailable)
	}
	return is[*net.OpError](err) || is[*pgconn.ConnectError](err) || pgconn.Timeout(err) || pgconn.SafeToRetry(err) ||
		slices.ContainsFunc([]error{io.EOF, io.ErrUnexpectedEOF, os.ErrClosed, os.ErrDeadlineExceeded, pgconn.ErrConnClosed, wal.ErrEnded},
			func(target error) bool { return errors.Is(err, target) })
}

func is[E error](err error) bool {
	_, ok := errors.AsType[E](err)
	return ok
}

// withGrant adds the cure to the error of a query that may not read a table.
func (t *task) withGrant(err error, table *catalogTable) error {
	return fmt.Errorf("%w; run GRANT USAGE ON SCHEMA %s TO %s; GRANT SELECT ON %s TO %[3]s; and under row-level security, ALTER ROLE %[3]s BYPASSRLS",
		err, quoteName(table.id.Schema), quoteName(user.Get(t.cfg)), table.quoted())
}
