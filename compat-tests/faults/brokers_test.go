package faults

import (
	"context"
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/spoorcdc/spoor/compat-tests/internal/link"
	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
	"github.com/spoorcdc/spoor/compat-tests/internal/wire"
)

const (
	brokers  = 3
	noBroker = -1
)

// A cluster is the brokers, with a route to them for each worker of each lane.
type cluster struct {
	*testbed.Kafka
	admin  *kadm.Client
	routes [][]*route
	// victim is held from finding the cluster whole until a broker is dead, so that
	// two lanes never take down two.
	victim sync.Mutex
}

// A route is one worker's way to the brokers: a link and a tap in front of each.
type route struct {
	links    []*link.Link
	observer atomic.Pointer[observer] // that of the present round
}

func (r *route) bootstrapServers() string {
	var addresses []string
	for _, l := range r.links {
		addresses = append(addresses, fmt.Sprint("127.0.0.1:", l.Port()))
	}
	return strings.Join(addresses, ",")
}

func startCluster(t *testing.T, lanes []lane) *cluster {
	c, protocol := &cluster{routes: make([][]*route, len(lanes))}, wire.Kafka()
	var detours []testbed.Detour
	for i, l := range lanes {
		for worker := range l.workers() {
			r := &route{}
			c.routes[i] = append(c.routes[i], r)
			detours = append(detours, func(port int) int {
				broker := len(r.links)
				r.links = append(r.links, intercept(t, port, protocol, func(m *wire.Message) <-chan wire.Fate {
					return r.observer.Load().see(sighting{m, worker, broker})
				}))
				return r.links[broker].Port()
			})
		}
	}
	c.Kafka = testbed.StartKafka(t, testbed.KafkaOptions{Brokers: brokers, Detours: detours, Settings: map[string]string{
		"group.min.session.timeout.ms": millis(sessionTimeout),
		"broker.session.timeout.ms":    millis(silenceLimit),
		"replica.fetch.backoff.ms":     "100",
		"num.network.threads":          "1",
		"num.io.threads":               "4",
	}})
	c.admin = c.Admin(t)
	return c
}

// intercept puts a tap in front of a port, and a link in front of that. So the tap
// sees only what the link lets through.
func intercept(t *testing.T, port int, protocol wire.Protocol, watch wire.Watcher) *link.Link {
	tap, err := wire.Open(port, protocol, watch)
	testbed.Must(t, err)
	l, err := link.Open(tap.Port())
	t.Cleanup(tap.Close)
	testbed.Must(t, err)
	t.Cleanup(l.Close)
	return l
}

// reserve waits until every replica is in sync, and keeps the other lane from
// killing a broker until release is called.
func (c *cluster) reserve(t *testing.T) (release func()) {
	c.victim.Lock()
	release = sync.OnceFunc(c.victim.Unlock)
	t.Cleanup(release)
	for _, broker := range c.Brokers {
		broker.AwaitReady(t)
	}
	eventually(t, func(ctx context.Context) error {
		topics, err := c.admin.ListTopicsWithInternal(ctx)
		topics.EachPartition(func(p kadm.PartitionDetail) {
			if len(p.ISR) < len(p.Replicas) {
				err = fmt.Errorf("partition %d of %s has only %v in sync", p.Partition, p.Topic, p.ISR)
			}
		})
		return err
	})
	return release
}

// bounce kills a broker, and leaves it to come back in its own time.
func (c *cluster) bounce(t *testing.T, broker int) {
	c.Brokers[broker].Kill(t)
	c.Brokers[broker].Launch(t)
}

// eventually repeats a request that a dead server may leave hanging.
func eventually(t *testing.T, request func(context.Context) error) {
	t.Helper()
	testbed.Eventually(t, func() error {
		ctx, cancel := context.WithTimeout(context.Background(), 10*time.Second)
		defer cancel()
		return request(ctx)
	})
}
