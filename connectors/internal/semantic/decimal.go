package semantic

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math"
	"math/bits"
	"strconv"

	"github.com/spoorcdc/spoor/envelope"
)

// A DecimalMode is a value of decimal.handling.mode. Its encodings take a
// number in plain notation, such as -12.50, or NaN, Infinity or -Infinity.
type DecimalMode string

// The decimal modes.
const (
	DecimalPrecise DecimalMode = "precise"
	DecimalDouble  DecimalMode = "double"
	DecimalString  DecimalMode = "string"
)

var (
	errNotDecimal   = errors.New("the text is not a decimal number")
	errBeyondScale  = errors.New("the number has more fractional digits than its column declares")
	errNotFinite    = DoesNotFit("a precise decimal cannot be NaN or infinite", "set decimal.handling.mode to string or double")
	errBeyondDouble = DoesNotFit("the number is beyond the range of a double", "set decimal.handling.mode to string or precise")
)

// Fixed represents numbers with scale digits after the point. precision is 0
// if the type declares none.
func (m DecimalMode) Fixed(precision, scale int) Encoding[[]byte] {
	switch m {
	case DecimalDouble:
		return m.encoding(envelope.Schema{Type: envelope.TypeFloat64}, scale, decimal.double)
	case DecimalString:
		return m.encoding(envelope.Schema{Type: envelope.TypeString}, scale, decimal.string)
	}
	schema := envelope.Schema{Type: envelope.TypeBytes, Name: envelope.DecimalName, Version: 1,
		Params: []envelope.Param{{Name: "scale", Value: strconv.Itoa(scale)}}}
	if precision > 0 {
		schema.Params = append(schema.Params, envelope.Param{Name: "connect.decimal.precision", Value: strconv.Itoa(precision)})
	}
	return m.encoding(schema, scale, decimal.precise)
}

// Variable represents numbers that each have a scale of their own.
func (m DecimalMode) Variable() Encoding[[]byte] {
	if m != DecimalPrecise {
		return m.Fixed(0, ownScale)
	}
	schema := Named(envelope.TypeStruct, "data.VariableScaleDecimal",
		RequiredField("scale", envelope.TypeInt32), RequiredField("value", envelope.TypeBytes))
	schema.Doc = "Variable scaled decimal"
	return m.encoding(schema, ownScale, decimal.variable)
}

const ownScale = -1

func (m DecimalMode) encoding(schema envelope.Schema, scale int, encode func(decimal, *envelope.Arena) (envelope.Value, error)) Encoding[[]byte] {
	return Encoding[[]byte]{schema, func(text []byte, a *envelope.Arena) (envelope.Value, error) {
		d, ok := parseDecimal(text)
		if !ok {
			return m.special(text)
		}
		if scale != ownScale && !d.rescale(scale) {
			return envelope.Value{}, errBeyondScale
		}
		return encode(d, a)
	}}
}

// NaN is the NaN that Java writes. That of package math has other bits.
func NaN() float64 { return math.Float64frombits(0x7ff8 << 48) }

func (m DecimalMode) special(text []byte) (envelope.Value, error) {
	var name string
	var number float64
	switch string(text) {
	case "NaN":
		name, number = "NAN", NaN()
	case "Infinity":
		name, number = "POSITIVE_INFINITY", math.Inf(1)
	case "-Infinity":
		name, number = "NEGATIVE_INFINITY", math.Inf(-1)
	default:
		return envelope.Value{}, errNotDecimal
	}
	switch m {
	case DecimalString:
		return envelope.String(name), nil
	case DecimalDouble:
		return envelope.Float(number), nil
	default:
		return envelope.Value{}, errNotFinite
	}
}

// A decimal is a finite number, as slices of its text.
type decimal struct {
	text            []byte // the sign, whole, the point and fraction
	whole, fraction []byte // digits
	zeros           int    // digits that follow fraction, and that text lacks
}

func parseDecimal(text []byte) (d decimal, ok bool) {
	d.text, d.whole = text, text
	if len(text) > 0 && text[0] == '-' {
		d.whole = text[1:]
	}
	n := countDigits(d.whole)
	if n == len(d.whole) {
		return d, n > 0
	}
	point := d.whole[n]
	d.whole, d.fraction = d.whole[:n], d.whole[n+1:]
	return d, n > 0 && point == '.' && len(d.fraction) > 0 && countDigits(d.fraction) == len(d.fraction)
}

func countDigits(text []byte) int {
	for i, c := range text {
		if c-'0' > 9 {
			return i
		}
	}
	return len(text)
}

// rescale reports false if the new scale would change the number.
func (d *decimal) rescale(scale int) bool {
	excess := len(d.fraction) - scale
	if excess <= 0 {
		d.zeros = -excess
		return true
	}
	if len(bytes.TrimRight(d.fraction, "0")) > scale {
		return false
	}
	if scale == 0 {
		excess++ // the point
	}
	d.text, d.fraction = d.text[:len(d.text)-excess], d.fraction[:scale]
	return true
}

func (d decimal) double(*envelope.Arena) (envelope.Value, error) {
	f, err := strconv.ParseFloat(envelope.Bytes(d.text).Text(), 64)
	if err != nil {
		return envelope.Value{}, errBeyondDouble
	}
	return envelope.Float(f), nil
}

func (d decimal) string(a *envelope.Arena) (envelope.Value, error) {
	if d.zeros == 0 {
		return envelope.Bytes(d.text), nil
	}
	text := append(a.Reserve(len(d.text)+1+d.zeros), d.text...)
	if len(d.fraction) == 0 {
		text = append(text, '.')
	}
	for range d.zeros {
		text = append(text, '0')
	}
	return envelope.Bytes(a.Keep(text)), nil
}

// variable drops trailing zeros of the fraction, as Debezium does.
func (d decimal) variable(a *envelope.Arena) (envelope.Value, error) {
	d.fraction = bytes.TrimRight(d.fraction, "0")
	unscaled, err := d.precise(a)
	return List(a, envelope.Int(int64(len(d.fraction))), unscaled), err
}

// digitsPerWord is how many decimal digits always fit in 63 bits.
const digitsPerWord = 18

// precise gives the unscaled number as the shortest big-endian two's
// complement.
func (d decimal) precise(a *envelope.Arena) (envelope.Value, error) {
	count := len(d.whole) + len(d.fraction) + d.zeros
	size := (count + digitsPerWord - 1) / digitsPerWord * 8
	n := wide{words: a.Reserve(size)[:size], top: size, factor: 1}
	clear(n.words)
	for _, c := range d.whole {
		n.push(c - '0')
	}
	for _, c := range d.fraction {
		n.push(c - '0')
	}
	for range d.zeros {
		n.push(0)
	}
	n.flush()
	if d.text[0] == '-' {
		n.negate()
	}
	return envelope.Bytes(a.Keep(n.shortest())), nil
}

// A wide is an integer that is built digit by digit in borrowed memory, where
// math/big would allocate.
type wide struct {
	words           []byte // big-endian, with room for the sign
	top             int    // the bytes before it are zero
	pending, factor uint64 // the number is words*factor + pending
}

func (n *wide) push(digit byte) {
	n.pending, n.factor = n.pending*10+uint64(digit), n.factor*10
	if n.factor == 1e18 {
		n.flush()
	}
}

func (n *wide) flush() {
	carry := n.pending
	for i := len(n.words) - 8; i >= n.top; i -= 8 {
		hi, lo := bits.Mul64(binary.BigEndian.Uint64(n.words[i:]), n.factor)
		lo, overflow := bits.Add64(lo, carry, 0)
		binary.BigEndian.PutUint64(n.words[i:], lo)
		carry = hi + overflow
	}
	if carry != 0 {
		n.top -= 8
		binary.BigEndian.PutUint64(n.words[n.top:], carry)
	}
	n.pending, n.factor = 0, 1
}

func (n *wide) negate() {
	var word, borrow uint64
	for i := len(n.words) - 8; i >= 0; i -= 8 {
		word, borrow = bits.Sub64(0, binary.BigEndian.Uint64(n.words[i:]), borrow)
		binary.BigEndian.PutUint64(n.words[i:], word)
	}
}

// shortest moves the number to the front of words, without the bytes that only
// repeat its sign.
func (n *wide) shortest() []byte {
	b := n.words
	for len(b) > 1 && b[0] == byte(int8(b[1])>>7) {
		b = b[1:]
	}
	return n.words[:copy(n.words, b)]
}
