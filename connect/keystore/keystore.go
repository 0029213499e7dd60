// Package keystore reads the key stores and trust stores that Java programs are
// given: JKS, PKCS #12 and PEM. It tells them apart by their content.
//
// No error wraps that of a parser, since a caller would take the early end of a
// file for a lost connection.
//
// This package is not for users, and may change in any release.
package keystore

import (
	"bytes"
	"cmp"
	"crypto"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"slices"
)

// A store is what a file holds.
type store struct {
	certs [][]byte // in DER
	key   any
}

// ReadTrusted returns the certificates of a trust store.
func ReadTrusted(file, password string) (*x509.CertPool, error) {
	return read(file, func(data []byte) (*x509.CertPool, error) { return Trusted(data, password) })
}

// ReadIdentity returns the first key of a key store, with its chain. An empty
// keyPassword is that of the store.
func ReadIdentity(file, password, keyPassword string) (tls.Certificate, error) {
	return read(file, func(data []byte) (tls.Certificate, error) {
		return identity(func() (store, error) {
			switch {
			case isJKS(data):
				return keyInJKS(data, password, cmp.Or(keyPassword, password))
			case isPEM(data):
				return readPair(data, data, cmp.Or(keyPassword, password))
			case !isDER(data):
				return store{}, errUnknownKind
			}
			return readPKCS12(data, cmp.Or(password, keyPassword))
		})
	})
}

// ReadKey returns the first private key of a file in PEM, which needs no certificate.
func ReadKey(file, password string) (any, error) {
	return read(file, func(data []byte) (any, error) {
		s, err := guarded(func() (store, error) { return readPair(nil, data, password) })
		return s.key, err
	})
}

// Trusted is [ReadTrusted] for the content of a store.
func Trusted(data []byte, password string) (*x509.CertPool, error) {
	s, err := guarded(func() (store, error) {
		switch {
		case isJKS(data):
			return trustedInJKS(data, password)
		case isPEM(data):
			return store{certs: certificatesIn(data)}, nil
		case !isDER(data):
			return store{}, errUnknownKind
		}
		return trustedInPKCS12(data, password)
	})
	if err != nil {
		return nil, err
	}
	pool, empty := x509.NewCertPool(), true
	for _, der := range s.certs {
		// One that Go cannot read vouches for nobody, and need not spoil the others.
		if cert, err := x509.ParseCertificate(der); err == nil {
			pool.AddCert(cert)
			empty = false
		}
	}
	if empty {
		return nil, errors.New("it has no certificate")
	}
	return pool, nil
}

// Pair joins a chain and a key, each in PEM or DER. The key may be encrypted.
func Pair(chain, key []byte, password string) (tls.Certificate, error) {
	return identity(func() (store, error) { return readPair(chain, key, password) })
}

func read[T any](file string, parse func([]byte) (T, error)) (v T, err error) {
	const largest = 16 << 20
	if info, err := os.Stat(file); err == nil && (!info.Mode().IsRegular() || info.Size() > largest) {
		return v, fmt.Errorf("%s is not a regular file of at most 16 MiB", file)
	}
	data, err := os.ReadFile(file)
	if err != nil {
		return v, err
	}
	if v, err = parse(data); err != nil {
		return v, fmt.Errorf("%s: %w", file, err)
	}
	return v, nil
}

// guarded is needed because ciphers panic on a length that the parsers do not check.
func guarded(parse func() (store, error)) (s store, err error) {
	defer func() {
		if recover() != nil {
			err = errors.New("it is damaged")
		}
	}()
	if s, err = parse(); err != nil {
		return s, errors.New(err.Error())
	}
	return s, nil
}

// identity puts the key's own certificate first, wherever the store has it.
func identity(parse func() (store, error)) (tls.Certificate, error) {
	s, err := guarded(parse)
	if err != nil {
		return tls.Certificate{}, err
	}
	signer, ok := s.key.(crypto.Signer)
	if !ok || len(s.certs) == 0 {
		return tls.Certificate{}, errors.New("it has no key with a certificate")
	}
	public := signer.Public().(interface{ Equal(crypto.PublicKey) bool })
	for i, der := range s.certs {
		if leaf, err := x509.ParseCertificate(der); err == nil && public.Equal(leaf.PublicKey) {
			chain := [][]byte{der}
			for _, other := range slices.Delete(s.certs, i, i+1) {
				// Java refuses a chain that has its authority twice.
				if !slices.ContainsFunc(chain, func(c []byte) bool { return bytes.Equal(c, other) }) {
					chain = append(chain, other)
				}
			}
			return tls.Certificate{Certificate: chain, PrivateKey: s.key, Leaf: leaf}, nil
		}
	}
	return tls.Certificate{}, errors.New("the private key does not match any certificate")
}

// errUnknownKind replaces the parser's dump of what it expected.
var errUnknownKind = errors.New("it is not JKS, PKCS #12 or PEM")
