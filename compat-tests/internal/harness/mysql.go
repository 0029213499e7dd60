package harness

import (
	"context"
	"database/sql"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

// historyPrefix starts the name of a schema history topic.
const historyPrefix = "history."

type mysqlDatabase struct {
	db       *testbed.MySQLDatabase
	root     *sql.Conn // for the harness's own queries
	sessions map[string]*sql.Conn
}

// openMySQL empties a server and its binlog, so that every run of a case has the
// same databases, file names and GTIDs.
func openMySQL(t testbed.T, server *testbed.MySQL) database {
	t.Helper()
	m := &mysqlDatabase{server.Database(databaseName), server.Database("").Connect(t), map[string]*sql.Conn{}}
	for _, row := range sqlRows(t, m.root, "XA RECOVER") {
		sqlRows(t, m.root, fmt.Sprintf("XA ROLLBACK X'%x'", row[3]))
	}
	script := "SET foreign_key_checks = 0;"
	for _, row := range sqlRows(t, m.root, "SHOW DATABASES") {
		if name := string(row[0]); !slices.Contains([]string{"mysql", "sys", "information_schema", "performance_schema"}, name) {
			script += "DROP DATABASE `" + strings.ReplaceAll(name, "`", "``") + "`;"
		}
	}
	reset := "RESET BINARY LOGS AND GTIDS;"
	if server.IsMariaDB() {
		reset = "RESET MASTER;"
	}
	for _, row := range sqlRows(t, m.root, "SELECT user FROM information_schema.processlist WHERE command LIKE 'Binlog Dump%'") {
		server.EndStreams(t, string(row[0]))
	}
	server.Database("").Exec(t, script+reset+"CREATE DATABASE "+databaseName)
	return m
}

func (m *mysqlDatabase) session(t testbed.T, name string) *sql.Conn {
	t.Helper()
	if m.sessions[name] == nil {
		m.sessions[name] = m.db.Connect(t)
	}
	return m.sessions[name]
}

func (m *mysqlDatabase) exec(t testbed.T, session string, statements []string) {
	t.Helper()
	for _, statement := range statements {
		sqlRows(t, m.session(t, session), statement)
	}
}

func (m *mysqlDatabase) query(t testbed.T, sql string) (lines []string) {
	t.Helper()
	for _, row := range sqlRows(t, m.session(t, ""), sql) {
		lines = append(lines, rowLine(row))
	}
	return lines
}

func sqlRows(t testbed.T, conn *sql.Conn, statement string) [][][]byte {
	t.Helper()
	all, err := readRows(conn, statement)
	if err != nil {
		testbed.Must(t, fmt.Errorf("%s: %w", statement, err))
	}
	return all
}

func readRows(conn *sql.Conn, statement string) (all [][][]byte, err error) {
	ctx, cancel := context.WithTimeout(context.Background(), testbed.Patience)
	defer cancel()
	rows, err := conn.QueryContext(ctx, statement)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	for rows.Next() {
		names, err := rows.Columns()
		if err != nil {
			return nil, err
		}
		row, targets := make([][]byte, len(names)), make([]any, len(names))
		for i := range row {
			targets[i] = &row[i]
		}
		if err := rows.Scan(targets...); err != nil {
			return nil, err
		}
		all = append(all, row)
	}
	return all, rows.Err()
}

func (m *mysqlDatabase) port() int { return m.db.Server.Port() }

// config gives each connector a user of its own, by which the server tells whose
// stream is whose.
func (m *mysqlDatabase) config(t testbed.T, kafka *testbed.Kafka, name, own string) map[string]string {
	t.Helper()
	config := m.db.Server.ConnectorConfig(t, kafka, name, own)
	m.db.Exec(t, "SET sql_log_bin = 0; GRANT INSERT, UPDATE ON "+databaseName+".* TO ?", own) // for heartbeat.action.query
	return config
}

func (m *mysqlDatabase) expand(t testbed.T, text string) string {
	t.Helper()
	if !strings.Contains(text, "${POSITION}") {
		return text
	}
	file, position := m.db.Server.Position(t)
	return strings.ReplaceAll(text, "${POSITION}", fmt.Sprintf(`"file":%q,"pos":%d`, file, position))
}

func (m *mysqlDatabase) streaming(t testbed.T, config map[string]string) bool {
	t.Helper()
	return m.db.Server.Streaming(t, config["database.user"])
}

func (m *mysqlDatabase) release(t testbed.T, config map[string]string) {
	t.Helper()
	m.db.Server.EndStreams(t, config["database.user"])
}

func (m *mysqlDatabase) masker(t testbed.T) func(string) string {
	t.Helper()
	log := binlogIndex{}
	for _, file := range sqlRows(t, m.root, "SHOW BINARY LOGS") {
		log.add(string(file[0]), sqlRows(t, m.root, fmt.Sprintf("SHOW BINLOG EVENTS IN '%s'", file[0])))
	}
	uuid := "no uuid"
	if !m.db.Server.IsMariaDB() {
		uuid = testbed.Query[string](t, m.db.Server.Database(""), "SELECT @@server_uuid")
	}
	return func(text string) string {
		for mask, field := range mysqlMasks {
			text = field.ReplaceAllString(text, mask)
		}
		return log.mask(strings.ReplaceAll(text, uuid, "<server>"))
	}
}

var (
	mysqlMasks = map[string]*regexp.Regexp{
		"${1}<s>":      regexp.MustCompile(`(ts_sec(?:":|=))\d{10}\b`),
		"${1}<thread>": regexp.MustCompile(`(thread(?:":|=))[1-9]\d*`),
		"${1}<id>":     regexp.MustCompile(`("database\.server\.id":")\d+`),
		"${1}<n>":      regexp.MustCompile(`(\(conn=)\d+`), // in the errors of MariaDB's driver
		// Debezium gives a blocking snapshot's rows a thread in some runs, and none in others.
		"${1}<either>": regexp.MustCompile(`("snapshot":"(?:first|true|last)"[^{}]*"gtid":"[^{}]*"thread":)(?:null|\d+|<thread>)`),
	}
	// A file's name, and the position that follows it in a source block, an offset or a transaction's id.
	binlogPosition = regexp.MustCompile(`(binlog\.\d{6})([^{}]*?pos(?:":|=))(\d+)`)
)

// A binlogIndex names each position, as "file:number", by the event that starts
// there. The sizes of events vary with the server's version, but their order does not.
type binlogIndex map[string]string

// add takes the rows of SHOW BINLOG EVENTS.
func (x binlogIndex) add(file string, events [][][]byte) {
	const start, kind, end = 1, 2, 4
	// MariaDB writes these when it sees fit, so each has the name of the next event.
	const checkpoint = "Binlog_checkpoint"
	n := 0
	for _, e := range events {
		if string(e[kind]) != checkpoint {
			n++
		}
	}
	next := "<end>"
	for i, e := range slices.Backward(events) {
		if i == len(events)-1 {
			x[file+":"+string(e[end])] = next
		}
		if string(e[kind]) != checkpoint {
			next = fmt.Sprintf("<%d %s>", n, e[kind])
			n--
		}
		x[file+":"+string(e[start])] = next
	}
}

// mask leaves a position as it is if no event starts there.
func (x binlogIndex) mask(text string) string {
	return binlogPosition.ReplaceAllStringFunc(text, func(match string) string {
		m := binlogPosition.FindStringSubmatch(match)
		if name, ok := x[m[1]+":"+m[3]]; ok {
			return m[1] + m[2] + name
		}
		return match
	})
}
