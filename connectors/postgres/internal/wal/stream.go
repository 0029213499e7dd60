// Package wal reads a logical replication stream from PostgreSQL.
//
// It frames the messages itself, because the reader must know when it has
// drained what arrived: that is the moment to send a batch, and to pause
// before the next read.
package wal

import (
	"context"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"
	"time"

	"github.com/jackc/pglogrepl"
	"github.com/jackc/pgx/v5/pgconn"
	"github.com/jackc/pgx/v5/pgproto3"

	"github.com/spoorcdc/spoor/connectors/internal/intake"
)

const (
	frameBuffer = 64 << 10
	frameHeader = 1 + 4
	// largestFrame is the server's own limit on a message, and a little more.
	largestFrame = 1<<30 + 1<<20
	writeTimeout = 30 * time.Second
)

// Connect opens a replication connection that can be given to [Start].
func Connect(ctx context.Context, config *pgconn.Config) (*pgconn.PgConn, error) {
	config = config.Copy()
	config.RuntimeParams["replication"] = "database"
	dial := config.DialFunc
	config.DialFunc = func(ctx context.Context, network, addr string) (net.Conn, error) {
		conn, err := dial(ctx, network, addr)
		if err != nil {
			return nil, err
		}
		return &intake.Socket{Conn: conn}, nil
	}
	return pgconn.ConnectConfig(ctx, config)
}

// A Stream is a connection that is replicating. One goroutine reads it, and
// one other may call SendStatus.
type Stream struct {
	conn   net.Conn // with TLS, if there is any
	socket *intake.Socket

	buf        []byte
	start, end int // what buf holds that is not yet parsed
}

// Start takes conn over and sends it a START_REPLICATION command. If the
// server refuses, the first message is its error.
func Start(ctx context.Context, conn *pgconn.PgConn, command string) (*Stream, error) {
	if err := conn.SyncConn(ctx); err != nil {
		return nil, err
	}
	raw, err := conn.Hijack()
	if err != nil {
		return nil, err
	}
	s := &Stream{conn: raw.Conn, buf: make([]byte, frameBuffer)}
	beneath := raw.Conn
	if secure, ok := beneath.(*tls.Conn); ok {
		beneath = secure.NetConn()
	}
	s.socket = beneath.(*intake.Socket)
	s.socket.Start()
	if err := s.send(&pgproto3.Query{String: command}); err != nil {
		return nil, errors.Join(err, s.conn.Close())
	}
	return s, nil
}

func (s *Stream) send(m pgproto3.FrontendMessage) error {
	frame, err := m.Encode(nil)
	if err == nil {
		err = s.conn.SetWriteDeadline(time.Now().Add(writeTimeout))
	}
	if err == nil {
		_, err = s.conn.Write(frame)
	}
	return err
}

// A Kind tells the messages of a stream apart.
type Kind uint8

// The kinds of message.
const (
	// Drained is no message: all that has arrived is read. Call Wait.
	Drained Kind = iota
	// Started says that the server has accepted the command.
	Started
	// Data is a message of the output plugin.
	Data
	// Keepalive says that the server has sent all that committed before LSN.
	Keepalive
	// Notice is a warning of the server.
	Notice
)

// A Message is valid until the next call of Next.
type Message struct {
	Kind Kind
	LSN  pglogrepl.LSN
	// Body is the plugin's message, and never empty for Data.
	Body []byte
	// WantsReply is set on a Keepalive that asks for a status at once.
	WantsReply bool
	Notice     *pgconn.PgError
}

// ErrEnded says that the server has ended the stream in good order, as it does
// when it shuts down.
var ErrEnded = errors.New("the server ended the replication stream")

// Next returns the next message that has arrived. It never waits.
func (s *Stream) Next() (Message, error) {
	for {
		kind, body, err := s.frame()
		switch {
		case err != nil || kind == 0:
			return Message{}, err
		case kind == 'd' && len(body) > 25 && body[0] == 'w':
			return Message{Kind: Data, LSN: pglogrepl.LSN(binary.BigEndian.Uint64(body[1:])), Body: body[25:]}, nil
		case kind == 'd' && len(body) == 18 && body[0] == 'k':
			return Message{Kind: Keepalive, LSN: pglogrepl.LSN(binary.BigEndian.Uint64(body[1:])), WantsReply: body[17] != 0}, nil
		case kind == 'W':
			return Message{Kind: Started}, nil
		case kind == 'E' || kind == 'N':
			var response pgproto3.ErrorResponse
			if err := response.Decode(body); err != nil {
				return Message{}, err
			}
			if kind == 'E' {
				return Message{}, pgconn.ErrorResponseToPgError(&response)
			}
			return Message{Kind: Notice, Notice: pgconn.ErrorResponseToPgError(&response)}, nil
		case kind == 'c' || kind == 'C':
			return Message{}, ErrEnded
		case kind != 'S': // a parameter changed at a reload
			return Message{}, fmt.Errorf("the server sent a message of kind %q and %d bytes, which has no place in a replication stream", kind, len(body))
		}
	}
}

// frame returns the next whole frame, or kind 0 if it has not all arrived.
func (s *Stream) frame() (kind byte, body []byte, err error) {
	for {
		held, size := s.buf[s.start:s.end], frameHeader
		if len(held) >= frameHeader {
			if size = 1 + int(binary.BigEndian.Uint32(held[1:])); size < frameHeader || size > largestFrame || held[0] == 0 {
				return 0, nil, fmt.Errorf("the server sent a frame of kind %q and %d bytes, which cannot be", held[0], size)
			}
			if len(held) >= size {
				s.start += size
				return held[0], held[frameHeader:size:size], nil
			}
		}
		s.makeRoom(size)
		n, err := s.conn.Read(s.buf[s.end:])
		if s.end += n; n == 0 && err != nil {
			if errors.Is(err, intake.ErrDrained) {
				err = nil
			}
			return 0, nil, err
		}
	}
}

// makeRoom moves the unparsed bytes to the front of a buffer that can hold a
// frame of the given size. One that grew for a huge row is let go again.
func (s *Stream) makeRoom(size int) {
	const worthKeeping = 4 << 20
	held := s.buf[s.start:s.end]
	if size > len(s.buf) || len(s.buf) > worthKeeping && size <= frameBuffer {
		s.buf = make([]byte, max(size, frameBuffer))
	} else if s.start == 0 {
		return
	}
	s.start, s.end = 0, copy(s.buf, held)
}

// Pause may come between Drained and Wait, to let messages gather.
func (s *Stream) Pause(d time.Duration) { s.socket.Pause(d) }

// Wait follows Drained. It waits at most the given time for more to arrive, and
// returns how many bytes did.
func (s *Stream) Wait(limit time.Duration) (int, error) { return s.socket.Fill(time.Now().Add(limit)) }

// SendStatus tells the server what has been received, and below which position
// it may discard the log. A zero flushed confirms nothing; pglogrepl would put
// received in its place. With ping, the server answers with a keepalive.
func (s *Stream) SendStatus(received, flushed pglogrepl.LSN, ping bool) error {
	status := []byte{'r'}
	sinceEpoch := time.Since(time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC))
	for _, n := range []uint64{uint64(received), uint64(flushed), uint64(flushed), uint64(sinceEpoch.Microseconds())} {
		status = binary.BigEndian.AppendUint64(status, n)
	}
	if status = append(status, 0); ping {
		status[len(status)-1] = 1
	}
	return s.send(&pgproto3.CopyData{Data: status})
}

// HangUp may be called from any goroutine. The reader fails once it has drained
// the stream.
func (s *Stream) HangUp() { _ = s.socket.Close() } // fails only if it is closed already

// Close says goodbye and waits a moment for the server to hang up, so that it
// has read the last status and released the slot.
func (s *Stream) Close() {
	if s.send(&pgproto3.Terminate{}) == nil && s.socket.SetReadDeadline(time.Now().Add(time.Second/2)) == nil {
		_, _ = io.Copy(io.Discard, s.socket.Conn) // ends by the hang-up or the deadline
	}
	_ = s.socket.Close() // nothing is left to lose
}
