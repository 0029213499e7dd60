package wire

import (
	"bytes"
	"context"
	"fmt"
	"net"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

type held struct {
	*Message
	fate chan Fate
}

// tapBroker returns a transactional producer, and its messages that are of some kind.
func tapBroker(t *testing.T) (*kgo.Client, <-chan held) {
	broker, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(1, "notes"))
	must(t, err)
	t.Cleanup(broker.Close)
	address, err := net.ResolveTCPAddr("tcp", broker.ListenAddrs()[0])
	must(t, err)
	messages := make(chan held, 100)
	tap, err := Open(address.Port, Kafka(), func(m *Message) <-chan Fate {
		if m.Kind == Other {
			return nil
		}
		h := held{m, make(chan Fate, 1)}
		messages <- h
		return h.fate
	})
	must(t, err)
	t.Cleanup(tap.Close)
	client, err := kgo.NewClient(kgo.SeedBrokers(address.String()), kgo.TransactionalID("writer"), kgo.ProducerBatchCompression(kgo.NoCompression()),
		kgo.Dialer(func(ctx context.Context, network, _ string) (net.Conn, error) {
			return new(net.Dialer).DialContext(ctx, network, fmt.Sprint("127.0.0.1:", tap.Port()))
		}))
	must(t, err)
	t.Cleanup(client.Close)
	return client, messages
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func next(t *testing.T, messages <-chan held, kind Kind) held {
	t.Helper()
	select {
	case h := <-messages:
		if h.Kind != kind {
			t.Fatalf("a message of kind %d came, want %d", h.Kind, kind)
		}
		return h
	case <-time.After(time.Minute):
		t.Fatalf("no message of kind %d came", kind)
		return held{}
	}
}

func TestFollowsATransactionAndLosesItsReply(t *testing.T) {
	client, messages := tapBroker(t)
	ended := make(chan error, 1)
	go func() {
		err := client.BeginTransaction()
		if err == nil {
			err = client.ProduceSync(t.Context(), &kgo.Record{Topic: "notes", Value: []byte("a note")}).FirstErr()
		}
		if err == nil {
			err = client.EndTransaction(t.Context(), kgo.TryCommit)
		}
		ended <- err
	}()
	exchange := func(kind Kind, fate Fate) *Message {
		t.Helper()
		request, caught := next(t, messages, kind), time.Now()
		request.fate <- Pass
		reply := next(t, messages, kind)
		if !request.FromClient || reply.Request != request.Message || !request.PassedAfter(caught) || reply.PassedAfter(caught) {
			t.Errorf("kind %d: the reply is not that of a request which was held", kind)
		}
		reply.fate <- fate
		return reply.Message
	}

	if reply := exchange(Fence, Pass); !reply.Granted || reply.TransactionalID != "writer" {
		t.Errorf("the fence is %+v", reply)
	}
	if reply := exchange(Produce, Pass); !slices.Equal(reply.Topics, []string{"notes"}) || !bytes.Contains(reply.Request.Bytes, []byte("a note")) {
		t.Errorf("the produce is %+v", reply)
	}
	exchange(Commit, Drop)
	if reply := exchange(Commit, Pass); !reply.Granted {
		t.Errorf("the second commit is %+v", reply)
	}
	must(t, <-ended)
}

func TestTellsARefusalAndAClientThatHasGone(t *testing.T) {
	client, messages := tapBroker(t)
	go func() {
		request := kmsg.NewPtrSyncGroupRequest()
		request.Group = "nobody's"
		_, _ = request.RequestWith(t.Context(), client) // the test hangs up on it
	}()
	next(t, messages, Sync).fate <- Pass
	reply := next(t, messages, Sync)
	if reply.Granted || reply.Abandoned() {
		t.Errorf("granted %t, abandoned %t; want neither", reply.Granted, reply.Abandoned())
	}
	client.Close()
	for deadline := time.Now().Add(time.Minute); !reply.Abandoned(); time.Sleep(time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal("the tap has not noticed that the client has gone")
		}
	}
}
