package ddl

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

var (
	kafka  *testbed.Kafka
	worker *testbed.Worker
	// group begins the names of the worker's own topics.
	group string
)

func TestMain(m *testing.M) {
	testbed.Suite(m, 6, func(t testbed.T) {
		kafka = testbed.StartKafka(t, testbed.KafkaOptions{})
		properties := kafka.SchemalessProperties()
		properties["config.providers"], properties["config.providers.file.class"] = "file", "org.apache.kafka.common.config.provider.FileConfigProvider"
		worker, group = testbed.StartWorker(t, testbed.WorkerOptions{Properties: properties}), properties["group.id"]
	})
}

type place struct {
	LSN   any // text in the ordered dialect
	Seq   int64
	Table string
}

func (p place) String() string { return fmt.Sprintf("%v/%019d", p.LSN, p.Seq) }

type event struct {
	Type, Origin  string
	Before, After *table
	Changes       []struct{ Kind, Column, Previous string }
	Statements    []string
	Source        place
}

type table struct {
	Table, Topic string
	Columns      []column
	Key          []string
}

type column struct {
	Name, Type, Default string
	Nullable            bool
}

func (t *table) names() (names []string) {
	for _, c := range t.Columns {
		names = append(names, c.Name)
	}
	return names
}

// String is as in "alter item(id,title) key(id): rename_column name>title".
func (e event) String() string {
	t, text := e.After, e.Type+" "
	if t == nil {
		t = e.Before
	} else if e.Type == "rename" {
		text += e.Before.Table + ">"
	}
	text += fmt.Sprintf("%s(%s) key(%s)", t.Table, strings.Join(t.names(), ","), strings.Join(t.Key, ","))
	for i, c := range e.Changes {
		if c.Previous != "" {
			c.Column = c.Previous + ">" + c.Column
		}
		text += []string{":", ";"}[min(i, 1)] + strings.TrimRight(" "+c.Kind+" "+c.Column, " ")
	}
	return text
}

type row struct {
	Op     string
	After  map[string]any
	Source place
}

// A run is a connector with DDL events.
type run struct {
	*testing.T
	*testbed.Connector
	db   *testbed.AnyDatabase
	seen int
}

func newRun(t *testing.T, server string, on *testbed.Worker, statements ...string) *run {
	db := testbed.NewAnyDatabase(t, server)
	db.Exec(t, statements...)
	r := &run{T: t, db: db, Connector: on.NewConnector(t, db.Name, db.ConnectorConfig(t, kafka))}
	r.Set("ddl.events=true", "ddl.events.poll.interval.ms=50", "envelope.dialect=ordered", "poll.interval.ms=20")
	return r
}

func (r *run) start(settings ...string) {
	r.Submit(settings...)
	r.db.AwaitStreaming(r.T)
}

func (r *run) stop() {
	r.Stop()
	r.db.AwaitStopped(r.T)
}

func (r *run) exec(statements ...string) { r.db.Exec(r.T, statements...) }

func read[V any](t *testing.T, topics ...string) (values []V) {
	existing := kafka.Topics(t)
	for _, rec := range kafka.Read(t, slices.DeleteFunc(topics, func(topic string) bool { return !slices.Contains(existing, topic) })...) {
		if rec.Value != nil {
			var v V
			testbed.Must(t, json.Unmarshal(rec.Value, &v))
			values = append(values, v)
		}
	}
	return values
}

func (r *run) events() []event { return read[event](r.T, r.db.Name+".ddl") }

// expect waits for the next events.
func (r *run) expect(want ...string) (events []event) {
	r.Helper()
	r.Await(func() error {
		if events = r.events()[r.seen:]; len(events) < len(want) {
			return fmt.Errorf("got only %q, want %q", events, want)
		}
		return nil
	})
	if got := fmt.Sprintf("%q", events); got != fmt.Sprintf("%q", want) {
		r.Fatalf("got  %s\nwant %q", got, want)
	}
	r.seen += len(events)
	return events
}

// step runs a statement, and expects its events.
func (r *run) step(statement string, want ...string) []event {
	r.Helper()
	r.exec(statement)
	return r.expect(want...)
}

func (r *run) rows(table string, n int) (rows []row) {
	r.Await(func() error {
		if rows = read[row](r.T, r.db.Topic(table)); len(rows) < n {
			return fmt.Errorf("%s has %d of %d rows", table, len(rows), n)
		}
		return nil
	})
	return rows
}

// checkRows holds each row to the definition that the events up to its place have given its table.
func checkRows(t *testing.T, events []event, rows []row) {
	t.Helper()
	for _, row := range rows {
		var current *table
		for _, e := range events {
			if e.Source.String() > row.Source.String() {
				continue
			} else if e.After != nil && e.After.Table == row.Source.Table {
				current = e.After
			} else if e.Before != nil && e.Before.Table == row.Source.Table {
				current = nil
			}
		}
		if current == nil || len(current.Columns) != len(row.After) || slices.ContainsFunc(current.names(), func(name string) bool { _, has := row.After[name]; return !has }) {
			t.Errorf("the row %v at %v meets the definition %+v", row.After, row.Source, current)
		}
	}
}
