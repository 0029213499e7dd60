package envelope

import "unsafe"

const (
	byteChunk  = 32 << 10
	valueChunk = 1 << 10
	valueSize  = int(unsafe.Sizeof(Value{}))
)

// An Arena hands out the bytes and slots of one batch, and takes them all back
// at once. It keeps its chunks, so a reused arena does not allocate. The zero
// Arena is ready, and it is not safe for concurrent use.
type Arena struct {
	bytes  chunks[byte]
	values chunks[Value]
}

// Copy returns a copy of b that lasts until [Arena.Reset]. It is never nil.
func (a *Arena) Copy(b []byte) []byte {
	a.bytes.ensure(len(b), byteChunk)
	dst := a.bytes.take(len(b))
	copy(dst, b)
	return dst
}

// Reserve returns an empty slice with room for at least n bytes. Append to it
// and pass the result to [Arena.Keep], before asking for any other bytes.
func (a *Arena) Reserve(n int) []byte {
	a.bytes.ensure(n, byteChunk)
	return a.bytes.free[:0]
}

// Keep makes b, which began as the result of [Arena.Reserve], last until
// [Arena.Reset]. A b that outgrew its room is kept too, but has cost an
// allocation.
func (a *Arena) Keep(b []byte) []byte {
	if unsafe.SliceData(b) == unsafe.SliceData(a.bytes.free) && len(b) <= len(a.bytes.free) {
		return a.bytes.take(len(b))
	}
	a.bytes.size += cap(b)
	return b
}

// Values returns n null slots that last until [Arena.Reset].
func (a *Arena) Values(n int) []Value {
	a.values.ensure(n, valueChunk)
	return a.values.take(n)
}

// Size is the memory, in bytes, that the arena has used up since it was reset.
func (a *Arena) Size() int { return a.bytes.size + a.values.size*valueSize }

// Reset takes back all that the arena has handed out.
func (a *Arena) Reset() {
	// Values promises null slots, and a stale one would pin an oversized row.
	for i, chunk := range a.values.all[:a.values.used] {
		if i == a.values.used-1 && !a.values.oversized {
			chunk = chunk[:len(chunk)-len(a.values.free)]
		}
		clear(chunk)
	}
	a.bytes.reset()
	a.values.reset()
}

// chunks is a bump allocator over chunks of one size, after a small first one: many
// an arena holds one constant. A request above that size gets a chunk of its own,
// which is not kept for reuse.
type chunks[T any] struct {
	all       [][]T
	used      int  // how many of all are in use
	free      []T  // the rest of the current chunk
	oversized bool // the current chunk is not one of all
	size      int  // elements handed out or skipped
}

func (c *chunks[T]) ensure(n, chunk int) {
	if n > len(c.free) || c.free == nil {
		c.advance(n, chunk)
	}
}

func (c *chunks[T]) advance(n, chunk int) {
	c.size += len(c.free)
	if c.oversized = n > chunk; c.oversized {
		c.free = make([]T, n)
		return
	}
	if c.all == nil {
		c.all = [][]T{make([]T, chunk/128)}
	} else if c.used == len(c.all) {
		c.all = append(c.all, make([]T, chunk))
	}
	c.free = c.all[c.used]
	c.used++
	c.ensure(n, chunk)
}

func (c *chunks[T]) take(n int) []T {
	s := c.free[:n:n]
	c.free = c.free[n:]
	c.size += n
	return s
}

func (c *chunks[T]) reset() { *c = chunks[T]{all: c.all} }
