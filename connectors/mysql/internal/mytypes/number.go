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
	errDecimal = malformed("a decimal")
	errFloat   = malformed("a floating-point number")
	errVector  = malformed("a vector")
)

func decimalCodec(mode semantic.DecimalMode, col *ddl.Column) *codec {
	precision, scale := col.Length, col.Scale
	enc := mode.Fixed(precision, scale)
	fromLog := func(cell []byte, a *envelope.Arena) (envelope.Value, error) {
		text, ok := appendDecimal(a.Reserve(precision+len("-0.")), cell, precision, scale)
		if !ok {
			return envelope.Value{}, errDecimal
		}
		return enc.Encode(a.Keep(text), a)
	}
	if mode == semantic.DecimalPrecise && precision <= 2*groupDigits && scale <= precision {
		fromLog = smallDecimal(precision, scale)
	}
	return &codec{
		schema: enc.Schema,
		fromText: func(text []byte, a *envelope.Arena) (envelope.Value, error) {
			for len(text) > 1 && text[0] == '0' && text[1] != '.' { // ZEROFILL
				text = text[1:]
			}
			return enc.Encode(text, a)
		},
		fromLog: exactly(binlog.TypeNewDecimal, precision<<8|scale, fromLog),
		zero:    "0",
		literal: numberLiteral(scale),
	}
}

// A packed decimal has groups of nine digits on either side of the point, each
// a big-endian number. The outermost groups are shorter.
const groupDigits = 9

var groupSize = [groupDigits + 1]int{0, 1, 1, 2, 2, 3, 3, 4, 4, 4}

func packedSize(digits int) int { return digits/groupDigits*4 + groupSize[digits%groupDigits] }

// appendDecimal writes a packed decimal in plain notation. Its first bit is
// flipped, and in a negative one all the others are too.
func appendDecimal(dst, packed []byte, precision, scale int) (_ []byte, ok bool) {
	whole := precision - scale
	if precision < 1 || whole < 0 || len(packed) != packedSize(whole)+packedSize(scale) {
		return dst, false
	}
	start, negative := len(dst), packed[0] < 0x80
	if negative {
		dst = append(dst, '-')
	}
	firstDigit, signBit, isZero := len(dst), uint64(0x80), true
	for left := precision; left > 0; {
		digits := min(left, groupDigits)
		if left > scale {
			digits = (left-scale-1)%groupDigits + 1
		}
		size := groupSize[digits]
		n := bigEndian(packed[:size]) ^ signBit<<(8*size-8)
		if negative {
			n ^= 1<<(8*size) - 1
		}
		if n >= powersOfTen[digits] {
			return dst, false
		}
		if left == scale {
			if isZero {
				dst = append(dst, '0')
			}
			dst = append(dst, '.')
		}
		if left <= scale || !isZero {
			dst = appendDigits(dst, n, digits)
		} else if n != 0 {
			dst = strconv.AppendUint(dst, n, 10)
		}
		packed, left, signBit, isZero = packed[size:], left-digits, 0, isZero && n == 0
	}
	if len(dst) == firstDigit {
		dst = append(dst, '0')
	}
	if isZero {
		dst = append(dst[:start], dst[firstDigit:]...)
	}
	return dst, true
}

// smallDecimal is a shorter way to a precise decimal that fits in 64 bits.
func smallDecimal(precision, scale int) Decoder {
	whole := precision - scale
	groups := []int{whole % groupDigits}
	for range whole/groupDigits + scale/groupDigits {
		groups = append(groups, groupDigits)
	}
	groups = slices.DeleteFunc(append(groups, scale%groupDigits), func(digits int) bool { return digits == 0 })
	size := packedSize(whole) + packedSize(scale)
	return func(cell []byte, a *envelope.Arena) (envelope.Value, error) {
		if len(cell) != size || size == 0 {
			return envelope.Value{}, errDecimal
		}
		var n, flip uint64
		if cell[0] < 0x80 {
			flip = math.MaxUint64
		}
		signBit := uint64(0x80)
		for _, digits := range groups {
			size := groupSize[digits]
			group := (bigEndian(cell[:size]) ^ signBit<<(8*size-8) ^ flip) & (1<<(8*size) - 1)
			if group >= powersOfTen[digits] {
				return envelope.Value{}, errDecimal
			}
			n, cell, signBit = n*powersOfTen[digits]+group, cell[size:], 0
		}
		n = (n ^ flip) - flip
		length := bits.Len64(n^uint64(int64(n)>>63))/8 + 1
		return envelope.Bytes(a.Keep(binary.BigEndian.AppendUint64(a.Reserve(8), n<<(64-8*length))[:length])), nil
	}
}

func floatCodec(col *ddl.Column) *codec {
	c := &codec{
		schema: envelope.Schema{Type: envelope.TypeFloat64},
		zero:   "0",
		literal: func(d ddl.Default) (string, bool) {
			n, ok := literalNumber(d)
			if !ok {
				return "", false
			}
			f, _ := n.Float64()
			return strconv.FormatFloat(f, 'g', -1, 64), true
		},
	}
	// The server prints a FLOAT with six digits, and a DOUBLE(M,D) with D
	// decimals. It prints a product in full.
	if col.Type == ddl.Float || col.Length > 0 {
		c.selectSuffix = " * 1e0"
	}
	// Debezium widens a FLOAT(M,D).
	if col.Type == ddl.Float && col.Length == 0 {
		c.schema.Type = envelope.TypeFloat32
	}
	c.fromText = func(text []byte, _ *envelope.Arena) (envelope.Value, error) {
		f, err := strconv.ParseFloat(envelope.Bytes(text).Text(), 64)
		if err != nil {
			return envelope.Value{}, errFloat
		}
		if c.schema.Type == envelope.TypeFloat32 {
			f = float64(float32(f))
		}
		return envelope.Float(f), nil
	}
	if c.fromLog = only(binlog.TypeDouble, doubleFromLog); col.Type == ddl.Float {
		c.fromLog = only(binlog.TypeFloat, floatFromLog)
	}
	return c
}

func floatFromLog(cell []byte, _ *envelope.Arena) (envelope.Value, error) {
	if len(cell) != 4 {
		return envelope.Value{}, errFloat
	}
	return readFloat(cell), nil
}

func readFloat(b []byte) envelope.Value {
	return envelope.Float(float64(math.Float32frombits(binary.LittleEndian.Uint32(b))))
}

func doubleFromLog(cell []byte, _ *envelope.Arena) (envelope.Value, error) {
	if len(cell) != 8 {
		return envelope.Value{}, errFloat
	}
	return envelope.Float(math.Float64frombits(binary.LittleEndian.Uint64(cell))), nil
}

// Both forms of a vector are its floats in a row. MariaDB logs it as VARBINARY.
func vectorCodec() *codec {
	decode := func(cell []byte, a *envelope.Arena) (envelope.Value, error) {
		if len(cell)%4 != 0 {
			return envelope.Value{}, errVector
		}
		items := a.Values(len(cell) / 4)
		for i := range items {
			items[i] = readFloat(cell[4*i:])
		}
		return envelope.List(items), nil
	}
	return &codec{schema: semantic.FloatVector(), fromText: decode, fromLog: func(wire binlog.Column) Decoder {
		return when(wire.Type == binlog.TypeVector || wire.Type == binlog.TypeVarchar, decode)
	}}
}
