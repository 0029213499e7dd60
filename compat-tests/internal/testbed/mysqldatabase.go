package testbed

import (
	"context"
	"database/sql"
	"fmt"
	"hash/crc32"
	"strconv"
	"strings"
)

// MySQLPassword is the password of every user that [MySQL.CreateUser] creates.
const MySQLPassword = "capture-me"

// A MySQLDatabase is one database of a MySQL or MariaDB server. Its methods connect
// anew each time, as root, so they work across restarts of the server.
type MySQLDatabase struct {
	Name   string
	Server *MySQL
}

// Database returns a database that exists already, such as a source's on its
// replica. An empty name gives sessions with no default database.
func (m *MySQL) Database(name string) *MySQLDatabase { return &MySQLDatabase{name, m} }

// NewDatabase creates an empty database with a [UniqueName]. It lives as long as
// the server, since dropping it would show in the log that other tests read.
func (m *MySQL) NewDatabase(t T) *MySQLDatabase {
	t.Helper()
	db := m.Database(UniqueName("db"))
	m.Database("").Exec(t, "CREATE DATABASE "+db.Name)
	return db
}

// CreateUser creates a user with the server's default login and the privileges
// that Debezium asks for, unless it exists. The binlog does not show it.
func (m *MySQL) CreateUser(t T, name string) {
	t.Helper()
	m.Database("").Exec(t, `SET sql_log_bin = 0; CREATE USER IF NOT EXISTS ? IDENTIFIED BY ?;
		GRANT SELECT, RELOAD, SHOW DATABASES, LOCK TABLES, REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO ?`, name, MySQLPassword, name)
}

const dumpsOfUser = " FROM information_schema.processlist WHERE command LIKE 'Binlog Dump%' AND user = ?"

// Streaming reports whether the server is sending its binlog to a user. It may
// notice only at its next write that the client has gone: see [MySQL.EndStreams].
func (m *MySQL) Streaming(t T, user string) bool {
	t.Helper()
	return Query[bool](t, m.Database(""), "SELECT count(*) > 0"+dumpsOfUser, user)
}

// EndStreams kills the connections over which a user reads the binlog, and waits
// until they are gone.
func (m *MySQL) EndStreams(t T, user string) {
	t.Helper()
	root := m.Database("")
	for id := range strings.FieldsSeq(Query[string](t, root, "SELECT coalesce(group_concat(id SEPARATOR ' '), '')"+dumpsOfUser, user)) {
		_ = m.server.Exec(context.Background(), "KILL "+id) // it may have ended by itself
		root.Await(t, "SELECT count(*) = 0 FROM information_schema.processlist WHERE id = "+id)
	}
}

// Connect opens a session that is closed when the test ends.
func (d *MySQLDatabase) Connect(t T) *sql.Conn {
	t.Helper()
	return connectIn(t, d.Open())
}

// Open returns a pool that keeps no idle connections. The caller closes it.
func (d *MySQLDatabase) Open() *sql.DB { return d.Server.server.Open(d.Name) }

// Exec runs statements in one session. Each is a transaction, unless they say
// BEGIN. It has no time limit, so that it can load a large table.
func (d *MySQLDatabase) Exec(t T, statements string, args ...any) {
	t.Helper()
	execIn(t, d.Open(), statements, args)
}

func (d *MySQLDatabase) scan(t T, value any, query string, args []any) {
	t.Helper()
	scanIn(t, d.Open(), value, query, args)
}

// Await waits until a query selects true.
func (d *MySQLDatabase) Await(t T, query string, args ...any) {
	t.Helper()
	await(t, d, query, args)
}

// AwaitStreaming waits until the user of [MySQLDatabase.ConnectorConfig] is [MySQL.Streaming].
func (d *MySQLDatabase) AwaitStreaming(t T) {
	t.Helper()
	Eventually(t, func() error {
		t.Helper()
		if !d.Server.Streaming(t, d.Name) {
			return fmt.Errorf("user %s does not read the binlog", d.Name)
		}
		return nil
	})
}

// ConnectorConfig returns the least configuration with which both spoor and
// Debezium capture the database. The topic prefix and the user, which it creates,
// are the database's name, and the schema history goes to history.NAME.
func (d *MySQLDatabase) ConnectorConfig(t T, kafka *Kafka) map[string]string {
	t.Helper()
	config := d.Server.ConnectorConfig(t, kafka, d.Name, d.Name)
	config["database.include.list"] = d.Name
	return config
}

// ConnectorConfig is [MySQLDatabase.ConnectorConfig] for all databases. Each user
// has a server id of its own.
func (m *MySQL) ConnectorConfig(t T, kafka *Kafka, prefix, user string) map[string]string {
	t.Helper()
	m.CreateUser(t, user)
	class := "io.debezium.connector.mysql.MySqlConnector"
	if m.IsMariaDB() {
		class = "io.debezium.connector.mariadb.MariaDbConnector"
	}
	return map[string]string{
		"connector.class":    class,
		"database.hostname":  "127.0.0.1",
		"database.port":      strconv.Itoa(m.Port()),
		"database.user":      user,
		"database.password":  MySQLPassword,
		"database.server.id": fmt.Sprint(1000 + crc32.ChecksumIEEE([]byte(user))>>2),
		"topic.prefix":       prefix,

		"schema.history.internal.kafka.bootstrap.servers": kafka.BootstrapServers(),
		"schema.history.internal.kafka.topic":             "history." + prefix,
	}
}
