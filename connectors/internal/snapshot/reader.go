package snapshot

import (
	"context"
	"fmt"
	"runtime/debug"
	"unsafe"

	"github.com/spoorcdc/spoor/envelope"
)

// A chunk is a small part of a batch, and large enough for its handover to cost
// nothing.
const fullChunk, mostChunkRows = 64 << 10, 256

// A chunk is a run of raw rows of one piece.
type chunk[C any] struct {
	piece *piece
	// ends is set on the piece's last chunk. Only that can be empty.
	ends bool

	rows  int
	cells []C
	arena envelope.Arena
	held  int // bytes of the cells outside the arena
}

func (c *chunk[C]) row(i int) []C {
	width := len(c.cells) / c.rows
	return c.cells[i*width : (i+1)*width]
}

func (c *chunk[C]) size() int {
	var cell C
	return c.arena.Size() + c.held + len(c.cells)*int(unsafe.Sizeof(cell))
}

func (r *Run[C]) newChunk(p *piece) *chunk[C] {
	select {
	case c := <-r.spare:
		c.piece = p
		return c
	default:
		return &chunk[C]{piece: p}
	}
}

func (r *Run[C]) recycle(c *chunk[C]) {
	c.arena.Reset()
	clear(c.cells)
	*c = chunk[C]{arena: c.arena, cells: c.cells[:0]}
	select {
	case r.spare <- c:
	default:
	}
}

// serve is the life of one reader.
func (r *Run[C]) serve(ctx context.Context, number int) (err error) {
	defer func() { // the worker contains only the panics of the task's own goroutine
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic in a reader of the snapshot: %v\n%s", cause, debug.Stack())
		}
	}()
	for {
		p, within, stride := r.board.take(number == 0)
		if p == nil {
			return nil
		}
		if err := r.read(ctx, number, p, within, stride); err != nil {
			return r.blame(p.table, err)
		}
	}
}

func (r *Run[C]) read(ctx context.Context, number int, p *piece, within Range, stride int64) error {
	reader, way := r.source.Readers[number], r.ways[p.table]
	if opener, ok := reader.(Opener); ok && number > 0 {
		if opened, err := opener.Open(ctx, p.table); err != nil {
			return err
		} else if !opened {
			r.board.reserve(p)
			return nil
		}
	}
	if way == inRanges {
		if bound, err := reader.Bound(ctx, p.table, within, stride); err != nil {
			return err
		} else if bound != nil {
			r.board.cut(p, bound)
			within.UpTo = bound
		}
	}
	ordered := &within
	if !way.isOrdered() {
		ordered = nil
	}
	c, mostRows := r.newChunk(p), int(min(mostChunkRows, r.checkpoint))
	err := reader.Scan(ctx, p.table, ordered, func(row []C) error {
		c.cells, c.rows = append(c.cells, row...), c.rows+1
		c.held += r.source.Keep(c.cells[len(c.cells)-len(row):], &c.arena)
		if way == atOnce || c.rows < mostRows && c.size() < fullChunk {
			return nil
		}
		err := r.handOver(ctx, c)
		c = r.newChunk(p)
		return err
	})
	if err != nil {
		return err
	}
	c.ends = true
	return r.handOver(ctx, c)
}

func (r *Run[C]) handOver(ctx context.Context, c *chunk[C]) error {
	select {
	case r.chunks <- c:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}
