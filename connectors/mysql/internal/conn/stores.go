package conn

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"os"

	"github.com/pavlo-v-chernykh/keystore-go/v4"
	"github.com/youmark/pkcs8"
	"software.sslmate.com/src/go-pkcs12"
)

// A store is what a JKS, PKCS #12 or PEM file holds.
type store struct {
	certs [][]byte // in DER; that of the key comes first
	key   any
}

func isJKS(data []byte) bool { return bytes.HasPrefix(data, []byte{0xfe, 0xed, 0xfe, 0xed}) }
func isPEM(data []byte) bool { return bytes.Contains(data, []byte("-----BEGIN ")) }

// unreadable does not wrap err, since a file's early end is no lost connection.
func unreadable(file string, err error, passwordSetting string) error {
	return fmt.Errorf("%s: %s; check its format and %s", file, err.Error(), passwordSetting)
}

func loadTrustStore(file, password string) (*x509.CertPool, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, err
	}
	var s store
	switch {
	case isJKS(data):
		s.certs, err = trustedInJKS(data, password)
	case isPEM(data):
		s.certs, _ = splitPEM(data)
	default:
		var certs []*x509.Certificate
		if certs, err = pkcs12.DecodeTrustStore(data, password); err != nil {
			if withKey, keyErr := readPKCS12(data, password); keyErr == nil {
				s, err = withKey, nil
			}
		}
		for _, cert := range certs {
			s.certs = append(s.certs, cert.Raw)
		}
	}
	if err == nil && len(s.certs) == 0 {
		err = errors.New("it has no certificate")
	}
	if err != nil {
		return nil, unreadable(file, err, trustStorePassword.Name())
	}
	pool := x509.NewCertPool()
	for _, der := range s.certs {
		// One that Go cannot read vouches for nobody, and need not spoil the others.
		if cert, err := x509.ParseCertificate(der); err == nil {
			pool.AddCert(cert)
		}
	}
	return pool, nil
}

func loadKeyStore(file, password string) (tls.Certificate, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return tls.Certificate{}, err
	}
	read := readPKCS12
	if isJKS(data) {
		read = keyInJKS
	} else if isPEM(data) {
		read = readPEM
	}
	s, err := read(data, password)
	if err == nil && (s.key == nil || len(s.certs) == 0) {
		err = errors.New("it has no key with a certificate")
	}
	if err != nil {
		return tls.Certificate{}, unreadable(file, err, keyStorePassword.Name())
	}
	return tls.Certificate{Certificate: s.certs, PrivateKey: s.key}, nil
}

func trustedInJKS(data []byte, password string) (certs [][]byte, err error) {
	jks := keystore.New(keystore.WithOrderedAliases())
	// Java reads a trust store without its password too, and then skips the digest
	// at its end. By then the library has read the entries.
	if err := jks.Load(bytes.NewReader(data), []byte(password)); err != nil && (password != "" || len(jks.Aliases()) == 0) {
		return nil, err
	}
	for _, alias := range jks.Aliases() {
		if entry, err := jks.GetTrustedCertificateEntry(alias); err == nil {
			certs = append(certs, entry.Certificate.Content)
		} else if chain, err := jks.GetPrivateKeyEntryCertificateChain(alias); err == nil && len(chain) > 0 {
			certs = append(certs, chain[0].Content)
		}
	}
	return certs, nil
}

func keyInJKS(data []byte, password string) (s store, err error) {
	jks := keystore.New(keystore.WithOrderedAliases())
	if err := jks.Load(bytes.NewReader(data), []byte(password)); err != nil {
		return s, err
	}
	for _, alias := range jks.Aliases() {
		if !jks.IsPrivateKeyEntry(alias) {
			continue
		}
		entry, err := jks.GetPrivateKeyEntry(alias, []byte(password))
		if err != nil {
			return s, err
		}
		for _, cert := range entry.CertificateChain {
			s.certs = append(s.certs, cert.Content)
		}
		s.key, err = x509.ParsePKCS8PrivateKey(entry.PrivateKey)
		return s, err
	}
	return s, nil
}

func readPKCS12(data []byte, password string) (store, error) {
	key, leaf, chain, err := pkcs12.DecodeChain(data, password)
	if err != nil {
		return store{}, err
	}
	s := store{certs: [][]byte{leaf.Raw}, key: key}
	for _, cert := range chain {
		s.certs = append(s.certs, cert.Raw)
	}
	return s, nil
}

func splitPEM(data []byte) (certs [][]byte, encryptedKey []byte) {
	for block, rest := pem.Decode(data[bytes.Index(data, []byte("-----BEGIN ")):]); block != nil; block, rest = pem.Decode(rest) {
		switch block.Type {
		case "CERTIFICATE":
			certs = append(certs, block.Bytes)
		case "ENCRYPTED PRIVATE KEY":
			encryptedKey = block.Bytes
		}
	}
	return certs, encryptedKey
}

func readPEM(data []byte, password string) (store, error) {
	if certs, encrypted := splitPEM(data); encrypted != nil {
		key, err := pkcs8.ParsePKCS8PrivateKey(encrypted, []byte(password))
		return store{certs, key}, err
	}
	pair, err := tls.X509KeyPair(data, data)
	return store{pair.Certificate, pair.PrivateKey}, err
}
