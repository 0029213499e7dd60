// Package javatext prints numbers, dates and broken UTF-8 as Java does. The
// bytes of a key choose its partition, so an equal value is not enough.
//
// Its functions append without allocating, and may write to the spare capacity
// of dst beyond what they return.
package javatext

import (
	"bytes"
	"encoding/binary"
	"math"
	"math/bits"
	"strconv"
)

// AppendInt is strconv.AppendInt in base 10, at about three times the speed
// for the timestamps and log positions that fill a change event.
func AppendInt(dst []byte, n int64) []byte {
	const e8, e16 = 100_000_000, 10_000_000_000_000_000
	u := uint64(n)
	if n < 0 {
		dst, u = append(dst, '-'), -u
	}
	switch {
	case u < e8:
		return appendTrimmed(dst, eightDigits(u))
	case u < e16:
		dst = appendTrimmed(dst, eightDigits(u/e8))
	default:
		dst = appendTrimmed(dst, eightDigits(u/e16))
		dst = binary.LittleEndian.AppendUint64(dst, eightDigits(u/e8%e8)|asciiZeros)
	}
	return binary.LittleEndian.AppendUint64(dst, eightDigits(u%e8)|asciiZeros)
}

const asciiZeros = 0x3030303030303030

// eightDigits spreads u, which is below 10^8, over eight bytes, with its first
// digit in the lowest. Each step halves all the groups of digits at once.
func eightDigits(u uint64) uint64 {
	fours := u/10000 | u%10000<<32
	hundreds := fours * 10486 >> 20 & 0x0000007f_0000007f
	twos := hundreds | (fours-hundreds*100)<<16
	tens := twos * 103 >> 10 & 0x000f_000f_000f_000f
	return tens | (twos-tens*10)<<8
}

func appendTrimmed(dst []byte, digits uint64) []byte {
	zeros := bits.TrailingZeros64(digits|1<<56) / 8
	return binary.LittleEndian.AppendUint64(dst, (digits|asciiZeros)>>(zeros*8))[:len(dst)+8-zeros]
}

// AppendFloat is Double.toString, or Float.toString for a bitSize of 32, as
// they have been since Java 19. Older releases gave some values more digits.
func AppendFloat(dst []byte, f float64, bitSize int) []byte {
	if bitSize == 32 {
		f = float64(float32(f))
	}
	switch abs := math.Abs(f); {
	case math.IsNaN(f):
		return append(dst, "NaN"...)
	case math.IsInf(f, 1):
		return append(dst, "Infinity"...)
	case math.IsInf(f, -1):
		return append(dst, "-Infinity"...)
	case abs != 0 && (abs < 1e-3 || abs >= 1e7):
		return appendScientific(dst, f, bitSize)
	}
	dst = strconv.AppendFloat(dst, f, 'f', -1, bitSize)
	if f == math.Trunc(f) {
		dst = append(dst, ".0"...)
	}
	return dst
}

func appendScientific(dst []byte, f float64, bitSize int) []byte {
	var buf [32]byte
	text := strconv.AppendFloat(buf[:0], f, 'E', -1, bitSize)
	if bytes.IndexByte(text, '.') < 0 {
		// Java prints at least two digits, and the nearest two: 4.9E-324.
		text = strconv.AppendFloat(buf[:0], f, 'E', 1, bitSize)
	}
	sign := bytes.IndexByte(text, 'E') + 1
	dst = append(dst, text[:sign]...)
	if text[sign] == '-' {
		dst = append(dst, '-')
	}
	return append(dst, bytes.TrimLeft(text[sign+1:], "0")...)
}
