// Package conn connects to MySQL and MariaDB. go-mysql logs in. The packets that
// follow are framed here, so that rows and events are read where they arrived.
package conn

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"strings"
	"time"

	"github.com/spoorcdc/spoor/connectors/internal/intake"
)

const writeTimeout = 30 * time.Second

// A Conn is one session, for one goroutine at a time. An error that is not the
// server's own [Error] closes it, and so does a context that ends during a call.
type Conn struct {
	// Server is what the greeting said.
	Server Server
	// ID is the session's number, as KILL takes it.
	ID uint32

	config  *Config
	socket  *intake.Socket
	wire    net.Conn // with TLS, if there is any
	packets packets
	broken  error
}

// A Server is a flavor and a release.
type Server struct {
	Flavor Flavor
	// Version is as in "8.4.2" or "10.11.19-MariaDB-log".
	Version string
	// Number is as in 80402 or 101119.
	Number int
}

// ParseServer reads a version as a greeting or a binlog gives it.
func ParseServer(version string) Server {
	s := Server{Version: version}
	if strings.Contains(version, "MariaDB") {
		s = Server{Flavor: MariaDB, Version: strings.TrimPrefix(version, "5.5.5-")}
	}
	var major, minor, patch int
	_, _ = fmt.Sscanf(s.Version, "%d.%d.%d", &major, &minor, &patch) // what is missing counts as 0
	s.Number = major*10000 + minor*100 + patch
	return s
}

// Dial opens a session for queries. It has run the initial statements, speaks
// utf8mb4, commits each statement, and has no limit on a result's rows or time.
func (c *Config) Dial(ctx context.Context) (*Conn, error) {
	conn, err := c.open(ctx)
	if err != nil {
		return nil, err
	}
	for i, statement := range c.InitialStatements {
		if err := conn.Exec(ctx, statement); err != nil {
			conn.Close()
			return nil, fmt.Errorf("run statement %d of %s: %w", i+1, initialStatements.Name(), err)
		}
	}
	// A snapshot takes as long as Kafka makes it take.
	setup := `SET NAMES utf8mb4, autocommit = 1, sql_select_limit = 18446744073709551615, sql_big_selects = 1,
		net_write_timeout = 28800, wait_timeout = 28800`
	if conn.Server.Flavor == MariaDB {
		setup += ", max_statement_time = 0, idle_transaction_timeout = 0, idle_readonly_transaction_timeout = 0"
	} else {
		setup += " /*!50708 , max_execution_time = 0 */"
	}
	if err := conn.Exec(ctx, setup); err != nil {
		conn.Close()
		return nil, fmt.Errorf("set up the session: %w", err)
	}
	return conn, nil
}

func (c *Config) open(outer context.Context) (*Conn, error) {
	ctx := outer
	if c.ConnectTimeout > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, c.ConnectTimeout, fmt.Errorf("%w: no answer within %v (%s)", errLost, c.ConnectTimeout, connectTimeout.Name()))
		defer cancel()
	}
	conn := &Conn{config: c}
	tcp, err := (&net.Dialer{}).DialContext(ctx, "tcp", c.Address)
	if err == nil {
		conn.socket = &intake.Socket{Conn: tcp}
		stop := context.AfterFunc(ctx, conn.HangUp)
		var version string
		conn.wire, version, conn.ID, err = c.login(ctx, conn.socket)
		conn.Server, conn.packets.from = ParseServer(version), impatient{conn}
		if stop() && err == nil {
			if err = c.checkServer(ctx, conn); err == nil {
				return conn, nil
			}
		}
		conn.HangUp()
	}
	if ctx.Err() != nil {
		err = context.Cause(ctx)
	}
	return nil, fmt.Errorf("connect to %s as %s: %w", c.Address, c.User, err)
}

// checkServer notices a name that has moved, as in a switchover. A lock, a view and
// a place in the log mean nothing on another server.
func (c *Config) checkServer(ctx context.Context, conn *Conn) error {
	query := "SELECT @@global.server_uuid LIMIT 1"
	if conn.Server.Flavor == MariaDB {
		query = "SELECT @@global.server_id LIMIT 1"
	}
	identity, err := conn.Value(ctx, query)
	if err == nil && !c.reached.CompareAndSwap(nil, &identity) && *c.reached.Load() != identity {
		return fmt.Errorf("%w: the address led to server %s, and now leads to %s; %s must name one server at a time", errLost, *c.reached.Load(), identity, hostname.Name())
	}
	return err
}

// impatient gives up on a read that gets nothing for too long, as when packets
// are dropped.
type impatient struct{ *Conn }

func (c impatient) Read(p []byte) (int, error) {
	limit := c.config.QueryTimeout
	if limit > 0 {
		_ = c.socket.SetReadDeadline(time.Now().Add(limit)) // if it is closed, the read says so
	}
	n, err := c.wire.Read(p)
	if errors.Is(err, os.ErrDeadlineExceeded) {
		return n, fmt.Errorf("%w: it sent nothing for %v (%s)", errLost, limit, queryTimeout.Name())
	} else if err != nil {
		return n, fmt.Errorf("%w: %w", errLost, err)
	}
	return n, nil
}

// send starts a command.
func (c *Conn) send(command []byte) error {
	_ = c.socket.SetWriteDeadline(time.Now().Add(writeTimeout)) // if it is closed, the write says so
	for c.packets.sequence = 0; ; command = command[FullPacket:] {
		size := min(len(command), FullPacket)
		if _, err := c.wire.Write(append(appendHeader(nil, size, c.packets.sequence), command[:size]...)); err != nil {
			return fmt.Errorf("%w: %w", errLost, err)
		}
		if c.packets.sequence++; size < FullPacket {
			return nil
		}
	}
}

// HangUp cuts the connection. It may be called from any goroutine.
func (c *Conn) HangUp() { _ = c.socket.Close() } // fails only if it is closed already

// Close ends the session, which rolls back and unlocks. It may be called twice.
func (c *Conn) Close() {
	if c.broken == nil {
		const quit = 1
		_ = c.send([]byte{quit}) // only keeps a warning out of the server's log
		c.broken = fmt.Errorf("%w: %w", errLost, net.ErrClosed)
	}
	c.HangUp()
}
