package sqlserver

import (
	"container/heap"
	"context"
	"fmt"
	"slices"

	"github.com/spoorcdc/spoor/connectors/sqlserver/internal/conn"
	"github.com/spoorcdc/spoor/connectors/sqlserver/internal/tsql"
)

const (
	// pageBudget is shared by the pages of one poll. Each has at least one change.
	pageBudget  = 8 << 20
	longestPage = 2 << 20
	// firstPage is the number of rows to ask for while their size is not known.
	firstPage = 100
	// probeWidth keeps a probe well within the server's 2100 parameters.
	probeWidth = 1000
)

// A change is a row of a change table, or the two of an update.
type change struct {
	key           key // of its last row
	before, after conn.Row
}

// row is the change's last.
func (c *change) row() conn.Row {
	if c.after != nil {
		return c.after
	}
	return c.before
}

// A cursor reads one feed up to an LSN. A connection carries one result at a time, so it
// holds a page and not a query.
type cursor struct {
	*feed
	high   lsn
	read   key // the last that it has fetched
	budget int

	cells   conn.Row
	changes []change
	more    bool
}

// cursors are a heap of those that have a change, the earliest first.
type cursors []*cursor

func (h cursors) Len() int           { return len(h) }
func (h cursors) Less(i, j int) bool { return h[i].changes[0].key.compare(h[j].changes[0].key) < 0 }
func (h cursors) Swap(i, j int)      { h[i], h[j] = h[j], h[i] }
func (h *cursors) Push(c any)        { *h = append(*h, c.(*cursor)) }

func (h *cursors) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}

// merge passes on the changes of all feeds after the streamer's last key and up to high,
// in the order of their keys.
func (s *streamer) merge(ctx context.Context, high lsn, each func(*feed, *change) error) error {
	due := slices.DeleteFunc(slices.Clone(s.feeds), func(f *feed) bool { return high.isBefore(f.since) })
	changed, err := s.probe(ctx, due, high)
	if err != nil || len(due) == 0 {
		return err
	}
	var open cursors
	for _, f := range changed {
		c := &cursor{feed: f, high: high, read: s.read, budget: min(pageBudget/len(changed), longestPage)}
		if first := before(f.since); c.read.compare(first) < 0 {
			c.read = first
		}
		if f.endsBy(high) {
			c.high = f.until.previous()
		}
		if err := s.fetch(ctx, c); err != nil {
			return err
		} else if len(c.changes) > 0 {
			open = append(open, c)
		}
	}
	// Also for the feeds that seemed to have nothing.
	if err := s.verify(ctx, s.next, due...); err != nil {
		return err
	}
	for heap.Init(&open); len(open) > 0; {
		c := open[0]
		if err := each(c.feed, &c.changes[0]); err != nil {
			return err
		}
		if c.changes = c.changes[1:]; len(c.changes) == 0 && c.more {
			if err = s.fetch(ctx, c); err == nil {
				err = s.verify(ctx, s.next, c.feed)
			}
		}
		if err != nil {
			return err
		} else if len(c.changes) == 0 {
			heap.Pop(&open)
		} else {
			heap.Fix(&open, 0)
		}
	}
	return nil
}

// probe finds the feeds that have changes, with one query for up to a thousand. Its text
// stays the same from poll to poll, so the server compiles it once.
func (s *streamer) probe(ctx context.Context, feeds []*feed, high lsn) (changed []*feed, err error) {
	for chunk := range slices.Chunk(feeds, probeWidth) {
		names, args := make([]string, len(chunk)), []any{high[:]}
		for i, f := range chunk {
			low := later(s.next, f.since)
			names[i], args = f.name, append(args, low[:])
		}
		err := s.db.Each(ctx, s.reading.Probe(names), func(row conn.Row) { changed = append(changed, chunk[row.Int(0)]) }, args...)
		if err != nil {
			return nil, fmt.Errorf("look for changes: %w", s.withGrant(err, allOfCDC))
		}
	}
	return changed, nil
}

// fetch reads the cursor's next page. It never ends between the two rows of an update.
func (s *streamer) fetch(ctx context.Context, c *cursor) error {
	limit := firstPage
	if c.rowBytes > 0 {
		limit = c.budget / c.rowBytes
	}
	if s.pageRows > 0 {
		limit = min(limit, s.pageRows)
	}
	limit = max(limit, 2)
	from := c.read
	if s.reading == tsql.ByFunction && from.command == lastCommand { // which refuses a range from before the instance's start
		from = key{commit: from.commit.next(), command: noCommand}
	}
	if c.changes, c.more = nil, false; c.high.isBefore(from.commit) {
		return nil
	}
	clear(c.cells)
	c.cells = c.cells[:0]
	rows, kept, size := 0, 0, 0
	err := s.db.Each(ctx, c.query, func(row conn.Row) {
		if rows++; size < c.budget || row.Int(tsql.FieldOperation) == opAfter && kept == rows-1 {
			c.cells, kept, size = append(c.cells, row...), kept+1, size+sizeOf(row)
		}
	}, int64(limit), c.high[:], from.commit[:], from.command, from.sequence[:], from.operation)
	if err != nil {
		return fmt.Errorf("read capture instance %s: %w", c.name, s.withGrant(err, s.reading.Object(c.name)))
	}
	if c.more = rows == limit || kept < rows; kept > 0 {
		c.rowBytes = size / kept
	}
	if err := c.pair(); err != nil {
		// Cleanup may have taken half of an update.
		if stale := s.verify(ctx, s.next, c.feed); stale != nil {
			return stale
		}
		return fmt.Errorf("capture instance %s: %w", c.name, err)
	}
	return nil
}

// pair makes changes of the page's cells.
func (c *cursor) pair() error {
	var first conn.Row // of an update
	for row := range slices.Chunk(c.cells, tsql.FieldColumns+len(c.plan.columns)) {
		k := keyOf(row)
		switch isSecond := k.operation == opAfter; {
		case row[tsql.FieldCommand] == nil:
			return fmt.Errorf("the row at %v has no __$command_id, so its place in its transaction is not known; make a new capture instance, or set %s=function", k.commit, queryMode.Name())
		case k.compare(c.read) <= 0 || k.operation < opDelete || k.operation > opAfter:
			return fmt.Errorf("the row at %v, %v is out of order, or has an operation that spoor does not know", k.commit, k.sequence)
		case isSecond != (first != nil) || isSecond && keyOf(first) != key{k.commit, k.command, k.sequence, opBefore}:
			return errHalfAnUpdate(k)
		case k.operation == opBefore:
			first = row
			continue
		case k.operation == opDelete:
			c.changes = append(c.changes, change{key: k, before: row})
		default:
			c.changes = append(c.changes, change{k, first, row})
		}
		c.read, first = k, nil
	}
	if first != nil && (!c.more || len(c.changes) == 0) {
		return errHalfAnUpdate(keyOf(first))
	}
	return nil
}

func errHalfAnUpdate(k key) error {
	return fmt.Errorf("an update near %v, %v has only one of its two rows; stop the connector, and delete its offsets or move them past that transaction", k.commit, k.sequence)
}

func keyOf(row conn.Row) key {
	return key{lsnOf(row.Bytes(tsql.FieldCommit)), row.Int(tsql.FieldCommand), lsnOf(row.Bytes(tsql.FieldSequence)), row.Int(tsql.FieldOperation)}
}

// sizeOf is about the memory that a row takes.
func sizeOf(row conn.Row) int {
	const perCell = 48
	size := perCell * len(row)
	for i := range row {
		size += len(row.Text(i)) + len(row.Bytes(i))
	}
	return size
}
