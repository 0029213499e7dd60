package sqlserver

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"math"
	"strings"

	"github.com/spoorcdc/spoor/offsets"
)

// An lsn is a place in a database's log. The zero lsn is none.
type lsn [10]byte

const noLSN = "NULL"

var lastLSN = lsnOf(bytes.Repeat([]byte{0xff}, len(lsn{})))

func lsnOf(b []byte) (l lsn) {
	copy(l[:], b)
	return l
}

func (l lsn) isZero() bool        { return l == lsn{} }
func (l lsn) compare(m lsn) int   { return bytes.Compare(l[:], m[:]) }
func (l lsn) isBefore(m lsn) bool { return l.compare(m) < 0 }

func later(l, m lsn) lsn {
	if l.isBefore(m) {
		return m
	}
	return l
}

func (l lsn) next() lsn {
	for i := len(l) - 1; i >= 0; i-- {
		if l[i]++; l[i] != 0 {
			break
		}
	}
	return l
}

// previous is zero for zero.
func (l lsn) previous() lsn {
	for i := len(l) - 1; i >= 0; i-- {
		if l[i]--; l[i] != 0xff {
			return l
		}
	}
	return lsn{}
}

func (l lsn) commit() offsets.Commit {
	return offsets.Commit{High: binary.BigEndian.Uint16(l[:]), Low: binary.BigEndian.Uint64(l[2:])}
}

const lsnLength = len("00000025:00000d48:0005")

func (l lsn) append(b []byte) []byte {
	b = append(hex.AppendEncode(b, l[:4]), ':')
	return hex.AppendEncode(append(hex.AppendEncode(b, l[4:8]), ':'), l[8:])
}

// String writes it as Debezium does.
func (l lsn) String() string {
	if l.isZero() {
		return noLSN
	}
	return string(l.append(nil))
}

func (l lsn) MarshalText() ([]byte, error) { return []byte(l.String()), nil }

// UnmarshalText also takes the form in which the server's tools show one.
func (l *lsn) UnmarshalText(text []byte) error {
	if len(text) == 0 || string(text) == noLSN {
		*l = lsn{}
		return nil
	}
	b, err := hex.DecodeString(strings.ReplaceAll(strings.TrimPrefix(string(text), "0x"), ":", ""))
	if err != nil || len(b) != len(l) {
		return errors.New("an LSN is written as 00000025:00000d48:0005")
	}
	*l = lsnOf(b)
	return nil
}

// The values of __$operation.
const (
	opDelete = iota + 1
	opInsert
	opBefore
	opAfter
)

// A key orders the rows of all change tables. Within a transaction the sequence
// value can go back, so nothing shorter is a place to page or to resume from.
type key struct {
	commit    lsn
	command   int64
	sequence  lsn
	operation int64
}

func (k key) compare(o key) int {
	return cmp.Or(k.commit.compare(o.commit), cmp.Compare(k.command, o.command), k.sequence.compare(o.sequence), cmp.Compare(k.operation, o.operation))
}

const (
	noCommand   = -1
	lastCommand = math.MaxInt32
)

// before returns the key that just those rows follow which committed at l or later.
func before(l lsn) key {
	return key{l.previous(), lastCommand, lastLSN, opAfter}
}

// A position says what has been published: every transaction that committed before
// next, and if partial is set, the one at next as far as last.
type position struct {
	next    lsn
	partial bool
	// last is the latest row that was published. It may be older than next, or zero.
	last key
	// serial is Debezium's count of the rows at last's sequence value.
	serial int64
	// inherited is set while last is as Debezium told it: with no operation, and perhaps
	// with noCommand.
	inherited bool
	// wentBack is set if the sequence values of last's transaction do not ascend.
	wentBack bool
}

// whole gives up the part of a transaction that has been published.
func (p position) whole() position { return position{next: p.next} }

// A replay finds, among the rows of a transaction that is read from its start, those
// that an offset had passed.
type replay struct {
	position
	previous key
	count    int64 // of rows at previous
}

// passes takes each change in turn, an update as its second row, until one is not
// passed. It also reports whether it is the offset's very last.
//
// Debezium merges tables by sequence value, and before it had command ids could not
// say which of two rows with one value it had reached. Whatever its order was, it has
// published the lower values for as long as they ascend. The rest is sent again.
func (r *replay) passes(k key) (passed, last bool) {
	if !r.inherited {
		return k.compare(r.last) <= 0, false
	}
	rows := int64(1)
	if k.operation == opAfter {
		rows = 2
	}
	if k.operation = 0; r.last.command == noCommand {
		k.command = noCommand
	}
	switch order := k.compare(r.previous); {
	case order < 0:
		return false, false
	case order > 0:
		r.previous, r.count = k, 0
	}
	r.count += rows
	order := cmp.Or(k.compare(r.last), cmp.Compare(r.count, r.serial))
	return order <= 0, order == 0
}
