package reload

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spoorcdc/spoor/connect/tabular"
	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/offsets"
)

// A pass takes an incremental entry as far as one reader can.
type pass struct {
	*Engine
	entry  *entry
	table  Table
	reader Reader
	// limit is the rows of a chunk, which is below the setting if they are large.
	limit int
}

// A haul is what was read for one window.
type haul struct {
	// rows begin with those of the entry's first strays.
	rows           []Row
	strays, astray int // how many were asked for, and found
	ends           []chunkEnd
	scanned        bool
}

// A chunkEnd is where a chunk leaves the scan, after so many of a haul's rows.
type chunkEnd struct {
	at   Cursor
	rows int
}

// placeBefore returns a cursor that has exactly a row and the later ones ahead of it, or nil.
// A batch may end only there, or a restart would repeat or skip rows. Where rows can be
// equal in the order, that is only between two chunks.
func (h *haul) placeBefore(row int, unique bool) Cursor {
	if unique && row > h.astray {
		return h.rows[row-1].At
	} else if i, found := slices.BinarySearchFunc(h.ends, row, func(end chunkEnd, row int) int { return end.rows - row }); found {
		return h.ends[i].at
	}
	return nil
}

func (p *pass) query(n entry) Query {
	return Query{Where: n.Where, Waiting: func(why string) { p.waitFor(p.entry, why) }}
}

func (p *pass) run(ctx context.Context) error {
	var order []string
	for _, c := range p.reader.Layout().Order {
		order = append(order, c.Name+" "+c.Type)
	}
	if err := checkOrder(ctx, p.reader, p.query(p.look(p.entry))); err != nil {
		return err
	}
	for ctx.Err() == nil {
		p.change(func() {
			if n := p.entry; n.End == "" && (!n.fits(order, len(p.reader.Layout().identity())) || n.Again && n.Scanned) {
				n.rewind()
				n.Order = order // from here on, rows that move are noted
			}
		})
		if err := p.findEnd(ctx); err != nil {
			return err
		}
		if err := p.window(ctx); err != nil {
			return err
		}
	}
	return nil
}

// announce comes before anything is read. A replica that empties its table then would lose
// a row that the stream had brought and the scan had missed.
func (p *pass) announce(ctx context.Context, n entry) error {
	if n.Rows > 0 || n.Where != "" || !capture.DDLEvents.Get(p.cfg) {
		return nil
	}
	return p.atMark(ctx, p.reader, p.entry, func(work context.Context, at offsets.Commit) error {
		out := p.newRun(at, Incremental)
		err := out.announce(p.table.ID, capture.MarkIncremental)
		if out.close(); err != nil {
			p.change(func() { p.finish(p.entry, statusFailed, err) })
		}
		return p.source.Send(work)
	})
}

// findEnd bounds the scan, or a table that grows fast enough would never end.
func (p *pass) findEnd(ctx context.Context) (err error) {
	n := p.look(p.entry)
	if n.Through != nil || n.Scanned {
		return nil
	}
	if err := p.announce(ctx, n); err != nil {
		return err
	}
	var last Cursor
	q := p.query(n)
	q.Backward, q.Limit = true, 1
	if err := p.reader.Read(ctx, q, func(row Row) error { last = row.At; return nil }); err != nil {
		return err
	}
	// Statistics are far off for a small table, and say nothing of a condition.
	const cheapToCount = 100_000
	total := p.reader.Layout().Estimate
	if last != nil && (total < cheapToCount || n.Where != "") {
		if total, err = p.reader.Count(ctx, p.query(n)); err != nil {
			return err
		}
	}
	p.change(func() {
		if n := p.entry; n.End == "" {
			if n.Through, n.Scanned = last, last == nil; last != nil {
				n.Total = n.Rows + total
			}
		}
	})
	return nil
}

func (p *pass) window(ctx context.Context) error {
	l := p.reader.Layout()
	l.Emitter.Discard()
	w, closeWindow := p.openWindow(l.Events, l.namer())
	defer closeWindow()
	h, err := p.read(ctx, p.look(p.entry))
	if err != nil {
		p.waited /= 2 // so that a table which is often altered still gets on
		return err
	}
	p.seal(w, h.rows)
	began, altered := time.Now(), false
	err = p.atMark(ctx, p.reader, p.entry, func(work context.Context, at offsets.Commit) error {
		altered = p.source.Version(p.table.ID) != p.table.Version
		if p.waited = time.Since(began); w.spoilt {
			p.waited, p.limit, altered = 0, max(p.limit/2, 1), altered || w.unlike
		}
		if altered || w.spoilt || ctx.Err() != nil {
			return nil
		}
		return p.publish(work, at, w, h)
	})
	if err == nil && altered {
		return tabular.ErrAltered
	}
	return err
}

func (e *Engine) seal(w *window, rows []Row) {
	keys := make(map[string]bool, len(rows))
	for _, row := range rows {
		if row.Values != nil {
			keys[w.namer.of(row)] = true
		}
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	w.seal(keys)
}

func (p *pass) read(ctx context.Context, n entry) (h haul, err error) {
	arena, began, first := p.reader.Layout().Emitter.Arena(), time.Now(), 0
	keep := func(row Row) error { h.rows = append(h.rows, row); return nil }
	for ; h.strays < len(n.Strays) && arena.Size() < readBudget; h.strays++ {
		// One at a time, since they have large values.
		if err := readKeys(ctx, p.reader, p.query(n), n.Strays[h.strays:h.strays+1], keep); err != nil {
			return h, err
		}
	}
	q, full := p.query(n), false
	q.After, q.Through, h.astray, h.scanned = n.After, n.Through, len(h.rows), n.Scanned
	q.Enough = func() bool { full = len(h.rows) > first && arena.Size() >= readBudget; return full }
	for more := true; more && !h.scanned; more = arena.Size() < readBudget && time.Since(began) < p.waited {
		first, q.Limit = len(h.rows), p.limit
		if q.After, err = readChunk(ctx, p.reader, q, keep); err != nil {
			return h, err
		}
		if q.After != nil {
			h.ends = append(h.ends, chunkEnd{q.After, len(h.rows)})
		}
		h.scanned = !full && len(h.rows)-first < q.Limit || slices.Equal(q.After, n.Through)
		if full && first == h.astray { // the server has sent the rest in vain
			p.limit = len(h.rows) - first
		} else if arena.Size() < readBudget/2 {
			p.limit = int(min(2*int64(p.limit), chunkSize.Get(p.cfg)))
		}
	}
	p.waitFor(p.entry, "")
	return h, nil
}

// publish runs on the stream's goroutine, so no change comes between the rows.
func (p *pass) publish(ctx context.Context, at offsets.Commit, w *window, h haul) error {
	n, l := p.entry, p.reader.Layout()
	out := p.newRun(at, Incremental)
	var unknown []Cursor
	for i, read := range h.rows {
		if out.refused != nil {
			break
		} else if p.emitter.Batch().Full() && h.placeBefore(i, l.Unique) != nil {
			p.change(func() {
				if n.Rows += out.close(); n.End == "" {
					n.After = h.placeBefore(i, l.Unique)
					n.swapStrays(h.strays, unknown)
				}
			})
			h.strays, unknown = 0, nil
			if err := p.source.Send(ctx); err != nil {
				return err
			}
		}
		if row, known := w.current(read); !known {
			unknown = append(unknown, read.At[len(l.Order)-len(l.identity()):])
		} else if row.Values != nil {
			out.add(row, capture.MarkIncremental)
		}
	}
	p.change(func() {
		if n.Rows += out.close(); out.refused != nil {
			p.finish(n, statusFailed, out.refused)
		}
		p.advance(h, unknown)
	})
	if p.look(n).End != "" {
		return p.storeIf(ctx, true)
	}
	return p.sendProgress(ctx)
}

// advance needs the mutex.
func (p *pass) advance(h haul, unknown []Cursor) {
	n := p.entry
	if n.End != "" {
		return
	}
	for _, end := range h.ends {
		n.After = end.at
		n.Chunks++
		size, shown := chunkSize.Get(p.cfg), len(n.Order)
		if n.Surrogate != "" {
			shown = 1
		}
		p.notifyOfAll("IN_PROGRESS", "current_collection_in_progress", n.Table,
			"maximum_key", strings.Join(n.Through[:shown], ","), "last_processed_key", strings.Join(n.After[:shown], ","),
			"chunk_index", fmt.Sprint(n.Chunks), "total_chunks", fmt.Sprint((n.Total+size-1)/size), "total_rows", fmt.Sprint(n.Total))
	}
	n.swapStrays(h.strays, unknown)
	switch n.Scanned = h.scanned; {
	case !n.Scanned || len(n.Strays) > 0 || n.Again:
	case n.Through == nil:
		p.finish(n, statusEmpty, nil)
	default:
		p.finish(n, statusSucceeded, nil)
	}
}
