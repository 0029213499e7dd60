// Package pgoutput parses the messages of PostgreSQL's pgoutput plugin, in
// version 1 of its protocol and in text format.
//
// It checks every length, and never panics. Row changes are walked in place
// without allocating: their slices borrow from the message.
package pgoutput

import (
	"errors"
	"fmt"

	"github.com/jackc/pglogrepl"
)

// A Kind is the first byte of a message. The parsers take the bytes after it.
type Kind byte

// The kinds of message.
const (
	KindBegin       Kind = 'B'
	KindCommit      Kind = 'C'
	KindOrigin      Kind = 'O'
	KindRelation    Kind = 'R'
	KindType        Kind = 'Y'
	KindInsert      Kind = 'I'
	KindUpdate      Kind = 'U'
	KindDelete      Kind = 'D'
	KindTruncate    Kind = 'T'
	KindMessage     Kind = 'M'
	KindStreamAbort Kind = 'A'
)

// ErrMalformed is the error for a message that does not parse.
var ErrMalformed = errors.New("malformed pgoutput message")

// epochMicros is 2000-01-01, from which PostgreSQL counts.
const epochMicros = 946_684_800_000_000

// Begin opens a transaction that has committed.
type Begin struct {
	// CommitLSN is where its commit record starts.
	CommitLSN    pglogrepl.LSN
	CommitMicros int64 // since 1970
	XID          uint32
}

// ParseBegin parses a [KindBegin].
func ParseBegin(body []byte) (Begin, error) {
	r := reader{b: body}
	m := Begin{CommitLSN: pglogrepl.LSN(r.uint64()), CommitMicros: int64(r.uint64()) + epochMicros, XID: r.uint32()}
	return m, r.end()
}

// ParseCommit parses a [KindCommit], and returns the end of the commit record.
func ParseCommit(body []byte) (pglogrepl.LSN, error) {
	r := reader{b: body}
	r.take(1 + 8) // flags, and the record's start
	end := pglogrepl.LSN(r.uint64())
	r.uint64() // the time
	return end, r.end()
}

// Origin names the server on which the open transaction first ran.
type Origin struct {
	LSN  pglogrepl.LSN
	Name string
}

// ParseOrigin parses a [KindOrigin].
func ParseOrigin(body []byte) (Origin, error) {
	r := reader{b: body}
	m := Origin{LSN: pglogrepl.LSN(r.uint64()), Name: string(r.cstring())}
	return m, r.end()
}

// A Relation defines a table for the changes that follow.
type Relation struct {
	OID          uint32
	Schema, Name string
	// Identity is pg_class.relreplident: 'd', 'n', 'f' or 'i'.
	Identity byte
	Columns  []Column
}

// A Column is one published column.
type Column struct {
	Name string
	// InIdentity is set for the columns that an old row holds.
	InIdentity bool
	Type       uint32
	TypMod     int32
}

// ParseRelation parses a [KindRelation].
func ParseRelation(body []byte) (Relation, error) {
	r := reader{b: body}
	m := Relation{OID: r.uint32(), Schema: r.namespace(), Name: string(r.cstring()), Identity: r.byte()}
	for n := r.uint16(); n > 0 && !r.short; n-- {
		m.Columns = append(m.Columns, Column{InIdentity: r.byte()&1 != 0, Name: string(r.cstring()), Type: r.uint32(), TypMod: int32(r.uint32())})
	}
	return m, r.end()
}

// A Type names a type of the next [Relation] that is not built in. For a
// domain, it has the name of the base type.
type Type struct {
	OID          uint32
	Schema, Name string
}

// ParseType parses a [KindType].
func ParseType(body []byte) (Type, error) {
	r := reader{b: body}
	m := Type{OID: r.uint32(), Schema: r.namespace(), Name: string(r.cstring())}
	return m, r.end()
}

// ParseTruncate parses a [KindTruncate], and returns the tables.
func ParseTruncate(body []byte) ([]uint32, error) {
	r := reader{b: body}
	n := r.uint32()
	r.byte() // CASCADE and RESTART IDENTITY
	var oids []uint32
	for ; n > 0 && !r.short; n-- {
		oids = append(oids, r.uint32())
	}
	return oids, r.end()
}

// A Message is what pg_logical_emit_message wrote.
type Message struct {
	Transactional   bool
	Prefix, Content []byte
}

// ParseMessage parses a [KindMessage].
func ParseMessage(body []byte) (Message, error) {
	r := reader{b: body}
	m := Message{Transactional: r.byte()&1 != 0}
	r.uint64() // its LSN, which the frame has too
	m.Prefix = r.cstring()
	m.Content = r.take(int(r.uint32()))
	return m, r.end()
}

// A Change is an insert, an update or a delete.
type Change struct {
	OID uint32
	// Old and New are nil where the change has none.
	Old, New Tuple
	// OldIsKey says that Old holds only the replica identity's columns; a null
	// in another means that it was not sent.
	OldIsKey bool
}

// ParseChange parses a [KindInsert], [KindUpdate] or [KindDelete].
func ParseChange(kind Kind, body []byte) (Change, error) {
	r := reader{b: body}
	c := Change{OID: r.uint32()}
	part := r.byte()
	if (part == 'K' || part == 'O') && kind != KindInsert {
		c.Old, c.OldIsKey = r.tuple(), part == 'K'
		if kind == KindDelete {
			return c, r.end()
		}
		part = r.byte()
	}
	if part != 'N' || kind == KindDelete {
		return c, fmt.Errorf("%w: tuple %q in message %q", ErrMalformed, part, kind)
	}
	c.New = r.tuple()
	return c, r.end()
}
