package converters

import (
	"cmp"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/uuid"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"

	standin "github.com/spoorcdc/spoor/compat-tests/apicurio"
	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/internal/labels"
	"github.com/spoorcdc/spoor/connect/internal/readback"
	"github.com/spoorcdc/spoor/connect/registry"
	"github.com/spoorcdc/spoor/envelope"
)

var (
	row = envelope.Schema{Type: envelope.TypeStruct, Name: "shop.Row", Fields: []envelope.Field{
		{Name: "n", Schema: envelope.Schema{Type: envelope.TypeInt32, Optional: true, Doc: "a <count>"}.Intern()},
	}}.Intern()
	seven = envelope.List([]envelope.Value{envelope.Int(7)})
)

// A registryRig has both kinds of API over one store.
type registryRig struct {
	*testing.T
	*srfake.Registry
	url string
}

func newRegistryRig(t *testing.T) registryRig {
	routes := http.NewServeMux()
	server := httptest.NewServer(routes)
	t.Cleanup(server.Close)
	r := registryRig{t, srfake.NewRegistry(), server.URL}
	itself, err := sr.NewClient(sr.URLs(r.url))
	if err != nil {
		t.Fatal(err)
	}
	routes.Handle("/", r.Handler())
	routes.Handle("/apis/registry/", standin.Handler(itself))
	routes.HandleFunc("GET /subjects/t-value/metadata", func(w http.ResponseWriter, req *http.Request) {
		if query := req.URL.Query(); fmt.Sprint(query["key"], query["value"]) != "[major note] [1 it's a,b]" {
			w.WriteHeader(http.StatusNotFound)
		}
		first, _ := r.GetSchema("t-value", 1)
		_ = json.NewEncoder(w).Encode(first)
	})
	return r
}

// write gives a record's headers and payload as text, once every reader has read it back.
// Apicurio's converter is chosen by a version of its API, and its settings lack their prefix.
func (r registryRig) write(api string, role connect.Role, settings ...string) (string, error) {
	c, prefix, address := connect.Converter(avroConverter{}), "", r.url
	raw := map[string]string{"schema.registry.url": address}
	if api != "" {
		c, prefix, address = apicurioConverter{}, "apicurio.registry.", r.url+"/apis/registry/"+api
		raw = map[string]string{prefix + "url": address, prefix + "auto-register": "true"}
	}
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		raw[prefix+key] = value
	}
	cfg, problems := c.Info().Settings.Parse(raw)
	if err := connect.Failure(append(problems, connect.UnknownKeys(raw, "", c.Info().Settings)...)); err != nil {
		return "", err
	}
	plan, err := c.NewConverter(cfg, role)
	if err != nil {
		return "", err
	}
	var headers []kgo.RecordHeader
	encode, err := plan(labels.Into(r.Context(), &headers), "t", row)
	if err != nil {
		return "", err
	}
	data, err := encode([]byte{}, seven)
	raw["schema.registry.url"] = address
	format, formatErr := c.(readback.Converter).ReadBack(cfg, role)
	tail, tailErr := registry.NewDecoder(raw)
	if err := errors.Join(err, formatErr, tailErr); err != nil {
		return "", err
	}
	verified, err := format.Decode(r.Context(), data, headers, readback.Want{Schema: row}, new(envelope.Arena))
	shown, showErr := format.JSON(r.Context(), data, headers)
	tailed, tailErr := tail.JSON(r.Context(), role, data, headers)
	if err := errors.Join(err, showErr, tailErr); err != nil || !verified.Equal(seven) || !strings.HasPrefix(string(shown), `{"n":7`) || string(tailed) != string(shown) {
		r.Errorf("%s %q: %q is read as %v, %s and %s: %v", api, settings, data, verified, shown, tailed, err)
	}
	var text string
	for _, h := range headers {
		text += h.Key + "=" + string(h.Value) + " "
	}
	return text + string(data), nil
}

func (r registryRig) expect(want, api string, role connect.Role, settings ...string) {
	r.Helper()
	if got, err := r.write(api, role, settings...); got != want && (err == nil || !strings.Contains(err.Error(), want)) {
		r.Errorf("%s %q: got %q, %v; want %q", api, settings, got, err, want)
	}
}

// seed registers two versions under t-value, whose second field tells them apart.
func (r registryRig) seed() {
	for i, name := range []string{"one", "two"} {
		r.SeedSchema("t-value", i+1, i+1, sr.Schema{
			Schema: `{"type":"record","name":"Row","fields":[{"name":"n","type":"int"},{"name":"v","type":"string","default":"` + name + `"}]}`,
		})
	}
}

func TestConfluentsChoicesOfASchema(t *testing.T) {
	r := newRegistryRig(t)
	r.seed()
	first, _ := r.GetSchema("t-value", 1)
	const manual, one, two = "auto.register.schemas=false", "\x00\x00\x00\x00\x01\x0e\x06one", "\x00\x00\x00\x00\x02\x0e\x06two"
	r.expect(two, "", connect.RoleValue, manual, "use.latest.version=true")
	r.expect(one, "", connect.RoleValue, manual, "use.latest.version=true", "use.schema.guid="+first.GUID)
	r.expect(one, "", connect.RoleValue, manual, "use.latest.version=true", "use.latest.with.metadata=major=1,'note=it''s a,b'")
	r.expect(two, "", connect.RoleValue, manual, "use.schema.id=2", "use.schema.guid="+first.GUID, "use.latest.with.metadata=major=1")
	r.expect("is not registered", "", connect.RoleValue, manual, "use.latest.with.metadata=major=2")
	r.expect("KEY=VALUE", "", connect.RoleValue, "use.latest.with.metadata=major")
	r.expect("invalid UUID", "", connect.RoleValue, "use.schema.guid=1")
}

func TestConfluentsGUIDInAHeader(t *testing.T) {
	for role, name := range []string{connect.RoleKey: "key", connect.RoleValue: "value"} {
		r := newRegistryRig(t)
		got, err := r.write("", connect.Role(role), name+".schema.id.serializer=io.confluent.kafka.serializers.schema.id.HeaderSchemaIdSerializer")
		registered, _ := r.GetSchema("t-"+name, 1)
		guid, guidErr := uuid.Parse(registered.GUID)
		if want := "__" + name + "_schema_id=\x01" + string(guid[:]) + " \x02\x0e"; got != want || cmp.Or(err, guidErr) != nil {
			t.Errorf("got %q, %v; want %q", got, err, want)
		}
	}
}

func TestAFieldGetsItsDocumentation(t *testing.T) {
	for setting, want := range map[string]bool{"true": true, "false": false} {
		r := newRegistryRig(t)
		r.expect("\x00\x00\x00\x00\x01\x02\x0e", "", connect.RoleValue, "discard.type.doc.default="+setting)
		if got, _ := r.GetSchema("t-value", 1); strings.Contains(got.Schema.Schema, `],"doc":"a <count>","default":null}`) != want {
			t.Errorf("under %s the schema is %s", setting, got.Schema.Schema)
		}
	}
}

func TestApicuriosWireFormats(t *testing.T) {
	const content, global, long, datum = "\x00\x00\x00\x01", "\x00\x00\x03\xe9", "\x00\x00\x00\x00", "\x02\x0e"
	r := newRegistryRig(t)
	for _, c := range []struct{ api, settings, want string }{
		{"v3", "", "\x00" + content + datum},
		{"v3", "use-id=globalId", "\x00" + global + datum},
		{"v3", "id-handler=io.apicurio.registry.serde.Legacy8ByteIdHandler", "\x00" + long + content + datum},
		{"v3", "headers.enabled=true", "apicurio.value.contentId=" + long + content + " apicurio.value.encoding=BINARY " + datum},
		{"v3", "avro.encoding=JSON", "\x00" + content + `{"n":{"int":7}}`},
		{"v2", "", "apicurio.value.globalId=" + long + global + " apicurio.value.encoding=BINARY " + datum},
		{"v2", "avro.encoding=JSON", "apicurio.value.globalId=" + long + global + ` apicurio.value.encoding=JSON {"n":{"int":7}}`},
		{"v2", "headers.enabled=false", "\x00" + long + global + datum},
		{"v2", "headers.enabled=false as-confluent=true", "\x00" + global + datum},
		{"v2", "headers.enabled=false as-confluent=true use-id=contentId", "\x00" + content + datum},
		{"v3", "id-handler=com.example.Mine", "written in Java"},
		{"v1", "", "must end in"},
	} {
		r.expect(c.want, c.api, connect.RoleValue, strings.Fields(c.settings)...)
	}
	r.expect("apicurio.key.globalId="+long+global+" apicurio.key.encoding=BINARY "+datum, "v2", connect.RoleKey)

	confluents, err := registry.NewDecoder(map[string]string{"schema.registry.url": r.url})
	if err == nil {
		err = confluents.Record(t.Context(), &kgo.Record{Value: []byte(datum), Headers: []kgo.RecordHeader{{Key: "apicurio.value.globalId", Value: []byte(long + global)}}})
	}
	if !strings.Contains(fmt.Sprint(err), "/apis/registry/v2") {
		t.Errorf("a reader at the wrong API gives %v", err)
	}
}

func TestApicuriosArtifacts(t *testing.T) {
	const strategy, plain = "artifact-resolver-strategy=", "headers.enabled=false use-id=contentId id-handler=Default4ByteIdHandler "
	for _, api := range []string{"v2", "v3"} {
		for settings, subject := range map[string]string{
			"": "t-value", strategy + simpleTopicID: "t", strategy + qualifiedRecordID: "shop.Row", strategy + topicRecordID: "shop~t-Row",
			strategy + "io.apicurio.registry.serde.avro.strategy.RecordIdStrategy": "shop~Row", "artifact.group-id=g artifact.artifact-id=a": "g~a",
		} {
			r, want := newRegistryRig(t), "\x00\x00\x00\x00\x01\x02\x0e"
			lookUp := strings.Fields(plain + settings + " auto-register=false")
			r.expect("is not registered", api, connect.RoleValue, lookUp...)
			r.expect(want, api, connect.RoleValue, strings.Fields(plain+settings)...)
			r.expect(want, api, connect.RoleValue, lookUp...)
			if _, ok := r.GetSchema(subject, 1); !ok {
				t.Errorf("%s %s: there is no %s", api, settings, subject)
			}
		}
		r := newRegistryRig(t)
		r.seed()
		r.SeedSchema("part", 1, 3, sr.Schema{Schema: `{"type":"enum","name":"Part","symbols":["A","B"]}`})
		r.SeedSchema("t-value", 3, 4, sr.Schema{
			Schema:     `{"type":"record","name":"Row","fields":[{"name":"n","type":"int"},{"name":"p","type":["null","Part"],"default":null}]}`,
			References: []sr.SchemaReference{{Name: "Part", Subject: "part", Version: 1}},
		})
		r.expect("\x00\x00\x00\x00\x04\x0e\x00", api, connect.RoleValue, strings.Fields(plain+"auto-register=false find-latest=true")...)
		r.expect("\x00\x00\x00\x00\x01\x0e\x06one", api, connect.RoleValue, strings.Fields(plain+"auto-register=false artifact.version=1")...)
	}
}

func TestApicuriosLoginsAndTLS(t *testing.T) {
	server := httptest.NewTLSServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if user, password, basic := req.BasicAuth(); req.URL.Path == "/token" {
			fmt.Fprintf(w, `{"access_token":"of %s:%s for %s"}`, user, password, req.FormValue("scope"))
		} else if basic {
			http.Error(w, "user "+user+":"+password, http.StatusTeapot)
		} else {
			http.Error(w, "seen "+req.Header.Get("Authorization"), http.StatusTeapot)
		}
	}))
	defer server.Close()
	authority, file := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), filepath.Join(t.TempDir(), "ca.pem")
	if err := os.WriteFile(file, authority, 0o600); err != nil {
		t.Fatal(err)
	}
	r, trusted, endpoint := registryRig{T: t, url: server.URL}, "tls.truststore.location="+file, "auth.service.token.endpoint="+server.URL+"/token"
	expect := func(want string, settings ...string) { r.expect(want, "v3", connect.RoleValue, settings...) }
	expect("is not trusted")
	expect("seen", "request.ssl.truststore.location="+file)
	expect("seen", "tls.certificates="+file+", "+file)
	expect("seen", "tls.certificates="+string(authority))
	expect("client-key must be in PEM", "tls.client-key="+file+".missing")
	expect("user me:pw", trusted, "auth.username=me", "auth.password=pw")
	expect("seen Bearer of me:pw for all", trusted, endpoint, "auth.client.id=me", "auth.client.secret=pw", "auth.client.scope=all")
	expect("needs apicurio.registry.auth.client.id", endpoint)
	r.url = strings.Replace(server.URL, "127.0.0.1", "localhost", 1)
	expect("a name that the certificate has", trusted)
	expect("seen", trusted, "tls.verify-host=false")
}
