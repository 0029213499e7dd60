package balance

import (
	"cmp"
	"maps"
	"slices"
	"time"
)

// A Round is all that a plan is made from.
type Round struct {
	Reports []Report
	// Work is the assignor's view.
	Work Work
	// LastOwner names the worker that last had a unit, or is "". It may be out of date.
	LastOwner func(Unit) string
	// Delay is how long the work of a worker that has left waits for its return.
	Delay time.Duration
}

// A Plan is the outcome of a round.
type Plan struct {
	// Assignments has one for each Member.
	Assignments map[string]Assignment

	work Work
	// awaits is the position that the assignor must reach to move anything.
	awaits int64
	// expires is when the first absent worker is given up on; zero if none is waited for.
	expires time.Time
}

// Outdated reports whether the assignor should ask for another round.
func (p *Plan) Outdated(work Work, now time.Time) bool {
	switch {
	case work.Position < p.awaits:
		return false
	case p.work.Position < p.awaits, !p.expires.IsZero() && !now.Before(p.expires):
		return true
	}
	return work.Position != p.work.Position && !maps.Equal(work.Connectors, p.work.Connectors)
}

// Plan spreads the connectors evenly, and so the tasks, and moves as few as that
// allows. There must be a report.
func (r Round) Plan(now time.Time) *Plan {
	r.Reports = slices.SortedFunc(slices.Values(r.Reports), func(a, b Report) int {
		return cmp.Or(cmp.Compare(a.Worker, b.Worker), cmp.Compare(a.Member, b.Member))
	})
	p := &Plan{Assignments: map[string]Assignment{}, work: r.Work}
	common := Assignment{Leader: r.leader(), Position: r.Work.Position, Absent: r.absent()}
	for _, left := range common.Absent {
		if p.expires.IsZero() || now.Add(left).Before(p.expires) {
			p.expires = now.Add(left)
		}
	}
	owners, running := map[string]Share{}, Share{}
	for _, report := range r.Reports {
		common.Peers = append(common.Peers, report.Peer)
		p.awaits = max(p.awaits, report.Position)
		owners[report.Member] = Share{}
		maps.Copy(owners[report.Member], report.Keeps)
		for _, claims := range []Share{report.Keeps, report.Stopping} {
			for u, revision := range claims {
				if earlier, ok := running[u]; revision != Idle && (!ok || revision < earlier) {
					running[u] = revision
				}
			}
		}
	}
	// An assignor that lags would take away what is new, and give out what is gone.
	if r.Work.Position >= p.awaits {
		r.rearrange(owners, running, common.Absent)
	}
	for member, share := range owners {
		a := common
		if a.Share = share; member == a.Leader {
			a.Owners, a.Running = owners, running
		}
		p.Assignments[member] = a
	}
	return p
}

// leader leaves the lead where it is, since a change interrupts requests.
func (r Round) leader() string {
	rank := func(report Report) int64 {
		switch {
		case report.Leads:
			return 2 + int64(report.Generation)
		case report.Serving:
			return 1
		}
		return 0
	}
	return slices.MaxFunc(r.Reports, func(a, b Report) int { return cmp.Compare(rank(a), rank(b)) }).Member
}

// absent goes by the latest memory among the members.
func (r Round) absent() map[string]time.Duration {
	latest := slices.MaxFunc(r.Reports, func(a, b Report) int { return cmp.Compare(a.Generation, b.Generation) })
	absent := map[string]time.Duration{}
	for _, worker := range latest.Known {
		absent[worker] = r.Delay
	}
	maps.Copy(absent, latest.Absent)
	for _, report := range r.Reports {
		if report.Serving {
			delete(absent, report.Worker)
		}
	}
	maps.DeleteFunc(absent, func(_ string, left time.Duration) bool { return left <= 0 })
	return absent
}

// rearrange turns what the members keep into what they are to have.
func (r Round) rearrange(owners map[string]Share, running Share, absent map[string]time.Duration) {
	s := spread{owner: map[Unit]*hand{}, claimed: map[Unit]bool{}, byWorker: map[string]*hand{}}
	for _, report := range r.Reports {
		h := &hand{member: report.Member}
		if report.Serving {
			s.hands, s.byWorker[report.Worker] = append(s.hands, h), h
		}
		for u := range report.Stopping {
			s.claimed[u] = true
		}
		for u := range report.Keeps {
			if s.claimed[u] = true; report.Serving && s.owner[u] == nil {
				s.owner[u] = h
			}
		}
	}
	// An outdated task holds up the new ones of its connector.
	held := map[string]bool{}
	for u, revision := range running {
		if present, ok := r.Work.revision(u); u.Task != Itself && (!ok || revision != present) {
			held[u.Connector] = true
		}
	}
	for member := range owners {
		owners[member] = Share{}
	}
	connectors, tasks := r.Work.units()
	for _, units := range [][]Unit{connectors, tasks} {
		units = slices.DeleteFunc(units, func(u Unit) bool {
			return len(absent) > 0 && s.owner[u] == nil && absent[r.LastOwner(u)] > 0
		})
		s.deal(units, r.LastOwner)
		for _, h := range s.hands {
			for _, u := range h.units {
				revision, _ := r.Work.revision(u)
				if u.Task != Itself && held[u.Connector] && running[u] != revision {
					revision = Idle
				}
				owners[h.member][u] = revision
			}
		}
	}
}
