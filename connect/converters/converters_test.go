package converters

import (
	"bytes"
	"encoding/json"
	"strings"
	"testing"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/internal/vectors"
	"github.com/spoorcdc/spoor/envelope"
)

// The file holds what the converters of Connect 4.4.0 gave on Java 25, in UTC.
func TestGivesWhatJavaGave(t *testing.T) {
	var file struct {
		Converters map[string]vectors.Plugin
		Cases      []struct {
			Name   string
			Schema *vectors.Schema
			Values []json.RawMessage
			Want   map[string][]json.RawMessage
		}
	}
	vectors.Load(t, "testdata/connect.json", &file)
	for _, c := range file.Cases {
		for name, wants := range c.Want {
			t.Run(c.Name+"/"+name, func(t *testing.T) {
				schema := c.Schema.Build(t)
				encode, planErr := plan(t, file.Converters[name], schema)
				for i, want := range wants {
					if planErr != nil {
						encode = func([]byte, envelope.Value) ([]byte, error) { return nil, planErr }
					}
					assertEncodes(t, encode, vectors.Value(t, schema, c.Values[i]), want)
				}
			})
		}
	}
}

func plan(t *testing.T, p vectors.Plugin, schema *envelope.Schema) (envelope.Encoder, error) {
	plugin, cfg := p.Find(t, All())
	planner, err := plugin.(connect.HeaderConverter).NewHeaderConverter(cfg)
	if converter, ok := plugin.(connect.Converter); ok {
		planner, err = converter.NewConverter(cfg, connect.RoleValue)
	}
	if err != nil {
		t.Fatal(err)
	}
	return planner(t.Context(), "topic", schema)
}

func assertEncodes(t *testing.T, encode envelope.Encoder, v envelope.Value, recorded json.RawMessage) {
	t.Helper()
	dst := append(make([]byte, 0, 4<<10), '>')
	got, err := encode(dst, v)
	if javaFailed := bytes.HasPrefix(recorded, []byte(`{"error"`)); javaFailed || err != nil {
		if javaFailed != (err != nil) {
			t.Errorf("got %q and error %v, want %s", got, err, recorded)
		}
		return
	}
	want := vectors.Bytes(t, recorded)
	if want != nil {
		want = append([]byte{'>'}, want...)
	}
	if !bytes.Equal(got, want) {
		t.Errorf("got  %q\nwant %q", got, want)
	}
	if n := testing.AllocsPerRun(5, func() { _, _ = encode(dst, v) }); n > 0 {
		t.Errorf("%v allocations for %q", n, want)
	}
}

// Java prints the size of the buffer here, so that all keys would be equal.
func TestStringConverterKeepsBytes(t *testing.T) {
	schema := envelope.Schema{Type: envelope.TypeStruct, Fields: []envelope.Field{{Name: "id", Schema: envelope.Required(envelope.TypeBytes)}}}
	encode, err := plan(t, vectors.Plugin{Class: "org.apache.kafka.connect.storage.StringConverter"}, schema.Intern())
	if err != nil {
		t.Fatal(err)
	}
	assertEncodes(t, encode, envelope.List([]envelope.Value{envelope.Bytes([]byte{0, 0xff})}), []byte(`"Struct{id=AP8=}"`))
}

func TestUnknownCharsetIsRefused(t *testing.T) {
	_, problems := stringSettings.Parse(map[string]string{"converter.encoding": "Shift_JIS"})
	if err := connect.Failure(problems); err == nil || !strings.Contains(err.Error(), "UTF-16") {
		t.Fatalf("got %v, want the choices", err)
	}
}
