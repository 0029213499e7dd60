package ddl

// A DebeziumTable is what Debezium believes about a table, where that differs from what the server holds.
type DebeziumTable struct {
	// Key names the columns of an event's key: the primary key, or failing that a unique key.
	Key     []string `json:"key,omitempty"`
	Charset string   `json:"charset,omitempty"` // defaultCharsetName
	Comment string   `json:"comment,omitempty"`
}

// A DebeziumColumn is an entry of "columns" in Debezium's tableChanges. Its position counts the columns
// that are not hidden, from 1. An empty string and a nil pointer stand for null.
type DebeziumColumn struct {
	JDBCType int `json:"jdbcType"`
	// TypeName follows the spelling of the DDL, such as "INTEGER UNSIGNED" or "BOOLEAN". It is typeExpression too.
	TypeName        string   `json:"typeName"`
	Charset         string   `json:"charsetName,omitempty"`
	Length          *int     `json:"length,omitempty"`
	Scale           *int     `json:"scale,omitempty"`
	Optional        bool     `json:"optional,omitempty"`
	AutoIncremented bool     `json:"autoIncremented,omitempty"`
	Generated       bool     `json:"generated,omitempty"`
	Comment         *string  `json:"comment,omitempty"` // shown only with include.schema.comments
	HasDefault      bool     `json:"hasDefaultValue,omitempty"`
	Default         *string  `json:"defaultValueExpression,omitempty"`
	EnumValues      []string `json:"enumValues,omitempty"` // with their quotes and escapes
}
