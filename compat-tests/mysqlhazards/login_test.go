package mysqlhazards

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

// captures checks a snapshot and a stream.
func (r *rig) captures(settings ...string) {
	r.Helper()
	r.sql(createItem, insert(1))
	r.start(settings...)
	r.sql(insert(2))
	r.expect("item", `r {"id":1,"n":1}`, `c {"id":2,"n":2}`)
}

func TestTLSWithAClientCertificate(t *testing.T) {
	on(t, borrowSpare, func(r *rig) {
		const mode, trust = "database.ssl.mode=", "database.ssl.truststore="
		off, verifyAuthority, verifyName := "disabled", "verify_ca", "verify_identity"
		if r.db.Server.IsMariaDB() {
			off, verifyAuthority, verifyName = "disable", "verify-ca", "verify-full"
		}
		r.administer("ALTER USER ? REQUIRE X509")
		r.Set(mode+off, "database.allowPublicKeyRetrieval=true")
		r.Refused("Access denied")
		r.Set(mode+verifyAuthority, trust+testbed.NewAuthority(r).CertFile)
		r.Refused("unknown authority")
		r.Set(mode+verifyName, trust+r.db.Server.Authority.CertFile, "database.hostname=localhost")
		r.Refused("localhost")
		r.Set("database.hostname=127.0.0.1")
		r.Refused("Access denied")
		r.captures("database.ssl.keystore=" + r.keyStore())
	})
}

// keyStore writes a certificate and its key to one file.
func (r *rig) keyStore() string {
	r.Helper()
	certFile, keyFile := r.db.Server.Authority.Issue(r, r.name)
	cert, err := os.ReadFile(certFile)
	r.Must(err)
	key, err := os.ReadFile(keyFile)
	r.Must(err)
	file := filepath.Join(r.TempDir(), "client.pem")
	r.Must(os.WriteFile(file, append(cert, key...), 0o600))
	return file
}

// Every other test logs in with a password too: to MySQL over TLS, and to MariaDB without.
func TestDefaultLogin(t *testing.T) {
	onBoth(t, func(r *rig) {
		r.Set("database.password=mistaken")
		r.Refused("Access denied")
		r.Set("database.password=" + testbed.MySQLPassword)
		if !r.db.Server.IsMariaDB() {
			// The user has never logged in, so the server has no proof of the password cached.
			r.Set("database.ssl.mode=disabled")
			r.Refused("database.allowPublicKeyRetrieval")
			r.Set("database.allowPublicKeyRetrieval=true")
		}
		r.captures()
	})
}

func TestARotatedPasswordIsReadAgain(t *testing.T) {
	onBoth(t, func(r *rig) {
		dir := r.TempDir()
		keep := func(password string) {
			r.Must(os.WriteFile(filepath.Join(dir, "new"), []byte(password), 0o600))
			r.Must(os.Rename(filepath.Join(dir, "new"), filepath.Join(dir, "password")))
		}
		keep(testbed.MySQLPassword)
		r.captures("database.password=${dir:" + dir + ":password}")

		r.administer("ALTER USER ? IDENTIFIED BY 'rotated'")
		r.db.Server.EndStreams(r, r.name)
		r.sql(insert(3))
		r.Waits("Access denied")
		keep("rotated")
		r.expect("item", `r {"id":1,"n":1}`, `c {"id":2,"n":2}`, `c {"id":3,"n":3}`)
	})
}
