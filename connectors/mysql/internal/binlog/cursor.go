package binlog

import (
	"bytes"
	"encoding/binary"
	"math/bits"
)

var le = binary.LittleEndian

// A cursor reads fields in turn. Past the end it gives zeros, and sets short.
type cursor struct {
	rest  []byte
	short bool
}

func (c *cursor) take(n uint64) []byte {
	if n > uint64(len(c.rest)) {
		c.rest, c.short = nil, true
		return nil
	}
	taken := c.rest[:n:n]
	c.rest = c.rest[n:]
	return taken
}

// uint reads a little-endian number of up to 8 bytes.
func (c *cursor) uint(size uint64) uint64 {
	if len(c.rest) >= 8 {
		n := le.Uint64(c.rest) & (1<<(8*size) - 1)
		c.rest = c.rest[size:]
		return n
	}
	var n uint64
	for i, b := range c.take(size) {
		n |= uint64(b) << (8 * i)
	}
	return n
}

// packed reads a length-encoded number.
func (c *cursor) packed() uint64 {
	switch n := c.uint(1); n {
	case 0xfc:
		return c.uint(2)
	case 0xfd:
		return c.uint(3)
	case 0xfe:
		return c.uint(8)
	default:
		return n
	}
}

// varying reads a number of MySQL's newer serialisation, where the low one bits
// of the first byte count the bytes that follow.
func (c *cursor) varying() uint64 {
	first := c.uint(1)
	more := uint64(bits.TrailingZeros8(^uint8(first)))
	if more == 8 {
		return c.uint(8)
	}
	return first>>(more+1) | c.uint(more)<<(7-more)
}

func (c *cursor) terminated() []byte {
	text := c.take(uint64(bytes.IndexByte(c.rest, 0)))
	c.take(1)
	return text
}

// A bitmap has a bit for each column, lowest first.
type bitmap []byte

func (b bitmap) has(i int) bool { return b[i>>3]&(1<<(i&7)) != 0 }

// count returns how many of the first n bits are set.
func (b bitmap) count(n int) (set int) {
	for _, eight := range b[:n>>3] {
		set += bits.OnesCount8(eight)
	}
	if n&7 != 0 {
		set += bits.OnesCount8(b[n>>3] & (1<<(n&7) - 1))
	}
	return set
}
