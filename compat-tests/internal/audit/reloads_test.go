package audit

import (
	"slices"
	"testing"
)

func TestTheAuditNoticesEachFlawOfAReload(t *testing.T) {
	key := Key{"account", 1}
	older, newer := Row{Stamp: "1"}, Row{Stamp: "2"}
	create, update := Event{key, Create, older}, Event{key, Update, newer}
	for name, c := range map[string]struct {
		events []Event
		want   Rule
	}{
		"sound":                 {[]Event{create, {key, Reloaded, older}, update}, ""},
		"over a newer change":   {[]Event{create, update, {key, Reloaded, older}}, Untimely},
		"ahead of the stream":   {[]Event{create, {key, Reloaded, newer}, update}, Untimely},
		"after a delete":        {[]Event{create, {Key: key, Op: Delete}, {key, Reloaded, older}}, Untimely},
		"a row is left out":     {[]Event{create, update}, Unreloaded},
		"a row is there double": {[]Event{create, update, {key, Reloaded, newer}, {key, Reloaded, newer}}, Duplicated},
	} {
		e := Evidence{ExactlyOnce: true, Tables: map[Key]Row{key: newer}, Journal: []Transaction{{Changes: []Change{{Create, []Event{create}}}, Done: 1}}}
		for _, event := range c.events {
			e.Records, e.Deliveries = append(e.Records, Record{Event: event}), append(e.Deliveries, Delivery{Changes: []Change{{event.Op, []Event{event}}}})
		}
		rest, _, violations := CheckReloads(e, Reloads{Count: 1, From: 2})
		if (c.want == "") != (len(violations) == 0) || slices.ContainsFunc(violations, func(v Violation) bool { return v.Rule != c.want }) {
			t.Errorf("%s: got %v, want %q", name, violations, c.want)
		}
		if len(rest.Records) != len(rest.Deliveries) || slices.ContainsFunc(rest.Records, func(r Record) bool { return r.Op == Reloaded }) {
			t.Errorf("%s: reloaded rows are left: %v", name, rest)
		}
	}
}
