package audit

import (
	"fmt"
	"slices"
	"testing"
)

var left, right = Key{"account", 1}, Key{"account", 2}

// version is an account after n transfers of 1 from left to right.
func version(key Key, op Op, n int) Event {
	amount := int64(10 + n)
	if key == left {
		amount = int64(10 - n)
	}
	return Event{key, op, Row{Amount: amount, Stamp: fmt.Sprint(key, n)}}
}

func both(op Op, n int) []Change {
	return []Change{{op, []Event{version(left, op, n)}}, {op, []Event{version(right, op, n)}}}
}

func records(op Op, versions ...int) (all []Record) {
	for _, n := range versions {
		all = append(all, Record{Event: version(left, op, n)}, Record{Event: version(right, op, n)})
	}
	return all
}

// sound has four transfers, the first of them before the snapshot.
func sound() Evidence {
	e := Evidence{
		ExactlyOnce: true, OneSnapshot: true, Anchored: 15, Sum: 20,
		Journal:    []Transaction{{Changes: both(Create, 0), Asked: 1, Done: 2}},
		Tables:     map[Key]Row{left: version(left, Read, 4).Row, right: version(right, Read, 4).Row},
		Records:    slices.Concat(records(Read, 1), records(Update, 2, 3, 4)),
		Deliveries: []Delivery{{true, both(Read, 1)}, {false, both(Update, 2)}, {false, both(Update, 3)}, {false, both(Update, 4)}},
		Stored:     []Stored{{0, 100}, {2, 200}},
		Samples:    []Sample{{150, 0}, {100, 2}, {200, 3}},
	}
	for n := 1; n <= 4; n++ {
		e.Journal = append(e.Journal, Transaction{Changes: both(Update, n), Undone: both(Create, -n), Asked: Tick(10 * n), Done: Tick(10*n + 1)})
	}
	return e
}

func rulesBroken(e Evidence) (rules []Rule) {
	for _, v := range Check(e).Violations {
		rules = append(rules, v.Rule)
	}
	slices.Sort(rules)
	return slices.Compact(rules)
}

func TestTopics(t *testing.T) {
	type rules = []Rule
	for _, c := range []struct {
		name                     string
		records                  [][]Record
		interrupted              bool
		atLeastOnce, exactlyOnce rules
	}{
		{name: "sound", records: [][]Record{records(Read, 1), records(Update, 2, 3, 4)}},
		{name: "replay", records: [][]Record{records(Read, 1), records(Update, 2, 3, 2, 3, 4)}, exactlyOnce: rules{Duplicated}},
		{name: "replay with a hole", records: [][]Record{records(Read, 1), records(Update, 2, 3, 4, 2, 4)},
			atLeastOnce: rules{Disordered}, exactlyOnce: rules{Duplicated, Disordered}},
		{name: "stale record last", records: [][]Record{records(Read, 1), records(Update, 2, 3, 4, 3)},
			atLeastOnce: rules{Diverged}, exactlyOnce: rules{Duplicated, Diverged}},
		{name: "first two swapped", records: [][]Record{records(Read, 1), records(Update, 3, 2, 4)},
			atLeastOnce: rules{Disordered}, exactlyOnce: rules{Disordered}},
		{name: "gap at the seam", records: [][]Record{records(Read, 0), records(Update, 2, 3, 4)},
			atLeastOnce: rules{Lost}, exactlyOnce: rules{Lost}},
		{name: "overlap at the seam", records: [][]Record{records(Read, 2), records(Update, 2, 3, 4)},
			atLeastOnce: rules{Duplicated}, exactlyOnce: rules{Duplicated}},
		{name: "no snapshot", records: [][]Record{records(Update, 2, 3, 4)}, atLeastOnce: rules{Lost}, exactlyOnce: rules{Lost}},
		{name: "snapshot read again", interrupted: true, records: [][]Record{records(Read, 1, 3), records(Update, 2, 3, 4)}},
		{name: "first position forgotten", interrupted: true, records: [][]Record{records(Read, 1, 3), records(Update, 4)},
			atLeastOnce: rules{Lost}, exactlyOnce: rules{Lost}},
		{name: "end of the snapshot forgotten", interrupted: true,
			records:     [][]Record{records(Read, 1), records(Update, 2), records(Read, 3), records(Update, 2, 3, 4)},
			exactlyOnce: rules{Duplicated, Disordered}},
		{name: "key in two partitions", records: [][]Record{records(Read, 1), records(Update, 2, 3, 4)[:5], {{version(right, Update, 4), 1}}},
			atLeastOnce: rules{Disordered}, exactlyOnce: rules{Disordered}},
	} {
		for exactlyOnce, want := range map[bool]rules{false: c.atLeastOnce, true: c.exactlyOnce} {
			e := sound()
			e.ExactlyOnce, e.OneSnapshot, e.Records = exactlyOnce, !c.interrupted, slices.Concat(c.records...)
			if got := rulesBroken(e); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
				t.Errorf("%s, exactly once %t: broke %q, want %q", c.name, exactlyOnce, got, want)
			}
		}
	}
}

func TestDeliveries(t *testing.T) {
	load := func(changes ...[]Change) Delivery { return Delivery{true, slices.Concat(changes...)} }
	transfer := func(n int) Delivery { return Delivery{false, both(Update, n)} }
	for _, c := range []struct {
		name       string
		deliveries []Delivery
		want       []Rule
	}{
		{"load that takes in the log", []Delivery{load(both(Read, 1)[:1], both(Read, 3), both(Update, 2), both(Update, 3)), transfer(4)}, nil},
		{"load that ends too soon", []Delivery{load(both(Read, 3)), transfer(2), transfer(3), transfer(4)}, []Rule{OutOfSequence}},
		{"load of two moments", []Delivery{load(both(Read, 1)[:1], both(Read, 2)[1:]), transfer(3), transfer(4)}, []Rule{OutOfSequence, Unbalanced}},
		{"second load", []Delivery{load(both(Read, 1)), load(both(Read, 3)), transfer(4)}, []Rule{OutOfSequence}},
		{"hole that later changes cover", []Delivery{load(both(Read, 1)), transfer(2), transfer(4)}, []Rule{OutOfSequence}},
		{"two transactions as one", []Delivery{load(both(Read, 2)), {false, slices.Concat(both(Update, 3), both(Update, 4))}}, []Rule{Torn}},
	} {
		e := sound()
		e.Deliveries = c.deliveries
		if got := rulesBroken(e); !slices.Equal(got, slices.Sorted(slices.Values(c.want))) {
			t.Errorf("%s: broke %q, want %q", c.name, got, c.want)
		}
	}
}

func TestCommitOrderHoldsAcrossKeys(t *testing.T) {
	e := sound()
	for id := range int64(2) {
		created := Event{Key{"note", id}, Create, Row{Stamp: fmt.Sprint(id)}}
		changes := []Change{{Create, []Event{created}}}
		e.Journal = append(e.Journal, Transaction{Changes: changes, Asked: Tick(50 + 2*id), Done: Tick(51 + 2*id)})
		e.Records, e.Tables[created.Key] = append(e.Records, Record{Event: created}), created.Row
		e.Deliveries = slices.Insert(e.Deliveries, 4, Delivery{Changes: changes})
	}
	if got := rulesBroken(e); !slices.Equal(got, []Rule{OutOfSequence}) {
		t.Errorf("one after the other: broke %q", got)
	}
	e.Journal[5].Done = 60
	if got := rulesBroken(e); got != nil {
		t.Errorf("at the same time: broke %q", got)
	}
}

func TestEveryPlantedFlawIsNoticed(t *testing.T) {
	e := sound()
	if planted, err := Prove(e); err != nil || planted != len(flaws) {
		t.Errorf("%d of %d flaws: %v", planted, len(flaws), err)
	}
	if got := rulesBroken(e); got != nil {
		t.Errorf("the planting has changed the evidence, which now breaks %q", got)
	}
}
