package javatext

import (
	"fmt"
	"math/bits"
	"slices"
	"strconv"

	"github.com/spoorcdc/spoor/envelope"
)

// Scale returns the scale of a schema named [envelope.DecimalName].
func Scale(s *envelope.Schema) (int, error) {
	text, _ := s.Param("scale")
	scale, err := strconv.ParseInt(text, 10, 32)
	if err != nil {
		return 0, fmt.Errorf("a decimal's schema needs a whole number as its parameter scale, and has %q", text)
	}
	return int(scale), nil
}

// AppendDecimal is BigDecimal.toString for an unscaled number in big-endian
// two's complement. It allocates only for one of more than 150 digits.
func AppendDecimal(dst, unscaled []byte, scale int) []byte {
	negative := len(unscaled) > 0 && unscaled[0] >= 0x80
	if negative {
		dst = append(dst, '-')
	}
	start := len(dst)
	dst = appendMagnitude(dst, unscaled, negative)
	digits := len(dst) - start

	switch exponent := digits - 1 - scale; {
	case scale == 0:
		return dst
	case scale < 0 || exponent < -6:
		if digits > 1 {
			dst = slices.Insert(dst, start+1, '.')
		}
		if dst = append(dst, 'E'); exponent > 0 {
			dst = append(dst, '+')
		}
		return AppendInt(dst, int64(exponent))
	case digits > scale:
		return slices.Insert(dst, len(dst)-scale, '.')
	default:
		lead := [...]byte{'0', '.', '0', '0', '0', '0', '0'}
		return slices.Insert(dst, start, lead[:2+scale-digits]...)
	}
}

func appendMagnitude(dst, twosComplement []byte, negative bool) []byte {
	var buf [8]uint64
	words := appendWords(buf[:0], twosComplement, negative)
	start := len(dst)
	for len(words) > 0 { // the digits come last first, 19 at a time
		var rest uint64
		for i := range words {
			words[i], rest = bits.Div64(rest, words[i], 1e19)
		}
		for len(words) > 0 && words[0] == 0 {
			words = words[1:]
		}
		for i := 0; i < 19 && (rest > 0 || len(words) > 0); i++ {
			dst, rest = append(dst, '0'+byte(rest%10)), rest/10
		}
	}
	if len(dst) == start {
		return append(dst, '0')
	}
	slices.Reverse(dst[start:])
	return dst
}

// appendWords gives the absolute value, with its most significant word first.
func appendWords(words []uint64, twosComplement []byte, negative bool) []uint64 {
	var flip byte
	var word, carry uint64
	if negative {
		flip, carry = 0xff, 1
	}
	for i, b := range twosComplement {
		word = word<<8 | uint64(b^flip)
		if after := len(twosComplement) - 1 - i; after%8 == 0 {
			words, word = append(words, word), 0
		}
	}
	for i := len(words) - 1; i >= 0; i-- {
		words[i], carry = bits.Add64(words[i], 0, carry)
	}
	return words
}
