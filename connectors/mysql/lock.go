package mysql

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"strings"
	"time"

	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/conn"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/ddl"
)

const (
	// lockWait is the longest that one try holds writers up, and how long they then
	// have to themselves.
	lockWait = time.Second
	// longStatement is the age from which a statement is not expected to end soon.
	longStatement = 2 * time.Second
)

var errNoRight = errors.New("the user may take neither the global lock nor table locks; grant RELOAD or LOCK TABLES, or set snapshot.locking.mode=none")

// A locker stops writes for a snapshot. It has a session of its own, since
// unlocking tables would end the reader's transaction.
type locker struct {
	*task
	session            *conn.Conn // made when first needed
	noGlobal, noTables bool
}

func isDenied(err error) bool {
	const readOnly, optionForbids, notAllowed = 1836, 1290, 1148
	return conn.HasCode(err, conn.CodePrivilegeNeeded, conn.CodeLoginDenied, conn.CodeDatabaseDenied, conn.CodeTableDenied, readOnly, optionForbids, notAllowed)
}

// lock takes the global lock, or else locks the tables, and reports which.
func (l *locker) lock(ctx context.Context, tables []ddl.Name, mode string) (global bool, err error) {
	if l.session == nil {
		if l.session, err = l.dialer.Dial(ctx); err != nil {
			return false, err
		}
		setup := fmt.Sprint("SET lock_wait_timeout = ", lockWait.Seconds())
		if mode != "extended" {
			setup += ", wait_timeout = 60" // which frees the writers if the worker vanishes
		}
		if err := l.session.Exec(ctx, setup); err != nil {
			return false, err
		}
	}
	l.noTables = l.noTables || mode == "minimal_percona_no_table_locks"
	for began, try := time.Now(), 0; ; try++ {
		// A lock for reading lets every writer go first, so under constant writes it never comes.
		global, err = l.try(ctx, tables, try%2 == 1 && mode != "extended", time.Since(began))
		if !is[startOver](err) {
			return global, err
		}
		if l.out.Report(err); time.Since(began) > max(lockTimeout.Get(l.cfg), longStatement+2*lockWait) {
			return false, err
		}
		if err := capture.Sleep(ctx, lockWait); err != nil {
			return false, err
		}
	}
}

func (l *locker) try(ctx context.Context, tables []ddl.Name, exclusive bool, waited time.Duration) (global bool, err error) {
	var obstacle error
	if !l.noGlobal {
		if obstacle, err = l.obstacleToFlush(ctx, waited); err != nil {
			return false, err
		}
	}
	if !l.noGlobal && obstacle == nil {
		err = l.session.Exec(ctx, "FLUSH TABLES WITH READ LOCK")
		if l.noGlobal = isDenied(err); !l.noGlobal {
			l.emitter.Metrics().Flag(globalLock, err == nil)
			return true, explainWait(err)
		}
	}
	if !l.noTables {
		if err = l.lockTables(ctx, tables, exclusive); !isDenied(err) {
			return false, explainWait(err)
		} else if exclusive { // as on a read-only replica
			return false, startOver{err}
		}
		l.noTables = true
	}
	if obstacle != nil {
		return false, startOver{obstacle}
	}
	return false, errNoRight
}

func explainWait(err error) error {
	if conn.HasCode(err, conn.CodeLockTimeout, conn.CodeDeadlock) || isGone(err) {
		return startOver{fmt.Errorf("the snapshot waits for its lock, which a long statement or transaction holds up: %w", err)}
	}
	return err
}

func (l *locker) lockTables(ctx context.Context, tables []ddl.Name, exclusive bool) error {
	kind := " READ"
	if exclusive {
		kind = " WRITE"
	}
	var list []string
	for _, name := range tables {
		list = append(list, quoted(name)+kind)
	}
	if list == nil {
		return nil
	}
	return l.session.Exec(ctx, "LOCK TABLES "+strings.Join(list, ", "))
}

// obstacleToFlush looks for a statement that the global lock would wait for.
// Giving up on the lock would not do: a table that it has begun to flush stays
// closed to everyone until that statement ends.
func (l *locker) obstacleToFlush(ctx context.Context, waited time.Duration) (obstacle, err error) {
	busy, err := l.busyTable(ctx)
	if busy == "" || err != nil {
		return nil, err
	}
	obstacle = fmt.Errorf("the snapshot waits for its lock, which a long statement on table %s holds up", busy)
	if waited < longStatement {
		return obstacle, nil
	}
	// The table may only be popular. Each view shows other users' sessions under another right.
	for _, query := range []string{
		"SELECT 1 FROM information_schema.processlist WHERE command IN ('Query', 'Execute') AND info IS NOT NULL AND user != 'system user' AND time >= %v",
		"SELECT 1 FROM performance_schema.threads WHERE name LIKE '%%one_connection' AND processlist_command IN ('Query', 'Execute') AND processlist_time >= %v",
	} {
		if found, err := l.session.Value(ctx, fmt.Sprintf(query, longStatement.Seconds())); found != "" {
			return obstacle, nil
		} else if err != nil && !is[*conn.Error](err) {
			return nil, err
		}
	}
	return nil, nil
}

// busyTable names a table that is in use whenever it is looked at, or is "".
func (l *locker) busyTable(ctx context.Context) (string, error) {
	const looks, pause = 50, 5 * time.Millisecond
	var busy map[string]bool
	for look := 0; look == 0 || look < looks && len(busy) > 0; look++ {
		r, err := l.session.Select(ctx, "SHOW OPEN TABLES WHERE In_use > 0")
		if err != nil {
			return "", err
		}
		now := map[string]bool{}
		for _, row := range r.Rows {
			now[row[0]+"."+row[1]] = true
		}
		if look == 0 {
			busy = now
		}
		if maps.DeleteFunc(busy, func(name string, _ bool) bool { return !now[name] }); len(busy) > 0 {
			time.Sleep(pause)
		}
	}
	for name := range busy {
		return name, nil
	}
	return "", nil
}

// unlock fails if the lock was lost with its session.
func (l *locker) unlock(ctx context.Context) error {
	if l.session == nil {
		return nil
	}
	defer l.close()
	return l.session.Exec(ctx, "UNLOCK TABLES")
}

func (l *locker) close() {
	if l.session != nil {
		l.session.Close()
		l.session = nil
		l.emitter.Metrics().Flag(globalLock, false)
	}
}
