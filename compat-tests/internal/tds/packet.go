package tds

import (
	"encoding/binary"
	"errors"
	"io"
	"net"
)

const (
	batchPacket       = 0x01
	rpcPacket         = 0x03
	replyPacket       = 0x04
	attentionPacket   = 0x06
	transactionPacket = 0x0E
	loginPacket       = 0x10
	preloginPacket    = 0x12

	headerSize = 8
	lastPacket = 0x01
	resetFirst = 0x08
)

var le, be = binary.LittleEndian, binary.BigEndian

type message struct {
	kind  byte
	reset bool // the client takes the connection from its pool
	body  []byte
}

// A link cuts messages into packets, and joins them.
type link struct {
	net.Conn
	packetSize int
}

func (l *link) read() (m message, err error) {
	for {
		var header [headerSize]byte
		if _, err := io.ReadFull(l.Conn, header[:]); err != nil {
			return m, err
		}
		size := int(be.Uint16(header[2:])) - headerSize
		if size < 0 {
			return m, errors.New("a packet is shorter than its header")
		}
		m.kind, m.reset = header[0], m.reset || header[1]&resetFirst != 0
		m.body = append(m.body, make([]byte, size)...)
		if _, err := io.ReadFull(l.Conn, m.body[len(m.body)-size:]); err != nil || header[1]&lastPacket != 0 {
			return m, err
		}
	}
}

func (l *link) write(kind byte, body []byte) error {
	packet := make([]byte, 0, min(l.packetSize, headerSize+len(body)))
	for number := byte(1); ; number++ {
		size, status := l.packetSize-headerSize, byte(0)
		if len(body) <= size {
			size, status = len(body), lastPacket
		}
		packet = append(be.AppendUint16(append(packet[:0], kind, status), uint16(headerSize+size)), 0, 51, number, 0)
		if _, err := l.Write(append(packet, body[:size]...)); err != nil || status == lastPacket {
			return err
		}
		body = body[size:]
	}
}

// A tunnel carries a TLS handshake in PRELOGIN packets, and then gets out of the way.
type tunnel struct {
	link
	unread []byte
	done   bool
}

func (t *tunnel) Read(p []byte) (int, error) {
	if t.done {
		return t.Conn.Read(p)
	}
	if len(t.unread) == 0 {
		m, err := t.read()
		if err != nil {
			return 0, err
		}
		t.unread = m.body
	}
	n := copy(p, t.unread)
	t.unread = t.unread[n:]
	return n, nil
}

func (t *tunnel) Write(p []byte) (int, error) {
	if t.done {
		return t.Conn.Write(p)
	}
	return len(p), t.write(preloginPacket, p)
}
