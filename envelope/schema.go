package envelope

import "slices"

// A Type is one of Kafka Connect's schema types.
type Type uint8

// The types. Integers of every width travel as [Int] values, both floats as
// [Float], strings and bytes as [Bytes], and the last three as a [List].
const (
	TypeInt8 Type = iota + 1
	TypeInt16
	TypeInt32
	TypeInt64
	TypeFloat32
	TypeFloat64
	TypeBoolean
	TypeString
	TypeBytes
	TypeArray
	TypeMap
	TypeStruct
)

var typeNames = [...]string{"INVALID", "INT8", "INT16", "INT32", "INT64", "FLOAT32", "FLOAT64", "BOOLEAN", "STRING", "BYTES", "ARRAY", "MAP", "STRUCT"}

// String gives the name that Connect uses for the type, such as INT32.
func (t Type) String() string {
	if int(t) >= len(typeNames) {
		return typeNames[0]
	}
	return typeNames[t]
}

// Names of Connect's logical types. Their values travel in physical form.
const (
	// DecimalName marks bytes that hold an unscaled number in big-endian two's
	// complement, as short as it can be. The parameter "scale" has the scale.
	DecimalName = "org.apache.kafka.connect.data.Decimal"
	// DateName marks an int32 that counts days since 1970-01-01.
	DateName = "org.apache.kafka.connect.data.Date"
	// TimeName marks an int32 that counts milliseconds since midnight.
	TimeName = "org.apache.kafka.connect.data.Time"
	// TimestampName marks an int64 that counts milliseconds since the epoch.
	TimestampName = "org.apache.kafka.connect.data.Timestamp"
)

// A Schema describes values as Kafka Connect does.
//
// Build one as a literal and call [Schema.Intern]. A *Schema is always
// interned and never changes, so two are equal exactly when the pointers are.
// To derive a schema, copy it, change the copy, and intern that.
type Schema struct {
	Type     Type
	Optional bool
	Name     string
	Version  int // 0 for none
	Doc      string
	Params   []Param // in the order in which converters write them
	Default  Value   // null for none

	Fields []Field // of a struct
	Key    *Schema // of a map's keys
	Elem   *Schema // of an array's elements or a map's values
}

// A Param is one entry of a schema's parameters.
type Param struct{ Name, Value string }

// A Field is a named member of a struct, or a record header.
type Field struct {
	Name   string
	Schema *Schema
}

// FieldIndex returns the slot of the named field, or -1 if there is none.
func (s *Schema) FieldIndex(name string) int {
	return slices.IndexFunc(s.Fields, func(f Field) bool { return f.Name == name })
}

// Param returns the named parameter.
func (s *Schema) Param(name string) (string, bool) {
	for _, p := range s.Params {
		if p.Name == name {
			return p.Value, true
		}
	}
	return "", false
}

// AsOptional returns the schema that differs from s only in allowing null.
func (s *Schema) AsOptional() *Schema {
	c := *s
	c.Optional = true
	return c.Intern()
}

// Required returns the plain schema of a primitive type.
func Required(t Type) *Schema { return Schema{Type: t}.Intern() }

// Optional returns the plain schema of a primitive type that allows null.
func Optional(t Type) *Schema { return Schema{Type: t, Optional: true}.Intern() }
