package binlog

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/spoorcdc/spoor/connectors/mysql/internal/conn"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/gtid"
)

const firstOffset = 4

// A Request says what to read.
type Request struct {
	// After, unless it is nil, asks for every transaction that it lacks.
	After *gtid.Set
	// From is where to start otherwise. It must not be inside a statement. Without
	// a file, it is the start of the oldest.
	From Position
	// Statements asks MariaDB for KindStatement events, as include.query does in
	// Debezium, where they then count. MySQL sends those that it has unasked.
	Statements bool
	// Heartbeat is how long the server stays silent when it has nothing to send. It
	// is at most, and by default, a third of the connection's patience.
	Heartbeat time.Duration
}

// Start connects and asks for the log. If the server refuses the position, Next
// says so before it gives a transaction. The stream outlives ctx, and never
// connects anew.
func Start(ctx context.Context, config *conn.Config, req Request) (*Stream, error) {
	return start(ctx, config, req, math.MaxUint32)
}

// start takes the furthest offset that a dump command can name.
func start(ctx context.Context, config *conn.Config, req Request, reach uint64) (*Stream, error) {
	if config.ServerID == 0 {
		return nil, errors.New("database.server.id must not be 0") // the server would hang up at the end of the log
	}
	c, err := config.DialReplica(ctx)
	if err != nil {
		return nil, err
	}
	s := &Stream{conn: c, hideStatements: c.Server.Flavor == conn.MariaDB && !req.Statements}
	if req.After == nil && req.From.Offset > reach {
		s.skipTo, req.From.Offset = req.From, firstOffset
		req.Statements = true // or the goal might lie in a hole
	}
	if most := config.Patience / 3; most > 0 && (req.Heartbeat == 0 || req.Heartbeat > most) {
		req.Heartbeat = max(most, time.Millisecond)
	}
	if !req.After.IsEmpty() && req.After.IsMariaDB() != (c.Server.Flavor == conn.MariaDB) {
		err = fmt.Errorf("%w: the server is %v, and the GTIDs are not its kind", ErrNotInLog, c.Server.Flavor)
	} else if err = c.Exec(ctx, req.setup(c.Server)); err == nil {
		s.feed, err = c.Follow(req.command(c.Server, config.ServerID))
	}
	if err != nil {
		c.Close()
		return nil, fmt.Errorf("ask for the binlog: %w", err)
	}
	return s, nil
}

// setup says that we understand checksums. "NONE" is about the one event that
// comes before a file's format description.
func (r Request) setup(server conn.Server) string {
	sql := fmt.Sprintf("SET @master_binlog_checksum = 'NONE', @source_binlog_checksum = 'NONE', @master_heartbeat_period = %d, @source_heartbeat_period = %[1]d", r.Heartbeat.Nanoseconds())
	if server.Flavor == conn.MariaDB {
		sql += ", @mariadb_slave_capability = 4"
		if r.After != nil {
			sql += ", @slave_connect_state = " + conn.QuoteText(r.After.String())
		}
	}
	return sql
}

func (r Request) command(server conn.Server, serverID uint32) []byte {
	const dump, dumpByGTID = 0x12, 0x1e
	const mariaAnnotateRows, mysqlLongHeartbeats = 2, 2
	var flags uint16
	// From 11.4, events inside a transaction have no position, so all must be seen
	// to be added up.
	if server.Flavor == conn.MariaDB && (r.Statements || server.Number >= 110400) {
		flags = mariaAnnotateRows
	} else if server.Flavor == conn.MySQL && server.Number >= 80028 {
		flags = mysqlLongHeartbeats
	}
	if r.After != nil && server.Flavor == conn.MySQL {
		set := r.After.AppendWire(nil)
		b := le.AppendUint32(le.AppendUint16([]byte{dumpByGTID}, flags), serverID)
		b = le.AppendUint64(le.AppendUint32(b, 0), firstOffset) // no file
		return append(le.AppendUint32(b, uint32(len(set))), set...)
	}
	var from Position
	if r.After == nil {
		from = r.From
	}
	b := le.AppendUint32([]byte{dump}, uint32(max(from.Offset, firstOffset)))
	return append(le.AppendUint32(le.AppendUint16(b, flags), serverID), from.File...)
}
