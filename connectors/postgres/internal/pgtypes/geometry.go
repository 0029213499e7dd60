package pgtypes

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/spoorcdc/spoor/connectors/internal/semantic"
	"github.com/spoorcdc/spoor/envelope"
)

var (
	errShape = malformed("a geometric shape")
	errEWKB  = malformed("a PostGIS value")
)

// Codes of the well-known binary format.
const (
	wkbLittleEndian = 1

	wkbPoint      = 1
	wkbLineString = 2
	wkbPolygon    = 3

	ewkbHasSRID = 0x20000000
)

// postGISCodec reads extended well-known binary in hexadecimal, and passes it
// on whole. Its zero is an empty collection.
func postGISCodec(schema envelope.Schema) *codec {
	return newCodec(schema, "010700000000000000", func(text []byte, a *envelope.Arena) (envelope.Value, error) {
		wkb, ok := decodeHex(text, a)
		if !ok || len(wkb) < 9 {
			return envelope.Value{}, errEWKB
		}
		var order binary.ByteOrder = binary.BigEndian
		if wkb[0] == wkbLittleEndian {
			order = binary.LittleEndian
		}
		fields := a.Values(len(schema.Fields))
		fields[0] = envelope.Bytes(wkb)
		if order.Uint32(wkb[1:])&ewkbHasSRID != 0 {
			fields[1] = envelope.Int(int64(int32(order.Uint32(wkb[5:]))))
		}
		return envelope.List(fields), nil
	})
}

// shapeCodec is the codec of one of PostgreSQL's own geometric types.
func shapeCodec(key string) *codec {
	number := func(name string) envelope.Field { return semantic.RequiredField(name, envelope.TypeFloat64) }
	switch key {
	case "point":
		return newCodec(semantic.Point(), "(0,0)", shape(2, pointValue))
	case "line":
		schema := semantic.Named(envelope.TypeStruct, "data.geometry.Line", number("a"), number("b"), number("c"))
		schema.Doc, schema.Optional = "Geometry (LINE)", true
		return newCodec(schema, "{0,1,0}", shape(3, func(n []envelope.Value, _ *envelope.Arena) envelope.Value {
			return envelope.List(n)
		}))
	case "circle":
		center := envelope.Field{Name: "center", Schema: semantic.Point().Intern()}
		schema := semantic.Named(envelope.TypeStruct, "data.geometry.Circle", center, number("radius"))
		schema.Doc, schema.Optional = "Geometry (CIRCLE)", true
		return newCodec(schema, "<(0,0),0>", shape(3, func(n []envelope.Value, a *envelope.Arena) envelope.Value {
			return semantic.List(a, pointValue(n, a), n[2])
		}))
	case "lseg":
		return newCodec(semantic.Geometry(), "[(0,0),(1,0)]", lineString(4, notes("type", "lseg")))
	case "box":
		return newCodec(semantic.Geometry(), "(0,0),(1,1)", shape(4, boxValue))
	case "polygon":
		return newCodec(semantic.Geometry(), "((0,0),(1,0),(0,1))", shape(anyPoints, polygonValue))
	default:
		return pathCodec()
	}
}

func pathCodec() *codec {
	open := lineString(anyPoints, notes("type", "path", "closed", "false"))
	closed := lineString(anyPoints, notes("type", "path", "closed", "true"))
	// Debezium's filler does not say whether it is closed.
	c := newCodec(semantic.Geometry(), "[(0,0),(1,0)]", lineString(anyPoints, notes("type", "path")))
	c.decode = func(text []byte, a *envelope.Arena) (envelope.Value, error) {
		if len(text) > 0 && text[0] == '[' {
			return open(text, a)
		}
		return closed(text, a)
	}
	return c
}

// anyPoints stands for any even count of numbers.
const anyPoints = 0

// shape returns a decoder of texts that have count numbers between commas and
// brackets of any kind.
func shape(count int, build func(numbers []envelope.Value, a *envelope.Arena) envelope.Value) decoder {
	return func(text []byte, a *envelope.Arena) (envelope.Value, error) {
		numbers, err := decodeSeparated(text, ',', decodeCoordinate, a)
		n := len(numbers.Items())
		if err != nil || n == 0 || n != count && (count != anyPoints || n%2 != 0) {
			return envelope.Value{}, errShape
		}
		return build(numbers.Items(), a), nil
	}
}

func decodeCoordinate(text []byte, _ *envelope.Arena) (envelope.Value, error) {
	f, ok := parseFloat(bytes.Trim(text, "()[]{}<>"), 64)
	if !ok {
		return envelope.Value{}, errShape
	}
	return envelope.Float(f), nil
}

// notes returns the "extensions" of a geometry, from keys and values in turn.
func notes(pairs ...string) envelope.Value {
	items := make([]envelope.Value, len(pairs))
	for i, s := range pairs {
		items[i] = envelope.String(s)
	}
	return envelope.List(items)
}

var boxNotes, polygonNotes = notes("type", "box"), notes("type", "polygon")

func pointValue(n []envelope.Value, a *envelope.Arena) envelope.Value {
	return semantic.List(a, n[0], n[1], wkbValue(a, wkbPoint, n[:2], nil), envelope.Value{})
}

func lineString(count int, notes envelope.Value) decoder {
	return shape(count, func(n []envelope.Value, a *envelope.Arena) envelope.Value {
		return semantic.List(a, wkbValue(a, wkbLineString, n, nil), envelope.Value{}, notes)
	})
}

func boxValue(n []envelope.Value, a *envelope.Arena) envelope.Value {
	x1, y1, x2, y2 := n[0], n[1], n[2], n[3]
	corners := []envelope.Value{x1, y1, x1, y2, x2, y2, x2, y1}
	return semantic.List(a, wkbValue(a, wkbPolygon, corners, n[:2]), envelope.Value{}, boxNotes)
}

func polygonValue(n []envelope.Value, a *envelope.Arena) envelope.Value {
	var closing []envelope.Value
	if last := n[len(n)-2:]; len(n) > 2 && (n[0].Float() != last[0].Float() || n[1].Float() != last[1].Float()) {
		closing = n[:2]
	}
	return semantic.List(a, wkbValue(a, wkbPolygon, n, closing), envelope.Value{}, polygonNotes)
}

// wkbValue returns the well-known binary of a point, a line string, or a
// polygon of one ring, through the coordinates and then the closing ones.
func wkbValue(a *envelope.Arena, kind uint32, coordinates, closing []envelope.Value) envelope.Value {
	count := len(coordinates) + len(closing)
	wkb := binary.LittleEndian.AppendUint32(append(a.Reserve(13+8*count), wkbLittleEndian), kind)
	if kind == wkbPolygon {
		wkb = binary.LittleEndian.AppendUint32(wkb, 1)
	}
	if kind != wkbPoint {
		wkb = binary.LittleEndian.AppendUint32(wkb, uint32(count/2))
	}
	for _, run := range [...][]envelope.Value{coordinates, closing} {
		for _, c := range run {
			wkb = binary.LittleEndian.AppendUint64(wkb, math.Float64bits(c.Float()))
		}
	}
	return envelope.Bytes(a.Keep(wkb))
}
