package format

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math"

	"github.com/spoorcdc/spoor/offsets"
)

// ErrMalformed is the error for bytes that are no entry.
var ErrMalformed = errors.New("not a trail entry")

// Decode parses the value of a trail topic's record. The entry borrows nothing
// from it.
func Decode(value []byte) (Entry, error) {
	if len(value) == 0 || len(value) > MaxEntry {
		return Entry{}, fmt.Errorf("%w: it has %d bytes", ErrMalformed, len(value))
	}
	if value[0] != version {
		return Entry{}, fmt.Errorf("%w of version %d, which this reader knows: it has version %d; upgrade the reader, or check the topic's name", ErrMalformed, version, value[0])
	}
	d := decoder{rest: value[1:], refs: make([]Ref, 0, len(value)/2)}
	e := Entry{Epoch: int64(d.uvarint(math.MaxInt64)), Previous: d.position(), Last: d.position()}
	at, micros := e.Previous, int64(0)
	for len(d.rest) > 0 {
		p := d.piece(at, micros)
		e.Pieces, at, micros = append(e.Pieces, p), p.End(), p.Micros
	}
	if d.failed || at != e.Last {
		return Entry{}, ErrMalformed
	}
	return e, nil
}

// A decoder yields zeros once it has failed, so it is checked only at the end.
type decoder struct {
	rest   []byte
	failed bool

	kinds   []kind
	topics  []topicName
	streams []Ref // with the offset that is expected next
	changes []Change
	refs    []Ref
}

func (d *decoder) fail() { d.rest, d.failed = nil, true }

func (d *decoder) uvarint(most uint64) uint64 {
	n, size := binary.Uvarint(d.rest)
	if size <= 0 || n > most {
		d.fail()
		return 0
	}
	d.rest = d.rest[size:]
	return n
}

func (d *decoder) varint() int64 {
	n := d.uvarint(math.MaxUint64)
	return int64(n>>1) ^ -int64(n&1)
}

func (d *decoder) take(n uint64) []byte {
	if n > uint64(len(d.rest)) {
		d.fail()
		return nil
	}
	taken := d.rest[:n]
	d.rest = d.rest[n:]
	return taken
}

func (d *decoder) string() string { return string(d.take(d.uvarint(MaxEntry))) }

func (d *decoder) position() Position {
	flags := d.uvarint(flagLog | flagClosed)
	return Position{
		Log: flags&flagLog != 0, Closed: flags&flagClosed != 0,
		Commit: offsets.Commit{High: uint16(d.uvarint(math.MaxUint16)), Low: d.uvarint(math.MaxUint64)}, Count: d.uvarint(math.MaxInt64),
	}
}

func (d *decoder) piece(at Position, micros int64) Piece {
	flags, commit := d.uvarint(flagLog|flagLoad|flagHigh), at.Commit
	if flags&flagHigh != 0 {
		commit.High = uint16(d.uvarint(math.MaxUint16))
	}
	commit.Low += uint64(d.varint())
	p := Piece{Start: at.enter(flags&flagLog != 0, commit), Load: flags&flagLoad != 0, Micros: micros + d.varint()}
	first := len(d.changes)
	for {
		tag := d.uvarint(firstKind + uint64(len(d.kinds)))
		if tag < firstKind {
			p.Closes, p.Changes = tag == tagClosed, d.changes[first:len(d.changes):len(d.changes)]
			return p
		}
		d.run(int(tag - firstKind))
	}
}

func (d *decoder) run(index int) {
	if index == len(d.kinds) {
		d.kinds = append(d.kinds, kind{op: byte(d.uvarint(math.MaxInt8)), records: int(d.uvarint(MaxEntry)), table: d.string()})
	}
	k := d.kinds[index]
	for n := d.uvarint(uint64(maxChanges - len(d.changes))); n > 0 && !d.failed; n-- {
		first := len(d.refs)
		for i := 0; i < k.records && !d.failed; i++ {
			d.refs = append(d.refs, d.ref())
		}
		d.changes = append(d.changes, Change{Table: k.table, Op: k.op, Records: d.refs[first:len(d.refs):len(d.refs)]})
	}
}

func (d *decoder) ref() Ref {
	tag := d.uvarint(uint64(len(d.streams)) << 1)
	index := int(tag >> 1)
	if index == len(d.streams) {
		topic := int(d.uvarint(uint64(len(d.topics))))
		if topic == len(d.topics) {
			t := topicName{name: d.string()}
			copy(t.tag[:], d.take(uint64(len(t.tag))))
			d.topics = append(d.topics, t)
		}
		d.streams = append(d.streams, Ref{d.topics[topic].name, d.topics[topic].tag, int32(d.uvarint(math.MaxInt32)), int64(d.uvarint(math.MaxInt64))})
	}
	s := &d.streams[index]
	if tag&1 != 0 {
		s.Offset += d.varint()
	}
	ref := *s
	if s.Offset++; ref.Offset < 0 {
		d.fail()
	}
	return ref
}
