//go:build large

package avro

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"math/big"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/sr"
	"golang.org/x/tools/txtar"

	"github.com/spoorcdc/spoor/compat-tests/internal/standin"
	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/registry"
)

// A pair is one key or value in both formats.
type pair struct {
	where string
	// JSON has its schema. The recorded cases hold it to Debezium's.
	JSON []byte
	Bare bool
	avro []byte
}

// snapshots are the tables of recorded cases, and the settings to read them with.
var snapshots = [][]string{
	{"types-numbers"}, {"types-numbers", "decimal.handling.mode=string", "value.converter.connect.meta.data=false"},
	{"types-times"}, {"types-texts"}, {"types-binary", "hstore.handling.mode=map"}, {"types-arrays", "hstore.handling.mode=map"},
	{"types-geometry"},
	{"types-defaults", "column.exclude.list=public.plain.f2"}, // an infinite default would not reach Java through JSON
	{"source-types", "column.propagate.source.type=.*"},
	{"everyday-types", "time.precision.mode=connect", "transforms=flat,route", "transforms.flat.type=io.debezium.transforms.ExtractNewRecordState"},
}

// snapshot reads a case's tables through both converters.
func snapshot(t *testing.T, schemas *standin.Registry, name string, settings []string) (pairs []pair) {
	archive, err := txtar.ParseFile("../cases/postgres/" + name + ".txtar")
	testbed.Must(t, err)
	db := testbed.SharedPostgres(t).NewDatabase(t)
	first := archive.Files[slices.IndexFunc(archive.Files, func(f txtar.File) bool { return f.Name == "sql" })]
	db.Exec(t, strings.Join(slices.DeleteFunc(strings.Split(string(first.Data), "\n"), func(line string) bool { return strings.HasPrefix(line, "#") }), "\n"))
	records := map[string][]*kgo.Record{}
	for format, class := range map[string]string{"json": "org.apache.kafka.connect.json.JsonConverter", "avro": apicurio} {
		c := worker.NewConnector(t, db.Name+format, db.ConnectorConfig())
		c.Set("snapshot.mode=initial_only", "trail.mode=off", "event.converting.failure.handling.mode=warn", "table.exclude.list=public.spatial_ref_sys", "transforms=route",
			"transforms.route.type=org.apache.kafka.connect.transforms.RegexRouter", "transforms.route.regex=.*", "transforms.route.replacement="+c.Name)
		for _, part := range []string{"key.converter", "value.converter"} {
			c.Set(part+"="+class, part+".apicurio.registry.url="+schemas.URL+"/apis/registry/v3",
				part+".apicurio.registry.auto-register=true", part+".replace.null.with.default=false")
		}
		c.Submit(settings...)
		c.Logs("nothing more to read")
		records[format] = kafka.Read(t, c.Name)
	}
	if len(records["json"]) != len(records["avro"]) || len(records["json"]) == 0 {
		t.Fatalf("%s gives %d records in JSON, and %d in Avro", name, len(records["json"]), len(records["avro"]))
	}
	decoder, err := registry.NewDecoder(map[string]string{"schema.registry.url": schemas.URL})
	testbed.Must(t, err)
	for i, avro := range records["avro"] {
		where, asJSON := fmt.Sprint(name, settings, " record ", i), records["json"][i]
		if avro.Key != nil {
			pairs = append(pairs, pair{where + " key", asJSON.Key, false, avro.Key})
		}
		decoded, err := decoder.JSON(t.Context(), connect.RoleValue, avro.Value, nil)
		testbed.Must(t, err)
		pairs = append(pairs, pair{where, withTimesOf(t, asJSON.Value, decoded), slices.Contains(settings, "value.converter.connect.meta.data=false"), avro.Value})
	}
	return pairs
}

// withTimesOf takes over what differs from one snapshot to the next.
func withTimesOf(t *testing.T, record, other []byte) []byte {
	var whole struct {
		Schema  json.RawMessage            `json:"schema"`
		Payload map[string]json.RawMessage `json:"payload"`
	}
	var times map[string]json.RawMessage
	testbed.Must(t, json.Unmarshal(record, &whole))
	testbed.Must(t, json.Unmarshal(other, &times))
	maps.DeleteFunc(times, func(field string, _ json.RawMessage) bool {
		return times["op"] != nil && field == "after" || whole.Payload["op"] == nil
	})
	maps.Copy(whole.Payload, times)
	record, err := json.Marshal(whole)
	testbed.Must(t, err)
	return record
}

func TestEveryType(t *testing.T) {
	schemas := standin.StartRegistry(t)
	schemas.Lenient.Store(true) // all tables of a case share a topic
	var pairs []pair
	for _, s := range snapshots {
		pairs = append(pairs, snapshot(t, schemas, s[0], s[1:])...)
	}
	t.Logf("%d keys and values", len(pairs))
	t.Run("is as AvroData writes it", func(t *testing.T) { compareWithJava(t, schemas, pairs) })
	t.Run("is read by Confluent's client", func(t *testing.T) { readWithPython(t, schemas, pairs) })
}

func compareWithJava(t *testing.T, schemas *standin.Registry, pairs []pair) {
	in, out := filepath.Join(t.TempDir(), "in"), filepath.Join(t.TempDir(), "out")
	data, err := json.Marshal(pairs)
	testbed.Must(t, err)
	testbed.Must(t, os.WriteFile(in, data, 0o600))
	testbed.RunJavaWith(t, "avro", "testdata/Convert.java", in, out)
	var want []struct {
		Schema string
		Datum  []byte
	}
	data, err = os.ReadFile(out)
	testbed.Must(t, err)
	testbed.Must(t, json.Unmarshal(data, &want))
	client, err := sr.NewClient(sr.URLs(schemas.URL))
	testbed.Must(t, err)
	for i, p := range pairs {
		id, _ := registry.ID(p.avro)
		got, err := client.SchemaByID(t.Context(), id)
		testbed.Must(t, err)
		if diff := cmp.Diff(want[i].Schema, got.Schema); diff != "" {
			t.Errorf("%s: the schema differs from Java's: %s", p.where, diff)
		} else if diff := cmp.Diff(want[i].Datum, p.avro[registry.HeadSize:]); diff != "" {
			t.Errorf("%s: the bytes differ from Java's: %s", p.where, diff)
		}
	}
}

func readWithPython(t *testing.T, schemas *standin.Registry, pairs []pair) {
	var records [][]byte
	for _, p := range pairs {
		records = append(records, p.avro)
	}
	in, err := json.Marshal(records)
	testbed.Must(t, err)
	cmd := testbed.Python(t, []string{"confluent-kafka[avro]==2.16.1"}, "python", "testdata/read.py", schemas.URL)
	cmd.Stdin, cmd.Stderr = bytes.NewReader(in), os.Stderr
	out, err := cmd.Output()
	testbed.Must(t, err)
	var got []json.RawMessage
	testbed.Must(t, json.Unmarshal(out, &got))
	for i, p := range pairs {
		var want struct {
			Schema  connectSchema
			Payload json.RawMessage
		}
		testbed.Must(t, json.Unmarshal(p.JSON, &want))
		if diff := cmp.Diff(want.Schema.plain(t, want.Payload), want.Schema.plain(t, got[i])); diff != "" {
			t.Errorf("%s: %s", p.where, diff)
		}
	}
}

// A connectSchema is a schema as JsonConverter writes it.
type connectSchema struct {
	Type, Name, Field string
	Parameters        map[string]string
	Default           json.RawMessage
	Fields            []connectSchema
	Items, Values     *connectSchema
}

// plain gives values that are the same one form, whichever side has printed them.
func (s connectSchema) plain(t *testing.T, text json.RawMessage) any {
	if string(text) == "null" {
		if text = s.Default; text == nil {
			return nil
		}
	}
	var members map[string]json.RawMessage
	all := map[string]any{}
	switch {
	case s.Name == "org.apache.kafka.connect.data.Decimal":
		return s.number(t, text)
	case s.Type == "float" && text[0] != '"':
		var f float32
		testbed.Must(t, json.Unmarshal(text, &f))
		return f
	case s.Type == "int64":
		return string(text)
	case s.Type == "array":
		var items []json.RawMessage
		testbed.Must(t, json.Unmarshal(text, &items))
		for i, item := range items {
			all[fmt.Sprint(i)] = s.Items.plain(t, item)
		}
	case s.Type == "map":
		testbed.Must(t, json.Unmarshal(text, &members))
		for key, value := range members {
			all[key] = s.Values.plain(t, value)
		}
	case s.Type == "struct":
		testbed.Must(t, json.Unmarshal(text, &members))
		for _, f := range s.Fields {
			all[f.Field] = f.plain(t, members[f.Field])
		}
	default:
		var v any
		testbed.Must(t, json.Unmarshal(text, &v))
		return v
	}
	return all
}

func (s connectSchema) number(t *testing.T, text json.RawMessage) string {
	var printed struct{ Decimal string }
	if json.Unmarshal(text, &printed) != nil {
		var bytes []byte
		testbed.Must(t, json.Unmarshal(text, &bytes))
		unscaled := new(big.Int).SetBytes(bytes)
		if bytes[0] >= 0x80 {
			unscaled.Sub(unscaled, new(big.Int).Lsh(big.NewInt(1), uint(8*len(bytes))))
		}
		printed.Decimal = strings.Replace(unscaled.String()+"e-"+s.Parameters["scale"], "--", "", 1)
	}
	n, ok := new(big.Rat).SetString(printed.Decimal)
	if !ok {
		t.Fatalf("%s is no decimal", text)
	}
	return n.String()
}
