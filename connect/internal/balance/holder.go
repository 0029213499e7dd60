package balance

import (
	"maps"
	"time"
)

// A Holder is one member's account of its units. The zero value holds none.
// It is not safe for concurrent use.
type Holder struct {
	granted Share // what it may run
	up      Share // what it has started, and not yet released
	// awaited units hold the next round up: it is due when one is no longer up at
	// the revision given here.
	awaited  Share
	reported Report

	generation int32
	position   int64
	known      []string
	absent     map[string]time.Time
}

// Report is what to bring to a round. The caller adds the Peer's names and Leads.
func (h *Holder) Report(work Work, serving bool, now time.Time) Report {
	h.Trim(work)
	r := Report{
		Peer: Peer{Serving: serving}, Generation: h.generation, Position: work.Position,
		Keeps: Share{}, Stopping: Share{}, Known: h.known, Absent: map[string]time.Duration{},
	}
	maps.Copy(r.Keeps, h.granted)
	for u, revision := range h.up {
		if _, ok := h.granted[u]; ok {
			r.Keeps[u] = revision
		} else {
			r.Stopping[u] = revision
		}
	}
	for worker, until := range h.absent {
		r.Absent[worker] = until.Sub(now)
	}
	h.reported = r
	return r
}

// Assign takes the answer to the last report.
func (h *Holder) Assign(generation int32, a Assignment, now time.Time) {
	h.generation, h.position = generation, a.Position
	h.granted, h.awaited = maps.Clone(a.Share), Share{}
	for _, claims := range []Share{h.reported.Keeps, h.reported.Stopping} {
		for u, claimed := range claims {
			if given, ok := a.Share[u]; !ok || claimed != Idle && given != claimed {
				h.awaited[u] = claimed
			}
		}
	}
	h.known, h.absent = nil, map[string]time.Time{}
	for _, p := range a.Peers {
		if p.Serving {
			h.known = append(h.known, p.Worker)
		}
	}
	for worker, left := range a.Absent {
		h.absent[worker] = now.Add(left)
	}
}

// Lose gives up the right to run anything.
func (h *Holder) Lose() {
	for u := range h.granted {
		h.await(u)
	}
	h.granted = nil
}

func (h *Holder) await(u Unit) {
	if _, ok := h.awaited[u]; !ok {
		h.awaited[u] = h.granted[u]
	}
}

// Trim gives up what is gone or outdated, without waiting for a round to say so.
func (h *Holder) Trim(work Work) {
	for u := range h.granted {
		h.trim(u, work)
	}
}

func (h *Holder) trim(u Unit, work Work) {
	given, ok := h.granted[u]
	// At the assignor's position a difference is no news: compaction can hide tasks
	// from a worker that has started later. Giving them up would only bring them back.
	if !ok || work.Position <= h.position {
		return
	}
	if present, exists := work.revision(u); !exists {
		h.await(u)
		delete(h.granted, u)
	} else if given != Idle && given != present {
		h.await(u)
		h.granted[u] = Idle
	}
}

// Granted returns the units that are this member's.
func (h *Holder) Granted() Share { return maps.Clone(h.granted) }

// Owns reports whether a unit is this member's, or has yet to stop here.
func (h *Holder) Owns(u Unit) bool {
	_, granted := h.granted[u]
	_, up := h.up[u]
	return granted || up
}

// Revoked reports whether a unit that is up has to stop.
func (h *Holder) Revoked(u Unit, work Work) bool {
	h.trim(u, work)
	return h.granted[u] != h.up[u]
}

// Acquire reports whether a unit may run, and if so counts it as up.
func (h *Holder) Acquire(u Unit, work Work) bool {
	h.trim(u, work)
	given := h.granted[u]
	if running, ok := h.up[u]; ok {
		return running == given
	}
	if present, exists := work.revision(u); !exists || given != present || given == Idle || work.Position < h.position {
		return false
	}
	if h.up == nil {
		h.up = Share{}
	}
	h.up[u] = given
	return true
}

// Release says that a unit has stopped.
func (h *Holder) Release(u Unit) { delete(h.up, u) }

// Stale reports whether the others are waiting to hear from this member, and
// complete whether nothing is still stopping, so that one round tells them all.
func (h *Holder) Stale(work Work, serving bool) (stale, complete bool) {
	h.Trim(work)
	stale, complete = serving != h.reported.Serving, true
	for u, claimed := range h.awaited {
		if running, ok := h.up[u]; ok && running == claimed {
			complete = false
		} else {
			stale = true
		}
	}
	return stale, complete
}
