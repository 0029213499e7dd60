package unscaled

import (
	"math/big"
	"testing"
)

func TestBothWaysAsInJava(t *testing.T) {
	for n, want := range map[int64]string{
		0: "\x00", 127: "\x7f", 128: "\x00\x80", -1: "\xff", -128: "\x80", -129: "\xff\x7f", -65536: "\xff\x00\x00",
	} {
		if got := Bytes(big.NewInt(n)); string(got) != want {
			t.Errorf("%d gives %x, want %x", n, got, want)
		}
		if got := Int([]byte(want)); got.Int64() != n {
			t.Errorf("%x gives %v, want %d", want, got, n)
		}
	}
}
