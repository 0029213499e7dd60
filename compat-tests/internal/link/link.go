// Package link is a TCP proxy on loopback that fails on demand, in the ways that
// a network does: it cuts connections, drops their packets without a word, stalls
// them in mid-message, or delays them.
package link

import (
	"fmt"
	"math"
	"net"
	"sync"
	"time"
)

const (
	chunkSize = 32 << 10
	// chunksInTransit bounds what one direction holds, so that a stall reaches the sender.
	chunksInTransit = 16
	unlimited       = math.MaxInt64
)

// A Link forwards connections to a port of 127.0.0.1. Any goroutine may call its methods.
type Link struct {
	listener net.Listener
	target   string
	running  sync.WaitGroup

	mu        sync.Mutex
	changed   *sync.Cond
	pairs     map[*pair]bool
	allowance int64 // that a new pair starts with
	delay     time.Duration
	severed   bool
	closed    bool
}

// A pair is a client's connection and the one made for it to the server. The
// link's lock guards all but the connections.
type pair struct {
	client, server net.Conn
	allowance      int64 // bytes that the server may still send
	silent, cut    bool
}

// Open starts a link to a server's port. The caller must call [Link.Close].
func Open(serverPort int) (*Link, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("open a link: %w", err)
	}
	l := &Link{listener: listener, target: fmt.Sprint("127.0.0.1:", serverPort), pairs: map[*pair]bool{}, allowance: unlimited}
	l.changed = sync.NewCond(&l.mu)
	l.running.Go(l.accept)
	return l, nil
}

// Port is where clients connect in place of the server's.
func (l *Link) Port() int { return l.listener.Addr().(*net.TCPAddr).Port }

// Cut closes the open connections at both ends. New ones work.
func (l *Link) Cut() { l.change(func() {}, l.cut) }

// Silence makes the open connections half-open: until they are cut nothing passes
// either way, not even the news that one end has closed. New ones work.
func (l *Link) Silence() { l.change(func() {}, func(p *pair) { p.silent = true }) }

// Sever is a partition: nothing passes on any connection, open or new, until [Link.Mend].
func (l *Link) Sever() { l.change(func() { l.severed = true }, func(p *pair) { p.silent = true }) }

// Mend ends a partition, and cuts the connections that it has caught.
func (l *Link) Mend() { l.change(func() { l.severed = false }, l.cut) }

// StallAfter lets the server send n more bytes on each connection, open or new,
// and keeps the rest back until [Link.Resume]. What clients send still passes.
func (l *Link) StallAfter(n int64) {
	l.change(func() { l.allowance = n }, func(p *pair) { p.allowance = n })
}

// Resume ends a stall, with no byte lost.
func (l *Link) Resume() { l.StallAfter(unlimited) }

// Delay makes what is sent from now on take d longer, in each direction.
func (l *Link) Delay(d time.Duration) { l.change(func() { l.delay = d }, func(*pair) {}) }

// Close cuts the connections and returns once nothing of the link is running.
func (l *Link) Close() {
	_ = l.listener.Close() // fails only if it is closed already
	l.change(func() { l.closed = true }, l.cut)
	l.running.Wait()
}

func (l *Link) change(once func(), each func(*pair)) {
	l.mu.Lock()
	defer l.mu.Unlock()
	once()
	for p := range l.pairs {
		each(p)
	}
	l.changed.Broadcast()
}

func (l *Link) cut(p *pair) {
	p.cut = true
	_, _ = p.client.Close(), p.server.Close() // the peers are meant to lose what is unsent
	delete(l.pairs, p)
}

func (l *Link) accept() {
	for {
		client, err := l.listener.Accept()
		if err != nil {
			return
		}
		l.running.Go(func() { l.serve(client) })
	}
}

func (l *Link) serve(client net.Conn) {
	server, err := net.Dial("tcp", l.target)
	if err != nil {
		_ = client.Close() // which is how the client hears of it
		return
	}
	p := &pair{client: client, server: server}
	l.mu.Lock()
	if p.allowance, p.silent, l.pairs[p] = l.allowance, l.severed, true; l.closed {
		l.cut(p)
	}
	l.mu.Unlock()
	l.running.Go(func() { l.forward(p, client, server) })
	l.forward(p, server, client)
}

type chunk struct {
	data []byte
	due  time.Time
}

// forward carries one direction, and ends the pair when that has ended.
func (l *Link) forward(p *pair, from, to net.Conn) {
	transit := make(chan chunk, chunksInTransit)
	l.running.Go(func() { l.receive(from, transit) })
	for c := range transit {
		time.Sleep(time.Until(c.due))
		if !l.deliver(p, to, c.data) {
			break
		}
	}
	l.mu.Lock()
	for p.silent && !p.cut {
		l.changed.Wait()
	}
	l.cut(p)
	l.changed.Broadcast()
	l.mu.Unlock()
	for range transit { //nolint:revive // frees receive, whose next read fails
	}
}

func (l *Link) receive(from net.Conn, transit chan<- chunk) {
	defer close(transit)
	buf := make([]byte, chunkSize)
	for {
		n, err := from.Read(buf)
		if n > 0 {
			l.mu.Lock()
			due := time.Now().Add(l.delay)
			l.mu.Unlock()
			transit <- chunk{append([]byte(nil), buf[:n]...), due}
		}
		if err != nil {
			return
		}
	}
}

func (l *Link) deliver(p *pair, to net.Conn, data []byte) (ok bool) {
	for len(data) > 0 {
		n := l.admit(p, to, len(data))
		if n == 0 {
			return false
		}
		if _, err := to.Write(data[:n]); err != nil {
			return false
		}
		data = data[n:]
	}
	return true
}

// admit waits until some of n bytes may pass, and returns how many: none if the
// pair is cut.
func (l *Link) admit(p *pair, to net.Conn, n int) int {
	l.mu.Lock()
	defer l.mu.Unlock()
	metered := to == p.client
	for !p.cut && (p.silent || metered && p.allowance <= 0) {
		l.changed.Wait()
	}
	if p.cut {
		return 0
	}
	if metered {
		n = int(min(int64(n), p.allowance))
		p.allowance -= int64(n)
	}
	return n
}
