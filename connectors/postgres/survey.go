package postgres

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/jackc/pgx/v5"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/tabular"
	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/connectors/internal/survey"
	"github.com/spoorcdc/spoor/envelope"
)

var _ tabular.Surveyor = connector{}

// A surveyor is a task that only looks.
type surveyor struct {
	*task
	found  *survey.Survey
	traits publicationTraits
}

func (connector) Additions(cfg connect.Config) []string { return capture.Additions(cfg) }

func (connector) Tables(ctx context.Context, cfg connect.Config) tabular.Survey {
	return surveyWith(ctx, cfg, (*surveyor).list)
}

func (connector) Survey(ctx context.Context, cfg connect.Config) tabular.Survey {
	return surveyWith(ctx, cfg, (*surveyor).run)
}

func surveyWith(ctx context.Context, cfg connect.Config, ask func(*surveyor, context.Context) error) tabular.Survey {
	found := survey.New(cfg)
	t, problems := newTask(cfg, found.Log())
	if !found.MayAsk(problems, hostname.Name(), user.Name(), databaseName.Name()) {
		return found.Survey
	}
	switch err := found.Dial(ctx, t.open); {
	case hasCode(err, "28000", "28P01"):
		found.Fail(tabular.Finding{Code: "database-login", Setting: password.Name(), Message: "The database refuses the login: " + serverMessage(err),
			Cure: "Check database.user and database.password, and that pg_hba.conf admits them from here with this database.sslmode"})
	case hasCode(err, "3D000", codeInsufficientPrivilege):
		found.Fail(tabular.Finding{Code: "database-login", Setting: databaseName.Name(), Message: "Cannot enter the database: " + serverMessage(err),
			Cure: "Check database.dbname, and that the user has CONNECT on it"})
	case err != nil:
		found.Unreachable(err, "database.sslmode")
	default:
		defer t.close()
		return found.End(ask(&surveyor{task: t, found: found}, ctx))
	}
	return found.Survey
}

func (s *surveyor) role() string { return quoteName(user.Get(s.cfg)) }

func (s *surveyor) list(ctx context.Context) error {
	tables, err := s.listTables(ctx, s.catalog)
	if err != nil {
		return err
	}
	all := filter(tables.all, func(t *catalogTable) bool { return t.oid >= firstUserOID })
	described, err := s.catalog.describe(ctx, oidsOf(all)...)
	for _, t := range all {
		if d := described[t.oid]; d != nil && err == nil {
			var captured bool
			captured, err = s.captures(t.id)
			s.found.List(s.whole(d), captured)
		}
	}
	return err
}

const firstUserOID = 16384

func (s *surveyor) run(ctx context.Context) (err error) {
	streams := modeOf(s.cfg).Streams
	if s.emitter = s.found.Emitter(s.rules); streams {
		if err = s.checkServer(ctx); err == nil {
			s.publication, err = s.findPublication(ctx)
		}
		if s.publication == "" {
			s.publication = foldName(publicationName.Get(s.cfg))
		}
		s.found.CheckTruncates(s.rules)
	}
	if err == nil {
		s.traits, err = s.readTraits(ctx, s.publication)
	}
	if err != nil {
		return err
	}
	tables, err := s.listTables(ctx, s.catalog)
	if err != nil {
		return err
	}
	access, err := s.readAccess(ctx, tables.captured)
	if err == nil && streams {
		err = s.checkPublication(ctx, tables, access)
	}
	if err == nil {
		err = s.addTables(ctx, tables, access)
	}
	if err != nil {
		return err
	}
	return s.found.CheckSelection(s.rules)
}

// An access is what the role may do with a table, and how that stores its values.
type access struct {
	owns, entersSchema, rowSecurity bool
	// denied are the columns that it may not select, and large those that can be stored out of line.
	denied, large []string
}

func (s *surveyor) readAccess(ctx context.Context, tables []*catalogTable) (map[uint32]access, error) {
	rows, _ := s.db.Query(ctx, `
		SELECT c.oid, pg_catalog.pg_has_role(c.relowner, 'USAGE'), pg_catalog.has_schema_privilege(c.relnamespace, 'USAGE'), c.relrowsecurity AND pg_catalog.row_security_active(c.oid),
			CASE WHEN NOT pg_catalog.has_table_privilege(c.oid, 'SELECT') THEN ARRAY(SELECT a.attname::text FROM pg_catalog.pg_attribute a
				WHERE a.attrelid = c.oid AND a.attnum > 0 AND NOT pg_catalog.has_column_privilege(c.oid, a.attnum, 'SELECT')) END,
			CASE WHEN c.reltoastrelid <> 0 OR c.relkind = 'p' THEN ARRAY(SELECT a.attname::text FROM pg_catalog.pg_attribute a
				WHERE a.attrelid = c.oid AND a.attnum > 0 AND a.attstorage IN ('x', 'e')) END
		FROM pg_catalog.pg_class c WHERE c.oid = ANY ($1)`, oidsOf(tables))
	found := map[uint32]access{}
	_, err := pgx.CollectRows(rows, func(row pgx.CollectableRow) (oid uint32, err error) {
		var a access
		err = row.Scan(&oid, &a.owns, &a.entersSchema, &a.rowSecurity, &a.denied, &a.large)
		found[oid] = a
		return oid, err
	})
	return found, err
}

func (s *surveyor) addTables(ctx context.Context, tables tableList, access map[uint32]access) error {
	described, err := s.catalog.describe(ctx, oidsOf(tables.captured)...)
	if err != nil {
		return err
	}
	underOtherName := relatives(tables.all, tables.all, isPublished)
	for _, source := range tables.captured {
		d := described[source.oid]
		if d == nil || !source.published && (underOtherName[source.oid] || s.publication != "" && s.traits.hides(d.Partitioned, d.Partition)) {
			continue
		}
		if source.published && source.partitioned && source.identity == "f" {
			s.checkPartitions(source, tables.all)
		}
		if err := s.addTable(ctx, source, d, access[source.oid]); err != nil {
			return err
		}
	}
	return nil
}

// identityOf is the one that a table will have once the connector has started.
func (s *surveyor) identityOf(source *catalogTable) (kind string, isSet bool) {
	if rules, _ := s.identityRulesOf(source); len(rules) == 1 { // an error is the task's to report
		return strings.ToLower(rules[0].kind[:1]), true
	}
	return source.identity, false
}

func (s *surveyor) addTable(ctx context.Context, source *catalogTable, d *described, a access) error {
	identity, _ := s.identityOf(source)
	def := d.definition(identity)
	tb := s.asPublished(source, def)
	err := s.checkGenerated(tb, def)
	if err == nil {
		err = s.plan(ctx, tb)
	}
	if err != nil && (s.db.IsClosed() || ctx.Err() != nil) {
		return err
	} else if err != nil {
		s.found.List(s.whole(d), true)
		s.found.Refuse(source.id, err)
		return nil
	}
	stamp := stamp{database: databaseName.Get(s.cfg), micros: survey.SampleMicros, xid: envelope.Int(1)}
	stamp.setLastCommit(0)
	p := survey.Planned{Rules: s.rules, Emitter: s.emitter, Def: s.whole(d), Events: tb.events, Schemas: map[int]*envelope.Schema{}, Source: stamp.source(s.emitter, tb.id, 1)}
	for _, c := range tb.columns {
		if p.Columns = append(p.Columns, c.Name); c.slot >= 0 {
			p.Schemas[c.slot] = c.mapping.Schema
		}
	}
	if s.found.Add(p); modeOf(s.cfg).Snapshots {
		s.checkRights(source, tb, a)
	}
	if s.publication != "" {
		s.checkIdentity(tb)
		s.checkOldRows(tb, a, identity)
	}
	return nil
}

func (s *surveyor) checkRights(source *catalogTable, tb *table, a access) {
	if read, _ := s.rules.SnapshotOrder([]capture.TableID{source.id}); len(read) == 0 || s.rules.SnapshotOverride(databaseName.Get(s.cfg), source.id) != "" {
		return
	}
	f := tabular.Finding{Code: "right", Setting: user.Name(), Table: source.id.String(), Cure: "Have the table's owner run this, or leave the table out"}
	var grants []string
	if !a.entersSchema {
		grants = append(grants, fmt.Sprintf("GRANT USAGE ON SCHEMA %s TO %s;", quoteName(source.id.Schema), s.role()))
	}
	if slices.ContainsFunc(tb.columns, func(c column) bool { return c.slot >= 0 && slices.Contains(a.denied, c.Name) }) {
		grants = append(grants, fmt.Sprintf("GRANT SELECT ON %s TO %s;", source.quoted(), s.role()))
	}
	if f.Message, f.SQL = "The user may not read "+f.Table+", which the snapshot must", strings.Join(grants, "\n"); grants != nil {
		s.found.Fail(f)
	}
	if a.rowSecurity {
		f.Message, f.Cure, f.SQL = "Row-level security would hide rows of "+f.Table+" from the snapshot", "Have a superuser run this, or leave the table out", "ALTER ROLE "+s.role()+" BYPASSRLS;"
		s.found.Fail(f)
	}
}

// checkOldRows warns of what the log lacks unless the replica identity is FULL.
func (s *surveyor) checkOldRows(tb *table, a access, identity string) {
	if identity == "f" || tb.events.Skips(capture.OpUpdate) && tb.events.Skips(capture.OpDelete) {
		return
	}
	f := tabular.Finding{Table: tb.id.String(), Cure: "Have the server log whole old rows", SQL: tb.identityCure() + ";"}
	for _, r := range tb.events.Readings() {
		unlogged := slices.DeleteFunc(slices.Clone(r.Columns), func(name string) bool { return tb.columns[tb.indexOf(name)].inIdentity })
		large := slices.DeleteFunc(slices.Clone(unlogged), func(name string) bool { return !slices.Contains(a.large, name) })
		if f.Code, f.Setting = "no-old-row", r.Key; r.IsCondition && len(unlogged) > 0 {
			f.Message = fmt.Sprintf("The log lacks the old value of %s in %s, so it cannot tell a row that enters or leaves the condition from one that stays", strings.Join(unlogged, ", "), f.Table)
			s.found.Warn(f)
		}
		if len(large) > 0 && tb.reselects == nil {
			f.Code, f.Message = "toast", fmt.Sprintf("An update of %s that leaves a large value of %s alone lacks it, so the expression cannot be worked out", f.Table, strings.Join(large, ", "))
			s.found.Warn(f)
		}
	}
	var large []string
	for i, c := range tb.columns {
		if tb.events.InValue(i) && !c.inIdentity && slices.Contains(a.large, c.Name) {
			large = append(large, c.Name)
		}
	}
	if large != nil && tb.reselects == nil && !tb.events.Skips(capture.OpUpdate) {
		f.Code, f.Setting, f.Cure = "toast", "", f.Cure+", or have consumers keep the value that they have when they get the placeholder"
		f.Message = fmt.Sprintf("An update of %s that leaves a large value alone has a placeholder for it, in: %s", f.Table, strings.Join(large, ", "))
		s.found.Warn(f)
	}
}
