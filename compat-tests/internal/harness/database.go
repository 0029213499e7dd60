package harness

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
	"github.com/spoorcdc/spoor/connectors/mysql/localmysql"
)

// The kinds of server, as a case names them.
const postgres, mysql, mariadb, sqlserver = "postgres", "mysql", "mariadb", "sqlserver"

const databaseName = "inventory"

// A database is what one run of a case reads and writes.
type database interface {
	// exec runs statements in a named session. Each is a transaction unless they say BEGIN.
	exec(t testbed.T, session string, statements []string)
	// query returns each row as a line.
	query(t testbed.T, sql string) []string
	port() int
	// config returns a connector's default settings. No other connector of either side is called own.
	config(t testbed.T, kafka *testbed.Kafka, name, own string) map[string]string
	// expand fills in the variable for the current position in the log.
	expand(t testbed.T, text string) string
	streaming(t testbed.T, config map[string]string) bool
	// release returns once a connector that has stopped is no longer streaming.
	release(t testbed.T, config map[string]string)
	// masker returns a function that hides what varies from one server to the next.
	masker(t testbed.T) func(string) string
}

// A server is what a case asks of its database server.
type server struct {
	kind     string
	min, max int // major versions; 0 for no limit
	gtid     bool
	settings map[string]string
	others   []string // SQL Server's databases beside inventory
}

func (s *server) parse(kind, arg, body string) error {
	s.kind = kind
	if body != "" {
		s.settings = applySettings(map[string]string{}, body)
	}
	if (kind == postgres || kind == sqlserver) && len(s.settings) > 0 {
		return errors.New("takes no settings")
	}
	if kind == sqlserver {
		s.others = strings.Fields(arg)
		return nil
	}
	if arg == "gtid" && kind == mysql {
		s.gtid = true
		return nil
	}
	if _, err := fmt.Sscanf(arg, ">= %d", &s.min); arg == "" || err == nil && kind != mariadb {
		return nil
	}
	if _, err := fmt.Sscanf(arg, "<= %d", &s.max); err == nil && kind != mariadb {
		return nil
	}
	return errors.New(`want ">= VERSION" or "<= VERSION" for postgres and mysql, or "gtid" for mysql`)
}

func (s *server) admits(major int) bool { return major >= s.min && (s.max == 0 || major <= s.max) }

// Applies reports whether the case is meant for the version under test.
func (c *Case) Applies(t testbed.T) bool {
	t.Helper()
	switch s := &c.server; {
	case s.kind == mysql:
		var major int
		_, err := fmt.Sscanf(string(localmysql.DefaultVersion()), "%d", &major) // fails for MariaDB
		return err == nil && s.admits(major)
	case s.min == 0 && s.max == 0:
		return true
	default:
		return s.admits(testbed.SharedPostgres(t).Version)
	}
}

// open returns an empty database, which lasts until the test ends.
func (s *server) open(t testbed.T) database {
	t.Helper()
	if s.kind == postgres {
		return openPostgres(t)
	}
	if s.kind == sqlserver {
		return openSQLServer(t, s.others)
	}
	opts := testbed.MySQLOptions{Version: localmysql.DefaultVersion(), GTID: s.gtid, Settings: s.settings}
	if s.kind == mariadb {
		opts.Version = localmysql.MariaDB
	}
	if len(s.settings) > 0 {
		return openMySQL(t, testbed.StartMySQL(t, opts))
	}
	return openMySQL(t, testbed.SharedMySQLOf(t, opts.Version, opts.GTID))
}

func rowLine(row [][]byte) string {
	var values []string
	for _, value := range row {
		values = append(values, printable(value))
	}
	return strings.Join(values, " | ")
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
