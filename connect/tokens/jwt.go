package tokens

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
)

// AssertionType says that a client proves itself with a JWT, as in RFC 7523.
const AssertionType = "urn:ietf:params:oauth:client-assertion-type:jwt-bearer"

// Sign makes a JWT by RS256 or ES256. It adds to header.
func Sign(algorithm string, key any, header, claims map[string]any) (string, error) {
	header["alg"], header["typ"] = algorithm, "JWT"
	var content []byte
	for _, part := range []map[string]any{header, claims} {
		text, err := json.Marshal(part)
		if err != nil {
			return "", err
		}
		content = append(base64.RawURLEncoding.AppendEncode(content, text), '.')
	}
	signature, err := sign(algorithm, key, sha256.Sum256(content[:len(content)-1]))
	return string(base64.RawURLEncoding.AppendEncode(content, signature)), err
}

func sign(algorithm string, key any, digest [sha256.Size]byte) ([]byte, error) {
	if key, ok := key.(*rsa.PrivateKey); ok && algorithm == "RS256" {
		return rsa.SignPKCS1v15(nil, key, crypto.SHA256, digest[:])
	}
	if key, ok := key.(*ecdsa.PrivateKey); ok && algorithm == "ES256" && key.Curve == elliptic.P256() {
		r, s, err := ecdsa.Sign(rand.Reader, key, digest[:])
		if err != nil {
			return nil, err
		}
		const size = 32 // RFC 7518 has the two side by side, and not in DER
		return append(r.FillBytes(make([]byte, size)), s.FillBytes(make([]byte, size))...), nil
	}
	return nil, fmt.Errorf("the key does not fit %s; RS256 takes an RSA key, and ES256 one on the curve P-256", algorithm)
}
