package audit

import (
	"fmt"
	"slices"
)

// Reloaded is the operation of a row that a reload has published.
const Reloaded Op = "reloaded r"

// The rules for reloads.
const (
	Untimely   Rule = "a reloaded row is not as the stream has it there"
	Unreloaded Rule = "a completed reload lacks a row"
)

// Reloads are those that were completed, each of all tables.
type Reloads struct {
	Count int
	// From is a time before the first was asked for.
	From Tick
}

// CheckReloads holds the reloaded rows to their rules, and returns the evidence without
// them, for [Check]. Each must repeat what its key holds at that place, in its topic and
// for the consumer. So it changes no fold.
func CheckReloads(e Evidence, done Reloads) (rest Evidence, rows int, violations []Violation) {
	var events []Event
	for _, r := range e.Records {
		events = append(events, r.Event)
	}
	inTopics, violations := judgeReloaded("topic", events)
	events = nil
	for _, d := range e.Deliveries {
		for _, c := range d.Changes {
			events = append(events, c.Events...)
		}
	}
	delivered, more := judgeReloaded("consumer", events)
	violations = append(violations, more...)

	h := newHistory(e.Journal)
	for key := range e.Tables {
		rows += inTopics[key]
		if life := h.lives[key]; len(life) == 0 || e.Journal[h.places[life[0]].transaction].Done >= done.From {
			continue
		}
		if least := min(inTopics[key], delivered[key]); least < done.Count {
			violations = append(violations, Violation{Unreloaded, fmt.Sprintf("%d reloads have %s %d times in its topic, and %d times for the consumer", done.Count, key, inTopics[key], delivered[key])})
		} else if e.ExactlyOnce && inTopics[key] > done.Count {
			violations = append(violations, Violation{Duplicated, fmt.Sprintf("%d reloads have %s %d times", done.Count, key, inTopics[key])})
		}
	}

	e.Records = slices.DeleteFunc(slices.Clone(e.Records), func(r Record) bool { return r.Op == Reloaded })
	// One that also has changes stays, and is no whole transaction.
	e.Deliveries = slices.DeleteFunc(slices.Clone(e.Deliveries), func(d Delivery) bool {
		return !d.Load && len(d.Changes) > 0 && !slices.ContainsFunc(d.Changes, func(c Change) bool { return len(c.Events) != 1 || c.Events[0].Op != Reloaded })
	})
	return e, rows, violations
}

func judgeReloaded(where string, events []Event) (counts map[Key]int, violations []Violation) {
	counts, folded := map[Key]int{}, fold{}
	for _, e := range events {
		if e.Op != Reloaded {
			folded.apply(e)
		} else if counts[e.Key]++; folded[e.Key] != e.Row {
			violations = append(violations, Violation{Untimely, fmt.Sprintf("%s: %s meets %v", where, e, folded[e.Key])})
		}
	}
	return counts, violations
}
