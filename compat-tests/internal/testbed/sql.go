package testbed

import (
	"context"
	"database/sql"
	"fmt"
)

// Each of these takes a pool of its own, and closes it.

func connectIn(t T, pool *sql.DB) *sql.Conn {
	t.Helper()
	t.Cleanup(func() { _ = pool.Close() })
	conn, err := pool.Conn(context.Background())
	must(t, err, "connect to the database")
	t.Cleanup(func() { _ = conn.Close() })
	return conn
}

func execIn(t T, pool *sql.DB, statements string, args []any) {
	t.Helper()
	defer pool.Close()
	_, err := pool.ExecContext(context.Background(), statements, args...)
	must(t, err, fmt.Sprintf("%.2000s", statements))
}

func scanIn(t T, pool *sql.DB, value any, query string, args []any) {
	t.Helper()
	defer pool.Close()
	ctx, cancel := patiently()
	defer cancel()
	must(t, pool.QueryRowContext(ctx, query, args...).Scan(value), query)
}
