package wal

import (
	"bytes"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"
	"pgregory.net/rapid"

	"github.com/spoorcdc/spoor/connectors/internal/intake"
)

// A wire delivers its bytes in pieces.
type wire struct {
	net.Conn
	rest  []byte
	piece func() int
	sent  bytes.Buffer
}

func (w *wire) RemoteAddr() net.Addr             { return nil }
func (w *wire) SetReadDeadline(time.Time) error  { return nil }
func (w *wire) SetWriteDeadline(time.Time) error { return nil }
func (w *wire) Write(p []byte) (int, error)      { return w.sent.Write(p) }

func (w *wire) Read(p []byte) (int, error) {
	if len(w.rest) == 0 {
		return 0, io.EOF
	}
	n := copy(p[:min(len(p), w.piece())], w.rest)
	w.rest = w.rest[n:]
	return n, nil
}

func streamOver(w *wire) *Stream {
	s := &intake.Socket{Conn: w}
	s.Start()
	return &Stream{conn: s, socket: s, buf: make([]byte, frameBuffer)}
}

func (s *Stream) await() (Message, error) {
	for {
		m, err := s.Next()
		if err != nil || m.Kind != Drained {
			return m, err
		}
		if _, err := s.Wait(time.Second); err != nil {
			return m, err
		}
	}
}

func TestMessagesSurviveAnyCutOfTheStream(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		sizes := rapid.SliceOfN(rapid.OneOf(rapid.IntRange(1, 50), rapid.IntRange(frameBuffer-40, 3*frameBuffer)), 0, 8).Draw(t, "sizes")
		w := &wire{piece: func() int { return rapid.SampledFrom([]int{1, 7, 5000, 1 << 20}).Draw(t, "piece") }}
		for i, size := range sizes {
			header := append(binary.BigEndian.AppendUint64([]byte{'w'}, uint64(i)), make([]byte, 16)...)
			w.rest, _ = (&pgproto3.CopyData{Data: append(header, bytes.Repeat([]byte{byte(i)}, size)...)}).Encode(w.rest)
		}
		w.rest, _ = (&pgproto3.ErrorResponse{Code: "57P01"}).Encode(w.rest)
		s := streamOver(w)
		for i, size := range sizes {
			if m, err := s.await(); err != nil || m.Kind != Data || int(m.LSN) != i || !bytes.Equal(m.Body, bytes.Repeat([]byte{byte(i)}, size)) {
				t.Fatalf("message %d is at %d with %d bytes: %v", i, m.LSN, len(m.Body), err)
			}
		}
		_, err := s.await()
		if pgErr, ok := errors.AsType[*pgconn.PgError](err); !ok || pgErr.Code != "57P01" {
			t.Fatalf("the stream ends with %v", err)
		}
	})
}

func TestWhatIsNoFrameIsRefusedAtOnce(t *testing.T) {
	for _, junk := range []string{"d\xff\xff\xff\xff", "d\x00\x00\x00\x03", "d\x00\x00\x00\x05w", "HTTP/1.1 400", "\x00\x00\x00\x00\x04"} {
		_, err := streamOver(&wire{rest: []byte(junk), piece: func() int { return 100 }}).await()
		if err == nil || !strings.Contains(err.Error(), "the server sent") {
			t.Errorf("%q gives %v", junk, err)
		}
	}
}

func TestAStatusNeverConfirmsWhatWasOnlyReceived(t *testing.T) {
	w := &wire{}
	if err := streamOver(w).SendStatus(99, 0, false); err != nil {
		t.Fatal(err)
	}
	positions := w.sent.Bytes()[frameHeader+1:]
	if received, flushed := binary.BigEndian.Uint64(positions), binary.BigEndian.Uint64(positions[8:]); received != 99 || flushed != 0 {
		t.Errorf("it says received %d and flushed %d", received, flushed)
	}
}
