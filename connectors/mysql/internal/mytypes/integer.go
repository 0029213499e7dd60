package mytypes

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"strconv"

	"github.com/spoorcdc/spoor/connectors/internal/semantic"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/binlog"
	"github.com/spoorcdc/spoor/connectors/mysql/internal/ddl"
	"github.com/spoorcdc/spoor/envelope"
)

var (
	errInteger = malformed("an integer")
	errBits    = malformed("a string of bits")
)

var integerTypes = map[ddl.Type]struct {
	wire             binlog.ColumnType
	size             int
	signed, unsigned envelope.Type
}{
	ddl.TinyInt:   {binlog.TypeTiny, 1, envelope.TypeInt8, envelope.TypeInt16},
	ddl.SmallInt:  {binlog.TypeShort, 2, envelope.TypeInt16, envelope.TypeInt32},
	ddl.MediumInt: {binlog.TypeInt24, 3, envelope.TypeInt32, envelope.TypeInt32},
	ddl.Int:       {binlog.TypeLong, 4, envelope.TypeInt32, envelope.TypeInt64},
	ddl.BigInt:    {binlog.TypeLongLong, 8, envelope.TypeInt64, envelope.TypeInt64},
}

// An integer travels as the 64 bits of its two's complement.
func (m *Mapper) integerCodec(name string, col *ddl.Column) (*codec, error) {
	t := integerTypes[col.Type]
	isBoolean, err := m.options.isBoolean(name, col)
	if err != nil {
		return nil, err
	}
	enc := semantic.Encoding[int64]{Schema: envelope.Schema{Type: t.signed}, Encode: plainInteger}
	switch {
	case isBoolean:
		enc = boolean
	case col.Unsigned && col.Type == ddl.BigInt && m.options.preciseBigints:
		enc = unsignedDecimal
	case col.Unsigned && col.Type == ddl.BigInt:
		enc.Encode = m.wrapAround(name)
	case col.Unsigned:
		enc.Schema.Type = t.unsigned
	}
	return &codec{
		schema:   enc.Schema,
		fromText: via(parseInteger, enc, errInteger),
		fromLog:  only(t.wire, integerFromLog(t.size, col, enc)),
		zero:     "0",
		literal:  numberLiteral(0),
	}, nil
}

func integerFromLog(size int, col *ddl.Column, enc semantic.Encoding[int64]) Decoder {
	signSize := size
	if col.Unsigned {
		signSize = 8
	}
	return func(cell []byte, a *envelope.Arena) (envelope.Value, error) {
		var n uint64
		switch {
		case len(cell) != size:
			return envelope.Value{}, errInteger
		case size == 8:
			n = binary.LittleEndian.Uint64(cell)
		case size == 4:
			n = uint64(binary.LittleEndian.Uint32(cell))
		default:
			n = littleEndian(cell)
		}
		return enc.Encode(signed(n, signSize), a)
	}
}

// isBoolean goes by the spelling of the type, as Debezium does. SHOW CREATE
// TABLE never says BOOLEAN, so only a table that was created while streaming
// has such columns.
func (o options) isBoolean(name string, col *ddl.Column) (bool, error) {
	typeName := col.Debezium.TypeName
	if typeName != "TINYINT" && typeName != "TINYINT UNSIGNED" {
		return typeName == "BOOL" || typeName == "BOOLEAN", nil
	}
	for _, converter := range o.booleans {
		if converter.checkLength && orUnset(col.Debezium.Length) != 1 {
			continue
		}
		if ok, err := converter.columns.Admits(name); ok || err != nil {
			return ok, err
		}
	}
	return false, nil
}

func plainInteger(n int64, _ *envelope.Arena) (envelope.Value, error) { return envelope.Int(n), nil }

var boolean = semantic.Encoding[int64]{
	Schema: envelope.Schema{Type: envelope.TypeBoolean},
	Encode: func(n int64, _ *envelope.Arena) (envelope.Value, error) { return envelope.Bool(n != 0), nil },
}

var unsignedDecimal = semantic.Encoding[int64]{
	Schema: semantic.DecimalPrecise.Fixed(20, 0).Schema,
	Encode: func(n int64, a *envelope.Arena) (envelope.Value, error) {
		var whole [9]byte // with a byte for the sign
		binary.BigEndian.PutUint64(whole[1:], uint64(n))
		return envelope.Bytes(a.Copy(whole[8-bits.Len64(uint64(n))/8:])), nil
	},
}

// wrapAround keeps all 64 bits, so a consumer can still read them as unsigned.
func (m *Mapper) wrapAround(name string) func(int64, *envelope.Arena) (envelope.Value, error) {
	var warning semantic.Warning
	return func(n int64, _ *envelope.Arena) (envelope.Value, error) {
		if n < 0 {
			if count, due := warning.Count(); due {
				m.log.Warn("An unsigned value from 2^63 up is sent as a negative number; set bigint.unsigned.handling.mode=precise",
					"column", name, "count", count)
			}
		}
		return envelope.Int(n), nil
	}
}

func parseInteger(text []byte) (int64, bool) {
	negative := len(text) > 0 && text[0] == '-'
	if negative {
		text = text[1:]
	}
	var n uint64
	for _, c := range text {
		digit := uint64(c - '0')
		if digit > 9 || n >= math.MaxUint64/10 && (n > math.MaxUint64/10 || digit > math.MaxUint64%10) {
			return 0, false
		}
		n = n*10 + digit
	}
	if negative {
		return -int64(n), len(text) > 0 && n <= 1<<63
	}
	return int64(n), len(text) > 0
}

// The year 0000 is sent as 0.
func yearCodec() *codec {
	enc := semantic.Encoding[int64]{Schema: semantic.Named(envelope.TypeInt32, "time.Year"), Encode: plainInteger}
	fromText := func(text []byte) (int64, bool) {
		year, ok := parseInteger(text)
		if len(text) <= 2 { // MariaDB's YEAR(2), or a default
			year = withCentury(year)
		}
		return year, ok
	}
	fromLog := func(cell []byte) (int64, bool) {
		if len(cell) != 1 || cell[0] == 0 {
			return 0, len(cell) == 1
		}
		return 1900 + int64(cell[0]), true
	}
	return &codec{
		schema:   enc.Schema,
		fromText: via(fromText, enc, errInteger),
		fromLog:  only(binlog.TypeYear, via(fromLog, enc, errInteger)),
		zero:     "0000",
		literal: func(d ddl.Default) (string, bool) {
			text, ok := numberLiteral(0)(d)
			if text == "0" && (d.Kind != ddl.DefaultString || len(d.Text) == 4) {
				text = "0000" // but '0' and '00' are 2000
			}
			return text, ok
		},
	}
}

func withCentury(year int64) int64 {
	switch {
	case year < 70:
		return year + 2000
	case year < 100:
		return year + 1900
	default:
		return year
	}
}

// Both forms of a BIT are big-endian bytes, and Debezium's is little-endian.
func bitCodec(length int) *codec {
	size, schema := (length+7)/8, semantic.Bits(length)
	if length == 1 {
		schema = boolean.Schema
	}
	decode := func(cell []byte, a *envelope.Arena) (envelope.Value, error) {
		switch {
		case len(cell) != size:
			return envelope.Value{}, errBits
		case length == 1:
			return envelope.Bool(cell[0] != 0), nil
		}
		reversed := a.Copy(cell)
		slices.Reverse(reversed)
		return envelope.Bytes(reversed), nil
	}
	return &codec{
		schema:   schema,
		fromText: decode,
		fromLog:  exactly(binlog.TypeBit, length, decode),
		zero:     string(make([]byte, size)),
		literal: func(d ddl.Default) (string, bool) {
			text, ok := numberLiteral(0)(d)
			n, err := strconv.ParseUint(text, 10, 64)
			if d.Kind == ddl.DefaultString {
				n, ok, err = bigEndian([]byte(d.Text)), true, nil
			}
			return string(binary.BigEndian.AppendUint64(nil, n)[8-min(size, 8):]), ok && err == nil
		},
	}
}
