package reloads

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

func TestMain(m *testing.M) { testbed.Suite(m, 8, nil) }

var sharedWorker = testbed.Shared("the shared worker", func(t testbed.T) *testbed.Worker {
	return startWorker(t, properties(t, "session.timeout.ms=600000", "rebalance.timeout.ms=600000"))
})

func properties(t testbed.T, more ...string) map[string]string {
	p := testbed.SharedKafka(t).WorkerProperties()
	for _, setting := range append(more, "key.converter.schemas.enable=false", "value.converter.schemas.enable=false", "exactly.once.source.support=enabled") {
		key, value, _ := strings.Cut(setting, "=")
		p[key] = value
	}
	return p
}

func startWorker(t testbed.T, properties map[string]string) *testbed.Worker {
	return testbed.StartWorker(t, testbed.WorkerOptions{Properties: properties})
}

// A rig is one connector, which takes no first snapshot unless a test asks.
type rig struct {
	*testbed.Connector
	t *testing.T
	// stem is what precedes a table's name in its topic's.
	stem string
}

func newRig(t *testing.T, w *testbed.Worker, config map[string]string, stem string, settings ...string) *rig {
	t.Helper()
	r := &rig{w.NewConnector(t, config["topic.prefix"], config), t, config["topic.prefix"] + "." + stem + "."}
	r.Submit(append([]string{"snapshot.mode=no_data"}, settings...)...)
	r.awaitStreaming()
	return r
}

func (r *rig) awaitStreaming() {
	r.t.Helper()
	r.Await(func() error { _, err := r.reloads(); return err })
}

type reload struct {
	ID, Table, State, Waiting, Error string
	Rows                             int
	EstimatedRows                    int `json:"estimated_rows"`
}

func (r *rig) reloads() ([]reload, error) {
	reply, err := r.Worker.Try(http.MethodGet, r.Path("/reloads"), nil)
	if err != nil || reply.Status != http.StatusOK {
		return nil, fmt.Errorf("%v: %w", reply, err)
	}
	var list struct{ Reloads []reload }
	err = json.Unmarshal(reply.Body, &list)
	return list.Reloads, err
}

// start takes the members of the request's body.
func (r *rig) start(members string) {
	r.t.Helper()
	if reply := r.Worker.CallSettled(r.t, http.MethodPost, r.Path("/reloads"), "{"+members+"}"); reply.Status != http.StatusAccepted {
		r.t.Fatalf("the reload is refused: %s", reply)
	}
}

// awaitLast waits until the latest reload passes a test.
func (r *rig) awaitLast(what string, holds func(reload) bool) (last reload) {
	r.t.Helper()
	r.Await(func() error {
		list, err := r.reloads()
		if err != nil || len(list) == 0 {
			return fmt.Errorf("there is no reload: %w", err)
		}
		if last = list[len(list)-1]; holds(last) {
			return nil
		} else if last.State == "FAILED" {
			r.t.Fatalf("the reload has failed: %s", last.Error)
		}
		return fmt.Errorf("the reload is not %s: %+v", what, last)
	})
	return last
}

func (r *rig) awaitState(state string) reload {
	r.t.Helper()
	return r.awaitLast(state, func(last reload) bool { return last.State == state })
}

func (r *rig) awaitWaiting(part string) {
	r.t.Helper()
	r.awaitLast("waiting for "+part, func(last reload) bool {
		if last.State == "COMPLETED" {
			r.t.Fatalf("the reload has not waited for %s", part)
		}
		return strings.Contains(last.Waiting, part)
	})
}

func (r *rig) command(args ...string) *testbed.Command {
	return testbed.Launch(r.t, nil, testbed.SpoorBinary(r.t), append([]string{"reload", "--url", r.Worker.URL, r.Name}, args...)...)
}

func (r *rig) mentions(text string, parts ...string) {
	r.t.Helper()
	if err := testbed.Mentions(text, parts...); err != nil {
		r.t.Error(err)
	}
}

const placeholder = "__debezium_unavailable_value"

type event struct {
	key   string
	Op    string
	After map[string]any
}

// events leaves tombstones out.
func (r *rig) events(table string) (events []event) {
	r.t.Helper()
	for _, record := range testbed.SharedKafka(r.t).Read(r.t, r.stem+table) {
		if record.Value == nil {
			continue
		}
		e, decoder := event{key: string(record.Key)}, json.NewDecoder(bytes.NewReader(record.Value))
		if decoder.UseNumber(); decoder.Decode(&e) != nil {
			r.t.Fatalf("no event: %s", record.Value)
		}
		events = append(events, e)
	}
	return events
}

// story gives each event as its operation and the start of its values, in the order of their columns' names.
func (r *rig) story(table string) (lines []string) {
	for _, e := range r.events(table) {
		line := e.Op
		for _, column := range slices.Sorted(maps.Keys(e.After)) {
			line += fmt.Sprintf(" %.3s", strings.Replace(fmt.Sprint(e.After[column]), placeholder, "?", 1))
		}
		lines = append(lines, line)
	}
	return lines
}

func (r *rig) awaitStory(table string, want ...string) {
	r.t.Helper()
	var got []string
	r.Await(func() error {
		if got = r.story(table); len(got) < len(want) {
			return fmt.Errorf("the topic has only %q, and should have %q", got, want)
		}
		return nil
	})
	if !slices.Equal(got, want) {
		r.t.Fatalf("the topic has\n%q, and should have\n%q", got, want)
	}
}

// readsTwice fails unless the table's topic has each of so many rows twice, and alike: from
// the snapshot, and from a reload.
func (r *rig) readsTwice(table string, rows int) {
	r.t.Helper()
	byKey := map[string][]string{}
	for _, e := range r.events(table) {
		byKey[e.key] = append(byKey[e.key], fmt.Sprint(e.Op, e.After))
	}
	for key, events := range byKey {
		if len(events) != 2 || events[0] != events[1] {
			r.t.Errorf("%s: key %s has %q", table, key, events)
		}
	}
	if len(byKey) != rows {
		r.t.Errorf("%s has %d keys, want %d", table, len(byKey), rows)
	}
}
