package restapi

import (
	"fmt"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"path"
	"strings"
	"testing"
	"time"

	"github.com/spoorcdc/spoor/connect/worker"
)

func TestEveryFileOfTheConsoleIsServed(t *testing.T) {
	host := startServer(t, startBroker(t), map[string]string{"response.http.headers.config": "set Content-Security-Policy: default-src *"}).Addr().String()
	types := map[string]string{".html": "text/html", ".js": "text/javascript", ".css": "text/css", ".svg": "image/svg+xml", ".png": "image/png"}
	must(t, fs.WalkDir(os.DirFS("console/assets"), ".", func(name string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := os.ReadFile("console/assets/" + name)
		h := expect(t, host, "GET /ui/"+name, http.StatusOK, string(content))
		policy := strings.Join(h.Values("Content-Security-Policy"), "|")
		if mediaType, _, _ := strings.Cut(h.Get("Content-Type"), ";"); mediaType != types[path.Ext(name)] || h.Get("X-Content-Type-Options") != "nosniff" ||
			!strings.HasPrefix(policy, "default-src 'none';") || !strings.Contains(policy, "frame-ancestors 'none'") || strings.Contains(policy, "unsafe") {
			t.Errorf("%s comes with %v", name, h)
		}
		expect(t, host, "GET /ui/"+name, http.StatusNotModified, "", "If-None-Match", h.Get("ETag"))
		return err
	}))
	expect(t, host, "GET /ui/?a=b", http.StatusOK, "<title>")
	for _, name := range []string{"missing.js", "js", "..%2Fconsole.go", "tsconfig.json"} {
		expect(t, host, "GET /ui/"+name, http.StatusNotFound, "error_code")
	}
	req, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://"+host+"/ui", nil)
	must(t, err)
	resp, err := http.DefaultTransport.RoundTrip(req)
	must(t, err)
	defer resp.Body.Close()
	if got := resp.Header.Get("Location"); got != "ui/" {
		t.Errorf("/ui leads to %q", got)
	}
}

func TestWhichPagesMayChangeAnything(t *testing.T) {
	const other, unknown = "another site", "does not know the address"
	plain := worker.HTTP{Names: []string{"spoor.example"}}
	listing := worker.HTTP{AllowOrigins: []string{"http://ui.example"}}
	all := worker.HTTP{AllowOrigins: []string{"*"}}
	withLogin := worker.HTTP{Admits: func(string, string) bool { return true }}
	for _, c := range []struct {
		name     string
		settings worker.HTTP
		// The method, and the headers Host, Origin, Sec-Fetch-Site and X-Forwarded-Host, or "-".
		request, want string
	}{
		{"curl, or another worker", plain, "POST any.example:8083 - - -", ""},
		{"reading", plain, "GET localhost:8083 https://other.example cross-site -", ""},
		{"the console", plain, "PUT localhost:8083 http://localhost:8083 same-origin -", ""},
		{"at an address", plain, "PUT 192.0.2.1:8083 http://192.0.2.1:8083 - -", ""},
		{"at an address of IPv6", plain, "PUT [::ffff:192.0.2.1]:8083 http://[::ffff:192.0.2.1]:8083 - -", ""},
		{"at a name with no dot", plain, "PUT connect:8083 http://connect:8083 - -", ""},
		{"at the worker's name", plain, "PUT spoor.example:8083 http://spoor.example:8083 - -", ""},
		{"behind a proxy that ends TLS", plain, "PUT 192.0.2.1:8083 https://cdc.example same-origin -", ""},
		{"behind a plain proxy", plain, "PUT 192.0.2.1:8083 http://proxy:8000 - proxy:8000", ""},
		{"a form elsewhere", plain, "POST localhost:8083 https://other.example cross-site -", other},
		{"another port", plain, "POST localhost:8083 http://localhost:3000 same-site -", other},
		{"a form elsewhere, over plain HTTP", plain, "POST 192.0.2.1:8083 http://other.example - -", other},
		{"the same through a proxy", plain, "POST 192.0.2.1:8083 http://other.example - proxy:8000", other},
		{"a sandboxed frame", plain, "POST 192.0.2.1:8083 null - -", other},
		{"a name that now points here", plain, "DELETE other.example:8083 http://other.example:8083 - -", unknown},
		{"the same, claiming a proxy", plain, "DELETE other.example:8083 http://other.example:8083 - localhost", unknown},
		{"any name, with a login", withLogin, "DELETE cdc.example http://cdc.example - -", ""},
		{"a form elsewhere, with a login", withLogin, "POST cdc.example http://other.example - -", other},
		{"a listed name", listing, "DELETE ui.example http://ui.example - -", ""},
		{"a listed origin", listing, "POST localhost:8083 http://ui.example cross-site -", ""},
		{"a method that is not listed", listing, "DELETE localhost:8083 http://ui.example cross-site -", other},
		{"an origin that is not listed", listing, "POST localhost:8083 http://other.example cross-site -", other},
		{"all origins", all, "POST localhost:8083 http://other.example cross-site -", ""},
		{"all origins, but not all methods", all, "DELETE other.example http://other.example - -", unknown},
	} {
		words := strings.Fields(c.request)
		r := httptest.NewRequestWithContext(t.Context(), words[0], "http://"+words[1]+"/connectors/a/restart", nil)
		for i, key := range []string{"Origin", "Sec-Fetch-Site", "X-Forwarded-Host"} {
			if words[2+i] != "-" {
				r.Header.Set(key, words[2+i])
			}
		}
		if got := objection(r, c.settings); !strings.Contains(got, c.want) || c.want == "" && got != "" {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestAnotherSiteChangesNothingAndTheConsoleIsForwarded(t *testing.T) {
	broker := startBroker(t)
	startServer(t, broker, nil)
	follower := startServer(t, broker, nil).Addr().String()
	expect(t, follower, `PUT /connectors/a/config {"connector.class":"Idle"}`, http.StatusCreated, "", "Origin", "http://"+follower)
	for _, call := range []string{"POST /connectors/a/restart", "DELETE /connectors/a", "PUT /connectors/a/stop", `PUT /admin/loggers/root {"level":"OFF"}`} {
		expect(t, follower, call, http.StatusForbidden, "access.control.allow.origin", "Origin", "http://other.example")
	}
	expect(t, follower, "GET /overview", http.StatusOK, `"name":"a","class":"org.example.Idle","target":"RUNNING"`)
}

func TestAMaskStandsForAPasswordOnlyAtItsServer(t *testing.T) {
	s := startServer(t, startBroker(t), nil)
	host := s.Addr().String()
	config := func(password, uri, more string) string {
		return fmt.Sprintf(`{"connector.class":"Idle","database.hostname":"db","database.password":%q,"name":"a","x.uri":%q%s}`, password, uri, more)
	}
	whole, masked := config("s3cret", "https://me:s3cret@x", ""), config(worker.PasswordMask, worker.PasswordMask, "")
	expect(t, host, "PUT /connectors/a/config?mask=true "+whole, http.StatusCreated, masked)
	for _, path := range []string{"/connectors/a?", "/connectors/a/config?", "/connectors?expand=info&"} {
		expect(t, host, "GET "+path+"mask=true", http.StatusOK, masked)
	}
	for tasks, err := s.worker.Tasks(t.Context(), "a"); len(tasks) == 0; tasks, err = s.worker.Tasks(t.Context(), "a") {
		must(t, err)
		time.Sleep(10 * time.Millisecond)
	}
	expect(t, host, "GET /connectors/a/tasks?mask=true", http.StatusOK, `"database.password":"`+worker.PasswordMask)
	for _, route := range []string{"/connectors/a/config", "/validation", "/validation/tables", "/connector-plugins/Idle/config/validate"} {
		for _, moved := range []string{
			strings.Replace(masked, `"db"`, `"elsewhere"`, 1),
			strings.Replace(masked, `"database.hostname":"db",`, "", 1),
			config(worker.PasswordMask, "", `,"database.port":"1"`),
			config(worker.PasswordMask, "", `,"driver.encrypt":"false"`),
		} {
			expect(t, host, "PUT "+route+" "+moved, http.StatusBadRequest, `another server; give the value itself","setting":"database.password"`)
		}
		expect(t, host, "PUT "+route+" "+masked, http.StatusOK, "")
	}
	expect(t, host, "GET /connectors/a/config", http.StatusOK, whole)
	expect(t, host, "PUT /connectors/a/config "+config(worker.PasswordMask, worker.PasswordMask, `,"y.url":"other"`), http.StatusOK, "me:s3cret@x")
	expect(t, host, `PATCH /connectors/a/config {"database.hostname":"moved"}`, http.StatusOK, `"moved","database.password":"s3cret"`)
}

func TestWhatIsMasked(t *testing.T) {
	host := startServer(t, startBroker(t), nil).Addr().String()
	for _, c := range []struct {
		key, value string
		masked     bool
	}{
		{"x.api.key", "y", true},
		{"x.passphrase", "y", true},
		{"x.address", "https://x/?user=x&password=y", true},
		{"x.address", "jdbc:sqlserver://x;Password=y", true},
		{"x.address", "https://x/?user=password", false},
		{"value.converter.apicurio.registry.tls.client-key", "-----BEGIN PRIVATE KEY-----", true},
		{"column.mask.hash.SHA-256.with.salt.secret", "public.u.email", false},
		{"rules.a.rename.column.password", "hash", false},
		{"rules.a.derive.avatar_url", worker.PasswordMask, false},
		{"snapshot.select.statement.overrides.public.token", "SELECT 1", false},
	} {
		config := func(value string) string { return fmt.Sprintf(`{"connector.class":"Idle",%q:%q}`, c.key, value) }
		shown := c.value
		if c.masked {
			shown = worker.PasswordMask
		}
		expect(t, host, "PUT /connectors/a/config?mask=true "+config(c.value), http.StatusCreated, fmt.Sprintf("%q:%q", c.key, shown))
		expect(t, host, "PUT /connectors/a/config "+config(shown), http.StatusOK, fmt.Sprintf("%q:%q", c.key, c.value))
		expect(t, host, "DELETE /connectors/a", http.StatusNoContent, "")
	}
}

func TestTheConnectionToKafkaIsShownWithoutSecrets(t *testing.T) {
	broker := startBroker(t)
	host := startServer(t, broker, map[string]string{
		"producer.security.protocol": "SASL_SSL", "producer.sasl.mechanism": "PLAIN",
		"producer.sasl.jaas.config": `org.apache.kafka.common.security.plain.PlainLoginModule required username="ann" password="s3cret";`,
	}).Addr().String()
	expect(t, host, "GET /kafka", http.StatusOK, fmt.Sprintf(`"clients":[`+
		`{"name":"worker","bootstrap_servers":%q,"security_protocol":"PLAINTEXT","tls":false,"client_certificate":false},`+
		`{"name":"producer","bootstrap_servers":%[1]q,"security_protocol":"SASL_SSL","tls":true,"client_certificate":false,"sasl_mechanism":"PLAIN","user":"ann"},`, broker))
	expect(t, host, "GET /connector-plugins/Idle/settings", http.StatusOK, `"default":"auto","choices":["auto","required","off"]`)
}
