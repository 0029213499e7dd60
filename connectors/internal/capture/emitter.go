package capture

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/google/uuid"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/envelope"
)

// An Emitter makes events of changes and collects them in a batch. The
// connector decides when to send it, since only it knows the position.
//
// Rows and source blocks come from the emitter and belong to its current
// batch, so no Send may fall between asking for them and handing them back.
type Emitter struct {
	out    connect.Output
	batch  *connect.Batch
	source Source
	log    *slog.Logger

	commitMicros int64 // of the latest transaction, until its last records are sent

	headers  []envelope.Value
	constant [SourceOwn]envelope.Value // of the source block

	skipCreates, skipUpdates, skipDeletes, skipTruncates bool
	tombstones, skipUnchanged, wholeKeyChanges           bool

	heartbeat   heartbeat
	transaction *transaction // nil without provide.transaction.metadata
	muted       bool
	completing  bool

	span connect.Span // the open one, with no changes
	// spanned is set if the batch has the open span, and listed if any had.
	spanned, listed bool

	metrics   *Metrics
	uncounted uncounted
}

// NewEmitter starts a task's first batch.
func (r *Rules) NewEmitter(out connect.Output) *Emitter {
	e := &Emitter{
		out: out, log: r.log, batch: out.NewBatch(), metrics: r.metricsOf(out),
		skipCreates: r.Skips(OpCreate), skipUpdates: r.Skips(OpUpdate), skipDeletes: r.Skips(OpDelete), skipTruncates: r.Skips(OpTruncate),
		tombstones: tombstones.Get(r.cfg), skipUnchanged: skipUnchanged.Get(r.cfg),
		heartbeat: r.newHeartbeat(), transaction: r.newTransaction(),
	}
	name, connector := envelope.String(r.naming.prefix), envelope.String(r.connector)
	e.constant[sourceVersion], e.constant[sourceConnector], e.constant[sourceName] = envelope.String(Version), connector, name
	if r.contextHeaders() != nil {
		task, run := cmp.Or(r.cfg.Raw()["task.id"], "0"), uuid.Must(uuid.NewV7()).String()
		e.headers = []envelope.Value{name, envelope.String(task), connector, envelope.String(run)}
	}
	return e
}

// KeepKeyChangesWhole makes skipped.operations spare the delete and the create of
// a change of key.
func (e *Emitter) KeepKeyChangesWhole() { e.wholeKeyChanges = true }

// Batch lends the current batch, for the connector to measure and to give its
// offsets.
func (e *Emitter) Batch() *connect.Batch { return e.batch }

// Arena lends the current batch's arena.
func (e *Emitter) Arena() *envelope.Arena { return &e.batch.Arena }

// Send sends the current batch and starts the next.
func (e *Emitter) Send(ctx context.Context) error {
	full := e.batch
	e.metrics.count(full, e.uncounted, time.Now())
	e.batch, e.spanned, e.uncounted = e.out.NewBatch(), false, uncounted{}
	return e.out.Send(ctx, full)
}

// Mute makes events count towards their transaction without being published,
// while the part of it that Kafka already has is read again.
func (e *Emitter) Mute(muted bool) { e.muted = muted }

// Complete publishes what Kafka lacks of the change that Debezium stopped at.
// The records of a change share one offset, and Debezium can stop between them.
// emit makes the change's events. The trail does not list such a remainder,
// since another attempt may find it written, and must count as this one does.
func (e *Emitter) Complete(ctx context.Context, emit func() error) error {
	first := len(e.batch.Records)
	e.completing = true
	err := emit()
	e.completing = false
	records := e.batch.Records[first:]
	written := len(records)
	if err == nil && len(records) > 1 {
		if written, err = e.out.Written(ctx, records); err != nil {
			written = len(records)
		}
	}
	e.batch.Records = slices.Delete(e.batch.Records, first, first+written)
	return err
}

// NewRow returns the null slots for one row of t.
func (e *Emitter) NewRow(t *Table) []envelope.Value { return e.batch.Arena.Values(t.width) }

// NewSource returns a source block with the shared slots filled in but for the
// sequence. micros is when the change was committed.
func (e *Emitter) NewSource(schema *envelope.Schema, database string, micros int64) []envelope.Value {
	s := e.batch.Arena.Values(len(schema.Fields))
	copy(s, e.constant[:sourceName+1])
	s[SourceDatabase] = envelope.String(database)
	s[sourceMillis], s[sourceMicros], s[sourceNanos] = envelope.Int(micros/1000), envelope.Int(micros), envelope.Int(micros*1000)
	return s
}

func (e *Emitter) add(rec envelope.Record) {
	if !e.muted {
		e.batch.Records = append(e.batch.Records, rec)
	}
}

// Insert publishes a new row.
func (e *Emitter) Insert(t *Table, after, source []envelope.Value) {
	if !e.skipCreates {
		first, key := len(e.batch.Records), t.keyOf(after, e.Arena())
		e.event(t, t.event, key, e.headers, OpCreate, envelope.Value{}, t.imageOf(after, e.Arena()), source)
		e.list(t.name, OpCreate, first)
	}
}

// Update publishes a changed row; before is nil if the log has no old row. A
// change of key is a delete under the old key, and a create under the new.
func (e *Emitter) Update(t *Table, before, after, source []envelope.Value) {
	defer e.list(t.name, OpUpdate, len(e.batch.Records))
	a := e.Arena()
	key := t.keyOf(after, a)
	oldKey := key
	if before != nil && t.KnowsKey(before) {
		oldKey = t.keyOf(before, a)
	}
	oldImage, newImage := t.imageOf(before, a), t.imageOf(after, a)
	switch {
	case !oldKey.Equal(key):
		if !e.skipDeletes || e.wholeKeyChanges {
			e.remove(t, t.oldEvent, t.oldTombstone, oldKey, e.headersAfter(key), oldImage, source)
		}
		if !e.skipCreates || e.wholeKeyChanges {
			e.event(t, t.newEvent, key, e.headersAfter(oldKey), OpCreate, envelope.Value{}, newImage, source)
		}
	case e.skipUpdates:
	case e.skipUnchanged && oldImage.Equal(newImage) && !slices.ContainsFunc(oldImage.Items(), envelope.Value.IsAbsent):
	default:
		e.event(t, t.event, key, e.headers, OpUpdate, oldImage, newImage, source)
	}
}

// Delete publishes the end of a row, whose key must be known.
func (e *Emitter) Delete(t *Table, before, source []envelope.Value) {
	if !e.skipDeletes {
		first, key := len(e.batch.Records), t.keyOf(before, e.Arena())
		e.remove(t, t.event, t.tombstone, key, e.headers, t.imageOf(before, e.Arena()), source)
		e.list(t.name, OpDelete, first)
	}
}

// Truncate publishes the end of all rows.
func (e *Emitter) Truncate(t *Table, source []envelope.Value) {
	if !e.skipTruncates {
		first := len(e.batch.Records)
		e.event(t, t.truncate, envelope.Value{}, e.headers, OpTruncate, envelope.Value{}, envelope.Value{}, source)
		e.list(t.name, OpTruncate, first)
	}
}

// Message publishes a change that belongs to no table.
func (e *Emitter) Message(rec envelope.Record) {
	first := len(e.batch.Records)
	e.add(rec)
	e.list("", OpMessage, first)
}

func (e *Emitter) remove(t *Table, event, tombstone *envelope.Shape, key envelope.Value, headers []envelope.Value, before envelope.Value, source []envelope.Value) {
	e.event(t, event, key, headers, OpDelete, before, envelope.Value{}, source)
	if e.tombstones {
		e.add(envelope.Record{Shape: tombstone, Key: key, Headers: headers})
	}
}

func (e *Emitter) headersAfter(first envelope.Value) []envelope.Value {
	headers := e.Arena().Values(1 + len(e.headers))
	headers[0] = first
	copy(headers[1:], e.headers)
	return headers
}

func (e *Emitter) event(t *Table, shape *envelope.Shape, key envelope.Value, headers []envelope.Value, op string, before, after envelope.Value, source []envelope.Value) {
	v, now := e.Arena().Values(eventWidth), time.Now().UnixNano()
	v[eventBefore], v[eventAfter], v[eventSource], v[eventOp] = before, after, envelope.List(source), envelope.String(op)
	v[eventMillis], v[eventMicros], v[eventNanos] = envelope.Int(now/1e6), envelope.Int(now/1e3), envelope.Int(now)
	if e.transaction != nil {
		v[eventTransaction] = e.CountEvent(t.name)
	}
	e.add(envelope.Record{Shape: shape, Key: key, Value: envelope.List(v), Headers: headers})
}

// SourceOf returns the source block of a record that an emitter made, or nil
// if it has none.
func SourceOf(rec *envelope.Record) []envelope.Value {
	if rec.Shape.Value != nil {
		if i := rec.Shape.Value.FieldIndex("source"); i >= 0 {
			return rec.Value.Items()[i].Items()
		}
	}
	return nil
}
