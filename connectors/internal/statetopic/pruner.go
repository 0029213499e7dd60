package statetopic

import (
	"math"
	"sync/atomic"
	"time"

	"github.com/spoorcdc/spoor/connect"
)

// A Pruner removes the entries that later ones have superseded, while a task runs.
//
// A stamp is a time in microseconds since the epoch, and each is above the last. An offset
// has the stamp of the latest entry that counts for it.
type Pruner struct {
	waiting []superseded
	stored  atomic.Int64 // the stamp of the stored offset
}

type superseded struct {
	key string
	by  int64
}

// Add notes a key that no offset needs from a stamp on. Keys are removed in this order.
func (p *Pruner) Add(key string, by int64) { p.waiting = append(p.waiting, superseded{key, by}) }

// Watch takes a batch that is about to be sent, and the stamp in its offset.
func (p *Pruner) Watch(b *connect.Batch, stamp int64) {
	if len(p.waiting) == 0 || p.stored.Load() >= stamp {
		return
	}
	also := b.Stored
	b.Stored = func() {
		if p.stored.Store(stamp); also != nil {
			also()
		}
	}
}

// TakeDue returns the keys that were superseded before the stored offset, and longer ago
// than the state's retention.
func (p *Pruner) TakeDue(state connect.State, now time.Time) []string {
	if len(p.waiting) == 0 || state.Retention() < 0 {
		return nil
	}
	return p.take(min(p.stored.Load(), now.Add(-state.Retention()).UnixMicro()))
}

// TakeAll is for a caller that starts afresh.
func (p *Pruner) TakeAll() []string { return p.take(math.MaxInt64) }

func (p *Pruner) take(through int64) (keys []string) {
	for len(p.waiting) > 0 && p.waiting[0].by <= through {
		keys, p.waiting = append(keys, p.waiting[0].key), p.waiting[1:]
	}
	return keys
}
