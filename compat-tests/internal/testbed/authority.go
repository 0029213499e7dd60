package testbed

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"path/filepath"
	"time"
)

// An Authority signs certificates for one test.
type Authority struct {
	// CertFile holds the authority's own certificate, in PEM.
	CertFile string

	cert    *x509.Certificate
	certPEM []byte
	key     *ecdsa.PrivateKey
}

// NewAuthority creates an authority that nothing trusts yet.
func NewAuthority(t T) *Authority {
	t.Helper()
	a := &Authority{CertFile: filepath.Join(tempDir(t, "tls"), "authority.crt"), key: newKey(t)}
	template := certificateTemplate(UniqueName("authority"))
	template.IsCA, template.KeyUsage = true, x509.KeyUsageCertSign
	der, err := x509.CreateCertificate(rand.Reader, template, template, a.key.Public(), a.key)
	must(t, err, "sign the authority's certificate")
	a.cert, err = x509.ParseCertificate(der)
	must(t, err, "read the authority's certificate")
	a.certPEM = pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})
	must(t, os.WriteFile(a.CertFile, a.certPEM, 0o600), "write the authority's certificate")
	return a
}

// Issue signs a certificate for a user, a host or an IP address, and returns its
// file and that of its PKCS #8 key, both in PEM.
func (a *Authority) Issue(t T, name string) (certFile, keyFile string) {
	t.Helper()
	cert, key := a.issue(t, name)
	stem := filepath.Join(filepath.Dir(a.CertFile), UniqueName(name))
	must(t, os.WriteFile(stem+".crt", cert, 0o600), "write a certificate")
	must(t, os.WriteFile(stem+".key", key, 0o600), "write a key")
	return stem + ".crt", stem + ".key"
}

func (a *Authority) issue(t T, name string) (certPEM, keyPEM []byte) {
	t.Helper()
	template, key := certificateTemplate(name), newKey(t)
	template.KeyUsage = x509.KeyUsageDigitalSignature
	template.ExtKeyUsage = []x509.ExtKeyUsage{x509.ExtKeyUsageServerAuth, x509.ExtKeyUsageClientAuth}
	if ip := net.ParseIP(name); ip != nil {
		template.IPAddresses = []net.IP{ip}
	} else {
		template.DNSNames = []string{name}
	}
	certDER, err := x509.CreateCertificate(rand.Reader, template, a.cert, key.Public(), a.key)
	must(t, err, "sign a certificate")
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	must(t, err, "encode a key")
	return pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: certDER}),
		pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER})
}

func certificateTemplate(name string) *x509.Certificate {
	return &x509.Certificate{
		Subject:               pkix.Name{CommonName: name},
		NotBefore:             time.Now().Add(-time.Hour),
		NotAfter:              time.Now().Add(24 * time.Hour),
		BasicConstraintsValid: true,
	}
}

func newKey(t T) *ecdsa.PrivateKey {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err, "generate a key")
	return key
}
