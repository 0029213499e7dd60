package testbed

import (
	"os"
	"path/filepath"

	"github.com/spoorcdc/spoor/connectors/localserver"
)

// An Authority signs certificates for one test.
type Authority struct {
	// CertFile holds the authority's own certificate, in PEM.
	CertFile string

	signer *localserver.Authority
}

// NewAuthority creates an authority that nothing trusts yet.
func NewAuthority(t T) *Authority {
	t.Helper()
	signer, err := localserver.NewAuthority()
	must(t, err, "create an authority")
	return authorityOf(t, signer)
}

func authorityOf(t T, signer *localserver.Authority) *Authority {
	t.Helper()
	a := &Authority{filepath.Join(tempDir(t, "tls"), "authority.crt"), signer}
	must(t, os.WriteFile(a.CertFile, signer.PEM, 0o600), "write the authority's certificate")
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
	certPEM, keyPEM, err := a.signer.Issue(name)
	must(t, err, "sign a certificate")
	return certPEM, keyPEM
}
