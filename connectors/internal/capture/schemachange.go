package capture

import (
	"time"

	"github.com/spoorcdc/spoor/connectors/internal/semantic"
	"github.com/spoorcdc/spoor/envelope"
)

// A SchemaChange is what Debezium tells of one DDL statement, in an event and in
// its history topic. The JSON names are the latter's. Nil stands for null.
type SchemaChange struct {
	Database string `json:"databaseName"`
	// Schema is empty if the database has none. Otherwise an empty DDL is null.
	Schema string        `json:"schemaName,omitempty"`
	DDL    string        `json:"ddl,omitempty"`
	Tables []TableChange `json:"tableChanges"`
}

// A TableChange is the statement's effect on one table.
type TableChange struct {
	Type       string            `json:"type"` // CREATE, ALTER or DROP
	ID         string            `json:"id"`
	PreviousID string            `json:"previousId,omitempty"`
	Table      *TableDescription `json:"table,omitempty"`
}

// A TableDescription is a table after a change.
type TableDescription struct {
	Charset    *string             `json:"defaultCharsetName"`
	Comment    *string             `json:"comment"`
	Key        []string            `json:"primaryKeyColumnNames"`
	Columns    []ColumnDescription `json:"columns"`
	Attributes [0]struct{}         `json:"attributes"`
}

// A ColumnDescription is one of its columns.
type ColumnDescription struct {
	Name            string   `json:"name"`
	JDBCType        int      `json:"jdbcType"`
	TypeName        string   `json:"typeName"`
	TypeExpression  string   `json:"typeExpression"`
	Charset         *string  `json:"charsetName"`
	Length          *int     `json:"length,omitempty"`
	Scale           *int     `json:"scale,omitempty"`
	Position        int      `json:"position"`
	Optional        bool     `json:"optional"`
	AutoIncremented bool     `json:"autoIncremented"`
	Generated       bool     `json:"generated"`
	Comment         *string  `json:"comment"`
	HasDefault      bool     `json:"hasDefaultValue"`
	Default         *string  `json:"defaultValueExpression,omitempty"`
	EnumValues      []string `json:"enumValues"`
}

// SchemaChangeShape returns the shape of a connector's schema change events.
// source is the schema of its source block.
func (r *Rules) SchemaChangeShape(source *envelope.Schema) *envelope.Shape {
	const shared = "io.debezium.connector.schema."
	number, flag := envelope.Required(envelope.TypeInt32), envelope.Optional(envelope.TypeBoolean)
	arrayOf := func(elem *envelope.Schema) *envelope.Schema {
		return envelope.Schema{Type: envelope.TypeArray, Elem: elem}.Intern()
	}
	column := Struct(shared+"Column", Field("name", Text), Field("jdbcType", number), Field("nativeType", number.AsOptional()),
		Field("typeName", Text), Field("typeExpression", OptionalText), Field("charsetName", OptionalText),
		Field("length", number.AsOptional()), Field("scale", number.AsOptional()), Field("position", number),
		Field("optional", flag), Field("autoIncremented", flag), Field("generated", flag), Field("comment", OptionalText),
		Field("defaultValueExpression", OptionalText), Field("enumValues", arrayOf(Text).AsOptional()))
	table := Struct(shared+"Table", Field("defaultCharsetName", OptionalText), Field("primaryKeyColumnNames", arrayOf(Text).AsOptional()),
		Field("columns", arrayOf(column)), Field("comment", OptionalText))
	change := Struct(shared+"Change", Field("type", Text), Field("id", Text), Field("table", table.AsOptional()))
	own := "io.debezium.connector." + r.connector
	return envelope.NewShape(envelope.Shape{
		Topic: r.naming.prefix, Headers: r.contextHeaders(),
		Key: Struct(own+".SchemaChangeKey", Field("databaseName", Text)),
		Value: Struct(own+".SchemaChangeValue", Field("source", source), Field("ts_ms", Long), Field("databaseName", OptionalText),
			Field("schemaName", OptionalText), Field("ddl", OptionalText), Field("tableChanges", arrayOf(change))),
	})
}

// SchemaChange publishes a schema change event. The trail does not list it.
func (e *Emitter) SchemaChange(shape *envelope.Shape, c *SchemaChange, source []envelope.Value) {
	a := e.Arena()
	database := envelope.String(c.Database)
	changes := listOf(a, c.Tables, func(t TableChange) envelope.Value {
		return semantic.List(a, envelope.String(t.Type), envelope.String(t.ID), t.describe(a))
	})
	schema, ddl := envelope.Value{}, envelope.Bytes(a.Copy([]byte(c.DDL)))
	if c.Schema != "" {
		if schema = envelope.String(c.Schema); c.DDL == "" {
			ddl = envelope.Value{}
		}
	}
	e.add(envelope.Record{Shape: shape, Key: semantic.List(a, database), Headers: e.headers, Pinned: true,
		Value: semantic.List(a, envelope.List(source), envelope.Int(time.Now().UnixMilli()), database, schema, ddl, changes)})
}

func (t TableChange) describe(a *envelope.Arena) envelope.Value {
	if t.Table == nil {
		return envelope.Value{}
	}
	columns := listOf(a, t.Table.Columns, func(c ColumnDescription) envelope.Value {
		var labels envelope.Value
		if len(c.EnumValues) > 0 {
			labels = listOf(a, c.EnumValues, envelope.String)
		}
		return semantic.List(a, envelope.String(c.Name), intOf(c.JDBCType), envelope.Value{}, envelope.String(c.TypeName), envelope.String(c.TypeExpression),
			orNull(c.Charset, envelope.String), orNull(c.Length, intOf), orNull(c.Scale, intOf), intOf(c.Position),
			envelope.Bool(c.Optional), envelope.Bool(c.AutoIncremented), envelope.Bool(c.Generated),
			orNull(c.Comment, envelope.String), orNull(c.Default, envelope.String), labels)
	})
	return semantic.List(a, orNull(t.Table.Charset, envelope.String), listOf(a, t.Table.Key, envelope.String), columns, orNull(t.Table.Comment, envelope.String))
}

func listOf[T any](a *envelope.Arena, items []T, value func(T) envelope.Value) envelope.Value {
	slots := a.Values(len(items))
	for i, item := range items {
		slots[i] = value(item)
	}
	return envelope.List(slots)
}

func orNull[T any](p *T, value func(T) envelope.Value) envelope.Value {
	if p == nil {
		return envelope.Value{}
	}
	return value(*p)
}

func intOf(n int) envelope.Value { return envelope.Int(int64(n)) }
