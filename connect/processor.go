package connect

import (
	"context"
	"log/slog"
	"slices"
	"time"

	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/offsets"
)

// A Processor decides which records each operation of a source becomes. They
// then pass the connector's transforms and converters. It may also be a
// [Validator]. docs/processors.md is the manual.
type Processor interface {
	Plugin
	// Start is called whenever a task starts or reconnects, before it reads. ctx
	// ends when the task can wait no longer for the session.
	Start(ctx context.Context, cfg Config, log *slog.Logger) (Session, error)
}

// A Session is a processor at work for one task. It is called by one goroutine,
// in the source's order. What follows the stored offset is given again to the
// next session, so nothing may be held back for a later call.
type Session interface {
	// Process returns the records of an operation, in the order in which to write
	// them. op and all that it points to are lent, and must not be changed, but
	// for the elements of op.Default. The result may borrow from op, and the
	// worker is through with it before the next call.
	//
	// An error fails the task, or under errors.tolerance=all skips the operation.
	// After a [TransientError] the operation is given again, and a [FatalError] is
	// never skipped.
	Process(op *Operation) ([]Record, error)
	// Close is the last call, however the task ends.
	Close() error
}

// A SessionFunc is a [Session] with nothing to close.
type SessionFunc func(op *Operation) ([]Record, error)

// Process calls f.
func (f SessionFunc) Process(op *Operation) ([]Record, error) { return f(op) }

// Close does nothing.
func (SessionFunc) Close() error { return nil }

// An OpKind tells what an [Operation] did. Its value is Debezium's letter.
type OpKind byte

// The kinds of operation.
const (
	OpRead     OpKind = 'r' // a row of a snapshot
	OpInsert   OpKind = 'c'
	OpUpdate   OpKind = 'u'
	OpDelete   OpKind = 'd'
	OpTruncate OpKind = 't'
	OpMessage  OpKind = 'm' // a logical message, whose prefix and content are in After
)

// An Operation is one change of the source. What it lacks is null or empty.
type Operation struct {
	Kind OpKind
	// Table is qualified, as in "public.orders".
	Table string
	// Topic is the one that the connector names for the table.
	Topic string
	// Key is the row's key after the operation, or the one that was deleted.
	// OldKey is null unless an update has changed the key.
	Key, OldKey Data
	// Before and After are the row's images, as far as the log has them.
	Before, After Data
	// Source is the source block of Debezium's event.
	Source Data

	// TransactionID is the database's own, or else Position as text.
	TransactionID string
	// Position is the transaction's place in the log, and zero in a snapshot.
	Position offsets.Commit
	// CommitTime is when the transaction committed, or the snapshot was taken.
	CommitTime time.Time
	// User made the change, if the source tells.
	User string

	// Default holds the records that would be written with no processor.
	Default []Record
}

// A Record is one Kafka record that a processor asks for.
type Record struct {
	Topic string
	// Partition counts only if Pinned is set. Otherwise the key decides.
	Partition int32
	Pinned    bool
	// A null Key is no key, and a null Value makes a tombstone.
	Key, Value Data
	Headers    []Header
}

// A Header is one of a [Record]. Names may repeat.
type Header struct {
	Name  string
	Value Data
}

// Data is a value with its schema. The zero Data is null.
type Data struct {
	Schema *envelope.Schema
	envelope.Value
}

var (
	textSchema = envelope.Required(envelope.TypeString)
	rawSchema  = envelope.Schema{Type: envelope.TypeBytes, Optional: true, Name: "io.spoor.Raw"}.Intern()
)

// Text returns a string, which a converter will serialise.
func Text(s string) Data { return Data{textSchema, envelope.String(s)} }

// Raw returns a key, a value or a header's value that is written as it is,
// whatever the converter. It does not copy b.
func Raw(b []byte) Data { return Data{rawSchema, envelope.Bytes(b)} }

// Field returns a field of a struct, and null if there is none of that name.
func (d Data) Field(name string) Data {
	if d.Schema == nil {
		return Data{}
	}
	switch i := d.Schema.FieldIndex(name); {
	case i < 0:
		return Data{}
	case d.IsNull():
		return Data{Schema: d.Schema.Fields[i].Schema}
	default:
		return Data{d.Schema.Fields[i].Schema, d.Items()[i]}
	}
}

// Without returns a struct less those of the named fields that it has. It
// derives the schema each time, which takes some microseconds.
func (d Data) Without(names ...string) Data {
	if d.Schema == nil || d.Schema.Type != envelope.TypeStruct {
		return d
	}
	schema := *d.Schema
	schema.Fields, schema.Default = nil, envelope.Value{}
	var items []envelope.Value
	for i, f := range d.Schema.Fields {
		if slices.Contains(names, f.Name) {
			continue
		}
		if schema.Fields = append(schema.Fields, f); !d.IsNull() {
			items = append(items, d.Items()[i])
		}
	}
	if d.IsNull() {
		return Data{Schema: schema.Intern()}
	}
	return Data{schema.Intern(), envelope.List(items)}
}
