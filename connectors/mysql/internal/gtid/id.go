// Package gtid holds the global transaction identifiers of MySQL and of MariaDB,
// and sets of them, in the text forms that Debezium's offsets have.
package gtid

import (
	"encoding/hex"
	"strconv"
)

// An ID names one transaction. The zero ID is none.
type ID struct {
	// UUID and Tag are MySQL's. The tag is in lower case, and mostly empty.
	UUID [16]byte
	Tag  string

	// MariaDB says that Domain and Server count instead.
	MariaDB        bool
	Domain, Server uint32

	Number uint64
}

// IsZero reports whether the transaction has no identifier.
func (id *ID) IsZero() bool { return id.Number == 0 && !id.MariaDB }

// Append writes uuid:7, uuid:tag:7 or 0-1-7, and nothing for the zero ID.
func (id *ID) Append(dst []byte) []byte {
	if id.IsZero() {
		return dst
	}
	dst = id.appendSource(dst)
	switch {
	case id.MariaDB:
		dst = append(dst, '-')
	case id.Tag != "":
		dst = append(append(append(dst, ':'), id.Tag...), ':')
	default:
		dst = append(dst, ':')
	}
	return strconv.AppendUint(dst, id.Number, 10)
}

func (id ID) String() string { return string(id.Append(nil)) }

// Source is what gtid.source.includes is matched against: the UUID, or
// domain-server.
func (id *ID) Source() string { return string(id.appendSource(nil)) }

func (id *ID) appendSource(dst []byte) []byte {
	if id.MariaDB {
		dst = append(strconv.AppendUint(dst, uint64(id.Domain), 10), '-')
		return strconv.AppendUint(dst, uint64(id.Server), 10)
	}
	return appendUUID(dst, &id.UUID)
}

func appendUUID(dst []byte, u *[16]byte) []byte {
	text := [36]byte{8: '-', 13: '-', 18: '-', 23: '-'}
	hex.Encode(text[:], u[:4])
	hex.Encode(text[9:], u[4:6])
	hex.Encode(text[14:], u[6:8])
	hex.Encode(text[19:], u[8:10])
	hex.Encode(text[24:], u[10:])
	return append(dst, text[:]...)
}
