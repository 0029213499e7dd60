package mysql

import (
	"context"
	"fmt"
	"strings"

	"github.com/spoorcdc/spoor/connectors/internal/snapshot"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/conn"
)

// A scanner is one reader of a snapshot.
type scanner struct {
	db    *conn.Conn
	scans []*scan
}

// exactKeys is for a session that reads by ranges. Keys go back to the server as they are
// stored, impossible dates too, and where it sorts, it must look at all of a long one.
const exactKeys = "SET sql_mode = 'ALLOW_INVALID_DATES', max_sort_length = 8192"

// dialReader opens a scanner's session.
func (t *task) dialReader(ctx context.Context) (*conn.Conn, error) {
	db, err := t.dial(ctx)
	if err != nil {
		return nil, err
	}
	for _, setup := range []string{
		"SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ",
		fmt.Sprint(exactKeys, ", lock_wait_timeout = ", max(1, int(lockTimeout.Get(t.cfg).Seconds()))),
	} {
		if err := db.Exec(ctx, setup); err != nil {
			db.Close()
			return nil, fmt.Errorf("set up the snapshot's session: %w", err)
		}
	}
	return db, nil
}

func (r scanner) Scan(ctx context.Context, table int, within *snapshot.Range, each func([][]byte) error) error {
	scan := r.scans[table]
	query := scan.query
	if within != nil {
		conditions, err := scan.order.within(*within)
		if err != nil {
			return err
		}
		query = scan.ordered.Ordered(scan.order.columns, conditions)
	}
	return withGrant(r.db.Query(ctx, query, each), scan.def.Name)
}

func (r scanner) Bound(ctx context.Context, table int, within snapshot.Range, n int64) (key snapshot.Key, err error) {
	scan := r.scans[table]
	conditions, err := scan.order.within(within)
	if err != nil {
		return nil, err
	}
	var selected []string
	for _, part := range scan.order.parts {
		selected = append(selected, part.selected)
	}
	query := snapshot.Select{Columns: strings.Join(selected, ", "), From: scan.ordered.From}.Ordered(scan.order.columns, conditions)
	err = r.db.Query(ctx, fmt.Sprintf("%s LIMIT 1 OFFSET %d", query, n-1), func(row [][]byte) error {
		key = snapshot.CloneKey(row)
		return nil
	})
	return key, withGrant(err, scan.def.Name)
}
