package capture

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"pgregory.net/rapid"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/envelope/jsonenc"
	"github.com/spoorcdc/spoor/offsets"
)

type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

// A batchSink is an output that keeps what it is sent.
type batchSink struct {
	connect.Output
	batches []*connect.Batch
}

func (*batchSink) NewBatch() *connect.Batch                        { return new(connect.Batch) }
func (*batchSink) Meter(create func() connect.Meter) connect.Meter { return create() }

func (s *batchSink) Send(_ context.Context, b *connect.Batch) error {
	s.batches = append(s.batches, b)
	return nil
}

var (
	modelColumns = []Column{{Name: "id", Schema: Long}, {Name: "n", Schema: OptionalLong}, {Name: "body", Schema: Text, IsText: true}}
	modelSource  = SourceSchema("test")
)

func planModel(rules *Rules, table string) (*Table, error) {
	id := TableID{Schema: "s", Name: table}
	selection, err := rules.Select(id, []string{"id", "n", "body"}, []int{0})
	if err != nil {
		return nil, err
	}
	return rules.Plan(id, modelColumns, selection, modelSource)
}

// A modelRow has a large value in body.
type modelRow struct {
	id, n int64
	body  string
}

const unavailable = "placeholder"

// A modelChange has neither row if it is a truncation.
type modelChange struct {
	table         int
	before, after *modelRow
	commit        uint64
	ends          bool // its transaction
}

// drawLog makes up the transactions of two tables.
func drawLog(t *rapid.T) (log []modelChange) {
	tables, commit := [2]map[int64]*modelRow{{}, {}}, uint64(10)
	for i := range rapid.IntRange(1, 40).Draw(t, "changes") {
		c := modelChange{table: rapid.IntRange(0, 1).Draw(t, "table"), commit: commit, ends: rapid.IntRange(0, 2).Draw(t, "goes on") == 0}
		rows, id, kind := tables[c.table], rapid.Int64Range(1, 3).Draw(t, "id"), rapid.IntRange(0, 19).Draw(t, "kind")
		c.before, c.after = rows[id], &modelRow{id, rapid.Int64Range(0, 3).Draw(t, "n"), fmt.Sprint("body ", i)}
		if c.before != nil && rapid.Bool().Draw(t, "keeps its body") {
			c.after.body = c.before.body
		}
		switch other := id%3 + 1; {
		case kind == 19:
			c.before, c.after = nil, nil
			clear(rows)
		case c.before != nil && kind < 6:
			c.after = nil
		case c.before != nil && kind < 12 && rows[other] == nil:
			c.after.id = other
		}
		if delete(rows, id); c.after != nil {
			rows[c.after.id] = c.after
		}
		if log = append(log, c); c.ends {
			commit += 10
		}
	}
	log[len(log)-1].ends = true
	return log
}

// A modelTask is one attempt to publish a log.
type modelTask struct {
	*Emitter
	t      failer
	sink   batchSink
	tables [2]*Table
	// wholeRows is REPLICA IDENTITY FULL.
	wholeRows bool
	open      bool
}

func newModelTask(t failer, wholeRows bool, settings ...string) *modelTask {
	t.Helper()
	rules, err := rulesOf(append([]string{"skipped.operations=none"}, settings...)...)
	m := &modelTask{t: t, wholeRows: wholeRows}
	for i := 0; i < len(m.tables) && err == nil; i++ {
		m.tables[i], err = planModel(rules, fmt.Sprint("t", i))
	}
	if err != nil {
		t.Fatalf("%v", err)
	}
	m.Emitter = rules.NewEmitter(&m.sink)
	m.SetSource(Source{Prepare: func(context.Context, offsets.Offset) error { return nil }})
	return m
}

func (m *modelTask) row(t *Table, cells ...envelope.Value) []envelope.Value {
	row := m.NewRow(t)
	for i, v := range cells {
		if t.Slot(i) >= 0 {
			row[t.Slot(i)] = v
		}
	}
	return row
}

// publish does as the PostgreSQL connector.
func (m *modelTask) publish(log []modelChange, i int) {
	c := log[i]
	if !m.open {
		m.OpenSpan(connect.Span{Commit: offsets.Commit{Low: c.commit}, Micros: int64(c.commit) * 1000}, i > 0 && !log[i-1].ends)
	}
	t, source := m.tables[c.table], m.NewSource(modelSource, "db", 0)
	var before, after []envelope.Value
	if r := c.before; r != nil && m.wholeRows {
		before = m.row(t, envelope.Int(r.id), envelope.Int(r.n), envelope.String(r.body))
	} else if r != nil && (c.after == nil || c.after.id != r.id) {
		before = m.row(t, envelope.Int(r.id), envelope.Absent(envelope.Value{}), envelope.Absent(envelope.String("")))
	}
	if r := c.after; r != nil {
		body := envelope.String(r.body)
		if !m.wholeRows && c.before != nil && c.before.body == r.body {
			body = envelope.Unchanged(envelope.String(unavailable))
		}
		after = m.row(t, envelope.Int(r.id), envelope.Int(r.n), body)
	}
	switch {
	case c.before == nil && c.after == nil:
		m.Truncate(t, source)
	case c.before == nil:
		m.Insert(t, after, source)
	case c.after == nil:
		m.Delete(t, before, source)
	default:
		m.Update(t, before, after, source)
	}
	if m.open = !c.ends; c.ends {
		m.CloseSpan()
	}
}

func (m *modelTask) send() *connect.Batch {
	m.t.Helper()
	if err := m.SendAt(context.Background(), offsets.Offset{}); err != nil {
		m.t.Fatalf("%v", err)
	}
	return m.sink.batches[len(m.sink.batches)-1]
}

// publishAll returns the records of one batch.
func (m *modelTask) publishAll(log []modelChange) []envelope.Record {
	m.t.Helper()
	for i := range log {
		m.publish(log, i)
	}
	return m.send().Records
}

func jsonOf(s *envelope.Schema, v envelope.Value) string {
	encode, err := jsonenc.Plan(s, jsonenc.Options{})
	var text []byte
	if err == nil {
		text, err = encode([]byte{}, v)
	}
	if err != nil {
		panic(err)
	}
	return string(text)
}

func opOfRecord(rec envelope.Record) string {
	if rec.Shape.Value == nil {
		return "-"
	}
	return rec.Value.Items()[rec.Shape.Value.FieldIndex("op")].Text()
}

// A replica has rows by topic and key.
type replica map[string][]envelope.Value

// fold carries values over placeholders. With byTombstone it is a compacted topic, which
// does not look into a delete.
func (r replica) fold(records []envelope.Record, byTombstone bool) replica {
	for _, rec := range records {
		switch key := rec.Shape.Topic + " " + jsonOf(rec.Shape.Key, rec.Key); opOfRecord(rec) {
		case OpTruncate:
			maps.DeleteFunc(r, func(other string, _ []envelope.Value) bool { return strings.HasPrefix(other, key) })
		case OpDelete:
			if !byTombstone {
				delete(r, key)
			}
		case "-":
			delete(r, key)
		default:
			row := slices.Clone(rec.Value.Items()[eventAfter].Items())
			for i := range row {
				if row[i].IsUnchanged() && r[key] != nil {
					row[i] = r[key][i]
				}
			}
			r[key] = row
		}
	}
	return r
}

func (r replica) String() string {
	var text strings.Builder
	for _, key := range slices.Sorted(maps.Keys(r)) {
		text.WriteString(key)
		for _, v := range r[key] {
			if v.Kind() == envelope.KindInt {
				fmt.Fprint(&text, " ", v.Int())
			} else {
				fmt.Fprintf(&text, " %q", v.Text())
			}
		}
		text.WriteString("\n")
	}
	return text.String()
}
