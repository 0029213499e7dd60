package postgres

import (
	"context"
	"fmt"
	"slices"
	"sync/atomic"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/connectors/internal/tabledef"
	"github.com/spoorcdc/spoor/offsets"
)

// A poller finds the DDL that no change has followed. What it sees waits until the stream
// has come as far as the catalog was, so that all rows of the old definition go first.
type poller struct {
	next time.Time
	// prints tell which tables may differ from the book.
	prints  map[int64]string
	waiting *look
	// urged counts the calls of urge, and settled those that a look has followed.
	urged   atomic.Int64
	settled int64
}

// A look is what the catalog had beyond the book, as of a place in the log.
type look struct {
	at      lsn
	updates []tabledef.Update
	prints  map[int64]string
	urged   int64
}

// urge asks, from any goroutine, for a poll. A reload reads rows as the catalog has them,
// and must not publish them before the events that lead there.
func (w *watch) urge() {
	if w != nil {
		w.poll.urged.Add(1)
	}
}

func (w *watch) isSettled() bool { return w == nil || w.poll.settled == w.poll.urged.Load() }

// forget is for a table that the stream has told of. That may be newer than a look that waits.
func (p *poller) forget(object int64) {
	if delete(p.prints, object); p.waiting != nil {
		delete(p.waiting.prints, object)
		p.waiting.updates = slices.DeleteFunc(p.waiting.updates, func(u tabledef.Update) bool { return u.Object == object })
	}
}

// printsQuery gives each table a text that changes with any of its rows in the catalog.
const printsQuery = `
	SELECT c.oid, n.nspname, c.relname, pg_catalog.concat_ws(' ', c.xmin, n.xmin,
		(SELECT sum(a.xmin::text::int8) FROM pg_catalog.pg_attribute a WHERE a.attrelid = c.oid AND a.attnum > 0),
		(SELECT sum(d.xmin::text::int8) FROM pg_catalog.pg_attrdef d WHERE d.adrelid = c.oid), i.print, r.print)
	FROM pg_catalog.pg_class c JOIN pg_catalog.pg_namespace n ON n.oid = c.relnamespace
	LEFT JOIN (SELECT indrelid, sum(xmin::text::int8) print FROM pg_catalog.pg_index WHERE indisunique GROUP BY 1) i ON i.indrelid = c.oid
	LEFT JOIN (SELECT prrelid, sum(xmin::text::int8) print FROM pg_catalog.pg_publication_rel GROUP BY 1) r ON r.prrelid = c.oid
	WHERE c.relkind IN ('r', 'p') AND c.relpersistence <> 't' AND c.oid >= 16384`

func (t *task) lookAtCatalog(ctx context.Context, w *watch) (*look, error) {
	l := &look{prints: map[int64]string{}, urged: w.poll.urged.Load()}
	var oid uint32
	var id capture.TableID
	var text string
	var doubtful []uint32
	var batch pgx.Batch
	batch.Queue(describeSettings)
	batch.Queue(printsQuery).Query(func(rows pgx.Rows) error {
		_, err := pgx.ForEachRow(rows, []any{&oid, &id.Schema, &id.Name, &text}, func() error {
			if l.prints[int64(oid)] = text; text == w.poll.prints[int64(oid)] {
				return nil
			}
			ok, err := w.book.Watches(id)
			if ok || w.book.Table(int64(oid)) != nil {
				doubtful = append(doubtful, oid)
			}
			return err
		})
		return err
	})
	if err := t.db.SendBatch(ctx, &batch).Close(); err != nil {
		return nil, err
	}
	found, err := t.catalog.describe(ctx, doubtful...)
	if err != nil {
		return nil, err
	}
	for _, d := range found {
		if u, ok, err := t.updateOf(w, d); err != nil {
			return nil, err
		} else if ok {
			l.updates = append(l.updates, u)
		}
	}
	for _, object := range w.book.Objects() {
		if _, exists := l.prints[object]; !exists {
			l.updates = append(l.updates, tabledef.Update{Object: object})
		}
	}
	l.at, err = t.catalog.logEnd(ctx)
	return l, err
}

// logEnd is past every commit that queries can see, also one that is not flushed.
func (c *catalog) logEnd(ctx context.Context) (at lsn, err error) {
	const page, longestHeader = 8192, 40
	err = c.db.QueryRow(ctx, `SELECT (CASE WHEN pg_catalog.pg_is_in_recovery() THEN pg_catalog.pg_last_wal_replay_lsn() ELSE pg_catalog.pg_current_wal_insert_lsn() END)::text`).Scan(&at)
	if at%page <= longestHeader { // the stream of an idle server stops before the header
		at -= at % page
	}
	return at, err
}

// pollCatalog does nothing until that is due.
func (s *streamer) pollCatalog(ctx context.Context, now time.Time) (err error) {
	w := s.watch
	if w != nil && w.poll.waiting == nil && (!now.Before(w.poll.next) || !w.isSettled()) {
		if err = s.readSetup(ctx, w); err == nil {
			w.poll.waiting, err = s.lookAtCatalog(ctx, w)
		}
		if err != nil {
			return fmt.Errorf("look for DDL in the catalog: %w", err)
		}
		// A large catalog gets a tenth of the stream's time at most.
		w.poll.next = time.Now().Add(max(capture.DDLPollInterval.Get(s.cfg), 10*time.Since(now)))
		s.moved = s.moved || w.book.TakeUnmarked()
	}
	return s.tellPolled(ctx)
}

// tellPolled publishes the look that waits, once the stream is between two transactions beyond it.
func (s *streamer) tellPolled(ctx context.Context) error {
	if s.watch == nil {
		return nil
	}
	p, at := &s.watch.poll, s.tracker.boundary
	l := p.waiting
	if l == nil || len(l.updates) > 0 && (s.tracker.open || s.tracker.inTransaction() || at < l.at) {
		return nil
	}
	p.waiting, p.prints, p.settled = nil, l.prints, l.urged
	stamp := stamp{database: s.stamp.database, micros: time.Now().UnixMicro()}
	stamp.setLastCommit(at)
	d := capture.DDL{Origin: capture.OriginCatalog, At: &offsets.Commit{Low: uint64(at - 1)}, Micros: stamp.micros}
	for _, u := range s.watch.book.Order(l.updates) {
		if err := s.tell(u, d, s.blockAt(&stamp, at)); err != nil {
			return err
		}
		if err := s.sendIfFull(ctx); err != nil {
			return err
		}
	}
	return nil
}
