package testbed

import (
	"context"
	"sync"

	"github.com/spoorcdc/spoor/connectors/mysql/localmysql"
)

// MySQLOptions say how to set a server up. The zero value gives the version that
// SPOOR_TEST_MYSQL names (8.4, 9 or mariadb; by default 8.4), without gtid_mode.
type MySQLOptions = localmysql.Options

// MySQL is a MySQL or MariaDB server with a binlog.
type MySQL struct {
	// Authority signed the server's certificate, for 127.0.0.1 only. It is nil
	// without the option TLS.
	Authority *Authority

	server *localmysql.Server
}

var sharedMySQLs sync.Map // of *shared[*MySQL], by version and GTID mode

// SharedMySQL returns a server of the version under test, with GTIDs, that all
// tests of the process share. A test that stops the server, changes its settings
// or purges its log must use [StartMySQL].
func SharedMySQL(t T) *MySQL {
	t.Helper()
	return SharedMySQLOf(t, localmysql.DefaultVersion(), true)
}

// SharedMySQLOf is [SharedMySQL] for a given version, with or without gtid_mode.
func SharedMySQLOf(t T, version localmysql.Version, gtid bool) *MySQL {
	t.Helper()
	server, _ := sharedMySQLs.LoadOrStore([2]any{version, gtid}, new(shared[*MySQL]))
	return server.(*shared[*MySQL]).get(t, "the shared "+version.String(), func(t T) *MySQL {
		return StartMySQL(t, MySQLOptions{Version: version, GTID: gtid})
	})
}

// StartMySQL starts a server of the test's own.
func StartMySQL(t T, opts MySQLOptions) *MySQL {
	t.Helper()
	// The first start also installs the server.
	ctx, cancel := context.WithTimeout(context.Background(), 5*Patience)
	defer cancel()
	server, err := localmysql.Start(ctx, opts)
	must(t, err, "start MySQL")
	t.Cleanup(func() {
		logIfFailed(t, server.Version().String()+" at "+server.Addr(), server.Log())
		if err := server.Close(); err != nil {
			t.Errorf("%v", err)
		}
	})
	m := &MySQL{server: server}
	if opts.TLS {
		m.Authority = authorityOf(t, server.Authority)
	}
	return m
}

// StartReplica starts a server that replays and logs all that this one logs.
// Users from [MySQL.CreateUser] are not logged, so it has none of them.
func (m *MySQL) StartReplica(t T) *MySQL {
	t.Helper()
	return StartMySQL(t, MySQLOptions{ReplicaOf: m.server})
}

// IsMariaDB tells MariaDB from MySQL.
func (m *MySQL) IsMariaDB() bool { return m.server.Version() == localmysql.MariaDB }

// Port returns the server's port on 127.0.0.1.
func (m *MySQL) Port() int { return m.server.Port() }

// Log returns what the server has logged.
func (m *MySQL) Log() string { return m.server.Log() }

// Position returns the end of the binlog.
func (m *MySQL) Position(t T) (file string, position int64) {
	t.Helper()
	do(t, func(ctx context.Context) (err error) {
		file, position, err = m.server.Position(ctx)
		return err
	})
	return file, position
}

// Crash kills the server.
func (m *MySQL) Crash() { m.server.Crash() }

// Restart stops the server if it is running, and starts it again.
func (m *MySQL) Restart(t T) {
	t.Helper()
	do(t, m.server.Restart)
}

// CatchUp waits until a replica has replayed all that its source has logged.
func (m *MySQL) CatchUp(t T, source *MySQL) {
	t.Helper()
	do(t, func(ctx context.Context) error { return m.server.CatchUp(ctx, source.server) })
}

// Promote ends a replica's replication.
func (m *MySQL) Promote(t T) {
	t.Helper()
	do(t, m.server.Promote)
}
