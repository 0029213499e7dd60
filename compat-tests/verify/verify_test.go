package verify

import (
	"bytes"
	"net/http"
	"slices"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/compat-tests/internal/standin"
	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

const (
	byID      = `{"id":%d}`
	unwrap    = "transforms.unwrap.type=io.debezium.transforms.ExtractNewRecordState"
	confluent = "io.confluent.connect.avro.AvroConverter"
)

var threePartitions = []string{"topic.creation.default.partitions=3", "topic.creation.default.replication.factor=1"}

func (r *rig) inAvro() {
	registry := standin.StartRegistry(r)
	registry.Lenient.Store(true)
	url := registry.URL
	r.Set("key.converter="+confluent, "value.converter="+confluent, "key.converter.schema.registry.url="+url, "value.converter.schema.registry.url="+url)
}

func TestPostgresInJSON(t *testing.T) {
	t.Parallel()
	r := onPostgres(t, shared)
	r.stock("item", 500)
	r.start(append(threePartitions, "column.mask.hash.SHA-256.with.salt.pepper=public.item.secret")...)
	r.findsAndRepairs("item", 500, byID, "n")

	// A repair publishes those keys alone: a row, or a delete and a tombstone.
	var got []string
	for _, rec := range kafka.Read(t, r.topic) {
		if bytes.Contains(rec.Value, []byte(`"snapshot":"incremental"`)) && bytes.Contains(rec.Value, []byte(`"op":"r"`)) {
			got = append(got, payload(rec))
		} else if payload(rec) == `{"id":2}` && (rec.Value == nil || bytes.Contains(rec.Value, []byte(`"op":"d"`))) {
			got = append(got, "gone")
		}
	}
	if slices.Sort(got); !slices.Equal(got, []string{"gone", "gone", "gone", "gone", `{"id":1}`, `{"id":3}`}) {
		t.Errorf("got %q", got)
	}
}

func payload(rec *kgo.Record) string {
	_, key, _ := bytes.Cut(rec.Key, []byte(`"payload":`))
	return string(key[:len(key)-1])
}

func TestMySQLInAvro(t *testing.T) {
	t.Parallel()
	r := onMySQL(t, shared)
	r.stock("item", 500)
	r.inAvro()
	r.start(`column.exclude.list=.*\.secret`)
	r.findsAndRepairs("item", 500, byID, "n")
}

func TestPostgresWithSchemasNamedInHeaders(t *testing.T) {
	t.Parallel()
	r := onPostgres(t, shared)
	r.stock("item", 100)
	r.inAvro()
	r.start("key.converter.key.schema.id.serializer=HeaderSchemaIdSerializer", "value.converter.value.schema.id.serializer=HeaderSchemaIdSerializer")
	r.findsAndRepairs("item", 100, byID, "n")
}

func TestSQLServerUnwrapped(t *testing.T) {
	t.Parallel()
	r := onSQLServer(t, shared)
	r.stock("item", 100)
	r.start("transforms=unwrap", unwrap, "transforms.unwrap.delete.tombstone.handling.mode=rewrite", "transforms.unwrap.add.fields=op,source.ts_ms")
	r.findsAndRepairs("item", 100, byID, "n")
}

func TestTheCommandAndItsRoute(t *testing.T) {
	t.Parallel()
	r := onPostgres(t, shared)
	r.stock("item", 5)
	r.exec("CREATE TABLE visit (at int); ALTER TABLE visit REPLICA IDENTITY FULL; CREATE TABLE note (id text PRIMARY KEY, state text DEFAULT 'new', body text)",
		"ALTER TABLE note ALTER body SET STORAGE EXTERNAL; INSERT INTO note VALUES (E'a\\u009b', 'old', repeat('x', 9000))")
	r.start()
	r.exec("DELETE FROM item WHERE id = 2; UPDATE item SET n = 30 WHERE id = 3; INSERT INTO note VALUES ('b', NULL, ''); UPDATE note SET id = E'c\\u009b' WHERE state = 'old'")

	route := r.Path("/verify")
	for body, status := range map[string]int{`{"tables":["items"]}`: 400, `{"table":"item"}`: 400, `{"limit":-1}`: 400} {
		if reply := shared.Call(t, http.MethodPost, route, body); reply.Status != status {
			t.Errorf("%s: got %s, want %d", body, reply, status)
		}
	}
	if reply := shared.Call(t, http.MethodGet, route, nil); reply.Status != http.StatusNotFound {
		t.Errorf("got %s before any job", reply)
	}
	r.says(3, nil, "placeholder  "+`{"id":"c\u009b"}  in body`, "REPLICA IDENTITY FULL", `default      {"id":"b"}`, "value.converter.replace.null.with.default=false", "public.visit has no key")
	testbed.Must(t, testbed.Mentions(shared.Do(t, http.MethodGet, route, nil).String(), `"state":"done"`, `"verdict":"undecided"`))
	r.plant("item")
	r.says(1, []string{"item"}, "different  1 missing, 1 extra, 1 different", `different  {"id":3}  in n; at partition 0`)
	r.says(2, []string{"--lmit=1"}, "unknown flag")
}
