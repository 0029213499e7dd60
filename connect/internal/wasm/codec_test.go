package wasm

import (
	"fmt"
	"math"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/spoorcdc/spoor/compat-tests/fuzzing"
	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/internal/wasm/abi"
	"github.com/spoorcdc/spoor/envelope"
)

func drawSchema(t *rapid.T, depth int) *envelope.Schema {
	most := envelope.TypeStruct
	if depth == 0 {
		most = envelope.TypeBytes
	}
	s := envelope.Schema{Type: envelope.Type(rapid.IntRange(1, int(most)).Draw(t, "type")), Optional: true, Name: rapid.SampledFrom([]string{"", "a", "b"}).Draw(t, "name")}
	switch s.Type {
	case envelope.TypeMap:
		s.Key, s.Elem = drawSchema(t, 0), drawSchema(t, depth-1)
	case envelope.TypeArray:
		s.Elem = drawSchema(t, depth-1)
	case envelope.TypeStruct:
		for i := range rapid.IntRange(0, 3).Draw(t, "fields") {
			s.Fields = append(s.Fields, envelope.Field{Name: fmt.Sprint("f", i), Schema: drawSchema(t, depth-1)})
		}
	}
	return s.Intern()
}

func drawValue(t *rapid.T, s *envelope.Schema) envelope.Value {
	var items []envelope.Value
	switch kind := kindOf(s); {
	case rapid.IntRange(0, 7).Draw(t, "null") == 7:
		return envelope.Value{}
	case kind == abi.Bool:
		return envelope.Bool(rapid.Bool().Draw(t, "bool"))
	case kind == abi.Int:
		return envelope.Int(rapid.Int64().Draw(t, "int") >> (64 - intBits[s.Type]))
	case kind == abi.Float:
		return envelope.Float(math.Float64frombits(rapid.Uint64().Draw(t, "float")))
	case kind == abi.Struct:
		for _, f := range s.Fields {
			items = append(items, drawValue(t, f.Schema))
		}
	case kind == abi.List:
		for range rapid.IntRange(0, 3).Draw(t, "items") {
			if s.Key != nil {
				items = append(items, drawValue(t, s.Key))
			}
			items = append(items, drawValue(t, s.Elem))
		}
	default:
		return envelope.String(rapid.String().Draw(t, "text"))
	}
	return envelope.List(items)
}

// echo returns the reply of a module that hands an operation's default records back.
func echo(s *schemas, records ...connect.Record) string {
	const countSize = 4
	start := len(s.appendOperation(nil, &connect.Operation{})) - countSize
	return string(s.appendOperation(nil, &connect.Operation{Default: records})[start:])
}

func TestWhatAModuleHandsBackIsUnchanged(t *testing.T) {
	d := decoder{schemas: new(schemas)}
	rapid.Check(t, func(t *rapid.T) {
		var data [3]connect.Data
		for i := range data {
			data[i].Schema = drawSchema(t, 3)
			data[i].Value = drawValue(t, data[i].Schema)
		}
		data[0].Value, data[1].Value = envelope.Absent(data[0].Value), envelope.Unchanged(data[1].Value)
		reply := echo(d.schemas, connect.Record{Topic: "t", Partition: 3, Pinned: true, Key: data[0], Value: data[1], Headers: []connect.Header{{Name: "h", Value: data[2]}}})
		records, err := d.decode(reply)
		if err != nil {
			t.Fatal(err)
		}
		r := records[0]
		for i, got := range []connect.Data{r.Key, r.Value, r.Headers[0].Value} {
			if got.Schema != data[i].Schema || !got.Equal(data[i].Value) || got.IsAbsent() != (i == 0) || got.IsUnchanged() != (i == 1) {
				t.Fatalf("value %d has changed", i)
			}
		}
		if r.Topic != "t" || r.Partition != 3 || !r.Pinned || r.Headers[0].Name != "h" {
			t.Fatalf("got %+v", r)
		}

		if _, err := d.decode(reply[:rapid.IntRange(0, len(reply)-1).Draw(t, "cut")]); err == nil {
			t.Fatal("a reply that is cut short has passed")
		}
		changed := []byte(reply)
		changed[rapid.IntRange(0, len(reply)-1).Draw(t, "at")] = rapid.Byte().Draw(t, "to")
		_, _ = d.decode(string(changed)) // it may be valid, and must not panic
	})
}

func TestAValueThatMakesNoSense(t *testing.T) {
	d := decoder{schemas: new(schemas)}
	small := envelope.Required(envelope.TypeInt8)
	echo(d.schemas, connect.Record{Key: connect.Data{Schema: envelope.Schema{Type: envelope.TypeArray, Elem: small}.Intern()}})
	const ofArray, ofSmall = 1, 2
	value := func(kind byte, schema uint32, content string) string {
		return string(abi.End(append(abi.Begin(nil, kind, 0, schema), content...), 0))
	}
	field, deep := "\x01\x00\x00\x00a", string(abi.NullValue)
	for range maxDepth + 1 {
		deep = value(abi.Struct, 0, field+deep)
	}
	for want, key := range map[string]string{
		"no schema has the number 3":            value(abi.Null, 3, ""),
		"kind 4 does not fit its schema":        value(abi.String, ofSmall, "x"),
		"kind 6 does not fit its schema":        value(abi.List, 0, ""),
		"kind 9 does not fit its schema":        value(9, 0, ""),
		"a number does not fit in INT8":         value(abi.Int, ofSmall, string(abi.AppendU64(nil, 128))),
		"kind 2 has a wrong content of 1 bytes": value(abi.Int, 0, "x"),
		"the schema of its list's items":        value(abi.List, ofArray, value(abi.String, 0, "x")),
		"two fields of a struct have one name":  value(abi.Struct, 0, strings.Repeat(field+string(abi.NullValue), 2)),
		"nested more than 64 deep":              deep,
	} {
		reply := "\x01\x00\x00\x00" + field + "\xff\xff\xff\xff" + key + string(abi.NullValue) + "\x00\x00\x00\x00"
		if _, err := d.decode(reply); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

// FuzzReply hands the records of a reply to a module again, which must give the same.
func FuzzReply(f *testing.F) {
	text, small := envelope.Optional(envelope.TypeString), envelope.Required(envelope.TypeInt8)
	row := envelope.Schema{Type: envelope.TypeStruct, Fields: []envelope.Field{
		{Name: "note", Schema: text}, {Name: "counts", Schema: envelope.Schema{Type: envelope.TypeMap, Key: text, Elem: small}.Intern()},
	}}.Intern()
	counts := envelope.List([]envelope.Value{envelope.String("a"), envelope.Int(1)})
	seed := connect.Record{
		Topic: "t", Key: connect.Raw([]byte("k")), Headers: []connect.Header{{Name: "h", Value: connect.Data{Schema: small, Value: envelope.Int(-1)}}},
		Value: connect.Data{Schema: row, Value: envelope.List([]envelope.Value{envelope.Unchanged(envelope.String("?")), counts})},
	}
	f.Add(echo(new(schemas), seed, connect.Record{Pinned: true}))
	f.Fuzz(func(t *testing.T, reply string) {
		first := decoder{schemas: new(schemas)}
		echo(first.schemas, seed) // which numbers its schemas
		fuzzing.Bounded(t, len(reply), func() {
			records, err := first.decode(reply)
			if err != nil {
				return
			}
			second, want := decoder{schemas: first.schemas}, echo(first.schemas, records...)
			if again, err := second.decode(want); err != nil || echo(first.schemas, again...) != want {
				t.Fatalf("%+v comes back as %+v: %v", records, again, err)
			}
		})
	})
}
