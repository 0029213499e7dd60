//go:build large

package replicator

import (
	"context"
	"encoding/binary"
	"net/http"
	"slices"

	"github.com/google/go-cmp/cmp"
	"github.com/google/uuid"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"

	"github.com/spoorcdc/spoor/compat-tests/internal/standin"
	"github.com/spoorcdc/spoor/connect/registry"
)

// registries starts two, each with a login of its own. The target's ids start above 100.
func (r *rig) registries() (from, to *standin.Registry) {
	from, to = standin.StartRegistry(r.t), standin.StartRegistry(r.t)
	to.SeedSchema("address", 1, 100, sr.Schema{Schema: `{"type":"record","name":"Address","fields":[]}`})
	for server, login := range map[*standin.Registry]string{from: "Basic dTpw", to: "Bearer west"} {
		server.Intercept(func(w http.ResponseWriter, req *http.Request) bool {
			wrong := req.Header.Get("Authorization") != login
			if wrong {
				w.WriteHeader(http.StatusUnauthorized)
			}
			return wrong
		})
	}
	r.Set("source.registry.url="+from.URL, "source.registry.basic.auth.credentials.source=USER_INFO", "source.registry.basic.auth.user.info=u:p",
		"target.registry.url="+to.URL, "target.registry.bearer.auth.credentials.source=STATIC_TOKEN", "target.registry.bearer.auth.token=west")
	return from, to
}

func (r *rig) register(in *standin.Registry, subject string, schema sr.Schema) {
	_, _, err := in.RegisterSchema(subject, schema)
	r.must(err)
}

func copiesSchemas(r *rig) {
	from, to := r.registries()
	order := sr.Schema{
		Schema:     `{"type":"record","name":"Order","fields":[{"name":"to","type":"Address"}]}`,
		References: []sr.SchemaReference{{Name: "Address", Subject: "address", Version: 1}},
	}
	r.register(from, "address", sr.Schema{Schema: `{"type":"record","name":"Address","fields":[{"name":"city","type":"string","default":""}]}`})
	r.register(from, r.name+"-key", sr.Schema{Schema: `"string"`})
	r.register(from, r.name+"-value", order)
	r.register(from, r.name+"-value", sr.Schema{Schema: `{"type":"record","name":"Unused","fields":[]}`})
	r.register(from, "deep.proto", sr.Schema{Type: sr.TypeProtobuf, Schema: `syntax = "proto3"; message Deep {}`})
	r.register(from, "base.proto", sr.Schema{Type: sr.TypeProtobuf, Schema: `syntax = "proto3"; import "deep.proto"; message Base { Deep d = 1; }`,
		References: []sr.SchemaReference{{Name: "deep.proto", Subject: "deep.proto", Version: 1}}})
	r.register(from, r.name+"-shop.Item", sr.Schema{Type: sr.TypeProtobuf, Schema: `syntax = "proto3"; import "base.proto"; message Item { Base b = 1; }`,
		References: []sr.SchemaReference{{Name: "base.proto", Subject: "base.proto", Version: 1}}})
	r.register(from, "shop.Note", sr.Schema{Type: sr.TypeJSON, Schema: `{"type":"object"}`})
	r.register(from, "other-value", sr.Schema{Schema: `"long"`})

	records := func(in *standin.Registry, topic string) []*kgo.Record {
		first := func(subject string) sr.SubjectSchema {
			schema, _ := in.GetSchema(subject, 1)
			return schema
		}
		framed := func(subject, payload string) []byte { return append(registry.Head(first(subject).ID), payload...) }
		guid, err := uuid.Parse(first(topic + "-shop.Item").GUID)
		r.must(err)
		return []*kgo.Record{
			{Key: framed(topic+"-key", "\x02k"), Value: framed(topic+"-value", "\x02x")},
			{Key: framed(topic+"-key", "\x02k")},
			{Key: []byte("plain"), Value: framed(topic+"-shop.Item", "\x04\x02\x00never decoded")},
			{Value: framed("shop.Note", "{}")},
			{Value: []byte("\x00\x00\x00\x00\x01 bare"), Headers: []kgo.RecordHeader{{Key: "__value_schema_id", Value: slices.Concat([]byte{1}, guid[:], []byte{0})}}},
			{Value: []byte("\x00\x00\x00\x00\x01 bare"), Headers: []kgo.RecordHeader{{Key: "__value_schema_id", Value: framed("shop.Note", "")}}},
		}
	}
	r.create(r.name, 1)
	written, target := records(from, r.name), r.name+".copy"
	r.write(written...)
	to.Down.Store(true)
	r.Submit("topic.rename.format=${topic}.copy")
	r.Waits("target.registry.url", "does not answer")
	to.Down.Store(false)
	r.to.AwaitRecords(r.t, target, len(written))

	want := records(to, target)
	for i := range want {
		want[i].Timestamp = written[i].Timestamp
	}
	r.awaitRecords(target, want)
	order.References = []sr.SchemaReference{{Name: "Address", Subject: "address", Version: 2}}
	if got := to.Versions(target + "-value"); len(got) != 1 || got[0].ID <= 100 || !cmp.Equal(got[0].Schema, order) {
		r.t.Errorf("the target has %+v, want only %+v", got, order)
	}
	admin, err := sr.NewClient(sr.URLs(to.URL), sr.BearerToken("west"))
	r.must(err)
	for subject, kind := range map[string]sr.SchemaType{"deep.proto": sr.TypeProtobuf, "shop.Note": sr.TypeJSON} {
		if got, err := admin.SchemaByVersion(context.Background(), subject, 1); err != nil || got.Type != kind {
			r.t.Errorf("subject %s has %+v: %v", subject, got, err)
		}
	}
	if to.SubjectExists("other-value") || to.SubjectExists(r.name+"-value") {
		r.t.Error("the target has a subject that no record needs")
	}

	r.register(from, r.name+"-key", sr.Schema{Schema: `"int"`})
	r.write(&kgo.Record{Key: append(registry.Head(from.Versions(r.name + "-key")[1].ID), 2)})
	r.Fails("incompatible with subject "+target+"-key", "offset 6")
}

func doesNotGuessAtKeys(r *rig) {
	from, _ := r.registries()
	r.register(from, "other-value", sr.Schema{Schema: `"long"`})
	r.create(r.name, 1)
	r.write(&kgo.Record{Key: binary.BigEndian.AppendUint64(nil, 1<<24)}, &kgo.Record{Key: binary.BigEndian.AppendUint64(nil, 7)})
	r.Submit()
	r.Fails("only under the subjects of other topics", "schemas.key.topics.regex")
	r.Stop()
	r.Resume("schemas.key.topics.regex=")
	r.awaitCopy(r.name, r.name)
}
