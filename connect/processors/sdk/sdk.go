// Package sdk is for writing a processor as a WebAssembly module, which a worker
// loads from its plugin.path. Call [Register] from an init function, leave main
// empty, and build with
//
//	GOOS=wasip1 GOARCH=wasm go build -buildmode=c-shared -o mine.wasm
//
// The folder samples has modules to copy from, and docs/processors.md is the
// manual. The package imports next to nothing, to keep modules small.
package sdk

var start func(Settings) (Session, error)

// Register names the function that starts the processor. It is called whenever a
// task starts or reconnects, and to validate a configuration.
func Register(f func(Settings) (Session, error)) { start = f }

// A Session is a processor at work for one task. What follows the stored offset
// is given again to the next, so nothing may be held back for a later call.
type Session interface {
	// Process returns the records of an operation, in the order in which to write
	// them. An error fails the task, or under errors.tolerance=all skips the operation.
	Process(op *Operation) ([]Record, error)
	// Close is the last call, unless the module has broken down.
	Close() error
}

// A SessionFunc is a [Session] with nothing to close.
type SessionFunc func(op *Operation) ([]Record, error)

// Process calls f.
func (f SessionFunc) Process(op *Operation) ([]Record, error) { return f(op) }

// Close does nothing.
func (SessionFunc) Close() error { return nil }

// Settings are the connector's keys that begin with "processor.", without that.
type Settings map[string]string

// Require returns a [SettingError] for the first of the keys that has no value.
func (s Settings) Require(keys ...string) error {
	for _, key := range keys {
		if s[key] == "" {
			return &SettingError{key, "this setting is required"}
		}
	}
	return nil
}

// A SettingError is shown at its key when the configuration is validated, if the
// start returns it unwrapped.
type SettingError struct{ Key, Message string }

func (e *SettingError) Error() string { return e.Key + ": " + e.Message }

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

// An Operation is one change of the source. What it lacks is null, empty or zero.
// A module may keep its strings. A value that it keeps is good for reading, but
// only those of the present operation may be returned.
type Operation struct {
	Kind OpKind
	// Table is qualified, as in "public.orders".
	Table string
	// Topic is the one that the connector names for the table.
	Topic string
	// Key is the row's key after the operation, or the one that was deleted.
	// OldKey is null unless an update has changed the key.
	Key, OldKey Value
	// Before and After are the row's images, as far as the log has them.
	Before, After Value
	// Source is the source block of Debezium's event.
	Source Value

	TransactionID string
	// Position is the transaction's place in the log, and zero in a snapshot.
	Position Position
	// CommitMicros counts from 1970 to the commit, or to the snapshot.
	CommitMicros int64
	// User made the change, if the source tells.
	User string

	// Default holds the records that would be written with no processor.
	Default []Record
}

// A Position grows from each transaction to the next. High compares first.
type Position struct {
	High uint16
	Low  uint64
}

// A Record is one Kafka record that a processor asks for.
type Record struct {
	Topic string
	// Partition counts only if Pinned is set. Otherwise the key decides.
	Partition int32
	Pinned    bool
	// A null Key is no key, and a null Value makes a tombstone.
	Key, Value Value
	Headers    []Field
}

// A Field is a member of a struct, or a header.
type Field struct {
	Name  string
	Value Value
}
