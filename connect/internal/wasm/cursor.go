package wasm

import (
	"encoding/binary"
	"fmt"
)

// The opcodes that the meter writes or looks for.
const (
	opUnreachable  = 0x00
	opBlock        = 0x02
	opLoop         = 0x03
	opIf           = 0x04
	opEnd          = 0x0b
	opCall         = 0x10
	opCallIndirect = 0x11
	opDrop         = 0x1a
	opGlobalGet    = 0x23
	opGlobalSet    = 0x24
	opMemoryGrow   = 0x40
	opConst        = 0x41
	opLess         = 0x48
	opSub          = 0x6b
	opShiftRight   = 0x76
	opMisc         = 0xfc
	opVector       = 0xfd

	// Those that follow opMisc are given with it in their upper byte.
	opMemoryInit = opMisc<<8 | 8
	opMemoryCopy = opMisc<<8 | 10
	opMemoryFill = opMisc<<8 | 11
	opTableInit  = opMisc<<8 | 12
	opTableCopy  = opMisc<<8 | 14
	opTableGrow  = opMisc<<8 | 15
	opTableFill  = opMisc<<8 | 17

	typeI32, typeNone = 0x7f, 0x40
)

// A cursor reads the binary format of WebAssembly 2.0. After an error it is empty.
type cursor struct {
	rest []byte
	err  error
}

func (c *cursor) fail(format string, args ...any) {
	if c.rest = nil; c.err == nil {
		c.err = fmt.Errorf(format, args...)
	}
}

func (c *cursor) take(n uint64) (b []byte) {
	if n > uint64(len(c.rest)) {
		c.fail("it is cut short")
		return nil
	}
	b, c.rest = c.rest[:n], c.rest[n:]
	return b
}

func (c *cursor) byte() byte {
	if b := c.take(1); b != nil {
		return b[0]
	}
	return 0
}

// number reads an unsigned number, or passes over a signed one.
func (c *cursor) number() (n uint64) {
	for shift := 0; ; shift += 7 {
		b := c.byte()
		if n |= uint64(b&0x7f) << shift; b < 0x80 {
			return n
		}
	}
}

func (c *cursor) numbers(n uint64) {
	for ; n > 0 && c.err == nil; n-- {
		c.number()
	}
}

func (c *cursor) sized() []byte { return c.take(c.number()) }

func appendSized(b, content []byte) []byte {
	return append(binary.AppendUvarint(b, uint64(len(content))), content...)
}

// instruction reads one. index is that of the global or the function that it names.
func (c *cursor) instruction() (op int, index uint64) {
	switch op = int(c.byte()); {
	case op == opGlobalGet, op == opGlobalSet, op == opCall:
		return op, c.number()
	case op <= 0x01, op == 0x05, op == opEnd, op == 0x0f, op == opDrop, op == 0x1b, 0x45 <= op && op <= 0xc4, op == 0xd1:
	case opBlock <= op && op <= opIf, op == 0xd0:
		c.valueType()
	case op == 0x0c, op == 0x0d, 0x20 <= op && op <= 0x26, 0x3f <= op && op <= 0x42, op == 0xd2:
		c.number()
	case op == opCallIndirect, 0x28 <= op && op <= 0x3e:
		c.numbers(2)
	case op == 0x0e: // a table of branches, and its default
		c.numbers(c.number() + 1)
	case op == 0x1c:
		c.sized()
	case op == 0x43:
		c.take(4)
	case op == 0x44:
		c.take(8)
	case op == opMisc:
		return opMisc<<8 | c.miscellaneous(), 0
	case op == opVector:
		c.vector()
	default:
		c.fail("its instruction 0x%02x is not one of WebAssembly 2.0", op)
	}
	return op, 0
}

// valueType also passes over the index that may stand for one.
func (c *cursor) valueType() {
	const nullableRef, ref = 0x63, 0x64
	if len(c.rest) > 0 && (c.rest[0] == nullableRef || c.rest[0] == ref) {
		c.fail("its typed references are not part of WebAssembly 2.0")
	}
	c.number()
}

func (c *cursor) miscellaneous() int {
	immediates := [...]uint64{8: 2, 9: 1, 10: 2, 11: 1, 12: 2, 13: 1, 14: 2, 15: 1, 16: 1, 17: 1}
	op := c.number()
	if op >= uint64(len(immediates)) {
		c.fail("its instruction 0xfc %d is not one of WebAssembly 2.0", op)
		return 0
	}
	c.numbers(immediates[op])
	return int(op)
}

func (c *cursor) vector() {
	switch op := c.number(); {
	case op <= 11, op == 92, op == 93: // loads and stores
		c.numbers(2)
	case op <= 13: // a constant, a shuffle
		c.take(16)
	case 21 <= op && op <= 34: // of one lane
		c.take(1)
	case 84 <= op && op <= 91: // loads and stores of one lane
		c.numbers(2)
		c.take(1)
	}
}
