// Package intake lets the reader of a database's log know when it has drained
// what arrived, and decides what it does then.
package intake

import (
	"errors"
	"net"
	"os"
	"time"
)

const socketBuffer = 256 << 10

// A Socket lies beneath TLS, and lets a stream choose when to wait for the
// network. Above TLS that cannot be done: a server may put each message in a
// record of its own, so every read there is small, however much has arrived.
type Socket struct {
	net.Conn
	buf    []byte // nil until the stream starts; before that, reads pass through
	unread []byte
}

// ErrDrained is temporary, so TLS keeps the part of a record that it has.
var ErrDrained error = drained{}

type drained struct{}

func (drained) Error() string   { return "all that has arrived has been read" }
func (drained) Timeout() bool   { return true }
func (drained) Temporary() bool { return true }

// Start makes Read give only what Fill has taken in, and then [ErrDrained].
func (s *Socket) Start() { s.buf = make([]byte, socketBuffer) }

func (s *Socket) Read(p []byte) (int, error) {
	if s.buf == nil {
		return s.Conn.Read(p)
	}
	if len(s.unread) == 0 {
		return 0, ErrDrained
	}
	n := copy(p, s.unread)
	s.unread = s.unread[n:]
	return n, nil
}

// Fill reads what has arrived, waiting for it until the deadline.
func (s *Socket) Fill(deadline time.Time) (int, error) {
	if len(s.unread) > 0 {
		return len(s.unread), nil
	}
	if err := s.SetReadDeadline(deadline); err != nil {
		return 0, err
	}
	n, err := s.Conn.Read(s.buf)
	if s.unread = s.buf[:n]; errors.Is(err, os.ErrDeadlineExceeded) {
		err = nil
	}
	return n, err
}
