package faults

import (
	"context"
	"time"

	"github.com/spoorcdc/spoor/compat-tests/internal/bank"
	"github.com/spoorcdc/spoor/compat-tests/internal/link"
	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
	"github.com/spoorcdc/spoor/compat-tests/internal/wire"
)

const (
	linkDelay = 150 * time.Millisecond
	// pastSession is long enough for the group to drop a worker.
	pastSession = sessionTimeout + time.Second
)

// inflict holds a worker in the fault's phase, strikes, and waits until the feed
// moves again. It never counts a fault whose phase is not proven.
func (r *round) inflict(f fault) {
	began, release, tr := time.Now(), func() {}, r.opening[f]
	switch f.kind {
	case killBroker:
		release = r.kafka.reserve(r.t)
	case killCoordinator:
		release = r.kafka.reserve(r.t)
		f.broker = r.coordinator()
	}
	var before roll
	if r.lane.fixture.clustered {
		before = r.callRoll()
	}
	held := r.hold(f, tr)
	struck := time.Now()
	if r.lane.fixture.clustered {
		f.kind = r.strikeCluster(f, held, before)
	} else {
		r.strike(f, held)
	}
	release()
	held.release(wire.Pass)
	r.awaitProgress()
	r.tally.count(r.lane, f)
	r.t.Logf("%s: %s (worker %d): %s to catch, %s to recover", f.phase, f.kind, held.worker,
		struck.Sub(began).Round(time.Millisecond), time.Since(struck).Round(time.Millisecond))
}

// hold sets a trap, unless it is given one.
func (r *round) hold(f fault, tr *trap) (held *catch) {
	if f.phase == inTransaction {
		testbed.Must(r.t, r.bank.LongTransaction(r.t.Context(), func(l bank.Landmark) { tr = r.observer.set(f.phase, l) }))
	} else if tr == nil {
		tr = r.observer.set(f.phase, bank.Landmark{})
	}
	r.await("a worker reaches phase "+string(f.phase), func() bool {
		if held = r.observer.proof(tr); held == nil {
			return false
		}
		time.Sleep(time.Until(held.at.Add(f.linger)))
		// An offset whose commit is held does not count as stored. But a neighbour's open
		// transaction would hide offsets that are.
		sample, err := r.sampler.take(r.t.Context(), f.phase == beforeCommit && !r.lane.fixture.clustered)
		if !held.waiting() {
			return false
		}
		if err == nil {
			r.sampler.keep(sample)
		}
		return true
	})
	r.observer.unset(tr, held)
	if f.afterOffsets > 0 && held.afterSeam {
		r.t.Fatalf("phase %s came only after the snapshot", f.phase)
	}
	return held
}

// strike may leave the held message to its caller, who lets it pass.
func (r *round) strike(f fault, held *catch) {
	t, w := r.t, r.workers[held.worker]
	switch f.kind {
	case kill:
		if w.Kill(t); !f.posthumous {
			held.release(wire.Drop)
		}
		w.Launch(t)
	case shortFreeze:
		r.freeze(held, func() { time.Sleep(f.length) })
	case longFreeze:
		if r.lane.exactlyOnce {
			r.depose(held, func() {})
		} else {
			r.freeze(held, func() { time.Sleep(pastSession) })
		}
	case loseMessage:
		held.release(wire.Drop)
	case cutDatabase:
		w.database.Cut()
	case cutKafka:
		each(w.kafka, (*link.Link).Cut)
	case silenceDatabase:
		w.database.Silence()
	case silenceKafka:
		each(w.kafka, (*link.Link).Silence)
	case delayLinks:
		all := append([]*link.Link{w.database}, w.kafka...)
		each(all, func(l *link.Link) { l.Delay(linkDelay) })
		held.release(wire.Pass)
		time.Sleep(10 * linkDelay)
		each(all, func(l *link.Link) { l.Delay(0) })
	case isolate:
		r.cutOff(held.worker, func() { time.Sleep(pastSession) })
	case restartDatabase:
		// A clean shutdown waits for the worker, which must be let go once it has begun.
		time.AfterFunc(100*time.Millisecond, func() { held.release(wire.Pass) })
		r.server.Restart(t)
	case crashDatabase:
		r.server.Crash()
		r.server.Restart(t)
	case killBroker, killCoordinator:
		if f.kind == killBroker && held.broker != noBroker {
			f.broker = held.broker
		}
		r.kafka.bounce(t, f.broker)
	default:
		t.Fatalf("no way to %s", f.kind)
	}
}

func each(links []*link.Link, do func(*link.Link)) {
	for _, l := range links {
		do(l)
	}
}

func (r *round) cutOff(worker int, meanwhile func()) {
	r.observer.locked(func() { r.observer.conduct[worker].isolated = true })
	each(r.workers[worker].kafka, (*link.Link).Cut)
	meanwhile()
	r.observer.locked(func() { r.observer.conduct[worker].isolated = false })
}

func (r *round) freeze(held *catch, meanwhile func()) {
	w := r.workers[held.worker]
	w.Freeze(r.t)
	meanwhile()
	held.release(wire.Pass)
	w.Thaw(r.t)
}

// depose keeps a worker frozen until another has taken over, and then watches
// it until it is back in the group.
func (r *round) depose(held *catch, first func()) {
	o, frozen := r.observer, time.Now()
	stale := &o.conduct[held.worker]
	r.freeze(held, func() {
		first()
		r.await("another worker takes over", func() (fenced bool) {
			o.locked(func() {
				for i, c := range o.conduct {
					fenced = fenced || i != held.worker && c.fencedAt.After(frozen)
				}
			})
			return fenced
		})
		r.awaitProgress()
		o.locked(func() { stale.deposedAt = time.Now() })
	})
	r.await("the thawed worker joins the group again", func() (joined bool) {
		o.locked(func() { joined = stale.deposedAt.IsZero() })
		return joined
	})
}

// coordinator finds the broker that ends the task's transactions, or with none the
// one that keeps the group.
func (r *round) coordinator() (broker int) {
	eventually(r.t, func(ctx context.Context) error {
		find, key := r.kafka.admin.FindGroupCoordinators, r.group
		if r.lane.exactlyOnce {
			find, key = r.kafka.admin.FindTxnCoordinators, r.transactionalID()
		}
		found := find(ctx, key)[key]
		broker = int(found.NodeID) - 1
		return found.Err
	})
	return broker
}
