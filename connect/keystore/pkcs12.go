package keystore

import (
	"bytes"

	"software.sslmate.com/src/go-pkcs12"
)

func isDER(data []byte) bool { return bytes.HasPrefix(data, []byte{0x30}) }

func trustedInPKCS12(data []byte, password string) (s store, err error) {
	certs, err := pkcs12.DecodeTrustStore(data, password)
	if err != nil {
		if withKey, keyErr := readPKCS12(data, password); keyErr == nil {
			return withKey, nil
		}
	}
	for _, cert := range certs {
		s.certs = append(s.certs, cert.Raw)
	}
	return s, err
}

func readPKCS12(data []byte, password string) (store, error) {
	key, first, others, err := pkcs12.DecodeChain(data, password)
	if err != nil {
		return store{}, err
	}
	s := store{certs: [][]byte{first.Raw}, key: key}
	for _, cert := range others {
		s.certs = append(s.certs, cert.Raw)
	}
	return s, nil
}
