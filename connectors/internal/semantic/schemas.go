package semantic

import (
	"strconv"
	"strings"

	"github.com/spoorcdc/spoor/envelope"
)

// Named returns version 1 of Debezium's schema of the given name, such as
// "data.Json".
func Named(t envelope.Type, name string, fields ...envelope.Field) envelope.Schema {
	return envelope.Schema{Type: t, Name: "io.debezium." + name, Version: 1, Fields: fields}
}

// RequiredField returns a struct's field of a primitive type.
func RequiredField(name string, t envelope.Type) envelope.Field {
	return envelope.Field{Name: name, Schema: envelope.Required(t)}
}

// optionalField returns a struct's field of a primitive type that allows null.
func optionalField(name string, t envelope.Type) envelope.Field {
	return envelope.Field{Name: name, Schema: envelope.Optional(t)}
}

// JSON is the schema of a string that holds a JSON document.
func JSON() envelope.Schema { return Named(envelope.TypeString, "data.Json") }

// XML is the schema of a string that holds an XML document.
func XML() envelope.Schema { return Named(envelope.TypeString, "data.Xml") }

// UUID is the schema of a string that holds a UUID.
func UUID() envelope.Schema { return Named(envelope.TypeString, "data.Uuid") }

// Enum is the schema of a string that holds one of the labels.
func Enum(labels []string) envelope.Schema {
	s := Named(envelope.TypeString, "data.Enum")
	s.Params = []envelope.Param{{Name: "allowed", Value: strings.Join(labels, ",")}}
	return s
}

// EnumSet is the schema of a string that holds any of the labels, with commas
// between them.
func EnumSet(labels []string) envelope.Schema {
	s := Enum(labels)
	s.Name += "Set"
	return s
}

// SourceParams are what column.propagate.source.type adds to a schema. A
// negative length or scale and an empty comment are left out.
func SourceParams(column, typeName string, length, scale int, comment string) []envelope.Param {
	var params []envelope.Param
	add := func(name, value string, present bool) {
		if present {
			params = append(params, envelope.Param{Name: "__debezium.source.column." + name, Value: value})
		}
	}
	add("type", strings.ToUpper(typeName), true)
	add("length", strconv.Itoa(length), length >= 0)
	add("scale", strconv.Itoa(scale), scale >= 0)
	add("comment", comment, comment != "")
	add("name", column, true)
	return params
}

// Bits is the schema of up to length bits, as a little-endian number.
func Bits(length int) envelope.Schema {
	s := Named(envelope.TypeBytes, "data.Bits")
	s.Params = []envelope.Param{{Name: "length", Value: strconv.Itoa(length)}}
	return s
}

// Geometry is the schema of a shape: its well-known binary, its SRID, and notes
// on what that binary cannot say. Debezium makes it optional in any column.
func Geometry() envelope.Schema {
	text := envelope.Required(envelope.TypeString)
	notes := envelope.Schema{Type: envelope.TypeMap, Optional: true, Key: text, Elem: text}
	s := Named(envelope.TypeStruct, "data.geometry.Geometry",
		RequiredField("wkb", envelope.TypeBytes),
		optionalField("srid", envelope.TypeInt32),
		envelope.Field{Name: "extensions", Schema: notes.Intern()})
	s.Version, s.Doc, s.Optional = 2, "Geometry", true
	return s
}

// Geography is the schema of a shape on the globe: its well-known binary and
// its SRID.
func Geography() envelope.Schema {
	s := Named(envelope.TypeStruct, "data.geometry.Geography",
		RequiredField("wkb", envelope.TypeBytes),
		optionalField("srid", envelope.TypeInt32))
	s.Doc = "Geography"
	return s
}

// Point is the schema of a point: x, y, its well-known binary and its SRID.
func Point() envelope.Schema {
	s := Named(envelope.TypeStruct, "data.geometry.Point",
		RequiredField("x", envelope.TypeFloat64),
		RequiredField("y", envelope.TypeFloat64),
		optionalField("wkb", envelope.TypeBytes),
		optionalField("srid", envelope.TypeInt32))
	s.Doc = "Geometry (POINT)"
	return s
}

// DoubleVector is the schema of an embedding of 64-bit floats.
func DoubleVector() envelope.Schema { return vector("data.DoubleVector", envelope.TypeFloat64) }

// FloatVector is the schema of an embedding of 32-bit floats.
func FloatVector() envelope.Schema { return vector("data.FloatVector", envelope.TypeFloat32) }

func vector(name string, elem envelope.Type) envelope.Schema {
	s := Named(envelope.TypeArray, name)
	s.Elem = envelope.Required(elem)
	return s
}
