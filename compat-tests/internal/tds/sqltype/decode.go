package sqltype

import (
	"bytes"
	"math"
	"math/big"
	"slices"
	"time"

	"github.com/shopspring/decimal"
)

// A Reader is what is left of a client's message.
type Reader []byte

// Bytes takes n bytes.
func (r *Reader) Bytes(n int) []byte {
	if n < 0 || n > len(*r) {
		panic(Errorf(4002, "The incoming tabular data stream (TDS) protocol stream is incorrect. The stream ended unexpectedly."))
	}
	taken := (*r)[:n:n]
	*r = (*r)[n:]
	return taken
}

// Int takes a number of n bytes, which is unsigned if n is under 8.
func (r *Reader) Int(n int) int {
	var word [8]byte
	copy(word[:], r.Bytes(n))
	return int(le.Uint64(word[:]))
}

// Name takes text whose length is in one byte.
func (r *Reader) Name() string { return FromUTF16(r.Bytes(2 * r.Int(1))) }

// Parameter takes a type and a value.
func (r *Reader) Parameter() (Type, any) {
	t := r.info()
	var data []byte
	switch {
	case t.Kind == Null:
	case t.isChunked():
		if r.Int(8) != -1 {
			data = []byte{}
			for n := r.Int(4); n > 0; n = r.Int(4) {
				data = append(data, r.Bytes(n)...)
			}
		}
	case t.IsSized():
		if n := r.Int(2); n != math.MaxUint16 {
			data = r.Bytes(n)
		}
	default:
		if n := r.Int(1); n > 0 {
			data = r.Bytes(n)
		}
	}
	if data == nil {
		return t, nil
	}
	return t, decodeValue(t, data)
}

func (r *Reader) info() Type {
	const untypedNull = 0x1F
	id := byte(r.Int(1))
	if id == untypedNull {
		return Of(Null)
	}
	for kind := Binary; kind <= DateTimeOffset; kind++ {
		t := Of(kind)
		switch {
		case t.wireID() != id || t.IsOldLOB():
		case t.IsSized():
			return r.sizedInfo(t)
		case kind == Date:
			return t
		case t.hasFraction():
			return Of(kind, r.Int(1))
		case t.between(Decimal, Numeric):
			r.Int(1)
			return Of(kind, r.Int(1), r.Int(1))
		case len(*r) > 0 && int((*r)[0]) == t.Size():
			r.Int(1)
			return t
		}
	}
	panic(Unknown("a parameter of type %#x", id))
}

func (r *Reader) sizedInfo(t Type) Type {
	switch size := r.Int(2); {
	case size == math.MaxUint16:
		t.Length = Max
	case t.IsUnicode():
		t.Length = max(1, size/2)
	default:
		t.Length = max(1, size)
	}
	if t.IsString() {
		r.Bytes(5) // the collation
	}
	return t
}

func decodeValue(t Type, data []byte) any {
	r := Reader(data)
	switch {
	case t.IsString():
		return decodeText(data, t)
	case t.Kind == Bit || t.Kind == TinyInt:
		return int64(r.Int(1))
	case t.IsInteger():
		unused := 64 - 8*t.Size()
		return int64(r.Int(t.Size())) << unused >> unused
	case t.Kind == Real:
		return float64(math.Float32frombits(uint32(r.Int(4))))
	case t.Kind == Float:
		return math.Float64frombits(uint64(r.Int(8)))
	case t.Kind == SmallMoney:
		return decimal.New(int64(int32(r.Int(4))), -4)
	case t.Kind == Money:
		return decimal.New(int64(r.Int(4))<<32|int64(r.Int(4)), -4)
	case t.IsDecimal():
		digits := bytes.Clone(data[1:])
		slices.Reverse(digits)
		d := decimal.NewFromBigInt(new(big.Int).SetBytes(digits), -int32(t.Scale))
		if data[0] == 0 {
			return d.Neg()
		}
		return d
	case t.IsTemporal():
		return r.time(t)
	}
	return data
}

func (r *Reader) time(t Type) time.Time {
	switch t.Kind {
	case Date:
		return dayOne.AddDate(0, 0, r.Int(3))
	case SmallDateTime:
		return dateTimeDay.AddDate(0, 0, r.Int(2)).Add(time.Duration(r.Int(2)) * time.Minute)
	case DateTime:
		return dateTimeDay.AddDate(0, 0, int(int32(r.Int(4)))).Add(fromTicks(int64(r.Int(4))))
	}
	clock := time.Duration(r.Int(clockSize(t.Scale))) * unitOf(t.Scale)
	if t.Kind == Time {
		return dateTimeDay.Add(clock)
	}
	v := dayOne.AddDate(0, 0, r.Int(3)).Add(clock)
	if t.Kind == DateTimeOffset {
		return v.In(time.FixedZone("", 60*int(int16(r.Int(2)))))
	}
	return v
}
