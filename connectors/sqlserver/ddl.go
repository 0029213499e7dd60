package sqlserver

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/connectors/internal/tabledef"
	"github.com/spoorcdc/spoor/connectors/sqlserver/internal/conn"
	"github.com/spoorcdc/spoor/connectors/sqlserver/internal/tsql"
	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/offsets"
)

// statementPatience is how long a changed column waits for the capture job to bring its statement.
const statementPatience = 30 * time.Second

// A watch makes DDL events. The catalog tells what has changed, and for a table with a
// capture instance cdc.ddl_history tells when and how.
type watch struct {
	book *capture.Teller
	next time.Time
	// instances changes with the list of instances, and with DDL on their tables.
	instances string
	// due are the changes that wait for the stream to reach their places, in that order.
	due []dueChange
	// noticed has when each table was first seen changed without a statement.
	noticed map[int64]time.Time
}

type dueChange struct {
	tabledef.Update
	// at is zero for one that has no statement, and is published at once.
	at         lsn
	micros     int64
	statements []string
}

// startWatch comes before a snapshot or a stream. offset is nil if the topics start afresh.
func (r *reader) startWatch(ctx context.Context, offset offsets.Offset) error {
	if !capture.DDLEvents.Get(r.cfg) {
		return nil
	}
	book, err := r.emitter.NewTeller(ctx, r.rules, offset, sourceBlock, r.captures)
	if err == nil && !book.IsBegun() {
		var tables map[int64]*tabledef.Table
		tables, err = r.readWatched(ctx, book)
		book.Begin(tables, 0)
	}
	if err != nil {
		return fmt.Errorf("start DDL events: %w", err)
	}
	r.watch = &watch{book: book}
	return nil
}

// described gives a table with all of its columns, captured or not.
func (c catalog) described(object int64, id capture.TableID) *tabledef.Table {
	t := &tabledef.Table{ID: tabledef.Name(id), Key: c.today(object, nil).key}
	for _, column := range c.at(object).columns {
		described := tabledef.Column{Number: column.id, Name: column.Name, Type: column.Type.Spell(), Nullable: column.Nullable}
		if column.Default != nil {
			described.Default = *column.Default
		}
		t.Columns = append(t.Columns, described)
	}
	return t
}

// readWatched returns the tables that have DDL events, or had them under their last names.
func (r *reader) readWatched(ctx context.Context, book *capture.Teller) (map[int64]*tabledef.Table, error) {
	names, err := r.readNames(ctx, everything)
	if err != nil {
		return nil, err
	}
	catalog, err := r.readCatalog(ctx, false, everything)
	tables := map[int64]*tabledef.Table{}
	for object, id := range names {
		ok := false
		if err == nil {
			ok, err = book.Watches(id)
		}
		if (ok || book.Table(object) != nil) && len(catalog.at(object).columns) > 0 { // else it was dropped just now
			tables[object] = catalog.described(object, id)
		}
	}
	return tables, err
}

// lookForDDL comes after the head is read, and before the changes up to it.
func (s *streamer) lookForDDL(ctx context.Context) error {
	w, began := s.watch, time.Now()
	if w == nil {
		return nil
	}
	var instances []byte
	for _, f := range s.feeds {
		instances = fmt.Append(instances, f.id, f.altered)
	}
	if string(instances) == w.instances && began.Before(w.next) {
		return nil
	}
	tables, err := s.readWatched(ctx, w.book)
	if err == nil {
		err = s.schedule(ctx, tables)
	}
	if err != nil {
		return fmt.Errorf("look for DDL in the catalog: %w", err)
	}
	// A large catalog gets a tenth of the stream's time at most.
	w.instances, w.next = string(instances), time.Now().Add(max(capture.DDLPollInterval.Get(s.cfg), 10*time.Since(began)))
	s.moved = w.book.TakeUnmarked() || s.moved
	return s.tellDue(ctx, s.next.previous())
}

func (s *streamer) schedule(ctx context.Context, tables map[int64]*tabledef.Table) error {
	w := s.watch
	var updates []tabledef.Update
	for object, t := range tables {
		if !tabledef.Equal(t, w.book.Table(object)) {
			updates = append(updates, tabledef.Update{Object: object, Table: t})
		}
	}
	for _, object := range w.book.Objects() {
		if tables[object] == nil {
			updates = append(updates, tabledef.Update{Object: object})
		}
	}
	logged := map[int64]dueChange{}
	if len(updates) > 0 {
		if err := s.readStatements(ctx, logged); err != nil {
			return err
		}
	}
	noticed, now := w.noticed, time.Now()
	w.due, w.noticed = nil, map[int64]time.Time{}
	for _, u := range w.book.Order(updates) {
		change, was := logged[u.Object], w.book.Table(u.Object)
		if was == nil || u.Table == nil {
			change = dueChange{}
		} else if _, seen := noticed[u.Object]; change.at.isZero() && s.expectsStatement(u, was) {
			if w.noticed[u.Object] = now; seen {
				w.noticed[u.Object] = noticed[u.Object]
			}
			if now.Sub(w.noticed[u.Object]) < statementPatience {
				continue
			}
		}
		change.Update = u
		w.due = append(w.due, change)
	}
	slices.SortStableFunc(w.due, func(a, b dueChange) int { return slices.Compare(a.at[:], b.at[:]) })
	return nil
}

// expectsStatement is for what only ALTER TABLE can do. Renames and indexes are not in the history.
func (s *streamer) expectsStatement(u tabledef.Update, was *tabledef.Table) bool {
	return len(s.tables[u.Object].feedsOrNone()) > 0 && was.ID == u.Table.ID && slices.ContainsFunc(tabledef.Diff(was, u.Table), func(c tabledef.Change) bool {
		return c.Kind != tabledef.RenameColumn && c.Kind != tabledef.ChangeKey
	})
}

// readStatements gives each table those that the stream has not passed, at the place of the first.
func (s *streamer) readStatements(ctx context.Context, logged map[int64]dueChange) error {
	type statement struct {
		object int64
		at     lsn
		text   string
	}
	from, seen := s.next, map[statement]bool{}
	return s.withGrant(s.db.Each(ctx, tsql.Statements, func(row conn.Row) {
		st := statement{row.Int(0), lsnOf(row.Bytes(1)), row.Text(3)}
		change, begun := logged[st.object]
		if !begun {
			change.at, change.micros = st.at, s.head.micros(row.Time(2))
		}
		if !seen[st] {
			seen[st], change.statements = true, append(change.statements, st.text)
		}
		logged[st.object] = change
	}, from[:]), allOfCDC)
}

// tellDue publishes the changes up to an LSN, unless a transaction is open.
func (s *streamer) tellDue(ctx context.Context, reached lsn) error {
	for w := s.watch; w != nil && !s.tx.open && len(w.due) > 0 && !reached.isBefore(w.due[0].at); w.due = w.due[1:] {
		if err := s.tellChange(w.due[0]); err != nil {
			return err
		}
		if err := s.sendIfFull(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (s *streamer) tellChange(c dueChange) error {
	d := capture.DDL{Origin: capture.OriginLog, Statements: c.statements, Micros: c.micros}
	if c.at.isZero() {
		c.at, d.Origin, d.Micros = s.next, capture.OriginCatalog, time.Now().UnixMicro()
	}
	d.At = new(c.at.commit())
	changed, err := s.watch.book.Tell(c.Update, d, func(id capture.TableID) []envelope.Value { return s.source(id, d.Micros, key{commit: c.at}, 0) })
	s.moved = s.moved || changed
	return err
}
