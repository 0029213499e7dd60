package sqltype

import (
	"encoding/binary"
	"math"
	"slices"
	"time"

	"github.com/shopspring/decimal"
)

var le = binary.LittleEndian

// The ids of the nullable types on the wire, where they differ from those of sys.types.
const intN, bitN, floatN, moneyN, dateTimeN = 0x26, 0x68, 0x6D, 0x6E, 0x6F

func (t Type) wireID() byte {
	switch {
	case t.Kind == Bit:
		return bitN
	case t.IsInteger() || t.Kind == Null:
		return intN
	case t.IsFloat():
		return floatN
	case t.between(SmallMoney, Money):
		return moneyN
	case t.between(SmallDateTime, DateTime):
		return dateTimeN
	case t.Kind == RowVersion:
		return byte(Kinds[Binary].SystemID)
	}
	return byte(Kinds[t.Kind].SystemID)
}

// isChunked reports whether values travel as partially length-prefixed data.
func (t Type) isChunked() bool { return t.Length == Max || t.Kind == XML || t.Kind >= HierarchyID }

// AppendCollation appends the five bytes that tell a client the type's code page.
func AppendCollation(dst []byte, t Type) []byte {
	if t.isUTF8() {
		return append(dst, 0x09, 0x04, 0xD0, 0x24, 0x00)
	}
	return append(dst, 0x09, 0x04, 0xD0, 0x00, 0x34)
}

// AppendName appends text after its length in one byte.
func AppendName(dst []byte, s string) []byte {
	data := UTF16(s)
	return append(append(dst, byte(len(data)/2)), data...)
}

// AppendMessage appends text after its length in two bytes.
func AppendMessage(dst []byte, s string) []byte {
	data := UTF16(s)
	return append(le.AppendUint16(dst, uint16(len(data)/2)), data...)
}

// AppendInfo appends the description of a result's column.
func AppendInfo(dst []byte, t Type) []byte {
	dst = append(dst, t.wireID())
	switch {
	case t.Kind == Date:
	case t.hasFraction():
		dst = append(dst, byte(t.Scale))
	case t.between(Decimal, Numeric):
		dst = append(dst, 17, byte(t.Precision), byte(t.Scale))
	case t.IsSized() || t.Kind == RowVersion:
		dst = le.AppendUint16(dst, uint16(t.Size()))
	case t.IsOldLOB():
		dst = le.AppendUint32(dst, math.MaxInt32-1)
	case t.Kind == XML:
		dst = append(dst, 0) // no schema
	case t.Kind == Variant:
		dst = le.AppendUint32(dst, 8009)
	case t.Kind >= HierarchyID:
		dst = le.AppendUint16(dst, uint16(t.Size()))
		dst = AppendName(AppendName(AppendName(dst, "master"), "sys"), t.Name())
		dst = AppendMessage(dst, "Microsoft.SqlServer.Types")
	default:
		dst = append(dst, byte(t.Size()))
	}
	if t.IsString() {
		dst = AppendCollation(dst, t)
	}
	if t.IsOldLOB() {
		dst = AppendMessage(append(dst, 1), "t") // the table's name, in one part
	}
	return dst
}

// AppendValue appends a value as a row holds it.
func AppendValue(dst []byte, t Type, v any) []byte {
	short := t.IsSized() || t.Kind == RowVersion
	switch {
	case v == nil && t.isChunked():
		return le.AppendUint64(dst, math.MaxUint64)
	case v == nil && short:
		return le.AppendUint16(dst, math.MaxUint16)
	case v == nil && t.Kind == Variant:
		return le.AppendUint32(dst, 0)
	case v == nil:
		return append(dst, 0)
	}
	data := Bytes(t, v)
	switch {
	case t.isChunked():
		dst = le.AppendUint64(dst, uint64(len(data)))
		for chunk := range slices.Chunk(data, 8000) {
			dst = append(le.AppendUint32(dst, uint32(len(chunk))), chunk...)
		}
		return le.AppendUint32(dst, 0)
	case short:
		dst = le.AppendUint16(dst, uint16(len(data)))
	case t.IsOldLOB():
		dst = append(append(dst, 16), make([]byte, 16+8)...) // a text pointer and a timestamp
		fallthrough
	case t.Kind == Variant:
		dst = le.AppendUint32(dst, uint32(len(data)))
	default:
		dst = append(dst, byte(len(data)))
	}
	return append(dst, data...)
}

// Bytes returns a value that is not NULL, without its length.
func Bytes(t Type, v any) []byte {
	switch v := v.(type) {
	case int64:
		return little(v, t.Size())
	case float64:
		if t.Kind == Real {
			return le.AppendUint32(nil, math.Float32bits(float32(v)))
		}
		return le.AppendUint64(nil, math.Float64bits(v))
	case decimal.Decimal:
		return decimalBytes(t, v)
	case time.Time:
		return timeBytes(t, v)
	case string:
		return encodeText(v, t)
	case Boxed:
		return boxedBytes(v)
	}
	return v.([]byte)
}

func little(n int64, size int) []byte { return le.AppendUint64(nil, uint64(n))[:size] }

func decimalBytes(t Type, v decimal.Decimal) []byte {
	n := v.Shift(int32(t.Scale)).BigInt()
	switch t.Kind {
	case SmallMoney:
		return little(n.Int64(), 4)
	case Money:
		return append(little(n.Int64()>>32, 4), little(n.Int64(), 4)...)
	}
	data := n.FillBytes(make([]byte, t.Size()-1))
	data = append(data, byte(min(n.Sign()+1, 1)))
	slices.Reverse(data)
	return data
}

func timeBytes(t Type, v time.Time) []byte {
	switch t.Kind {
	case Date:
		return little(daysSince(dayOne, v), 3)
	case SmallDateTime:
		return append(little(daysSince(dateTimeDay, v), 2), little(int64(clock(v)/time.Minute), 2)...)
	case DateTime:
		return append(little(daysSince(dateTimeDay, v), 4), little(toTicks(clock(v)), 4)...)
	}
	data := little(int64(clock(v)/unitOf(t.Scale)), clockSize(t.Scale))
	if t.Kind != Time {
		data = append(data, little(daysSince(dayOne, v), 3)...)
	}
	if _, offset := v.Zone(); t.Kind == DateTimeOffset {
		data = append(data, little(int64(offset/60), 2)...)
	}
	return data
}

func boxedBytes(v Boxed) []byte {
	var properties []byte
	switch t := v.Type; {
	case t.hasFraction():
		properties = []byte{byte(t.Scale)}
	case t.between(Decimal, Numeric):
		properties = []byte{byte(t.Precision), byte(t.Scale)}
	case t.IsString():
		properties = AppendCollation(nil, t)
		fallthrough
	case t.IsSized():
		properties = le.AppendUint16(properties, uint16(t.Size()))
	}
	return slices.Concat([]byte{byte(Kinds[v.Type.Kind].SystemID), byte(len(properties))}, properties, Bytes(v.Type, v.Value))
}
