package faults

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	driver "github.com/go-sql-driver/mysql"

	"github.com/spoorcdc/spoor/compat-tests/internal/bank"
	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
	"github.com/spoorcdc/spoor/compat-tests/internal/wire"
)

func TestMySQL(t *testing.T) { check(t, mysql) }

var mysql = fixture{
	name: "MySQL", halved: true, shortSeed: 29409,
	start: func(t testbed.T, variant bool) server {
		m := testbed.StartMySQL(t, testbed.MySQLOptions{GTID: variant, Settings: map[string]string{
			"max_binlog_size":   "262144", // so that faults meet rotations
			"net_write_timeout": fmt.Sprint(silenceLimit.Seconds()),
		}})
		t.Logf("by GTID: %v", variant || m.IsMariaDB())
		return mysqlServer{m}
	},
	protocol: wire.MySQL,
}

type mysqlServer struct{ *testbed.MySQL }

func (s mysqlServer) newDatabase(t testbed.T, kafka *testbed.Kafka) database {
	db := s.NewDatabase(t)
	connector := db.ConnectorConfig(t, kafka)
	maps.Copy(connector, map[string]string{
		"database.allowPublicKeyRetrieval": "true",
		"database.query.timeout.ms":        millis(silenceLimit),
		"connect.timeout.ms":               millis(silenceLimit),
		"connect.keep.alive.interval.ms":   millis(silenceLimit),
	})
	if !s.IsMariaDB() {
		connector["database.ssl.mode"] = "disabled"
	}
	pool := db.Open()
	t.Cleanup(func() { _ = pool.Close() })
	return database{
		connector: connector, topicStem: db.Name + "." + db.Name + ".",
		otherTopics: []string{db.Name, connector["schema.history.internal.kafka.topic"]},
		dialect: bank.Dialect{
			Connect: func(ctx context.Context) (bank.Session, error) {
				conn, err := pool.Conn(ctx)
				if err != nil {
					return nil, err
				}
				return mysqlSession{conn}, nil
			},
			Begin: "BEGIN", Savepoint: "SAVEPOINT s", RollbackToSavepoint: "ROLLBACK TO s",
			// In the middle, where a definition of the wrong time garbles the row.
			AddColumn:  "SET lock_wait_timeout = 1; ALTER TABLE %s ADD %s bigint AFTER id",
			DropColumn: "SET lock_wait_timeout = 1; ALTER TABLE %s DROP %s",
		},
	}
}

type mysqlSession struct{ conn *sql.Conn }

func (s mysqlSession) Exec(ctx context.Context, statements string) error {
	const addedAlready, droppedAlready = 1060, 1091 // MySQL's ALTER has no IF EXISTS
	_, err := s.conn.ExecContext(ctx, statements)
	if e, ok := errors.AsType[*driver.MySQLError](err); ok && (e.Number == addedAlready || e.Number == droppedAlready) {
		return nil
	}
	return err
}

func (s mysqlSession) Copy(ctx context.Context, table string, rows [][]any) error {
	values := strings.Repeat(", (?, ?, ?)", len(rows))[1:]
	_, err := s.conn.ExecContext(ctx, "INSERT INTO "+table+" (id, amount, stamp) VALUES"+values, slices.Concat(rows...)...)
	return err
}

func (s mysqlSession) Query(ctx context.Context, query string) (all []map[string]any, err error) {
	rows, err := s.conn.QueryContext(ctx, query)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	names, err := rows.Columns()
	if err != nil {
		return nil, err
	}
	cells := make([]any, len(names))
	for i := range cells {
		cells[i] = new(sql.NullString)
	}
	for rows.Next() {
		if err := rows.Scan(cells...); err != nil {
			return nil, err
		}
		row := map[string]any{}
		for i, name := range names {
			row[name], _ = cells[i].(*sql.NullString).Value() // which cannot fail
		}
		all = append(all, row)
	}
	return all, rows.Err()
}

func (s mysqlSession) Close() { _ = s.conn.Close() }
