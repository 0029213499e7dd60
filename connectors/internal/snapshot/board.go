package snapshot

import (
	"slices"
	"sync"
)

// Ranges start short, so that the readers can share a table of modest size, and
// double up to a length at which a query's own cost has long vanished.
const firstStride, longestStride = 2 << 10, 128 << 10

// A piece is a range of a table whose rows are not yet in a batch.
type piece struct {
	Range
	table int
	taken bool
}

// A stake is what remains of one table.
type stake struct {
	// pieces are in the key's order, and with what is published they cover all keys.
	pieces []*piece
	stride int64
	// reserved leaves it to the first reader.
	reserved bool
}

// A board hands the pieces out. Any goroutine may use it.
type board struct {
	mu      sync.Mutex
	changed sync.Cond
	stakes  []stake
	open    []int // the tables that have pieces, in the order of reading
	longest int64 // stride
	closed  bool
}

// newBoard takes the ranges that remain of each table.
func newBoard(left [][]Range, longest int64) *board {
	b := &board{stakes: make([]stake, len(left)), longest: min(longest, longestStride)}
	b.changed.L = &b.mu
	for table, ranges := range left {
		s := &b.stakes[table]
		for _, r := range ranges {
			s.pieces = append(s.pieces, &piece{Range: r, table: table})
		}
		if s.stride = min(firstStride, b.longest); len(ranges) > 0 {
			b.open = append(b.open, table)
		}
	}
	return b
}

// take waits for the first piece that nobody reads, and gives the rows to cut off
// it. It returns nil once the board is closed.
func (b *board) take(firstReader bool) (p *piece, r Range, stride int64) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for ; !b.closed; b.changed.Wait() {
		for _, table := range b.open {
			s := &b.stakes[table]
			if i := slices.IndexFunc(s.pieces, func(p *piece) bool { return !p.taken }); i >= 0 && (firstReader || !s.reserved) {
				s.pieces[i].taken = true
				return s.pieces[i], s.pieces[i].Range, s.stride
			}
		}
	}
	return nil, Range{}, 0
}

// change wakes the readers that wait.
func (b *board) change(do func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	do()
	b.changed.Broadcast()
}

// cut ends a piece that was just taken at a key, and offers the rest.
func (b *board) cut(p *piece, at Key) {
	b.change(func() {
		s := &b.stakes[p.table]
		s.pieces = slices.Insert(s.pieces, slices.Index(s.pieces, p)+1, &piece{Range: Range{at, p.UpTo}, table: p.table})
		p.UpTo, s.stride = at, min(2*s.stride, b.longest)
	})
}

// reserve gives back a piece that was just taken, for the first reader.
func (b *board) reserve(p *piece) {
	b.change(func() { p.taken, b.stakes[p.table].reserved = false, true })
}

func (b *board) close() { b.change(func() { b.closed = true }) }

// advance is told that a piece's rows up to a key are in a batch.
func (b *board) advance(p *piece, to Key) {
	b.mu.Lock()
	defer b.mu.Unlock()
	p.After = to
}

// remove is told that all of them are.
func (b *board) remove(p *piece) {
	b.mu.Lock()
	defer b.mu.Unlock()
	s := &b.stakes[p.table]
	if s.pieces = slices.DeleteFunc(s.pieces, func(other *piece) bool { return other == p }); len(s.pieces) == 0 {
		i := slices.Index(b.open, p.table)
		b.open = slices.Delete(b.open, i, i+1)
	}
}

func (b *board) count(table int) int {
	b.mu.Lock()
	defer b.mu.Unlock()
	return len(b.stakes[table].pieces)
}

// left returns the ranges that remain of a table.
func (b *board) left(table int) (ranges []Range) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, p := range b.stakes[table].pieces {
		ranges = append(ranges, p.Range)
	}
	return ranges
}
