package testbed

import (
	"context"
	"fmt"
	"strconv"

	"github.com/jackc/pgx/v5"
)

// A Database is one database of a PostgreSQL server. Its methods connect anew
// each time, so they work across restarts of the server.
type Database struct {
	Name   string
	Server *Postgres
}

// Database returns a database that exists already, such as a primary's on its standby.
func (p *Postgres) Database(name string) *Database { return &Database{name, p} }

// NewDatabase creates an empty database with a [UniqueName].
func (p *Postgres) NewDatabase(t T) *Database {
	t.Helper()
	return p.CreateDatabase(t, UniqueName("db"))
}

// CreateDatabase creates an empty database. When the test ends it is dropped,
// with its replication slots.
func (p *Postgres) CreateDatabase(t T, name string) *Database {
	t.Helper()
	p.Database("postgres").Exec(t, "CREATE DATABASE "+pgx.Identifier{name}.Sanitize())
	db := p.Database(name)
	t.Cleanup(func() { Eventually(t, db.drop) })
	return db
}

func (d *Database) drop() error {
	ctx, cancel := patiently()
	defer cancel()
	conn, err := pgx.Connect(ctx, d.Server.server.URL("postgres"))
	if err != nil {
		return nil // the test left its server down, and the database goes with the server
	}
	defer conn.Close(ctx)
	// FORCE ends sessions and drops idle slots, but refuses while a slot is in use.
	if _, err := conn.Exec(ctx, "SELECT pg_terminate_backend(active_pid) FROM pg_replication_slots WHERE database = $1", d.Name); err != nil {
		return err
	}
	if err := d.rollBackPrepared(ctx); err != nil {
		return err
	}
	_, err = conn.Exec(ctx, "DROP DATABASE IF EXISTS "+pgx.Identifier{d.Name}.Sanitize()+" WITH (FORCE)")
	return err
}

// rollBackPrepared ends prepared transactions, which would keep the database from
// being dropped and every later test from creating a slot.
func (d *Database) rollBackPrepared(ctx context.Context) error {
	conn, err := pgx.Connect(ctx, d.URL())
	if err != nil {
		return nil // the test has dropped or closed the database
	}
	defer conn.Close(ctx)
	rows, _ := conn.Query(ctx, "SELECT format('ROLLBACK PREPARED %L', gid) FROM pg_prepared_xacts WHERE database = current_database()")
	statements, err := pgx.CollectRows(rows, pgx.RowTo[string]) // reports Query's error too
	for _, statement := range statements {
		if _, err := conn.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return err
}

// URL returns the superuser's connection string.
func (d *Database) URL() string { return d.Server.server.URL(d.Name) }

// Connect opens a session that is closed when the test ends.
func (d *Database) Connect(t T) *pgx.Conn {
	t.Helper()
	conn := d.connect(t)
	t.Cleanup(func() { _ = conn.Close(context.Background()) })
	return conn
}

func (d *Database) connect(t T) *pgx.Conn {
	t.Helper()
	ctx, cancel := patiently()
	defer cancel()
	conn, err := pgx.Connect(ctx, d.URL())
	must(t, err, "connect to "+d.Name)
	return conn
}

// Exec runs sql. Without args it may hold several statements, which then form one
// transaction. It has no time limit, so that it can load a large table.
func (d *Database) Exec(t T, sql string, args ...any) {
	t.Helper()
	conn := d.connect(t)
	defer conn.Close(context.Background())
	_, err := conn.Exec(context.Background(), sql, args...)
	must(t, err, sql)
}

// A Queryable is a [Database], a [MySQLDatabase] or a [SQLServerDatabase].
type Queryable interface {
	scan(t T, value any, sql string, args []any)
}

// Query returns the one value that sql selects.
func Query[V any](t T, d Queryable, sql string, args ...any) (value V) {
	t.Helper()
	d.scan(t, &value, sql, args)
	return value
}

func (d *Database) scan(t T, value any, sql string, args []any) {
	t.Helper()
	conn := d.connect(t)
	ctx, cancel := patiently()
	defer cancel()
	defer conn.Close(ctx)
	must(t, conn.QueryRow(ctx, sql, args...).Scan(value), sql)
}

// Await waits until sql selects true.
func (d *Database) Await(t T, sql string, args ...any) {
	t.Helper()
	await(t, d, sql, args)
}

func await(t T, d Queryable, sql string, args []any) {
	t.Helper()
	Eventually(t, func() error {
		t.Helper()
		if !Query[bool](t, d, "SELECT coalesce(("+sql+"), false)", args...) {
			return fmt.Errorf("not true: %s %v", sql, args)
		}
		return nil
	})
}

// Streaming reports whether a client is reading changes from a slot. A slot that
// is only being created, or waits for a snapshot to finish, does not count.
func (d *Database) Streaming(t T, slot string) bool {
	t.Helper()
	return Query[bool](t, d, `SELECT EXISTS (SELECT FROM pg_replication_slots JOIN pg_stat_replication ON pid = active_pid
		WHERE slot_name = $1 AND state IN ('catchup', 'streaming'))`, slot)
}

// AwaitStreaming waits until a slot is [Database.Streaming].
func (d *Database) AwaitStreaming(t T, slot string) {
	t.Helper()
	Eventually(t, func() error {
		t.Helper()
		if !d.Streaming(t, slot) {
			return fmt.Errorf("nothing streams from slot %s", slot)
		}
		return nil
	})
}

// ConnectorConfig returns the least configuration of a connector that captures
// the database as its superuser. The slot and the topic prefix are the database's name.
func (d *Database) ConnectorConfig() map[string]string {
	config := map[string]string{
		"connector.class":   "io.debezium.connector.postgresql.PostgresConnector",
		"database.hostname": "127.0.0.1",
		"database.port":     strconv.Itoa(d.Server.Port()),
		"database.user":     "postgres",
		"database.dbname":   d.Name,
		"plugin.name":       "pgoutput",
		"slot.name":         d.Name,
		"topic.prefix":      d.Name,
	}
	if d.Server.password != "" {
		config["database.password"] = d.Server.password
	}
	return config
}
