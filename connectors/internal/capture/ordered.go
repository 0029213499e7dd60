package capture

import (
	"fmt"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/offsets"
)

var dialect = shaping.Enum("envelope.dialect", "debezium", "ordered").Default("debezium").
	Doc("The form of change events: Debezium's, or the [ordered](ordered-dialect.md) one, which is the same for all databases.")

// Ordered reports whether events are in the ordered dialect.
func (r *Rules) Ordered() bool { return dialect.Get(r.cfg) == "ordered" }

// The slots of an ordered event. Its rows are where Debezium's dialect has them.
const (
	orderedOp = eventAfter + 1 + iota
	orderedMillis
	orderedSource
	orderedWidth
)

// orderedBlock is the schema of the ordered dialect's source block.
var orderedBlock = Struct("spoor.Source", Field("connector", Text), Field("name", Text), Field("db", Text), Field("schema", OptionalText),
	Field("table", Text), Field("lsn", Text), Field("seq", Long), Field("snapshot", Text), Field("ts_ms", Long))

// Its slots.
const (
	placeConnector = iota
	placeName
	placeDatabase
	placeSchema
	placeTable
	placeLSN
	placeSeq
	placeSnapshot
	placeMillis
	placeWidth
)

func orderedSchema(name string, row *envelope.Schema) *envelope.Schema {
	return Struct(name, Field("before", row), Field("after", row), Field("op", Text), Field("ts_ms", Long), Field("source", orderedBlock))
}

func isOrdered(shape *envelope.Shape) bool {
	if shape.Value == nil {
		return false
	}
	i := shape.Value.FieldIndex("source")
	return i >= 0 && shape.Value.Fields[i].Schema == orderedBlock
}

// An order numbers the events at one place in the log.
type order struct {
	at     offsets.Commit
	micros int64
	// seq counts the events of the transaction at that place. Rows that were read from a
	// table follow them, up to last. Those may differ from one attempt to the next, and
	// so must not move seq.
	seq, last int64
	text      envelope.Value // at, once the open batch has it

	generation *generation // nil unless it stands in for the high bits of a place
}

func (o *order) moveTo(at offsets.Commit) {
	if o.generation != nil {
		at.High = o.generation.Number
	}
	if at != o.at {
		o.at, o.seq, o.last, o.text = at, 0, 0, envelope.Value{}
	}
}

func (o *order) enter(span connect.Span, resumed bool) {
	if o.micros = span.Micros; !span.Snapshot {
		o.moveTo(span.Commit)
	}
	if !resumed {
		o.seq = 0
	}
}

// ReadAt gives the rows of a snapshot their place: the last before the stream's first
// transaction.
func (e *Emitter) ReadAt(at offsets.Commit) { e.order.moveTo(at) }

// orderedSourceOf makes the ordered dialect's block of a connector's. It has the number of
// the next event, and does not use that up.
func (e *Emitter) orderedSourceOf(id TableID, source []envelope.Value) envelope.Value {
	o, a := &e.order, e.Arena()
	if o.text.IsNull() {
		o.text = envelope.Bytes(a.Keep(o.at.Append(a.Reserve(len("0x") + 20))))
	}
	v := a.Values(placeWidth)
	v[placeConnector], v[placeName], v[placeDatabase] = e.constant[sourceConnector], e.constant[sourceName], source[SourceDatabase]
	if v[placeTable], v[placeLSN] = envelope.String(id.Name), o.text; id.Schema != "" {
		v[placeSchema] = envelope.String(id.Schema)
	}
	switch mark := source[sourceSnapshot].Text(); mark {
	case "", "false":
		v[placeSeq], v[placeSnapshot], v[placeMillis] = envelope.Int(o.seq+1), envelope.String("false"), envelope.Int(o.micros/1000)
	case "incremental":
		v[placeSeq], v[placeSnapshot], v[placeMillis] = envelope.Int(o.last+1), source[sourceSnapshot], source[sourceMillis]
	default:
		v[placeSeq], v[placeSnapshot], v[placeMillis] = envelope.Int(o.last+1), envelope.String("true"), source[sourceMillis]
	}
	return envelope.List(v)
}

// orderedEvent takes nothing from the clock or from this attempt, so that a change
// gives the same bytes whenever it is read.
func (e *Emitter) orderedEvent(t *Table, op string, before, after envelope.Value, source []envelope.Value) envelope.Value {
	block, v := e.orderedSourceOf(t.ID, source), e.Arena().Values(orderedWidth)
	place := block.Items()
	v[eventBefore], v[eventAfter], v[orderedOp], v[orderedMillis], v[orderedSource] = before, after, envelope.String(op), place[placeMillis], block
	switch o := &e.order; {
	case e.muted: // the offset's count includes it
	case place[placeSnapshot].Text() == "false":
		o.seq++
		o.last = max(o.last, o.seq)
	default:
		o.last++
	}
	return envelope.List(v)
}

// describeOrdered says where an ordered event came from, and leaves other records to the connector.
func describeOrdered(otherwise func(*envelope.Record) string) func(*envelope.Record) string {
	return func(rec *envelope.Record) string {
		if !isOrdered(rec.Shape) {
			return otherwise(rec)
		}
		place := rec.Value.Items()[rec.Shape.Value.FieldIndex("source")].Items()
		id := TableID{place[placeDatabase].Text(), place[placeSchema].Text(), place[placeTable].Text()}
		return fmt.Sprintf("a row of table %s at %s, seq %d", id, place[placeLSN].Text(), place[placeSeq].Int())
	}
}
