package keystore

import (
	"bytes"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"

	"github.com/youmark/pkcs8"

	"github.com/spoorcdc/spoor/connect/internal/lazy"
)

// pemBlock asks for no line breaks, which a properties file takes out of a value.
var pemBlock = lazy.Regexp(`(?s)-----BEGIN ([A-Z0-9 ]+)-----(.*?)-----END `)

func isPEM(data []byte) bool { return bytes.Contains(data, []byte("-----BEGIN ")) }

// blocks returns the blocks whose label ends in kind. Data that is not PEM is
// one block already.
func blocks(data []byte, kind string) (found [][]byte) {
	if !isPEM(data) {
		return [][]byte{data}
	}
	for _, m := range pemBlock().FindAllSubmatch(data, -1) {
		text := strings.Join(strings.Fields(strings.ReplaceAll(string(m[2]), `\n`, " ")), "")
		if der, err := base64.StdEncoding.DecodeString(text); err == nil && bytes.HasSuffix(m[1], []byte(kind)) {
			found = append(found, der)
		}
	}
	return found
}

func certificatesIn(data []byte) [][]byte { return blocks(data, "CERTIFICATE") }

func readPair(chain, key []byte, password string) (s store, err error) {
	keys := blocks(key, "PRIVATE KEY")
	if len(keys) == 0 {
		return s, errors.New("it has no private key; one that is encrypted must be in PKCS #8")
	}
	s.certs = certificatesIn(chain)
	s.key, err = parseKey(keys[0], password)
	return s, err
}

func parseKey(der []byte, password string) (any, error) {
	if key, err := x509.ParsePKCS8PrivateKey(der); err == nil {
		return key, nil
	}
	if key, err := x509.ParsePKCS1PrivateKey(der); err == nil {
		return key, nil
	}
	if key, err := x509.ParseECPrivateKey(der); err == nil {
		return key, nil
	}
	if password == "" {
		return nil, errors.New("the key is damaged, or encrypted and has no password")
	}
	key, err := pkcs8.ParsePKCS8PrivateKey(der, []byte(password))
	if err != nil {
		return nil, fmt.Errorf("%w (a key in an older cipher can be encrypted anew with openssl pkcs8 -topk8 -v2 aes256)", err)
	}
	return key, nil
}
