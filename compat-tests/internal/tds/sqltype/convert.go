package sqltype

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf16"

	"github.com/google/uuid"
	"github.com/shopspring/decimal"
	"golang.org/x/text/encoding/charmap"
)

// Convert does what CAST does.
func Convert(v any, from, to Type) any {
	if v == nil || from == to {
		return v
	}
	if boxed, ok := v.(Boxed); ok {
		return Convert(boxed.Value, boxed.Type, to)
	}
	switch {
	case to.Kind == Variant:
		return Boxed{from, v}
	case to.IsInteger():
		return toInteger(v, from, to)
	case to.IsDecimal():
		d := toDecimal(v, from, to).Round(int32(to.Scale))
		if d.Abs().Cmp(decimal.New(1, int32(to.Precision-to.Scale))) >= 0 {
			panic(overflow(to))
		}
		return d
	case to.IsFloat():
		f, ok := v.(float64)
		if !ok {
			f = toDecimal(v, from, to).InexactFloat64()
		}
		if to.Kind == Real {
			return float64(float32(f))
		}
		return f
	case to.IsTemporal():
		return toTime(v, from, to)
	case to.IsString() || to.Kind == XML:
		return fitString(toString(v, from, to), to)
	case to.Kind == GUID:
		return toGUID(v, from)
	}
	return fitBytes(toBytes(v, from, to), to)
}

// Assign converts a value for a column, which unlike CAST refuses to cut it short.
func Assign(v any, from, to Type) any {
	if v != nil && to.IsSized() && to.Length != Max {
		whole := to
		whole.Length = Max
		if Compare(to, Convert(v, from, whole), Convert(v, from, to)) != 0 {
			panic(Errorf(2628, "String or binary data would be truncated."))
		}
	}
	return Convert(v, from, to)
}

func overflow(to Type) *Error {
	return Errorf(8115, "Arithmetic overflow error converting expression to data type %s.", to.Name())
}

func clash(from, to Type) *Error {
	return Errorf(529, "Explicit conversion from data type %s to %s is not allowed.", from.Name(), to.Name())
}

func toInteger(v any, from, to Type) int64 {
	n, ok := v.(int64)
	if b, isBytes := v.([]byte); isBytes {
		n = int64(binary.BigEndian.Uint64(append(make([]byte, 8), b...)[len(b):]))
	} else if !ok {
		d := toDecimal(v, from, to)
		if !d.BigInt().IsInt64() {
			panic(overflow(to))
		}
		n = d.IntPart()
	}
	bits := 8 * to.Size()
	switch {
	case to.Kind == Bit && n != 0:
		return 1
	case to.Kind == TinyInt && (n < 0 || n > math.MaxUint8), to.Kind > TinyInt && n>>(bits-1) != 0 && n>>(bits-1) != -1:
		panic(overflow(to))
	}
	return n
}

func toDecimal(v any, from, to Type) decimal.Decimal {
	switch v := v.(type) {
	case int64:
		return decimal.NewFromInt(v)
	case float64:
		return decimal.NewFromFloat(v)
	case decimal.Decimal:
		return v
	case string:
		if v = strings.TrimSpace(v); v == "" {
			return decimal.Zero
		}
		d, err := decimal.NewFromString(v)
		if err != nil {
			panic(Errorf(245, "Conversion failed when converting the %s value '%s' to data type %s.", from.Name(), v, to.Name()))
		}
		return d
	}
	panic(clash(from, to))
}

func toString(v any, from, to Type) string {
	switch v := v.(type) {
	case string:
		return v
	case float64:
		return strconv.FormatFloat(v, 'g', 6, 64)
	case decimal.Decimal:
		return v.StringFixed(int32(from.Scale))
	case time.Time:
		return formatTime(v, from)
	case []byte:
		if from.Kind == GUID {
			return strings.ToUpper(uuid.UUID(swapGUID(v)).String())
		}
		return decodeText(v, to)
	}
	return fmt.Sprint(v)
}

func fitString(s string, to Type) string {
	if !to.IsUnicode() {
		s = decodeText(encodeText(s, to), to) // loses what the code page lacks
	}
	if !to.IsSized() || to.Length == Max {
		return s
	}
	data, unit := encodeText(s, to), to.Size()/to.Length
	if len(data) > to.Size() {
		return decodeText(data[:to.Size()], to)
	}
	if to.Kind == Char || to.Kind == NChar {
		return s + strings.Repeat(" ", to.Length-len(data)/unit)
	}
	return s
}

func toBytes(v any, from, to Type) []byte {
	switch v := v.(type) {
	case []byte:
		return v
	case int64:
		size := from.Size()
		if to.Kind == Binary {
			size = to.Length
		}
		data := binary.BigEndian.AppendUint64(make([]byte, size), uint64(v))
		return data[len(data)-size:]
	case string:
		if to.Kind >= HierarchyID {
			panic(Unknown("%s from text", to.Name()))
		}
		return encodeText(v, from)
	}
	panic(clash(from, to))
}

func fitBytes(b []byte, to Type) []byte {
	switch {
	case !to.IsSized() || to.Length == Max:
		return b
	case len(b) > to.Length:
		return b[:to.Length]
	case to.Kind == Binary:
		return append(bytes.Clone(b), make([]byte, to.Length-len(b))...)
	}
	return b
}

func toGUID(v any, from Type) []byte {
	if s, ok := v.(string); ok {
		id, err := uuid.Parse(s)
		if err != nil {
			panic(Errorf(8169, "Conversion failed when converting from a character string to uniqueidentifier."))
		}
		return swapGUID(id[:])
	}
	return fitBytes(toBytes(v, from, Of(GUID)), Of(Binary, 16))
}

// swapGUID turns wire order into the order of the text, and back.
func swapGUID(b []byte) []byte {
	b = bytes.Clone(b)
	slices.Reverse(b[:4])
	slices.Reverse(b[4:6])
	slices.Reverse(b[6:8])
	return b
}

// UTF16 encodes text as TDS does.
func UTF16(s string) []byte {
	data := make([]byte, 0, 2*len(s))
	for _, unit := range utf16.Encode([]rune(s)) {
		data = binary.LittleEndian.AppendUint16(data, unit)
	}
	return data
}

// FromUTF16 is the reverse of [UTF16].
func FromUTF16(data []byte) string {
	units := make([]uint16, len(data)/2)
	for i := range units {
		units[i] = binary.LittleEndian.Uint16(data[2*i:])
	}
	return string(utf16.Decode(units))
}

func encodeText(s string, t Type) []byte {
	if t.IsUnicode() {
		return UTF16(s)
	}
	if t.isUTF8() {
		return []byte(s)
	}
	data := make([]byte, 0, len(s))
	for _, r := range s {
		b, ok := charmap.Windows1252.EncodeRune(r)
		if !ok {
			b = '?'
		}
		data = append(data, b)
	}
	return data
}

func decodeText(data []byte, t Type) string {
	if t.IsUnicode() {
		return FromUTF16(data)
	}
	if t.isUTF8() {
		return string(data)
	}
	var s strings.Builder
	s.Grow(len(data))
	for _, b := range data {
		s.WriteRune(charmap.Windows1252.DecodeByte(b))
	}
	return s.String()
}
