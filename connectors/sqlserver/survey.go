package sqlserver

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/tabular"
	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/connectors/internal/survey"
	"github.com/spoorcdc/spoor/connectors/sqlserver/internal/conn"
	"github.com/spoorcdc/spoor/connectors/sqlserver/internal/tsql"
	"github.com/spoorcdc/spoor/envelope"
)

var _ tabular.Surveyor = connector{}

// A surveyor is a reader that only looks.
type surveyor struct {
	*reader
	found *survey.Survey
}

func (connector) Additions(cfg connect.Config) []string { return capture.Additions(cfg) }

func (connector) Tables(ctx context.Context, cfg connect.Config) tabular.Survey {
	found := survey.New(cfg)
	if readers, err := surveyEach(ctx, cfg, found, (*surveyor).list); readers != nil {
		return found.End(err)
	}
	return found.Survey
}

func (connector) Survey(ctx context.Context, cfg connect.Config) tabular.Survey {
	found := survey.New(cfg)
	readers, err := surveyEach(ctx, cfg, found, (*surveyor).run)
	if readers == nil {
		return found.Survey
	}
	var rules []*capture.Rules
	for _, r := range readers {
		rules = append(rules, r.rules)
	}
	if err == nil {
		err = found.CheckSelection(rules...)
	}
	if includeSchemaChanges.Get(cfg) {
		found.AddSchemaChanges()
	}
	found.Problems = append(found.Problems, checkQueryMode(cfg)...)
	found.Findings = append(found.Findings, readers[0].history.Survey(ctx)...)
	result := found.End(err)
	result.Complete = result.Complete && len(readers) == len(databaseNames.Get(cfg))
	return result
}

// surveyEach returns the readers of the databases that could be entered.
func surveyEach(ctx context.Context, cfg connect.Config, found *survey.Survey, ask func(*surveyor, context.Context) error) (readers []*reader, failure error) {
	if _, problems := quietReader(cfg, ""); !found.MayAsk(problems, "database.hostname", databaseNames.Name()) {
		return nil, nil
	}
	for _, name := range databaseNames.Get(cfg) {
		r, _ := newReader(cfg, name, found.Log())
		switch err := found.Dial(ctx, r.open); {
		case conn.Has(err, conn.DatabaseRefused):
			found.Fail(tabular.Finding{Code: "database-login", Setting: databaseNames.Name(), Message: "The login cannot enter database " + name,
				Cure: "Check its name, or have its owner run this", SQL: fmt.Sprintf("USE %s; CREATE USER %s FOR LOGIN %[2]s;", tsql.Name(name), tsql.Name(conn.User.Get(cfg)))})
		case conn.Has(err, conn.LoginFailed):
			found.Fail(tabular.Finding{Code: "database-login", Setting: "database.password", Message: "The database refuses the login: " + err.Error(), Cure: "Check database.user and database.password"})
			return readers, failure // another try could lock it
		case err != nil:
			found.Unreachable(err, "driver.encrypt")
			return readers, failure
		default:
			readers, failure = append(readers, r), errors.Join(failure, ask(&surveyor{r, found}, ctx))
			r.db.Close()
		}
	}
	return readers, failure
}

// each passes on the user's tables in the order of their names.
func (s *surveyor) each(ctx context.Context, withInstances bool, visit func(c catalog, object int64, id capture.TableID, captured bool) error) error {
	if err := s.db.Exec(ctx, tsql.LockTimeout(5000)); err != nil {
		return err
	}
	names, err := s.readNames(ctx, everything)
	if err != nil {
		return err
	}
	catalog, err := s.readCatalog(ctx, withInstances, everything)
	byName := func(a, b int64) int { return strings.Compare(names[a].String(), names[b].String()) }
	for _, object := range slices.SortedFunc(maps.Keys(names), byName) {
		captured := false
		if err == nil {
			captured, err = s.captures(names[object])
		}
		if err == nil && !isBuiltIn(names[object]) {
			err = visit(catalog, object, names[object], captured)
		}
	}
	return err
}

func (s *surveyor) list(ctx context.Context) error {
	return s.each(ctx, false, func(c catalog, object int64, id capture.TableID, captured bool) error {
		s.found.List(c.described(object, id), captured)
		return nil
	})
}

// in makes a statement run in the database.
func (s *surveyor) in(statement string) string {
	return "USE " + tsql.Name(s.database.name) + "; " + statement + ";"
}

func (s *surveyor) denied(table, what, object string) {
	s.found.Fail(tabular.Finding{Code: "right", Setting: conn.User.Name(), Table: table, Message: "The login may not read " + what,
		Cure: "Have the database's owner run this", SQL: s.in("GRANT SELECT ON " + object + " TO " + tsql.Name(s.database.user))})
}

func (s *surveyor) run(ctx context.Context) error {
	s.emitter = s.found.Emitter(s.rules)
	if snapshot := (&snapshotter{reader: s.reader, rows: s.mode.Snapshots}); snapshot.checkIsolation() != nil {
		s.found.Fail(tabular.Finding{Code: "server-setting", Setting: isolationMode.Name(), Message: "Database " + s.database.name + " does not allow snapshot isolation",
			Cure: "Have its owner run this, or choose another mode", SQL: "ALTER DATABASE " + tsql.Name(s.database.name) + " SET ALLOW_SNAPSHOT_ISOLATION ON;"})
	}
	h, list, err := s.readCapture(ctx)
	seesInstances := err == nil || !s.database.hasCDC
	switch {
	case err != nil && !s.database.hasCDC:
		s.found.Fail(tabular.Finding{Code: "server-setting", Setting: databaseNames.Name(), Message: "Database " + s.database.name + " has no change data capture",
			Cure: "Have a sysadmin run this", SQL: s.in("EXEC sys.sp_cdc_enable_db")})
	case conn.Has(err, conn.ObjectDenied, conn.ColumnDenied):
		s.denied("", "the change tables of database "+s.database.name, allOfCDC)
	case err != nil:
		return err
	case s.mode.Streams && len(list) > 0:
		if err := s.checkJob(ctx, h); err != nil {
			return err
		}
	}
	newest := newestOf(list)
	if err := s.admitSources(ctx, list); err != nil {
		s.found.Fail(tabular.Finding{Code: "right", Setting: conn.User.Name(), Message: "The " + strings.TrimPrefix(err.Error(), "the ")})
	}
	return s.each(ctx, len(list) > 0, func(c catalog, object int64, id capture.TableID, captured bool) error {
		if !captured {
			return nil
		}
		if newest[object] == nil && s.mode.Streams && seesInstances {
			s.lacksInstance(id)
		}
		return s.addTable(ctx, c, object, id, newest[object])
	})
}

// lacksInstance is an error for a table that was asked for. Others may be left without on purpose.
func (s *surveyor) lacksInstance(id capture.TableID) {
	report := s.found.Warn
	if len(s.rules.IncludeList()) > 0 {
		report = s.found.Fail
	}
	report(tabular.Finding{Code: "no-capture-instance", Table: id.String(), Message: "Table " + id.String() + " has no capture instance, so its changes will not arrive",
		Cure: "Have the database's owner run this, or leave the table out", SQL: s.in(enableTable(id))})
}

func (s *surveyor) checkJob(ctx context.Context, h head) error {
	st := &streamer{reader: s.reader, head: h}
	scan, err := st.lastScan(ctx)
	if d, stopped := silence(scan, h, math.MaxInt64, stallTimeout.Get(s.cfg)); err == nil && stopped && (scan != nil || !h.lsn.isZero()) {
		f := tabular.Finding{Code: "capture-job", Message: fmt.Sprintf("The capture job of database %s has shown no life for %v, so changes will not arrive", s.database.name, d.Round(time.Second))}
		f.Cure, err = st.jobCure(ctx, scan)
		s.found.Warn(f)
	}
	return err
}

func (s *surveyor) addTable(ctx context.Context, c catalog, object int64, id capture.TableID, in *instance) error {
	l := c.today(object, in)
	plan, err := s.plan(id, l)
	if err != nil {
		s.found.List(c.described(object, id), true)
		s.found.Refuse(id, err)
		return nil
	}
	p := survey.Planned{Rules: s.rules, Emitter: s.emitter, Def: c.described(object, id), Events: plan.events, Schemas: map[int]*envelope.Schema{},
		Source: s.source(id, survey.SampleMicros, key{commit: lsn{}.next(), sequence: lsn{}.next()}, 1)}
	for _, column := range l.columns {
		p.Columns = append(p.Columns, column.Name)
	}
	for _, column := range plan.columns {
		p.Schemas[column.slot] = column.Schema
	}
	s.found.Add(p)
	probe := func(what, table string, columns []tsql.Column) {
		if err == nil {
			if err = s.db.Exec(ctx, tsql.Probe(table, columns)); conn.Has(err, conn.ObjectDenied, conn.ColumnDenied) {
				s.denied(id.String(), what, table)
				err = nil
			}
		}
	}
	if s.mode.Snapshots && s.rules.SnapshotOverride(id.Database, id) == "" {
		probe(id.String(), tsql.Name(id.Schema, id.Name), plan.selected)
	}
	if s.mode.Streams && in != nil && s.reading == tsql.Direct {
		probe("the change table of "+id.String(), tsql.Name("cdc", in.name+"_CT"), nil)
	}
	return err
}
