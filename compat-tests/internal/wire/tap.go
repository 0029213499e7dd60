// Package wire is a proxy on loopback that reads a protocol message by message,
// so that a test can watch a client from outside and stop it at a chosen step.
// It understands only what that takes, and no TLS.
package wire

import (
	"bufio"
	"context"
	"fmt"
	"net"
	"sync"
	"sync/atomic"
	"time"
)

// A Kind is what a message is for. A reply has the kind of its request.
type Kind int

// The kinds.
const (
	Other Kind = iota

	Produce // writes records
	Commit  // ends a Kafka transaction, and not by aborting it
	Fence   // takes a transactional id from whoever had it
	Sync    // completes the joining of a group

	BeginSnapshot // opens the transaction that reads the tables
	StartStream   // asks for the database's log
	Confirm       // lets the database discard its log
)

// A Message is one frame of a conversation. Nobody may change it.
type Message struct {
	Kind       Kind
	FromClient bool
	Bytes      []byte

	// Request is what a broker's reply answers.
	Request *Message
	// Granted is set on a reply to a Commit, a Fence or a Sync that has no error.
	Granted bool
	// Topics are those of a Produce. In its reply, they are those that took records.
	Topics []string
	// TransactionalID is that of a Commit or a Fence, and of its reply.
	TransactionalID string
	// Position is that of a Confirm.
	Position uint64

	passed  atomic.Pointer[time.Time]
	hungUp  *atomic.Bool
	apiKey  int16
	version int16
}

// PassedAfter reports whether the tap sent the message on, and later than t.
func (m *Message) PassedAfter(t time.Time) bool {
	passed := m.passed.Load()
	return passed != nil && passed.After(t)
}

// Abandoned reports whether either end has closed the message's connection.
func (m *Message) Abandoned() bool { return m.hungUp.Load() }

// A Conversation reads the messages of one connection. Each method is called by
// a goroutine of its own.
type Conversation interface {
	ReadClient(*bufio.Reader) (*Message, error)
	ReadServer(*bufio.Reader) (*Message, error)
}

// A Protocol begins a conversation.
type Protocol func() Conversation

// A Fate is what becomes of a message that was held.
type Fate int

// The fates.
const (
	Pass Fate = iota
	// Drop closes the connection at both ends, since neither could go on without
	// the message.
	Drop
)

// A Watcher sees each message before it is sent on. It returns nil to let it
// pass, or a channel to hold it, and all that follows it in its direction, until
// its fate is sent. It is called from many goroutines.
type Watcher func(*Message) <-chan Fate

// readAhead is how many messages may wait behind a held one. Reading on is how
// the tap learns that their sender has given up.
const readAhead = 64

// A Tap forwards connections to a port of 127.0.0.1.
type Tap struct {
	listener net.Listener
	target   string
	protocol Protocol
	watch    Watcher
	cancel   context.CancelFunc
	running  sync.WaitGroup
}

// Open starts a tap in front of a server's port. The caller must call [Tap.Close].
func Open(serverPort int, protocol Protocol, watch Watcher) (*Tap, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("open a tap: %w", err)
	}
	ctx, cancel := context.WithCancel(context.Background())
	t := &Tap{listener: listener, target: fmt.Sprint("127.0.0.1:", serverPort), protocol: protocol, watch: watch, cancel: cancel}
	t.running.Go(func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			t.running.Go(func() { t.serve(ctx, client) })
		}
	})
	return t, nil
}

// Port is where clients connect in place of the server's.
func (t *Tap) Port() int { return t.listener.Addr().(*net.TCPAddr).Port }

// Close drops all connections and returns once nothing of the tap is running.
func (t *Tap) Close() {
	_ = t.listener.Close() // fails only if it is closed already
	t.cancel()
	t.running.Wait()
}

func (t *Tap) serve(ctx context.Context, client net.Conn) {
	defer client.Close()
	server, err := net.Dial("tcp", t.target)
	if err != nil {
		return
	}
	defer server.Close()
	ctx, end := context.WithCancel(ctx)
	defer end()
	conversation, hungUp := t.protocol(), new(atomic.Bool)
	carry := func(from, to net.Conn, read func(*bufio.Reader) (*Message, error)) {
		queue := make(chan *Message, readAhead)
		t.running.Go(func() { receive(ctx, from, read, hungUp, queue) })
		t.running.Go(func() { defer end(); t.forward(ctx, queue, to) })
	}
	carry(client, server, conversation.ReadClient)
	carry(server, client, conversation.ReadServer)
	<-ctx.Done()
}

func receive(ctx context.Context, from net.Conn, read func(*bufio.Reader) (*Message, error), hungUp *atomic.Bool, queue chan<- *Message) {
	defer close(queue)
	defer hungUp.Store(true)
	for r := bufio.NewReader(from); ; {
		m, err := read(r)
		if err != nil {
			return
		}
		m.hungUp = hungUp
		select {
		case queue <- m:
		case <-ctx.Done():
			return
		}
	}
}

func (t *Tap) forward(ctx context.Context, queue <-chan *Message, to net.Conn) {
	w := bufio.NewWriter(to)
	for m := range queue {
		if held := t.watch(m); held != nil && (w.Flush() != nil || await(ctx, held) == Drop) {
			return
		}
		now := time.Now()
		m.passed.Store(&now)
		if _, err := w.Write(m.Bytes); err != nil || len(queue) == 0 && w.Flush() != nil {
			return
		}
	}
}

func await(ctx context.Context, held <-chan Fate) Fate {
	select {
	case fate := <-held:
		return fate
	case <-ctx.Done():
		return Drop
	}
}
