package worker

import (
	"log/slog"
	"os"
	"strings"
	"testing"
)

func newIdle(more config) (*Worker, *lockedBuffer, error) {
	log := new(lockedBuffer)
	w, err := New(Options{Properties: workerProperties("127.0.0.1:1", more), Plugins: testPlugins(new(counter)), Log: slog.NewTextHandler(log, nil)})
	return w, log, err
}

// The file lists the keys of DistributedConfig in Kafka 4.4.0.
func TestEverySettingOfConnectIsDeclared(t *testing.T) {
	keys, err := os.ReadFile("testdata/connect-worker-keys.txt")
	if err != nil {
		t.Fatal(err)
	}
	for key := range strings.FieldsSeq(string(keys)) {
		if !Settings().Declares(key) {
			t.Errorf("%s is not declared", key)
		}
	}
}

func TestBadPropertiesAreRefusedByName(t *testing.T) {
	for _, c := range [][3]string{
		{"exactly.once.source.support", "true", "disabled, preparing, enabled"},
		{"listeners", "https://:8443", "ssl.keystore.location"},
		{"listeners", "localhost:8083", "such as http://"},
		{"listeners", "", "needs a listener"},
		{"rest.extension.classes", "org.example.Auth", "unprotected"},
		{"offset.storage.file.filename", "offsets.dat", "distributed worker"},
		{"bootstrap.servers", "", "Missing required"},
		{"group.id", " ", "Missing required"},
		{"status.storage.topic", "config", "a topic of its own"},
		{"offset.storage.topic", "my offsets", "letters, digits"},
		{"offset.storage.partitions", "0", "must be positive"},
		{"heartbeat.interval.ms", "10000", "lower than session.timeout.ms"},
		{"value.converter", "io.confluent.connect.protobuf.ProtobufConverter", "could not be found"},
		{"value.converter.schemas.enable", "maybe", "true or false"},
		{"producer.compression.type", "brotli", "one of"},
		{"connector.client.config.override.policy", "org.example.Policy", "All, None"},
		{"response.http.headers.config", "setDate Expires: 1", "not a rule"},
	} {
		_, _, err := newIdle(config{c[0]: c[1]})
		expectError(t, err, nil, c[0])
		expectError(t, err, nil, c[2])
	}
}

func TestUnknownPropertiesAreWarnedOf(t *testing.T) {
	_, log, err := newIdle(config{
		"offset.flush.intervall.ms": "1", "producer.lingr.ms": "1",
		"plugin.path": "/usr/share/java", "consumer.interceptor.classes": "org.example.ForSinks", "topic.tracking.enable": "TRUE ",
		"admin.listeners": "http://127.0.0.1:1",
	})
	if got := log.String(); err != nil || strings.Count(got, "level=WARN") != 2 ||
		!strings.Contains(got, "offset.flush.interval.ms") || !strings.Contains(got, "linger.ms") {
		t.Errorf("got %v and the log\n%s", err, got)
	}
}

func TestValidationFindsEachFaultAtItsKey(t *testing.T) {
	w, _, err := newIdle(config{"connector.client.config.override.policy": "Allowlist", "connector.client.config.override.allowlist": "linger.ms"})
	if err != nil {
		t.Fatal(err)
	}
	router := []string{"transforms", "r", "transforms.r.type", "RegexRouter", "transforms.r.regex", ".*", "transforms.r.replacement", "x"}
	for _, c := range []struct {
		key, message string
		pairs        []string
	}{
		{"count", "no more than 1000", []string{"count", "1001"}},
		{"name", "control sequences", []string{"name", "a\nb"}},
		{"exactly.once.support", "does not have exactly-once source support enabled", []string{"exactly.once.support", "REQUIRED"}},
		{"offsets.storage.topic", "it is the worker's status.storage.topic", []string{"offsets.storage.topic", workerProperties("", nil)["status.storage.topic"]}},
		{"transforms", "Duplicate alias", []string{"transforms", "a,a"}},
		{"transforms.r.type", "org.example.Missing could not be found", []string{"transforms", "r", "transforms.r.type", "org.example.Missing"}},
		{"transforms.r.regex", "configuration transforms.r.regex", append(router, "transforms.r.regex", "(")},
		{"transforms.r.predicate", "add that alias", append(router, "transforms.r.predicate", "p")},
		{"transforms.r.negate", "nothing to negate", append(router, "transforms.r.negate", "true")},
		{"predicates.p.pattern", `"predicates.p.pattern"`, []string{"predicates", "p", "predicates.p.type", "TopicNameMatches"}},
		{"key.converter", "could not be found", []string{"key.converter", "SimpleHeaderConverter"}},
		{"key.converter.schemas.enable", "true or false", []string{"key.converter", "Json", "key.converter.schemas.enable", "no"}},
		{"producer.override.linger.ms", "Not a number", []string{"producer.override.linger.ms", "soon"}},
		{"producer.override.acks", "The 'Allowlist' policy does not allow 'acks'", []string{"producer.override.acks", "1"}},
	} {
		v, err := w.Validate(t.Context(), "CounterConnector", counting(append([]string{"name", "c"}, c.pairs...)...))
		var found []string
		for _, s := range v.Configs {
			if s.Definition.Name == c.key {
				found = append(found, s.Value.Errors...)
			}
		}
		if err != nil || v.ErrorCount != 1 || len(found) != 1 || !strings.Contains(found[0], c.message) {
			t.Errorf("%s: got %d errors, %q, %v; want %q", c.key, v.ErrorCount, found, err, c.message)
		}
	}
}
