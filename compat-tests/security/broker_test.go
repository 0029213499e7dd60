package security

import (
	"fmt"
	"maps"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

type props = map[string]string

const (
	plainModule = "org.apache.kafka.common.security.plain.PlainLoginModule"
	scramModule = "org.apache.kafka.common.security.scram.ScramLoginModule"
	oauthModule = "org.apache.kafka.common.security.oauthbearer.OAuthBearerLoginModule"
	// plainPassword is that of every user under PLAIN.
	plainPassword = "plain-s3cret"
)

// A broker has ACLs, which do not bind the user root, nor the test's own plaintext clients.
type broker struct {
	*testbed.Kafka
	authority *testbed.Authority
	// The addresses of its listeners. ssl wants a client certificate, and saslSSL
	// a new login every two seconds.
	ssl, saslSSL, saslPlaintext string
}

func startBroker(t *testing.T, more props, jvm testbed.JVM) *broker {
	b := &broker{authority: testbed.NewAuthority(t)}
	cert, key := b.authority.Issue(t, "127.0.0.1")
	users := plainModule + " required"
	for _, user := range []string{"root", "worker", "task", "oldworker", "oldtask", "nobody"} {
		users += fmt.Sprintf(" user_%s=%q", user, plainPassword)
	}
	settings := merge(props{
		"listener.security.protocol.map": "PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT,DETOUR0:SSL,DETOUR1:SASL_SSL,DETOUR2:SASL_PLAINTEXT",
		"authorizer.class.name":          "org.apache.kafka.metadata.authorizer.StandardAuthorizer",
		"super.users":                    "User:ANONYMOUS;User:root;User:CN=root",
		"ssl.keystore.type":              "PEM",
		"ssl.keystore.location":          write(t, read(t, key)+read(t, cert)),
		"ssl.truststore.type":            "PEM",
		"ssl.truststore.location":        b.authority.CertFile,
		"sasl.enabled.mechanisms":        "PLAIN",

		"listener.name.detour0.ssl.client.auth":                "required",
		"listener.name.detour1.sasl.enabled.mechanisms":        "PLAIN,SCRAM-SHA-256,SCRAM-SHA-512,OAUTHBEARER",
		"listener.name.detour1.plain.sasl.jaas.config":         users + ";",
		"listener.name.detour1.scram-sha-256.sasl.jaas.config": scramModule + " required;",
		"listener.name.detour1.scram-sha-512.sasl.jaas.config": scramModule + " required;",
		"listener.name.detour1.oauthbearer.sasl.jaas.config":   oauthModule + ` required unsecuredLoginStringClaim_sub="broker";`,
		"listener.name.detour2.plain.sasl.jaas.config":         users + ";",

		"listener.name.detour1.scram-sha-512.connections.max.reauth.ms": "2000",
	}, more)
	var listeners []testbed.Detour
	for _, address := range []*string{&b.ssl, &b.saslSSL, &b.saslPlaintext} {
		listeners = append(listeners, func(port int) int {
			*address = fmt.Sprint("127.0.0.1:", port)
			return port
		})
	}
	b.Kafka = testbed.StartKafka(t, testbed.KafkaOptions{Settings: settings, Detours: listeners, JVM: jvm})
	return b
}

func (b *broker) setPassword(t *testing.T, user, password string, mechanism kadm.ScramMechanism) {
	t.Helper()
	altered, err := b.Admin(t).AlterUserSCRAMs(t.Context(), nil, []kadm.UpsertSCRAM{{User: user, Mechanism: mechanism, Iterations: 4096, Password: password}})
	testbed.Must(t, err)
	testbed.Must(t, altered.Error())
}

// login gives the properties of a client of the listener saslSSL.
func (b *broker) login(mechanism, jaas string) props {
	return props{
		"bootstrap.servers": b.saslSSL, "security.protocol": "SASL_SSL", "ssl.truststore.location": b.authority.CertFile,
		"sasl.mechanism": mechanism, "sasl.jaas.config": jaas,
	}
}

func withPassword(module, user, password string) string {
	return fmt.Sprintf(`%s required username="%s" password="%s";`, module, user, password)
}

func (b *broker) plain(user string) props {
	return b.login("PLAIN", withPassword(plainModule, user, plainPassword))
}

func merge(all ...props) props {
	merged := props{}
	for _, p := range all {
		maps.Copy(merged, p)
	}
	return merged
}

func under(prefix string, p props) props {
	prefixed := props{}
	for key, value := range p {
		prefixed[prefix+key] = value
	}
	return prefixed
}

func read(t *testing.T, file string) string {
	t.Helper()
	data, err := os.ReadFile(file)
	testbed.Must(t, err)
	return string(data)
}

func write(t *testing.T, text string) (file string) {
	t.Helper()
	file = filepath.Join(t.TempDir(), "file")
	testbed.Must(t, os.WriteFile(file, []byte(text), 0o600))
	return file
}

// awaitTrace waits until the connector's task is in a state, with all parts in its trace.
func awaitTrace(t *testing.T, w *testbed.Worker, name, state string, parts ...string) (trace string) {
	t.Helper()
	testbed.Eventually(t, func() error {
		status := w.Status(t, name)
		if failure, failed := status.Failure(); failed && state != "FAILED" {
			t.Fatal(failure)
		}
		if len(status.Tasks) != 1 || status.Tasks[0].State != state {
			return fmt.Errorf("its task is not %s: %+v", state, status)
		}
		trace = status.Tasks[0].Trace
		for _, part := range parts {
			if !strings.Contains(trace, part) {
				return fmt.Errorf("the trace lacks %q: %s", part, trace)
			}
		}
		if len(parts) == 0 && trace != "" {
			return fmt.Errorf("it still has the trace %s", trace)
		}
		return nil
	})
	return trace
}

// awaitRows waits for n records, unless the connector shop fails first.
func (b *broker) awaitRows(t *testing.T, w *testbed.Worker, topic string, n int) {
	t.Helper()
	testbed.Eventually(t, func() error {
		status := w.Status(t, "shop")
		if failure, failed := status.Failure(); failed {
			t.Fatal(failure)
		}
		if got := len(b.Read(t, topic)); got < n {
			return fmt.Errorf("%s has %d records, want %d: %+v", topic, got, n, status)
		}
		return nil
	})
}

func get(t *testing.T, w *testbed.Worker, path string) string {
	t.Helper()
	return string(w.Do(t, http.MethodGet, path, nil).Body)
}
