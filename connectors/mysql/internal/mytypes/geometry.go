package mytypes

import (
	"encoding/binary"
	"math"

	"github.com/spoorcdc/spoor/connectors/internal/semantic"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/binlog"
	"github.com/spoorcdc/spoor/envelope"
)

var errPoint, errShape = malformed("a point"), malformed("a geometric shape")

// Both forms of a shape are its SRID and then its well-known binary, which
// begins with its byte order and its type.
const (
	sridSize      = 4
	wkbHeaderSize = 5

	noSRID          = "\x00\x00\x00\x00"
	emptyCollection = noSRID + "\x01\x07\x00\x00\x00" + "\x00\x00\x00\x00"
	origin          = noSRID + "\x01\x01\x00\x00\x00" + "\x00\x00\x00\x00\x00\x00\x00\x00" + "\x00\x00\x00\x00\x00\x00\x00\x00"
)

// shapeCodec gives the zero for an empty cell, which is what a NOT NULL column
// holds in rows that are older than it.
func shapeCodec(schema envelope.Schema, zero string, fill func(fields []envelope.Value, wkb []byte, srid envelope.Value) error) *codec {
	decode := func(cell []byte, a *envelope.Arena) (envelope.Value, error) {
		if len(cell) == 0 {
			cell = envelope.String(zero).Bytes()
		}
		if len(cell) < sridSize+wkbHeaderSize {
			return envelope.Value{}, errShape
		}
		var srid envelope.Value
		if n := binary.LittleEndian.Uint32(cell); n != 0 {
			srid = envelope.Int(int64(int32(n)))
		}
		fields := a.Values(len(schema.Fields))
		return envelope.List(fields), fill(fields, cell[sridSize:], srid)
	}
	return &codec{schema: schema, fromText: decode, fromLog: only(binlog.TypeGeometry, decode)}
}

func geometryCodec() *codec {
	return shapeCodec(semantic.Geometry(), emptyCollection, func(fields []envelope.Value, wkb []byte, srid envelope.Value) error {
		fields[0], fields[1] = envelope.Bytes(wkb), srid
		return nil
	})
}

func pointCodec() *codec {
	return shapeCodec(semantic.Point(), origin, func(fields []envelope.Value, wkb []byte, srid envelope.Value) error {
		if len(wkb) != wkbHeaderSize+16 {
			return errPoint
		}
		read := littleEndian
		if wkb[0] == 0 {
			read = bigEndian
		}
		xy := wkb[wkbHeaderSize:]
		fields[0], fields[1] = envelope.Float(math.Float64frombits(read(xy[:8]))), envelope.Float(math.Float64frombits(read(xy[8:])))
		fields[2], fields[3] = envelope.Bytes(wkb), srid
		return nil
	})
}
