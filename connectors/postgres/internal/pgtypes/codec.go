package pgtypes

import (
	"fmt"
	"math"

	"github.com/spoorcdc/spoor/connectors/internal/semantic"
	"github.com/spoorcdc/spoor/envelope"
)

type decoder = func(text []byte, a *envelope.Arena) (envelope.Value, error)

// A codec is a type, compiled under the connector's modes.
type codec struct {
	schema  envelope.Schema // with no default, and required unless Debezium's never is
	decode  decoder
	lenient decoder        // nil unless decode can return ErrStaleType
	zero    envelope.Value // Debezium's filler for a NOT NULL column without a default
	// placeholder is null unless the schema alone does not tell what it is.
	placeholder envelope.Value
	isText      bool
}

// newCodec returns a codec whose zero is the value of the given text.
func newCodec(schema envelope.Schema, zero string, decode decoder) *codec {
	c := &codec{schema: schema, decode: decode}
	c.zero = c.constant(zero)
	return c
}

// constant returns the value of a text in memory of its own, or null if the
// text has none.
func (c *codec) constant(text string) envelope.Value {
	v, err := c.decode([]byte(text), new(envelope.Arena))
	if err != nil {
		return envelope.Value{}
	}
	return v.Clone()
}

// parsed joins a parser of the text form to one of the shared encodings.
func parsed[T any](what string, parse func([]byte) (T, bool), encoding semantic.Encoding[T], zero string) *codec {
	errText := malformed(what)
	return newCodec(encoding.Schema, zero, func(text []byte, a *envelope.Arena) (envelope.Value, error) {
		v, ok := parse(text)
		if !ok {
			return envelope.Value{}, errText
		}
		return encoding.Encode(v, a)
	})
}

// malformed is the error for a text that PostgreSQL does not write.
func malformed(what string) error {
	return fmt.Errorf("the text is not how PostgreSQL writes %s; check that no connection pooler drops the connector's session settings", what)
}

// leaveOut is the cure for a value that no mode can represent.
const leaveOut = "add the column to column.exclude.list, or set event.converting.failure.handling.mode=warn to send null"

// codec compiles a type that is not a domain. It returns nil for one that
// records leave out.
func (o *options) codec(t *pgType, typmod int32) *codec {
	switch {
	case t.isEnum:
		return enumCodec(t.labels)
	case t.elem != nil:
		return o.arrayCodec(t, typmod)
	}
	size := driverSize(t, typmod)
	switch t.key {
	case "bool":
		return boolCodec()
	case "int2":
		return intCodec(envelope.TypeInt16, math.MaxInt16)
	case "int4":
		return intCodec(envelope.TypeInt32, math.MaxInt32)
	case "int8", "oid":
		return intCodec(envelope.TypeInt64, math.MaxInt64)
	case "float4":
		return floatCodec(envelope.TypeFloat32)
	case "float8":
		return floatCodec(envelope.TypeFloat64)
	case "numeric":
		return o.numericCodec(typmod, size)
	case "money":
		return o.moneyCodec(t.moneyScale)

	case "text", "varchar", "bpchar", "char", "name", "citext":
		return textCodec()
	case "inet", "cidr", "macaddr", "macaddr8", "isbn",
		"int4range", "int8range", "numrange", "daterange", "tsrange", "tstzrange":
		return verbatim(envelope.Schema{Type: envelope.TypeString})
	case "json", "jsonb":
		return verbatim(semantic.JSON())
	case "xml":
		return verbatim(semantic.XML())
	case "uuid":
		return verbatim(semantic.UUID())
	case "ltree":
		return verbatim(semantic.Named(envelope.TypeString, "data.Ltree"))
	case "tsvector":
		return verbatim(semantic.Named(envelope.TypeString, "data.Tsvector"))
	case "hstore":
		return o.hstoreCodec()

	case "bytea":
		return o.byteaCodec()
	case "bit", "varbit":
		return bitsCodec(size.length)

	case "date", "time", "timetz", "timestamp", "timestamptz":
		return o.timeCodec(t.key, size.scale)
	case "interval":
		return o.intervalCodec(size.scale)

	case "point", "line", "lseg", "box", "path", "polygon", "circle":
		return shapeCodec(t.key)
	case "geometry":
		return postGISCodec(semantic.Geometry())
	case "geography":
		return postGISCodec(semantic.Geography())

	case "vector":
		return vectorCodec(semantic.DoubleVector())
	case "halfvec":
		return vectorCodec(semantic.FloatVector())
	case "sparsevec":
		return sparseVectorCodec()
	}
	return o.unknownCodec()
}
