package restapi

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/base64"
	"fmt"
	"io"
	"log/slog"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/connect/converters"
	"github.com/spoorcdc/spoor/connect/worker"
	"github.com/spoorcdc/spoor/connectors/localserver"
)

const (
	basicAuth  = "org.apache.kafka.connect.rest.basic.auth.extension.BasicAuthSecurityRestExtension"
	fileModule = "org.apache.kafka.connect.rest.basic.auth.extension.PropertyFileLoginModule"
)

func saved(t *testing.T, text string) string {
	file := filepath.Join(t.TempDir(), "file")
	must(t, os.WriteFile(file, []byte(text), 0o600))
	return file
}

func loginFile(t *testing.T, entry, module, users string) string {
	return "-Djava.security.auth.login.config=" + saved(t, fmt.Sprintf("%s {\r\n %s required\r\n file=%q;\r\n};", entry, module, saved(t, users)))
}

func TestHTTPSWithCertificatesAndPasswords(t *testing.T) {
	t.Setenv("KAFKA_OPTS", loginFile(t, "KafkaConnect", fileModule, "\uFEFFann: pass:wörd\r\n"))
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1))
	must(t, err)
	t.Cleanup(cluster.Close)
	authority, err := localserver.NewAuthority()
	must(t, err)
	stranger, err := localserver.NewAuthority()
	must(t, err)
	cert, key, err := authority.Issue("127.0.0.1")
	must(t, err)
	store := saved(t, string(cert)+string(key))
	props := map[string]string{
		"listeners": "http://127.0.0.1:0,HTTPS://127.0.0.1:0", "rest.advertised.listener": "HTTPS", "admin.listeners": "https://127.0.0.1:0",
		"rest.extension.classes": basicAuth, "access.control.allow.origin": "https://ui.example",
		// The admin listener takes the plain key, and so asks for no certificate.
		"ssl.keystore.location": store, "listeners.https.ssl.keystore.location": store,
		"listeners.https.ssl.truststore.location": saved(t, string(authority.PEM)), "listeners.https.ssl.client.auth": "required",
	}
	leader := startServer(t, cluster.ListenAddrs()[0], props)
	follower := startServer(t, cluster.ListenAddrs()[0], props)

	call := func(issuer *localserver.Authority, login, method, url, body string) string {
		config := &tls.Config{RootCAs: x509.NewCertPool()}
		config.RootCAs.AppendCertsFromPEM(authority.PEM)
		if issuer != nil {
			cert, key, err := issuer.Issue("ann")
			must(t, err)
			pair, err := tls.X509KeyPair(cert, key)
			must(t, err)
			config.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &pair, nil }
		}
		req, err := http.NewRequestWithContext(t.Context(), method, url, strings.NewReader(body))
		must(t, err)
		if login != "" {
			req.Header.Set("Authorization", "basic "+base64.StdEncoding.EncodeToString([]byte(login)))
		}
		resp, err := (&http.Client{Transport: &http.Transport{TLSClientConfig: config, DisableKeepAlives: true}}).Do(req)
		if err != nil {
			return "no reply: " + err.Error()
		}
		defer resp.Body.Close()
		text, _ := io.ReadAll(resp.Body)
		return fmt.Sprint(resp.StatusCode, " ", resp.Header.Get("Location"), string(text))
	}
	const ann, denied, idleConfig = "ann:pass:wörd", "401 User cannot access the resource.", `{"connector.class":"Idle"}`
	url, admin := follower.URL(), follower.admin[0].url
	if got := call(authority, ann, "GET", url+"/overview", ""); strings.Count(got, `"leader"`) != 2 || strings.Contains(got, `"error"`) {
		t.Errorf("the overview lacks the other worker: %s", got)
	}
	for _, c := range []struct {
		issuer                         *localserver.Authority
		login, method, url, body, want string
	}{
		{authority, ann, "PUT", url + "/connectors/a/config", idleConfig, "201 " + url + "/connectors/a"},
		{authority, ann, "PUT", leader.URL() + "/connectors/b/config", idleConfig, "201 " + leader.URL() + "/connectors/b"},
		{nil, ann, "GET", url + "/", "", "no reply"},
		{stranger, ann, "GET", url + "/", "", "no reply"},
		{authority, "", "GET", url + "/health", "", denied},
		{authority, "", "GET", url + "/metrics", "", denied},
		{authority, "", "GET", url + "/ui/", "", denied},
		{authority, "", "GET", url + "/ui/index.html", "", denied},
		{authority, "", "GET", url + "/overview/progress", "", denied},
		{authority, "", "GET", url + "/connectors/a/tasks", "", denied},
		{authority, "ann:pass", "DELETE", url + "/connectors/a", "", denied},
		{authority, "bob:", "GET", url + "/connectors", "", denied},
		{authority, "", "POST", url + "/connectors/a/tasks", "[]", "400 "},
		{authority, "", "PUT", url + "/connectors/a/fence", "", "400 "},
		{authority, "", "PUT", url + applyRoute, `{"name":"c","config":` + idleConfig + "}", "400 "},
		{nil, "", "GET", follower.main[1].url + "/connectors", "", denied},
		{nil, "", "GET", admin + "/admin/loggers", "", denied},
		{nil, ann, "GET", admin + "/admin/loggers", "", "200 "},
	} {
		if got := call(c.issuer, c.login, c.method, c.url, c.body); !strings.HasPrefix(got, c.want) {
			t.Errorf("%s %s as %q: got %s, want %s", c.method, c.url, c.login, got, c.want)
		}
	}
	if !strings.HasPrefix(url, "https://") {
		t.Errorf("the advertised listener is %s", url)
	}
	// A signed call to the leader, which has no password.
	must(t, follower.Apply(t.Context(), Connector{Name: "c", Config: map[string]string{"connector.class": "Idle"}}))

	preflight := expect(t, follower.main[1].Addr().String(), "OPTIONS /connectors", http.StatusOK, "", "Origin", "https://ui.example", "Access-Control-Request-Method", "POST")
	if allowed := preflight.Get("Access-Control-Allow-Headers"); !strings.Contains(allowed, "Authorization") {
		t.Errorf("a browser may send only %s", allowed)
	}
}

func TestNoStartIfAuthCannotBeHonoured(t *testing.T) {
	authority, err := localserver.NewAuthority()
	must(t, err)
	cert, key, err := authority.Issue("127.0.0.1")
	must(t, err)
	store, auth := saved(t, string(cert)+string(key)), map[string]string{"rest.extension.classes": basicAuth}
	for _, c := range []struct {
		flags string
		props map[string]string
		want  string
	}{
		{"", auth, "KAFKA_OPTS has no -Djava.security.auth.login.config"},
		{"-Djava.security.auth.login.config=" + store + ".missing", auth, "no such file"},
		{loginFile(t, "KafkaClient", fileModule, "a=b"), auth, "needs an entry KafkaConnect"},
		{loginFile(t, "KafkaConnect", "com.example.LdapLoginModule", "a=b"), auth, "any other login module"},
		{loginFile(t, "KafkaConnect", fileModule, "# nobody"), auth, "has no user"},
		{loginFile(t, "KafkaConnect", fileModule, "a=b"), map[string]string{"rest.extension.classes": basicAuth + ",com.example.Roles"}, "com.example.Roles"},
		{"", map[string]string{"listeners.https.ssl.client.auth": "required"}, "no listener is HTTPS"},
		{"", map[string]string{"listeners": "https://:0", "ssl.keystore.location": store, "ssl.client.auth": "required"}, "ssl.truststore.location"},
		{"", map[string]string{"listeners": "https://:0", "ssl.keystore.location": store, "listeners.https.ssl.protocol": "TLS"}, "no key to serve with"},
		{"", map[string]string{"listeners": "https://:0", "listeners.https.ssl.keystore.location": store, "listeners.https.ssl.clientauth": "required"}, "ssl.clientauth"},
		{"", map[string]string{"listeners": "https://:0", "listeners.https.ssl.keystore.location": store, "ssl.client.auth": "required"}, "listeners.https.ssl.client.auth"},
	} {
		t.Setenv("KAFKA_OPTS", c.flags)
		props := map[string]string{
			"bootstrap.servers": "127.0.0.1:9", "group.id": "g", "key.converter": "JsonConverter", "value.converter": "JsonConverter",
			"config.storage.topic": "c", "offset.storage.topic": "o", "status.storage.topic": "s",
		}
		maps.Copy(props, c.props)
		if _, err := worker.New(worker.Options{Properties: props, Plugins: converters.All(), Log: slog.DiscardHandler}); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("got %v, want %s", err, c.want)
		}
	}
}

func TestLimitsOfARequest(t *testing.T) {
	host := startServer(t, startBroker(t), nil).Addr().String()
	nested := func(n int) string { return `{"offsets":` + strings.Repeat("[", n-1) + strings.Repeat("]", n-1) + "}" }
	expect(t, host, "PATCH /connectors/a/offsets "+nested(maxDepth), http.StatusBadRequest, "cannot be a JSON array")
	expect(t, host, "PATCH /connectors/a/offsets "+nested(maxDepth+1), http.StatusBadRequest, "more than 32 levels")
	expect(t, host, `PUT /connectors/a/config {"connector.class":"Idle","note":"`+strings.Repeat("[", 99)+`"}`, http.StatusCreated, "[[[")
	expect(t, host, "GET /", http.StatusRequestHeaderFieldsTooLarge, "", "Cookie", strings.Repeat("x", 80<<10))
}

func TestMasksAreShownAndNeverStored(t *testing.T) {
	broker := startBroker(t)
	plain := startServer(t, broker, nil).Addr().String()
	masking := startServer(t, broker, map[string]string{
		"rest.mask.passwords": "true", "config.providers": "env", "config.providers.env.class": "org.apache.kafka.common.config.provider.EnvVarConfigProvider",
	}).Addr().String()
	config := func(password, note string) string {
		return fmt.Sprintf(`{"connector.class":"Idle","database.password":%q,"driver.clientSecret":"${env:HOME}","name":"a","note":%q}`, password, note)
	}
	expect(t, masking, "PUT /connectors/a/config "+config(worker.PasswordMask, "0"), http.StatusBadRequest, "no stored value")
	expect(t, plain, "PUT /connectors/a/config "+config("s3cret", "1"), http.StatusCreated, "s3cret")
	for _, path := range []string{"/connectors/a", "/connectors/a/config", "/connectors?expand=info"} {
		expect(t, masking, "GET "+path, http.StatusOK, config(worker.PasswordMask, "1"))
	}
	expect(t, masking, "PUT /connector-plugins/Idle/config/validate "+config(worker.PasswordMask, "2"), http.StatusOK, `"error_count":0`)
	expect(t, masking, "PUT /connectors/a/config "+config(worker.PasswordMask, "2"), http.StatusOK, "")
	expect(t, masking, "PATCH /connectors/a/config "+config(worker.PasswordMask, "the-end"), http.StatusOK, "")
	expect(t, plain, "GET /connectors/a/config", http.StatusOK, config("s3cret", "the-end"))

	client, err := kgo.NewClient(kgo.SeedBrokers(broker), kgo.ConsumeTopics("config"))
	must(t, err)
	defer client.Close()
	for stored := ""; !strings.Contains(stored, `"tasks":1`) || !strings.Contains(stored, "the-end"); {
		for r := range client.PollFetches(t.Context()).RecordsAll() {
			if stored += string(r.Value); strings.Contains(stored, worker.PasswordMask) {
				t.Fatalf("the config topic has %s", r.Value)
			}
		}
	}
	for key, secret := range map[string]string{
		"x.request.header.Authorization": "Bearer s3cret", "x.url": "https://me:s3cret@registry", "notification.http.url": "https://hooks/s3cret",
	} {
		expect(t, masking, fmt.Sprintf(`PATCH /connectors/a/config {%q:%q}`, key, secret), http.StatusOK, "")
		expect(t, masking, "GET /connectors/a/config", http.StatusOK, fmt.Sprintf("%q:%q", key, worker.PasswordMask))
		expect(t, masking, fmt.Sprintf(`PATCH /connectors/a/config {%q:%q}`, key, worker.PasswordMask), http.StatusOK, "")
		expect(t, plain, "GET /connectors/a/config", http.StatusOK, secret)
	}
	expect(t, masking, "GET /connectors/a/tasks", http.StatusOK, `"database.password":"`+worker.PasswordMask)
}
