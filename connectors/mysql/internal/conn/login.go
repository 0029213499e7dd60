package conn

import (
	"bytes"
	"context"
	"crypto/tls"
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"net"

	"github.com/go-mysql-org/go-mysql/client"
	"github.com/go-mysql-org/go-mysql/mysql"
)

// login has go-mysql log in over socket, and returns the connection to go on
// with, which is socket or TLS over it.
func (c *Config) login(ctx context.Context, socket net.Conn) (_ net.Conn, version string, id uint32, err error) {
	g := &gate{Conn: socket, config: c}
	defer func() {
		if recover() != nil { // go-mysql does not check the lengths of what it is sent
			err = errProtocol
		}
	}()
	if err := g.greet(); err != nil {
		return nil, "", 0, err
	}
	dial := func(context.Context, string, string) (net.Conn, error) { return g, nil }
	session, err := client.ConnectWithDialer(ctx, "tcp", c.Address, c.User, c.Password, "", dial, func(session *client.Conn) error {
		if g.open {
			session.SetTLSConfig(c.TLS)
		}
		session.BufferSize = 4 << 10
		session.UnsetCapability(mysql.CLIENT_QUERY_ATTRIBUTES)
		session.UnsetCapability(mysql.CLIENT_DEPRECATE_EOF)
		session.SetAttributes(map[string]string{"program_name": "spoor"})
		return session.SetCollation("utf8mb4_general_ci") // which both servers have
	})
	if refusal, ok := errors.AsType[*mysql.MyError](err); ok {
		return nil, "", 0, &Error{refusal.Code, refusal.State, refusal.Message}
	} else if err != nil && g.failure != nil {
		return nil, "", 0, g.failure
	} else if err != nil {
		return nil, "", 0, err
	}
	if secured, ok := session.Conn.Conn.(*tls.Conn); ok {
		socket = secured
	}
	return socket, session.GetServerVersion(), session.GetConnectionID(), nil
}

// A gate shows go-mysql the server's packets only once it has looked at them.
// go-mysql cannot make TLS depend on the greeting, and hands the password to
// whoever asks for it in the clear or under a key of their own.
type gate struct {
	net.Conn
	config  *Config
	open    bool // TLS follows the greeting, so there is nothing to see or to fear
	pending []byte
	failure error // go-mysql keeps only the text of a failed read
}

func (g *gate) greet() error {
	greeting, err := g.readPacket()
	if err != nil {
		return err
	}
	if greeting[0] == 0xff {
		return parseError(greeting)
	}
	_, rest, _ := bytes.Cut(greeting, []byte{0})
	const capabilitiesAt = 4 + 8 + 1
	if greeting[0] != 10 || len(rest) < capabilitiesAt+2 {
		return fmt.Errorf("%w; check %s", errProtocol, port.Name())
	}
	offered := uint32(binary.LittleEndian.Uint16(rest[capabilitiesAt:]))&mysql.CLIENT_SSL != 0
	if g.config.TLS != nil && !offered && !g.config.TLSOptional {
		return errors.New("the server offers no TLS; give it a certificate, or change database.ssl.mode")
	}
	g.open = g.config.TLS != nil && offered
	return nil
}

// readPacket makes the next packet the pending one, and returns its payload.
func (g *gate) readPacket() ([]byte, error) {
	packet := make([]byte, headerSize)
	if _, err := io.ReadFull(g.Conn, packet); err != nil {
		return nil, err
	}
	size := payloadSize(packet)
	if size == 0 || size > 64<<10 {
		return nil, fmt.Errorf("%w; check %s", errProtocol, port.Name())
	}
	packet = append(packet, make([]byte, size)...)
	if _, err := io.ReadFull(g.Conn, packet[headerSize:]); err != nil {
		return nil, err
	}
	g.pending = packet
	return packet[headerSize:], nil
}

func (g *gate) Read(p []byte) (n int, err error) {
	if len(g.pending) == 0 && g.open {
		if n, err = g.Conn.Read(p); err != nil && g.failure == nil {
			g.failure = err
		}
		return n, err
	}
	if len(g.pending) == 0 {
		if g.failure = g.admit(); g.failure != nil {
			return 0, g.failure
		}
	}
	n = copy(p, g.pending)
	g.pending = g.pending[n:]
	return n, nil
}

func (g *gate) Write(p []byte) (int, error) {
	n, err := g.Conn.Write(p)
	if err != nil && g.failure == nil {
		g.failure = err
	}
	return n, err
}

func (g *gate) admit() error {
	payload, err := g.readPacket()
	switch {
	case err != nil:
		return err
	case bytes.HasPrefix(payload, []byte("\xfe"+mysql.AUTH_CLEAR_PASSWORD)):
		return errors.New("the server asks for the password in the clear; turn TLS on with database.ssl.mode")
	case !bytes.Contains(payload, []byte("-----BEGIN")) || payload[0] == 0xff:
	case g.config.ServerKey != nil:
		g.pending = append(appendHeader(nil, 1+len(g.config.ServerKey), g.pending[3]), 1)
		g.pending = append(g.pending, g.config.ServerKey...)
	case !g.config.AllowKeyRetrieval:
		return fmt.Errorf("this login needs TLS or the server's public key; check %s, and set database.ssl.mode, %s or %s=true",
			password.Name(), serverKeyFile.Name(), allowKeyRetrieval.Name())
	}
	return nil
}
