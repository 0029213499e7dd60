package audit

import (
	"errors"
	"fmt"
	"maps"
	"slices"
)

// A flaw is damage that a broken feed would do, and the rule that must catch it.
// plant changes a copy of the evidence, and reports whether it found a place to.
type flaw struct {
	name  string
	rule  Rule
	plant func(*Evidence) bool
}

var flaws = []flaw{
	{"a lost record", Lost, atSuccessiveUpdates(func(e *Evidence, i, _ int) {
		lost := e.Records[i]
		e.Records = slices.DeleteFunc(e.Records, func(r Record) bool { return r == lost })
	})},
	{"a duplicate", Duplicated, atSuccessiveUpdates(func(e *Evidence, i, _ int) {
		e.ExactlyOnce, e.Records = true, slices.Insert(withoutDuplicates(e.Records), 0, e.Records[i])
	})},
	{"a row that a resumed snapshot reads again", Duplicated, func(e *Evidence) bool {
		i := slices.IndexFunc(e.Records, func(r Record) bool { return r.Op == Read })
		if i >= 0 {
			e.ExactlyOnce, e.Unaltered, e.OneSnapshot, e.Records = true, true, false, slices.Insert(withoutDuplicates(e.Records), 0, e.Records[i])
		}
		return i >= 0
	}},
	{"two swapped records", Disordered, atSuccessiveUpdates(func(e *Evidence, i, j int) {
		e.Records[i], e.Records[j] = e.Records[j], e.Records[i]
	})},
	{"a wrong value", Invented, atSuccessiveUpdates(func(e *Evidence, i, _ int) { e.Records[i].Row.Amount++ })},
	{"a rolled-back row", RolledBack, publishUndone},
	{"a row that only the table has", Diverged, func(e *Evidence) bool {
		e.Tables = maps.Clone(e.Tables)
		e.Tables[Key{"planted", 1}] = Row{}
		return true
	}},
	{"a lost transaction", Astray, atLastDelivery(func(e *Evidence, i int) { e.Deliveries = e.Deliveries[:i] })},
	{"a repeated transaction", Repeated, atLastDelivery(func(e *Evidence, i int) { e.Deliveries = append(e.Deliveries, e.Deliveries[i]) })},
	{"two swapped transactions", OutOfSequence, atLastDelivery(func(e *Evidence, i int) {
		e.Deliveries[i-1], e.Deliveries[i] = e.Deliveries[i], e.Deliveries[i-1]
	})},
	{"a transaction in two parts", Torn, atLastDelivery(splitDelivery)},
	{"half a transfer", Unbalanced, atLastDelivery(splitDelivery)},
	{"a premature confirmation", Premature, confirmEarly},
}

// Prove plants one flaw after the other in evidence that is sound, and returns
// an error for each that [Check] does not notice. The journal must end with a
// transfer that began when all others were over.
func Prove(sound Evidence) (planted int, err error) {
	h := newHistory(sound.Journal)
	for _, f := range flaws {
		e := sound
		e.Records, e.Deliveries, e.Samples = slices.Clone(e.Records), slices.Clone(e.Deliveries), slices.Clone(e.Samples)
		switch {
		case f.rule == Premature && len(e.Samples) == 0: // a database that is told of no position
		case !f.plant(&e):
			err = errors.Join(err, fmt.Errorf("the evidence has no place for %s", f.name))
		case !slices.ContainsFunc(check(e, h).Violations, func(v Violation) bool { return v.Rule == f.rule }):
			err = errors.Join(err, fmt.Errorf("%s goes unnoticed", f.name))
		default:
			planted++
		}
	}
	return planted, err
}

// atSuccessiveUpdates finds the last two records of a key that are updates. The
// hardest loss to see is that of the first, which leaves the fold as it was.
func atSuccessiveUpdates(damage func(e *Evidence, i, j int)) func(*Evidence) bool {
	return func(e *Evidence) bool {
		later := map[Key]int{}
		for i, r := range slices.Backward(e.Records) {
			if r.Op != Update {
				continue
			}
			if j, ok := later[r.Key]; ok && e.Records[j] != r {
				damage(e, i, j)
				return true
			}
			later[r.Key] = i
		}
		return false
	}
}

func withoutDuplicates(records []Record) (once []Record) {
	seen := map[Record]bool{}
	for _, r := range records {
		if !seen[r] {
			once, seen[r] = append(once, r), true
		}
	}
	return once
}

func publishUndone(e *Evidence) bool {
	for _, tx := range e.Journal {
		for _, change := range tx.Undone {
			if change.Op == Create {
				e.Records = append(e.Records, Record{Event: change.Events[0]})
				return true
			}
		}
	}
	return false
}

func atLastDelivery(damage func(e *Evidence, i int)) func(*Evidence) bool {
	return func(e *Evidence) bool {
		const loadAndTwo = 3
		if len(e.Deliveries) < loadAndTwo {
			return false
		}
		damage(e, len(e.Deliveries)-1)
		return true
	}
}

func splitDelivery(e *Evidence, i int) {
	changes := e.Deliveries[i].Changes
	last := len(changes) - 1
	e.Deliveries = append(e.Deliveries[:i], Delivery{Changes: changes[:last]}, Delivery{Changes: changes[last:]})
}

// confirmEarly has the database learn of a position just before it is stored.
func confirmEarly(e *Evidence) bool {
	for i := len(e.Stored) - 1; i > 0; i-- {
		if e.Stored[i].Position > e.Stored[i-1].Position {
			e.Samples = append(e.Samples, Sample{Confirmed: e.Stored[i].Position, End: e.Stored[i].Offset})
			return true
		}
	}
	return false
}
