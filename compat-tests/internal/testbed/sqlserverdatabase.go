package testbed

import (
	"database/sql"
	"fmt"
	"net"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"

	mssql "github.com/microsoft/go-mssqldb"
)

// A SQLServerDatabase is one database of a [SQLServer]. Its methods connect anew
// each time, as sa, so they work across restarts of the server.
type SQLServerDatabase struct {
	Name   string
	Server *SQLServer
}

// Database returns a database that exists already.
func (s *SQLServer) Database(name string) *SQLServerDatabase { return &SQLServerDatabase{name, s} }

// NewDatabase is [SQLServer.CreateDatabase] with a [UniqueName].
func (s *SQLServer) NewDatabase(t T) *SQLServerDatabase {
	t.Helper()
	if s.standIn == nil {
		return s.CreateDatabase(t, UniqueName(fmt.Sprint("db", os.Getpid()))) // other packages' tests use it too
	}
	return s.CreateDatabase(t, UniqueName("db"))
}

// CreateDatabase creates an empty database that is enabled for CDC and allows
// snapshot isolation. On a real server it is dropped when the test ends.
func (s *SQLServer) CreateDatabase(t T, name string) *SQLServerDatabase {
	t.Helper()
	db, master, quoted := s.Database(name), s.Database("master"), bracketed(name)
	master.Exec(t, "CREATE DATABASE "+quoted)
	t.Cleanup(func() {
		if s.standIn != nil {
			reportGaps(t, s.standIn.Engine, name)
		} else {
			master.Exec(t, "ALTER DATABASE "+quoted+" SET SINGLE_USER WITH ROLLBACK IMMEDIATE; DROP DATABASE "+quoted)
		}
	})
	db.Exec(t, "ALTER DATABASE CURRENT SET ALLOW_SNAPSHOT_ISOLATION ON")
	db.Exec(t, "EXEC sys.sp_cdc_enable_db")
	return db
}

func bracketed(name string) string { return "[" + strings.ReplaceAll(name, "]", "]]") + "]" }

// CreateLogin creates a login with sqlServerPassword and no rights, unless it exists.
func (s *SQLServer) CreateLogin(t T, name string) {
	t.Helper()
	s.Database("master").Exec(t, "IF NOT EXISTS (SELECT 1 FROM sys.server_principals WHERE name = @p1) CREATE LOGIN "+
		bracketed(name)+" WITH PASSWORD = '"+sqlServerPassword+"'", name)
}

// AddReader gives a login, which it creates if need be, all that a connector can use.
func (d *SQLServerDatabase) AddReader(t T, login string) {
	t.Helper()
	d.Server.CreateLogin(t, login)
	d.Server.Database("master").Exec(t, "GRANT VIEW SERVER STATE TO "+bracketed(login))
	d.Exec(t, fmt.Sprintf(`IF NOT EXISTS (SELECT 1 FROM sys.database_principals WHERE name = @p1) CREATE USER %[1]s FOR LOGIN %[1]s;
		ALTER ROLE db_datareader ADD MEMBER %[1]s; GRANT VIEW DATABASE STATE, VIEW DEFINITION TO %[1]s`, bracketed(login)), login)
}

// URL returns go-mssqldb's connection string for a login with sqlServerPassword, or for sa.
func (d *SQLServerDatabase) URL(login string) string {
	s, password := d.Server, sqlServerPassword
	if login == "sa" {
		password = s.password
	}
	options := url.Values{"database": {d.Name}, "encrypt": {"disable"}}
	if s.standIn != nil && s.standIn.Replica {
		options.Set("ApplicationIntent", "ReadOnly")
	}
	host := net.JoinHostPort(s.host, strconv.Itoa(s.port))
	return (&url.URL{Scheme: "sqlserver", User: url.UserPassword(login, password), Host: host, RawQuery: options.Encode()}).String()
}

// Open returns a pool that keeps no idle connections. The caller closes it.
func (d *SQLServerDatabase) Open() *sql.DB {
	connector, err := mssql.NewConnector(d.URL("sa"))
	if err != nil {
		panic(err) // URL makes only valid ones
	}
	pool := sql.OpenDB(connector)
	pool.SetMaxIdleConns(0)
	return pool
}

// Connect opens a session that is closed when the test ends.
func (d *SQLServerDatabase) Connect(t T) *sql.Conn {
	t.Helper()
	return connectIn(t, d.Open())
}

// Exec runs a batch, whose arguments are @p1 and so on. Each statement is a
// transaction, unless the batch begins one.
func (d *SQLServerDatabase) Exec(t T, batch string, args ...any) {
	t.Helper()
	execIn(t, d.Open(), batch, args)
}

func (d *SQLServerDatabase) scan(t T, value any, query string, args []any) {
	t.Helper()
	scanIn(t, d.Open(), value, query, args)
}

// Await waits until a condition holds.
func (d *SQLServerDatabase) Await(t T, condition string, args ...any) {
	t.Helper()
	Eventually(t, func() error {
		t.Helper()
		if !Query[bool](t, d, "SELECT CASE WHEN "+condition+" THEN 1 ELSE 0 END", args...) {
			return fmt.Errorf("not true: %s %v", condition, args)
		}
		return nil
	})
}

// Capture gives each table, named as schema.table, a capture instance with no gating role.
func (d *SQLServerDatabase) Capture(t T, tables ...string) {
	t.Helper()
	for _, table := range tables {
		schema, name, _ := strings.Cut(table, ".")
		d.Exec(t, "EXEC sys.sp_cdc_enable_table @source_schema = @p1, @source_name = @p2, @role_name = NULL", schema, name)
	}
}

// AwaitCaptured waits until the capture job has read all that was committed before the call.
func (d *SQLServerDatabase) AwaitCaptured(t T) {
	t.Helper()
	// The first scan to end from now on may have begun too early, but not the second.
	const latest = "(SELECT MAX(end_time) FROM sys.dm_cdc_log_scan_sessions WHERE session_id > 0 AND tran_count = 0)"
	now := "SELECT CAST(CAST(SYSDATETIME() AS datetime2(3)) AS varchar(30))"
	d.Await(t, latest+" > CAST(@p1 AS datetime)", Query[string](t, d, now))
	if d.Server.standIn == nil {
		d.Await(t, latest+" > CAST(@p1 AS datetime)", Query[string](t, d, now))
	}
}

// pollText matches what spoor and Debezium ask at each poll.
var pollText = regexp.MustCompile(`(?i)FROM \S*cdc\.lsn_time_mapping`)

// Streaming reports whether the latest requests of a login are those of a connector
// that polls for changes. On a real server, whose requests the testbed does not see,
// it asks for the last one of each session.
func (s *SQLServer) Streaming(t T, login string) bool {
	t.Helper()
	if s.standIn == nil {
		return Query[bool](t, s.Database("master"), `SELECT CASE WHEN EXISTS (SELECT 1 FROM sys.dm_exec_sessions AS s
			JOIN sys.dm_exec_connections AS c ON c.session_id = s.session_id CROSS APPLY sys.dm_exec_sql_text(c.most_recent_sql_handle) AS q
			WHERE s.login_name = @p1 AND q.text LIKE '%cdc.lsn_time_mapping%') THEN 1 ELSE 0 END`, login)
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	since := s.queries[login][s.released[login]:]
	polls := 0
	for _, text := range slices.Backward(since) {
		if pollText.MatchString(text) {
			polls++
		} else if setupText.MatchString(text) {
			break
		}
		if polls == 3 {
			return true
		}
	}
	return false
}

// setupText matches what a connector asks when it starts or takes a snapshot, and
// when it waits for the capture job before one.
var setupText = regexp.MustCompile(`(?i)sys\.databases|sp_tables|TABLOCKX|^BEGIN TRAN`)

// EndStreams makes [SQLServer.Streaming] forget the requests so far.
func (s *SQLServer) EndStreams(login string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.standIn != nil {
		s.released[login] = len(s.queries[login])
	}
}

// AwaitStreaming waits until the login of [SQLServerDatabase.ConnectorConfig] is
// [SQLServer.Streaming], by requests that come after the call.
func (d *SQLServerDatabase) AwaitStreaming(t T) {
	t.Helper()
	d.Server.EndStreams(d.Name)
	Eventually(t, func() error {
		t.Helper()
		if !d.Server.Streaming(t, d.Name) {
			return fmt.Errorf("login %s does not poll for changes", d.Name)
		}
		return nil
	})
}

// ConnectorConfig returns the least configuration with which both spoor and
// Debezium capture the database. The topic prefix and the login, which it creates,
// are the database's name, and the schema history goes to history.NAME.
func (d *SQLServerDatabase) ConnectorConfig(t T, kafka *Kafka) map[string]string {
	t.Helper()
	return d.ConnectorConfigAs(t, kafka, d.Name, d.Name)
}

// ConnectorConfigAs is [SQLServerDatabase.ConnectorConfig] with another prefix and login.
func (d *SQLServerDatabase) ConnectorConfigAs(t T, kafka *Kafka, prefix, login string) map[string]string {
	t.Helper()
	d.AddReader(t, login)
	config := map[string]string{
		"connector.class":   "io.debezium.connector.sqlserver.SqlServerConnector",
		"database.hostname": d.Server.host,
		"database.port":     strconv.Itoa(d.Server.port),
		"database.user":     login,
		"database.password": sqlServerPassword,
		"database.names":    d.Name,
		"topic.prefix":      prefix,

		"schema.history.internal.kafka.bootstrap.servers": kafka.BootstrapServers(),
		"schema.history.internal.kafka.topic":             "history." + prefix,
	}
	if d.Server.Authority == nil {
		config["driver.encrypt"] = "false"
	}
	return config
}
