package audit

import "slices"

// A replica is the bank as an application would build it from deliveries.
type replica struct {
	rows fold
	sum  int64
}

func (r *replica) apply(e Event) {
	r.sum += e.Row.Amount - r.rows[e.Key].Amount
	r.rows.apply(e)
}

// checkDeliveries is the same for both modes: one load, and then each
// transaction once, whole and in commit order.
func (a *auditor) checkDeliveries() {
	bank := &replica{rows: fold{}}
	seen := make([]bool, len(a.Journal))
	var latestAsked Tick
	balanced := true
	for n, d := range a.Deliveries {
		a.verdict.Deliveries++
		if d.Load != (n == 0) {
			a.violate(OutOfSequence, "delivery %d has Load=%t; the first is the load, and no other", n, d.Load)
		}
		i, whole := a.identify(d)
		switch {
		case d.Load:
			a.checkLoad(d)
		case !whole:
			a.violate(Torn, "delivery %d has %d changes, which begin with %v", n, len(d.Changes), d.Changes[:min(len(d.Changes), 2)])
		case seen[i]:
			a.violate(Repeated, "delivery %d, with %s", n, d.Changes[0].Events[0])
		case a.Journal[i].Done < latestAsked:
			a.violate(OutOfSequence, "delivery %d, with %s, committed before an earlier one", n, d.Changes[0].Events[0])
		}
		if whole {
			seen[i], latestAsked = true, max(latestAsked, a.Journal[i].Asked)
		}
		for _, change := range d.Changes {
			for _, e := range change.Events {
				if whole {
					a.checkSuccession(bank.rows, e)
				}
				bank.apply(e)
			}
		}
		if balanced && bank.sum != a.Sum {
			a.violate(Unbalanced, "it is %d after delivery %d, and should be %d", bank.sum, n, a.Sum)
		}
		balanced = bank.sum == a.Sum
	}
	a.compareWithTables(bank.rows, Astray)
}

// identify finds the transaction of the journal that a delivery equals.
func (a *auditor) identify(d Delivery) (index int, ok bool) {
	if d.Load || len(d.Changes) == 0 || len(d.Changes[0].Events) == 0 {
		return 0, false
	}
	p, ok := a.history.find(d.Changes[0].Events[0])
	return p.transaction, ok && slices.EqualFunc(d.Changes, a.Journal[p.transaction].Changes, Change.equal)
}

// checkLoad allows any committed event, since an interrupted snapshot takes in
// the log that it was read over. That the load ends at a point of the database's
// history shows in the sum, and in what follows.
func (a *auditor) checkLoad(d Delivery) {
	for _, change := range d.Changes {
		for _, e := range change.Events {
			if _, ok := a.history.find(e); !ok {
				a.violate(Torn, "the load has %s, which never committed", e)
			}
		}
	}
}

// checkSuccession wants a committed event to meet the row that it changed.
func (a *auditor) checkSuccession(rows fold, e Event) {
	var want Row
	if version := a.history.places[e].version; version > 0 {
		want = a.history.lives[e.Key][version-1].Row
	}
	if rows[e.Key] != want {
		a.violate(OutOfSequence, "%s meets %v, and should meet %v", e, rows[e.Key], want)
	}
}
