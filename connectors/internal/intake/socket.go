// Package intake lets the reader of a database's log know when it has drained
// what arrived, and decides what it does then.
package intake

import (
	"errors"
	"net"
	"os"
	"syscall"
	"time"
)

const (
	socketBuffer = 256 << 10
	// localWindow is about what Linux starts a connection with.
	localWindow = 64 << 10
)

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

// Start ends the time in which reads pass through.
//
// A server on this machine delivers each packet itself, which takes it about as
// long as decoding does. If the window is not let grow, it shuts during a pause,
// and the messages queue up at the server and arrive in a few large packets.
// Over a network the window must grow with the distance.
func (s *Socket) Start() {
	s.buf = make([]byte, socketBuffer)
	if peer, ok := s.RemoteAddr().(*net.TCPAddr); ok && peer.IP.IsLoopback() {
		s.setOption(syscall.SO_RCVBUF, localWindow)
	}
}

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

// Pause sleeps while messages gather. Go's poller watches the socket even when
// nobody reads, and would wake for each of them, unless the kernel keeps quiet.
func (s *Socket) Pause(d time.Duration) {
	if d <= 0 {
		return
	}
	s.setOption(syscall.SO_RCVLOWAT, socketBuffer)
	time.Sleep(d)
	s.setOption(syscall.SO_RCVLOWAT, 1)
}

// Fill reads what has arrived, waiting for it until the deadline.
func (s *Socket) Fill(deadline time.Time) (int, error) {
	if err := s.SetReadDeadline(deadline); err != nil {
		return 0, err
	}
	n, err := s.Conn.Read(s.buf)
	if n >= floodRate {
		n += s.readOn(s.buf[n:])
	}
	if s.unread = s.buf[:n]; errors.Is(err, os.ErrDeadlineExceeded) {
		err = nil
	}
	return n, err
}

// readOn takes, without waiting, what the server had queued behind a shut window.
// It leaves a broken connection for the next read to find.
func (s *Socket) readOn(p []byte) (n int) {
	s.control(func(fd int) {
		for n < len(p) {
			more, _ := syscall.Read(fd, p[n:])
			if more <= 0 {
				return
			}
			n += more
		}
	})
	return n
}

// setOption only tunes, so a failure does no harm.
func (s *Socket) setOption(option, value int) {
	s.control(func(fd int) { _ = syscall.SetsockoptInt(fd, syscall.SOL_SOCKET, option, value) })
}

// control calls f unless the socket is closed.
func (s *Socket) control(f func(fd int)) {
	if conn, ok := s.Conn.(syscall.Conn); ok {
		if raw, err := conn.SyscallConn(); err == nil {
			_ = raw.Control(func(fd uintptr) { f(int(fd)) })
		}
	}
}
