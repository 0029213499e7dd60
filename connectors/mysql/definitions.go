package mysql

import (
	"context"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/connectors/internal/schemahistory"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/binlog"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/ddl"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/gtid"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/history"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/mytypes"
	"github.com/spoorcdc/spoor/offsets"
)

const pruneEvery = 10 * time.Minute

// definitions are those at the stream's position. What is kept for an offset is
// as it was before the offset's transaction, whose DDL a restart applies again.
type definitions struct {
	catalog *ddl.Catalog
	book    *history.Book
	state   connect.State  // nil without a trail
	topic   *history.Topic // nil unless the settings name one

	records []history.Record // for the topic
	failed  error
	stored  atomic.Pointer[string] // the mark of the stored offset
	pruned  time.Time
}

// loadDefinitions finds those at the start's position, if it has one. A snapshot
// can do without them, by starting afresh.
func (t *task) loadDefinitions(ctx context.Context, stored *storedOffset, start *start) error {
	d, began := &t.definitions, time.Now()
	entries, err := t.out.State().Read(ctx)
	if err == nil {
		d.book, err = history.OpenBook(t.server.Server, entries)
	}
	historyIsEmpty := false
	if err == nil && d.topic != nil {
		historyIsEmpty, err = d.topic.Prepare(ctx)
	}
	if err != nil || start.resume == nil {
		return err
	}
	var goesOn bool
	if d.catalog, goesOn = d.book.Resume(stored.definitions, stored.place); d.catalog == nil {
		if d.catalog, err = t.searchDefinitions(ctx, stored, historyIsEmpty); err != nil {
			return err
		}
	}
	switch {
	case d.catalog != nil:
		t.noteRecovered(began, d.catalog)
	case start.rows:
		start.resume, start.afresh = nil, true
		start.warning = "The definitions at the offset are lost, so the stream starts after this snapshot. Rows that were deleted meanwhile stay in the topics"
		return nil
	default:
		return fmt.Errorf("neither the state topic nor %s has the definitions of the tables at %v. Name Debezium's history topic there; "+
			"or, if no captured table has been altered since, set snapshot.mode=recovery; or stop the connector and delete its offsets", schemahistory.TopicName.Name(), stored.Position)
	}
	at := placeOf(t.lineage.offsetAt(start.resume.position, 0, 0))
	if !goesOn || start.afresh {
		d.book.Begin(d.catalog, at, time.Now())
	}
	if historyIsEmpty {
		at.Snapshot = "INITIAL"
		for _, change := range history.Restate(d.catalog) {
			d.record(history.Describe(change, mytypes.IncludeComments(t.cfg)), history.EffectOf(d.catalog, []ddl.Change{change}), at)
		}
	}
	return t.checkTables(d.catalog)
}

// searchDefinitions is for an offset that Debezium or a user has written, or whose
// state is lost. It may return nil.
func (t *task) searchDefinitions(ctx context.Context, o *storedOffset, historyIsEmpty bool) (*ddl.Catalog, error) {
	d := &t.definitions
	// Debezium may have stopped its snapshot among the definitions.
	if d.topic != nil && !historyIsEmpty && (!o.snapshotting || o.identity != "") {
		today := &schema{}
		if err := today.readDatabases(ctx, t.db); err != nil {
			return nil, err
		}
		replayer := history.NewReplayer(today.catalog(t.server), t.server.session())
		err := d.topic.Read(ctx, func(r *history.Record) {
			if t.server.precedes(r.Position, r.Own != nil, o) {
				replayer.Apply(r)
			}
		})
		if c := replayer.Catalog(); err != nil || c != nil {
			return c, err
		}
	}
	if c := d.book.Search(o.definitions, func(p history.Position) bool { return t.server.precedes(p, true, o) }); c != nil || !t.mode.repairs {
		return c, nil
	}
	t.log.Warn("The definitions at the offset are lost; taking today's, as snapshot.mode asks")
	today, err := t.readSchema(ctx)
	if err != nil {
		return nil, err
	}
	return today.catalog(t.server), nil
}

// precedes reports whether the DDL that was recorded at a position lies before an
// offset's transaction. spoor records the position after it. Debezium's lacks its
// GTID, and in a transaction or on MariaDB is at its start.
func (s *server) precedes(p history.Position, own bool, o *storedOffset) bool {
	exact := own || p.Snapshot != nil
	if set, err := gtid.Parse(p.GTIDs); err == nil && p.GTIDs != "" && o.gtids != nil {
		recorded, reached := set.Filter(s.counts), o.gtids.Filter(s.counts)
		return reached.ContainsAll(recorded) && (exact || !recorded.Equal(reached))
	}
	base, _ := splitFile(p.File)
	if other, _ := splitFile(o.File); other != base || p.GTIDs == "" && !o.gtids.IsEmpty() {
		return true // from an earlier server, or from before it had GTIDs
	}
	order := comparePlaces(binlog.Position{File: p.File, Offset: uint64(p.Pos)}, o.Position)
	return order < 0 || order == 0 && (exact || p.Event == 0)
}

func (t *task) checkTables(c *ddl.Catalog) error {
	n, warned := 0, ""
	for _, table := range c.Tables() {
		if ok, err := t.captures(table.Name); err != nil {
			return err
		} else if !ok {
			continue
		}
		if n++; table.Name.Database != warned && !t.server.logs(table.Name.Database) {
			warned = table.Name.Database
			t.log.Warn("The server's binlog_do_db or binlog_ignore_db keeps a captured database out of the binlog, so its changes will not be published", "database", warned)
		}
	}
	return t.rules.CheckTableCount(n)
}

// openTrail sends the task's first batch.
func (t *task) openTrail(ctx context.Context, afresh bool) (err error) {
	t.emitter.Batch().Afresh = afresh
	t.definitions.state, err = t.definitions.topic.OpenState(ctx, t.emitter, t.out, t.mode.Streams)
	return err
}

func (d *definitions) record(change capture.SchemaChange, effect *history.Effect, at history.Position) {
	if d.topic != nil {
		d.records = append(d.records, history.Record{Position: at, Millis: time.Now().UnixMilli(), SchemaChange: change, Own: effect})
	}
}

// secure stores the definitions, and marks them in an offset. stored is to be
// called once that is durable. After a failure nothing may be sent.
func (d *definitions) secure(ctx context.Context, out connect.Output, offset offsets.Offset) (stored func(), err error) {
	if d.book == nil {
		return nil, nil
	}
	if d.failed = d.write(ctx, out); d.failed != nil || d.state == nil {
		return nil, d.failed
	}
	mark := d.book.Mark(placeOf(offset))
	offset[keyDefinitions] = mark
	return func() { d.stored.Store(&mark) }, nil
}

func (d *definitions) write(ctx context.Context, out connect.Output) error {
	if records := d.records; len(records) > 0 {
		d.records = nil
		// Debezium would replay a replaced worker's old statements after its successor's.
		if err := out.CheckOwned(ctx); err != nil {
			return err
		}
		if err := d.topic.Write(ctx, records); err != nil {
			return err
		}
	}
	if d.state == nil {
		d.book.Forget()
		return nil
	}
	if mark, kept := d.stored.Load(), d.state.Retention(); mark != nil && kept >= 0 && time.Since(d.pruned) >= min(kept, pruneEvery) {
		d.pruned = time.Now()
		d.book.Prune(*mark, d.pruned.Add(-kept))
	}
	if err := d.state.Write(ctx, d.book.TakeUnwritten()...); err != nil {
		return fmt.Errorf("store the definitions of tables: %w", err)
	}
	return nil
}
