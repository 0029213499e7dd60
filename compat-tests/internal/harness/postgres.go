package harness

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

type postgresDatabase struct {
	db       *testbed.Database
	sessions map[string]*pgconn.PgConn
}

func openPostgres(t testbed.T) database {
	t.Helper()
	return &postgresDatabase{testbed.SharedPostgres(t).CreateDatabase(t, databaseName), map[string]*pgconn.PgConn{}}
}

func (p *postgresDatabase) session(t testbed.T, name string) *pgconn.PgConn {
	t.Helper()
	if p.sessions[name] == nil {
		p.sessions[name] = p.db.Connect(t).PgConn()
	}
	return p.sessions[name]
}

func (p *postgresDatabase) exec(t testbed.T, session string, statements []string) {
	t.Helper()
	conn := p.session(t, session)
	for _, statement := range statements {
		// A transaction starts at the very LSN where the last one ended, unless the
		// server happened to log something between them. An empty transaction, which no
		// connector sees, makes that always so, and keeps the ranks of LSNs stable.
		if conn.TxStatus() == 'I' {
			postgresRows(t, conn, "SELECT txid_current()")
		}
		postgresRows(t, conn, statement)
	}
}

func (p *postgresDatabase) query(t testbed.T, sql string) []string {
	t.Helper()
	return postgresRows(t, p.session(t, ""), sql)
}

func postgresRows(t testbed.T, conn *pgconn.PgConn, sql string) (lines []string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), testbed.Patience)
	defer cancel()
	results, err := conn.Exec(ctx, sql).ReadAll()
	if err != nil {
		testbed.Must(t, fmt.Errorf("%s: %w", sql, err))
	}
	for _, result := range results {
		for _, row := range result.Rows {
			lines = append(lines, rowLine(row))
		}
	}
	return lines
}

func (p *postgresDatabase) port() int { return p.db.Server.Port() }

func (p *postgresDatabase) config(_ testbed.T, _ *testbed.Kafka, _, own string) map[string]string {
	config := p.db.ConnectorConfig()
	config["slot.name"], config["publication.name"] = own, own
	return config
}

func (p *postgresDatabase) expand(t testbed.T, text string) string {
	t.Helper()
	if !strings.Contains(text, "${LSN}") {
		return text
	}
	return strings.ReplaceAll(text, "${LSN}", testbed.Query[string](t, p.db, "SELECT (pg_current_wal_insert_lsn() - '0/0')::text"))
}

func slotOf(config map[string]string) string { return cmp.Or(config["slot.name"], "debezium") }

func (p *postgresDatabase) streaming(t testbed.T, config map[string]string) bool {
	t.Helper()
	return p.db.Streaming(t, slotOf(config))
}

func (p *postgresDatabase) release(t testbed.T, config map[string]string) {
	t.Helper()
	p.db.Await(t, "SELECT NOT EXISTS (SELECT FROM pg_replication_slots WHERE slot_name = $1 AND active)", slotOf(config))
}

// masker hides nothing: LSNs are ranked among all events, by maskEvents.
func (p *postgresDatabase) masker(testbed.T) func(string) string {
	return func(text string) string { return text }
}
