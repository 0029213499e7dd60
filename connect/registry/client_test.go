package registry

import (
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"

	"github.com/spoorcdc/spoor/connect/internal/jaas"
)

func TestALoginIsInheritedFromJAAS(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		user, password, _ := req.BasicAuth()
		_, _ = w.Write([]byte(`["` + user + " " + password + `"]`))
	}))
	defer server.Close()
	login := func(module string) string {
		return seenBy(t, map[string]string{urls.Name(): server.URL, basicSource.Name(): "SASL_INHERIT", jaasConfig.Name(): module})
	}

	t.Setenv("KAFKA_OPTS", "")
	for module, want := range map[string]string{
		`PlainLoginModule required username="me" password="a:b";`: "me a:b",
		`PlainLoginModule required password="s3cret";`:            "with a username",
		`PlainLoginModule password="s3cret";`:                     "in line 1",
		"":                                                        "needs sasl.jaas.config",
	} {
		if got := login(module); !strings.Contains(got, want) || strings.Contains(got, "s3cret") {
			t.Errorf("%s gives %q, want %q", module, got, want)
		}
	}

	file := filepath.Join(t.TempDir(), "jaas.conf")
	if err := os.WriteFile(file, []byte("KafkaClient { ScramLoginModule required username=filed password=too; };"), 0o600); err != nil {
		t.Fatal(err)
	}
	t.Setenv("KAFKA_OPTS", "-D"+jaas.FileProperty+"="+file)
	if got := login(""); got != "filed too" {
		t.Errorf("the file gives %q", got)
	}
}

func TestOAuthIsInheritedFromJAAS(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if id, secret, _ := req.BasicAuth(); req.URL.Path == "/token" {
			fmt.Fprintf(w, `{"access_token":"%s:%s:%s"}`, id, secret, req.FormValue("scope"))
		} else {
			fmt.Fprintf(w, `["%s %s"]`, req.Header.Get("Authorization"), req.Header.Get("Confluent-Identity-Pool-Id"))
		}
	}))
	defer server.Close()
	t.Setenv("KAFKA_OPTS", "-Dorg.apache.kafka.sasl.oauthbearer.allowed.urls="+server.URL+"/token")
	for want, more := range map[string]map[string]string{
		"Bearer me:s:read pool":   nil,
		"Bearer you:s:read other": {clientID.Name(): "you", identityPool.Name(): "other"},
		"needs sasl.oauthbearer":  {kafkaTokenURL.Name(): ""},
		"is not allowed":          {tokenURL.Name(): server.URL + "/other"},
		"ssl.truststore.location": {jaasConfig.Name(): `M required clientId=me clientSecret=s ssl.truststore.location="` + t.TempDir() + `";`},
	} {
		raw := map[string]string{
			urls.Name(): server.URL, bearerSource.Name(): inheritOAuth, kafkaTokenURL.Name(): server.URL + "/token",
			jaasConfig.Name(): "OAuthBearerLoginModule required clientId=me clientSecret=s scope=read extension_identityPoolId=pool;",
		}
		maps.Copy(raw, more)
		if got := seenBy(t, raw); !strings.Contains(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

// seenBy returns the first subject that a server lists, or the error.
func seenBy(t *testing.T, raw map[string]string) string {
	cfg, _ := Settings.Parse(raw)
	var seen []string
	client, err := New(cfg)
	if err == nil {
		err = client.Ask(t.Context(), func(server *sr.Client) (err error) {
			seen, err = server.Subjects(t.Context())
			return err
		})
	}
	if err != nil {
		return err.Error()
	}
	return seen[0]
}

func TestAnAnswerIsBounded(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { _, _ = w.Write(make([]byte, largestAnswer+1)) }))
	defer server.Close()
	if got := seenBy(t, map[string]string{urls.Name(): server.URL}); !strings.Contains(got, "longer than 32 MB") {
		t.Errorf("got %.200q", got)
	}
}
