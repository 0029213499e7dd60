// Package conn is one session with a SQL Server database.
//
// It uses the driver without a pool. A pool would reset the session's options, and
// behind a listener its connections could reach replicas that are differently far.
package conn

import (
	"context"
	"database/sql/driver"
	"errors"
	"io"
	"slices"
	"time"

	mssql "github.com/microsoft/go-mssqldb"
)

// A Conn runs one statement at a time.
type Conn struct {
	session *mssql.Conn
	sockets sockets
}

// Close may be called at any time, and from any goroutine.
func (c *Conn) Close() { c.sockets.close() }

// A Row is lent until the next. Its values are not: they may be kept.
type Row []driver.Value

// Int is 0 for NULL.
func (r Row) Int(i int) int64 { return as[int64](r[i]) }

// Text is empty for NULL.
func (r Row) Text(i int) string { return as[string](r[i]) }

// Bytes is nil for NULL.
func (r Row) Bytes(i int) []byte { return as[[]byte](r[i]) }

// Flag takes a bit or a number.
func (r Row) Flag(i int) bool { return as[bool](r[i]) || r.Int(i) != 0 }

// Time is zero for NULL. A value with no zone is labelled UTC.
func (r Row) Time(i int) time.Time { return as[time.Time](r[i]) }

func as[T any](v driver.Value) T {
	t, _ := v.(T)
	return t
}

// Exec runs a statement, and drops its rows.
func (c *Conn) Exec(ctx context.Context, statement string) error {
	return c.Each(ctx, statement, func(Row) {})
}

// First returns the first row, or nil.
func (c *Conn) First(ctx context.Context, query string, args ...any) (first Row, err error) {
	err = c.Each(ctx, query, func(r Row) {
		if first == nil {
			first = slices.Clone(r)
		}
	}, args...)
	return first, err
}

// Each passes on the rows of a query. Arguments are int64 or []byte.
func (c *Conn) Each(ctx context.Context, query string, each func(Row), args ...any) error {
	return c.Scan(ctx, query, func([]string) error { return nil }, func(r Row) error { each(r); return nil }, args...)
}

// Scan passes on the names of the columns, and then each row as it arrives. If ctx
// ends or either function fails, the connection is closed.
func (c *Conn) Scan(ctx context.Context, query string, columns func([]string) error, each func(Row) error, args ...any) (err error) {
	defer context.AfterFunc(ctx, c.Close)()
	rows, err := c.start(query, args)
	if err != nil {
		return failure(ctx, err)
	}
	row := make(Row, len(rows.Columns()))
	for err = columns(rows.Columns()); err == nil; err = each(row) {
		if end := rows.Next(row); end != nil {
			return failure(ctx, c.finish(rows, end))
		}
	}
	c.Close()
	_ = rows.Close() // ends the driver's goroutine
	return err
}

func (c *Conn) start(query string, args []any) (driver.Rows, error) {
	statement, err := c.session.PrepareContext(context.Background(), query)
	if err != nil {
		return nil, err
	}
	values := make([]driver.NamedValue, len(args))
	for i, arg := range args {
		values[i] = driver.NamedValue{Ordinal: i + 1, Value: arg}
	}
	return statement.(driver.StmtQueryContext).QueryContext(context.Background(), values)
}

// finish tells the end of a result from that of the connection. The driver says
// io.EOF for both.
func (c *Conn) finish(rows driver.Rows, end error) error {
	// Closing before the last result would cancel the rest of a batch.
	for more := rows.(driver.RowsNextResultSet); errors.Is(end, io.EOF) && c.session.IsValid() && more.HasNextResultSet(); {
		for end = more.NextResultSet(); end == nil; {
			end = rows.Next(nil)
		}
	}
	switch err := rows.Close(); {
	case !errors.Is(end, io.EOF):
		return end
	case !c.session.IsValid():
		return io.ErrUnexpectedEOF
	default:
		return err
	}
}
