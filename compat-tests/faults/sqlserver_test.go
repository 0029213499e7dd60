//go:build large

package faults

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/spoorcdc/spoor/compat-tests/internal/bank"
	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
	"github.com/spoorcdc/spoor/compat-tests/internal/wire"
)

func TestSQLServer(t *testing.T) { check(t, sqlServer) }

// sqlServer is always the stand-in, since the checker crashes its server.
var sqlServer = fixture{
	name: "SQL Server", halved: true, shortSeed: 29409, overlaps: true,
	start: func(t testbed.T, variant bool) server {
		// The other isolation modes would keep the bank waiting for as long as a snapshot is held.
		settings := map[string]string{"snapshot.isolation.mode": "snapshot"}
		if variant {
			settings = map[string]string{"snapshot.isolation.mode": "read_committed", "data.query.mode": "function"}
		}
		t.Logf("with %v", settings)
		return standIn{testbed.StartSQLServer(t, testbed.SQLServerOptions{}), settings}
	},
	protocol: wire.SQLServer,
}

type standIn struct {
	*testbed.SQLServer
	settings map[string]string
}

func (s standIn) newDatabase(t testbed.T, kafka *testbed.Kafka) database {
	db := s.NewDatabase(t)
	connector := db.ConnectorConfig(t, kafka)
	maps.Copy(connector, s.settings)
	maps.Copy(connector, map[string]string{
		"database.query.timeout.ms": millis(silenceLimit),
		"driver.loginTimeout":       fmt.Sprint(int(silenceLimit.Seconds())),
		"poll.interval.ms":          "50",
		"streaming.fetch.size":      "200", // so that faults meet the ends of pages
	})
	var capture []string
	for _, table := range bank.Tables {
		capture = append(capture, "EXEC sys.sp_cdc_enable_table @source_schema = N'dbo', @source_name = N'"+table+"', @role_name = NULL")
	}
	pool := db.Open()
	t.Cleanup(func() { _ = pool.Close() })
	source := db.Name + "." + db.Name
	return database{
		connector: connector, source: source, topicStem: source + ".dbo.",
		otherTopics: []string{db.Name, connector["schema.history.internal.kafka.topic"]},
		// No column is added: each needs a new capture instance, and the bank cannot know
		// when the old one may go.
		dialect: bank.Dialect{
			Connect: func(ctx context.Context) (bank.Session, error) {
				conn, err := pool.Conn(ctx)
				if err != nil {
					return nil, err
				}
				return sqlServerSession{mysqlSession{conn}}, nil
			},
			Prepare: capture, SplitsKeyChanges: true,
			Begin: "BEGIN TRANSACTION", Savepoint: "SAVE TRANSACTION s", RollbackToSavepoint: "ROLLBACK TRANSACTION s",
		},
	}
}

// A sqlServerSession goes through database/sql, as MySQL's does.
type sqlServerSession struct{ mysqlSession }

func (s sqlServerSession) Copy(ctx context.Context, table string, rows [][]any) error {
	const mostValues = 1000
	for chunk := range slices.Chunk(rows, mostValues) {
		values := make([]string, len(chunk))
		for i, row := range chunk {
			values[i] = fmt.Sprintf("(%d, %d, '%s')", row...)
		}
		if err := s.Exec(ctx, "INSERT INTO "+table+" (id, amount, stamp) VALUES "+strings.Join(values, ", ")); err != nil {
			return err
		}
	}
	return nil
}
