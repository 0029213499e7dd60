package keystore

import (
	"bytes"
	"crypto/x509"
	"fmt"

	jks "github.com/pavlo-v-chernykh/keystore-go/v4"
)

func isJKS(data []byte) bool { return bytes.HasPrefix(data, []byte{0xfe, 0xed, 0xfe, 0xed}) }

func trustedInJKS(data []byte, password string) (s store, err error) {
	entries := jks.New(jks.WithOrderedAliases())
	// Java reads a trust store without its password too, and then skips the digest
	// at its end. By then the library has read the entries.
	if err := entries.Load(bytes.NewReader(data), []byte(password)); err != nil && (password != "" || len(entries.Aliases()) == 0) {
		return s, err
	}
	for _, alias := range entries.Aliases() {
		if entry, err := entries.GetTrustedCertificateEntry(alias); err == nil {
			s.certs = append(s.certs, entry.Certificate.Content)
		} else if chain, err := entries.GetPrivateKeyEntryCertificateChain(alias); err == nil && len(chain) > 0 {
			s.certs = append(s.certs, chain[0].Content)
		}
	}
	return s, nil
}

func keyInJKS(data []byte, password, keyPassword string) (s store, err error) {
	entries := jks.New(jks.WithOrderedAliases())
	if err := entries.Load(bytes.NewReader(data), []byte(password)); err != nil {
		return s, err
	}
	for _, alias := range entries.Aliases() {
		if !entries.IsPrivateKeyEntry(alias) {
			continue
		}
		entry, err := entries.GetPrivateKeyEntry(alias, []byte(keyPassword))
		if err != nil {
			return s, fmt.Errorf("open its key: %w", err)
		}
		for _, cert := range entry.CertificateChain {
			s.certs = append(s.certs, cert.Content)
		}
		s.key, err = x509.ParsePKCS8PrivateKey(entry.PrivateKey)
		return s, err
	}
	return s, nil
}
