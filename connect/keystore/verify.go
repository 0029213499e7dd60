package keystore

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"strings"
)

// A Verifier checks a server's certificate as Java does. Go can check the chain
// only together with the name, and never takes the common name for one.
type Verifier struct {
	// Roots are the system's if nil.
	Roots *x509.CertPool
	// Host is not checked if empty.
	Host string
	// ChainCure and NameCure end the message of each kind of failure.
	ChainCure, NameCure string
}

// Verify is for [tls.Config.VerifyConnection], beside InsecureSkipVerify. Its
// error is a [tls.CertificateVerificationError].
func (v Verifier) Verify(state tls.ConnectionState) error {
	if err := v.check(state.PeerCertificates); err != nil {
		return &tls.CertificateVerificationError{UnverifiedCertificates: state.PeerCertificates, Err: err}
	}
	return nil
}

func (v Verifier) check(chain []*x509.Certificate) error {
	leaf, options := chain[0], x509.VerifyOptions{Roots: v.Roots, Intermediates: x509.NewCertPool()}
	for _, cert := range chain[1:] {
		options.Intermediates.AddCert(cert)
	}
	if _, err := leaf.Verify(options); err != nil {
		return fmt.Errorf("%w; %s", err, v.ChainCure)
	}
	// The servers' manuals teach how to make a certificate with no other name.
	if v.Host == "" || len(leaf.DNSNames)+len(leaf.IPAddresses) == 0 && strings.EqualFold(leaf.Subject.CommonName, v.Host) {
		return nil
	}
	if err := leaf.VerifyHostname(v.Host); err != nil {
		return fmt.Errorf("%w; %s", err, v.NameCure)
	}
	return nil
}
