package mysql

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/spoorcdc/spoor/connectors/mysql/internal/binlog"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/conn"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/ddl"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/gtid"
)

// A server is what a start needs to know of the database.
type server struct {
	ddl.Server
	identity  string // as in [lineage]
	variables map[string]string

	// The rest is known only if it has a binlog.

	files  []binlog.Position // the end of each
	end    position
	purged *gtid.Set
	// committing may be in the log, and published, before end has them.
	committing *gtid.Set
	// logged and unlogged are binlog_do_db and binlog_ignore_db.
	logged, unlogged string
	// replicating is set while it applies another's log.
	replicating bool
	// counts tells the sources of GTIDs that the settings admit.
	counts func(source string) bool
}

func (s *server) hasLog() bool   { return s.variables["log_bin"] == "ON" }
func (s *server) hasGTIDs() bool { return s.MariaDB || s.variables["gtid_mode"] == "ON" }

func (s *server) logs(database string) bool {
	if s.logged != "" {
		return slices.Contains(strings.Split(s.logged, ","), database)
	}
	return !slices.Contains(strings.Split(s.unlogged, ","), database)
}

// session is that of a statement which comes with none.
func (s *server) session() ddl.Session {
	return ddl.Session{ServerCharset: s.variables["character_set_server"], ImplicitTimestampDefaults: s.variables["explicit_defaults_for_timestamp"] == "OFF"}
}

// A fault keeps the log from having every change whole. sql, if there is any, cures it.
type fault struct{ text, sql string }

func (s *server) faults() (faults []fault) {
	set := "SET PERSIST "
	if s.MariaDB {
		set = "SET GLOBAL "
	}
	if !s.hasLog() {
		faults = append(faults, fault{text: "the server has no binlog; start it with log_bin and a server_id"})
	}
	if format := cmp.Or(s.variables["binlog_format"], "ROW"); format != "ROW" {
		faults = append(faults, fault{"the server has binlog_format=" + format + ", so its binlog lacks the rows; set binlog_format=ROW", set + "binlog_format = 'ROW';"})
	}
	if image := s.variables["binlog_row_image"]; image != "FULL" {
		faults = append(faults, fault{"the server has binlog_row_image=" + image + ", so its binlog lacks columns; set binlog_row_image=FULL", set + "binlog_row_image = 'FULL';"})
	}
	if s.replicating && cmp.Or(s.variables["log_replica_updates"], s.variables["log_slave_updates"]) == "OFF" {
		faults = append(faults, fault{text: "the server is a replica, and leaves what it replicates out of its binlog; start it with log_replica_updates, or on MariaDB log_slave_updates"})
	}
	return faults
}

// check refuses a server that has a fault.
func (s *server) check() error {
	if faults := s.faults(); faults != nil {
		return errors.New(faults[0].text)
	}
	return nil
}

func (t *task) readVariables(ctx context.Context) (*server, error) {
	r, err := t.db.Select(ctx, `SHOW GLOBAL VARIABLES WHERE Variable_name IN ('log_bin', 'binlog_format', 'binlog_row_image', 'gtid_mode',
		'server_uuid', 'server_id', 'lower_case_table_names', 'character_set_server', 'collation_server', 'explicit_defaults_for_timestamp',
		'log_replica_updates', 'log_slave_updates')`)
	if err != nil {
		return nil, fmt.Errorf("read the server's settings: %w", err)
	}
	s := &server{variables: map[string]string{}, counts: func(source string) bool {
		ok, err := t.sources.Admits(source)
		return ok || err != nil
	}}
	for _, row := range r.Rows {
		s.variables[row[0]] = row[1]
	}
	s.MariaDB, s.Version = t.db.Server.Flavor == conn.MariaDB, t.db.Server.Number
	s.LowerCaseTableNames, _ = strconv.Atoi(s.variables["lower_case_table_names"])
	s.identity = cmp.Or(s.variables["server_uuid"], s.variables["server_id"])
	return s, nil
}

func (t *task) inspect(ctx context.Context) (*server, error) {
	s, err := t.readVariables(ctx)
	if err != nil || !s.hasLog() {
		return s, err
	}
	if err := s.inspectLog(ctx, t.db); conn.HasCode(err, conn.CodePrivilegeNeeded) {
		return nil, fmt.Errorf("look at the binlog: %w; grant REPLICATION CLIENT on *.* to the user", err)
	} else if err != nil {
		return nil, fmt.Errorf("look at the binlog: %w", err)
	}
	return s, nil
}

func (s *server) inspectLog(ctx context.Context, db *conn.Conn) (err error) {
	if s.hasGTIDs() && !s.MariaDB {
		if s.committing, err = ownedGTIDs(ctx, db); err != nil {
			return err
		}
	}
	if s.end, err = s.logEnd(ctx, db); err != nil {
		return err
	}
	if s.files, err = listFiles(ctx, db); err != nil {
		return err
	}
	if s.MariaDB {
		s.purged, err = gtidsAt(ctx, db, s.oldest())
	} else if s.hasGTIDs() {
		s.purged, err = selectGTIDs(ctx, db, "@@global.gtid_purged")
	}
	if err != nil {
		return err
	}
	status := "SHOW REPLICA STATUS"
	if s.MariaDB || s.Version < 80022 {
		status = "SHOW SLAVE STATUS"
	}
	r, err := db.Select(ctx, status)
	if conn.HasCode(err, conn.CodePrivilegeNeeded) { // MariaDB has a right of its own for it
		return nil
	}
	s.replicating = err == nil && r.Get(0, "Replica_SQL_Running")+r.Get(0, "Slave_SQL_Running") == "Yes"
	return err
}

func (s *server) oldest() binlog.Position { return startOf(s.files[0].File) }

func startOf(file string) binlog.Position { return binlog.Position{File: file, Offset: 4} }

func listFiles(ctx context.Context, db *conn.Conn) (files []binlog.Position, err error) {
	r, err := db.Select(ctx, "SHOW BINARY LOGS")
	if err != nil {
		return nil, err
	} else if len(r.Rows) == 0 {
		return nil, errors.New("the server lists no binlog files")
	}
	for _, row := range r.Rows {
		files = append(files, parsePlace(row[0], row[1]))
	}
	return files, nil
}

func parsePlace(file, offset string) binlog.Position {
	n, _ := strconv.ParseUint(offset, 10, 64)
	return binlog.Position{File: file, Offset: n}
}

// logEnd gives a place and GTIDs that agree only while nothing commits.
func (s *server) logEnd(ctx context.Context, db *conn.Conn) (p position, err error) {
	if !s.hasLog() {
		return p, nil
	}
	status := "SHOW BINARY LOG STATUS"
	if s.MariaDB || s.Version < 80200 {
		status = "SHOW MASTER STATUS"
	}
	r, err := db.Select(ctx, status)
	if err != nil {
		return p, err
	}
	s.logged, s.unlogged = r.Get(0, "Binlog_Do_DB"), r.Get(0, "Binlog_Ignore_DB")
	if p.Position = parsePlace(r.Get(0, "File"), r.Get(0, "Position")); s.MariaDB {
		p.gtids, err = selectGTIDs(ctx, db, "@@global.gtid_binlog_pos")
	} else if s.hasGTIDs() {
		p.gtids, err = gtid.Parse(r.Get(0, "Executed_Gtid_Set"))
	}
	return p, err
}

// viewPlace asks MariaDB where in its log a session's view is.
func viewPlace(ctx context.Context, db *conn.Conn) (at binlog.Position, told bool, err error) {
	r, err := db.Select(ctx, "SHOW STATUS WHERE Variable_name IN ('Binlog_snapshot_file', 'Binlog_snapshot_position')")
	if err != nil || len(r.Rows) != 2 {
		return at, false, err
	}
	slices.SortFunc(r.Rows, slices.Compare)
	return parsePlace(r.Rows[0][1], r.Rows[1][1]), true, nil
}

// gtidsAt asks MariaDB for the GTIDs before a place. They are nil if no event
// starts there.
func gtidsAt(ctx context.Context, db *conn.Conn, at binlog.Position) (*gtid.Set, error) {
	return selectGTIDs(ctx, db, fmt.Sprintf("BINLOG_GTID_POS(%s, %d)", conn.QuoteText(at.File), at.Offset))
}

// gtid_owned names a thread after each number, and has no comma before the next UUID.
var nextSource, owner = regexp.MustCompile(`[0-9a-f]{8}-[-0-9a-f]{27}`), regexp.MustCompile(`#\d+`)

// ownedGTIDs are nil if they cannot be read, since they only tell a wait from a failure.
func ownedGTIDs(ctx context.Context, db *conn.Conn) (*gtid.Set, error) {
	text, err := db.Value(ctx, "SELECT @@global.gtid_owned")
	text = owner.ReplaceAllString(nextSource.ReplaceAllString(text, ",$0"), "")
	set, _ := gtid.Parse(strings.TrimPrefix(text, ","))
	return set, err
}

func selectGTIDs(ctx context.Context, db *conn.Conn, expression string) (set *gtid.Set, err error) {
	err = db.Query(ctx, "SELECT "+expression, func(row [][]byte) (err error) {
		if row[0] != nil {
			set, err = gtid.Parse(string(row[0]))
		}
		return err
	})
	return set, err
}
