// Package localmysql runs a throwaway MySQL or MariaDB server with a binlog in row
// format, for tests. The server listens on loopback only, does not sync its
// writes, and vanishes with its files when it is closed or the process that
// started it dies. Its user root has no password.
//
// This package is not for users, and may change in any release.
package localmysql

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"syscall"

	"github.com/go-sql-driver/mysql"

	"github.com/spoorcdc/spoor/connectors/localserver"
)

// Options say how to set a server up. The zero value works.
type Options struct {
	// Version is by default what [DefaultVersion] gives.
	Version Version
	// GTID says whether gtid_mode is on. MariaDB always logs GTIDs, and gets gtid_strict_mode.
	GTID bool
	// Settings are server options, such as binlog_row_metadata. One with an empty
	// value is a bare flag, such as skip_log_bin.
	Settings map[string]string
	// TLS gives the server a certificate for 127.0.0.1 from [Server.Authority].
	// Without it MySQL has one that it signed itself, and MariaDB before 11.4 none.
	// To refuse plain connections, set require_secure_transport.
	TLS bool
	// ReplicaOf makes the server replay the whole binlog of another, whose Version
	// and GTID it then shares, and log what it replays.
	ReplicaOf *Server
}

// A Server is a MySQL or MariaDB server. Stop, Crash, Restart and Close must not
// be called at the same time as one another.
type Server struct {
	// Authority is nil without [Options.TLS]. The server trusts the client
	// certificates that it issues.
	Authority *localserver.Authority

	programs installation
	gtid     bool
	settings map[string]string
	owner    localserver.Account
	folder   *localserver.Folder
	port     int
	claim    io.Closer
	process  *localserver.Process
	db       *sql.DB
}

// Start creates a server and returns once it accepts connections. The first call
// for a version of MySQL installs it with micromamba. The context bounds only the
// start. The caller must call [Server.Close].
func Start(ctx context.Context, opts Options) (_ *Server, err error) {
	if source := opts.ReplicaOf; source != nil {
		opts.Version, opts.GTID = source.Version(), source.gtid
	}
	opts.Version = cmp.Or(opts.Version, DefaultVersion())
	s := &Server{gtid: opts.GTID, settings: settingsFor(opts)}
	if s.programs, err = install(opts.Version); err != nil {
		return nil, err
	}
	if s.owner, err = localserver.ServerAccount("mysql"); err != nil {
		return nil, err
	}
	if s.folder, err = s.owner.NewFolder("mysql", `kill -9 "$(cat "$1/pid")"`); err != nil {
		return nil, err
	}
	s.db = s.Open("")
	if err := s.setUp(ctx, opts); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func (s *Server) setUp(ctx context.Context, opts Options) (err error) {
	if err := s.fillDataFolder(); err != nil {
		return err
	}
	if opts.TLS {
		if err := s.issueCertificate(); err != nil {
			return err
		}
	}
	if s.port, s.claim, err = localserver.ClaimPort(); err != nil {
		return err
	}
	if err := s.Restart(ctx); err != nil || opts.ReplicaOf == nil {
		return err
	}
	return s.follow(ctx, opts.ReplicaOf)
}

// Version returns the version that the server was started as.
func (s *Server) Version() Version { return s.programs.version }

// Port returns the port on 127.0.0.1, which stays the same across restarts.
func (s *Server) Port() int { return s.port }

// Addr returns the host and the port.
func (s *Server) Addr() string { return "127.0.0.1:" + strconv.Itoa(s.port) }

// DataDir returns the folder that holds binlog.000001 and its successors.
func (s *Server) DataDir() string { return s.folder.Join("data") }

// Log returns what the server has logged so far.
func (s *Server) Log() string { return s.folder.Log() }

// Open returns root's connections to a database, or to none if the name is empty.
// They take several statements at once and fill in placeholders on the client.
// None is used twice, so they work across restarts and no session's state leaks:
// for a session, use [sql.DB.Conn]. The caller closes the result.
func (s *Server) Open(database string) *sql.DB {
	config := mysql.NewConfig()
	config.User, config.Net, config.Addr, config.DBName = "root", "unix", s.folder.Join("socket"), database
	config.MultiStatements, config.InterpolateParams, config.MaxAllowedPacket = true, true, 1<<30
	config.Logger = &mysql.NopLogger{}
	// The driver's own choice of collation would show in the binlog.
	_ = config.Apply(mysql.Charset("utf8mb4", ""))
	connector, _ := mysql.NewConnector(config) // fails only for options that are not set here
	db := sql.OpenDB(connector)
	db.SetMaxIdleConns(0)
	return db
}

// DB returns what Open("") does, but is closed with the server.
func (s *Server) DB() *sql.DB { return s.db }

// Exec runs one or more statements as root, in a session of their own.
func (s *Server) Exec(ctx context.Context, statements string, args ...any) error {
	_, err := s.db.ExecContext(ctx, statements, args...)
	return err
}

// Stop shuts the server down cleanly, and keeps its data. If ctx ends first, Stop
// crashes the server and returns the context's error.
func (s *Server) Stop(ctx context.Context) error {
	if err := s.process.Stop(ctx, syscall.SIGTERM); err != nil {
		s.Crash()
		return fmt.Errorf("stop %s: %w", s.Version(), err)
	}
	return nil
}

// Crash kills the server, so that its next start is a recovery.
func (s *Server) Crash() {
	s.process.Crash()
	_ = os.Remove(s.folder.Join("pid")) // the id may soon be another process's
}

// Restart stops the server if it is running, starts it on the same data and
// port, and returns once it accepts connections.
func (s *Server) Restart(ctx context.Context) (err error) {
	if err := s.Stop(ctx); err != nil {
		return err
	}
	cmd := s.programs.command(s.owner, s.programs.server, s.folder.Path, s.arguments()...)
	if s.process, err = s.folder.Start(cmd, syscall.SIGKILL); err == nil {
		err = s.process.Await(ctx, func() bool {
			// A refusal is an answer too: a test may have given root a password.
			var refusal *mysql.MySQLError
			err := s.db.PingContext(ctx)
			return err == nil || errors.As(err, &refusal)
		})
	}
	if err != nil {
		return fmt.Errorf("start %s: %w", s.Version(), err)
	}
	return nil
}

// Close stops the server and removes its files. Further calls do nothing.
func (s *Server) Close() error {
	s.Crash()
	if s.claim != nil {
		_ = s.claim.Close()
	}
	return errors.Join(s.db.Close(), s.folder.Remove())
}
