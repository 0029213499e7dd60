package delivery

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
	"github.com/spoorcdc/spoor/compat-tests/internal/wire"
)

// A strictBroker allows short transactions only, and nothing that no ACL grants.
// It can also be reached through a tap.
type strictBroker struct {
	*testbed.Kafka
	tap      *wire.Tap
	watchers sync.Map // by transactional id
}

func startStrictBroker(t *testing.T) *strictBroker {
	b := new(strictBroker)
	b.Kafka = testbed.StartKafka(t, testbed.KafkaOptions{
		Settings: settings{
			"transaction.max.timeout.ms":                                  "400000",
			"transaction.abort.timed.out.transaction.cleanup.interval.ms": "500",
			"authorizer.class.name":                                       "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
			"allow.everyone.if.no.acl.found":                              "true",
		},
		Detours: []testbed.Detour{func(port int) int {
			var err error
			if b.tap, err = wire.Open(port, wire.Kafka(), b.watch); err != nil {
				t.Fatal(err)
			}
			t.Cleanup(b.tap.Close)
			return b.tap.Port()
		}},
	})
	// Once a resource has any ACL, all others are denied. The cluster itself stays
	// open, since the broker is as anonymous to its controller as the clients are.
	b.grant(t, kadm.NewACLs().Allow("User:nobody").Topics("*").Groups("*").TransactionalIDs("*").ResourcePatternType(kadm.ACLPatternLiteral).Operations(kadm.OpDescribe))
	return b
}

func (b *strictBroker) watch(m *wire.Message) <-chan wire.Fate {
	if watcher, ok := b.watchers.Load(m.TransactionalID); ok {
		return watcher.(wire.Watcher)(m)
	}
	return nil
}

func anonymous(pattern kadm.ACLPattern, operations ...kadm.ACLOperation) *kadm.ACLBuilder {
	return kadm.NewACLs().Allow("User:ANONYMOUS").ResourcePatternType(pattern).Operations(operations...)
}

// grant returns once the broker enforces the ACLs.
func (b *strictBroker) grant(t *testing.T, acls *kadm.ACLBuilder) {
	t.Helper()
	admin := b.Admin(t)
	created, err := admin.CreateACLs(t.Context(), acls.AllowHosts("*"))
	if err != nil {
		t.Fatal(err)
	}
	b.awaitACLs(t, acls, len(created))
}

func (b *strictBroker) revoke(t *testing.T, acls *kadm.ACLBuilder) {
	t.Helper()
	if _, err := b.Admin(t).DeleteACLs(t.Context(), acls.AllowHosts("*")); err != nil {
		t.Fatal(err)
	}
	b.awaitACLs(t, acls, 0)
}

func (b *strictBroker) awaitACLs(t *testing.T, acls *kadm.ACLBuilder, want int) {
	t.Helper()
	admin := b.Admin(t)
	testbed.Eventually(t, func() error {
		results, err := admin.DescribeACLs(t.Context(), acls)
		got := 0
		for _, result := range results {
			got += len(result.Described)
		}
		if err == nil && got != want {
			err = fmt.Errorf("the broker has %d of the ACLs, want %d", got, want)
		}
		return err
	})
}

// newRig grants what a Connect cluster needs, and nothing for the trail.
func (b *strictBroker) newRig(t *testing.T, mode string) *rig {
	t.Parallel()
	r := newRigOn(t, b.Kafka, mode)
	r.properties["bootstrap.servers"] = fmt.Sprint("127.0.0.1:", b.tap.Port())
	b.grant(t, anonymous(kadm.ACLPatternPrefixed, kadm.OpCreate, kadm.OpRead, kadm.OpWrite).Topics(r.group()+"-", r.db.Name+"."))
	b.grant(t, anonymous(kadm.ACLPatternLiteral, kadm.OpRead).Groups(r.group()))
	b.grant(t, anonymous(kadm.ACLPatternLiteral, kadm.OpWrite).TransactionalIDs("connect-cluster-"+r.group(), r.taskID()))
	return r
}

// trailACLs include Read on the trail itself, which only its consumers need.
func (r *rig) trailACLs() *kadm.ACLBuilder {
	return anonymous(kadm.ACLPatternLiteral, kadm.OpCreate, kadm.OpRead, kadm.OpWrite).Topics(r.trailTopic(), r.stateTopic())
}

// runExactlyOnce runs tests side by side, each with a trail, and waits for them.
func (b *strictBroker) runExactlyOnce(t *testing.T, name string, tests map[string]func(*rig)) {
	t.Run(name, func(t *testing.T) {
		for name, test := range tests {
			t.Run(name, func(t *testing.T) {
				r := b.newRig(t, exactlyOnce)
				b.grant(t, r.trailACLs())
				test(r)
			})
		}
	})
}

func TestOnAStrictBroker(t *testing.T) {
	t.Parallel()
	b := startStrictBroker(t)
	t.Run("ACLs", func(t *testing.T) {
		t.Run("that never allowed the trail", func(t *testing.T) { b.trailNeverAllowed(b.newRig(t, exactlyOnce)) })
		t.Run("that no longer allow the trail", func(t *testing.T) { b.trailNoLongerAllowed(b.newRig(t, atLeastOnce)) })
	})
	b.runExactlyOnce(t, "transaction.version 2", map[string]func(*rig){
		"K2 lost commits":       b.loseCommits,
		"K3 the broker's limit": timeoutAboveTheLimit,
		"K3 timed out":          b.timeOut,
	})
}

func (b *strictBroker) trailNeverAllowed(r *rig) {
	r.submit(settings{"trail.mode": "required"})
	r.awaitFailure("on topics " + r.trailTopic() + " and " + r.stateTopic() + ", allow")

	r.reconfigure(settings{"trail.mode": "auto"})
	r.expectEachRowOnce()
	r.worker.AwaitLog(r, "Streaming without a trail")
	r.expectNoTrail()

	r.stop()
	b.grant(r.T, r.trailACLs())
	r.resume()
	r.insert(1)
	r.expectEachRowOnce()
	r.expectTrail("[2]")
}

func (b *strictBroker) trailNoLongerAllowed(r *rig) {
	b.grant(r.T, r.trailACLs())
	r.start(nil)
	r.stop()
	b.revoke(r.T, r.trailACLs())
	r.resume()
	r.awaitFailure("has had a trail", "trail.mode=off")

	r.stop()
	b.grant(r.T, r.trailACLs())
	r.resume()
	r.expectAllOnce()
}

// loseCommits loses first the replies to a commit, which has then happened, and
// next the requests, so that it has not. Each goes on until the task has given
// the commit up, and shows that by asking for a new producer id.
func (b *strictBroker) loseCommits(r *rig) {
	r.start(settings{"producer.override.retry.backoff.ms": "10", "producer.override.retry.backoff.max.ms": "10"})
	for _, requests := range []bool{false, true} {
		var lost, gaveUp atomic.Bool
		b.watchers.Store(r.taskID(), wire.Watcher(func(m *wire.Message) <-chan wire.Fate {
			if m.Kind == wire.Fence && lost.Load() {
				gaveUp.Store(true)
			}
			if m.Kind != wire.Commit || m.FromClient != requests || gaveUp.Load() {
				return nil
			}
			lost.Store(true)
			fate := make(chan wire.Fate, 1)
			fate <- wire.Drop
			return fate
		}))
		r.insert(5)
		testbed.Eventually(r, func() error {
			if !gaveUp.Load() {
				return fmt.Errorf("the task has not started over; a commit was lost: %t", lost.Load())
			}
			return nil
		})
		r.expectAllOnce()
	}
}

func timeoutAboveTheLimit(r *rig) {
	const setting = "producer.override.transaction.timeout.ms"
	r.start(nil)
	r.worker.AwaitLog(r, `which is lowered" connector=shop task=0 to=5m0s`)
	for _, tooLong := range []string{"400001", "600000"} {
		r.reconfigure(settings{setting: tooLong})
		r.awaitFailure("transaction.timeout.ms is "+tooLong, "transaction.max.timeout.ms")
	}
	r.reconfigure(settings{setting: "400000"})
	r.expectAllOnce()
}

// timeOut holds a commit back until the broker has aborted its transaction.
func (b *strictBroker) timeOut(r *rig) {
	r.start(settings{"producer.override.transaction.timeout.ms": "3000"})
	var held atomic.Bool
	fate := make(chan wire.Fate)
	before, _ := r.ends()
	b.watchers.Store(r.taskID(), wire.Watcher(func(m *wire.Message) <-chan wire.Fate {
		if m.Kind != wire.Commit || !m.FromClient {
			return nil
		}
		held.Store(true)
		return fate
	}))
	r.insert(5)
	testbed.Eventually(r, func() error {
		if _, stable := r.ends(); !held.Load() || stable == before {
			return fmt.Errorf("the transaction has not timed out; its commit is held: %t", held.Load())
		}
		return nil
	})
	if got := runs(r.published()); got != "[1-2]" {
		r.Errorf("the topic has the rows %s", got)
	}
	close(fate) // which lets all pass
	r.expectAllOnce()
}
