package postgres

import (
	"cmp"
	"crypto/tls"
	"fmt"
	"os"
	"path/filepath"
	"strings"

	"github.com/jackc/pgx/v5/pgconn"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/keystore"
	"github.com/spoorcdc/spoor/connectors/internal/capture"
)

const (
	libpqFactory     = "org.postgresql.ssl.LibPQFactory"
	trustingFactory  = "org.postgresql.ssl.NonValidatingFactory"
	systemCAsFactory = "org.postgresql.ssl.DefaultJavaSSLFactory"
)

var (
	security = own.Group("CONNECTION_ADVANCED_SSL")

	sslMode = security.Enum("database.sslmode", "disable", "allow", "prefer", "require", "verify-ca", "verify-full").Default("prefer").Formerly("driver.sslmode").
		Doc("Whether to use TLS. Only the last two check the server's certificate, and only the last its name.")
	sslFlag     = security.Bool("database.ssl").Default("false").Formerly("driver.ssl").Doc("Makes `verify-full` the default of `database.sslmode`.")
	sslRootCert = security.String("database.sslrootcert").Formerly("driver.sslrootcert").
			Doc("The PEM file of the authorities to trust. The default is `~/.postgresql/root.crt` if it exists, and else the system's.")
	sslCert = security.String("database.sslcert").Formerly("driver.sslcert").Doc("The client's certificate, in PEM or DER.")
	sslKey  = security.String("database.sslkey").Formerly("driver.sslkey").
		Doc("Its key: PKCS #8 in DER or PEM, a traditional PEM key, or a `.p12` or `.pfx` file that holds the certificate too.")
	sslPassword = security.Password("database.sslpassword").Doc("The key's password.")
	sslFactory  = security.String("database.sslfactory").Check(checkFactory).
			Doc("One of the JDBC driver's own: `LibPQFactory` (the default), `NonValidatingFactory` or `DefaultJavaSSLFactory` (verifies against the system's authorities), in `org.postgresql.ssl`.")
)

func checkFactory(class string) error {
	if class != "" && class != libpqFactory && class != trustingFactory && class != systemCAsFactory {
		return fmt.Errorf("spoor does not support this value. %s", capture.NeedsJVM)
	}
	return nil
}

// tlsParams follows the JDBC driver. Unlike libpq, it does not verify under
// "require" just because a root certificate is at hand.
func tlsParams(cfg connect.Config) map[string]string {
	mode, factory := sslMode.Get(cfg), sslFactory.Get(cfg)
	if sslFlag.Get(cfg) && !sslMode.IsSet(cfg) {
		mode = "verify-full"
	}
	verifies := strings.HasPrefix(mode, "verify")
	switch {
	case factory == trustingFactory && verifies:
		mode, verifies = "require", false
	case factory == systemCAsFactory && mode == "require":
		mode = "verify-ca"
	}
	params := map[string]string{"sslmode": mode, "sslcert": "", "sslkey": "", "sslrootcert": ""}
	if verifies && factory != systemCAsFactory {
		if params["sslrootcert"] = sslRootCert.Get(cfg); params["sslrootcert"] == "" {
			delete(params, "sslrootcert")
		}
	}
	return params
}

// addClientCertificate loads the key itself, since pgx reads only PEM and the
// JDBC driver wants DER or PKCS #12.
func addClientCertificate(cfg connect.Config, config *pgconn.Config) error {
	if sslKey.Get(cfg) == "" && sslCert.Get(cfg) == "" || sslMode.Get(cfg) == "disable" {
		return nil
	}
	cert, err := loadClientCertificate(sslCert.Get(cfg), sslKey.Get(cfg), sslPassword.Get(cfg))
	if err != nil {
		return fmt.Errorf("load the client certificate of %s and %s: %w", sslCert.Name(), sslKey.Name(), err)
	}
	for _, c := range append([]*pgconn.FallbackConfig{{TLSConfig: config.TLSConfig}}, config.Fallbacks...) {
		if c.TLSConfig != nil {
			c.TLSConfig.Certificates, c.TLSConfig.GetClientCertificate = []tls.Certificate{cert}, nil
		}
	}
	return nil
}

func loadClientCertificate(certFile, keyFile, password string) (cert tls.Certificate, err error) {
	home, _ := os.UserHomeDir() // without one, the files are not found, and the error names them
	keyFile = cmp.Or(keyFile, filepath.Join(home, ".postgresql", "postgresql.pk8"))
	if ext := strings.ToLower(filepath.Ext(keyFile)); ext == ".p12" || ext == ".pfx" {
		return keystore.ReadIdentity(keyFile, password, "")
	}
	key, err := os.ReadFile(keyFile)
	if err != nil {
		return cert, err
	}
	chain, err := os.ReadFile(cmp.Or(certFile, filepath.Join(home, ".postgresql", "postgresql.crt")))
	if err != nil {
		return cert, err
	}
	if cert, err = keystore.Pair(chain, key, password); err != nil {
		err = fmt.Errorf("%w; if the key is encrypted, check %s", err, sslPassword.Name())
	}
	return cert, err
}
