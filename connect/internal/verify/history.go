package verify

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"slices"
	"unsafe"
)

// A presence is what a key's last record says.
type presence byte

const (
	unheardOf presence = iota
	deleted
	live
	// garbled is a value that is not in the converter's format, or not an event.
	garbled
)

// A stamp places a record among those of its topic.
type stamp struct {
	partition      int32
	offset, millis int64
	made           int64 // the event's ts_ns, or 0 if it has none
}

// compare orders records of different partitions by their timestamps. Those of one batch
// are equal, and then only their events can tell. It is 0 if they cannot.
func (s stamp) compare(other stamp) int {
	if s.partition == other.partition {
		return cmp.Compare(s.offset, other.offset)
	}
	if s.millis != other.millis || s.made == 0 || other.made == 0 {
		return cmp.Compare(s.millis, other.millis)
	}
	return cmp.Compare(s.made, other.made)
}

// A version is a key's state in the topic, or one record of it.
type version struct {
	presence presence
	stamp
	cells []byte // if it is live
}

func (v version) append(dst []byte) []byte {
	dst = binary.AppendVarint(append(dst, byte(v.presence)), int64(v.partition))
	dst = binary.AppendVarint(binary.AppendVarint(binary.AppendVarint(dst, v.offset), v.millis), v.made)
	return appendCounted(dst, v.cells)
}

func (c *cursor) version() version {
	return version{presence(c.byte()), stamp{int32(c.int()), c.int(), c.int(), c.int()}, c.counted()}
}

// A rowRef finds a row again.
type rowRef struct {
	table int // among the subject's
	id    []byte
}

func (r rowRef) append(dst []byte) []byte {
	return appendCounted(binary.AppendUvarint(dst, uint64(r.table)), r.id)
}

func (c *cursor) rowRef() rowRef { return rowRef{c.uint(), c.counted()} }

// A suspicion is what earlier rounds have made of a key.
type suspicion struct {
	// strikes counts the quiet rounds in a row whose outcome was last.
	last    kind
	strikes int
	// rounds counts those since the first, or since its repair.
	rounds int
	// repaired is the finding that has been published again, or equal for none.
	repaired kind
	// listed is that finding's place in the result, from 1; 0 if it has none.
	listed int
}

func (s suspicion) appendSuspicion(dst []byte) []byte {
	return binary.AppendUvarint(append(dst, byte(s.last), byte(s.strikes), byte(s.rounds), byte(s.repaired)), uint64(s.listed))
}

func (c *cursor) suspicion() suspicion {
	return suspicion{kind(c.byte()), int(c.byte()), int(c.byte()), kind(c.byte()), c.uint()}
}

// A history is all that one round knows of a key. It hears of the rows before the records.
type history struct {
	suspicion
	held version
	// rows has the row that was read, and a second if one with other values has the same key.
	rows  []rowRef
	cells []byte
	// busy is set once a record has come that was written during the round.
	busy bool
	// settled is set if a state before that record, or before a later one, had the row. It is
	// then in matched.
	settled bool
	matched []byte
}

func (h *history) size() int {
	n := int(unsafe.Sizeof(*h)) + cap(h.held.cells) + cap(h.cells) + cap(h.matched)
	for _, r := range h.rows {
		n += int(unsafe.Sizeof(r)) + cap(r.id)
	}
	return n
}

func (h *history) addRow(r rowRef, cells []byte) {
	switch r.id = bytes.Clone(r.id); {
	case len(h.rows) == 0:
		h.rows, h.cells = []rowRef{r}, bytes.Clone(cells)
	case len(h.rows) == 1 && !bytes.Equal(h.cells, cells):
		h.rows = append(h.rows, r)
	}
}

// addRecord folds a record in. It is fresh if it was written during the round.
func (h *history) addRecord(r version, fresh bool, t truncation) {
	if fresh {
		// The row was read at some time in the round, and so may be any state of the round.
		if h.busy = true; !h.settled && h.compare(t).isSettled() {
			h.settled, h.matched = true, slices.Clone(h.held.cells)
		}
	}
	moved := h.held.presence != unheardOf && h.held.partition != r.partition
	switch {
	case moved && r.compare(h.held.stamp) < 0:
		return
	case r.presence == live && h.held.presence == live && !moved:
		r.cells = carry(make([]byte, 0, len(r.cells)), r.cells, h.held.cells)
	default:
		r.cells = bytes.Clone(r.cells)
	}
	h.held = r
}

// A truncation is a topic's last truncate event. The zero truncation is none.
type truncation struct {
	seen bool
	stamp
	// ofOne is set if the topic has several tables, and the event ends the rows of only one.
	ofOne bool
}

// compare judges the row by the topic's present state.
func (h *history) compare(t truncation) kind {
	hasRow, hasValue := len(h.rows) > 0, h.held.presence >= live
	if order := h.held.compare(t.stamp); t.seen && hasValue && order <= 0 {
		switch {
		case (t.ofOne || order == 0) && !hasRow:
			return undecided
		case !t.ofOne && order < 0:
			hasValue = false
		}
	}
	switch {
	case len(h.rows) > 1:
		return shared
	case !hasRow && !hasValue:
		return equal
	case !hasRow:
		return extra
	case !hasValue:
		return missing
	case h.held.presence == garbled:
		return different
	}
	return compareCells(h.cells, h.held.cells)
}

// outcome judges the round. held is the cells that it goes by.
func (h *history) outcome(t truncation) (k kind, held []byte) {
	if k = h.compare(t); h.settled && !k.isEqual() {
		if earlier := compareCells(h.cells, h.matched); earlier < k {
			return earlier, h.matched
		}
	}
	return k, h.held.cells
}

const (
	// strikesOut is the quiet rounds in a row that it takes to report a difference.
	strikesOut = 2
	// mostRounds is how often a busy key is read.
	mostRounds = 8
)

// strike counts a round whose outcome is not settled, and reports whether that is now
// certain. It is not sound if the key's row was looked for only where it used to be.
func (h *history) strike(k kind, sound bool) (certain bool) {
	if k != h.last {
		h.strikes = 0
	}
	if h.last, h.rounds, h.strikes = k, h.rounds+1, h.strikes+1; h.busy || !sound || k == unsure {
		h.strikes = 0
	}
	return h.strikes >= strikesOut
}
