package faults

import (
	"cmp"
	"context"
	"maps"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/spoorcdc/spoor/compat-tests/internal/bank"
	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
	"github.com/spoorcdc/spoor/compat-tests/internal/wire"
	"github.com/spoorcdc/spoor/offsets"
)

func TestPostgres(t *testing.T) { check(t, postgres) }

var postgres = fixture{
	name: "PostgreSQL", shortSeed: 49858,
	start: func(t testbed.T, _ bool) server {
		return postgresServer{testbed.StartPostgres(t, testbed.PostgresOptions{Settings: map[string]string{
			"wal_sender_timeout": millis(silenceLimit),
			"max_wal_size":       "128MB", // which bounds the recovery after a crash
		}})}
	},
	protocol: wire.Postgres,
	confirms: true,
	// Inside a transaction, lsn may be past the last commit; a snapshot has no other.
	position: func(o offsets.Offset) uint64 {
		position, _ := cmp.Or(o["lsn_commit"], o["lsn"]).(int64)
		return uint64(position)
	},
}

type postgresServer struct{ *testbed.Postgres }

func (s postgresServer) newDatabase(t testbed.T, _ *testbed.Kafka) database {
	db := s.NewDatabase(t)
	connector := db.ConnectorConfig()
	maps.Copy(connector, map[string]string{
		"database.sslmode":          "disable",
		"database.query.timeout.ms": millis(silenceLimit),
		"status.update.interval.ms": "500",
	})
	slot := &slotReader{db: db}
	t.Cleanup(slot.close)
	return database{
		connector: connector, topicStem: db.Name + ".public.", confirmed: slot.confirmed,
		dialect: bank.Dialect{
			Connect: func(ctx context.Context) (bank.Session, error) {
				conn, err := pgx.Connect(ctx, db.URL())
				if err != nil {
					return nil, err
				}
				return postgresSession{conn}, nil
			},
			Prepare: []string{"ALTER TABLE savings REPLICA IDENTITY FULL"},
			Begin:   "BEGIN", Savepoint: "SAVEPOINT s", RollbackToSavepoint: "ROLLBACK TO s",
			AddColumn:  "SET LOCAL lock_timeout = 50; ALTER TABLE %s ADD IF NOT EXISTS %s bigint",
			DropColumn: "SET LOCAL lock_timeout = 50; ALTER TABLE %s DROP IF EXISTS %s",
		},
	}
}

type postgresSession struct{ conn *pgx.Conn }

func (s postgresSession) Exec(ctx context.Context, sql string) error {
	_, err := s.conn.Exec(ctx, sql)
	return err
}

func (s postgresSession) Copy(ctx context.Context, table string, rows [][]any) error {
	_, err := s.conn.CopyFrom(ctx, pgx.Identifier{table}, []string{"id", "amount", "stamp"}, pgx.CopyFromRows(rows))
	return err
}

func (s postgresSession) Query(ctx context.Context, sql string) ([]map[string]any, error) {
	rows, _ := s.conn.Query(ctx, sql, pgx.QueryExecModeSimpleProtocol)
	return pgx.CollectRows(rows, pgx.RowToMap) // reports Query's error too
}

func (s postgresSession) Close() { _ = s.conn.Close(context.Background()) }

// A slotReader keeps its connection from one reading to the next.
type slotReader struct {
	db   *testbed.Database
	conn *pgx.Conn
}

func (r *slotReader) confirmed(ctx context.Context) (position uint64, err error) {
	if r.conn == nil || r.conn.IsClosed() {
		if r.conn, err = pgx.Connect(ctx, r.db.URL()); err != nil {
			return 0, err
		}
	}
	err = r.conn.QueryRow(ctx, "SELECT (confirmed_flush_lsn - '0/0')::bigint FROM pg_replication_slots WHERE slot_name = $1", r.db.Name).Scan(&position)
	return position, err
}

func (r *slotReader) close() {
	if r.conn != nil {
		_ = r.conn.Close(context.Background())
	}
}
