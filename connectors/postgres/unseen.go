package postgres

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/connectors/internal/reload"
)

// mostUnseen is how many transactions are noted before those that show are dropped.
const mostUnseen = 16 << 10

// unseen has the transactions that may be published, and yet hidden from queries. The log
// has a commit first, and a wait for a synchronous standby can make that a long time.
type unseen struct {
	mu sync.Mutex
	// streamed are those of this attempt.
	streamed []uint32
	// earlier were in progress as it began, so an earlier attempt may have streamed them.
	earlier []uint32
}

// hiddenOf keeps those of some transactions that do not show.
func hiddenOf(ctx context.Context, db *pgx.Conn, xids []uint32) ([]uint32, error) {
	var v view
	err := db.QueryRow(ctx, `SELECT m % 4294967296, greatest(pg_catalog.age((m % 4294967296)::text::xid), 0), ARRAY(SELECT x % 4294967296 FROM pg_catalog.txid_snapshot_xip(s) x ORDER BY 1)
		FROM pg_catalog.txid_current_snapshot() s, pg_catalog.txid_snapshot_xmax(s) m`).Scan(&v.next, &v.later, &v.running)
	return v.hidden(xids), err
}

// A view is a query's snapshot, without the epoch of its transactions: the log has none.
type view struct {
	// None has ended from next on, and so many later ones have begun. An id beyond those is
	// of the epoch before.
	next, later uint32
	running     []uint32 // sorted
}

func (v view) hidden(xids []uint32) (hidden []uint32) {
	for _, xid := range xids {
		if _, running := slices.BinarySearch(v.running, xid); running || xid-v.next <= v.later {
			hidden = append(hidden, xid)
		}
	}
	return hidden
}

func (u *unseen) start(ctx context.Context, db *pgx.Conn) (err error) {
	rows, _ := db.Query(ctx, `SELECT transactionid::text::bigint FROM pg_catalog.pg_locks WHERE locktype = 'transactionid' AND mode = 'ExclusiveLock' AND granted`)
	u.earlier, err = pgx.CollectRows(rows, pgx.RowTo[uint32])
	return err
}

// add comes before a transaction's first change.
func (u *unseen) add(ctx context.Context, db *pgx.Conn, xid uint32) error {
	u.mu.Lock()
	u.streamed = append(u.streamed, xid)
	full := len(u.streamed)%mostUnseen == 0
	if u.mu.Unlock(); !full {
		return nil
	}
	_, err := u.sift(ctx, db, u.list())
	return err
}

func (u *unseen) list() []uint32 {
	u.mu.Lock()
	defer u.mu.Unlock()
	return slices.Clone(u.streamed)
}

// sift returns those of some transactions that are still hidden, and forgets the others.
func (u *unseen) sift(ctx context.Context, db *pgx.Conn, xids []uint32) ([]uint32, error) {
	if len(xids) == 0 {
		return nil, nil
	}
	hidden, err := hiddenOf(ctx, db, xids)
	if err != nil {
		return nil, err
	}
	slices.Sort(xids)
	slices.Sort(hidden)
	u.mu.Lock()
	defer u.mu.Unlock()
	u.streamed = slices.DeleteFunc(u.streamed, func(xid uint32) bool {
		_, asked := slices.BinarySearch(xids, xid)
		_, isHidden := slices.BinarySearch(hidden, xid)
		return asked && !isHidden
	})
	return hidden, nil
}

// await returns once every transaction that has been streamed so far shows.
func (u *unseen) await(ctx context.Context, db *pgx.Conn, q reload.Query) error {
	xids := u.list()
	return poll(ctx, q, func() (why string, err error) {
		if xids, err = u.sift(ctx, db, xids); len(xids) > 0 {
			why = fmt.Sprintf("transaction %d has committed and does not show yet, as when it waits for a synchronous standby", xids[0])
		}
		return why, err
	})
}

// awaitWriters returns once two kinds of transaction have let go of a table, which they do
// only when they show: the earlier ones, and those that began before it was added to a
// publication, whose changes the stream may never bring.
func (u *unseen) awaitWriters(ctx context.Context, db *pgx.Conn, oid uint32, q reload.Query) error {
	return poll(ctx, q, func() (why string, err error) {
		err = db.QueryRow(ctx, `
			WITH locks AS MATERIALIZED (SELECT * FROM pg_catalog.pg_locks WHERE granted),
			family AS (SELECT $1::oid AS oid UNION SELECT relid FROM pg_catalog.pg_partition_tree($1::oid::regclass) UNION SELECT relid FROM pg_catalog.pg_partition_ancestors($1::oid::regclass))
			SELECT coalesce(min(pg_catalog.format('transaction %s (process %s) has written to the table since before it was streamed, and must end first', x.transactionid, x.pid)), '')
			FROM locks w JOIN locks x USING (virtualtransaction)
			WHERE w.locktype = 'relation' AND w.mode = 'RowExclusiveLock' AND w.relation IN (TABLE family)
				AND w.database = (SELECT oid FROM pg_catalog.pg_database WHERE datname = pg_catalog.current_database())
				AND x.locktype = 'transactionid' AND x.mode = 'ExclusiveLock'
				AND (x.transactionid::text::bigint = ANY ($2::bigint[]) OR pg_catalog.age(x.transactionid) >
					(SELECT min(pg_catalog.age(r.xmin)) FROM pg_catalog.pg_publication_rel r WHERE r.prrelid IN (TABLE family) AND pg_catalog.age(r.xmin) >= 0))`,
			oid, u.earlier).Scan(&why)
		return why, err
	})
}

// poll asks until nothing is in the way.
func poll(ctx context.Context, q reload.Query, obstacle func() (why string, err error)) error {
	const longestPause = 250 * time.Millisecond
	for pause := time.Millisecond; ; pause = min(2*pause, longestPause) {
		why, err := obstacle()
		if why == "" || err != nil {
			return err
		}
		if pause == longestPause {
			q.Wait(why)
		}
		if err := capture.Sleep(ctx, pause); err != nil {
			return err
		}
	}
}

// awaitVisible waits until queries can see what a transaction did; the log has
// its commit a moment earlier. The wait is bounded because this very stream may
// be the synchronous standby that the commit waits for.
func (t *task) awaitVisible(ctx context.Context, xid uint32) error {
	for pause := time.Millisecond; xid != t.visible && pause < 4*time.Second; pause *= 2 {
		hidden, err := hiddenOf(ctx, t.db, []uint32{xid})
		if err != nil {
			return err
		}
		if len(hidden) == 0 {
			break
		}
		if err := capture.Sleep(ctx, pause); err != nil {
			return err
		}
	}
	t.visible = xid
	return nil
}
