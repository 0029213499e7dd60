package pipeline

import (
	"sync"

	"github.com/spoorcdc/spoor/connect/internal/contain"
	"github.com/spoorcdc/spoor/envelope"
)

const (
	// busyCores are those that a task fills without forerunners: one decodes, and
	// one encodes and produces.
	busyCores       = 2
	mostForerunners = 4
	// leastAhead is the fewest records that are worth another goroutine.
	leastAhead = 32
	// mostAhead bounds what is encoded of one batch before its turn. That is outside
	// flightBudget, so each batch in the queue may hold as much again.
	mostAhead = 2 * fullFlight
)

// forerunners encode batches on further cores while those wait in the queue. The
// delivery still takes them in turn, so the order stays.
//
// They do only what cannot depend on that order. A forerunner stops at the first record
// that fails, or whose shape the delivery has not planned, and leaves the rest to it: so
// schemas are registered and errors judged as if there were none. For the same reason a
// task with a transform or a processor, which may remember earlier records, has none.
// A nil *forerunners does nothing.
type forerunners struct {
	idle    chan *chain
	running sync.WaitGroup

	mu      sync.Mutex
	planned envelope.Plans[*encoding]
}

func newForerunners(opts Options, cores int) *forerunners {
	// A record that is cut to fit is encoded many times over, by the delivery.
	if cores <= busyCores || len(opts.Transforms) > 0 || opts.Processor != nil || oversizeMode.Get(opts.Config) == "truncate" {
		return nil
	}
	r := &forerunners{idle: make(chan *chain, min(cores-busyCores, mostForerunners))}
	for range r.count() {
		r.idle <- nil // it gets its chain when it is needed
	}
	return r
}

func (r *forerunners) count() int {
	if r == nil {
		return 0
	}
	return cap(r.idle)
}

// learn takes an encoding that is complete, with its topic.
func (r *forerunners) learn(shape *envelope.Shape, enc *encoding) {
	if r != nil {
		r.mu.Lock()
		defer r.mu.Unlock()
		r.planned.Put(shape, enc)
	}
}

// start returns where the first flight of b will be, or nil if b is left to the delivery.
func (r *forerunners) start(b parcel) chan *flight {
	if r == nil || len(b.Records) < leastAhead {
		return nil
	}
	select {
	case c := <-r.idle:
		if c == nil {
			c = newChain(Options{})
		}
		done := make(chan *flight, 1)
		r.running.Go(func() {
			f := newFlight(b)
			if contain.Panics(func() error { r.encode(c, f); return nil }) != nil {
				f.empty() // the delivery meets the same panic, in its turn
			}
			r.idle <- c
			done <- f
		})
		return done
	default:
		return nil
	}
}

func (r *forerunners) encode(c *chain, f *flight) {
	for i := 0; i < len(f.batch.Records) && f.size() < mostAhead; i++ {
		c.rec = f.batch.Records[i]
		enc := r.encodingFor(c)
		if enc == nil || c.encode(f, i, enc) != nil {
			return
		}
		f.topics = append(f.topics, enc.topic)
	}
}

// encodingFor returns that of the record in c's hand, or nil if it has none yet.
func (r *forerunners) encodingFor(c *chain) *encoding {
	enc, ok := c.encodings.Get(c.rec.Shape)
	if !ok {
		r.mu.Lock()
		defer r.mu.Unlock()
		if enc, ok = r.planned.Get(c.rec.Shape); ok {
			c.encodings.Put(c.rec.Shape, enc)
		}
	}
	return enc
}

func (r *forerunners) wait() {
	if r != nil {
		r.running.Wait()
	}
}
