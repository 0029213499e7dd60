package harness

import (
	"context"
	"fmt"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

// sessions are a case's connections to its database, by name.
type sessions struct {
	db    *testbed.Database
	conns map[string]*pgconn.PgConn
}

func (ss *sessions) get(t testbed.T, name string) *pgconn.PgConn {
	t.Helper()
	if ss.conns[name] == nil {
		ss.conns[name] = ss.db.Connect(t).PgConn()
	}
	return ss.conns[name]
}

// exec runs a script one statement at a time, so that each is a transaction unless
// the script says BEGIN.
func (ss *sessions) exec(t testbed.T, session, script string) {
	t.Helper()
	conn := ss.get(t, session)
	for _, statement := range splitStatements(script) {
		// A transaction starts at the very LSN where the last one ended, unless the
		// server happened to log something between them. An empty transaction, which no
		// connector sees, makes that always so, and keeps the ranks of LSNs stable.
		if conn.TxStatus() == 'I' {
			rows(t, conn, "SELECT txid_current()")
		}
		rows(t, conn, statement)
	}
}

// rows runs sql and returns each row as a line.
func rows(t testbed.T, conn *pgconn.PgConn, sql string) (lines []string) {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), testbed.Patience)
	defer cancel()
	results, err := conn.Exec(ctx, sql).ReadAll()
	if err != nil {
		must(t, fmt.Errorf("%s: %w", sql, err))
	}
	for _, result := range results {
		for _, row := range result.Rows {
			var values []string
			for _, value := range row {
				values = append(values, printable(value))
			}
			lines = append(lines, strings.Join(values, " | "))
		}
	}
	return lines
}

// splitStatements cuts a script after each line that ends in a semicolon outside $$ quotes.
func splitStatements(script string) (statements []string) {
	var pending string
	for _, line := range contentLines(script) {
		pending += line + "\n"
		if strings.HasSuffix(line, ";") && strings.Count(pending, "$$")%2 == 0 {
			statements, pending = append(statements, pending), ""
		}
	}
	if pending != "" {
		statements = append(statements, pending)
	}
	return statements
}
