package sqlserver

import (
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/connectors/sqlserver/internal/conn"
	"github.com/spoorcdc/spoor/connectors/sqlserver/internal/tsql"
	"github.com/spoorcdc/spoor/offsets"
)

// clockSlack covers the rounding of commit times to 300ths of a second.
const clockSlack = 4 * time.Millisecond

// A snapshotter reads the definitions, and the captured tables in one transaction.
type snapshotter struct {
	*reader
	rows bool
	// next is where the stream will start. It was read before any row, so nothing falls
	// between the two.
	next   lsn
	micros int64
	events *capture.Snapshot
	// seen is the server's time by which the transaction had all that it would show.
	seen clock
}

// A scan is the reading of one table.
type scan struct {
	*plan
	name, query string
	overridden  bool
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
	h, list, err := s.survey(ctx)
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
	newest := map[int64]*instance{}
	for i, in := range list {
		newest[in.source] = &list[i]
	}
	scans, err := s.prepare(catalog, newest)
	if err == nil {
		err = s.openTrail(ctx, start.afresh)
	}
	if err == nil {
		err = s.begin(ctx, scans)
	}
	if err == nil {
		err = s.publishDefinitions(ctx, names, catalog, newest)
	}
	if err != nil {
		return err
	}
	return s.publishRows(ctx, scans)
}

func (s *snapshotter) isolation() string {
	if conn.IsReadOnly(s.cfg) {
		return "snapshot"
	}
	return isolationMode.Get(s.cfg)
}

// checkIsolation spares a secondary, where every level is snapshot isolation.
func (s *snapshotter) checkIsolation() error {
	if !s.rows || s.isolation() != "snapshot" || s.database.allowsSnapshots || s.database.isReadOnly {
		return nil
	}
	return fmt.Errorf("the snapshot's isolation level is not allowed; run ALTER DATABASE %s SET ALLOW_SNAPSHOT_ISOLATION ON", tsql.Name(s.database.name))
}

// prepare plans every table before any is read.
func (s *snapshotter) prepare(catalog catalog, newest map[int64]*instance) (scans []scan, err error) {
	objects := map[capture.TableID]int64{}
	for object, t := range s.tables {
		if t != nil && s.rows {
			objects[t.id] = object
		}
	}
	order, err := s.rules.SnapshotOrder(slices.Collect(maps.Keys(objects)))
	for _, id := range order {
		next := scan{name: tsql.Name(id.Schema, id.Name), query: s.rules.SnapshotOverride(id.Database, id)}
		if next.plan, err = s.plan(id, catalog.today(objects[id], newest[objects[id]])); err != nil {
			return nil, err
		}
		if next.overridden = next.query != ""; !next.overridden {
			next.query = tsql.Scan(next.name, next.selected)
		}
		scans = append(scans, next)
	}
	return scans, err
}

func (s *snapshotter) begin(ctx context.Context, scans []scan) error {
	if s.out.Report(nil); !s.rows {
		s.events = s.emitter.NewSchemaSnapshot()
		return nil
	}
	if err := s.openView(ctx, scans); err != nil {
		return fmt.Errorf("begin the snapshot: %w", err)
	}
	s.log.Info("Reading the tables", "tables", len(scans), "lsn", s.next.previous().String())
	s.events = s.emitter.NewSnapshot(s.micros)
	s.events.Expect(slices.Repeat([]int64{-1}, len(scans)))
	// Before any row: after a crash, only this offset tells that rows were published whose
	// deletes the stream from here must still bring.
	for _, t := range s.tables {
		if t != nil && t.unkept {
			s.keep(t, nil, s.next)
		}
	}
	return s.emitter.Store(ctx, s.offset(false))
}

// openView begins the transaction. Where that fixes what it will show, it notes the time.
func (s *snapshotter) openView(ctx context.Context, scans []scan) (err error) {
	level := strings.ToUpper(strings.ReplaceAll(s.isolation(), "_", " "))
	locks := level == "EXCLUSIVE" && lockingMode.Get(s.cfg) != "none"
	if level == "EXCLUSIVE" || level == "SNAPSHOT" && !s.database.allowsSnapshots {
		level = "REPEATABLE READ"
	}
	if err := s.exec(ctx, tsql.Isolation(level), tsql.Begin); err != nil || len(scans) == 0 {
		return err
	}
	switch {
	case locks:
		if err := s.exec(ctx, tsql.LockTimeout(min(lockTimeout.Get(s.cfg).Milliseconds(), math.MaxInt32))); err != nil {
			return err
		}
		for _, scan := range scans {
			if err := s.db.Exec(ctx, tsql.Lock(scan.name)); err != nil {
				return fmt.Errorf("lock table %s: %w", scan.events.ID, s.withGrant(err, scan.name))
			}
		}
		err = s.exec(ctx, tsql.LockTimeout(-1))
	case level == "SNAPSHOT" && !scans[0].overridden:
		err = s.withGrant(s.db.Exec(ctx, tsql.Touch(scans[0].name)), scans[0].name)
	default:
		return nil
	}
	if err == nil {
		s.seen, err = s.readClock(ctx)
	}
	return err
}

func (s *snapshotter) exec(ctx context.Context, statements ...string) error {
	for _, statement := range statements {
		if err := s.db.Exec(ctx, statement); err != nil {
			return err
		}
	}
	return nil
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
		if s.emitter.Batch().Full() {
			if err := s.emitter.SendAt(ctx, nil); err != nil {
				return err
			}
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

func (s *snapshotter) publishRows(ctx context.Context, scans []scan) (err error) {
	for _, scan := range scans {
		s.emitter.Announce(scan.events, s.source(scan.events.ID, s.micros, key{commit: s.next.previous()}, 0))
		if err := s.read(ctx, scan); conn.Has(err, conn.InvalidColumn, conn.InvalidObject) && !scan.overridden {
			return startOver{fmt.Errorf("table %s changed as the snapshot began: %w", scan.events.ID, err)}
		} else if err != nil {
			return fmt.Errorf("read table %s: %w", scan.events.ID, s.withGrant(err, scan.name))
		}
		s.log.Info("Read a table", "table", scan.events.Name(), "rows", s.events.Rows())
		s.events.EndTable()
	}
	if s.rows {
		if err = s.exec(ctx, tsql.Commit, tsql.Isolation("READ COMMITTED")); err == nil && s.seen.now.IsZero() {
			s.seen, err = s.readClock(ctx)
		}
		if err != nil {
			return fmt.Errorf("end the snapshot: %w", err)
		}
		s.load = load{until: s.seen.now.Add(clockSlack).UnixMicro()}
	}
	return s.events.Complete(ctx, s.offset(true))
}

func (s *snapshotter) read(ctx context.Context, scan scan) error {
	fields, cells := make([]int, len(scan.columns)), make(conn.Row, len(scan.columns))
	findFields := func(names []string) error {
		for i, c := range scan.columns {
			if fields[i] = slices.Index(names, c.Name); fields[i] < 0 {
				fields[i] = slices.IndexFunc(names, func(name string) bool { return strings.EqualFold(name, c.Name) })
			}
			if fields[i] < 0 && c.inKey {
				return fmt.Errorf("its statement in snapshot.select.statement.overrides does not select key column %s", c.Name)
			}
		}
		return nil
	}
	at, offset := key{commit: s.next.previous()}, s.offset
	return s.db.Scan(ctx, scan.query, findFields, func(selected conn.Row) error {
		if err := s.events.MakeRoom(ctx, scan.events.Name(), offset); err != nil {
			return err
		}
		for i, field := range fields {
			if field >= 0 {
				cells[i] = selected[field]
			}
		}
		row, err := scan.decode(s.emitter, cells)
		if over, ok := err.(startOver); ok && scan.overridden { //nolint:errorlint // decode does not wrap it
			return fmt.Errorf("%w; its statement in snapshot.select.statement.overrides must keep each column's type", over.error)
		} else if err != nil {
			return s.tolerate(err)
		}
		s.events.Read(scan.events, row, s.source(scan.events.ID, s.micros, at, 0))
		return nil
	})
}
