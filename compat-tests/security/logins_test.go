//go:build large

package security

import (
	"context"
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

func token(subject string, life time.Duration) string {
	encode := func(text string) string { return base64.RawURLEncoding.EncodeToString([]byte(text)) }
	return encode(`{"alg":"none"}`) + "." + encode(fmt.Sprintf(`{"sub":%q,"exp":%d}`, subject, time.Now().Add(life).Unix())) + "."
}

// startIssuer stands in for an identity provider. The broker takes its unsigned tokens.
func startIssuer(t *testing.T) (url, certFile string) {
	issuer := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if id, secret, _ := r.BasicAuth(); id != "root" || secret != "s3cret" || r.PostFormValue("grant_type") != "client_credentials" || r.PostFormValue("scope") != "kafka" {
			http.Error(w, `{"error":"invalid_client"}`, http.StatusUnauthorized)
			return
		}
		fmt.Fprintf(w, `{"access_token":%q,"expires_in":3600}`, token("root", time.Hour))
	}))
	t.Cleanup(issuer.Close)
	return issuer.URL, write(t, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: issuer.Certificate().Raw})))
}

// stores are made by the programs that people make them with.
func (b *broker) stores(t *testing.T) (cert, key, dir string) {
	cert, key = b.authority.Issue(t, "root")
	dir = t.TempDir()
	for _, line := range []string{
		"openssl pkcs8 -topk8 -v2 aes256 -in " + key + " -passout pass:keypass -out encrypted.pem",
		"openssl pkcs12 -export -name root -in " + cert + " -inkey " + key + " -passout pass:storepass -out key.p12",
		"keytool -importkeystore -srckeystore key.p12 -srcstorepass storepass -srcalias root -destkeystore key.jks -deststoretype JKS -deststorepass storepass -destkeypass keypass",
		"keytool -importcert -noprompt -alias ca -file " + b.authority.CertFile + " -keystore key.p12 -storepass storepass",
		"keytool -importcert -noprompt -file " + b.authority.CertFile + " -keystore trust.p12 -storepass trustpass",
		"keytool -importcert -noprompt -file " + b.authority.CertFile + " -keystore trust.jks -storetype JKS -storepass trustpass",
	} {
		words := strings.Fields(line)
		cmd := exec.Command(words[0], words[1:]...)
		cmd.Dir = dir
		output(t, cmd)
	}
	return cert, key, dir + "/"
}

// testLogins reads the trail that an earlier test has left, with spoor tail.
func (b *broker) testLogins(t *testing.T, db *testbed.Database, realm *kdc) {
	const kafkaHandler = "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginCallbackHandler"
	b.setPassword(t, "root", `a "b" \c=`, kadm.ScramSha256)
	b.setPassword(t, "root", "five-twelve", kadm.ScramSha512)
	cert, key, dir := b.stores(t)
	issuer, issuerCert := startIssuer(t)
	oldKeytab, keytab, cache := realm.keytab(t, "root"), realm.keytab(t, "root"), filepath.Join(t.TempDir(), "cache")
	output(t, realm.command("bin/kinit", "-k", "-t", keytab, "-c", cache, "root"))
	tokenFile := "file://" + write(t, token("root", time.Hour)+"\r\n")
	expiredFile := "file://" + write(t, token("root", -time.Hour))
	jaasFile := write(t, "\uFEFF// ours\r\nKafkaClient {\r\n  "+withPassword(plainModule, "root", plainPassword)+"\r\n};\r\n")
	flags := fmt.Sprintf("KAFKA_OPTS=-Xmx1g -Djava.security.krb5.conf=%s -Djava.security.auth.login.config=%s -Dorg.apache.kafka.sasl.oauthbearer.allowed.urls=%s,%s,%s",
		realm.conf, jaasFile, issuer, tokenFile, expiredFile)

	ssl := func(p props) props {
		return merge(props{"bootstrap.servers": b.ssl, "security.protocol": "ssl", "ssl.truststore.location": b.authority.CertFile}, p)
	}
	oneLine := func(file string) string { return strings.ReplaceAll(read(t, file), "\n", " ") }
	pemFile := props{"ssl.keystore.type": "PEM", "ssl.keystore.location": write(t, read(t, key)+read(t, cert))}
	jks := props{"ssl.keystore.location": dir + "key.jks", "ssl.keystore.password": "storepass", "ssl.key.password": "keypass", "ssl.truststore.location": dir + "trust.jks"}
	byName := merge(b.plain("root"), props{"bootstrap.servers": strings.Replace(b.saslSSL, "127.0.0.1", "localhost", 1)})
	oauth := func(handler, url, options string) props {
		return merge(b.login("OAUTHBEARER", oauthModule+" required "+options+";"), props{"sasl.login.callback.handler.class": handler, "sasl.oauthbearer.token.endpoint.url": url})
	}
	credentials := fmt.Sprintf(`clientId=root scope=kafka ssl.truststore.location=%q extension_logicalCluster="lkc-1" clientSecret=`, issuerCert)
	kerberos := func(jaas string) props {
		return props{"bootstrap.servers": b.saslPlaintext, "security.protocol": "SASL_PLAINTEXT", "sasl.kerberos.service.name": "kafka", "sasl.jaas.config": jaas}
	}

	for _, c := range []struct {
		name    string
		props   props
		failure string
	}{
		{"PEM file", ssl(pemFile), ""},
		{"TLS 1.2", ssl(merge(pemFile, props{"ssl.protocol": "TLSv1.2", "ssl.cipher.suites": "TLS_ECDHE_ECDSA_WITH_AES_256_GCM_SHA384"})), ""},
		{"PEM inline", ssl(props{
			"ssl.truststore.location": "", "ssl.truststore.certificates": oneLine(b.authority.CertFile),
			"ssl.keystore.key": oneLine(dir + "encrypted.pem"), "ssl.key.password": "keypass", "ssl.keystore.certificate.chain": oneLine(cert),
		}), ""},
		{"PKCS12", ssl(props{"ssl.keystore.location": dir + "key.p12", "ssl.keystore.password": "storepass", "ssl.truststore.location": dir + "trust.p12", "ssl.truststore.password": "trustpass"}), ""},
		{"JKS", ssl(jks), ""},
		{"JKS with a wrong password", ssl(merge(jks, props{"ssl.key.password": "mistaken"})), "ssl.key.password"},
		{"no client certificate", ssl(nil), "client certificate"},
		{"an untrusted broker", ssl(props{"ssl.truststore.location": issuerCert}), "certificate is not trusted"},
		{"another name", byName, "ssl.endpoint.identification.algorithm"},
		{"any name", merge(byName, props{"ssl.endpoint.identification.algorithm": ""}), ""},
		{"PLAIN", b.plain("root"), ""},
		{"PLAIN from a file", props{"bootstrap.servers": b.saslPlaintext, "security.protocol": "SASL_PLAINTEXT", "sasl.mechanism": "PLAIN"}, ""},
		{"PLAIN with a wrong password", b.login("PLAIN", withPassword(plainModule, "root", "mistaken")), "Invalid username or password"},
		{"no ACL", b.plain("nobody"), "TOPIC_AUTHORIZATION_FAILED"},
		{"SCRAM-SHA-256", b.login("SCRAM-SHA-256", scramModule+` required username='root' password="a \"b\" \\c=";`), ""},
		{"SCRAM-SHA-512", b.login("SCRAM-SHA-512", withPassword(scramModule, "root", "five-twelve")), ""},
		{"SCRAM with a wrong password", b.login("SCRAM-SHA-512", withPassword(scramModule, "root", "mistaken")), "invalid credentials"},
		{"OAuth", oauth(kafkaHandler, issuer, credentials+"s3cret"), ""},
		{"OAuth with a wrong secret", oauth(kafkaHandler, issuer, credentials+"mistaken"), "invalid_client"},
		{"OAuth from a file", oauth(kafkaHandler, tokenFile, ""), ""},
		{"OAuth from a file that is not allowed", oauth(kafkaHandler, "file://"+key, ""), "allowed.urls"},
		{"OAuth with an expired token", oauth(kafkaHandler, expiredFile, ""), "invalid_token"},
		{"OAuth unsigned", oauth("", "", `unsecuredLoginStringClaim_sub="root"`), ""},
		{"OAuth as in Strimzi", oauth("io.strimzi.kafka.oauth.client.JaasClientOauthLoginCallbackHandler", "", fmt.Sprintf(
			`oauth.client.id="root" oauth.client.secret="s3cret" oauth.scope="kafka" oauth.token.endpoint.uri=%q oauth.ssl.truststore.location=%q`, issuer, issuerCert)), ""},
		{"Kerberos", kerberos(withKeytab("root", keytab)), ""},
		{"Kerberos from a ticket cache", kerberos(fmt.Sprintf("com.sun.security.auth.module.Krb5LoginModule required useTicketCache=true ticketCache=%q;", cache)), ""},
		{"Kerberos with an old keytab", kerberos(withKeytab("root", oldKeytab)), "get a Kerberos ticket"},
	} {
		t.Run(c.name, func(t *testing.T) {
			var file strings.Builder
			for key, value := range c.props {
				fmt.Fprintf(&file, "%s=%s\n", key, strings.ReplaceAll(value, `\`, `\\`))
			}
			ctx, cancel := context.WithTimeout(t.Context(), testbed.Patience)
			defer cancel()
			tail := exec.CommandContext(ctx, testbed.SpoorBinary(t), "tail", db.Name, "--from-beginning", "--to-end", "--command-config", write(t, file.String()))
			tail.Env = append(os.Environ(), flags)
			out, err := tail.CombinedOutput()
			want := c.failure
			if want == "" {
				want = "public.item"
			}
			if (err == nil) != (c.failure == "") || !strings.Contains(string(out), want) || strings.Contains(string(out), "mistaken") {
				t.Errorf("want %q, got %v:\n%s", want, err, out)
			}
		})
	}

	t.Run("a worker under Kerberos, and its tasks under OAuth", func(t *testing.T) {
		db := testbed.SharedPostgres(t).NewDatabase(t)
		db.Exec(t, "CREATE TABLE item (id int PRIMARY KEY); INSERT INTO item VALUES (1)")
		w := testbed.StartWorker(t, testbed.WorkerOptions{Env: []string{flags}, Properties: merge(b.WorkerProperties(),
			kerberos(withKeytab("root", keytab)), under("producer.", oauth(kafkaHandler, issuer, credentials+"s3cret")), under("consumer.", ssl(jks)))})
		w.Create(t, "shop", merge(db.ConnectorConfig(), props{"offsets.storage.topic": db.Name + "-offsets"}))
		b.AwaitRecords(t, db.Name+".public.item", 1)
		b.AwaitRecords(t, db.Name+"-offsets", 1)
	})
}
