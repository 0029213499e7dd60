package sqlserver

import (
	"context"
	"database/sql/driver"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/connectors/internal/snapshot"
	"github.com/spoorcdc/spoor/connectors/sqlserver/internal/conn"
	"github.com/spoorcdc/spoor/connectors/sqlserver/internal/tsql"
	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/offsets"
)

// clockSlack covers the rounding of commit times to 300ths of a second.
const clockSlack = 4 * time.Millisecond

// A snapshotter reads the definitions, and the captured tables.
type snapshotter struct {
	*reader
	rows bool
	// next is where the stream will start. It was read before any row, so nothing falls
	// between the two.
	next   lsn
	micros int64
	events *capture.Snapshot
	// sessions are the readers'. The first is db.
	sessions []*conn.Conn
	// inTransaction is set once each has begun one.
	inTransaction bool
	// seen is the server's time by which the readers had all that they would show.
	seen clock
}

// A scan is the reading of one table.
type scan struct {
	*plan
	snapshot.Table
	name, query string
	overridden  bool

	// order may be nil. ordered also selects its columns, last.
	order   *order
	ordered snapshot.Select
}

// snapshot returns where the stream starts.
func (r *reader) snapshot(ctx context.Context, start start) (*storedOffset, error) {
	if err := capture.Sleep(ctx, capture.SnapshotDelay.Get(r.cfg)); err != nil {
		return nil, err
	}
	s := &snapshotter{reader: r, rows: start.rows}
	if err := s.run(ctx, start); err != nil {
		return nil, err
	}
	from := &storedOffset{position: position{next: s.next}, atSnapshot: true}
	if !r.mode.Streams {
		return from, nil
	}
	return from, capture.Sleep(ctx, capture.StreamingDelay.Get(r.cfg))
}

func (s *snapshotter) run(ctx context.Context, start start) error {
	h, list, err := s.readCapture(ctx)
	if err != nil {
		return err
	}
	var needed lsn
	if s.next, s.micros = h.lsn.next(), time.Now().UnixMicro(); start.resume != nil {
		s.next, needed = start.resume.next, start.resume.next
	} else {
		clear(s.tables)
		clear(s.known)
	}
	s.emitter.ReadAt(s.next.previous().commit())
	names, err := s.admitAll(ctx)
	if err == nil {
		err = s.follow(ctx, list, needed)
	}
	if err == nil {
		err = s.checkIsolation()
	}
	if err != nil {
		return err
	}
	catalog, err := s.readCatalog(ctx, len(list) > 0, everything)
	if err != nil {
		return err
	}
	newest := newestOf(list)
	scans, err := s.prepare(ctx, catalog, newest)
	if err == nil {
		err = s.openTrail(ctx, start.afresh)
	}
	if err != nil {
		return err
	}
	s.out.Report(nil)
	define := func() error { return s.publishDefinitions(ctx, names, catalog, newest) }
	if s.rows {
		return s.publishTables(ctx, start, scans, define)
	}
	s.events = s.emitter.NewSchemaSnapshot()
	if err := define(); err != nil {
		return err
	}
	return s.events.Complete(ctx, s.offset(true))
}

// prepare plans every table before any is read.
func (s *snapshotter) prepare(ctx context.Context, catalog catalog, newest map[int64]*instance) (scans []*scan, err error) {
	if !s.rows {
		return nil, nil
	}
	stored, err := s.readStorage(ctx)
	if err != nil {
		return nil, err
	}
	objects := map[capture.TableID]int64{}
	for object, t := range s.tables {
		if t != nil {
			objects[t.id] = object
		}
	}
	order, err := s.rules.SnapshotOrder(slices.Collect(maps.Keys(objects)))
	for _, id := range order {
		next := &scan{name: tsql.Name(id.Schema, id.Name), query: s.rules.SnapshotOverride(id.Database, id)}
		if next.plan, err = s.plan(id, catalog.today(objects[id], newest[objects[id]])); err != nil {
			return nil, err
		}
		if next.overridden = next.query != ""; !next.overridden {
			next.query = tsql.Scan(next.name, next.selected)
		}
		next.planOrder(objects[id], catalog.at(objects[id]), stored[objects[id]], newest[objects[id]])
		scans = append(scans, next)
	}
	return scans, err
}

func (s *snapshotter) offset(done bool) offsets.Offset { return snapshotOffset(s.next, done) }

// publishDefinitions tells of all tables, as Debezium does, and not only of the captured.
func (s *snapshotter) publishDefinitions(ctx context.Context, names map[int64]capture.TableID, catalog catalog, newest map[int64]*instance) error {
	byName := func(a, b int64) int { return strings.Compare(names[a].String(), names[b].String()) }
	for _, object := range slices.SortedFunc(maps.Keys(names), byName) {
		id, t := names[object], s.tables[object]
		if t == nil && (isBuiltIn(id) || onlyCapturedTables.Get(s.cfg)) {
			continue
		}
		if err := s.events.MakeRoom(ctx); err != nil {
			return err
		}
		change := changeOf(id, "CREATE", "", catalog.today(object, newest[object]).describe())
		if includeSchemaChanges.Get(s.cfg) {
			s.events.SchemaChange(s.schemaEvents, &change, s.source(id, s.micros, key{commit: s.next.previous()}, 0))
		}
		if t == nil {
			s.record(change, s.next, nil)
			continue
		}
		if t.Told, t.ToldOf = change.Tables[0].Table, 0; newest[object] != nil {
			t.ToldOf = newest[object].id
		}
		s.keep(t, &change, s.next)
	}
	s.blank, s.unrecorded = false, false
	return nil
}

// publishTables calls define before any row.
func (s *snapshotter) publishTables(ctx context.Context, start start, scans []*scan, define func() error) error {
	defer s.closeSessions()
	if err := s.openSessions(ctx); err != nil {
		return err
	}
	if err := s.openView(ctx, scans); err != nil {
		return fmt.Errorf("begin the snapshot: %w", err)
	}
	s.log.Info("Reading the tables", "tables", len(scans), "readers", len(s.sessions), "lsn", s.next.previous().String())
	s.events = s.emitter.NewSnapshot(s.micros)
	for _, t := range s.tables {
		if t != nil && t.unkept {
			s.keep(t, nil, s.next)
		}
	}
	run, err := snapshot.Begin(ctx, snapshot.Task{Config: s.cfg, Log: s.log, Out: s.out, Emitter: s.emitter, Events: s.events}, s.sourceOf(start, scans))
	if err == nil {
		err = define()
	}
	if err == nil {
		err = run.Read(ctx)
	}
	if err != nil {
		return err
	}
	if err := s.closeView(ctx); err != nil {
		return fmt.Errorf("end the snapshot: %w", err)
	}
	s.load = load{until: s.seen.now.Add(clockSlack).UnixMicro()}
	return run.Complete(ctx)
}

func (s *snapshotter) sourceOf(start start, scans []*scan) snapshot.Source[driver.Value] {
	source := snapshot.Source[driver.Value]{
		Offset: s.offset, Keep: measure,
		Block: func(table int) []envelope.Value {
			return s.source(scans[table].events.ID, s.micros, key{commit: s.next.previous()}, 0)
		},
		KeyOf:   func(table int, row []driver.Value) snapshot.Key { return scans[table].order.keyOf(row) },
		Publish: func(_ context.Context, table int, row []driver.Value) error { return s.publishRow(scans[table], row) },
	}
	if s.mode.Streams {
		source.Origin = s.next.String()
	}
	if start.resume != nil && !start.afresh {
		source.Saved = start.resume.progress
	}
	for _, scan := range scans {
		source.Tables = append(source.Tables, scan.Table)
	}
	for _, db := range s.sessions {
		source.Readers = append(source.Readers, scanner{db, scans, s.database.collation, s.withGrant})
	}
	return source
}

func (s *snapshotter) publishRow(scan *scan, cells conn.Row) error {
	row, err := scan.decode(s.emitter, cells)
	if over, ok := err.(startOver); ok && scan.overridden { //nolint:errorlint // decode does not wrap it
		return fmt.Errorf("%w; its statement in snapshot.select.statement.overrides must keep each column's type", over.error)
	} else if err != nil {
		return s.tolerate(err)
	}
	s.events.Read(scan.events, row)
	return nil
}
