package sqlserver

import (
	"context"
	"errors"
	"fmt"
	"math"
	"strings"

	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/connectors/internal/snapshot"
	"github.com/spoorcdc/spoor/connectors/sqlserver/internal/conn"
	"github.com/spoorcdc/spoor/connectors/sqlserver/internal/tsql"
)

func (s *snapshotter) isolation() string {
	if conn.IsReadOnly(s.cfg) {
		return "snapshot"
	}
	return isolationMode.Get(s.cfg)
}

// checkIsolation spares a secondary, where every level is snapshot isolation.
func (s *snapshotter) checkIsolation() error {
	if !s.rows || s.isolation() != "snapshot" || s.database.allowsSnapshots || s.database.isReadOnly {
		return nil
	}
	return fmt.Errorf("the snapshot's isolation level is not allowed; run ALTER DATABASE %s SET ALLOW_SNAPSHOT_ISOLATION ON", tsql.Name(s.database.name))
}

// locksTables reports whether the snapshot keeps all others out, further readers too.
func (s *snapshotter) locksTables() bool {
	return s.isolation() == "exclusive" && lockingMode.Get(s.cfg) != "none"
}

func (s *snapshotter) openSessions(ctx context.Context) error {
	wanted := int(capture.SnapshotThreads.Get(s.cfg))
	if s.sessions = []*conn.Conn{s.db}; wanted > 1 && s.locksTables() {
		s.log.Warn("The snapshot has one reader, since snapshot.isolation.mode=exclusive would lock others out")
		return nil
	}
	for len(s.sessions) < wanted {
		db, err := conn.Dial(ctx, s.cfg, s.database.name)
		if err != nil {
			return snapshot.ReaderError(len(s.sessions), err)
		}
		if s.sessions = append(s.sessions, db); !s.mode.Streams {
			continue
		}
		// Behind a listener, it may have reached another replica.
		row, err := db.First(ctx, tsql.Newest)
		if reached := s.next.previous(); err == nil && !reached.isZero() && (row == nil || lsnOf(row.Bytes(0)).isBefore(reached)) {
			err = startOver{errors.New("its server has not yet reached the position at which the stream will start")}
		}
		if err != nil {
			return snapshot.ReaderError(len(s.sessions)-1, err)
		}
	}
	return nil
}

// closeSessions leaves the first.
func (s *snapshotter) closeSessions() {
	for _, db := range s.sessions[1:] {
		db.Close()
	}
}

// openView begins the transactions. Where that fixes what they will show, it notes the time.
func (s *snapshotter) openView(ctx context.Context, scans []*scan) (err error) {
	level := strings.ToUpper(strings.ReplaceAll(s.isolation(), "_", " "))
	if level == "EXCLUSIVE" || level == "SNAPSHOT" && !s.database.allowsSnapshots {
		level = "REPEATABLE READ"
	}
	// Several readers keep their locks only for a query. A writer could else wait for one
	// that is idle, and hold up another, in a deadlock that the server does not see.
	if err := s.exec(ctx, tsql.Isolation(level)); err != nil || len(s.sessions) > 1 && level != "SNAPSHOT" {
		return err
	}
	s.inTransaction = true
	if err := s.exec(ctx, tsql.Begin); err != nil || len(scans) == 0 {
		return err
	}
	switch {
	case s.locksTables():
		if err := s.exec(ctx, tsql.LockTimeout(min(lockTimeout.Get(s.cfg).Milliseconds(), math.MaxInt32))); err != nil {
			return err
		}
		for _, scan := range scans {
			if err := s.db.Exec(ctx, tsql.Lock(scan.name)); err != nil {
				return fmt.Errorf("lock table %s: %w", scan.events.ID, s.withGrant(err, scan.name))
			}
		}
		err = s.exec(ctx, tsql.LockTimeout(-1))
	case level == "SNAPSHOT" && !scans[0].overridden:
		err = s.withGrant(s.exec(ctx, tsql.Touch(scans[0].name)), scans[0].name)
	default:
		return nil
	}
	if err == nil {
		s.seen, err = s.readClock(ctx)
	}
	return err
}

func (s *snapshotter) closeView(ctx context.Context) (err error) {
	if s.closeSessions(); s.inTransaction {
		err = s.db.Exec(ctx, tsql.Commit)
	}
	if err == nil {
		err = s.db.Exec(ctx, tsql.Isolation("READ COMMITTED"))
	}
	if err == nil && s.seen.now.IsZero() {
		s.seen, err = s.readClock(ctx)
	}
	return err
}

// exec runs a statement for each reader.
func (s *snapshotter) exec(ctx context.Context, statement string) error {
	for _, db := range s.sessions {
		if err := db.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
}
