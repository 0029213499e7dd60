package registry

import (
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
		cfg, _ := Settings.Parse(map[string]string{urls.Name(): server.URL, basicSource.Name(): "SASL_INHERIT", jaasConfig.Name(): module})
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
