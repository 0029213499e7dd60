package pipeline

import (
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/offsets"
)

// operations reads the operations of a source back from Debezium's events, so
// that a connector does nothing for a processor, and pays nothing without one.
type operations struct {
	layouts envelope.Plans[*layout]

	// What is left of the batch.
	changes []connect.Change
	spans   []connect.Span
	spanned int // changes of spans[0] that have been read
	next    int // the first record that no operation has taken

	op          connect.Operation
	headers     []connect.Header
	transaction struct {
		position offsets.Commit
		own      envelope.Value
		id       string
	}
}

// A layout has the slots of an event, each -1 if there is none.
type layout struct {
	op, before, after, source int
	// Of the source block.
	micros, millis, transaction, user int
	// halfOfKeyChange is set if the first header is the other key.
	halfOfKeyChange bool
}

func (o *operations) layoutOf(shape *envelope.Shape) *layout {
	l, ok := o.layouts.Get(shape)
	if !ok {
		l = planLayout(shape)
		o.layouts.Put(shape, l)
	}
	return l
}

// planLayout returns nil for records that are no change events.
func planLayout(shape *envelope.Shape) *layout {
	event := shape.Value
	if event == nil || event.FieldIndex("op") < 0 || event.FieldIndex("source") < 0 {
		return nil
	}
	l := &layout{op: event.FieldIndex("op"), before: event.FieldIndex("before"), after: firstField(event, "after", "message"), source: event.FieldIndex("source")}
	source := event.Fields[l.source].Schema
	l.micros, l.millis, l.user = source.FieldIndex("ts_us"), source.FieldIndex("ts_ms"), source.FieldIndex("user_name")
	l.transaction = firstField(source, "txId", "gtid", "commit_lsn")
	l.halfOfKeyChange = len(shape.Headers) > 0 && slices.Contains([]string{"__debezium.newkey", "__debezium.oldkey"}, shape.Headers[0].Name)
	return l
}

func firstField(s *envelope.Schema, names ...string) int {
	return slices.IndexFunc(s.Fields, func(f envelope.Field) bool { return slices.Contains(names, f.Name) })
}

func slot(d connect.Data, i int) connect.Data {
	if i < 0 || d.IsNull() {
		return connect.Data{}
	}
	return connect.Data{Schema: d.Schema.Fields[i].Schema, Value: d.Items()[i]}
}

func keyOf(rec *envelope.Record) connect.Data {
	return connect.Data{Schema: rec.Shape.Key, Value: rec.Key}
}

func valueOf(rec *envelope.Record) connect.Data {
	return connect.Data{Schema: rec.Shape.Value, Value: rec.Value}
}

func (o *operations) begin(b *connect.Batch) {
	o.changes, o.spans, o.spanned, o.next = b.Changes, b.Spans, 0, 0
}

// read returns the operation that starts at a record, or nil for a record such
// as a heartbeat. It moves next past them.
func (o *operations) read(records []envelope.Record, index int) *connect.Operation {
	op, first := &o.op, &records[index]
	*op = connect.Operation{Topic: first.Shape.Topic, Key: keyOf(first), Default: op.Default}
	l := o.layoutOf(first.Shape)
	for len(o.changes) > 0 && o.changes[0].First == o.changes[0].End {
		o.takeChange()
	}
	switch {
	case len(o.changes) > 0 && int(o.changes[0].First) == index:
		c := o.changes[0]
		op.Kind, op.Table, op.Position = connect.OpKind(c.Op), c.Table, o.takeChange()
		o.next = int(c.End)
	case l != nil:
		// The trail does not list the change at which Debezium stopped.
		op.Table, o.next = tableOf(slot(valueOf(first), l.source)), o.endOfChange(records, index)
	default:
		o.next = index + 1
		return nil
	}
	if records = records[index:o.next]; l != nil {
		o.readEvents(l, first, &records[len(records)-1])
	}
	o.readDefaults(records)
	return op
}

// takeChange returns the position of the next change.
func (o *operations) takeChange() offsets.Commit {
	o.changes = o.changes[1:]
	for len(o.spans) > 0 && o.spanned == o.spans[0].Changes {
		o.spans, o.spanned = o.spans[1:], 0
	}
	if o.spanned++; len(o.spans) == 0 || o.spans[0].Snapshot {
		return offsets.Commit{}
	}
	return o.spans[0].Commit
}

func (o *operations) endOfChange(records []envelope.Record, index int) int {
	l, end, limit := o.layoutOf(records[index].Shape), index+1, len(records)
	if len(o.changes) > 0 {
		limit = int(o.changes[0].First)
	}
	if kindOf(&records[index], l) != connect.OpDelete {
		return end
	}
	if end < limit && records[end].Shape.Value == nil {
		end++
	}
	if end < limit && l.halfOfKeyChange {
		if next := o.layoutOf(records[end].Shape); next != nil && next.halfOfKeyChange && kindOf(&records[end], next) == connect.OpInsert {
			end++
		}
	}
	return end
}

func kindOf(rec *envelope.Record, l *layout) connect.OpKind {
	if letter := slot(valueOf(rec), l.op).Text(); letter != "" {
		return connect.OpKind(letter[0])
	}
	return 0
}

func tableOf(source connect.Data) string {
	qualifier := source.Field("schema")
	if qualifier.IsNull() {
		qualifier = source.Field("db")
	}
	return strings.Trim(qualifier.Text()+"."+source.Field("table").Text(), ".")
}

// readEvents joins the halves of a key change. If skipped.operations has left
// only one, that is a delete or an insert.
func (o *operations) readEvents(l *layout, first, last *envelope.Record) {
	op, event := &o.op, valueOf(first)
	op.Kind, op.Before, op.After, op.Source = kindOf(first, l), slot(event, l.before), slot(event, l.after), slot(event, l.source)
	if last != first && last.Shape.Value != nil {
		op.Kind, op.OldKey, op.Key, op.After = connect.OpUpdate, op.Key, keyOf(last), slot(valueOf(last), l.after)
	}
	if micros := slot(op.Source, l.micros); !micros.IsNull() {
		op.CommitTime = time.UnixMicro(micros.Int()).UTC()
	} else if millis := slot(op.Source, l.millis); !millis.IsNull() {
		op.CommitTime = time.UnixMilli(millis.Int()).UTC()
	}
	op.User = strings.Clone(slot(op.Source, l.user).Text())
	op.TransactionID = o.transactionID(slot(op.Source, l.transaction).Value, op.Position)
}

// transactionID allocates once for each transaction, so a processor may keep it.
func (o *operations) transactionID(own envelope.Value, position offsets.Commit) string {
	t := &o.transaction
	if t.position == position && t.own.Equal(own) {
		return t.id
	}
	switch t.position, t.own = position, own.Clone(); {
	case own.Kind() == envelope.KindInt:
		t.id = strconv.FormatInt(own.Int(), 10)
	case own.IsNull() && position != offsets.Commit{}:
		t.id = position.String()
	default:
		t.id = t.own.Text()
	}
	return t.id
}

func (o *operations) readDefaults(records []envelope.Record) {
	o.headers, o.op.Default = o.headers[:0], o.op.Default[:0]
	for i := range records {
		rec, from := &records[i], len(o.headers)
		for j, h := range rec.Shape.Headers {
			o.headers = append(o.headers, connect.Header{Name: h.Name, Value: connect.Data{Schema: h.Schema, Value: rec.Headers[j]}})
		}
		o.op.Default = append(o.op.Default, connect.Record{
			Topic: rec.Shape.Topic, Partition: rec.Partition, Pinned: rec.Pinned, Key: keyOf(rec), Value: valueOf(rec), Headers: slices.Clip(o.headers[from:]),
		})
	}
}
