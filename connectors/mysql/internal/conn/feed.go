package conn

import (
	"context"
	"errors"
	"fmt"
	"net"
	"time"

	"github.com/spoorcdc/spoor/connectors/internal/intake"
)

// DialReplica opens a session for [Conn.Follow].
func (c *Config) DialReplica(ctx context.Context) (*Conn, error) {
	conn, err := c.open(ctx)
	if err != nil {
		return nil, err
	}
	if c.AbortOnClose {
		err = conn.socket.Conn.(*net.TCPConn).SetLinger(0)
	}
	if err == nil && c.NetWriteTimeout > 0 {
		err = conn.Exec(ctx, fmt.Sprint("SET net_write_timeout = ", c.NetWriteTimeout))
	}
	if err == nil && c.NetReadTimeout > 0 {
		err = conn.Exec(ctx, fmt.Sprint("SET net_read_timeout = ", c.NetReadTimeout))
	}
	if err != nil {
		conn.Close()
		return nil, fmt.Errorf("set up the session: %w", err)
	}
	return conn, nil
}

// A Feed is the endless answer to a dump command.
type Feed struct {
	conn      *Conn
	continued bool
	silence   time.Duration
}

// Follow sends a dump command. The connection then serves only the feed.
func (c *Conn) Follow(command []byte) (*Feed, error) {
	c.broken = errors.New("the connection is reading the binlog")
	c.socket.Start()
	c.packets.from = c.wire
	if err := c.send(command); err != nil {
		return nil, err
	}
	return &Feed{conn: c}, nil
}

// Next lends the next piece of an event, and says whether more of it follows.
// It never waits: the error is [intake.ErrDrained] once all that has arrived is
// read.
func (f *Feed) Next() (piece []byte, more bool, err error) {
	packet, err := f.conn.packets.next()
	if err != nil {
		if !errors.Is(err, intake.ErrDrained) {
			err = fmt.Errorf("%w: %w", errLost, err)
		}
		return nil, false, err
	}
	first := !f.continued
	f.continued = len(packet) == FullPacket
	switch {
	case !first:
		return packet, f.continued, nil
	case len(packet) == 0:
	case packet[0] == 0:
		return packet[1:], f.continued, nil
	case packet[0] == 0xff:
		return nil, false, parseError(packet)
	case isEOF(packet):
		return nil, false, fmt.Errorf("%w: the server ended the binlog stream, as it does when it shuts down", errLost)
	}
	return nil, false, errProtocol
}

// Pause lets packets gather.
func (f *Feed) Pause(d time.Duration) { f.conn.socket.Pause(d) }

// Wait waits at most limit for more to arrive, and returns how many bytes did.
// Only time spent here counts against [Config.Patience], so a reader that Kafka
// holds up does not blame the server.
func (f *Feed) Wait(limit time.Duration) (int, error) {
	n, err := f.conn.socket.Fill(time.Now().Add(limit))
	if err != nil {
		return n, fmt.Errorf("%w: %w", errLost, err)
	}
	if f.silence += limit; n > 0 {
		f.silence = 0
	}
	if patience := f.conn.config.Patience; patience > 0 && f.silence >= patience {
		return 0, fmt.Errorf("%w: it sent no event or heartbeat for %v (%s)", errLost, patience, keepAliveAfter.Name())
	}
	return n, nil
}
