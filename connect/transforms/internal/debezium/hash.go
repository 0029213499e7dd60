package debezium

import (
	"encoding/binary"
	"math"
	"math/bits"
	"slices"
	"strconv"

	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/envelope/java"
)

// hashCode is that of the object in which Java holds v. A struct has none that
// lasts beyond one JVM, so it is hashed like the list of its fields.
func hashCode(s *envelope.Schema, v envelope.Value) (h uint32) {
	fold := func(n uint64) uint32 { return uint32(n ^ n>>32) }
	switch {
	case v.IsNull():
		return 0
	case s.Name == envelope.DateName:
		return fold(uint64(v.Int() * 86_400_000))
	case s.Name == envelope.DecimalName:
		text, _ := s.Param("scale")
		scale, _ := strconv.Atoi(text) // the converter reports a bad one
		return 31*bigIntegerHash(v.Bytes()) + uint32(scale)
	}
	switch s.Type {
	case envelope.TypeInt64:
		return fold(uint64(v.Int()))
	case envelope.TypeFloat32:
		if math.IsNaN(v.Float()) {
			return 0x7fc00000
		}
		return math.Float32bits(float32(v.Float()))
	case envelope.TypeFloat64:
		if math.IsNaN(v.Float()) {
			return 0x7ff80000
		}
		return fold(math.Float64bits(v.Float()))
	case envelope.TypeBoolean:
		if v.Bool() {
			return 1231
		}
		return 1237
	case envelope.TypeString:
		return java.StringHash(v.Text())
	case envelope.TypeBytes: // a ByteBuffer
		h = 1
		for _, b := range slices.Backward(v.Bytes()) {
			h = 31*h + uint32(int8(b))
		}
	case envelope.TypeMap:
		for items := v.Items(); len(items) > 1; items = items[2:] {
			h += hashCode(s.Key, items[0]) ^ hashCode(s.Elem, items[1])
		}
	case envelope.TypeArray, envelope.TypeStruct:
		h = 1
		for i, item := range v.Items() {
			of := s.Elem
			if of == nil {
				of = s.Fields[i].Schema
			}
			h = 31*h + hashCode(of, item)
		}
	default:
		return uint32(v.Int())
	}
	return h
}

// bigIntegerHash runs over the 32-bit words of the magnitude. It starts with
// the last, since that is the way of the carry out of two's complement.
func bigIntegerHash(b []byte) (h uint32) {
	negative := len(b) > 0 && b[0] >= 0x80
	var flip byte
	var carry uint32
	if negative {
		flip, carry = 0xff, 1
	}
	for power := uint32(1); len(b) > 0; power *= 31 {
		start := max(len(b)-4, 0)
		var word uint32
		for _, c := range b[start:] {
			word = word<<8 | uint32(c^flip)
		}
		word, carry = bits.Add32(word, 0, carry)
		h, b = h+word*power, b[:start]
	}
	if negative {
		return -h
	}
	return h
}

// murmurOf hashes the bytes of a string, and the hash code of anything else.
func murmurOf(s *envelope.Schema, v envelope.Value) uint32 {
	if s.Type == envelope.TypeString {
		return murmur(v.Bytes())
	}
	var code [4]byte
	binary.LittleEndian.PutUint32(code[:], hashCode(s, v))
	return murmur(code[:])
}

// murmur is the early draft of MurmurHash3 that Debezium has from Infinispan.
// No library has it: its constants change with each block, and the last bytes
// are signed.
func murmur(data []byte) uint32 {
	const seed = 9001
	h1, h2 := uint64(0x9368e53c2f6af274^seed), uint64(0x586dcd208f7cd3fd^seed)
	c1, c2 := uint64(0x87c37b91114253d5), uint64(0x4cf5ad432745937f)
	for at := 0; at < len(data); at += 16 {
		block := data[at:min(at+16, len(data))]
		var k [2]uint64
		for i, b := range block {
			wide := uint64(b)
			if len(block) < 16 {
				wide = uint64(int8(b))
			}
			k[i/8] ^= wide << (i % 8 * 8)
		}
		h1 = h1 ^ bits.RotateLeft64(k[0]*c1, 23)*c2 + h2
		h2 = bits.RotateLeft64(h2, 41) ^ bits.RotateLeft64(k[1]*c2, 23)*c1 + h1
		h1, h2 = h1*3+0x52dce729, h2*3+0x38495ab5
		c1, c2 = c1*5+0x7b7d159c, c2*5+0x6bce6396
	}
	h2 ^= uint64(len(data))
	h1 += h2
	return uint32((avalanche(h1) + avalanche(h2+h1)) >> 32)
}

func avalanche(k uint64) uint64 {
	k = (k ^ k>>33) * 0xff51afd7ed558ccd
	k = (k ^ k>>33) * 0xc4ceb9fe1a85ec53
	return k ^ k>>33
}
