package harness

import (
	"database/sql"
	"encoding/hex"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

type sqlServerDatabase struct {
	all      []*testbed.SQLServerDatabase // inventory is the first
	sessions map[string]*sql.Conn
}

func openSQLServer(t testbed.T, others []string) database {
	t.Helper()
	var server *testbed.SQLServer
	if testbed.HasRealSQLServer() {
		server = testbed.SharedSQLServer(t)
	} else {
		// Filler rows would make it a matter of time where a snapshot stands. A zone
		// other than UTC shows whether commit times are read in it.
		server = testbed.StartSQLServer(t, testbed.SQLServerOptions{FillerInterval: time.Hour, Zone: time.FixedZone("", -5*60*60)})
	}
	m := &sqlServerDatabase{sessions: map[string]*sql.Conn{}}
	for _, name := range append([]string{databaseName}, others...) {
		m.all = append(m.all, server.CreateDatabase(t, name))
	}
	return m
}

func (m *sqlServerDatabase) session(t testbed.T, name string) *sql.Conn {
	t.Helper()
	if m.sessions[name] == nil {
		m.sessions[name] = m.all[0].Connect(t)
	}
	return m.sessions[name]
}

// exec waits for the capture jobs, or else a stream might or might not repeat what a snapshot shows.
func (m *sqlServerDatabase) exec(t testbed.T, session string, statements []string) {
	t.Helper()
	for _, statement := range statements {
		sqlRows(t, m.session(t, session), statement)
	}
	for _, db := range m.all {
		if testbed.Query[int](t, db, "SELECT COUNT(*) FROM cdc.change_tables") > 0 {
			db.AwaitCaptured(t)
		}
	}
}

func (m *sqlServerDatabase) query(t testbed.T, sql string) (lines []string) {
	t.Helper()
	for _, row := range sqlRows(t, m.session(t, ""), sql) {
		lines = append(lines, rowLine(row))
	}
	return lines
}

func (m *sqlServerDatabase) port() int { return m.all[0].Server.Port() }

func (m *sqlServerDatabase) config(t testbed.T, kafka *testbed.Kafka, name, own string) map[string]string {
	t.Helper()
	for _, db := range m.all[1:] {
		db.AddReader(t, own)
	}
	return m.all[0].ConnectorConfigAs(t, kafka, name, own)
}

func (m *sqlServerDatabase) expand(t testbed.T, text string) string {
	t.Helper()
	if !strings.Contains(text, "${LSN}") {
		return text
	}
	lsn := testbed.Query[[]byte](t, m.all[0], "SELECT sys.fn_cdc_get_max_lsn()")
	return strings.ReplaceAll(text, "${LSN}", fmt.Sprintf("%x:%x:%x", lsn[:4], lsn[4:8], lsn[8:]))
}

func (m *sqlServerDatabase) streaming(t testbed.T, config map[string]string) bool {
	t.Helper()
	return m.all[0].Server.Streaming(t, config["database.user"])
}

func (m *sqlServerDatabase) release(_ testbed.T, config map[string]string) {
	m.all[0].Server.EndStreams(config["database.user"])
}

var sqlServerLSN = regexp.MustCompile(`\b[0-9a-f]{8}:[0-9a-f]{8}:[0-9a-f]{4}\b`)

// masker takes a text to be about the last database that it names.
func (m *sqlServerDatabase) masker(t testbed.T) func(string) string {
	t.Helper()
	var names []map[string]string
	for _, db := range m.all {
		names = append(names, lsnNames(t, db))
	}
	return func(text string) string {
		about := len(m.all) - 1
		for about > 0 && !strings.Contains(text, `"`+m.all[about].Name+`"`) {
			about--
		}
		return sqlServerLSN.ReplaceAllStringFunc(text, func(lsn string) string {
			if name, ok := names[about][strings.ReplaceAll(lsn, ":", "")]; ok {
				return name
			}
			return lsn
		})
	}
}

// lsnNames names each sequence value in the change tables by its rank, and each
// commit by the number of transactions with changes up to it.
func lsnNames(t testbed.T, db *testbed.SQLServerDatabase) map[string]string {
	t.Helper()
	conn := db.Connect(t)
	column := func(query string) (values []string) {
		for _, row := range sqlRows(t, conn, query) {
			values = append(values, hex.EncodeToString(row[0]))
		}
		return values
	}
	var commits, changes []string
	for _, row := range sqlRows(t, conn, "SELECT capture_instance FROM cdc.change_tables") {
		from := " FROM cdc.[" + strings.ReplaceAll(string(row[0]), "]", "]]") + "_CT]"
		commits, changes = append(commits, column("SELECT __$start_lsn"+from)...), append(changes, column("SELECT __$seqval"+from)...)
	}
	slices.Sort(commits)
	slices.Sort(changes)
	commits = slices.Compact(commits)
	names := map[string]string{}
	for i, lsn := range slices.Compact(changes) {
		names[lsn] = fmt.Sprintf("<change %d>", i+1)
	}
	for _, lsn := range column("SELECT start_lsn FROM cdc.lsn_time_mapping") {
		n, found := slices.BinarySearch(commits, lsn)
		if found {
			n++
		}
		names[lsn] = fmt.Sprintf("<commit %d>", n)
	}
	return names
}
