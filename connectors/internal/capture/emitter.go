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
	rules  *Rules
	out    connect.Output
	batch  *connect.Batch
	source Source
	log    *slog.Logger

	commitMicros int64 // of the latest transaction, until its last records are sent
	turnBegan    int64 // stands for the clock while a snapshot publishes a row

	headers  []envelope.Value
	constant [SourceOwn]envelope.Value // of the source block

	skipCreates, skipUpdates, skipDeletes, skipTruncates bool
	tombstones, skipUnchanged, wholeKeyChanges           bool

	heartbeat   heartbeat
	notifier    notifier
	transaction *transaction // nil without provide.transaction.metadata
	ddl         *ddlEvents   // nil without ddl.events
	net         *netter      // nil without net.changes
	order       order
	ordered     bool
	hasSent     bool
	failureMode string
	refused     error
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
		rules: r,
		out:   out, log: r.log, batch: out.NewBatch(), metrics: r.metricsOf(out),
		skipCreates: r.Skips(OpCreate), skipUpdates: r.Skips(OpUpdate), skipDeletes: r.Skips(OpDelete), skipTruncates: r.Skips(OpTruncate),
		tombstones: tombstones.Get(r.cfg), skipUnchanged: skipUnchanged.Get(r.cfg),
		heartbeat: r.newHeartbeat(), notifier: r.newNotifier(), transaction: r.newTransaction(),
		net: r.newNetter(), ordered: r.Ordered(), failureMode: ProcessingFailures.Get(r.cfg),
	}
	name, connector := envelope.String(r.naming.prefix), envelope.String(r.connector)
	e.constant[sourceVersion], e.constant[sourceConnector], e.constant[sourceName] = envelope.String(Version), connector, name
	if r.contextHeaders() != nil {
		task, run := cmp.Or(r.cfg.Raw()["task.id"], "0"), uuid.Must(uuid.NewV7()).String()
		e.headers = []envelope.Value{name, envelope.String(task), connector, envelope.String(run)}
	}
	return e
}

// TopicOf is [Rules.TopicOf], for the emitter's goroutine.
func (e *Emitter) TopicOf(id TableID) (string, error) { return e.rules.TopicOf(id) }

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
	if e.refused != nil {
		return e.refused // the batch's offset may be past that row
	}
	full := e.batch
	if e.metrics.count(full, e.uncounted, time.Now()); e.net != nil {
		e.net.reduce(full)
	}
	e.order.text, e.hasSent = envelope.Value{}, true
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

// read publishes a row that was read from its table, unless a rule leaves it out. The
// source block must have its snapshot mark.
func (e *Emitter) read(t *Table, row []envelope.Value, source envelope.Value) (published bool) {
	if published, _ = e.admits(t, row); published {
		e.create(t, OpRead, row, source)
	}
	return published
}

// Insert publishes a new row.
func (e *Emitter) Insert(t *Table, after, source []envelope.Value) {
	if e.skipCreates || t.skipCreates {
		return
	}
	if admitted, _ := e.admits(t, after); admitted {
		e.create(t, OpCreate, after, envelope.List(source))
	}
}

func (e *Emitter) create(t *Table, op string, row []envelope.Value, source envelope.Value) {
	first, key := len(e.batch.Records), t.keyOf(row, e.Arena())
	e.event(t, t.event, key, e.headers, op, envelope.Value{}, t.imageOf(row, e.Arena()), source)
	e.list(t.name, op, first)
}

// Update publishes a changed row; before is nil if the log has no old row. A
// change of key is a delete under the old key, and a create under the new.
func (e *Emitter) Update(t *Table, before, after, source []envelope.Value) {
	if t.skipUpdates || t.hasFormulas && !e.staysAdmitted(t, before, after, source) {
		return
	}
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
		if (!e.skipDeletes || e.wholeKeyChanges) && !t.skipDeletes {
			e.remove(t, t.oldEvent, t.oldTombstone, oldKey, e.headersAfter(key), oldImage, source)
		}
		if (!e.skipCreates || e.wholeKeyChanges) && !t.skipCreates {
			e.event(t, t.newEvent, key, e.headersAfter(oldKey), OpCreate, envelope.Value{}, newImage, envelope.List(source))
		}
	case e.skipUpdates:
	case e.skipUnchanged && oldImage.Equal(newImage) && !slices.ContainsFunc(oldImage.Items(), envelope.Value.IsAbsent):
	default:
		e.event(t, t.event, key, e.headers, OpUpdate, oldImage, newImage, envelope.List(source))
	}
}

// staysAdmitted reports whether an update is to be published as one. Of a row that
// enters the conditions it publishes a create, and of one that leaves them a delete.
func (e *Emitter) staysAdmitted(t *Table, before, after, source []envelope.Value) bool {
	is, ok := e.admits(t, after)
	if !ok {
		return false
	}
	// Nothing but the key: the delete must not show the row that the conditions keep back.
	if before == nil || !t.KnowsKey(before) {
		if before != nil {
			t.deriveOld(before, e.Arena())
		}
		before = t.keyOnly(after, e.Arena())
	}
	switch was := t.admitted(before, e.Arena()); {
	case was && is:
		return true
	case e.skipUpdates:
	case is && !e.skipCreates && !t.skipCreates:
		e.create(t, OpCreate, after, envelope.List(source))
	case was && !e.skipDeletes && !t.skipDeletes:
		e.delete(t, before, source)
	}
	return false
}

// Delete publishes the end of a row, whose key must be known.
func (e *Emitter) Delete(t *Table, before, source []envelope.Value) {
	if !e.skipDeletes && !t.skipDeletes && (!t.hasFormulas || t.admitted(before, e.Arena())) {
		e.delete(t, before, source)
	}
}

// Erase takes a key out of its topic, whatever the settings skip. The row needs only its key.
func (e *Emitter) Erase(t *Table, row, source []envelope.Value) {
	e.order.seq = e.order.last // it follows the rows that were read
	e.delete(t, t.keyOnly(row, e.Arena()), source)
}

func (e *Emitter) delete(t *Table, before, source []envelope.Value) {
	first, key := len(e.batch.Records), t.keyOf(before, e.Arena())
	e.remove(t, t.event, t.tombstone, key, e.headers, t.imageOf(before, e.Arena()), source)
	e.list(t.name, OpDelete, first)
}

// Truncate publishes the end of all rows.
func (e *Emitter) Truncate(t *Table, source []envelope.Value) {
	if !e.skipTruncates && !t.skipTruncates {
		first := len(e.batch.Records)
		e.event(t, t.truncate, envelope.Value{}, e.headers, OpTruncate, envelope.Value{}, envelope.Value{}, envelope.List(source))
		e.list(t.name, OpTruncate, first)
	}
}

// Sample lends the event of a row's insert, whatever the settings leave out, and does
// not publish it.
func (e *Emitter) Sample(t *Table, row, source []envelope.Value) envelope.Record {
	t.deriveOld(row, e.Arena())
	key, order := t.keyOf(row, e.Arena()), e.order
	defer func() { e.order = order }()
	return envelope.Record{Shape: t.event, Key: key, Headers: e.headers, Value: e.value(t, OpCreate, envelope.Value{}, t.imageOf(row, e.Arena()), envelope.List(source))}
}

// Message publishes a change that belongs to no table.
func (e *Emitter) Message(rec envelope.Record) {
	first := len(e.batch.Records)
	e.add(rec)
	e.list("", OpMessage, first)
}

func (e *Emitter) remove(t *Table, event, tombstone *envelope.Shape, key envelope.Value, headers []envelope.Value, before envelope.Value, source []envelope.Value) {
	e.event(t, event, key, headers, OpDelete, before, envelope.Value{}, envelope.List(source))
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

func (e *Emitter) event(t *Table, shape *envelope.Shape, key envelope.Value, headers []envelope.Value, op string, before, after, source envelope.Value) {
	if e.net != nil {
		e.net.note(t, shape)
	}
	e.add(envelope.Record{Shape: shape, Key: key, Value: e.value(t, op, before, after, source), Headers: headers})
}

func (e *Emitter) value(t *Table, op string, before, after, source envelope.Value) envelope.Value {
	var block envelope.Value
	if e.transaction != nil {
		block = e.CountEvent(t.name)
	}
	if e.ordered {
		return e.orderedEvent(t, op, before, after, source.Items())
	}
	v, now := e.Arena().Values(eventWidth), e.turnBegan
	if now == 0 {
		now = time.Now().UnixNano()
	}
	v[eventBefore], v[eventAfter], v[eventSource], v[eventTransaction], v[eventOp] = before, after, source, block, envelope.String(op)
	v[eventMillis], v[eventMicros], v[eventNanos] = envelope.Int(now/1e6), envelope.Int(now/1e3), envelope.Int(now)
	return envelope.List(v)
}

// SourceOf returns the connector's source block of a record that an emitter made, or nil
// if it has none.
func SourceOf(rec *envelope.Record) []envelope.Value {
	if rec.Shape.Value != nil && !isOrdered(rec.Shape) {
		if i := rec.Shape.Value.FieldIndex("source"); i >= 0 {
			return rec.Value.Items()[i].Items()
		}
	}
	return nil
}
