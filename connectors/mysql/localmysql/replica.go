package localmysql

import (
	"context"
	"database/sql"
	"fmt"
	"strings"
)

// dialect rewrites a statement about replication into MariaDB's older words.
func (s *Server) dialect(statement string) string {
	if s.Version() != MariaDB {
		return statement
	}
	return strings.NewReplacer("REPLICATION SOURCE", "MASTER", "SOURCE_", "MASTER_", "BINARY LOG STATUS", "MASTER STATUS").Replace(statement)
}

// follow makes the server a replica of source: by GTID where there are any, and
// else from the start of source's binlog.
func (s *Server) follow(ctx context.Context, source *Server) error {
	from := ""
	if s.Version() == MariaDB {
		from = ", MASTER_USE_GTID = current_pos"
	} else if s.gtid {
		from = ", SOURCE_AUTO_POSITION = 1"
	}
	err := s.Exec(ctx, s.dialect(`STOP REPLICA; CHANGE REPLICATION SOURCE TO SOURCE_HOST = '127.0.0.1', SOURCE_PORT = ?,
		SOURCE_USER = 'root', SOURCE_CONNECT_RETRY = 1`+from+"; START REPLICA"), source.port)
	if err != nil {
		return fmt.Errorf("follow %s: %w", source.Addr(), err)
	}
	return nil
}

// CatchUp waits until the server has replayed all that source, which it follows,
// has logged so far.
func (s *Server) CatchUp(ctx context.Context, source *Server) error {
	file, position, err := source.Position(ctx)
	if err != nil {
		return err
	}
	var events sql.NullInt64
	if err := s.db.QueryRowContext(ctx, s.dialect("SELECT SOURCE_POS_WAIT(?, ?)"), file, position).Scan(&events); err != nil {
		return fmt.Errorf("wait for the replica: %w", err)
	}
	if !events.Valid {
		return fmt.Errorf("the replica has stopped replaying: %s", s.Log())
	}
	return nil
}

// Promote ends the server's replication. What it has not replayed yet is dropped.
func (s *Server) Promote(ctx context.Context) error {
	return s.Exec(ctx, "STOP REPLICA; RESET REPLICA ALL")
}

// Position returns the end of the binlog.
func (s *Server) Position(ctx context.Context) (file string, position int64, err error) {
	var ignored any
	columns := []any{&file, &position, &ignored, &ignored}
	if s.Version() != MariaDB {
		columns = append(columns, &ignored)
	}
	if err := s.db.QueryRowContext(ctx, s.dialect("SHOW BINARY LOG STATUS")).Scan(columns...); err != nil {
		return "", 0, fmt.Errorf("read the end of the binlog: %w", err)
	}
	return file, position, nil
}
