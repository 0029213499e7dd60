package postgres

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"strings"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/spoorcdc/spoor/connectors/internal/snapshot"
)

// A scanner is one reader of a snapshot. All see the same moment.
type scanner struct {
	db    *pgx.Conn
	scans []*scan
	// lockMillis is snapshot.lock.timeout.ms.
	lockMillis int64
	opened     []bool
	sortsOff   bool
}

// readInBulk spares system calls, of which the driver would make one for each 8 kB.
func readInBulk(config *pgx.ConnConfig) {
	config.BuildFrontend = func(r io.Reader, w io.Writer) *pgproto3.Frontend {
		return pgproto3.NewFrontend(bufio.NewReaderSize(r, 64<<10), w)
	}
}

// Open locks a table for a further reader. That cannot wait: an ALTER may be queued
// behind the first reader's lock, and the server would not see the deadlock.
func (r *scanner) Open(ctx context.Context, table int) (bool, error) {
	if r.opened[table] {
		return true, nil
	}
	if _, err := r.db.Exec(ctx, "SAVEPOINT opening; SET LOCAL lock_timeout = 100"); err != nil {
		return false, err
	}
	if _, err := r.scans[table].lock(ctx, r.db); hasCode(err, codeLockNotAvailable) {
		_, err = r.db.Exec(ctx, "ROLLBACK TO opening; RELEASE opening")
		return false, err
	} else if err != nil {
		return false, err
	}
	if _, err := r.db.Exec(ctx, fmt.Sprint("RELEASE opening; SET LOCAL lock_timeout = ", r.lockMillis)); err != nil {
		return false, err
	}
	// The first reader's session, and its locks, may have ended unnoticed.
	r.opened[table] = true
	return true, checkUnchanged(ctx, r.db, r.scans[table:table+1])
}

func (r *scanner) Scan(ctx context.Context, table int, within *snapshot.Range, each func([][]byte) error) error {
	scan := r.scans[table]
	if err := r.forceIndex(ctx, within != nil && !scan.overridden); err != nil {
		return err
	} else if within == nil {
		return r.query(ctx, scan.query, nil, each)
	}
	conditions, params := scan.within(*within)
	return r.query(ctx, scan.ordered.Ordered(scan.order, conditions), params, each)
}

func (r *scanner) Bound(ctx context.Context, table int, within snapshot.Range, n int64) (key snapshot.Key, err error) {
	if err := r.forceIndex(ctx, true); err != nil {
		return nil, err
	}
	scan := r.scans[table]
	conditions, params := scan.within(within)
	query := snapshot.Select{Columns: strings.Join(scan.order, ", "), From: scan.ordered.From}.Ordered(scan.order, conditions)
	err = r.query(ctx, fmt.Sprintf("%s OFFSET %d LIMIT 1", query, n-1), params, func(row [][]byte) error {
		key = snapshot.CloneKey(row)
		return nil
	})
	return key, err
}

// forceIndex keeps the server from sorting a whole table on its disk, and from reading
// all of it for each range.
func (r *scanner) forceIndex(ctx context.Context, on bool) (err error) {
	switch {
	case on == r.sortsOff:
	case on:
		_, err = r.db.Exec(ctx, "SET LOCAL enable_sort = off; SET LOCAL jit = off")
	default:
		_, err = r.db.Exec(ctx, "SET LOCAL enable_sort = on")
	}
	r.sortsOff = on
	return err
}

// query streams. The server sends rows as fast as they are taken.
func (r *scanner) query(ctx context.Context, sql string, params [][]byte, each func([][]byte) error) (err error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	result := r.db.PgConn().ExecParams(ctx, sql, params, nil, nil, nil)
	for err == nil && result.NextRow() {
		err = each(result.Values())
	}
	if err != nil {
		cancel() // or Close would read the rest of the table
	}
	_, closeErr := result.Close()
	return cmp.Or(err, closeErr)
}
