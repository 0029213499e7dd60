package worker

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/spoorcdc/spoor/connect/internal/balance"
	"github.com/spoorcdc/spoor/connect/internal/membership"
	"github.com/spoorcdc/spoor/connect/internal/metrics"
)

// A seat is a worker's place in its group.
type seat struct {
	// poked has the member look whether a round is due.
	poked  chan struct{}
	moving sync.Mutex // held, before mu, until an ended term is over

	mu         sync.Mutex
	closed     bool
	assignment *membership.Assignment // nil without a session
	term       *term                  // nil unless the worker leads
	changed    chan struct{}
	// departures has a channel for each member, which closes when that is gone.
	departures map[string]chan struct{}
	rounds     metrics.Group
}

func newSeat() *seat {
	return &seat{poked: make(chan struct{}, 1), changed: make(chan struct{}), departures: map[string]chan struct{}{}}
}

func (s *seat) poke() {
	select {
	case s.poked <- struct{}{}:
	default:
	}
}

// take follows an assignment, or with nil the loss of one. A term lasts through
// rebalances that leave the lead here.
func (s *seat) take(a *membership.Assignment, begin func(*membership.Assignment) *term) {
	s.change(func() {
		if s.assignment = a; a != nil {
			s.rounds = metrics.Group{Rebalances: s.rounds.Rebalances + 1, RebalanceTime: s.rounds.RebalanceTime + a.Took, LastRebalance: time.Now()}
			s.followPeers(a.Peers)
		}
		switch {
		case a == nil || !a.Leads() || s.closed:
			s.term = nil
		case s.term == nil:
			s.term = begin(a)
		default:
			s.term.Assign(a)
		}
	})
}

// close ends the term, and lets no other begin.
func (s *seat) close() { s.change(func() { s.closed, s.term = true, nil }) }

func (s *seat) change(f func()) {
	s.moving.Lock()
	defer s.moving.Unlock()
	s.mu.Lock()
	before := s.term
	f()
	ended := before != nil && before != s.term
	close(s.changed)
	s.changed = make(chan struct{})
	s.mu.Unlock()
	if ended {
		before.end()
	}
}

func (s *seat) followPeers(peers []balance.Peer) {
	for member, gone := range s.departures {
		if !slices.ContainsFunc(peers, func(p balance.Peer) bool { return p.Member == member }) {
			close(gone)
			delete(s.departures, member)
		}
	}
	for _, p := range peers {
		if s.departures[p.Member] == nil {
			s.departures[p.Member] = make(chan struct{})
		}
	}
}

// elsewhere refers a request to a member of an assignment.
func (s *seat) elsewhere(a *membership.Assignment, member string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.departures[member] == nil || a.Peer(member).URL == "" {
		return errRebalancing
	}
	return &ElsewhereError{URL: a.Peer(member).URL, gone: s.departures[member]}
}

func (s *seat) now() (*membership.Assignment, *term) {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.assignment, s.term
}

// changes returns a channel that closes at the next assignment.
func (s *seat) changes() <-chan struct{} {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.changed
}

func (s *seat) history() metrics.Group {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.rounds
}

func (s *seat) isClosed() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.closed
}

// await is now, once there is an assignment whose leader is in office.
func (s *seat) await(ctx context.Context) (*membership.Assignment, *term, error) {
	for {
		s.mu.Lock()
		a, t, changed := s.assignment, s.term, s.changed
		s.mu.Unlock()
		if a != nil && (t != nil || !a.Leads()) {
			return a, t, nil
		}
		select {
		case <-changed:
		case <-ctx.Done():
			return nil, nil, ctx.Err()
		}
	}
}

// confirm returns nil once the coordinator has said that the session goes on.
func (s *seat) confirm(ctx context.Context) error {
	for {
		if a, _ := s.now(); a != nil && a.Holds(ctx) {
			return nil
		}
		select {
		case <-time.After(50 * time.Millisecond):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
