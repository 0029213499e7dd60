package mysql

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/connectors/internal/snapshot"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/conn"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/ddl"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/history"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/mytypes"
	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/offsets"
)

// A snapshotter reads the definitions, and the captured tables as they are at one place.
type snapshotter struct {
	*task
	seam
	rows    bool
	readers []*conn.Conn
	locker  locker
	// first is where the stream will start. That is before the seam if a first run was
	// interrupted, and the stream then repeats some of what the tables show.
	first  position
	stamp  stamp
	events *capture.Snapshot
}

// A scan is the reading of one table.
type scan struct {
	*table
	snapshot.Table
	query string
	// fields has the place of each column among the query's, or -1.
	fields []int

	// order may be nil. ordered also selects its columns, at keyCells.
	order    *order
	ordered  snapshot.Select
	keyCells []int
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
	defer s.locker.close()
	wanted := 1
	if s.rows {
		wanted = int(capture.SnapshotThreads.Get(s.cfg))
	}
	for len(s.readers) < wanted {
		reader, err := s.dialReader(ctx)
		if err != nil {
			return snapshot.ReaderError(len(s.readers), err)
		}
		defer reader.Close()
		s.readers = append(s.readers, reader)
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
	if err := s.expect(ctx, scans); err != nil {
		return err
	}
	if err := s.openTrail(ctx, start.afresh); err != nil {
		return err
	}
	s.out.Report(nil)
	s.log.Info("Reading the tables", "tables", len(scans), "readers", len(s.readers), "position", s.end.String())
	if !s.rows {
		return s.publishSchema(ctx, statements)
	}
	return s.publishTables(ctx, start, statements, scans)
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

func (s *snapshotter) offset(done bool) offsets.Offset {
	o := s.lineage.offsetAt(s.first, s.stamp.micros, 0)
	if !done {
		o[keySnapshot] = "INITIAL"
	}
	return o
}

// publishStatements calls makeRoom just before each, since the last one's mark is set afterwards.
func (s *snapshotter) publishStatements(ctx context.Context, statements []ddl.Change, makeRoom func(context.Context) error) error {
	for i := 0; i < len(statements) && includeSchemaChanges.Get(s.cfg); i++ {
		if err := makeRoom(ctx); err != nil {
			return err
		}
		change := history.Describe(statements[i], mytypes.IncludeComments(s.cfg))
		s.events.SchemaChange(s.schemaEvents, &change, s.source(&s.stamp, statements[i].Name))
	}
	return nil
}

func (s *snapshotter) publishSchema(ctx context.Context, statements []ddl.Change) error {
	s.events = s.emitter.NewSchemaSnapshot()
	if err := s.publishStatements(ctx, statements, s.events.MakeRoom); err != nil {
		return err
	}
	if err := s.unlock(ctx); err != nil {
		return err
	}
	return s.events.Complete(ctx, s.offset(true))
}

func (s *snapshotter) publishTables(ctx context.Context, start start, statements []ddl.Change, scans []*scan) error {
	source := snapshot.Source[[]byte]{
		Offset: s.offset, Keep: snapshot.KeepBytes,
		Block:   func(table int) []envelope.Value { return s.source(&s.stamp, scans[table].def.Name) },
		KeyOf:   func(table int, row [][]byte) snapshot.Key { return snapshot.KeyAt(row, scans[table].keyCells) },
		Publish: func(_ context.Context, table int, row [][]byte) error { return s.publishRow(scans[table], row) },
	}
	if s.mode.Streams {
		source.Origin = fmt.Sprint(s.lineage.identity, "/", s.first.Position)
	}
	if start.resume != nil && !start.afresh {
		source.Saved = start.resume.progress
	}
	for _, scan := range scans {
		source.Tables = append(source.Tables, scan.Table)
	}
	for _, db := range s.readers {
		source.Readers = append(source.Readers, scanner{db, scans})
	}
	if s.loadEnd = s.end; !s.server.hasLog() {
		s.loadEnd = startOf("none")
	}
	s.events = s.emitter.NewSnapshot(s.stamp.micros)
	run, err := snapshot.Begin(ctx, snapshot.Task{Config: s.cfg, Log: s.log, Out: s.out, Emitter: s.emitter, Events: s.events}, source)
	// They drop each table, and whoever applies them would lose the rows that are kept.
	if err == nil && !run.Resumed() {
		err = s.publishStatements(ctx, statements, run.MakeRoom)
	}
	if err == nil {
		err = run.Read(ctx)
	}
	if err == nil {
		err = s.unlock(ctx)
	}
	if err != nil {
		return err
	}
	return run.Complete(ctx)
}

func (s *snapshotter) unlock(ctx context.Context) error {
	if err := s.locker.unlock(ctx); err != nil {
		return fmt.Errorf("unlock the tables: %w", err)
	}
	return nil
}

func (s *snapshotter) publishRow(scan *scan, cells [][]byte) (err error) {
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
func (s *snapshotter) prepare(ctx context.Context, catalog *ddl.Catalog) (scans []*scan, err error) {
	if err := s.checkTables(catalog); err != nil || !s.rows {
		return nil, err
	}
	names, err := s.order(ctx)
	if err != nil {
		return nil, err
	}
	texts := map[ddl.Name]shown{}
	for _, table := range s.schema.tables {
		texts[table.name] = table
	}
	for _, name := range names {
		def := catalog.Table(name)
		if def == nil || def.Unknown != "" {
			return nil, fmt.Errorf("spoor cannot read the definition of %s: %s; leave the table out of the lists", name, whyUnknown(def))
		}
		if !slices.Contains([]string{"", "innodb", "rocksdb"}, def.Engine) && lockingMode[s.flavor].Get(s.cfg) != "extended" {
			s.log.Warn("A table's engine has no transactions, so the stream may repeat changes that the snapshot has; snapshot.locking.mode=extended prevents that", "table", name.String())
		}
		scan, err := s.planScan(ctx, def, texts[name])
		if err != nil {
			return nil, err
		}
		scans = append(scans, &scan)
	}
	return scans, nil
}

func (s *snapshotter) planScan(ctx context.Context, def *ddl.Table, text shown) (scan scan, err error) {
	if scan.table, err = s.plan(ctx, def); err != nil {
		return scan, err
	}
	from, override := quoted(def.Name), strings.TrimRight(s.rules.SnapshotOverride("", idOf(def.Name)), "; \t\r\n")
	var given []string
	if override != "" {
		from = "(" + override + "\n) AS overridden"
		r, err := s.readers[0].Select(ctx, "SELECT * FROM "+from+" LIMIT 0")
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
		scan.query = override
	}
	if s.planOrder(&scan, text, selected, override); asItIs && scan.Order == 0 {
		scan.fields = direct
	} else if scan.Order > 0 && override != "" { // so that its fields are the same in any order
		scan.query = scan.ordered.String()
	}
	return scan, nil
}
