// Package unscaled converts the digits of Connect's decimals, which are big-endian
// bytes in two's complement.
package unscaled

import "math/big"

// Int is Java's new BigInteger(b), but takes no bytes for 0.
func Int(b []byte) *big.Int {
	n := new(big.Int).SetBytes(b)
	if len(b) > 0 && b[0] >= 0x80 {
		n.Sub(n, new(big.Int).Lsh(big.NewInt(1), uint(8*len(b))))
	}
	return n
}

// Bytes is BigInteger.toByteArray.
func Bytes(n *big.Int) []byte {
	if n.Sign() >= 0 {
		return n.FillBytes(make([]byte, n.BitLen()/8+1))
	}
	b := Bytes(new(big.Int).Not(n))
	for i := range b {
		b[i] = ^b[i]
	}
	return b
}
