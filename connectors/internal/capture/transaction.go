package capture

import (
	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/envelope/java"
	"github.com/spoorcdc/spoor/offsets"
)

// A transaction counts the events of the open source transaction.
type transaction struct {
	shape *envelope.Shape

	open   bool
	id     envelope.Value // for the next record
	total  int64
	tables []string // in the order of their first events
	counts map[string]int64
}

func (r *Rules) newTransaction() *transaction {
	if !transactionMetadata.Get(r.cfg) {
		return nil
	}
	collections := envelope.Schema{
		Type: envelope.TypeArray, Optional: true,
		Elem: Struct("event.collection", Field("data_collection", Text), Field("event_count", Long)).AsOptional(),
	}.Intern()
	return &transaction{counts: map[string]int64{}, shape: envelope.NewShape(envelope.Shape{
		Topic: r.naming.transactionTopic(),
		Key:   Struct("io.debezium.connector.common.TransactionMetadataKey", Field("id", Text)),
		Value: Struct("io.debezium.connector.common.TransactionMetadataValue", Field("status", Text), Field("id", Text),
			Field("event_count", OptionalLong), Field("data_collections", collections), Field("ts_ms", Long)),
	})}
}

// TracksTransactions reports whether provide.transaction.metadata is on. The
// connector calls SetTransactionID, Begin and Commit only if it is.
func (e *Emitter) TracksTransactions() bool { return e.transaction != nil }

// SetTransactionID names the transaction in the records of the next change. It
// must be called for each, since the id lives in the batch, and on PostgreSQL
// differs from change to change.
func (e *Emitter) SetTransactionID(id envelope.Value) { e.transaction.id = id }

// Begin publishes the start of a transaction that was committed at micros.
func (e *Emitter) Begin(micros int64) {
	tx := e.transaction
	tx.open, tx.total, tx.tables = true, 0, tx.tables[:0]
	clear(tx.counts)
	e.boundary("BEGIN", envelope.Value{}, envelope.Value{}, micros)
}

// Commit publishes its end.
func (e *Emitter) Commit(micros int64) {
	tx, a := e.transaction, e.Arena()
	tx.open = false
	java.SortAsHashMap(tx.tables)
	collections := a.Values(len(tx.tables))
	for i, table := range tx.tables {
		pair := a.Values(2)
		pair[0], pair[1] = envelope.String(table), envelope.Int(tx.counts[table])
		collections[i] = envelope.List(pair)
	}
	e.boundary("END", envelope.Int(tx.total), envelope.List(collections), micros)
}

func (e *Emitter) boundary(status string, count, collections envelope.Value, micros int64) {
	v := e.Arena().Values(5)
	v[0], v[1], v[2], v[3], v[4] = envelope.String(status), e.transaction.id, count, collections, envelope.Int(micros/1000)
	e.add(envelope.Record{Shape: e.transaction.shape, Key: envelope.List(v[1:2]), Value: envelope.List(v)})
}

// CountEvent counts an event of a table and returns its transaction block,
// which is null outside of a tracked transaction.
func (e *Emitter) CountEvent(table string) envelope.Value {
	tx := e.transaction
	if tx == nil || !tx.open {
		return envelope.Value{}
	}
	n := tx.counts[table] + 1
	if n == 1 {
		tx.tables = append(tx.tables, table)
	}
	tx.total++
	tx.counts[table] = n
	block := e.Arena().Values(3)
	block[0], block[1], block[2] = tx.id, envelope.Int(tx.total), envelope.Int(n)
	return envelope.List(block)
}

// StoreCounts adds the open transaction's counts to an offset, where Debezium
// looks for them. spoor counts again instead.
func (e *Emitter) StoreCounts(offset offsets.Offset, id string) {
	if tx := e.transaction; tx != nil && tx.open {
		offset["transaction_id"] = id
		for table, n := range tx.counts {
			offset["transaction_data_collection_order_"+table] = n
		}
	}
}
