package mysql

import (
	"cmp"
	"context"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/tabular"
	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/connectors/internal/survey"
	"github.com/spoorcdc/spoor/connectors/internal/tabledef"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/conn"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/ddl"
	"github.com/spoorcdc/spoor/envelope"
)

var _ tabular.Surveyor = forMySQL

// A surveyor is a task that only looks.
type surveyor struct {
	*task
	found *survey.Survey
	// account is the login as GRANT names it.
	account string
}

func (*connector) Additions(cfg connect.Config) []string { return capture.Additions(cfg) }

func (c *connector) Tables(ctx context.Context, cfg connect.Config) tabular.Survey {
	return c.surveyWith(ctx, cfg, (*surveyor).list)
}

func (c *connector) Survey(ctx context.Context, cfg connect.Config) tabular.Survey {
	return c.surveyWith(ctx, cfg, (*surveyor).run)
}

func (c *connector) surveyWith(ctx context.Context, cfg connect.Config, ask func(*surveyor, context.Context) error) tabular.Survey {
	found := survey.New(cfg)
	t, problems := c.newTask(cfg, found.Log())
	if !found.MayAsk(problems, "database.hostname", "database.user") {
		return found.Survey
	}
	switch err := found.Dial(ctx, t.open); {
	case conn.HasCode(err, conn.CodeLoginDenied):
		found.Fail(tabular.Finding{Code: "database-login", Setting: "database.password", Message: "The database refuses the login: " + err.Error(),
			Cure: "Check database.user and database.password, and that the account's host admits this one"})
	case err != nil:
		found.Unreachable(err, "database.ssl.mode")
	default:
		defer t.close()
		return found.End(ask(&surveyor{task: t, found: found}, ctx))
	}
	return found.Survey
}

// list goes by information_schema, which takes three queries for any number of tables.
func (s *surveyor) list(ctx context.Context) error {
	const own = " table_schema NOT IN ('mysql', 'performance_schema', 'sys', 'information_schema')"
	names, err := s.tableNames(ctx)
	tables := map[ddl.Name]*tabledef.Table{}
	for _, name := range names {
		tables[name] = &tabledef.Table{ID: tabledef.Name(idOf(name))}
	}
	each := func(query string, add func(t *tabledef.Table, row [][]byte)) {
		if err == nil {
			err = s.db.Query(ctx, query, func(row [][]byte) error {
				if t := tables[ddl.Name{Database: string(row[0]), Table: string(row[1])}]; t != nil {
					add(t, row[2:])
				}
				return nil
			})
		}
	}
	each("SELECT table_schema, table_name, column_name, column_type, is_nullable FROM information_schema.columns WHERE"+own+" ORDER BY ordinal_position", func(t *tabledef.Table, row [][]byte) {
		t.Columns = append(t.Columns, tabledef.Column{Name: string(row[0]), Type: string(row[1]), Nullable: string(row[2]) == "YES"})
	})
	keyNames := map[*tabledef.Table]string{}
	each("SELECT table_schema, table_name, index_name, column_name FROM information_schema.statistics WHERE non_unique = 0 AND column_name IS NOT NULL AND"+own+
		" ORDER BY index_name <> 'PRIMARY', index_name, seq_in_index", func(t *tabledef.Table, row [][]byte) {
		if keyNames[t] = cmp.Or(keyNames[t], string(row[0])); keyNames[t] == string(row[0]) {
			t.Key = append(t.Key, string(row[1]))
		}
	})
	for _, name := range names {
		if t := tables[name]; t.Columns != nil && err == nil {
			var captured bool
			captured, err = s.captures(name)
			s.found.List(t, captured)
		}
	}
	return err
}

func (s *surveyor) tableNames(ctx context.Context) (names []ddl.Name, err error) {
	err = s.db.Query(ctx, "SELECT table_schema, table_name FROM information_schema.tables WHERE table_type IN ('BASE TABLE', 'SYSTEM VERSIONED')", func(row [][]byte) error {
		names = append(names, ddl.Name{Database: string(row[0]), Table: string(row[1])})
		return nil
	})
	slices.SortFunc(names, func(a, b ddl.Name) int { return cmp.Compare(a.String(), b.String()) })
	return names, err
}

func (s *surveyor) run(ctx context.Context) error {
	if err := s.checkServer(ctx); err != nil {
		return err
	}
	if s.emitter = s.found.Emitter(s.rules); s.mode.Streams {
		s.found.CheckTruncates(s.rules)
	}
	known := &schema{}
	if err := known.readDatabases(ctx, s.db); err != nil {
		return err
	}
	names, err := s.tableNames(ctx)
	catalog := known.catalog(s.server)
	for _, name := range names {
		captured := false
		if err == nil {
			captured, err = s.captures(name)
		}
		if captured && err == nil {
			err = s.addTable(ctx, catalog, name)
		}
	}
	if err == nil {
		err = s.found.CheckSelection(s.rules)
	}
	if includeSchemaChanges.Get(s.cfg) {
		s.found.AddSchemaChanges()
	}
	s.found.Findings = append(s.found.Findings, s.definitions.topic.Survey(ctx)...)
	return err
}

func (s *surveyor) checkServer(ctx context.Context) (err error) {
	if s.server, err = s.readVariables(ctx); err != nil {
		return err
	}
	// A migration's lock must not hold the answer up for a year, which is the default.
	if err := s.db.Exec(ctx, "SET lock_wait_timeout = 5"); err != nil {
		return err
	}
	if s.account, err = s.db.Value(ctx, "SELECT CURRENT_USER()"); err != nil {
		return err
	}
	at := strings.LastIndexByte(s.account, '@')
	s.account = conn.QuoteName(s.account[:max(at, 0)]) + "@" + conn.QuoteName(s.account[at+1:])
	if s.server.hasLog() {
		if err := s.server.inspectLog(ctx, s.db); conn.HasCode(err, conn.CodePrivilegeNeeded) {
			s.lacks("look at the binlog", "REPLICATION CLIENT")
		} else if err != nil {
			return fmt.Errorf("look at the binlog: %w", err)
		}
	}
	if s.mode.Streams {
		for _, f := range s.server.faults() {
			s.found.Fail(tabular.Finding{Code: "server-setting", Message: "The " + strings.TrimPrefix(f.text, "the "), SQL: f.sql})
		}
		if fmt.Sprint(s.dialer.ServerID) == s.server.variables["server_id"] {
			s.found.Warn(tabular.Finding{Code: "server-id", Setting: "database.server.id", Message: "database.server.id is the server's own",
				Cure: "Choose a number that no server, replica or other connector has"})
		}
	}
	return s.checkGrants(ctx)
}

func (s *surveyor) lacks(what, right string) {
	s.found.Fail(tabular.Finding{Code: "right", Setting: "database.user", Message: "The user may not " + what, Cure: "Have an administrator run this",
		SQL: "GRANT " + right + " ON *.* TO " + s.account + ";"})
}

// checkGrants reads them, since trying would lock tables, or cut off a connector that has the same server id.
func (s *surveyor) checkGrants(ctx context.Context) error {
	r, err := s.db.Select(ctx, "SHOW GRANTS")
	if err != nil {
		return err
	}
	has := func(on string, rights ...string) bool {
		return slices.ContainsFunc(r.Rows, func(row []string) bool {
			list, target, _ := strings.Cut(strings.TrimPrefix(row[0], "GRANT "), " ON ")
			return strings.HasPrefix(target, on) && slices.ContainsFunc(strings.Split(list, ","), func(right string) bool {
				return right == "ALL PRIVILEGES" || slices.Contains(rights, strings.TrimSpace(right))
			})
		})
	}
	if s.mode.Streams && !has("*.*", "REPLICATION SLAVE", "REPLICATION REPLICA") {
		s.lacks("read the binlog", "REPLICATION SLAVE")
	}
	mode := lockingMode[s.flavor].Get(s.cfg)
	if s.mode.Snapshots && mode != "none" && (!s.server.MariaDB || mode == "extended") && !has("*.*", "RELOAD", "FLUSH_TABLES") && !has("", "LOCK TABLES") {
		s.lacks("take the lock that a snapshot begins with, unless snapshot.locking.mode is none", "RELOAD")
	}
	return nil
}

func (s *surveyor) addTable(ctx context.Context, catalog *ddl.Catalog, name ddl.Name) error {
	def, tb, err := s.planTable(ctx, catalog, name)
	switch {
	case isGone(err):
		return nil
	case err != nil && (conn.MayPass(err) && !conn.HasCode(err, conn.CodeLockTimeout) || ctx.Err() != nil):
		return err
	case conn.HasCode(err, conn.CodeTableDenied, conn.CodeColumnDenied):
		s.found.Fail(tabular.Finding{Code: "right", Setting: "database.user", Table: name.String(), Message: "The user may not read " + name.String(),
			Cure: "Have an administrator run this, or leave the table out", SQL: "GRANT SELECT ON " + quoted(name) + " TO " + s.account + ";"})
	case err != nil:
		s.found.Refuse(idOf(name), err)
	}
	if tb == nil {
		s.found.List(s.described(def), true)
		return nil
	}
	source := s.source(&stamp{micros: survey.SampleMicros, serverID: 1, at: startOf("binlog.000001")}, name)
	p := survey.Planned{Rules: s.rules, Emitter: s.emitter, Def: s.described(def), Events: tb.events, Schemas: map[int]*envelope.Schema{}, Source: source}
	for _, c := range tb.columns {
		p.Schemas[c.slot] = c.Schema
	}
	p.Columns = p.Def.Names()
	if s.found.Add(p); s.mode.Streams && s.server.hasLog() && !s.server.logs(name.Database) {
		s.found.Warn(tabular.Finding{Code: "server-setting", Table: name.String(), Message: "The server keeps database " + name.Database + " out of its binlog, so changes will not arrive",
			Cure: "Change the server's binlog_do_db or binlog_ignore_db, and restart it"})
	}
	return nil
}

// planTable returns as much as it has got, also with an error.
func (s *surveyor) planTable(ctx context.Context, catalog *ddl.Catalog, name ddl.Name) (def *ddl.Table, tb *table, err error) {
	text, err := s.showTable(ctx, name)
	if err != nil {
		return &ddl.Table{Name: name}, nil, err
	}
	s.checkCascades(name, text)
	shown{name: name, text: text}.addTo(catalog, s.server)
	if def = catalog.Table(name); def == nil || def.Unknown != "" {
		return &ddl.Table{Name: name}, nil, errUnreadable(name, def)
	}
	if tb, err = s.plan(ctx, def); err != nil || !s.mode.Snapshots || s.rules.SnapshotOverride("", idOf(name)) != "" {
		return def, tb, err
	}
	selected := []string{"1"}
	for _, c := range tb.columns {
		selected = append(selected, conn.QuoteName(c.Name))
	}
	return def, tb, s.db.Exec(ctx, "SELECT "+strings.Join(selected, ", ")+" FROM "+quoted(name)+" LIMIT 0")
}

// cascadingKey is looked for in a table's text, since MariaDB hides its foreign keys in
// information_schema from a user who may only read.
var cascadingKey = regexp.MustCompile(`(?m)^  CONSTRAINT .* FOREIGN KEY .* ON (DELETE|UPDATE) (CASCADE|SET NULL)`)

func (s *surveyor) checkCascades(name ddl.Name, text string) {
	if s.mode.Streams && cascadingKey.MatchString(text) {
		s.found.Warn(tabular.Finding{Code: "cascade", Table: name.String(), Cure: "Change the rows in the application or a trigger instead, or apply the same foreign key to the replica",
			Message: "A foreign key of " + name.String() + " cascades, and the binlog may lack the changes that it makes, so a replica would keep those rows as they were"})
	}
}
