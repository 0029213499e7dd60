package javatext

import (
	"math"
	"math/big"
	"strconv"
	"testing"

	"pgregory.net/rapid"
)

// What Java itself prints is held by the tests of the converters.

func TestIntEqualsStrconv(t *testing.T) {
	check := func(n int64) {
		if got, want := string(AppendInt([]byte("x"), n)), "x"+strconv.FormatInt(n, 10); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	}
	for n := range int64(10_000) { // every value of each group of four digits
		check(n)
		check(n * 1_0001_0001_0001)
	}
	for n := int64(1); n < 1e18; n *= 10 {
		check(n*10 - 1)
		check(n * -10)
	}
	check(math.MinInt64)
	rapid.Check(t, func(t *rapid.T) { check(rapid.Int64().Draw(t, "n")) })
}

func TestFloatReadsBack(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		f := rapid.Float64().Draw(t, "f")
		text := string(AppendFloat(nil, f, 64))
		if back, err := strconv.ParseFloat(text, 64); err != nil || back != f {
			t.Fatalf("%v became %s", f, text)
		}
	})
}

func TestDecimalEqualsBigRat(t *testing.T) {
	edges := rapid.SampledFrom([]byte{0, 0xff, 0x80})
	rapid.Check(t, func(t *rapid.T) {
		unscaled := rapid.SliceOfN(rapid.OneOf(edges, rapid.Byte()), 1, 100).Draw(t, "unscaled")
		scale := rapid.IntRange(-20, 60).Draw(t, "scale")
		n := new(big.Int).SetBytes(unscaled)
		if unscaled[0] >= 0x80 {
			n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(unscaled))))
		}
		want, _ := new(big.Rat).SetString(n.String() + "e" + strconv.Itoa(-scale))
		text := string(AppendDecimal(nil, unscaled, scale))
		if got, ok := new(big.Rat).SetString(text); !ok || got.Cmp(want) != 0 {
			t.Fatalf("got %s for %s at scale %d", text, n, scale)
		}
	})
}
