package snapshot

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/offsets"
)

const logEvery = 10 * time.Second

// A way is how a table is read.
type way int

const (
	asWhole  way = iota // with one query, in any order
	atOnce              // the same, into one batch
	inOrder             // with one query for each range that remains
	inRanges            // which are cut further
)

func (w way) isOrdered() bool { return w >= inOrder }

// A Task is what a run uses of the connector's.
type Task struct {
	Config  connect.Config
	Log     *slog.Logger
	Out     connect.Output
	Emitter *capture.Emitter
	// Events has just been started, and nothing of it has been sent.
	Events *capture.Snapshot
}

// A Run is one attempt at a snapshot.
type Run[C any] struct {
	task       Task
	source     Source[C]
	checkpoint int64
	ways       []way
	board      *board
	chunks     chan *chunk[C]
	spare      chan *chunk[C]

	// The rest belongs to the task's goroutine.

	progress
	started []bool
	// held has each table's latest chunk. It is published only when the next comes, or
	// the table ends, so that a table's last row is in the batch when that is known.
	held    []*chunk[C]
	unsaved int64 // rows since the offset was last waited for
}

// Begin stores the offset that says that a snapshot is under way, and finds what is
// left to read. That offset comes before any row: after a crash, only it tells that
// rows were published whose deletes the stream must still bring.
func Begin[C any](ctx context.Context, task Task, source Source[C]) (*Run[C], error) {
	n := len(source.Tables)
	r := &Run[C]{
		task: task, source: source, checkpoint: capture.SnapshotCheckpoint.Get(task.Config),
		chunks: make(chan *chunk[C]), spare: make(chan *chunk[C], 2*len(source.Readers)+2),
		started: make([]bool, n), held: make([]*chunk[C], n),
	}
	// Whether the saved progress counts shows only once this batch has opened the trail.
	offset := source.Offset(false)
	if source.Saved != "" {
		offset[keySaved] = source.Saved
	}
	if err := task.Emitter.Store(ctx, offset); err != nil {
		return nil, err
	}
	left, outlook, err := r.recall(ctx)
	if err != nil {
		return nil, err
	}
	for i := range source.Tables {
		r.ways = append(r.ways, r.wayOf(&source.Tables[i], r.rows[i] > 0))
	}
	r.board, outlook.Readers = newBoard(left, r.checkpoint), len(source.Readers)
	task.Events.Expect(outlook)
	return r, nil
}

func (r *Run[C]) wayOf(t *Table, goesOn bool) way {
	wholeTables := capture.ReadsWholeTables(r.task.Config)
	alone := len(r.source.Readers) == 1 || t.Indivisible || wholeTables
	switch {
	case t.Order == 0:
		return asWhole
	case goesOn:
	case wholeTables, alone && (t.Unlogged || r.source.Origin == ""):
		return asWhole
	case t.Small && r.checkpoint >= smallRows:
		return atOnce
	}
	if alone {
		return inOrder
	}
	return inRanges
}

// Resumed reports whether rows of an earlier run count.
func (r *Run[C]) Resumed() bool { return r.resumed }

// MakeRoom sends the batch if it is full. It comes just before a record that the
// connector makes itself, ahead of the rows.
func (r *Run[C]) MakeRoom(ctx context.Context) error {
	if !r.task.Emitter.Batch().Full() {
		return nil
	}
	return r.send(ctx)
}

func (r *Run[C]) send(ctx context.Context) error {
	offset := r.source.Offset(false)
	if err := r.save(ctx, offset); err != nil {
		return err
	}
	return r.task.Events.SendAt(ctx, offset)
}

// Read publishes all rows but those of the last batch. When it returns, the readers are idle.
func (r *Run[C]) Read(ctx context.Context) error {
	reading, stop := context.WithCancel(ctx)
	defer stop()
	readers, reading := errgroup.WithContext(reading)
	for number := range r.source.Readers {
		readers.Go(func() error { return r.serve(reading, number) })
	}
	defer func() { // also after a panic
		stop()
		r.board.close()
		_ = readers.Wait() // they fail only of being stopped, or this has returned their error
	}()
	tick := time.NewTicker(logEvery)
	defer tick.Stop()
	for r.remaining > 0 {
		select {
		case c := <-r.chunks:
			if err := r.accept(ctx, c); err != nil {
				return err
			}
		case <-tick.C:
			r.task.Events.LogProgress()
		case <-reading.Done():
			if err := ctx.Err(); err != nil {
				return err
			}
			return context.Cause(reading)
		}
	}
	return nil
}

// Complete sends the last batch, and stores the offset that ends the snapshot.
func (r *Run[C]) Complete(ctx context.Context) error {
	if err := r.forget(ctx); err != nil {
		return err
	}
	return r.task.Events.Complete(ctx, r.source.Offset(true))
}

func (r *Run[C]) accept(ctx context.Context, c *chunk[C]) error {
	table := c.piece.table
	if !r.started[table] {
		r.started[table] = true
		block := r.source.Block(table)
		if r.task.Events.StartTable(table, block); r.rows[table] == 0 { // else it goes on
			r.task.Emitter.Announce(r.source.Tables[table].Events, block)
		}
	}
	switch held := r.held[table]; {
	case c.rows > 0:
		if r.held[table] = c; held != nil {
			if err := r.publish(ctx, held); err != nil {
				return err
			}
		}
	case held != nil && held.piece == c.piece:
		held.ends = true
		r.recycle(c)
	default:
		r.board.remove(c.piece)
		r.recycle(c)
	}
	if held := r.held[table]; held != nil && held.ends && r.board.count(table) == 1 {
		r.held[table] = nil
		if err := r.publish(ctx, held); err != nil {
			return err
		}
	}
	if r.board.count(table) == 0 {
		r.task.Log.Info("Read a table", "table", r.source.Tables[table].Events.Name(), "rows", r.rows[table])
		r.task.Events.EndTable(table)
		r.finish(table)
	}
	return nil
}

// publish keeps the board in step with the batch: a batch is sent only between two
// chunks, and then the board has exactly the rows that follow it.
func (r *Run[C]) publish(ctx context.Context, c *chunk[C]) error {
	if r.unsaved += int64(c.rows); r.unsaved > r.checkpoint {
		r.unsaved = int64(c.rows)
		if err := r.send(ctx); err != nil {
			return err
		}
		if err := r.task.Out.Flush(ctx); err != nil {
			return err
		}
	} else if err := r.MakeRoom(ctx); err != nil {
		return err
	}
	table := c.piece.table
	r.task.Events.Turn(table, c.rows)
	for i := range c.rows {
		if err := r.source.Publish(ctx, table, c.row(i)); err != nil {
			return r.blame(table, err)
		}
	}
	if r.rows[table] == 0 {
		r.begun = append(r.begun, table)
	}
	if r.rows[table] += int64(c.rows); c.ends {
		r.board.remove(c.piece)
	} else if r.ways[table].isOrdered() {
		if key := r.source.KeyOf(table, c.row(c.rows-1)); key != nil {
			r.board.advance(c.piece, key)
		}
	}
	r.recycle(c)
	return nil
}

func (r *Run[C]) finish(table int) {
	r.done[table], r.doneRows, r.remaining = true, r.doneRows+r.rows[table], r.remaining-1
	r.begun = slices.DeleteFunc(r.begun, func(other int) bool { return other == table })
}

// save adds the progress after the open batch to its offset.
func (r *Run[C]) save(ctx context.Context, offset offsets.Offset) error {
	if r.source.Origin == "" || r.remaining == len(r.done) && len(r.begun) == 0 {
		return nil
	}
	if err := r.keepList(ctx); err != nil {
		return err
	}
	offset[keySaved] = r.encode(func(table int) []Range {
		if !r.ways[table].isOrdered() || r.source.Tables[table].Unlogged {
			return nil
		}
		return r.board.left(table)
	})
	return nil
}

func (r *Run[C]) blame(table int, err error) error {
	return fmt.Errorf("read table %s: %w", r.source.Tables[table].Events.ID, err)
}
