package wire

import (
	"bufio"
	"bytes"
	"encoding/binary"
)

var (
	postgresStartup = framing{}
	postgresTyped   = framing{lengthAt: 1, uncounted: 1}
)

// Postgres is PostgreSQL's protocol, for a client with sslmode=disable.
func Postgres() Conversation { return &postgres{} }

type postgres struct{ started bool }

func (p *postgres) ReadClient(r *bufio.Reader) (*Message, error) {
	if !p.started {
		p.started = true
		frame, err := postgresStartup.read(r)
		return &Message{FromClient: true, Bytes: frame}, err
	}
	frame, err := postgresTyped.read(r)
	if err != nil {
		return nil, err
	}
	const statusSize, flushedAt = 34, 9
	m := &Message{FromClient: true, Bytes: frame}
	switch tag, body := frame[0], frame[5:]; {
	case tag == 'Q' && bytes.HasPrefix(body, []byte("BEGIN ISOLATION LEVEL REPEATABLE READ")):
		m.Kind = BeginSnapshot
	case tag == 'Q' && bytes.HasPrefix(body, []byte("START_REPLICATION")):
		m.Kind = StartStream
	case tag == 'd' && len(body) == statusSize && body[0] == 'r':
		m.Kind, m.Position = Confirm, binary.BigEndian.Uint64(body[flushedAt:])
	}
	return m, nil
}

func (*postgres) ReadServer(r *bufio.Reader) (*Message, error) {
	frame, err := postgresTyped.read(r)
	return &Message{Bytes: frame}, err
}
