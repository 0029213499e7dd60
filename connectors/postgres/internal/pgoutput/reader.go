package pgoutput

import (
	"bytes"
	"encoding/binary"
)

// A reader yields zeros once it has run short, so a parser checks only at its
// end.
type reader struct {
	b     []byte
	short bool
}

func (r *reader) take(n int) []byte {
	if n < 0 || n > len(r.b) {
		r.b, r.short = nil, true
		return nil
	}
	taken := r.b[:n:n]
	r.b = r.b[n:]
	return taken
}

var zeros [8]byte

func (r *reader) fixed(n int) []byte {
	if b := r.take(n); b != nil {
		return b
	}
	return zeros[:n]
}

func (r *reader) byte() byte     { return r.fixed(1)[0] }
func (r *reader) uint16() uint16 { return binary.BigEndian.Uint16(r.fixed(2)) }
func (r *reader) uint32() uint32 { return binary.BigEndian.Uint32(r.fixed(4)) }
func (r *reader) uint64() uint64 { return binary.BigEndian.Uint64(r.fixed(8)) }

func (r *reader) cstring() []byte {
	s := r.take(bytes.IndexByte(r.b, 0))
	r.take(1)
	return s
}

func (r *reader) namespace() string {
	if s := r.cstring(); len(s) > 0 {
		return string(s)
	}
	return "pg_catalog"
}

func (r *reader) end() error {
	if r.short || len(r.b) > 0 {
		return ErrMalformed
	}
	return nil
}
