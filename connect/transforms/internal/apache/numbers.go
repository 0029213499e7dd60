package apache

import (
	"errors"
	"math"
	"math/big"
	"strconv"
	"strings"

	"github.com/spoorcdc/spoor/envelope"
)

func bitsOf(t envelope.Type) int {
	switch t {
	case envelope.TypeInt8:
		return 8
	case envelope.TypeInt16:
		return 16
	case envelope.TypeInt32, envelope.TypeFloat32:
		return 32
	}
	return 64
}

func isFloat(t envelope.Type) bool { return t == envelope.TypeFloat32 || t == envelope.TypeFloat64 }

// fromInt converts as Java's casts do, so a narrower type keeps the low bits.
func fromInt(n int64, to envelope.Type) envelope.Value {
	switch to {
	case envelope.TypeFloat32:
		return envelope.Float(float64(float32(n)))
	case envelope.TypeFloat64:
		return envelope.Float(float64(n))
	case envelope.TypeBoolean:
		return envelope.Bool(n != 0)
	}
	spare := 64 - bitsOf(to)
	return envelope.Int(n << spare >> spare)
}

// fromFloat converts as Java's casts do: to the nearest int or long, and from
// an int to anything narrower.
func fromFloat(f float64, to envelope.Type) envelope.Value {
	most := int64(math.MaxInt64)
	if bitsOf(to) < 64 {
		most = math.MaxInt32
	}
	switch {
	case to == envelope.TypeFloat32:
		return envelope.Float(float64(float32(f)))
	case to == envelope.TypeFloat64:
		return envelope.Float(f)
	case math.IsNaN(f):
		return fromInt(0, to)
	case f >= float64(most):
		return fromInt(most, to)
	case f <= float64(-most-1):
		return fromInt(-most-1, to)
	}
	return fromInt(int64(f), to)
}

// A decimal is the text of a BigDecimal, in parts.
type decimal struct {
	negative        bool
	whole, fraction string
	exponent        int
}

// longestExponent is beyond any database's numbers, and bounds the work.
const longestExponent = 1 << 18

func parseDecimal(text string) (d decimal, ok bool) {
	if at := strings.IndexAny(text, "eE"); at >= 0 {
		exponent, err := strconv.Atoi(text[at+1:])
		if err != nil || exponent > longestExponent || exponent < -longestExponent {
			return d, false
		}
		text, d.exponent = text[:at], exponent
	}
	if text, d.negative = strings.CutPrefix(text, "-"); !d.negative {
		text = strings.TrimPrefix(text, "+")
	}
	d.whole, d.fraction, _ = strings.Cut(text, ".")
	const digits = "0123456789"
	return d, len(d.whole)+len(d.fraction) > 0 && strings.Trim(d.whole, digits) == "" && strings.Trim(d.fraction, digits) == ""
}

// low64 is BigDecimal.longValue: the low bits of the whole part.
func (d decimal) low64() (n int64) {
	for i := range len(d.whole) + d.exponent {
		n *= 10
		if i < len(d.whole) {
			n += int64(d.whole[i] - '0')
		} else if at := i - len(d.whole); at < len(d.fraction) {
			n += int64(d.fraction[at] - '0')
		}
	}
	if d.negative {
		return -n
	}
	return n
}

// unscaled returns the number times 10^scale, if that is whole.
func (d decimal) unscaled(scale int) (*big.Int, bool) {
	n, _ := new(big.Int).SetString(d.whole+d.fraction, 10)
	if d.negative {
		n.Neg(n)
	}
	shift := scale + d.exponent - len(d.fraction)
	power := new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(max(shift, -shift))), nil)
	if shift >= 0 {
		return n.Mul(n, power), true
	}
	_, rest := n.QuoRem(n, power, new(big.Int))
	return n, rest.Sign() == 0
}

var errNoNumber = errors.New("it is not a number")

func fromDecimal(text string, to envelope.Type) (envelope.Value, error) {
	d, ok := parseDecimal(text)
	switch {
	case !ok:
		return envelope.Value{}, errNoNumber
	case isFloat(to):
		f, _ := strconv.ParseFloat(text, bitsOf(to)) // beyond the range it is infinite, as in Java
		return envelope.Float(f), nil
	}
	return fromInt(d.low64(), to), nil
}

// parseFloat is Double.parseDouble, or Float.parseFloat for 32 bits.
func parseFloat(text string, size int) (float64, bool) {
	text = strings.TrimFunc(text, func(r rune) bool { return r <= ' ' })
	switch text {
	case "NaN", "+NaN", "-NaN":
		return math.NaN(), true
	case "Infinity", "+Infinity":
		return math.Inf(1), true
	case "-Infinity":
		return math.Inf(-1), true
	}
	if last := len(text) - 1; last > 0 && strings.IndexByte("fFdD", text[last]) >= 0 {
		text = text[:last]
	}
	if strings.ContainsAny(text, "nN_") { // Go has more ways to write those three
		return 0, false
	}
	f, err := strconv.ParseFloat(text, size)
	return f, err == nil || errors.Is(err, strconv.ErrRange)
}
