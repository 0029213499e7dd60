package testbed

import (
	"cmp"
	"context"
	"crypto/tls"
	"net"
	"net/url"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/spoorcdc/spoor/compat-tests/internal/tds"
	"github.com/spoorcdc/spoor/compat-tests/internal/tds/engine"
)

// sqlServerPassword is the password of every login that the testbed creates, and of sa.
const sqlServerPassword = "Capture-me-1"

// SQLServerOptions say how to set a stand-in up.
type SQLServerOptions struct {
	// TLS lets clients encrypt.
	TLS bool
	// Azure makes it Azure SQL Database.
	Azure bool
	// Zone is the server's time zone; by default, UTC.
	Zone *time.Location
	// FillerInterval is how often an idle capture job writes a filler row; by default, each second.
	FillerInterval time.Duration
}

// SQLServer is the stand-in of package tds, which runs in the test's process, or a
// real server.
type SQLServer struct {
	// Authority signed the server's certificate, for 127.0.0.1 only. It is nil
	// without the option TLS.
	Authority *Authority

	host, password string
	port           int
	standIn        *tds.Server // nil for a real server
	stop           func()

	mu       sync.Mutex
	queries  map[string][]string // by login
	texts    map[string]string   // each text once
	released map[string]int      // how many of them Streaming ignores
	watchers []*func(login, sql string)
}

var sharedSQLServer shared[*SQLServer]

// HasRealSQLServer reports whether [SharedSQLServer] is a real one.
func HasRealSQLServer() bool { return os.Getenv("SPOOR_TEST_SQLSERVER") != "" }

// SharedSQLServer returns a server that all tests of the process share: the real one
// at SPOOR_TEST_SQLSERVER, which is [sa:PASSWORD@]HOST:PORT, or else a stand-in.
func SharedSQLServer(t T) *SQLServer {
	t.Helper()
	return sharedSQLServer.get(t, "the shared SQL Server", func(t T) *SQLServer {
		if !HasRealSQLServer() {
			return StartSQLServer(t, SQLServerOptions{})
		}
		address, err := url.Parse("sqlserver://" + strings.TrimPrefix(os.Getenv("SPOOR_TEST_SQLSERVER"), "sqlserver://"))
		must(t, err, "read SPOOR_TEST_SQLSERVER")
		port, err := strconv.Atoi(cmp.Or(address.Port(), "1433"))
		must(t, err, "read SPOOR_TEST_SQLSERVER")
		password, _ := address.User.Password()
		return &SQLServer{host: address.Hostname(), port: port, password: cmp.Or(password, sqlServerPassword)}
	})
}

// StartSQLServer starts a stand-in of the test's own. The test fails if it gets a
// statement that it does not know.
func StartSQLServer(t T, opts SQLServerOptions) *SQLServer {
	t.Helper()
	e := engine.New(engine.Options{
		Password: sqlServerPassword, Azure: opts.Azure, Zone: cmp.Or(opts.Zone, time.UTC), FillerInterval: cmp.Or(opts.FillerInterval, time.Second),
	})
	t.Cleanup(inBackground(e.RunAgent))
	t.Cleanup(func() { reportGaps(t, e, "") })
	server := tds.Server{Engine: e}
	var authority *Authority
	if opts.TLS {
		authority = NewAuthority(t)
		certificate, err := tls.X509KeyPair(authority.issue(t, "127.0.0.1"))
		must(t, err, "read the server's certificate")
		server.Certificate = &certificate
	}
	return serveSQL(t, server, authority)
}

// StartReplica starts a readable secondary of a stand-in, which is never behind.
// It admits only clients whose ApplicationIntent is ReadOnly.
func (s *SQLServer) StartReplica(t T) *SQLServer {
	t.Helper()
	s.mustBeStandIn(t)
	server := *s.standIn
	server.Replica = true
	return serveSQL(t, server, s.Authority)
}

func serveSQL(t T, server tds.Server, authority *Authority) *SQLServer {
	t.Helper()
	s := &SQLServer{
		Authority: authority, host: "127.0.0.1", port: FreePort(t), password: sqlServerPassword, standIn: &server, stop: func() {},
		queries: map[string][]string{}, texts: map[string]string{}, released: map[string]int{},
	}
	server.OnRequest = s.note
	s.Restart(t)
	t.Cleanup(s.Crash)
	return s
}

// inBackground starts run, and returns a function that stops it and waits.
func inBackground(run func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { run(ctx) })
	return func() {
		cancel()
		running.Wait()
	}
}

// reportGaps fails the test for what the stand-in did not understand in one database, or in any.
func reportGaps(t T, e *engine.Engine, database string) {
	for _, gap := range e.Gaps() {
		if database == "" || gap.Database == database {
			t.Errorf("the stand-in for SQL Server cannot run a statement: %s\n%.3000s", gap.Reason, gap.Text)
		}
	}
}

func (s *SQLServer) mustBeStandIn(t T) {
	t.Helper()
	if s.standIn == nil {
		t.Fatalf("only a stand-in can do this: use StartSQLServer")
	}
}

// Port returns the server's port.
func (s *SQLServer) Port() int { return s.port }

// Crash drops all connections of a stand-in, and takes no more. What was committed stays.
func (s *SQLServer) Crash() { s.stop() }

// Restart crashes a stand-in if it is running, and starts it again.
func (s *SQLServer) Restart(t T) {
	t.Helper()
	s.mustBeStandIn(t)
	s.Crash()
	listener, err := net.Listen("tcp", loopback(s.port))
	must(t, err, "listen for SQL Server's clients")
	s.stop = inBackground(func(ctx context.Context) { s.standIn.Serve(ctx, listener) })
}

func (s *SQLServer) note(login, sql string) {
	s.mu.Lock()
	if login != "sa" {
		if _, ok := s.texts[sql]; !ok {
			s.texts[sql] = sql
		}
		s.queries[login] = append(s.queries[login], s.texts[sql])
	}
	watchers := slices.Clone(s.watchers)
	s.mu.Unlock()
	for _, watch := range watchers {
		(*watch)(login, sql)
	}
}

// Queries returns the text of each request that a stand-in has had from a login other than sa.
func (s *SQLServer) Queries(login string) []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clip(s.queries[login])
}

// QueryCount returns the number of [SQLServer.Queries].
func (s *SQLServer) QueryCount(login string) int { return len(s.Queries(login)) }

// OnQuery has a stand-in call watch before it runs each request, until the test ends.
// Calls can overlap, and watch may use the server.
func (s *SQLServer) OnQuery(t T, watch func(login, sql string)) {
	t.Helper()
	s.mustBeStandIn(t)
	s.mu.Lock()
	defer s.mu.Unlock()
	s.watchers = append(s.watchers, &watch)
	t.Cleanup(func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.watchers = slices.DeleteFunc(s.watchers, func(other *func(string, string)) bool { return other == &watch })
	})
}
