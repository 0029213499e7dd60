package semantic

import (
	"encoding/base64"
	"encoding/hex"

	"github.com/spoorcdc/spoor/envelope"
)

// A BinaryMode is a value of binary.handling.mode.
type BinaryMode string

// The binary modes.
const (
	BinaryBytes         BinaryMode = "bytes"
	BinaryBase64        BinaryMode = "base64"
	BinaryBase64URLSafe BinaryMode = "base64-url-safe"
	BinaryHex           BinaryMode = "hex"
)

// Encoding represents raw bytes. It never fails.
func (m BinaryMode) Encoding() Encoding[[]byte] {
	switch m {
	case BinaryBase64:
		return binaryAsText(base64.StdEncoding.EncodedLen, base64.StdEncoding.AppendEncode)
	case BinaryBase64URLSafe:
		return binaryAsText(base64.URLEncoding.EncodedLen, base64.URLEncoding.AppendEncode)
	case BinaryHex:
		return binaryAsText(hex.EncodedLen, hex.AppendEncode)
	default:
		return Encoding[[]byte]{envelope.Schema{Type: envelope.TypeBytes}, func(b []byte, _ *envelope.Arena) (envelope.Value, error) {
			return envelope.Bytes(b), nil
		}}
	}
}

func binaryAsText(length func(int) int, appendText func(dst, src []byte) []byte) Encoding[[]byte] {
	return Encoding[[]byte]{envelope.Schema{Type: envelope.TypeString}, func(b []byte, a *envelope.Arena) (envelope.Value, error) {
		return envelope.Bytes(a.Keep(appendText(a.Reserve(length(len(b))), b))), nil
	}}
}
