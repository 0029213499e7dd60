package pgtypes

import (
	"bytes"
	"encoding/hex"

	"github.com/spoorcdc/spoor/connectors/internal/semantic"
	"github.com/spoorcdc/spoor/envelope"
)

var (
	errBytea  = malformed("a bytea")
	errBits   = malformed("a bit string")
	errOneBit = semantic.DoesNotFit("a bit string of at most one bit is a boolean, and this one is not a single bit",
		"declare the column with a greater length, "+leaveOut)
)

func (o *options) byteaCodec() *codec {
	encoding := o.Binary.Encoding()
	return newCodec(encoding.Schema, `\x`, func(text []byte, a *envelope.Arena) (envelope.Value, error) {
		digits, isHex := bytes.CutPrefix(text, []byte(`\x`))
		if !isHex {
			return envelope.Value{}, errBytea
		}
		raw, ok := decodeHex(digits, a)
		if !ok {
			return envelope.Value{}, errBytea
		}
		return encoding.Encode(raw, a)
	})
}

func decodeHex(digits []byte, a *envelope.Arena) ([]byte, bool) {
	raw, err := hex.AppendDecode(a.Reserve(len(digits)/2), digits)
	return a.Keep(raw), err == nil
}

// unknownCodec sends the text of a type that has no schema of its own as binary
// data. It is nil unless the user asked for that.
func (o *options) unknownCodec() *codec {
	if !o.includeUnknown {
		return nil
	}
	encoding := o.Binary.Encoding()
	return newCodec(encoding.Schema, "", encoding.Encode)
}

func bitsCodec(length int) *codec {
	if length <= 1 {
		return newCodec(envelope.Schema{Type: envelope.TypeBoolean}, "0", decodeBit)
	}
	return newCodec(semantic.Bits(length), "", decodeBits)
}

func decodeBit(text []byte, _ *envelope.Arena) (envelope.Value, error) {
	if string(text) != "0" && string(text) != "1" {
		return envelope.Value{}, errOneBit
	}
	return envelope.Bool(text[0] == '1'), nil
}

// decodeBits gives the bits as the shortest little-endian number. So, as in
// Debezium, leading zeros are not told.
func decodeBits(text []byte, a *envelope.Arena) (envelope.Value, error) {
	text = bytes.TrimLeft(text, "0")
	number := a.Reserve((len(text) + 7) / 8)
	for end := len(text); end > 0; end -= 8 {
		var b byte
		for _, c := range text[max(end-8, 0):end] {
			if c -= '0'; c > 1 {
				return envelope.Value{}, errBits
			}
			b = b<<1 | c
		}
		number = append(number, b)
	}
	return envelope.Bytes(a.Keep(number)), nil
}
