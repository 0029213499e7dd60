package hazards

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/youmark/pkcs8"
	"software.sslmate.com/src/go-pkcs12"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

const superuserPassword = "superuser-secret"

// securePostgres wants TLS and a password, and from all but postgres a certificate.
var securePostgres = testbed.Shared("the secure PostgreSQL", func(t testbed.T) *testbed.Postgres {
	return testbed.StartPostgres(t, testbed.PostgresOptions{Password: superuserPassword, ClientCertificates: true})
})

// captures checks a snapshot and a stream, and whether that is encrypted.
func (r *rig) captures(encrypted bool) {
	r.Helper()
	r.sql(createItem, "INSERT INTO item VALUES (1, 1)")
	r.start()
	r.sql("INSERT INTO item VALUES (2, 2)")
	r.expect("item", `r {"id":1,"n":1}`, `c {"id":2,"n":2}`)
	r.holds("SELECT ssl = $1 FROM pg_stat_ssl WHERE pid = $2", encrypted, r.senderPID())
}

func TestTLSModes(t *testing.T) {
	t.Parallel()
	const mode, otherName = "database.sslmode=", "database.hostname=localhost"
	right, wrong := "database.sslrootcert="+securePostgres(t).Authority.CertFile, "database.sslrootcert="+testbed.NewAuthority(t).CertFile
	for name, c := range map[string]struct {
		plain    bool // the server has no TLS
		settings []string
		refusal  string
	}{
		"disable":                    {false, []string{mode + "disable"}, "no encryption"},
		"allow":                      {false, []string{mode + "allow"}, ""},
		"prefer":                     {false, nil, ""},
		"require, wrong authority":   {false, []string{mode + "require", wrong}, ""},
		"verify-ca, wrong name":      {false, []string{mode + "verify-ca", right, otherName}, ""},
		"verify-ca, wrong authority": {false, []string{mode + "verify-ca", wrong}, "unknown authority"},
		"verify-full":                {false, []string{mode + "verify-full", right}, ""},
		"verify-full, wrong name":    {false, []string{mode + "verify-full", right, otherName}, "localhost"},
		"verify-full, no authority":  {false, []string{mode + "verify-full"}, "certificate"},
		"verify-full, missing file":  {false, []string{mode + "verify-full", right + ".missing"}, ".missing"},
		"database.ssl verifies":      {false, []string{"database.ssl=true", wrong}, "unknown authority"},
		"a factory that trusts":      {false, []string{mode + "verify-full", wrong, "database.sslfactory=org.postgresql.ssl.NonValidatingFactory"}, ""},
		"a factory that verifies":    {false, []string{mode + "require", "database.sslfactory=org.postgresql.ssl.DefaultJavaSSLFactory"}, "certificate"},
		"disable, plain server":      {true, []string{mode + "disable"}, ""},
		"require, plain server":      {true, []string{mode + "require"}, "refused TLS"},
	} {
		parallel(t, name, func(t *testing.T) {
			var servers on
			if !c.plain {
				servers.postgres = securePostgres(t)
			}
			r := newRig(t, servers)
			if r.Set(c.settings...); c.refusal != "" {
				r.Refused(c.refusal)
			} else {
				r.captures(!c.plain)
			}
		})
	}
}

const keyPassword = "key-secret"

// clientCredentials makes a role, and writes its certificate and key in each
// format. It returns the folder.
func (r *rig) clientCredentials() string {
	r.Helper()
	pair, err := tls.LoadX509KeyPair(r.db.Server.Authority.Issue(r, r.newRole("SUPERUSER PASSWORD '"+superuserPassword+"'")))
	r.Must(err)
	plain, err := x509.MarshalPKCS8PrivateKey(pair.PrivateKey)
	r.Must(err)
	encrypted, err := pkcs8.MarshalPrivateKey(pair.PrivateKey, []byte(keyPassword), nil)
	r.Must(err)
	bundle, err := pkcs12.Modern.Encode(pair.PrivateKey, pair.Leaf, nil, keyPassword)
	r.Must(err)
	dir := r.TempDir()
	for name, content := range map[string][]byte{
		"cert.der": pair.Leaf.Raw, "key.pk8": plain, "encrypted.pk8": encrypted, "both.p12": bundle,
		"cert.pem":      pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: pair.Leaf.Raw}),
		"key.pem":       pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: plain}),
		"encrypted.pem": pem.EncodeToMemory(&pem.Block{Type: "ENCRYPTED PRIVATE KEY", Bytes: encrypted}),
	} {
		r.Must(os.WriteFile(filepath.Join(dir, name), content, 0o600))
	}
	return dir
}

func TestTLSClientCertificates(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct{ cert, key, password, refusal string }{
		"PEM":                     {"cert.pem", "key.pem", "", ""},
		"DER":                     {"cert.der", "key.pk8", "", ""},
		"encrypted PEM":           {"cert.pem", "encrypted.pem", keyPassword, ""},
		"encrypted DER":           {"cert.pem", "encrypted.pk8", keyPassword, ""},
		"PKCS 12":                 {"", "both.p12", keyPassword, ""},
		"none":                    {"", "", "", "client certificate"},
		"wrong password":          {"cert.pem", "encrypted.pk8", "wrong", "database.sslpassword"},
		"no password":             {"cert.pem", "encrypted.pk8", "", "database.sslpassword"},
		"PKCS 12, wrong password": {"", "both.p12", "wrong", "password"},
	} {
		parallel(t, name, func(t *testing.T) {
			r := newRig(t, on{postgres: securePostgres(t)})
			dir := r.clientCredentials()
			r.Set("database.sslmode=verify-full", "database.sslrootcert="+r.db.Server.Authority.CertFile, "database.sslpassword="+c.password)
			for key, file := range map[string]string{"database.sslcert": c.cert, "database.sslkey": c.key} {
				if file != "" {
					r.Config[key] = filepath.Join(dir, file)
				}
			}
			if c.refusal != "" {
				r.Refused(c.refusal)
			} else {
				r.captures(true)
			}
		})
	}
}

func TestTLSBacklogWithLargeRows(t *testing.T) {
	t.Parallel()
	r := newRig(t, on{postgres: securePostgres(t)})
	r.sql(createWide)
	r.start("database.sslmode=require")
	r.catchUp()
	r.stop()
	// Sizes on both sides of a TLS record and of the reader's buffers, among small rows.
	r.sql("INSERT INTO wide SELECT i, repeat(md5(i::text), CASE WHEN i % 100 = 0 THEN i * i / 150 ELSE i % 9 END) FROM generate_series(1, 2000) i")
	r.Resume()
	r.catchUp()
	r.foldsToTable("wide")
	r.Same("the number of records", 2000, r.count("wide"))
	r.Same("the retries", 0.0, r.metric("retries_total"))
}

func TestPasswordsStayHidden(t *testing.T) {
	t.Parallel()
	properties := map[string]string{"config.providers": "file", "config.providers.file.class": "org.apache.kafka.common.config.provider.FileConfigProvider"}
	r := newRig(t, on{postgres: securePostgres(t), worker: startWorker(t, testbed.SharedKafka(t), properties)})
	r.Worker.Do(t, http.MethodPut, "/admin/loggers/root", `{"level":"TRACE"}`)
	var shown []string
	look := func() {
		for _, path := range []string{r.Path("/status"), "/connectors?expand=status", "/metrics"} {
			shown = append(shown, r.Worker.Do(t, http.MethodGet, path, nil).String())
		}
	}
	dir := r.clientCredentials()
	r.Set("database.sslkey="+filepath.Join(dir, "both.p12"), "database.sslpassword="+keyPassword, "database.password=mistaken-secret", quickRetries)
	shown = append(shown, r.Refused("password authentication failed").String(),
		r.Worker.Do(t, http.MethodPut, "/connector-plugins/PostgresConnector/config/validate", r.Config).String())
	r.Set("database.password=" + superuserPassword)
	r.captures(true)
	look()

	rotate := func(password string) {
		r.sql(fmt.Sprintf("ALTER ROLE %s PASSWORD '%s'", r.Config["database.user"], password), "SELECT pg_terminate_backend(pid)"+theSender)
		r.Waits("password authentication failed")
		look()
	}
	rotate("second-secret")
	file := filepath.Join(dir, "secrets.properties")
	r.Must(os.WriteFile(file, []byte("password=second-secret"), 0o600))
	r.retry("database.password=${file:" + file + ":password}")
	r.awaitStreaming()
	rotate("third-secret")
	r.Must(os.WriteFile(file, []byte("password=third-secret"), 0o600))
	r.sql("INSERT INTO item VALUES (3, 3)")
	r.awaitCount("item", 3)

	for _, text := range append(shown, r.Worker.Log()) {
		if i := strings.Index(text, "-secret"); i >= 0 {
			t.Errorf("a password shows: %s", text[max(i-200, 0):i])
		}
	}
}
