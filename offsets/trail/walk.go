package trail

import (
	"context"
	"fmt"
	"io"
	"math"
	"unsafe"

	"github.com/spoorcdc/spoor/offsets/trail/format"
)

// A feed gives the committed entries of a trail.
type feed interface {
	// read says what is at an offset, or next after it. Offsets only grow.
	read(ctx context.Context, offset int64) (reading, error)
}

type reading struct {
	outcome outcome
	// value is the entry, and offset its own.
	value  []byte
	offset int64
	// next is where to read on.
	next int64
}

type outcome uint8

const (
	found     outcome = iota
	passed            // only markers and aborted entries lie before next
	expired           // next is the oldest offset left
	exhausted         // nothing has come for a while
)

// endless is the end of a walk that waits for new entries.
const endless = math.MaxInt64

// A walk takes a cursor along a feed, one step at a time.
type walk struct {
	feed   feed
	cursor cursor
	// end is the offset at which next gives io.EOF.
	end int64
	// steps are those of the latest entry, and taken counts those handed out.
	steps []step
	taken int
	// entry is the offset of that entry.
	entry int64
	// decoded is roughly the memory of all entries so far that gave a step.
	decoded int64
}

// next returns a step that is valid until the following call. After an error it
// can be called again.
func (w *walk) next(ctx context.Context) (*step, error) {
	for w.taken == len(w.steps) {
		if err := w.advance(ctx); err != nil {
			return nil, err
		}
	}
	w.taken++
	return &w.steps[w.taken-1], nil
}

// ahead returns the steps that next has at hand.
func (w *walk) ahead() []step { return w.steps[w.taken:] }

func (w *walk) advance(ctx context.Context) error {
	if w.cursor.offset >= w.end {
		if err := w.cursor.exhausted(); err != nil {
			return err
		}
		return io.EOF
	}
	r, err := w.feed.read(ctx, w.cursor.offset)
	switch {
	case err != nil:
		return err
	case r.outcome == expired:
		return w.cursor.expire(r.next)
	case r.outcome == exhausted:
		return w.cursor.exhausted()
	case r.outcome == passed:
		w.cursor.offset = r.next
		return nil
	case r.offset >= w.end:
		w.cursor.offset = r.offset
		return nil
	}
	entry, err := format.Decode(r.value)
	if err != nil {
		return fmt.Errorf("offset %d: %w", r.offset, err)
	}
	clear(w.steps)
	w.taken, w.entry = 0, r.offset
	if w.steps, err = w.cursor.admit(w.steps[:0], entry, r.offset, r.next); len(w.steps) > 0 {
		w.decoded += footprint(entry, len(r.value))
	}
	return err
}

// footprint errs on the high side: a reference takes at least a byte of its entry.
func footprint(e format.Entry, size int) int64 {
	bytes := size * int(unsafe.Sizeof(format.Ref{}))
	for _, p := range e.Pieces {
		bytes += len(p.Changes) * int(unsafe.Sizeof(format.Change{}))
	}
	return int64(bytes)
}
