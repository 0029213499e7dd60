package postgres

import (
	"context"
	"fmt"
	"maps"
	"net"
	"os"
	"strings"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/pgconn"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/connectors/postgres/internal/pgtypes"
	"github.com/spoorcdc/spoor/connectors/postgres/internal/wal"
)

// sessionSettings go into the start-up message, where they beat the database's
// and the role's own.
func sessionSettings() map[string]string {
	s := pgtypes.SessionSettings()
	maps.Copy(s, map[string]string{
		// A snapshot takes as long as Kafka makes it take.
		"statement_timeout": "0", "lock_timeout": "0", "idle_in_transaction_session_timeout": "0",
		// An error, where a policy would hide rows in silence.
		"row_security":                "off",
		"standard_conforming_strings": "on",
		"client_min_messages":         "warning",
	})
	return s
}

// liftNewerTimeouts is apart because an older server refuses a start-up message
// that names a setting it lacks.
const liftNewerTimeouts = `SELECT pg_catalog.set_config(name, '0', false) FROM pg_catalog.pg_settings
	WHERE name IN ('idle_session_timeout', 'transaction_timeout')`

func connConfig(cfg connect.Config) (*pgx.ConnConfig, error) {
	params := tlsParams(cfg)
	params["host"] = strings.Trim(hostname.Get(cfg), "[]")
	params["port"] = fmt.Sprint(port.Get(cfg))
	params["user"], params["dbname"] = user.Get(cfg), databaseName.Get(cfg)
	params["connect_timeout"] = fmt.Sprint(connectTimeout.Get(cfg))
	params["target_session_attrs"] = "any"
	var dsn strings.Builder
	for name, value := range params {
		fmt.Fprintf(&dsn, "%s='%s' ", name, strings.NewReplacer(`\`, `\\`, `'`, `\'`).Replace(value))
	}
	config, err := pgx.ParseConfig(dsn.String())
	if err != nil {
		return nil, fmt.Errorf("read the database.* settings: %w", err)
	}
	if err := addClientCertificate(cfg, &config.Config); err != nil {
		return nil, err
	}
	// Not what the worker's environment or home has: a connector could send that
	// to any host.
	config.Password, config.RuntimeParams = password.Get(cfg), sessionSettings()
	config.RuntimeParams["application_name"] = applicationName.Get(cfg)
	if options := serverOptions.Get(cfg); options != "" {
		config.RuntimeParams["options"] = options
	}
	dialer := &net.Dialer{Timeout: config.ConnectTimeout}
	if !tcpKeepAlive.Get(cfg) {
		dialer.KeepAlive = -1
	}
	config.DialFunc = dialer.DialContext
	return config, nil
}

// openSQL opens an ordinary connection.
func openSQL(ctx context.Context, cfg connect.Config, adjustments ...func(*pgx.ConnConfig)) (*pgx.Conn, error) {
	config, err := connConfig(cfg)
	if err != nil {
		return nil, err
	}
	if limit, dial := queryTimeout.Get(cfg), config.DialFunc; limit > 0 {
		config.DialFunc = func(ctx context.Context, network, addr string) (net.Conn, error) {
			conn, err := dial(ctx, network, addr)
			if err != nil {
				return nil, err
			}
			return newImpatientConn(conn, limit), nil
		}
	}
	for _, adjust := range adjustments {
		adjust(config)
	}
	db, err := pgx.ConnectConfig(ctx, config)
	if err != nil {
		return nil, err
	}
	if err := prepareSession(ctx, db, capture.SplitStatements(initialStatements.Get(cfg))); err != nil {
		closeConn(db.PgConn())
		return nil, err
	}
	return db, nil
}

func prepareSession(ctx context.Context, db *pgx.Conn, statements []string) error {
	for i, statement := range statements {
		if _, err := db.Exec(ctx, statement); err != nil {
			return fmt.Errorf("run statement %d of %s: %w", i+1, initialStatements.Name(), err)
		}
	}
	script := liftNewerTimeouts
	if len(statements) > 0 { // which must not change how values are written
		for name, value := range sessionSettings() {
			script += fmt.Sprintf("; SELECT pg_catalog.set_config(%s, %s, false)", quoteText(name), quoteText(value))
		}
	}
	_, err := db.Exec(ctx, script)
	return err
}

// openReplication opens a connection for slots and streaming.
func openReplication(ctx context.Context, cfg connect.Config) (*pgconn.PgConn, error) {
	config, err := connConfig(cfg)
	if err != nil {
		return nil, err
	}
	conn, err := wal.Connect(ctx, &config.Config)
	if hasCode(err, codeInsufficientPrivilege) {
		return nil, fmt.Errorf("%w; run ALTER ROLE %s REPLICATION", err, quoteName(user.Get(cfg)))
	} else if err != nil {
		return nil, err
	}
	if err := conn.Exec(ctx, liftNewerTimeouts).Close(); err != nil {
		closeConn(conn)
		return nil, err
	}
	return conn, nil
}

// closeConn also waits for the request that cancels an interrupted command, so
// that nothing is left running on the server.
func closeConn(conn *pgconn.PgConn) {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	wasOpen := !conn.IsClosed()
	_ = conn.Close(ctx) // the server rolls back either way
	if !wasOpen {
		select {
		case <-conn.CleanupDone():
		case <-ctx.Done():
		}
	}
}

// An impatientConn gives up on a read that gets nothing for too long, as when
// packets are dropped. It leaves deadlines alone, since pgx cancels with them.
type impatientConn struct {
	net.Conn
	limit   time.Duration
	timer   *time.Timer
	expired atomic.Bool
}

func newImpatientConn(conn net.Conn, limit time.Duration) *impatientConn {
	c := &impatientConn{Conn: conn, limit: limit}
	c.timer = time.AfterFunc(limit, func() {
		c.expired.Store(true)
		_ = conn.Close() // the blocked read reports it
	})
	c.timer.Stop()
	return c
}

func (c *impatientConn) Read(p []byte) (int, error) {
	c.timer.Reset(c.limit)
	n, err := c.Conn.Read(p)
	c.timer.Stop()
	if err != nil && c.expired.Load() {
		err = fmt.Errorf("the server sent nothing for %v (%s): %w", c.limit, queryTimeout.Name(), os.ErrClosed)
	}
	return n, err
}
