package conn

import (
	"bytes"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/pavlo-v-chernykh/keystore-go/v4"
	"github.com/youmark/pkcs8"
	"software.sslmate.com/src/go-pkcs12"

	"github.com/spoorcdc/spoor/connectors/localserver"
)

const lasting, passing = "may pass: false", "may pass: true"

func TestMySQLLogins(t *testing.T) {
	s := server(t, MySQL)
	// Longer than the scramble that it is mixed with.
	const secret = "a pässword of more than twenty bytes"
	for _, plugin := range []string{"caching_sha2_password", "sha256_password"} {
		must(t, s.Exec(t.Context(), fmt.Sprintf("DROP USER IF EXISTS u; CREATE USER u IDENTIFIED WITH %s BY '%s'", plugin, secret)))
		login := func(given settings) string {
			must(t, s.Exec(t.Context(), "FLUSH PRIVILEGES")) // so that the server has not cached the password
			given["user"], given["password"] = "u", given["password"]+secret
			return outcome(t, MySQL, s.Addr(), given)
		}
		expect(t, login(settings{}), "tls")
		expect(t, login(settings{"password": "not "}), "Access denied", passing)
		expect(t, login(settings{"ssl.mode": "disabled"}), "allowPublicKeyRetrieval", lasting)
		expect(t, login(settings{"ssl.mode": "disabled", "allowPublicKeyRetrieval": "true"}), "plain")
		expect(t, login(settings{"ssl.mode": "disabled", "serverRSAPublicKeyFile": filepath.Join(s.DataDir(), "public_key.pem")}), "plain")
		if plugin == "caching_sha2_password" {
			expect(t, outcome(t, MySQL, s.Addr(), settings{"ssl.mode": "disabled", "user": "u", "password": secret}), "plain")
		}
	}
}

func TestMariaDBLogins(t *testing.T) {
	s := server(t, MariaDB)
	must(t, s.Exec(t.Context(), `INSTALL SONAME 'auth_ed25519';
		CREATE OR REPLACE USER native IDENTIFIED BY 'secret'; CREATE OR REPLACE USER ed IDENTIFIED VIA ed25519 USING PASSWORD('secret')`))
	for _, user := range []string{"native", "ed"} {
		expect(t, outcome(t, MariaDB, s.Addr(), settings{"user": user, "password": "secret"}), "plain")
		expect(t, outcome(t, MariaDB, s.Addr(), settings{"user": user, "password": "wrong"}), "Access denied")
	}
	expect(t, outcome(t, MySQL, s.Addr(), settings{"ssl.mode": "preferred"}), "plain")
	expect(t, outcome(t, MySQL, s.Addr(), settings{"ssl.mode": "required"}), "offers no TLS", lasting)
	expect(t, outcome(t, MariaDB, s.Addr(), settings{"ssl.mode": "trust"}), "offers no TLS", lasting)
}

func TestTLSModes(t *testing.T) {
	s := server(t, MySQL)
	stranger, err := localserver.NewAuthority()
	must(t, err)
	ours, theirs := writeFile(t, s.Authority.PEM), writeFile(t, stranger.PEM)
	for connector, modes := range [][]string{{"disabled", "required", "verify_ca", "verify_identity"}, {"disable", "trust", "verify-ca", "verify-full"}} {
		try := func(mode int, host, store string) string {
			return outcome(t, Flavor(connector), s.Addr(), settings{"ssl.mode": modes[mode], "hostname": host, "ssl.truststore": store})
		}
		const named = "127.0.0.1"
		expect(t, try(0, named, theirs), "plain")
		expect(t, try(1, named, ""), "tls")
		expect(t, try(1, named, theirs), "database.ssl.truststore", lasting)
		expect(t, try(2, "localhost", ours), "tls")
		expect(t, try(2, named, ""), "database.ssl.truststore", lasting)
		expect(t, try(3, named, ours), "tls")
		expect(t, try(3, named, theirs), "database.ssl.truststore", lasting)
		expect(t, try(3, "localhost", ours), "database.hostname", lasting)
	}
}

func TestStores(t *testing.T) {
	s := server(t, MySQL)
	must(t, s.Exec(t.Context(), "CREATE USER IF NOT EXISTS holder REQUIRE X509"))
	const secret = "changeit"
	certPEM, keyPEM, err := s.Authority.Issue("holder")
	must(t, err)
	pair, err := tls.X509KeyPair(certPEM, keyPEM)
	must(t, err)
	authorityBlock, _ := pem.Decode(s.Authority.PEM)
	authority, err := x509.ParseCertificate(authorityBlock.Bytes)
	must(t, err)
	keyBlock, _ := pem.Decode(keyPEM)

	jks, inJKS := keystore.New(), bytes.Buffer{}
	must(t, jks.SetTrustedCertificateEntry("ca", keystore.TrustedCertificateEntry{Certificate: keystore.Certificate{Type: "X509", Content: authority.Raw}}))
	must(t, jks.SetPrivateKeyEntry("me", keystore.PrivateKeyEntry{PrivateKey: keyBlock.Bytes, CertificateChain: []keystore.Certificate{{Type: "X509", Content: pair.Leaf.Raw}}}, []byte(secret)))
	must(t, jks.Store(&inJKS, []byte(secret)))
	trustP12, err := pkcs12.Modern.EncodeTrustStore([]*x509.Certificate{authority}, secret)
	must(t, err)
	keyP12, err := pkcs12.Modern.Encode(pair.PrivateKey, pair.Leaf, []*x509.Certificate{authority}, secret)
	must(t, err)
	encrypted, err := pkcs8.MarshalPrivateKey(pair.PrivateKey, []byte(secret), nil)
	must(t, err)

	try := func(trust []byte, trustPassword string, key []byte, keyPassword string) string {
		given := settings{"user": "holder", "ssl.mode": "verify_identity", "ssl.truststore": writeFile(t, trust), "ssl.truststore.password": trustPassword}
		if key != nil {
			given["ssl.keystore"], given["ssl.keystore.password"] = writeFile(t, key), keyPassword
		}
		return outcome(t, MySQL, s.Addr(), given)
	}
	expect(t, try(s.Authority.PEM, "", nil, ""), "Access denied")
	expect(t, try(s.Authority.PEM, "", slices.Concat(keyPEM, certPEM), ""), "tls")
	expect(t, try(s.Authority.PEM, "", slices.Concat(certPEM, pem.EncodeToMemory(&pem.Block{Type: "ENCRYPTED PRIVATE KEY", Bytes: encrypted})), secret), "tls")
	expect(t, try(inJKS.Bytes(), "", inJKS.Bytes(), secret), "tls")
	expect(t, try(keyP12, secret, keyP12, secret), "tls")
	for _, stores := range [][2][]byte{{inJKS.Bytes(), inJKS.Bytes()}, {trustP12, keyP12}} {
		expect(t, try(stores[0], secret, stores[1], secret), "tls")
		expect(t, try(stores[0], "wrong", stores[1], secret), "database.ssl.truststore.password", lasting)
		expect(t, try(stores[0], secret, stores[1], "wrong"), "database.ssl.keystore.password", lasting)
		expect(t, try(stores[0][:40], secret, nil, ""), "database.ssl.truststore", lasting)
	}
}

const greeting = "\x0a8.4.2\x00\x01\x00\x00\x00saltsalt\x00\x00\x82\x2d\x02\x00\x08\x00\x15" + "\x00\x00\x00\x00\x00\x00\x00\x00\x00\x00" + "saltsaltsalt\x00caching_sha2_password\x00"

func TestServersThatMisbehave(t *testing.T) {
	try := func(hangUp bool, packets ...[]byte) string {
		given := settings{"password": "secret"}
		if !hangUp {
			given["connect.timeout.ms"] = "50"
		}
		return outcome(t, MySQL, mock(t, hangUp, packets...), given)
	}
	expect(t, try(false), "connect.timeout.ms", passing)
	expect(t, try(true), passing)
	expect(t, try(true, packet(0, greeting)), passing)
	expect(t, try(true, packet(0, "\xff\x10\x04Too many connections")), "Too many connections (error 1040)", passing)
	expect(t, try(true, []byte("HTTP/1.1 400 Bad Request\r\n")), "database.port", lasting)
	expect(t, try(true, packet(0, greeting), packet(2, "\xfemysql_clear_password\x00")), "in the clear", lasting)
	for size := range len(greeting) {
		if got := try(true, packet(0, greeting[:size])); !strings.Contains(got, "may pass") {
			t.Errorf("a greeting of %d bytes gives %s", size, got)
		}
	}
}
