// Package tds is a stand-in for SQL Server, for tests: it speaks TDS 7.4 to
// go-mssqldb and to Microsoft's JDBC driver, and has package engine answer them.
// It follows Microsoft's documentation, and has not been held to a real server.
package tds

import (
	"context"
	"crypto/tls"
	"net"
	"sync"

	"github.com/spoorcdc/spoor/compat-tests/internal/tds/engine"
)

// A Server is one way in to an engine.
type Server struct {
	Engine *engine.Engine
	// Certificate is nil for a server that cannot encrypt.
	Certificate *tls.Certificate
	// Replica makes the server a readable secondary of the engine's databases.
	Replica bool
	// OnRequest is called before each statement or batch is run.
	OnRequest func(login, text string)
}

// Serve answers clients until ctx ends. Then it closes the listener and every
// connection, which rolls their transactions back.
func (s *Server) Serve(ctx context.Context, listener net.Listener) {
	var clients sync.WaitGroup
	defer clients.Wait()
	defer context.AfterFunc(ctx, func() { _ = listener.Close() })()
	for {
		socket, err := listener.Accept()
		if err != nil {
			return
		}
		clients.Go(func() {
			defer socket.Close()
			defer context.AfterFunc(ctx, func() { _ = socket.Close() })()
			c := &client{server: s, link: link{Conn: socket, packetSize: 4096}, prepared: map[int64]statement{}}
			c.serve(ctx)
		})
	}
}

type client struct {
	link
	server   *Server
	session  *engine.Session
	login    string
	prepared map[int64]statement
	handles  int64
}

func (c *client) serve(ctx context.Context) {
	if c.greet() != nil {
		return
	}
	defer c.session.Close()

	// A client may cancel a request or leave while it waits for a lock, so the next
	// message is read meanwhile.
	type request struct {
		message
		ctx context.Context
	}
	requests := make(chan request)
	go func() {
		defer close(requests)
		for cancel := func() {}; ; {
			m, err := c.read()
			cancel()
			if err != nil {
				return
			}
			running, stop := context.WithCancel(ctx)
			cancel = stop
			requests <- request{m, running}
		}
	}()
	for r := range requests {
		if c.write(replyPacket, c.answer(r.ctx, r.message)) != nil {
			_ = c.Close()
		}
	}
}
