package wal

import (
	"errors"
	"net"
	"os"
	"time"
)

const socketBuffer = 256 << 10

// A socket lies beneath TLS, and lets a stream choose when to wait for the
// network. Above TLS that cannot be done: the server puts each message in a
// record of its own, so every read there is small, however much has arrived.
type socket struct {
	net.Conn
	buf    []byte // nil until the stream starts; before that, reads pass through
	unread []byte
}

// errDrained is temporary, so TLS keeps the part of a record that it has.
var errDrained error = drained{}

type drained struct{}

func (drained) Error() string   { return "all that has arrived has been read" }
func (drained) Timeout() bool   { return true }
func (drained) Temporary() bool { return true }

func (s *socket) Read(p []byte) (int, error) {
	if s.buf == nil {
		return s.Conn.Read(p)
	}
	if len(s.unread) == 0 {
		return 0, errDrained
	}
	n := copy(p, s.unread)
	s.unread = s.unread[n:]
	return n, nil
}

// fill reads what has arrived, waiting for it until the deadline.
func (s *socket) fill(deadline time.Time) (int, error) {
	if err := s.SetReadDeadline(deadline); err != nil {
		return 0, err
	}
	n, err := s.Conn.Read(s.buf)
	if s.unread = s.buf[:n]; errors.Is(err, os.ErrDeadlineExceeded) {
		err = nil
	}
	return n, err
}
