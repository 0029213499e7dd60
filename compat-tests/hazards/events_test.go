package hazards

import (
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

const createItem = "CREATE TABLE item (id int PRIMARY KEY, n int)"

type event = testbed.Event[sourceBlock]

// A sourceBlock is what the tests read of one.
type sourceBlock struct {
	LSN  int64
	Xmin *int64
}

func (r *rig) topic(table string) string { return r.name + ".public." + table }

func (r *rig) decode(record *kgo.Record) event {
	r.Helper()
	return testbed.DecodeEvent[sourceBlock](r, record)
}

// events returns what a table's topic holds now.
func (r *rig) events(table string) (events []event) {
	r.Helper()
	r.kafka.Scan(r, func(record *kgo.Record) { events = append(events, r.decode(record)) }, r.topic(table))
	return events
}

func (r *rig) count(table string) int {
	r.Helper()
	return int(r.kafka.Count(r, r.topic(table)))
}

func (r *rig) awaitCount(table string, least int) {
	r.Helper()
	r.Await(func() error {
		if got := r.count(table); got < least {
			return fmt.Errorf("the topic of %s has %d records, want %d", table, got, least)
		}
		return nil
	})
}

// expect waits for as many events as wanted, and compares all that there are.
func (r *rig) expect(table string, want ...string) []event {
	r.Helper()
	r.awaitCount(table, len(want))
	events := r.events(table)
	var got []string
	for _, e := range events {
		got = append(got, e.String())
	}
	r.Same("the events of "+table, want, got)
	return events
}

// series gives one line for each number from first to last.
func series(format string, first, last int) (lines []string) {
	for i := first; i <= last; i++ {
		lines = append(lines, fmt.Sprintf(format, i))
	}
	return lines
}

// foldsToTable compares each key's last event with a table whose key is id, and
// whose columns look the same in an event and in PostgreSQL's JSON.
func (r *rig) foldsToTable(table string) {
	r.Helper()
	folded := map[string]string{}
	for _, e := range r.events(table) {
		if e.Op == "" || e.Op == "d" {
			delete(folded, e.Key)
		} else {
			folded[e.Key] = string(e.After)
		}
	}
	rows := testbed.Query[map[string]string](r, r.db,
		`SELECT coalesce(json_object_agg(format('{"id":%s}', id), row_to_json(t)::text), '{}') FROM `+table+" t")
	var wrong []string
	for key, row := range rows {
		if folded[key] != row {
			wrong = append(wrong, fmt.Sprintf("%s is %.200s in the table and %.200q in the topic", key, row, folded[key]))
		}
		delete(folded, key)
	}
	for key := range folded {
		wrong = append(wrong, key+" is only in the topic")
	}
	if len(wrong) > 0 {
		r.Fatalf("%d keys of %s differ, such as:\n%s", len(wrong), table, strings.Join(wrong[:min(len(wrong), 5)], "\n"))
	}
}
