package balance

import (
	"cmp"
	"slices"
)

// A hand is one serving member's units of one kind.
type hand struct {
	member string
	units  []Unit
	// homing counts the units without an owner that the worker had last.
	homing int
	quota  int
}

// A spread deals units out.
type spread struct {
	hands    []*hand
	byWorker map[string]*hand
	owner    map[Unit]*hand
	// claimed units cannot change hands in this round.
	claimed map[Unit]bool
}

// deal fills the hands from units, so that they differ by at most one when all
// that is claimed now has been let go and dealt too.
func (s *spread) deal(units []Unit, lastOwner func(Unit) string) {
	if len(s.hands) == 0 {
		return
	}
	for _, h := range s.hands {
		h.units, h.homing = nil, 0
	}
	var free []Unit
	homes := map[Unit]*hand{}
	for _, u := range units {
		if h := s.owner[u]; h != nil {
			h.units = append(h.units, u)
		} else if !s.claimed[u] {
			if free, h = append(free, u), s.byWorker[lastOwner(u)]; h != nil {
				homes[u] = h
				h.homing++
			}
		}
	}

	// The odd ones go to those that have more than the even share already: any
	// other choice would move more.
	even, odd := len(units)/len(s.hands), len(units)%len(s.hands)
	ranked := slices.Clone(s.hands)
	slices.SortStableFunc(ranked, func(a, b *hand) int {
		return cmp.Or(cmp.Compare(max(len(b.units), even), max(len(a.units), even)), cmp.Compare(len(b.units)+b.homing, len(a.units)+a.homing))
	})
	for i, h := range ranked {
		if h.quota = even; i < odd {
			h.quota++
		}
		h.units = h.units[:min(len(h.units), h.quota)]
	}

	free = slices.DeleteFunc(free, func(u Unit) bool {
		h := homes[u]
		if h == nil || len(h.units) == h.quota {
			return false
		}
		h.units = append(h.units, u)
		return true
	})
	// In turn, so that the tasks of one connector part ways.
	for len(free) > 0 {
		for _, h := range ranked {
			if len(free) > 0 && len(h.units) < h.quota {
				h.units, free = append(h.units, free[0]), free[1:]
			}
		}
	}
}
