package pgtypes

import (
	"bytes"
	"math"
	"strconv"

	"github.com/spoorcdc/spoor/connectors/internal/semantic"
	"github.com/spoorcdc/spoor/envelope"
)

var (
	errBool  = malformed("a boolean")
	errInt   = malformed("an integer")
	errFloat = malformed("a floating-point number")
	errMoney = malformed("an amount of money")
)

func boolCodec() *codec {
	return newCodec(envelope.Schema{Type: envelope.TypeBoolean}, "f", func(text []byte, _ *envelope.Arena) (envelope.Value, error) {
		if string(text) != "t" && string(text) != "f" {
			return envelope.Value{}, errBool
		}
		return envelope.Bool(text[0] == 't'), nil
	})
}

func intCodec(t envelope.Type, most int64) *codec {
	return newCodec(envelope.Schema{Type: t}, "0", func(text []byte, _ *envelope.Arena) (envelope.Value, error) {
		n, ok := parseInt(text)
		if !ok || n > most || n < -most-1 {
			return envelope.Value{}, errInt
		}
		return envelope.Int(n), nil
	})
}

func parseInt(text []byte) (int64, bool) {
	negative := len(text) > 0 && text[0] == '-'
	if negative {
		text = text[1:]
	}
	if len(text) == 0 || len(text) > 19 { // 19 digits cannot overflow a uint64
		return 0, false
	}
	var n uint64
	for _, c := range text {
		if c -= '0'; c > 9 {
			return 0, false
		}
		n = n*10 + uint64(c)
	}
	if negative {
		return int64(-n), n <= -math.MinInt64
	}
	return int64(n), n <= math.MaxInt64
}

func floatCodec(t envelope.Type) *codec {
	bitSize := 64
	if t == envelope.TypeFloat32 {
		bitSize = 32
	}
	return newCodec(envelope.Schema{Type: t}, "0", func(text []byte, _ *envelope.Arena) (envelope.Value, error) {
		f, ok := parseFloat(text, bitSize)
		if !ok {
			return envelope.Value{}, errFloat
		}
		return envelope.Float(f), nil
	})
}

func parseFloat(text []byte, bitSize int) (float64, bool) {
	f, err := strconv.ParseFloat(envelope.Bytes(text).Text(), bitSize)
	if math.IsNaN(f) {
		f = semantic.NaN()
	}
	return f, err == nil
}

func (o *options) numericCodec(typmod int32, size size) *codec {
	encoding := o.Decimal.Variable()
	if typmod >= 0 {
		encoding = o.Decimal.Fixed(size.length, size.scale)
	}
	return newCodec(encoding.Schema, "0", encoding.Encode)
}

// moneyCodec reads amounts that are counted in units of 10^-scale. Only a
// precise decimal has a fixed scale, which Debezium rounds to, half away from
// zero.
func (o *options) moneyCodec(scale int) *codec {
	fixed := o.Decimal.Fixed(0, o.moneyDigits)
	encode, kept := fixed.Encode, min(scale, o.moneyDigits)
	if o.Decimal != semantic.DecimalPrecise {
		encode, kept = o.Decimal.Variable().Encode, scale
	}
	divisor := uint64(math.Pow10(scale - kept))

	c := newCodec(fixed.Schema, "0", fixed.Encode)
	c.decode = func(text []byte, a *envelope.Arena) (envelope.Value, error) {
		units, negative, ok := parseMoney(text)
		if !ok {
			return envelope.Value{}, errMoney
		}
		return encode(a.Keep(appendAmount(a.Reserve(32), (units+divisor/2)/divisor, negative, kept)), a)
	}
	return c
}

// parseMoney reads the text of any locale. They differ in symbols and
// separators, but all write every digit, and mark a debt with a minus sign or
// with parentheses.
func parseMoney(text []byte) (units uint64, negative, ok bool) {
	digits := 0
	for _, c := range text {
		if c -= '0'; c <= 9 {
			units, digits = units*10+uint64(c), digits+1
		}
	}
	negative = bytes.ContainsAny(text, "-(\u2212")
	return units, negative, digits > 0 && digits <= 19 && units <= -math.MinInt64
}

func appendAmount(dst []byte, units uint64, negative bool, scale int) []byte {
	if negative {
		dst = append(dst, '-')
	}
	one := uint64(math.Pow10(scale))
	dst = strconv.AppendUint(dst, units/one, 10)
	if scale > 0 {
		// The leading 1 keeps the fraction's zeros, and gives way to the point.
		point := len(dst)
		dst = strconv.AppendUint(dst, one+units%one, 10)
		dst[point] = '.'
	}
	return dst
}
