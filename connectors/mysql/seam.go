package mysql

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/binlog"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/conn"
)

// A seam is where a snapshot meets the log.
type seam struct {
	// Each view has every transaction before from, and none from end on. They are one
	// place unless there was no lock.
	from position
	end  binlog.Position
	// schema holds at both.
	schema *schema
}

var errAltered = errors.New("captured tables keep being created, altered or dropped as the snapshot begins")

// openView starts the readers' transactions at a known place in the log.
//
// The definitions are read before and after, so that writers do not wait for that.
// After, the readers hold on to their tables, and DDL on them waits.
func (s *snapshotter) openView(ctx context.Context) error {
	before, err := s.readSchema(ctx)
	const mostTries = 5
	for try := 1; err == nil; try++ {
		s.schema = before
		readLocked, err := s.takeView(ctx, try > 1)
		if err == nil {
			err = s.pinTables(ctx)
		}
		pinned := err == nil
		if !pinned && !isGone(err) {
			return err
		}
		if before, err = s.readSchema(ctx); err != nil {
			return err
		}
		altered, captured := s.schema.differences(before)
		switch {
		case pinned && !captured && (len(altered) == 0 || readLocked):
			return nil
		case pinned && !captured && try > 1:
			// Which of its definitions held at the seam is not known.
			inDoubt := func(item shown) bool { return altered[item.name] }
			s.schema.databases, s.schema.tables = slices.DeleteFunc(s.schema.databases, inDoubt), slices.DeleteFunc(s.schema.tables, inDoubt)
			return nil
		case try == mostTries:
			return startOver{errAltered}
		}
		if err := errors.Join(s.onReaders(ctx, "ROLLBACK"), s.locker.unlock(ctx)); err != nil {
			return err
		}
	}
	return err
}

// takeView reports whether it has read the definitions again, under a lock that
// keeps all DDL out. It does if it can and is asked to.
func (s *snapshotter) takeView(ctx context.Context, reread bool) (readLocked bool, err error) {
	mode := lockingMode[s.flavor].Get(s.cfg)
	if !s.server.hasLog() {
		return false, s.beginView(ctx)
	}
	lockless := s.server.MariaDB && mode != "extended"
	if lockless {
		if exact, err := s.viewWithoutXA(ctx); exact || err != nil {
			return false, err
		}
	}
	if mode == "none" {
		return false, s.viewUnlocked(ctx)
	}
	global, err := s.locker.lock(ctx, s.schema.capturedNames(), mode)
	if errors.Is(err, errNoRight) && (lockless || !s.rows) {
		if s.rows {
			s.log.Warn("XA transactions are in use or the readers met commits, and the user may take no lock, so the stream may repeat changes that the snapshot has; grant RELOAD to prevent that")
		}
		return false, s.viewUnlocked(ctx)
	}
	if err == nil {
		err = s.beginView(ctx)
	}
	if err == nil {
		s.from, err = s.server.logEnd(ctx, s.readers[0])
	}
	if s.end = s.from.Position; err == nil && s.server.MariaDB {
		s.from.gtids, err = gtidsAt(ctx, s.db, s.end)
	}
	if readLocked = global && reread; err == nil && readLocked {
		s.schema, err = s.readSchema(ctx)
	}
	if err == nil && mode != "extended" {
		err = s.locker.unlock(ctx)
	}
	return readLocked, err
}

func (s *snapshotter) beginView(ctx context.Context) error {
	return s.onReaders(ctx, "START TRANSACTION WITH CONSISTENT SNAPSHOT, READ ONLY")
}

func (s *snapshotter) onReaders(ctx context.Context, statement string) error {
	for _, reader := range s.readers {
		if err := reader.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}

// viewWithoutXA reports whether the readers' views are the same, and no XA transaction can
// have been committing as it took them. MariaDB counts such a one into a view's place
// before its rows show.
func (s *snapshotter) viewWithoutXA(ctx context.Context) (exact bool, err error) {
	const commits = "SELECT variable_value FROM information_schema.global_status WHERE variable_name = 'COM_XA_COMMIT'"
	before, err := s.db.Value(ctx, commits)
	if err != nil {
		return false, err
	}
	if prepared, err := s.db.Value(ctx, "XA RECOVER"); err != nil || prepared != "" && s.rows {
		return false, err
	}
	const mostTries = 3
	for try := 0; try < mostTries && !exact && err == nil; try++ {
		exact, err = s.viewByServer(ctx)
	}
	if err != nil || !exact || !s.rows {
		return exact, err
	}
	after, err := s.db.Value(ctx, commits)
	return after == before, err
}

// viewByServer needs no lock, since MariaDB tells where in its log a view is. It reports
// whether all are at one place.
func (s *snapshotter) viewByServer(ctx context.Context) (same bool, err error) {
	if err := s.beginView(ctx); err != nil {
		return false, err
	}
	for i, reader := range s.readers {
		place, told, err := viewPlace(ctx, reader)
		if err != nil {
			return false, err
		} else if !told {
			return false, errors.New("the server does not tell the place of a snapshot in its binlog; set snapshot.locking.mode=extended")
		}
		if i > 0 && place != s.end {
			return false, nil
		}
		s.end = place
	}
	s.from.Position = s.end
	s.from.gtids, err = gtidsAt(ctx, s.db, s.end)
	return true, err
}

// viewUnlocked takes the view between two places.
func (s *snapshotter) viewUnlocked(ctx context.Context) (err error) {
	if s.from, err = s.server.logEnd(ctx, s.readers[0]); err != nil {
		return err
	}
	if s.server.MariaDB {
		if s.from.gtids, err = gtidsAt(ctx, s.db, s.from.Position); err != nil {
			return err
		}
	}
	if (s.from.gtids == nil || s.server.MariaDB) && s.rows {
		// A transaction is in the log a moment before it is visible. On MySQL its GTID comes after.
		if err := capture.Sleep(ctx, time.Second); err != nil {
			return err
		}
	}
	if err := s.beginView(ctx); err != nil {
		return err
	}
	after, err := s.server.logEnd(ctx, s.readers[0])
	s.end = after.Position
	return err
}

func (s *snapshotter) pinTables(ctx context.Context) error {
	if !s.rows {
		return nil
	}
	names, err := s.order(ctx)
	for i := 0; i < len(names) && err == nil; i++ {
		if err = s.onReaders(ctx, "SELECT 1 FROM "+quoted(names[i])+" LIMIT 0"); err != nil {
			err = fmt.Errorf("open table %s: %w", names[i], withGrant(err, names[i]))
		}
	}
	if conn.HasCode(err, conn.CodeLockTimeout) {
		return fmt.Errorf("%w; another session locks or alters it", err)
	}
	return err
}
