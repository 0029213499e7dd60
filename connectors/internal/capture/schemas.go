package capture

import "github.com/spoorcdc/spoor/envelope"

// Operations, as events name them.
const (
	OpRead     = "r"
	OpCreate   = "c"
	OpUpdate   = "u"
	OpDelete   = "d"
	OpTruncate = "t"
	OpMessage  = "m"
)

// The slots that every source block begins with. A connector's own follow.
const (
	sourceVersion = iota
	sourceConnector
	sourceName
	sourceMillis
	sourceSnapshot
	SourceDatabase
	SourceSequence
	sourceMicros
	sourceNanos
	SourceOwn
)

// The slots of a change event.
const (
	eventBefore = iota
	eventAfter
	eventSource
	eventTransaction
	eventOp
	eventMillis
	eventMicros
	eventNanos
	eventWidth
)

// Schemas of the fields that events use most.
var (
	Text         = envelope.Required(envelope.TypeString)
	OptionalText = envelope.Optional(envelope.TypeString)
	Long         = envelope.Required(envelope.TypeInt64)
	OptionalLong = envelope.Optional(envelope.TypeInt64)
)

// Field is short for an envelope.Field.
func Field(name string, schema *envelope.Schema) envelope.Field {
	return envelope.Field{Name: name, Schema: schema}
}

// Struct returns the schema of one of Debezium's own structs, in its first
// version.
func Struct(name string, fields ...envelope.Field) *envelope.Schema {
	return envelope.Schema{Type: envelope.TypeStruct, Name: name, Version: 1, Fields: fields}.Intern()
}

// SourceSchema returns the schema of a connector's source block.
func SourceSchema(connector string, own ...envelope.Field) *envelope.Schema {
	snapshot := envelope.Schema{
		Type: envelope.TypeString, Optional: true, Name: "io.debezium.data.Enum", Version: 1, Default: envelope.String("false"),
		Params: []envelope.Param{{Name: "allowed", Value: "true,first,first_in_data_collection,last_in_data_collection,last,false,incremental"}},
	}.Intern()
	return Struct("io.debezium.connector."+connector+".Source", append([]envelope.Field{
		Field("version", Text), Field("connector", Text), Field("name", Text), Field("ts_ms", Long), Field("snapshot", snapshot),
		Field("db", Text), Field("sequence", OptionalText), Field("ts_us", OptionalLong), Field("ts_ns", OptionalLong),
	}, own...)...)
}

// TransactionBlock is the schema of an event's place in its transaction.
var TransactionBlock = Struct("event.block", Field("id", Text), Field("total_order", Long), Field("data_collection_order", Long)).AsOptional()

func eventSchema(name string, row, source *envelope.Schema) *envelope.Schema {
	return envelope.Schema{Type: envelope.TypeStruct, Name: name, Version: 2, Fields: []envelope.Field{
		Field("before", row), Field("after", row), Field("source", source), Field("transaction", TransactionBlock),
		Field("op", Text), Field("ts_ms", OptionalLong), Field("ts_us", OptionalLong), Field("ts_ns", OptionalLong),
	}}.Intern()
}

// contextHeaders are the headers of every change event. The ordered dialect has none,
// since one of them differs from each attempt to the next.
func (r *Rules) contextHeaders() []envelope.Field {
	if !extendedHeaders.Get(r.cfg) || r.Ordered() {
		return nil
	}
	const prefix = "__debezium.context."
	return []envelope.Field{
		Field(prefix+"connectorLogicalName", Text), Field(prefix+"taskId", Text), Field(prefix+"connectorName", Text), Field(prefix+"runId", Text),
	}
}
