package conn

import (
	"crypto/tls"
	"crypto/x509"
	"fmt"
	"strings"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/keystore"
)

func tlsConfig(mode, host string, cfg connect.Config) (*tls.Config, error) {
	if strings.HasPrefix(mode, "disable") {
		return nil, nil
	}
	config := &tls.Config{ServerName: host, InsecureSkipVerify: true}
	if file := keyStore.Get(cfg); file != "" {
		cert, err := keystore.ReadIdentity(file, keyStorePassword.Get(cfg), "")
		if err != nil {
			return nil, fmt.Errorf("read %s: %w; check its format and %s", keyStore.Name(), err, keyStorePassword.Name())
		}
		config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &cert, nil }
	}
	var roots *x509.CertPool
	if file := trustStore.Get(cfg); file != "" {
		var err error
		if roots, err = keystore.ReadTrusted(file, trustStorePassword.Get(cfg)); err != nil {
			return nil, fmt.Errorf("read %s: %w; check its format and %s", trustStore.Name(), err, trustStorePassword.Name())
		}
	}
	if mode != "verify_identity" && mode != "verify-full" {
		host = ""
	}
	// Debezium's binlog client checks against a trust store in any mode.
	if roots != nil || strings.HasPrefix(mode, "verify") {
		config.VerifyConnection = keystore.Verifier{
			Roots: roots, Host: host, ChainCure: "check that " + trustStore.Name() + " has the server's authority",
			NameCure: "set " + hostname.Name() + " to a name that the certificate has",
		}.Verify
	}
	return config, nil
}
