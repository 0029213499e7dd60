// Package localpg runs a throwaway PostgreSQL server that is ready for logical
// replication, for demonstrations and tests. The server listens on loopback
// only, does not sync its writes, and vanishes with its files when it is closed
// or the process that started it dies. It works on Linux and macOS.
//
// This package is not for users, and may change in any release.
package localpg

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"github.com/spoorcdc/spoor/connectors/localserver"
)

const superuser = "postgres"

// Options say how to set a server up. The zero value works.
type Options struct {
	// BinDir is the folder of PostgreSQL's programs; by default, what [Find] gives.
	BinDir string
	// Port is the TCP port; by default, a free one.
	Port int
	// Password is that of the superuser, postgres. If it is empty, every user
	// of this machine may connect as any role.
	Password string
	// Settings go into postgresql.conf.
	Settings map[string]string
	// Files are written into the data folder by name, such as pg_hba.conf or server.key.
	Files map[string]string
	// StandbyOf makes the server a streaming standby of another, whose programs
	// and password it then shares.
	StandbyOf *Server
}

// A Server is a PostgreSQL server. Stop, Crash, Restart and Close must not be
// called at the same time as one another.
type Server struct {
	binDir     string
	port       int
	password   string
	owner      localserver.Account
	folder     *localserver.Folder
	postmaster *localserver.Process
}

// Start creates a server and returns once it accepts connections. The context
// bounds only the start. The caller must call [Server.Close].
func Start(ctx context.Context, opts Options) (*Server, error) {
	s, err := newServer(opts)
	if err != nil {
		return nil, err
	}
	if err := s.initialize(ctx, opts); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	// Chosen last, to leave others the least time to take it.
	if s.port == 0 {
		if s.port, err = freePort(); err != nil {
			return nil, errors.Join(err, s.Close())
		}
	}
	if err := s.Restart(ctx); err != nil {
		return nil, errors.Join(err, s.Close())
	}
	return s, nil
}

func newServer(opts Options) (_ *Server, err error) {
	s := &Server{binDir: opts.BinDir, port: opts.Port, password: opts.Password}
	if primary := opts.StandbyOf; primary != nil {
		s.binDir, s.password = primary.binDir, primary.password
	}
	if s.binDir == "" {
		if s.binDir, err = Find(""); err != nil {
			return nil, err
		}
	}
	if s.binDir, err = filepath.Abs(s.binDir); err != nil {
		return nil, err
	}
	if !isServer(s.binDir) {
		return nil, fmt.Errorf("%s does not hold PostgreSQL's initdb, pg_ctl and postgres", s.binDir)
	}
	if s.owner, err = localserver.ServerAccount("postgres"); err != nil {
		return nil, err
	}
	if s.folder, err = s.owner.NewFolder("postgres", `"$2" stop -m immediate -D "$1/data"`, s.program("pg_ctl")); err != nil {
		return nil, err
	}
	return s, nil
}

// Port returns the port on 127.0.0.1, which stays the same across restarts.
func (s *Server) Port() int { return s.port }

// URL returns the superuser's connection string for a database. The database
// named postgres exists from the start.
func (s *Server) URL(database string) string {
	u := url.URL{Scheme: "postgres", User: url.User(superuser), Host: "127.0.0.1:" + strconv.Itoa(s.port), Path: "/" + database}
	if s.password != "" {
		u.User = url.UserPassword(superuser, s.password)
	}
	return u.String()
}

// Log returns what the server has logged so far.
func (s *Server) Log() string { return s.folder.Log() }

// Stop shuts the server down in PostgreSQL's fast mode, and keeps its data. That
// mode waits for replication clients to confirm what they were sent; if ctx ends
// first, Stop crashes the server and returns the context's error.
func (s *Server) Stop(ctx context.Context) error {
	if err := s.postmaster.Stop(ctx, syscall.SIGINT); err != nil {
		return fmt.Errorf("stop PostgreSQL: %w", err)
	}
	return nil
}

// Crash shuts the server down in PostgreSQL's immediate mode, with no
// checkpoint, so that its next start is a recovery.
func (s *Server) Crash() { s.postmaster.Crash() }

// Restart stops the server if it is running, starts it on the same data and
// port, and returns once it accepts connections.
func (s *Server) Restart(ctx context.Context) (err error) {
	if err := s.Stop(ctx); err != nil {
		return err
	}
	cmd := s.owner.Adopt(exec.Command(s.program("postgres"), "-D", s.dataDir(), "-p", strconv.Itoa(s.port)))
	if s.postmaster, err = s.folder.Start(cmd, syscall.SIGQUIT); err == nil {
		err = s.postmaster.Await(ctx, s.ready)
	}
	if err != nil {
		return fmt.Errorf("start PostgreSQL: %w", err)
	}
	return nil
}

// Close stops the server and removes its files. Further calls do nothing.
func (s *Server) Close() error {
	s.Crash()
	return s.folder.Remove()
}

// ready reads the status line of the pid file, as pg_ctl does. Unlike a trial
// connection, that works whatever pg_hba.conf allows.
func (s *Server) ready() bool {
	const pidLine, statusLine = 0, 7
	text, _ := os.ReadFile(filepath.Join(s.dataDir(), "postmaster.pid")) // missing at first
	lines := strings.Split(string(text), "\n")
	return len(lines) > statusLine && lines[pidLine] == strconv.Itoa(s.postmaster.Pid()) &&
		strings.TrimSpace(lines[statusLine]) == "ready"
}

func (s *Server) program(name string) string { return filepath.Join(s.binDir, name) }
func (s *Server) dataDir() string            { return s.folder.Join("data") }

func freePort() (int, error) {
	l, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return 0, fmt.Errorf("find a free port: %w", err)
	}
	return l.Addr().(*net.TCPAddr).Port, l.Close()
}
