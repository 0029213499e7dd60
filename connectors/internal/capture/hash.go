package capture

import (
	"crypto/md5"
	"crypto/sha1"
	"crypto/sha256"
	"crypto/sha3"
	"crypto/sha512"
	"encoding/binary"
	"encoding/hex"
	"fmt"
	"hash"
	"math"
	"strings"
	"unicode/utf16"

	"github.com/spoorcdc/spoor/envelope"
)

// digests has the algorithms of Java's MessageDigest, without their hyphens.
var digests = map[string]func() hash.Hash{
	"MD5": md5.New, "SHA": sha1.New, "SHA1": sha1.New,
	"SHA224": sha256.New224, "SHA256": sha256.New, "SHA384": sha512.New384, "SHA512": sha512.New,
	"SHA512/224": sha512.New512_224, "SHA512/256": sha512.New512_256,
	"SHA3224": func() hash.Hash { return sha3.New224() }, "SHA3256": func() hash.Hash { return sha3.New256() },
	"SHA3384": func() hash.Hash { return sha3.New384() }, "SHA3512": func() hash.Hash { return sha3.New512() },
}

// A hasher replaces text with its salted hash.
type hasher struct {
	digest     hash.Hash
	salt       []byte
	serialised bool // hash the text as Java's ObjectOutputStream writes it
	scratch    []byte
}

func newHasher(algorithm, salt string, serialised bool) (*hasher, error) {
	digest := digests[strings.ReplaceAll(strings.ToUpper(algorithm), "-", "")]
	if digest == nil {
		return nil, fmt.Errorf("spoor has no hash %s; use MD5, SHA-1, or one of the SHA-2 and SHA3 families, such as SHA-256", algorithm)
	}
	return &hasher{digest: digest(), salt: []byte(salt), serialised: serialised}, nil
}

func (h *hasher) rewriter(c Column) rewriter {
	return func(v envelope.Value, a *envelope.Arena) envelope.Value {
		if v.IsNull() || v.IsUnchanged() { // a hashed placeholder would pass for data
			return v
		}
		text := v.Bytes()
		if h.serialised {
			h.scratch = appendSerialised(h.scratch[:0], v.Text())
			text = h.scratch
		}
		h.digest.Reset()
		h.digest.Write(h.salt)
		h.digest.Write(text)
		h.scratch = h.digest.Sum(h.scratch[:0])
		digits := hex.AppendEncode(a.Reserve(2*len(h.scratch)), h.scratch)
		if c.Length > 0 {
			digits = digits[:min(len(digits), c.Length)]
		}
		return envelope.Bytes(a.Keep(digits))
	}
}

// appendSerialised writes a stream header and one string, in modified UTF-8:
// each UTF-16 unit on its own, and NUL in two bytes.
func appendSerialised(dst []byte, s string) []byte {
	const header, shortString, longString = "\xac\xed\x00\x05", 0x74, 0x7c
	size := len(s)
	for _, r := range s {
		switch {
		case r == 0:
			size++
		case r > 0xffff:
			size += 2
		}
	}
	if dst = append(dst, header...); size <= math.MaxUint16 {
		dst = binary.BigEndian.AppendUint16(append(dst, shortString), uint16(size))
	} else {
		dst = binary.BigEndian.AppendUint64(append(dst, longString), uint64(size))
	}
	var pair [2]uint16
	for _, r := range s {
		for _, u := range utf16.AppendRune(pair[:0], r) {
			switch {
			case u > 0 && u < 0x80:
				dst = append(dst, byte(u))
			case u < 0x800:
				dst = append(dst, 0xc0|byte(u>>6), 0x80|byte(u)&0x3f)
			default:
				dst = append(dst, 0xe0|byte(u>>12), 0x80|byte(u>>6)&0x3f, 0x80|byte(u)&0x3f)
			}
		}
	}
	return dst
}
