package wasm

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
)

const (
	magic = "\x00asm\x01\x00\x00\x00"

	// The exports that the meter adds: a flag that makes the module trap, and the
	// function that it would have run while it is instantiated, before anyone could
	// reach the flag.
	exportStop, exportPrelude = "spoor:stop", "spoor:prelude"

	maxTableEntries = 1 << 20
	// maxLocals is what browsers allow a function. The compiler takes memory for each.
	maxLocals = 50_000
)

// The sections, and the kinds of import and export.
const (
	sectionCustom, sectionImports, sectionTables, sectionMemory, sectionGlobals, sectionExports, sectionStart, sectionCode = 0, 2, 4, 5, 6, 7, 8, 10
	sectionDataCount                                                                                                       = 12

	kindFunction, kindGlobal = 0, 3
)

// A meter rewrites a module so that it can be stopped, and lets Go's scheduler in.
//
// wazero's own way leaves native code in every turn of a loop, which is slow, and
// never in a recursion, which would then hold up the garbage collector and with it
// the whole worker. Here each call and each turn burns fuel. When that is gone,
// the module grows its memory by nothing, which passes through Go, and looks at
// the flag. It also does so after each call that may be to the host, whose work,
// such as filling the memory with random bytes, burns no fuel.
type meter struct {
	// The module's own globals come first, then the fuel, the flag, and a length.
	globals uint64
	// The imported functions come before its own.
	imports            uint64
	tick, charge, look []byte
}

type section struct {
	id      byte
	content []byte
}

func addMeter(module []byte) ([]byte, error) {
	rest, ok := bytes.CutPrefix(module, []byte(magic))
	if !ok {
		return nil, errors.New("it is no WebAssembly module; a component will not do")
	}
	var sections []section
	for c := (cursor{rest: rest}); len(c.rest) > 0; {
		if sections = append(sections, section{c.byte(), c.sized()}); c.err != nil {
			return nil, c.err
		}
	}
	find := func(id byte) int { return slices.IndexFunc(sections, func(s section) bool { return s.id == id }) }
	if find(sectionExports) < 0 || find(sectionMemory) < 0 {
		return nil, errors.New("it does not export a memory of its own")
	}
	if find(sectionGlobals) < 0 {
		sections = slices.Insert(sections, find(sectionExports), section{sectionGlobals, []byte{0}})
	}
	m := newMeter((&cursor{rest: sections[find(sectionGlobals)].content}).number())
	exports := [][]byte{export(exportStop, kindGlobal, m.globals+1)}
	if i := find(sectionStart); i >= 0 {
		exports = append(exports, export(exportPrelude, kindFunction, (&cursor{rest: sections[i].content}).number()))
	}

	out := []byte(magic)
	for _, s := range sections {
		c := &cursor{rest: s.content}
		// The compiler would take memory for as many items as a damaged file claims.
		isVector := s.id != sectionCustom && s.id != sectionStart && s.id != sectionDataCount
		if isVector && (&cursor{rest: s.content}).number() > uint64(len(s.content)) {
			return nil, fmt.Errorf("its section %d claims more items than it has bytes", s.id)
		}
		switch s.id {
		case sectionStart:
			continue
		case sectionCustom:
			if string(c.sized()) != "name" { // others tell of places in the code, which move
				continue
			}
		case sectionImports:
			m.imports = checkImports(c)
		case sectionTables:
			checkTables(c)
		case sectionGlobals:
			zero := []byte{typeI32, 1, opConst, 0, opEnd}
			s.content = extend(c, zero, zero, zero)
		case sectionExports:
			s.content = extend(c, exports...)
		case sectionCode:
			s.content = m.code(c)
		}
		if c.err != nil {
			return nil, c.err
		}
		out = appendSized(append(out, s.id), s.content)
	}
	return out, nil
}

func newMeter(globals uint64) meter {
	access := func(op byte, i uint64) []byte { return binary.AppendUvarint([]byte{op}, globals+i) }
	getFuel, setFuel, getStop := access(opGlobalGet, 0), access(opGlobalSet, 0), access(opGlobalGet, 1)
	getLength, setLength := access(opGlobalGet, 2), access(opGlobalSet, 2)
	refill := []byte{opConst, 0x80, 0x20} // 4096
	look := slices.Concat(getStop, []byte{opIf, typeNone, opUnreachable, opEnd})
	return meter{
		globals: globals,
		look:    look,
		tick: slices.Concat(
			getFuel, []byte{opConst, 1, opSub}, setFuel,
			getFuel, []byte{opConst, 0, opLess, opIf, typeNone},
			refill, setFuel, []byte{opConst, 0, opMemoryGrow, 0, opDrop},
			look, []byte{opEnd}),
		// Copying or filling 256 bytes, or entries of a table, costs as much as a turn.
		charge: slices.Concat(setLength, getFuel, getLength, []byte{opConst, 8, opShiftRight, opSub}, setFuel, getLength),
	}
}

func export(name string, kind byte, index uint64) []byte {
	return binary.AppendUvarint(append(appendSized(nil, []byte(name)), kind), index)
}

// extend adds items to the vector that c is at.
func extend(c *cursor, items ...[]byte) []byte {
	count := binary.AppendUvarint(nil, c.number()+uint64(len(items)))
	return slices.Concat(count, c.rest, slices.Concat(items...))
}

// checkImports also makes sure that the module's globals are numbered from 0.
func checkImports(c *cursor) (count uint64) {
	count = c.number()
	for n := count; n > 0 && c.err == nil; n-- {
		from, name := string(c.sized()), string(c.sized())
		if c.byte() != kindFunction || from != wasiModule && from != hostModule {
			c.fail("it imports %q from %q, and there are only the functions of %s and %s", name, from, wasiModule, hostModule)
		}
		c.number()
	}
	return count
}

func checkTables(c *cursor) {
	for n, entries := c.number(), uint64(0); n > 0 && c.err == nil; n-- {
		c.valueType()
		hasMaximum := c.number() & 1
		if entries += min(c.number(), maxTableEntries+1); entries > maxTableEntries {
			c.fail("its tables have more than %d entries", maxTableEntries)
		}
		c.numbers(hasMaximum)
	}
}

func (m meter) code(c *cursor) []byte {
	count := c.number()
	out := binary.AppendUvarint(nil, count)
	var body []byte
	for i := uint64(0); i < count && c.err == nil; i++ {
		function := cursor{rest: c.sized()}
		if body = m.appendFunction(body[:0], &function); function.err != nil && c.err == nil {
			c.err = fmt.Errorf("function %d: %w", i, function.err)
		}
		out = appendSized(out, body)
	}
	return append(out, c.rest...)
}

func (m meter) appendFunction(b []byte, c *cursor) []byte {
	uncopied := c.rest
	insert := func(before, code []byte) {
		b, uncopied = append(append(b, uncopied[:len(uncopied)-len(before)]...), code...), before
	}
	for groups, locals := c.number(), uint64(0); groups > 0 && c.err == nil; groups-- {
		if locals += min(c.number(), maxLocals+1); locals > maxLocals {
			c.fail("it has more than %d locals", maxLocals)
		}
		c.valueType()
	}
	for insert(c.rest, m.tick); len(c.rest) > 0; {
		at := c.rest
		switch op, index := c.instruction(); op {
		case opLoop:
			insert(c.rest, m.tick)
		case opCall, opCallIndirect:
			if op == opCallIndirect || index < m.imports {
				insert(c.rest, m.look)
			}
		case opMemoryInit, opMemoryCopy, opMemoryFill, opTableInit, opTableCopy, opTableFill:
			insert(at, m.charge)
		case opTableGrow:
			c.fail("it grows a table, which would pass by the limit on memory")
		case opGlobalGet, opGlobalSet:
			if index >= m.globals {
				c.fail("there is no global %d", index)
			}
		}
	}
	return append(b, uncopied...)
}
