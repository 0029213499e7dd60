package semantic

import (
	"bytes"
	"errors"
	"math"
	"math/big"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/spoorcdc/spoor/envelope"
)

// anyUnscaled favours the numbers at which a byte, a word or a digit is added.
var anyUnscaled = rapid.Custom(func(t *rapid.T) *big.Int {
	n := new(big.Int).SetBytes(rapid.SliceOfN(rapid.Byte(), 0, 80).Draw(t, "bytes"))
	if base := rapid.SampledFrom([]int64{0, 2, 10}).Draw(t, "base"); base != 0 {
		n.Exp(big.NewInt(base), big.NewInt(rapid.Int64Range(0, 200).Draw(t, "power")), nil)
		n.Add(n, big.NewInt(rapid.Int64Range(-1, 1).Draw(t, "step")))
	}
	if rapid.Bool().Draw(t, "negative") {
		n.Neg(n)
	}
	return n
})

func pow10(n int) *big.Int { return new(big.Int).Exp(big.NewInt(10), big.NewInt(int64(n)), nil) }

// twosComplement is BigInteger.toByteArray.
func twosComplement(n *big.Int) []byte {
	magnitude := n
	if n.Sign() < 0 {
		magnitude = new(big.Int).Not(n)
	}
	size := magnitude.BitLen()/8 + 1
	return new(big.Int).Mod(n, new(big.Int).Lsh(big.NewInt(1), uint(8*size))).FillBytes(make([]byte, size))
}

type fataler interface {
	Helper()
	Fatalf(format string, args ...any)
}

func encode[T any](t fataler, e Encoding[T], v T) envelope.Value {
	t.Helper()
	// What an arena hands out is not zeroed.
	var a envelope.Arena
	a.Copy(bytes.Repeat([]byte{0xa5}, 1024))
	a.Reset()
	got, err := e.Encode(v, &a)
	if err != nil {
		t.Fatalf("encode %v as %s: %v", v, e.Schema.Name, err)
	}
	return got
}

func TestDecimalsAgreeWithBigNumbers(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		unscaled, scale := anyUnscaled.Draw(t, "unscaled"), rapid.IntRange(0, 40).Draw(t, "scale")
		number := new(big.Rat).SetFrac(unscaled, pow10(scale))
		written, declared := scale+rapid.IntRange(0, 3).Draw(t, "written"), scale+rapid.IntRange(0, 20).Draw(t, "declared")
		text := []byte(number.FloatString(written))

		want := twosComplement(new(big.Int).Mul(unscaled, pow10(declared-scale)))
		if got := encode(t, DecimalPrecise.Fixed(1000, declared), text).Bytes(); !bytes.Equal(got, want) {
			t.Errorf("%s at scale %d is %x, want %x", text, declared, got, want)
		}
		if got, want := encode(t, DecimalString.Fixed(1000, declared), text).Text(), number.FloatString(declared); got != want {
			t.Errorf("%s at scale %d is %s, want %s", text, declared, got, want)
		}
		if got := encode(t, DecimalString.Variable(), text).Text(); got != string(text) {
			t.Errorf("%s became %s", text, got)
		}
		if nearest, _ := number.Float64(); encode(t, DecimalDouble.Variable(), text).Float() != nearest {
			t.Errorf("%s is not the double %g", text, nearest)
		}

		least, _ := number.FloatPrec()
		want = twosComplement(new(big.Rat).Mul(number, new(big.Rat).SetInt(pow10(least))).Num())
		if got := encode(t, DecimalPrecise.Variable(), text).Items(); got[0].Int() != int64(least) || !bytes.Equal(got[1].Bytes(), want) {
			t.Errorf("%s is %x at scale %d, want %x at scale %d", text, got[1].Bytes(), got[0].Int(), want, least)
		}
	})
}

func TestLargestDecimal(t *testing.T) {
	whole, fraction := "-"+strings.Repeat("9", 131072), strings.Repeat("9", 16383)
	want, _ := new(big.Int).SetString(whole+fraction, 10)
	got := encode(t, DecimalPrecise.Variable(), []byte(whole+"."+fraction)).Items()
	if got[0].Int() != 16383 || !bytes.Equal(got[1].Bytes(), twosComplement(want)) {
		t.Errorf("got %d other bytes at scale %d", len(got[1].Bytes()), got[0].Int())
	}
}

func TestDecimalsThatAreNotFinite(t *testing.T) {
	for text, want := range map[string]struct {
		name   string
		number float64
	}{"NaN": {"NAN", NaN()}, "Infinity": {"POSITIVE_INFINITY", math.Inf(1)}, "-Infinity": {"NEGATIVE_INFINITY", math.Inf(-1)}} {
		if got := encode(t, DecimalString.Fixed(5, 2), []byte(text)).Text(); got != want.name {
			t.Errorf("%s is the string %s, want %s", text, got, want.name)
		}
		if got := encode(t, DecimalDouble.Variable(), []byte(text)); !got.Equal(envelope.Float(want.number)) {
			t.Errorf("%s is the double %g", text, got.Float())
		}
		if _, err := DecimalPrecise.Fixed(5, 2).Encode([]byte(text), new(envelope.Arena)); !errors.Is(err, ErrDoesNotFit) {
			t.Errorf("%s as a precise decimal gave error %v", text, err)
		}
	}
}

func TestDecimalsThatAreRefused(t *testing.T) {
	for _, text := range []string{"", "-", ".", "1.", ".5", "1.2.3", "1e3", "+1", " 1", "1,5", "nan", "1.005"} {
		if _, err := DecimalPrecise.Fixed(5, 2).Encode([]byte(text), new(envelope.Arena)); err == nil {
			t.Errorf("%q passed as a decimal of scale 2", text)
		}
	}
	huge := []byte("1" + strings.Repeat("0", 400))
	if _, err := DecimalDouble.Variable().Encode(huge, new(envelope.Arena)); !errors.Is(err, ErrDoesNotFit) {
		t.Errorf("1e400 as a double gave error %v", err)
	}
}
