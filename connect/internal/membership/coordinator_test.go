package membership

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/spoorcdc/spoor/connect/internal/balance"
	"github.com/spoorcdc/spoor/connect/internal/topiclog"
)

// An idleWorker has no work, and is told of its assignments.
type idleWorker func(*Assignment)

func (idleWorker) Report() balance.Report        { return balance.Report{} }
func (idleWorker) Stale() bool                   { return false }
func (idleWorker) Work() balance.Work            { return balance.Work{} }
func (idleWorker) LastOwner(balance.Unit) string { return "" }
func (w idleWorker) Assigned(a *Assignment)      { w(a) }
func (idleWorker) Lost(time.Time)                {}

// abandonCoordinator has the coordinator of key accept connections and hang up,
// as a proxy in front of a dead broker does. Once work has met it, another broker
// takes its place, and work must come to an end there.
func abandonCoordinator(t *testing.T, key string, work func(context.Context, []kgo.Opt) error) {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(2))
	if err != nil {
		t.Fatal(err)
	}
	defer cluster.Close()
	dead, met := cluster.CoordinatorFor(key), make(chan struct{})
	meet, found := sync.OnceFunc(func() { close(met) }), false
	cluster.Control(func(req kmsg.Request) (kmsg.Response, error, bool) {
		cluster.KeepControl()
		if cluster.CurrentNode() != dead {
			found = found || req.Key() == kmsg.FindCoordinator.Int16()
			return nil, nil, false
		}
		if found {
			meet()
		}
		return nil, errors.New("the broker is dead"), true
	})
	ctx, cancel := context.WithTimeout(t.Context(), 30*time.Second)
	defer cancel()
	ended := make(chan error, 1)
	go func() { ended <- work(ctx, []kgo.Opt{kgo.SeedBrokers(cluster.ListenAddrs()[1-dead])}) }()
	select {
	case <-met:
	case err := <-ended:
		t.Fatalf("it ended without the coordinator: %v", err)
	}
	for cluster.CoordinatorFor(key) == dead {
		cluster.RehashCoordinators()
	}
	if err := <-ended; err != nil {
		t.Error(err)
	}
}

func TestJoinsThroughTheSuccessorOfACoordinatorThatHangsUp(t *testing.T) {
	abandonCoordinator(t, "g", func(ctx context.Context, opts []kgo.Opt) error {
		client, err := kgo.NewClient(opts...)
		if err != nil {
			return err
		}
		defer client.Close()
		ctx, leave := context.WithCancel(ctx)
		defer leave()
		outcome := errors.New("the member never joined")
		err = Run(ctx, Config{
			Client: client, Group: "g", Log: slog.New(slog.DiscardHandler),
			SessionTimeout: time.Minute, RebalanceTimeout: time.Minute, HeartbeatInterval: time.Second,
			Worker: idleWorker(func(a *Assignment) {
				defer leave()
				if outcome = nil; !a.Holds(ctx) {
					outcome = errors.New("the new assignment does not hold")
				}
			}),
		})
		return errors.Join(err, outcome)
	})
}

func TestFencesThroughTheSuccessorOfACoordinatorThatHangsUp(t *testing.T) {
	abandonCoordinator(t, "id", func(ctx context.Context, opts []kgo.Opt) error { return topiclog.Fence(ctx, opts, "id") })
}
