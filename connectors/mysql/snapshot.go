package mysql

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/conn"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/ddl"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/history"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/mytypes"
	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/offsets"
)

// A snapshotter reads the definitions, and the captured tables in one transaction.
type snapshotter struct {
	*task
	seam
	rows   bool
	reader *conn.Conn
	locker locker
	// first is where the stream will start. That is before the seam if a first run was
	// interrupted, and the stream then repeats some of what the tables show.
	first  position
	stamp  stamp
	events *capture.Snapshot
}

// A scan is the reading of one table.
type scan struct {
	*table
	query string
	// fields has the place of each column among the query's, or -1.
	fields []int
}

// snapshot returns where the stream starts.
func (t *task) snapshot(ctx context.Context, start start) (*storedOffset, error) {
	if err := capture.Sleep(ctx, capture.SnapshotDelay.Get(t.cfg)); err != nil {
		return nil, err
	}
	s := &snapshotter{task: t, rows: start.rows, locker: locker{task: t}}
	if err := s.run(ctx, start); err != nil {
		return nil, err
	}
	from := &storedOffset{position: s.first, micros: s.stamp.micros}
	if !t.mode.Streams {
		return from, nil
	}
	// By GTID, the stream may bring a transaction from before the place that it starts at.
	if s.rows && start.resume == nil && (t.server.MariaDB || lockingMode[t.flavor].Get(t.cfg) != "none") && t.loadEnd == s.first.Position {
		if err := t.endLoad(); err != nil {
			return nil, err
		}
	}
	return from, capture.Sleep(ctx, capture.StreamingDelay.Get(t.cfg))
}

func (s *snapshotter) run(ctx context.Context, start start) (err error) {
	if s.reader, err = s.dial(ctx); err != nil {
		return err
	}
	defer s.reader.Close()
	defer s.locker.close()
	for _, setup := range []string{"SET SESSION TRANSACTION ISOLATION LEVEL REPEATABLE READ", fmt.Sprint("SET lock_wait_timeout = ", max(1, int(lockTimeout.Get(s.cfg).Seconds())))} {
		if err := s.reader.Exec(ctx, setup); err != nil {
			return fmt.Errorf("set up the snapshot's session: %w", err)
		}
	}
	if err := s.openView(ctx); err != nil {
		return fmt.Errorf("begin the snapshot: %w", err)
	}
	catalog := s.schema.catalog(s.server)
	scans, err := s.prepare(ctx, catalog)
	if err != nil {
		return fmt.Errorf("prepare the snapshot: %w", err)
	}
	if s.first = s.from; start.resume != nil {
		s.first = start.resume.whole()
	}
	if err := s.placeRows(s.first); err != nil {
		return err
	}
	s.stamp = stamp{micros: time.Now().UnixMicro(), at: s.first.Position}
	statements := s.schema.statements(s.server, catalog)
	if start.resume == nil {
		s.keep(catalog, statements)
	}
	if err := s.begin(ctx, start.afresh); err != nil {
		return err
	}
	if err := s.expect(ctx, scans); err != nil {
		return err
	}
	s.log.Info("Reading the tables", "tables", len(scans), "position", s.end.String())
	return s.publish(ctx, statements, scans)
}

// keep makes the seam's definitions those that the stream starts with.
func (s *snapshotter) keep(catalog *ddl.Catalog, statements []ddl.Change) {
	d, at := &s.definitions, placeOf(s.offset(false))
	d.catalog = catalog
	d.book.Begin(catalog, at, time.Now())
	at.Snapshot, at.Seconds = "INITIAL", s.stamp.micros/1e6
	for i, change := range statements {
		effect := &history.Effect{}
		if i == 0 {
			effect.Databases = catalog.Databases()
			effect.Tables = slices.DeleteFunc(catalog.Tables(), func(t *ddl.Table) bool { return !t.Sequence })
		} else if change.Table != nil {
			effect.Tables = []*ddl.Table{change.Table}
		}
		if i == 0 || change.Name.Table != "" || !onlyCapturedTables.Get(s.cfg) {
			d.record(history.Describe(change, mytypes.IncludeComments(s.cfg)), effect, at)
		}
	}
}

func (s *snapshotter) begin(ctx context.Context, afresh bool) error {
	if err := s.openTrail(ctx, afresh); err != nil {
		return err
	}
	if s.out.Report(nil); !s.rows {
		s.events = s.emitter.NewSchemaSnapshot()
		return nil
	}
	if s.loadEnd = s.end; !s.server.hasLog() {
		s.loadEnd = startOf("none")
	}
	// Before any row: after a crash, only this offset tells that rows were published
	// whose deletes the stream from here must still bring.
	s.events = s.emitter.NewSnapshot(s.stamp.micros)
	return s.emitter.Store(ctx, s.offset(false))
}

func (s *snapshotter) offset(done bool) offsets.Offset {
	o := s.lineage.offsetAt(s.first, s.stamp.micros, 0)
	if !done {
		o[keySnapshot] = "INITIAL"
	}
	return o
}

// makeRoom comes just before a record, since the last one's mark is set afterwards.
func (s *snapshotter) makeRoom(ctx context.Context, table string) error {
	if !s.rows && s.emitter.Batch().Full() {
		return s.emitter.SendAt(ctx, nil)
	}
	return s.events.MakeRoom(ctx, table, s.offset)
}

func (s *snapshotter) publish(ctx context.Context, statements []ddl.Change, scans []scan) error {
	for i := 0; i < len(statements) && includeSchemaChanges.Get(s.cfg); i++ {
		if err := s.makeRoom(ctx, statements[i].Name.Table); err != nil {
			return err
		}
		change := history.Describe(statements[i], mytypes.IncludeComments(s.cfg))
		s.events.SchemaChange(s.schemaEvents, &change, s.source(&s.stamp, statements[i].Name))
	}
	for _, scan := range scans {
		s.emitter.Announce(scan.events, s.source(&s.stamp, scan.def.Name))
		if err := s.reader.Query(ctx, scan.query, func(cells [][]byte) error { return s.publishRow(ctx, &scan, cells) }); err != nil {
			return fmt.Errorf("read table %s: %w", scan.def.Name, withGrant(err, scan.def.Name))
		}
		s.log.Info("Read a table", "table", scan.def.Name.String(), "rows", s.events.Rows())
		s.events.EndTable()
	}
	if err := s.locker.unlock(ctx); err != nil {
		return fmt.Errorf("unlock the tables: %w", err)
	}
	return s.events.Complete(ctx, s.offset(true))
}

func (s *snapshotter) publishRow(ctx context.Context, scan *scan, cells [][]byte) (err error) {
	if err := s.makeRoom(ctx, scan.events.Name()); err != nil {
		return err
	}
	row, a := s.emitter.NewRow(scan.events), s.emitter.Arena()
	for i := range scan.columns {
		switch c, field := &scan.columns[i], scan.fields[i]; {
		case field < 0:
			row[c.slot] = envelope.Absent(c.Filler)
		case cells[field] == nil && !c.Schema.Optional:
			err = errNull
		case cells[field] != nil:
			row[c.slot], err = c.FromText(a.Copy(cells[field]), a)
		}
		if err != nil {
			return s.tolerate(capture.BadChange{Err: fmt.Errorf("a row of %s: column %s: %w", scan.def.Name, scan.columns[i].Name, err)})
		}
	}
	s.events.Read(scan.events, row, s.source(&s.stamp, scan.def.Name))
	return nil
}

// order lists the tables to read.
func (s *snapshotter) order(ctx context.Context) (names []ddl.Name, err error) {
	var ids []capture.TableID
	for _, name := range s.schema.capturedNames() {
		ids = append(ids, idOf(name))
	}
	if ids, err = s.rules.SnapshotOrder(ids); err != nil {
		return nil, err
	}
	for _, id := range ids {
		names = append(names, ddl.Name{Database: id.Database, Table: id.Name})
	}
	sizes, sign := map[ddl.Name]int64{}, map[string]int64{"ascending": 1, "descending": -1}[tableOrder.Get(s.cfg)]
	if sign == 0 {
		return names, nil
	}
	estimates, err := s.estimateRows(ctx, names)
	if err != nil {
		return nil, err
	}
	for i, name := range names {
		sizes[name] = max(estimates[i], 0)
	}
	slices.SortStableFunc(names, func(a, b ddl.Name) int { return cmp.Compare(sign*sizes[a], sign*sizes[b]) })
	return names, nil
}

// prepare plans every table before any is read.
func (s *snapshotter) prepare(ctx context.Context, catalog *ddl.Catalog) (scans []scan, err error) {
	if err := s.checkTables(catalog); err != nil || !s.rows {
		return nil, err
	}
	names, err := s.order(ctx)
	if err != nil {
		return nil, err
	}
	for _, name := range names {
		def := catalog.Table(name)
		if def == nil || def.Unknown != "" {
			return nil, fmt.Errorf("spoor cannot read the definition of %s: %s; leave the table out of the lists", name, whyUnknown(def))
		}
		if !slices.Contains([]string{"", "innodb", "rocksdb"}, def.Engine) && lockingMode[s.flavor].Get(s.cfg) != "extended" {
			s.log.Warn("A table's engine has no transactions, so the stream may repeat changes that the snapshot has; snapshot.locking.mode=extended prevents that", "table", name.String())
		}
		scan, err := s.planScan(ctx, def)
		if err != nil {
			return nil, err
		}
		scans = append(scans, scan)
	}
	return scans, nil
}

func (s *snapshotter) planScan(ctx context.Context, def *ddl.Table) (scan scan, err error) {
	if scan.table, err = s.plan(ctx, def); err != nil {
		return scan, err
	}
	from, override := quoted(def.Name), strings.TrimRight(s.rules.SnapshotOverride("", idOf(def.Name)), "; \t\r\n")
	var given []string
	if override != "" {
		from = "(" + override + "\n) AS overridden"
		r, err := s.reader.Select(ctx, "SELECT * FROM "+from+" LIMIT 0")
		if err != nil {
			return scan, fmt.Errorf("the statement for %s in snapshot.select.statement.overrides: %w", def.Name, err)
		}
		given = r.Columns
	}
	var selected []string
	var direct []int
	asItIs := override != "" // which keeps its order
	for _, c := range scan.columns {
		field := slices.IndexFunc(given, func(name string) bool { return strings.EqualFold(name, c.Name) })
		if direct = append(direct, field); override == "" || field >= 0 {
			scan.fields, selected = append(scan.fields, len(selected)), append(selected, c.Select)
			asItIs = asItIs && c.Select == conn.QuoteName(c.Name)
		} else if scan.fields = append(scan.fields, -1); c.inKey {
			return scan, fmt.Errorf("the statement for %s in snapshot.select.statement.overrides does not select key column %s", def.Name, c.Name)
		}
	}
	if scan.query = "SELECT " + cmp.Or(strings.Join(selected, ", "), "1") + " FROM " + from; asItIs {
		scan.query, scan.fields = override, direct
	}
	return scan, nil
}
