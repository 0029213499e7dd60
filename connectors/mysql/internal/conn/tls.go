package conn

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"strings"

	"github.com/spoorcdc/spoor/connect"
)

func tlsConfig(mode, host string, cfg connect.Config) (*tls.Config, error) {
	if strings.HasPrefix(mode, "disable") {
		return nil, nil
	}
	// Go can check the chain only together with the name, so verify does both.
	config := &tls.Config{ServerName: host, InsecureSkipVerify: true}
	if file := keyStore.Get(cfg); file != "" {
		cert, err := loadKeyStore(file, keyStorePassword.Get(cfg))
		if err != nil {
			return nil, fmt.Errorf("read %s: %w", keyStore.Name(), err)
		}
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &cert, nil }
	}
	var roots *x509.CertPool
	if file := trustStore.Get(cfg); file != "" {
		var err error
		if roots, err = loadTrustStore(file, trustStorePassword.Get(cfg)); err != nil {
			return nil, fmt.Errorf("read %s: %w", trustStore.Name(), err)
		}
	}
	if mode != "verify_identity" && mode != "verify-full" {
		host = ""
	}
	// Debezium's binlog client checks against a trust store in any mode.
	if roots != nil || strings.HasPrefix(mode, "verify") {
		config.VerifyConnection = func(state tls.ConnectionState) error {
			if err := verify(state.PeerCertificates, roots, host); err != nil {
				return &tls.CertificateVerificationError{UnverifiedCertificates: state.PeerCertificates, Err: err}
			}
			return nil
		}
	}
	return config, nil
}

// verify checks the chain, and the name unless host is empty.
func verify(chain []*x509.Certificate, roots *x509.CertPool, host string) error {
	leaf, options := chain[0], x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool()}
	for _, cert := range chain[1:] {
		options.Intermediates.AddCert(cert)
	}
	if _, err := leaf.Verify(options); err != nil {
		return fmt.Errorf("%w; check that %s has the server's authority", err, trustStore.Name())
	}
	// Unlike Go, the JDBC drivers take the common name of a certificate that has no
	// other, and the servers' manuals teach how to make such a one.
	if host == "" || len(leaf.DNSNames)+len(leaf.IPAddresses) == 0 && strings.EqualFold(leaf.Subject.CommonName, host) {
		return nil
	}
	if err := leaf.VerifyHostname(host); err != nil {
		return fmt.Errorf("%w; set %s to a name that the certificate has", err, hostname.Name())
	}
	return nil
}
