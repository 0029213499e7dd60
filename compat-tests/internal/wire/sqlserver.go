package wire

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
)

// SQLServer is TDS, packet by packet, for a client with no TLS.
func SQLServer() Conversation { return &sqlServer{} }

type sqlServer struct{ streaming bool }

const tdsHeader = 8

func (*sqlServer) ReadServer(r *bufio.Reader) (*Message, error) {
	header, err := r.Peek(tdsHeader)
	if err != nil {
		return nil, err
	}
	packet := make([]byte, binary.BigEndian.Uint16(header[2:]))
	if len(packet) < tdsHeader {
		return nil, fmt.Errorf("a packet cannot have %d bytes", len(packet))
	}
	_, err = io.ReadFull(r, packet)
	return &Message{Bytes: packet}, err
}

// ReadClient takes a connection's first look for changes as the start of its stream.
func (p *sqlServer) ReadClient(r *bufio.Reader) (*Message, error) {
	m, err := p.ReadServer(r)
	if err != nil {
		return nil, err
	}
	m.FromClient = true
	switch text := bytes.ReplaceAll(m.Bytes[tdsHeader:], []byte{0}, nil); { // of UTF-16
	case bytes.Contains(text, []byte("BEGIN TRANSACTION")):
		m.Kind = BeginSnapshot
	case !p.streaming && bytes.Contains(text, []byte("[__$start_lsn]")):
		m.Kind, p.streaming = StartStream, true
	}
	return m, nil
}
