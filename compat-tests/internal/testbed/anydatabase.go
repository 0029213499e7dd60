package testbed

import (
	"context"
	"database/sql"
	"regexp"

	"github.com/spoorcdc/spoor/connectors/mysql/localmysql"
)

// Servers names the kinds of server that [NewAnyDatabase] takes.
var Servers = []string{"postgres", "mysql", "mariadb", "sqlserver"}

// An AnyDatabase is a database of a shared server, for a test that is the same on all
// kinds. Its name is also the topic prefix of its connector.
type AnyDatabase struct {
	Name string
	// Schema is what stands before a table's name in a pattern.
	Schema string

	postgres  *Database
	mysql     *MySQLDatabase
	sqlserver *SQLServerDatabase
	run       func(statement string) error // in one session
}

// NewAnyDatabase creates an empty database on one of the [Servers]; by default, on PostgreSQL.
func NewAnyDatabase(t T, server string) *AnyDatabase {
	t.Helper()
	inSession := func(conn *sql.Conn) func(string) error {
		return func(statement string) error { _, err := conn.ExecContext(context.Background(), statement); return err }
	}
	onMySQL := func(db *MySQLDatabase) *AnyDatabase {
		return &AnyDatabase{Name: db.Name, Schema: db.Name, mysql: db, run: inSession(db.Connect(t))}
	}
	switch server {
	case "", "postgres":
		db := SharedPostgres(t).NewDatabase(t)
		conn := db.Connect(t)
		return &AnyDatabase{Name: db.Name, Schema: "public", postgres: db, run: func(statement string) error { _, err := conn.Exec(context.Background(), statement); return err }}
	case "mysql":
		return onMySQL(SharedMySQL(t).NewDatabase(t))
	case "mariadb":
		return onMySQL(SharedMySQLOf(t, localmysql.MariaDB, true).NewDatabase(t))
	case "sqlserver":
		db := SharedSQLServer(t).NewDatabase(t)
		return &AnyDatabase{Name: db.Name, Schema: "dbo", sqlserver: db, run: inSession(db.Connect(t))}
	}
	t.Fatalf("there is no server %q; use one of %v", server, Servers)
	return nil
}

var createTable = regexp.MustCompile(`^\s*CREATE TABLE (\w+) `)

// Exec runs statements in the database's one session. SQL Server captures each table that they create.
func (d *AnyDatabase) Exec(t T, statements ...string) {
	t.Helper()
	for _, statement := range statements {
		must(t, d.run(statement), statement[:min(len(statement), 200)])
		if m := createTable.FindStringSubmatch(statement); m != nil && d.sqlserver != nil {
			d.sqlserver.Capture(t, "dbo."+m[1])
		}
	}
}

// Transact runs statements as one transaction.
func (d *AnyDatabase) Transact(t T, statements ...string) {
	t.Helper()
	if d.sqlserver != nil {
		d.Exec(t, "BEGIN TRANSACTION")
	} else {
		d.Exec(t, "BEGIN")
	}
	d.Exec(t, append(statements[:len(statements):len(statements)], "COMMIT")...)
}

// LogWholeRows makes PostgreSQL log the old rows of tables, as the others do.
func (d *AnyDatabase) LogWholeRows(t T, tables ...string) {
	t.Helper()
	for _, table := range tables {
		if d.postgres != nil {
			d.Exec(t, "ALTER TABLE "+table+" REPLICA IDENTITY FULL")
		}
	}
}

// Topic returns a table's default topic.
func (d *AnyDatabase) Topic(table string) string {
	if d.sqlserver != nil {
		return d.Name + "." + d.Name + ".dbo." + table
	}
	return d.Name + "." + d.Schema + "." + table
}

// TrailSource returns the name by which a consumer finds the trail.
func (d *AnyDatabase) TrailSource() string {
	if d.sqlserver != nil {
		return d.Name + "." + d.Name
	}
	return d.Name
}

// ConnectorConfig returns the least configuration of a connector that captures the database.
func (d *AnyDatabase) ConnectorConfig(t T, kafka *Kafka) map[string]string {
	t.Helper()
	switch {
	case d.postgres != nil:
		return d.postgres.ConnectorConfig()
	case d.mysql != nil:
		return d.mysql.ConnectorConfig(t, kafka)
	}
	return d.sqlserver.ConnectorConfig(t, kafka)
}

// AwaitStreaming waits until that connector reads the log.
func (d *AnyDatabase) AwaitStreaming(t T) {
	t.Helper()
	switch {
	case d.postgres != nil:
		d.postgres.AwaitStreaming(t, d.Name)
	case d.mysql != nil:
		d.mysql.AwaitStreaming(t)
	default:
		d.sqlserver.AwaitStreaming(t)
	}
}

// AwaitStopped waits until the server has noticed that it no longer does, and has all
// that was committed ready for its next start.
func (d *AnyDatabase) AwaitStopped(t T) {
	t.Helper()
	switch {
	case d.postgres != nil:
		d.postgres.Await(t, "SELECT NOT EXISTS (SELECT FROM pg_replication_slots WHERE slot_name = $1 AND active)", d.Name)
	case d.mysql != nil:
		d.mysql.Server.EndStreams(t, d.Name)
	default:
		d.sqlserver.AwaitCaptured(t)
	}
}
