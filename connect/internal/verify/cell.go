package verify

import (
	"bytes"
	"encoding/binary"
	"hash/maphash"
)

// A cell stands for one column of a row or of a record.
type cell struct {
	flags  byte
	digest []byte
	// extra is there for one of the flags from cellCut up, of which a cell has at most one.
	extra []byte
}

const (
	// cellPlaceholder is a value that looks like the one for an unchanged column.
	cellPlaceholder = 1 << iota
	// cellCarried is a value that the fold has carried over a placeholder.
	cellCarried
	// cellCut is a record's string that was cut. Its extra is the length that is left.
	cellCut
	// cellWhole is a row's string that a record may have cut. Its extra is the text.
	cellWhole
	// cellDefaulted is a row's NULL. Its extra is the digest of what is written in its place.
	cellDefaulted
)

var seed = maphash.MakeSeed()

// appendDigest keeps a short canonical form as it is, and 64 bits of a longer one.
func appendDigest(dst, canonical []byte) []byte {
	const longest, markHashed = 9, 0xff
	if len(canonical) <= longest {
		return append(dst, canonical...)
	}
	return binary.BigEndian.AppendUint64(append(dst, markHashed), maphash.Bytes(seed, canonical))
}

func (c cell) append(dst []byte) []byte {
	if dst = appendCounted(append(dst, c.flags), c.digest); c.flags >= cellCut {
		dst = appendCounted(dst, c.extra)
	}
	return dst
}

func (c *cursor) cell() cell {
	read := cell{flags: c.byte(), digest: c.counted()}
	if read.flags >= cellCut {
		read.extra = c.counted()
	}
	return read
}

// carry appends the cells of a record, with those of the key's previous one in place of
// its placeholders.
func carry(dst []byte, record, previous cursor) []byte {
	for len(record) > 0 {
		c, earlier := record.cell(), previous.cell()
		if c.flags&cellPlaceholder != 0 && earlier.flags&cellPlaceholder == 0 {
			c = earlier
			c.flags |= cellCarried
		}
		dst = c.append(dst)
	}
	return dst
}

// A kind is an outcome for a column or a key. Those up to different are in the order
// of their weight.
type kind uint8

const (
	equal kind = iota
	equalCarried
	equalCut
	defaulted
	placeholder
	// unsure needs another look.
	unsure
	different
	missing
	extra
	shared
	undecided
)

func (k kind) isEqual() bool { return k <= equalCut }

// isSettled is true of an outcome that no later record or read could take back.
func (k kind) isSettled() bool { return k <= placeholder }

func compareCell(row, held cell) kind {
	switch {
	case row.flags&cellPlaceholder != 0 && held.flags&(cellPlaceholder|cellCarried) != 0:
		return equal // a real value can look like the placeholder
	case held.flags&cellPlaceholder != 0:
		return placeholder
	case held.flags&cellCut != 0 && !bytes.Equal(row.digest, held.digest):
		return compareCut(row, held)
	case bytes.Equal(row.digest, held.digest) && held.flags&cellCarried != 0:
		return equalCarried
	case bytes.Equal(row.digest, held.digest):
		return equal
	case row.flags&cellDefaulted != 0 && bytes.Equal(row.extra, held.digest):
		return defaulted
	}
	return different
}

func compareCut(row, held cell) kind {
	length := (*cursor)(&held.extra).uint()
	switch {
	case row.flags&cellWhole == 0 && row.digest[0] != markNull:
		return unsure
	case row.flags&cellWhole != 0 && length <= len(row.extra) &&
		bytes.Equal(held.digest, appendDigest(nil, appendCounted([]byte{markBytes}, row.extra[:length]))):
		return equalCut
	}
	return different
}

// compareCells returns the weightiest outcome of any column.
func compareCells(row, held cursor) (worst kind) {
	for len(row) > 0 {
		worst = max(worst, compareCell(row.cell(), held.cell()))
	}
	return worst
}

// columnsOf returns the columns that have one outcome.
func columnsOf(k kind, row, held cursor) (columns []int) {
	for i := 0; len(row) > 0 && len(held) > 0; i++ {
		if compareCell(row.cell(), held.cell()) == k {
			columns = append(columns, i)
		}
	}
	return columns
}
