package mysql

import (
	"context"
	"errors"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/connectors/internal/reload"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/conn"
)

// codeLockedNow is MySQL's error for a locking read that will not wait.
const codeLockedNow = 3572

// awaitCommits returns once a query would show every transaction that is in the binlog
// now, as far as it has changed the query's rows. A commit is logged first, and a wait for
// a semi-synchronous replica can make that a long time.
//
// If it has had to lock the rows to know, the caller ends that transaction.
func (r *rereader) awaitCommits(ctx context.Context, q reload.Query) (locked bool, err error) {
	const pause, beforeLocks, beforeTelling = time.Millisecond, 20, 1000
	shown, err := r.newProof(ctx)
	for try := 1; err == nil; try++ {
		if ok, err := shown(); ok || err != nil {
			return false, err
		}
		if try%beforeLocks == 0 && (r.server.MariaDB || !r.server.hasGTIDs()) {
			if locked, err := r.lockRows(ctx, q); locked || err != nil {
				return locked, err
			}
		}
		if try < beforeTelling {
			err = capture.Sleep(ctx, pause)
		} else {
			q.Wait("a transaction may be in the binlog and not show yet, as when it waits for a semi-synchronous replica, or is a prepared XA transaction on MariaDB")
			err = capture.Sleep(ctx, 20*pause)
		}
	}
	return false, err
}

var ownership = regexp.MustCompile(`\d+#\d+`)

// newProof returns a test that all that is in the binlog now shows. It may never pass on a
// server that has no GTIDs and is always committing.
func (r *rereader) newProof(ctx context.Context) (shown func() (bool, error), err error) {
	switch {
	case r.server.MariaDB:
		return r.newMariaProof(ctx)
	case r.server.hasGTIDs():
		// A thread owns its GTID from before the binlog has it until its rows show.
		return allGone(func() ([]string, error) {
			text, err := r.db.Value(ctx, "SELECT @@global.gtid_owned")
			return ownership.FindAllString(nextSource.ReplaceAllString(text, " "), -1), err
		}), nil
	}
	// And one without a GTID counts for as long.
	return func() (bool, error) {
		status, err := r.db.Select(ctx, "SHOW GLOBAL STATUS LIKE 'Ongoing_anonymous_transaction_count'")
		return err == nil && status.Get(0, "Value") == "0", err
	}, nil
}

// newMariaProof goes by the position of a view. That moves on before the rows of an XA
// transaction show, which is listed as prepared until they do.
func (r *rereader) newMariaProof(ctx context.Context) (shown func() (bool, error), err error) {
	end, err := r.server.logEnd(ctx, r.db)
	committed := allGone(func() (ids []string, err error) {
		prepared, err := r.db.Select(ctx, "XA RECOVER")
		for i := 0; err == nil && i < len(prepared.Rows); i++ {
			ids = append(ids, strings.Join(prepared.Rows[i], " "))
		}
		return ids, err
	})
	return func() (bool, error) {
		if ok, err := committed(); !ok || err != nil {
			return false, err
		}
		place, told, err := viewPlace(ctx, r.db)
		return told && comparePlaces(place, end.Position) >= 0, err
	}, err
}

// allGone returns a test that a list has none of the items left that it had at the first test.
func allGone(list func() ([]string, error)) func() (bool, error) {
	var left []string
	asked := false
	return func() (bool, error) {
		now, err := list()
		if !asked {
			left, asked = slices.Clone(now), true
		}
		left = slices.DeleteFunc(left, func(item string) bool { return !slices.Contains(now, item) })
		return len(left) == 0, err
	}
}

// lockRows takes shared locks on the rows of a bounded query, unless a transaction holds
// one of them, as one that is committing still does. It never waits, so it cannot be part
// of a deadlock.
func (r *rereader) lockRows(ctx context.Context, q reload.Query) (locked bool, err error) {
	if q.Limit == 0 && q.Keys == nil || !r.server.MariaDB && r.server.Version < 80000 {
		return false, nil
	}
	from, err := r.from(q)
	if err == nil {
		err = r.db.Exec(ctx, "START TRANSACTION")
	}
	if err != nil {
		return false, err
	}
	lock := " FOR SHARE NOWAIT"
	if r.server.MariaDB {
		lock = " LOCK IN SHARE MODE NOWAIT"
	}
	// With the columns of the read, since a covering index would leave the rows unlocked.
	selected, _, err := r.selection(ctx, q)
	if err == nil {
		err = r.db.Exec(ctx, "SELECT "+strings.Join(selected, ", ")+from+lock)
	}
	if err == nil {
		return true, nil
	} else if conn.HasCode(err, codeLockedNow, conn.CodeLockTimeout) {
		err = nil
	}
	return false, errors.Join(err, r.db.Exec(ctx, "ROLLBACK"))
}
