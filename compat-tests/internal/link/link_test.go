package link

import (
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"testing"
	"time"
)

type fixture struct {
	*Link
	server net.Listener
}

func newFixture(t *testing.T) fixture {
	server, err := net.Listen("tcp", "127.0.0.1:0")
	must(t, err)
	t.Cleanup(func() { server.Close() })
	l, err := Open(server.Addr().(*net.TCPAddr).Port)
	must(t, err)
	t.Cleanup(l.Close)
	return fixture{l, server}
}

// connect returns the two ends of a connection that has been seen to work.
func (f fixture) connect(t *testing.T) (client, server net.Conn) {
	client, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", f.Port()))
	must(t, err)
	server, err = f.server.Accept()
	must(t, err)
	t.Cleanup(func() { client.Close(); server.Close() })
	send(t, client, "hello")
	receive(t, server, "hello")
	return client, server
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func send(t *testing.T, conn net.Conn, text string) {
	t.Helper()
	_, err := io.WriteString(conn, text)
	must(t, err)
}

func read(t *testing.T, conn net.Conn, n int, limit time.Duration) (string, error) {
	t.Helper()
	must(t, conn.SetReadDeadline(time.Now().Add(limit)))
	buf := make([]byte, n)
	n, err := io.ReadFull(conn, buf)
	return string(buf[:n]), err
}

func receive(t *testing.T, conn net.Conn, want string) {
	t.Helper()
	if got, err := read(t, conn, len(want), time.Minute); got != want {
		t.Fatalf("received %q (%v), want %q", got, err, want)
	}
}

func receiveNothing(t *testing.T, conn net.Conn) {
	t.Helper()
	if got, err := read(t, conn, 1, 100*time.Millisecond); !errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("received %q (%v), want silence", got, err)
	}
}

func receiveEnd(t *testing.T, conn net.Conn) {
	t.Helper()
	if got, err := read(t, conn, 1, time.Minute); err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("received %q (%v), want the end", got, err)
	}
}

func TestCutEndsBothSides(t *testing.T) {
	f := newFixture(t)
	client, server := f.connect(t)
	f.Cut()
	receiveEnd(t, client)
	receiveEnd(t, server)
	f.connect(t)
}

func TestSilenceHidesDataAndCloses(t *testing.T) {
	f := newFixture(t)
	client, server := f.connect(t)
	f.Silence()
	send(t, client, "lost")
	receiveNothing(t, server)
	must(t, server.Close())
	receiveNothing(t, client)
	f.connect(t)
}

func TestStallLosesNothing(t *testing.T) {
	f := newFixture(t)
	client, server := f.connect(t)
	f.StallAfter(3)
	send(t, server, "abcdef")
	receive(t, client, "abc")
	receiveNothing(t, client)
	send(t, client, "upstream")
	receive(t, server, "upstream")
	f.Resume()
	receive(t, client, "def")
}

func TestDelayKeepsTheEndBehindTheData(t *testing.T) {
	const delay = 50 * time.Millisecond
	f := newFixture(t)
	client, server := f.connect(t)
	f.Delay(delay)
	began := time.Now()
	send(t, server, "late")
	must(t, server.Close())
	receive(t, client, "late")
	if took := time.Since(began); took < delay {
		t.Errorf("it took %v, want at least %v", took, delay)
	}
	receiveEnd(t, client)
}

func TestSeverSilencesNewConnectionsToo(t *testing.T) {
	f := newFixture(t)
	f.Sever()
	client, err := net.Dial("tcp", fmt.Sprint("127.0.0.1:", f.Port()))
	must(t, err)
	defer client.Close()
	server, err := f.server.Accept()
	must(t, err)
	defer server.Close()
	send(t, client, "lost")
	receiveNothing(t, server)
	f.Mend()
	f.connect(t)
}
