// Package vectors reads the test data that was recorded from Java's converters
// and transforms.
//
// A schema is written with the fields of [envelope.Schema]. A value is written
// in physical form: a float as a string, bytes as {"hex":"00ff"}, and a struct,
// an array or a map as the list of its slots.
package vectors

import (
	"encoding/hex"
	"encoding/json"
	"os"
	"strconv"
	"testing"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/envelope"
)

// Load reads a JSON file into dst.
func Load(t testing.TB, path string, dst any) {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	unmarshal(t, data, dst)
}

func unmarshal(t testing.TB, data []byte, dst any) {
	t.Helper()
	if err := json.Unmarshal(data, dst); err != nil {
		t.Fatalf("%.100s: %v", data, err)
	}
}

// A Plugin is a class and its settings.
type Plugin struct {
	Class  string
	Config map[string]string
}

// Find returns the plugin among all, and its parsed settings.
func (p Plugin) Find(t testing.TB, all []connect.Plugin) (connect.Plugin, connect.Config) {
	t.Helper()
	for _, plugin := range all {
		if info := plugin.Info(); info.Class == p.Class {
			cfg, problems := info.Settings.Parse(p.Config)
			if err := connect.Failure(problems); err != nil {
				t.Fatal(err)
			}
			return plugin, cfg
		}
	}
	t.Fatalf("no plugin has the class %s", p.Class)
	return nil, connect.Config{}
}

// A Schema is the written form of a schema, or of a field.
type Schema struct {
	Field, Type, Name, Doc string
	Optional               bool
	Version                int
	Params                 [][2]string
	Default                json.RawMessage
	Fields                 []*Schema
	Key, Elem              *Schema
}

// Build returns the schema, which is nil if s is.
func (s *Schema) Build(t testing.TB) *envelope.Schema {
	if s == nil {
		return nil
	}
	built := envelope.Schema{Name: s.Name, Doc: s.Doc, Optional: s.Optional, Version: s.Version, Key: s.Key.Build(t), Elem: s.Elem.Build(t)}
	for typ := envelope.TypeInt8; typ <= envelope.TypeStruct; typ++ {
		if typ.String() == s.Type {
			built.Type = typ
		}
	}
	for _, p := range s.Params {
		built.Params = append(built.Params, envelope.Param{Name: p[0], Value: p[1]})
	}
	for _, f := range s.Fields {
		built.Fields = append(built.Fields, envelope.Field{Name: f.Field, Schema: f.Build(t)})
	}
	built.Default = Value(t, &built, s.Default)
	return built.Intern()
}

// Value reads a value of the given schema.
func Value(t testing.TB, s *envelope.Schema, raw json.RawMessage) envelope.Value {
	if raw == nil || string(raw) == "null" {
		return envelope.Value{}
	}
	switch s.Type {
	case envelope.TypeString, envelope.TypeBytes:
		return envelope.Bytes(Bytes(t, raw))
	case envelope.TypeBoolean:
		return envelope.Bool(string(raw) == "true")
	case envelope.TypeFloat32, envelope.TypeFloat64:
		f, err := strconv.ParseFloat(string(Bytes(t, raw)), 64)
		if err != nil {
			t.Fatal(err)
		}
		return envelope.Float(f)
	case envelope.TypeArray, envelope.TypeMap, envelope.TypeStruct:
		return list(t, s, raw)
	}
	var n int64
	unmarshal(t, raw, &n)
	return envelope.Int(n)
}

func list(t testing.TB, s *envelope.Schema, raw json.RawMessage) envelope.Value {
	var slots []json.RawMessage
	unmarshal(t, raw, &slots)
	var items []envelope.Value
	for i, slot := range slots {
		of := s.Elem
		if s.Type == envelope.TypeStruct {
			of = s.Fields[i].Schema
		} else if s.Type == envelope.TypeMap && i%2 == 0 {
			of = s.Key
		}
		items = append(items, Value(t, of, slot))
	}
	return envelope.List(items)
}

// Bytes reads a string or {"hex":...}. It is nil only for null.
func Bytes(t testing.TB, raw json.RawMessage) []byte {
	switch raw[0] {
	case 'n':
		return nil
	case '"':
		var text string
		unmarshal(t, raw, &text)
		return []byte(text)
	}
	var written struct{ Hex string }
	unmarshal(t, raw, &written)
	b, err := hex.DecodeString(written.Hex)
	if err != nil {
		t.Fatal(err)
	}
	return b
}
