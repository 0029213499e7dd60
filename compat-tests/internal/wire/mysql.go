package wire

import (
	"bufio"
	"bytes"
	"io"
)

// MySQL is the protocol of MySQL and MariaDB, for a client with no TLS, compression
// or query attributes.
func MySQL() Conversation { return mysql{} }

type mysql struct{}

const mysqlHeader = 4

func (mysql) ReadServer(r *bufio.Reader) (*Message, error) {
	header, err := r.Peek(mysqlHeader)
	if err != nil {
		return nil, err
	}
	packet := make([]byte, mysqlHeader+(int(header[0])|int(header[1])<<8|int(header[2])<<16))
	_, err = io.ReadFull(r, packet)
	return &Message{Bytes: packet}, err
}

func (p mysql) ReadClient(r *bufio.Reader) (*Message, error) {
	m, err := p.ReadServer(r)
	if err != nil {
		return nil, err
	}
	const dump, dumpByGTID = 0x12, 0x1e
	m.FromClient = true
	switch sequence, body := m.Bytes[3], m.Bytes[mysqlHeader:]; {
	case sequence != 0 || len(body) == 0: // no command
	case bytes.HasPrefix(body, []byte("\x03START TRANSACTION WITH CONSISTENT SNAPSHOT")):
		m.Kind = BeginSnapshot
	case body[0] == dump || body[0] == dumpByGTID:
		m.Kind = StartStream
	}
	return m, nil
}
