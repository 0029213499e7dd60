package mysql

import (
	"context"
	"fmt"
	"slices"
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

func (s *snapshotter) publishRow(scan *scan, cells [][]byte) error {
	row, err := scan.decodeSelected(s.emitter, scan.fields, cells)
	if err != nil {
		return s.tolerate(err)
	}
	s.events.Read(scan.events, row)
	return nil
}
