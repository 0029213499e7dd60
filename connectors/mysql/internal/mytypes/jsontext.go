package mytypes

import (
	"bytes"
	"encoding/base64"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spoorcdc/spoor/connectors/mysql/internal/binlog"
	"github.com/spoorcdc/spoor/envelope"
)

// A jsonWriter turns binary JSON into text.
type jsonWriter struct {
	text []byte
	// budget counts down the bytes that the input has. Bad entries that share
	// their values could otherwise make a small cell an endless text.
	budget int
	failed bool
}

func newJSONWriter(size int, a *envelope.Arena) jsonWriter {
	return jsonWriter{text: a.Reserve(size + size/2 + 32), budget: size + 1}
}

func (w *jsonWriter) finish(a *envelope.Arena) (envelope.Value, error) {
	if w.failed {
		return envelope.Value{}, errJSON
	}
	return envelope.Bytes(a.Keep(w.text)), nil
}

// require reports whether all is well so far.
func (w *jsonWriter) require(ok bool) bool {
	w.failed = w.failed || !ok || w.budget < 0
	return !w.failed
}

var (
	jsonLiterals    = [...]string{"null", "true", "false"}
	jsonNumberSizes = [...]int{jsonInt16: 2, jsonUint16: 2, jsonInt32: 4, jsonUint32: 4, jsonInt64: 8, jsonUint64: 8, jsonDouble: 8}
)

func (w *jsonWriter) value(v jsonValue, depth int) {
	if w.budget--; !w.require(len(v.data) > 0 && depth < jsonMaxDepth) {
		return
	}
	switch {
	case v.kind <= jsonLargeArray:
		if c, ok := v.container(); w.require(ok) {
			w.container(&c, depth)
		}
	case v.kind == jsonLiteral:
		if w.require(int(v.data[0]) < len(jsonLiterals)) {
			w.text = append(w.text, jsonLiterals[v.data[0]]...)
		}
	case v.kind <= jsonDouble:
		if size := jsonNumberSizes[v.kind]; w.require(len(v.data) >= size) {
			w.number(v.kind, v.data[:size])
		}
	case v.kind == jsonString:
		if text, ok := counted(v.data); w.require(ok) {
			w.string(text)
		}
	default:
		if data, ok := counted(v.data[1:]); w.require(ok && v.kind == jsonOpaque) {
			w.budget -= len(data)
			w.opaque(binlog.ColumnType(v.data[0]), data)
		}
	}
}

func (w *jsonWriter) container(c *jsonContainer, depth int) {
	brackets := bracketsOf(c)
	w.text = append(w.text, brackets[0])
	for i := 0; i < c.count && !w.failed; i++ {
		if i > 0 {
			w.text = append(w.text, ',')
		}
		if c.isObject {
			key, ok := c.key(i)
			w.require(ok)
			w.key(key)
		}
		w.value(c.value(i), depth+1)
	}
	w.text = append(w.text, brackets[1])
}

func bracketsOf(c *jsonContainer) string {
	if c.isObject {
		return "{}"
	}
	return "[]"
}

func (w *jsonWriter) key(key []byte) {
	w.string(key)
	w.text = append(w.text, ':')
}

func (w *jsonWriter) string(s []byte) {
	w.budget -= len(s)
	text, plain := append(w.text, '"'), 0
	for i, c := range s {
		if c >= ' ' && c != '"' && c != '\\' {
			continue
		}
		text, plain = append(text, s[plain:i]...), i+1
		if short := strings.IndexByte("\"\\\b\t\n\f\r", c); short >= 0 {
			text = append(text, '\\', `"\btnfr`[short])
		} else {
			text = append(text, '\\', 'u', '0', '0', '0'+c>>4, "0123456789ABCDEF"[c&15])
		}
	}
	w.text = append(append(text, s[plain:]...), '"')
}

func (w *jsonWriter) number(kind byte, data []byte) {
	switch n := littleEndian(data); kind {
	case jsonInt16, jsonInt32, jsonInt64:
		w.text = strconv.AppendInt(w.text, signed(n, len(data)), 10)
	case jsonDouble:
		w.double(math.Float64frombits(n))
	default:
		w.text = strconv.AppendUint(w.text, n, 10)
	}
}

// double writes the server's shortest text, which always reads as a double.
func (w *jsonWriter) double(f float64) {
	switch size, whole := math.Abs(f), f == math.Trunc(f); {
	case !w.require(size <= math.MaxFloat64):
	case whole && size < 1e15:
		w.text = strconv.AppendFloat(w.text, f, 'f', 1, 64)
	case !whole && size >= 1e-15:
		w.text = strconv.AppendFloat(w.text, f, 'f', -1, 64)
	default:
		w.text = strconv.AppendFloat(w.text, f, 'e', -1, 64)
		if plus := bytes.LastIndexByte(w.text, 'e') + 1; w.text[plus] == '+' {
			w.text = slices.Delete(w.text, plus, plus+1)
		}
	}
}

// opaque writes a value of an SQL type as the server does, so that it equals
// that of a snapshot.
func (w *jsonWriter) opaque(t binlog.ColumnType, data []byte) {
	if t == binlog.TypeNewDecimal {
		if ok := false; w.require(len(data) > 2) {
			w.text, ok = appendDecimal(w.text, data[2:], int(data[0]), int(data[1]))
			w.require(ok)
		}
		return
	}
	if t == binlog.TypeVarString {
		w.budget += len(data)
		w.string(data)
		return
	}
	w.text = append(w.text, '"')
	switch t {
	case binlog.TypeDate, binlog.TypeDatetime, binlog.TypeTimestamp, binlog.TypeTime:
		if w.require(len(data) == 8) {
			w.temporal(t, int64(littleEndian(data)))
		}
	default:
		w.text = append(strconv.AppendInt(append(w.text, "base64:type"...), int64(t), 10), ':')
		const bytesPerLine = 57
		for ; len(data) > bytesPerLine; data = data[bytesPerLine:] {
			w.text = append(base64.StdEncoding.AppendEncode(w.text, data[:bytesPerLine]), `\n`...)
		}
		w.text = base64.StdEncoding.AppendEncode(w.text, data)
	}
	w.text = append(w.text, '"')
}

// temporal reads a time whose last 24 bits count microseconds.
func (w *jsonWriter) temporal(t binlog.ColumnType, packed int64) {
	if packed < 0 {
		w.text, packed = append(w.text, '-'), -packed
	}
	whole, fraction := packed>>24, time.Duration(packed&(1<<24-1))*time.Microsecond
	switch d := unpackDateTime(whole); t {
	case binlog.TypeTime:
		w.text = appendTime(w.text, unpackClock(whole)+fraction)
	case binlog.TypeDate:
		w.text = appendDate(w.text, d)
	default:
		d.clock += fraction
		w.text = appendDateTime(w.text, d)
	}
}
