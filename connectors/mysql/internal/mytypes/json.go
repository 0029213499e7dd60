package mytypes

import (
	"encoding/binary"

	"github.com/spoorcdc/spoor/connectors/internal/semantic"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/binlog"
	"github.com/spoorcdc/spoor/envelope"
)

var errJSON = malformed("binary JSON")

// A snapshot gives MySQL's text, with spaces. The binlog's binary form is
// written without them, as Debezium does.
func jsonCodec() *codec {
	return &codec{schema: semantic.JSON(), fromText: asIs, fromLog: only(binlog.TypeJSON, jsonFromLog), zero: "{}"}
}

func jsonFromLog(cell []byte, a *envelope.Arena) (envelope.Value, error) {
	w := newJSONWriter(len(cell), a)
	w.value(jsonDocument(cell), 0)
	return w.finish(a)
}

// The types of binary JSON.
const (
	jsonSmallObject = iota
	jsonLargeObject
	jsonSmallArray
	jsonLargeArray
	jsonLiteral
	jsonInt16
	jsonUint16
	jsonInt32
	jsonUint32
	jsonInt64
	jsonUint64
	jsonDouble
	jsonString
	jsonOpaque = 15

	// jsonMaxDepth is beyond the server's limit of 100.
	jsonMaxDepth = 128
)

// A jsonValue starts at data, which may go on beyond its end.
type jsonValue struct {
	kind byte
	data []byte
}

// jsonDocument takes an empty cell as null, as the server does. A NOT NULL
// column has one in rows that are older than it.
func jsonDocument(cell []byte) jsonValue {
	if len(cell) == 0 {
		return jsonValue{jsonLiteral, []byte{0}}
	}
	return jsonValue{cell[0], cell[1:]}
}

// A jsonContainer is an object or an array: the count and the size, an entry
// for each key, an entry for each value, and then what the entries point to.
type jsonContainer struct {
	data     []byte
	count    int
	width    int // of a count or an offset
	values   int // where their entries start
	isObject bool
}

const keyLengthSize = 2

func (v jsonValue) container() (c jsonContainer, ok bool) {
	c.width, c.isObject = 2+2*int(v.kind&1), v.kind <= jsonLargeObject
	if v.kind > jsonLargeArray || len(v.data) < 2*c.width {
		return c, false
	}
	count, size := littleEndian(v.data[:c.width]), littleEndian(v.data[c.width:2*c.width])
	if size > uint64(len(v.data)) || count > size {
		return c, false
	}
	c.data, c.count, c.values = v.data[:size], int(count), 2*c.width
	if c.isObject {
		c.values += c.count * (c.width + keyLengthSize)
	}
	return c, c.values+c.count*(1+c.width) <= len(c.data)
}

func (c *jsonContainer) key(i int) ([]byte, bool) {
	entry := c.data[2*c.width+i*(c.width+keyLengthSize):]
	start := littleEndian(entry[:c.width])
	end := start + uint64(binary.LittleEndian.Uint16(entry[c.width:]))
	if end > uint64(len(c.data)) {
		return nil, false
	}
	return c.data[start:end], true
}

// value gives one without data, which no type has, for a bad offset.
func (c *jsonContainer) value(i int) jsonValue {
	entry := c.data[c.values+i*(1+c.width):][:1+c.width]
	kind := entry[0]
	if kind >= jsonLiteral && (kind <= jsonUint16 || kind <= jsonUint32 && c.width == 4) {
		return jsonValue{kind, entry[1:]}
	}
	return jsonValue{kind, c.data[min(littleEndian(entry[1:]), uint64(len(c.data))):]}
}

// counted reads bytes that follow their number.
func counted(data []byte) ([]byte, bool) {
	size, n := binary.Uvarint(data)
	if n <= 0 || size > uint64(len(data)-n) {
		return nil, false
	}
	return data[n:][:size], true
}
