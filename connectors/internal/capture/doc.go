// Package capture is what the database connectors share: Debezium's rules for
// which tables and columns are captured and under which names and keys, and
// the events that it makes of a change.
//
// A connector parses its configuration into [Rules], plans each table once
// into a [Table], decodes rows into the slots that the table asks for, and
// hands them to an [Emitter], which fills and sends the batches.
package capture
