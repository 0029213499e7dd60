package reload

import (
	"context"
	"errors"
	"math"
	"slices"
	"strconv"

	"github.com/spoorcdc/spoor/connect/tabular"
	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/offsets"
)

// A blockade reads the tables of one request on the stream's goroutine, each in one
// query. No change is published meanwhile, so none that is newer than a row precedes it.
// Those that were made while it read follow, whether or not the rows show them.
type blockade struct {
	*run
	all string // the names of its tables
	// definitions are from before the stream's place, by the name of their table.
	definitions map[string]string

	// held is the latest row, whose mark depends on what follows.
	held     Row
	heldMark string
	heldOf   *entry
	arena    envelope.Arena
	// read are the entries that end once that row is published.
	read []*entry
	any  bool // has a row been read
}

// A streamError ends the stream, and not only a table's reload.
type streamError struct{ error }

var errEnded = errors.New("the reload has ended")

func (e *Engine) blocking(id string) []*entry {
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.DeleteFunc(e.queue.pending(Blocking), func(n *entry) bool { return n.ID != id })
}

// definitions comes before the mark at which the stream will stand still. A table that is
// still the same at its turn is then as the stream knows it.
func (e *Engine) definitions(ctx context.Context, r Reader, id string) (map[string]string, error) {
	definer, ok := r.(Definer)
	if !ok {
		return nil, nil
	}
	tables, err := e.askForList(ctx)
	definitions := map[string]string{}
	for _, n := range e.blocking(id) {
		if t, ok := tables.named(n.Table); ok && err == nil {
			definitions[n.Table], err = definer.Definition(ctx, t.ID)
		}
	}
	return definitions, err
}

// block serves the blocking entries of one id.
func (e *Engine) block(ctx context.Context, at offsets.Commit, id string, definitions map[string]string) error {
	// A commit that waits for this very stream shows only after that.
	if err := e.storeIf(ctx, true); err != nil {
		return err
	}
	tables, err := e.list(ctx)
	if err != nil {
		return err
	}
	entries := e.blocking(id)
	b := &blockade{run: e.newRun(at, Blocking), all: namesOf(entries), definitions: definitions}
	b.notify("STARTED")
	b.notify("DATA_COLLECTIONS_RESOLVED", "data_collections", b.all)
	for _, n := range entries {
		err := b.readTable(ctx, tables, n)
		failure, endsStream := errors.AsType[streamError](err)
		switch {
		case endsStream:
			return failure.error
		case err == nil:
			b.read = append(b.read, n)
			continue
		case e.running.Err() != nil:
			return b.send(ctx) // the next attempt reads the table again
		case e.look(n).End == "" && (errors.Is(err, tabular.ErrAltered) || e.source.MayPass(err)):
			b.release(capture.MarkLastInTable)
			e.log.Warn("A blocking reload will read its table again", "table", n.Table, "error", err)
			return b.send(ctx)
		}
		b.release(capture.MarkLastInTable)
		b.count()
		b.notify("TABLE_SCAN_COMPLETED", "scanned_collection", n.Table, "status", statusFailed)
		e.change(func() { e.finish(n, statusOf(err), err) })
	}
	b.release(capture.MarkLast)
	if slices.ContainsFunc(entries, func(n *entry) bool { return e.look(n).End != tabular.ReloadCompleted }) {
		b.notify("ABORTED")
	} else {
		b.notify("COMPLETED")
	}
	return b.send(ctx)
}

func (b *blockade) readTable(ctx context.Context, tables listing, n *entry) error {
	seen := b.look(n)
	if seen.End != "" {
		return errEnded
	}
	t, err := tables.fit(n.Table)
	if err != nil {
		return err
	}
	r, err := b.source.Open(b.running, t, "")
	if err != nil {
		return err
	}
	defer r.Close()
	l := r.Layout()
	if b.change(func() { n.Rows, n.waiting = 0, "" }); seen.Where+seen.Statement == "" {
		b.change(func() { n.Total = l.Estimate })
		if err := b.announce(l.Events.ID, capture.MarkRow); err != nil {
			return err
		}
	}
	b.notify("IN_PROGRESS", "current_collection_in_progress", n.Table, "data_collections", b.all)
	var rows int64
	reading, giveUp := context.WithCancel(b.running)
	defer giveUp()
	q := Query{Where: seen.Where, Statement: seen.Statement, Definition: b.definitions[n.Table], Waiting: func(why string) {
		if b.waitFor(n, why); b.look(n).End != "" {
			giveUp()
		}
	}}
	err = r.Read(reading, q, func(row Row) error {
		defer l.Emitter.Discard()
		if row.Values == nil {
			return nil
		}
		// Now, while a rule's failure is still this table's, and so that the last mark goes
		// on a row that is published.
		if !l.Emitter.Admits(row.Table, row.Values) {
			return l.Emitter.Refused()
		}
		b.hold(row, n)
		if rows++; !b.emitter.Batch().Full() {
			return nil
		} else if err := b.send(ctx); err != nil {
			return streamError{err}
		} else if b.look(n).End != "" {
			return errEnded
		}
		return nil
	})
	if b.emitter.Nets() && rows > 0 {
		// The rows may show an insert that the stream would otherwise drop with its delete.
		seen := offsets.Commit{High: math.MaxUint16, Low: math.MaxUint64}
		if err == nil {
			if mark, err := r.Mark(b.running); err == nil {
				seen = mark
			}
		}
		b.emitter.Overlap(seen)
	}
	if err == nil {
		b.notify("TABLE_SCAN_COMPLETED", "scanned_collection", n.Table, "data_collections", b.all, "total_rows_scanned", strconv.FormatInt(rows, 10), "status", statusSucceeded)
	}
	return err
}

// hold publishes the row before, and keeps this one.
func (b *blockade) hold(row Row, n *entry) {
	mark := capture.MarkRow
	switch {
	case !b.any:
		mark = capture.MarkFirst
	case b.heldOf != n && b.heldMark == capture.MarkFirst:
		b.release(capture.MarkFirst)
		mark = capture.MarkFirstInTable
	case b.heldOf != n:
		b.release(capture.MarkLastInTable)
		mark = capture.MarkFirstInTable
	default:
		b.release(b.heldMark)
	}
	b.arena.Reset()
	row.Values = copyValues(row.Values, &b.arena)
	b.held, b.heldMark, b.heldOf, b.any = row, mark, n, true
}

func (b *blockade) release(mark string) {
	if b.held.Values != nil {
		b.add(b.held, mark)
		b.held = Row{}
	}
	if len(b.read) == 0 {
		return
	}
	b.count()
	b.change(func() {
		for _, n := range b.read {
			b.finish(n, statusSucceeded, nil)
		}
	})
	b.read = nil
}

func (b *blockade) count() {
	if rows := b.close(); rows > 0 {
		b.change(func() { b.heldOf.Rows, b.heldOf.waiting = b.heldOf.Rows+rows, "" })
	}
}

// send also answers those who wait for the stream, but not for its place.
func (b *blockade) send(ctx context.Context) error {
	b.count()
	if err := b.sendProgress(ctx); err != nil {
		return err
	}
	return b.Step(ctx, offsets.Commit{})
}

// notify speaks of an initial snapshot, as Debezium does.
func (b *blockade) notify(kind string, data ...string) {
	b.emitter.Notify(capture.Notification{Aggregate: capture.InitialSnapshot, Type: kind, Data: data})
}
