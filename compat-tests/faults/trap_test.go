package faults

import (
	"slices"
	"time"

	"github.com/spoorcdc/spoor/compat-tests/internal/bank"
	"github.com/spoorcdc/spoor/compat-tests/internal/wire"
)

// A trap holds every message that stands for its phase, so the worker cannot get
// past while it is set. The observer's lock guards it.
type trap struct {
	phase phase
	// In a snapshot or a transaction, row is in the message to hold, and run in the
	// rows before it. Kafka must have taken some of those.
	run, row    []byte
	partInKafka bool
	// afterOffsets is as in a [fault].
	afterOffsets int
	catches      []*catch
}

// A catch is a message that is held.
type catch struct {
	sighting
	at   time.Time
	fate chan wire.Fate
	// afterSeam is set if the log had been asked for.
	afterSeam bool
}

// waiting reports whether the worker still waits for the message. After longer, it
// may be about to give up.
func (c *catch) waiting() bool { return !c.Abandoned() && time.Since(c.at) < requestTimeout*3/4 }

// release lets the message go. Only the first call counts.
func (c *catch) release(fate wire.Fate) {
	select {
	case c.fate <- fate:
	default:
	}
}

// set sets a trap. Only a snapshot and a transaction need a landmark.
func (o *observer) set(p phase, landmark bank.Landmark) *trap {
	tr := &trap{phase: p, run: []byte(landmark.Run), row: []byte(landmark.Row), partInKafka: landmark.Run == ""}
	o.locked(func() { o.traps = append(o.traps, tr) })
	return tr
}

// proof returns a catch that proves the worker to be in the trap's phase, or nil.
// It drops those that have gone stale, so that the worker comes by again.
func (o *observer) proof(tr *trap) (proof *catch) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for _, c := range tr.catches {
		if !c.waiting() {
			c.release(wire.Drop)
		} else if tr.partInKafka && proof == nil {
			proof = c
		}
	}
	return proof
}

// unset removes a trap, and lets all but one of its catches pass.
func (o *observer) unset(tr *trap, but *catch) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.traps = slices.DeleteFunc(o.traps, func(other *trap) bool { return other == tr })
	for _, c := range tr.catches {
		if c != but {
			c.release(wire.Pass)
		}
	}
}

// holding reports whether a trap that is still set has caught anything.
func (o *observer) holding() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return slices.ContainsFunc(o.traps, func(tr *trap) bool { return len(tr.catches) > 0 })
}
