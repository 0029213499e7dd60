package avro

import (
	"crypto/tls"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
	"github.com/spoorcdc/spoor/offsets/trail"
)

func TestATableChangesAndNothingIsLost(t *testing.T) {
	r := newRig(t)
	subject := r.topic + "-value"
	r.Submit()
	r.expect(`"after":{"id":1,"n":1}`)
	r.db.AwaitStreaming(t, r.db.Name)

	r.registry.Down.Store(true)
	r.db.Exec(t, "ALTER TABLE item ADD note text; INSERT INTO item VALUES (2, NULL, 'new')")
	r.Waits("schema registry does not answer", "subject "+r.topic)
	r.registry.Down.Store(false)
	r.expect(`"id":1`, `"after":{"id":2,"n":7,"note":"new"}`)
	r.expectVersions(subject, 2)

	r.db.Exec(t, "ALTER TABLE item ALTER n TYPE text; INSERT INTO item VALUES (3, 'three')")
	r.Fails("subject "+subject, "after.n was optional int and is optional string")
	r.registry.Lenient.Store(true)
	r.again()
	r.db.Exec(t, "DELETE FROM item WHERE id = 1")
	r.expect(`"id":1`, `"id":2`, `"n":"three"`, `"op":"d"`, "")
	r.expectVersions(subject, 3)
	r.expectVersions(r.topic+"-key", 1)

	consumer, err := trail.Open(t.Context(), trail.Config{
		Source: r.db.Name, Client: []kgo.Opt{kgo.SeedBrokers(kafka.BootstrapServers())}, FromBeginning: true, Decode: r.decoder().Record,
	})
	testbed.Must(t, err)
	defer consumer.Close()
	var keys string
	for range 4 {
		transaction, err := consumer.Next(t.Context())
		testbed.Must(t, err)
		for change, err := range transaction.Changes(t.Context()) {
			testbed.Must(t, err)
			keys += change.Op + string(change.Records[0].Key)
		}
	}
	if want := `r{"id":1}c{"id":2}c{"id":3}d{"id":1}`; keys != want {
		t.Errorf("the consumer gives %s, want %s", keys, want)
	}
	testbed.Must(t, testbed.Mentions(string(worker.Do(t, "GET", r.Path("/transactions"), nil).Body),
		`"key":[{"name":"id","type":"number","text":"3"}]`, `{"name":"n","type":"string","text":"three"}`, `"op":"d"`))
}

func TestSubjectsAreNamedByTheirStrategies(t *testing.T) {
	r := newRig(t)
	r.Submit("key.converter.key.subject.name.strategy=io.confluent.kafka.serializers.subject.RecordNameStrategy",
		"value.converter.value.subject.name.strategy=TopicRecordNameStrategy")
	r.expect(`"id":1`)
	r.expectVersions(r.topic+".Key", 1)
	r.expectVersions(r.topic+"-"+r.topic+".Envelope", 1)
}

func TestSchemasThatOthersRegister(t *testing.T) {
	r := newRig(t)
	subject := r.topic + "-value"
	r.Submit("processor=row", "value.converter.auto.register.schemas=false", "value.converter.ignore.default.for.nullables=true")
	r.Fails("subject "+subject, "not registered", "auto.register.schemas=true")

	register := func(fields string) {
		_, _, err := r.registry.RegisterSchema(subject, sr.Schema{Schema: `{"type":"record","name":"Item","fields":[` + fields + `]}`})
		testbed.Must(t, err)
	}
	register(`{"name":"id","type":"long"}`)
	r.again("value.converter.use.latest.version=true")
	r.Fails("lacks field n")
	register(`{"name":"n","type":["null","int"]},{"name":"id","type":"long"},{"name":"origin","type":"string","default":"shop"}`)
	r.again("value.converter.normalize.schemas=true")
	r.expect(`"id":1`)
	r.db.Exec(t, "INSERT INTO item VALUES (2, NULL)")
	r.expect(`{"n":1,"id":1,"origin":"shop"}`, `{"n":null,"id":2,"origin":"shop"}`)
	r.expectVersions(subject, 2)
}

func TestANameThatAvroLacksIsRefusedOrAdjusted(t *testing.T) {
	r := newRig(t)
	r.db.Exec(t, `ALTER TABLE item RENAME n TO "unit price"`)
	r.Submit()
	r.Fails(`"unit price"`, "field.name.adjustment.mode=avro")
	r.again("field.name.adjustment.mode=avro")
	r.expect(`"unit_price":1`)
}

func TestAProcessorWritesAvroThroughApicuriosConverter(t *testing.T) {
	r := newRig(t)
	r.both("schema.registry.url", "apicurio.registry.url="+r.registry.URL+"/apis/registry/v2", "apicurio.registry.auto-register=true")
	r.Set("key.converter="+apicurio, "value.converter="+apicurio, "processor=audit-row")
	r.api = "/apis/registry/v2"
	r.Submit()
	r.expect(`{"id":1,"n":1}`)
}

func TestSchemasThatHeadersName(t *testing.T) {
	const inHeader = "schema.id.serializer=HeaderSchemaIdSerializer"
	for api, want := range map[string]string{"": "__key_schema_id", "/apis/registry/v2": "apicurio.key.globalId apicurio.key.encoding"} {
		t.Run(want, func(t *testing.T) {
			r := newRig(t)
			if r.api = api; api == "" {
				r.both("key."+inHeader, "value."+inHeader)
			} else {
				r.Set("key.converter="+apicurio, "value.converter="+apicurio)
				r.both("schema.registry.url", "apicurio.registry.url="+r.registry.URL+api, "apicurio.registry.auto-register=true", "apicurio.registry.avro.encoding=JSON")
			}
			r.Submit("extended.headers.enabled=false")
			r.expect(`"after":{"id":1,"n":1}`)
			r.db.AwaitStreaming(t, r.db.Name)
			r.db.Exec(t, "INSERT INTO item VALUES (2, 22); DELETE FROM item WHERE id = 1")
			r.expect(`"id":1`, `"n":22`, `"op":"d"`, "")
			var names []string
			for _, h := range kafka.Read(t, r.topic)[3].Headers {
				names = append(names, h.Key)
			}
			if got := strings.Join(names, " "); got != want {
				t.Errorf("the tombstone has the headers %s", got)
			}
			r.Await(func() error {
				return testbed.Mentions(string(worker.Do(t, "GET", r.Path("/transactions"), nil).Body),
					`"key":[{"name":"id","type":"number","text":"2"}]`, `{"name":"n","type":"number","text":"22"}`)
			})
		})
	}
}

func TestLoginsAndTLSAtTheSecondURL(t *testing.T) {
	const secret = "s3cr3t:with/signs"
	authority := testbed.NewAuthority(t)
	certificate, err := tls.LoadX509KeyPair(authority.Issue(t, "127.0.0.1"))
	testbed.Must(t, err)
	for name, c := range map[string]struct {
		header   string
		settings []string
	}{
		"basic":  {"Basic bWU6czNjcjN0OndpdGgvc2lnbnM=", []string{"basic.auth.credentials.source=USER_INFO", "basic.auth.user.info=me:" + secret}},
		"static": {"Bearer " + secret, []string{"bearer.auth.credentials.source=STATIC_TOKEN", "bearer.auth.token=" + secret}},
		"oauth": {"Bearer issued", []string{"bearer.auth.credentials.source=OAUTHBEARER", "bearer.auth.issuer.endpoint.url=URL/token",
			"bearer.auth.client.id=me", "bearer.auth.client.secret=" + secret}},
	} {
		t.Run(name, func(t *testing.T) {
			r := newRig(t)
			server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
				switch _, password, _ := req.BasicAuth(); {
				case req.URL.Path == "/token" && password == secret:
					fmt.Fprint(w, `{"access_token":"issued","expires_in":60}`)
				case req.Header.Get("Authorization") != c.header:
					w.WriteHeader(http.StatusUnauthorized)
				default:
					r.registry.ServeHTTP(w, req)
				}
			}))
			server.TLS = &tls.Config{Certificates: []tls.Certificate{certificate}}
			server.Config.ErrorLog = log.New(io.Discard, "", 0)
			server.StartTLS()
			defer server.Close()
			r.both(fmt.Sprintf("schema.registry.url=https://127.0.0.1:%d,%s", testbed.FreePort(t), server.URL))
			r.Submit()
			r.Waits("certificate is not trusted")
			r.both("schema.registry.ssl.truststore.location=" + authority.CertFile)
			r.again()
			r.Fails("401", "basic.auth.* or bearer.auth.*")
			for _, setting := range c.settings {
				r.both(strings.Replace(setting, "URL/", server.URL+"/", 1))
			}
			r.again()
			r.expect(`"id":1`)
			if r.HasLogged("s3cr3t") {
				t.Error("the log has the secret")
			}
		})
	}
}
