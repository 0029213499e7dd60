package kafka

import (
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

const (
	// gateBytes is below the default message.max.bytes of every Kafka release.
	gateBytes = 1_000_000
	// gatedLinger is short because franz-go cannot see that the gate holds
	// records back, and would wait for them in vain.
	gatedLinger = 5 * time.Millisecond
)

// A batchGate keeps batches small where single records may be large.
//
// franz-go has one limit for both. With max.request.size raised for the sake of
// one table, it would pack any table's backlog into batches that their topic
// refuses, while Java's small batches pass. So the gate holds Produce back until
// the topic's unacknowledged records, which bound any batch, fit in gateBytes.
// A larger record goes alone.
type batchGate struct {
	mu      sync.Mutex
	pending map[string]int // bytes by topic
	freed   chan struct{}  // closed when pending next shrinks; nil if nobody waits
}

var (
	_ kgo.HookProduceRecordBuffered   = (*batchGate)(nil)
	_ kgo.HookProduceRecordUnbuffered = (*batchGate)(nil)
)

func newBatchGate() *batchGate { return &batchGate{pending: map[string]int{}} }

// OnProduceRecordBuffered runs inside Produce. A client that is closed fails
// its records, which ends the wait too.
func (g *batchGate) OnProduceRecordBuffered(r *kgo.Record) {
	size := sizeAtMost(r)
	g.mu.Lock()
	defer g.mu.Unlock()
	for g.pending[r.Topic] > 0 && g.pending[r.Topic]+size > gateBytes && r.Context.Err() == nil {
		if g.freed == nil {
			g.freed = make(chan struct{})
		}
		freed := g.freed
		g.mu.Unlock()
		select {
		case <-freed:
		case <-r.Context.Done():
		}
		g.mu.Lock()
	}
	g.pending[r.Topic] += size
}

// OnProduceRecordUnbuffered runs once for each record, however it ends.
func (g *batchGate) OnProduceRecordUnbuffered(r *kgo.Record, _ error) {
	size := sizeAtMost(r)
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.pending[r.Topic] -= size; g.pending[r.Topic] == 0 {
		delete(g.pending, r.Topic)
	}
	if g.freed != nil {
		close(g.freed)
		g.freed = nil
	}
}

func sizeAtMost(r *kgo.Record) int {
	const recordFraming, headerFraming = 36, 10
	size := recordFraming + len(r.Key) + len(r.Value)
	for _, h := range r.Headers {
		size += headerFraming + len(h.Key) + len(h.Value)
	}
	return size
}
