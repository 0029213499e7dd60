package avroenc

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/twmb/avro"
	"pgregory.net/rapid"

	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/envelope/jsonenc"
)

// What Java itself writes is held by compat-tests/avro.

func decimal(scale string) envelope.Schema {
	return envelope.Schema{Type: envelope.TypeBytes, Name: envelope.DecimalName, Version: 1, Params: []envelope.Param{{Name: "scale", Value: scale}}}
}

func drawSchema(t *rapid.T, depth int) *envelope.Schema {
	most := envelope.TypeBytes
	if depth > 0 {
		most = envelope.TypeStruct
	}
	s := envelope.Schema{Type: most - envelope.Type(rapid.IntRange(0, int(most)-1).Draw(t, "type"))}
	switch s.Type {
	case envelope.TypeBytes:
		if rapid.Bool().Draw(t, "decimal") {
			s = decimal(rapid.SampledFrom([]string{"0", "2", "70", "-3"}).Draw(t, "scale"))
		}
	case envelope.TypeMap:
		s.Key, s.Elem = envelope.Required(envelope.TypeString), drawSchema(t, depth-1)
	case envelope.TypeArray:
		s.Elem = drawSchema(t, depth-1)
	case envelope.TypeStruct:
		for i := range rapid.IntRange(1, 4).Draw(t, "fields") {
			field := *drawSchema(t, depth-1)
			if field.Type < envelope.TypeArray && rapid.Bool().Draw(t, "has default") {
				field.Default = drawValue(t, &field)
			}
			s.Fields = append(s.Fields, envelope.Field{Name: fmt.Sprint("f", i), Schema: field.Intern()})
		}
	}
	s.Optional = rapid.Bool().Draw(t, "optional")
	return s.Intern()
}

func drawValue(t *rapid.T, s *envelope.Schema) envelope.Value {
	if s.Optional && rapid.IntRange(0, 3).Draw(t, "null") == 0 {
		return envelope.Value{}
	}
	var items []envelope.Value
	switch s.Type {
	case envelope.TypeInt8, envelope.TypeInt16, envelope.TypeInt32:
		return envelope.Int(int64(rapid.Int8().Draw(t, "int")))
	case envelope.TypeInt64:
		return envelope.Int(rapid.Int64().Draw(t, "long"))
	case envelope.TypeFloat32, envelope.TypeFloat64:
		return envelope.Float(float64(rapid.Float32().Draw(t, "float")))
	case envelope.TypeBoolean:
		return envelope.Bool(rapid.Bool().Draw(t, "bool"))
	case envelope.TypeString:
		return envelope.String(rapid.String().Draw(t, "text"))
	case envelope.TypeBytes:
		return envelope.Bytes(append([]byte{0}, big.NewInt(rapid.Int64Min(128).Draw(t, "bytes")).Bytes()...))
	case envelope.TypeStruct:
		for _, f := range s.Fields {
			items = append(items, drawValue(t, f.Schema))
		}
	default:
		for i := range rapid.IntRange(0, 3).Draw(t, "entries") {
			if s.Key != nil {
				items = append(items, envelope.String(fmt.Sprint("k", i)))
			}
			items = append(items, drawValue(t, s.Elem))
		}
	}
	return envelope.List(items)
}

func must[T any](v T, err error) func(rapid.TB) T {
	return func(t rapid.TB) T {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
		return v
	}
}

func parsed(t rapid.TB, text []byte) (v any) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	if decoder.UseNumber(); decoder.Decode(&v) != nil {
		t.Fatalf("%s is not JSON", text)
	}
	return v
}

func TestAnotherReaderTakesItAndItReadsBackAsJSON(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawSchema(t, 3)
		v, opts := drawValue(t, s), Options{KeepNull: rapid.Bool().Draw(t, "keep null"), Bare: rapid.Bool().Draw(t, "bare")}
		text := must(Schema(s, opts))(t)
		data := must(must(Plan(s, opts, nil, text))(t)([]byte{}, v))(t)
		if v.IsNull() != (data == nil) {
			t.Fatalf("got %x", data)
		} else if data == nil {
			return
		}
		var anything any
		if rest, err := must(avro.Parse(strings.ReplaceAll(text, "logicalType", "unread")))(t).Decode(data, &anything); (err != nil || len(rest) > 0) && (s.Type != envelope.TypeBytes || s.Optional) {
			t.Fatalf("%s: %v, and %d bytes are left", text, err, len(rest))
		}
		toJSON := must(ToJSON(Confluents, text))(t)
		want := must(must(jsonenc.Plan(s, jsonenc.Options{NumericDecimals: true, KeepNull: opts.KeepNull}))(t)([]byte{}, v))(t)
		if diff := cmp.Diff(parsed(t, want), parsed(t, must(toJSON(nil, data))(t))); diff != "" {
			t.Fatal(diff)
		}

		damaged := append(slices.Clone(data[:rapid.IntRange(0, len(data)).Draw(t, "kept")]), rapid.SliceOfN(rapid.Byte(), 0, 12).Draw(t, "noise")...)
		if got, err := toJSON(nil, damaged); err == nil && !json.Valid(got) || err != nil && !errors.Is(err, errMalformed) {
			t.Fatalf("%x gives %s, %v", damaged, got, err)
		}
	})
}

var item = envelope.Schema{Type: envelope.TypeStruct, Name: "shop.item.Value", Fields: []envelope.Field{
	{Name: "id", Schema: envelope.Required(envelope.TypeInt32)},
	{Name: "state", Schema: envelope.Optional(envelope.TypeString)},
	{Name: "price", Schema: decimal("2").Intern()},
}}.Intern()

var compass = envelope.List([]envelope.Value{envelope.Int(7), envelope.String("new"), envelope.Bytes([]byte{1, 0})})

func record(fields ...string) string {
	return `{"type":"record","name":"Item","fields":[` + strings.Join(fields, ",") + "]}"
}

const (
	id    = `{"name":"id","type":"int"}`
	state = `{"name":"state","type":["null","string"]}`
	price = `{"name":"price","type":{"type":"bytes","logicalType":"decimal","precision":9,"scale":2}}`
)

func TestWritingUnderSomeoneElsesSchema(t *testing.T) {
	for want, definitions := range map[string][]string{
		`{"price":2.56,"state":"new","id":7}`: {record(price, `{"name":"state","type":["string","null"]}`, `{"name":"id","type":["null","long"]}`)},
		`{"id":7,"none":null,"some":"/w==","more":["a"],"state":"new","price":2.56}`: {
			`{"type":"enum","name":"x.State","symbols":["old","new"]}`,
			record(id, `{"name":"none","type":["null","int"],"default":null}`, `{"name":"some","type":["bytes","null"],"default":"\u00ff"}`,
				`{"name":"more","type":{"type":"array","items":"string"},"default":["a"]}`, `{"name":"state","type":"x.State"}`, price),
		},
		"the Avro schema lacks field state":                  {record(id, price)},
		"field more, which the record lacks: it has no defa": {record(id, state, price, `{"name":"more","type":"int"}`)},
		"field id is INT32, and the Avro schema has string":  {record(`{"name":"id","type":"string"}`, state, price)},
		"with 2 places, and the Avro schema has decimal with 3": {
			record(id, state, strings.Replace(price, `"scale":2`, `"scale":3`, 1)),
		},
		"field state has a value that its Avro enum lacks": {record(id, `{"name":"state","type":{"type":"enum","name":"S","symbols":["old"]}}`, price)},
	} {
		var got []byte
		encode, err := Plan(item, Options{}, nil, definitions...)
		if err == nil {
			got, err = encode([]byte{}, compass)
		}
		if err == nil {
			got, err = must(ToJSON(Confluents, definitions...))(t)(nil, got)
		}
		if string(got) != want && (err == nil || !strings.Contains(err.Error(), want)) {
			t.Errorf("got %s, %v; want %s", got, err, want)
		}
	}
}

func TestADefaultMayBeInfinite(t *testing.T) {
	s := envelope.Schema{Type: envelope.TypeStruct, Fields: []envelope.Field{
		{Name: "f", Schema: envelope.Schema{Type: envelope.TypeFloat64, Optional: true, Default: envelope.Float(math.Inf(-1))}.Intern()},
	}}.Intern()
	text := must(Schema(s, Options{}))(t)
	data := must(must(Plan(s, Options{}, nil, text))(t)([]byte{}, envelope.List(make([]envelope.Value, 1))))(t)
	if got := must(must(ToJSON(Confluents, text))(t)(nil, data))(t); string(got) != `{"f":"-Infinity"}` {
		t.Errorf("%s gives %s", text, got)
	}
}

func TestATimeKeepsItsUnit(t *testing.T) {
	micros := envelope.Schema{Type: envelope.TypeInt64, Name: "io.debezium.time.MicroTimestamp"}.Intern()
	for definition, fits := range map[string]bool{
		`"long"`: true, `{"type":"long","logicalType":"local-timestamp-micros"}`: true,
		`{"type":"long","logicalType":"timestamp-millis"}`: false, `{"type":"long","connect.name":"io.debezium.time.Timestamp"}`: false,
	} {
		if _, err := Plan(micros, Options{}, nil, definition); (err == nil) != fits {
			t.Errorf("%s gives %v", definition, err)
		}
	}
}

// Confluent's converter cannot run in the tests. The order of its properties is that of its source.
func TestTheTwoConvertersDescribeADecimal(t *testing.T) {
	const common = `"connect.version":1,"connect.parameters":{"scale":"2"},"connect.name":"org.apache.kafka.connect.data.Decimal","logicalType":"decimal"`
	for apicurio, want := range map[bool]string{false: `"scale":2,"precision":64,` + common, true: common + `,"precision":64,"scale":2`} {
		if got := must(Schema(decimal("2").Intern(), Options{Apicurio: apicurio}))(t); got != `{"type":"bytes",`+want+"}" {
			t.Errorf("got %s", got)
		}
	}
}

func TestDifferencesNameTheColumns(t *testing.T) {
	within := func(row string) string {
		return `{"type":"record","name":"Envelope","fields":[{"name":"before","type":["null",` + row + `]},{"name":"after","type":["null","Item"]}]}`
	}
	got := Differences([]string{within(record(id, state, price))}, within(record(`{"name":"id","type":"string"}`, price, `{"name":"n","type":"int"}`)))
	if want := []string{"after.n is new, and has no default", "after.id was int and is string", "after.state is gone"}; !slices.Equal(got, want) {
		t.Errorf("got %q", got)
	}
}

func TestNames(t *testing.T) {
	for name, want := range map[string]string{"a$b": "a_24b", "a-b": "a_b", "1 é": "x1__C3_A9", "a~*": "a_7E_", "ok_1": "ok_1"} {
		s := envelope.Schema{Type: envelope.TypeStruct, Name: "n." + name, Fields: []envelope.Field{{Name: name, Schema: envelope.Required(envelope.TypeInt32)}}}.Intern()
		text := must(Schema(s, Options{Scrub: true, Bare: true}))(t)
		if text != fmt.Sprintf(`{"type":"record","name":%q,"namespace":"n","fields":[{"name":%[1]q,"type":"int"}]}`, want) {
			t.Errorf("%s gives %s", name, text)
		}
		if _, err := Schema(s, Options{}); (err == nil) != (name == want) {
			t.Errorf("%s, not scrubbed, gives %v", name, err)
		}
	}
}

func TestAFewBytesCannotClaimEndlessItems(t *testing.T) {
	toJSON := must(ToJSON(Confluents, `{"type":"array","items":"null"}`))(t)
	if _, err := toJSON(nil, []byte{0xfe, 0xff, 0xff, 0xff, 0xff, 0x7f, 0}); !errors.Is(err, errMalformed) {
		t.Error(err)
	}
}

func TestEncodingDoesNotAllocate(t *testing.T) {
	encode, dst := must(Plan(item, Options{}, []byte{0}, must(Schema(item, Options{}))(t)))(t), make([]byte, 0, 64)
	if n := testing.AllocsPerRun(10, func() { _, _ = encode(dst, compass) }); n > 0 {
		t.Errorf("it allocates %v times", n)
	}
}
