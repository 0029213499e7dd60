package readback_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"math"
	"net/http/httptest"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/sr"
	"github.com/twmb/franz-go/pkg/sr/srfake"
	"pgregory.net/rapid"

	"github.com/spoorcdc/spoor/compat-tests/apicurio"
	"github.com/spoorcdc/spoor/compat-tests/fuzzing"
	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/converters"
	"github.com/spoorcdc/spoor/connect/internal/readback"
	"github.com/spoorcdc/spoor/envelope"
)

func decimal(scale int) *envelope.Schema {
	return envelope.Schema{Type: envelope.TypeBytes, Optional: true, Name: envelope.DecimalName, Version: 1, Params: []envelope.Param{{Name: "scale", Value: strconv.Itoa(scale)}}}.Intern()
}

func structOf(name string, schemas ...*envelope.Schema) *envelope.Schema {
	s := envelope.Schema{Type: envelope.TypeStruct, Name: name}
	for i, of := range schemas {
		s.Fields = append(s.Fields, envelope.Field{Name: "field " + strconv.Itoa(i), Schema: of})
	}
	return s.Intern()
}

var (
	text       = envelope.Optional(envelope.TypeString)
	everything = structOf("Row", envelope.Optional(envelope.TypeInt16), envelope.Required(envelope.TypeInt64), envelope.Optional(envelope.TypeFloat32),
		envelope.Optional(envelope.TypeFloat64), envelope.Optional(envelope.TypeBoolean), text, envelope.Optional(envelope.TypeBytes), decimal(2), decimal(-2),
		envelope.Schema{Type: envelope.TypeInt64, Optional: true, Name: envelope.TimestampName}.Intern(),
		envelope.Schema{Type: envelope.TypeArray, Optional: true, Elem: decimal(3)}.Intern(),
		envelope.Schema{Type: envelope.TypeMap, Key: envelope.Required(envelope.TypeString), Elem: text}.Intern(),
		envelope.Schema{Type: envelope.TypeMap, Key: envelope.Required(envelope.TypeInt16), Elem: text}.Intern(),
		structOf("Point", text, envelope.Required(envelope.TypeFloat64)).AsOptional())
)

func draw(t *rapid.T, s *envelope.Schema) envelope.Value {
	if s.Optional && rapid.IntRange(0, 4).Draw(t, "null") == 0 {
		return envelope.Value{}
	}
	var items []envelope.Value
	switch s.Type {
	case envelope.TypeInt16:
		return envelope.Int(int64(rapid.Int16().Draw(t, "short")))
	case envelope.TypeInt64:
		return envelope.Int(rapid.Int64().Draw(t, "long"))
	case envelope.TypeFloat32:
		return envelope.Float(float64(rapid.Float32().Draw(t, "float")))
	case envelope.TypeFloat64:
		return envelope.Float(rapid.OneOf(rapid.Float64(), rapid.Just(math.Inf(-1)), rapid.Just(math.Copysign(0, -1))).Draw(t, "double"))
	case envelope.TypeBoolean:
		return envelope.Bool(rapid.Bool().Draw(t, "bool"))
	case envelope.TypeString:
		return envelope.String(rapid.String().Draw(t, "string"))
	case envelope.TypeBytes:
		// No first byte that a decimal could do without.
		return envelope.Bytes(append([]byte{rapid.ByteRange(1, 0xfe).Draw(t, "first")}, rapid.SliceOfN(rapid.Byte(), 0, 12).Draw(t, "bytes")...))
	case envelope.TypeArray:
		for range rapid.IntRange(0, 3).Draw(t, "elements") {
			items = append(items, draw(t, s.Elem))
		}
	case envelope.TypeMap:
		items = []envelope.Value{draw(t, s.Key), draw(t, s.Elem)}
	case envelope.TypeStruct:
		for _, f := range s.Fields {
			items = append(items, draw(t, f.Schema))
		}
	}
	return envelope.List(items)
}

type format struct {
	plan connect.EncoderPlanner
	readback.Format
}

func formats(t testing.TB) map[string]format {
	registry := srfake.New()
	t.Cleanup(registry.Close)
	client, err := sr.NewClient(sr.URLs(registry.URL()))
	if err != nil {
		t.Fatal(err)
	}
	second := httptest.NewServer(apicurio.Handler(client))
	t.Cleanup(second.Close)
	const json, avro = "org.apache.kafka.connect.json.JsonConverter", "io.confluent.connect.avro.AvroConverter"
	open := func(class string, keys map[string]string) format {
		all := converters.All()
		c := all[slices.IndexFunc(all, func(p connect.Plugin) bool { return p.Info().Class == class })].(connect.Converter)
		cfg, problems := c.Info().Settings.Parse(keys)
		plan, err1 := c.NewConverter(cfg, connect.RoleValue)
		read, err2 := c.(readback.Converter).ReadBack(cfg, connect.RoleValue)
		if err := errors.Join(connect.Failure(problems), err1, err2); err != nil {
			t.Fatal(err)
		}
		return format{plan, read}
	}
	return map[string]format{
		"schemas": open(json, nil),
		"numeric": open(json, map[string]string{"schemas.enable": "false", "decimal.format": "NUMERIC"}),
		"avro":    open(avro, map[string]string{"schema.registry.url": registry.URL(), "scrub.invalid.names": "true"}),
		"avro's JSON": open("io.apicurio.registry.utils.converter.AvroConverter", map[string]string{
			"apicurio.registry.url": second.URL + "/apis/registry/v3", "apicurio.registry.auto-register": "true", "apicurio.registry.avro.encoding": "JSON", "scrub.invalid.names": "true",
		}),
	}
}

func (f format) encoder(t testing.TB, s *envelope.Schema) envelope.Encoder {
	encode, err := f.plan(t.Context(), "topic", s)
	if err != nil {
		t.Fatal(err)
	}
	return encode
}

func TestReadsWhatTheConvertersWrite(t *testing.T) {
	for name, f := range formats(t) {
		encode := f.encoder(t, everything)
		rapid.Check(t, func(r *rapid.T) {
			row := draw(r, everything)
			data, err := encode([]byte{}, row)
			if err != nil {
				r.Fatal(err)
			}
			got, err := f.Decode(t.Context(), data, nil, readback.Want{Schema: everything, Whole: true}, new(envelope.Arena))
			if err != nil || !got.Equal(row) {
				r.Fatalf("%s: %q does not come back as it was: %v", name, data, err)
			}
			damaged := data[:rapid.IntRange(0, len(data)-1).Draw(r, "cut")]
			if _, err := f.Decode(t.Context(), damaged, nil, readback.Want{Schema: everything}, new(envelope.Arena)); !errors.Is(err, readback.ErrUnreadable) {
				r.Fatalf("%s: got %v for %q", name, err, damaged)
			}
		})
	}
}

func TestBothOfAvrosEncodingsAreShownAlike(t *testing.T) {
	all := formats(t)
	binary, text := all["avro"], all["avro's JSON"]
	encodeBinary, encodeText := binary.encoder(t, everything), text.encoder(t, everything)
	rapid.Check(t, func(r *rapid.T) {
		row := draw(r, everything)
		show := func(f format, encode envelope.Encoder) (shown map[string]any) {
			data, err := encode([]byte{}, row)
			if err == nil {
				data, err = f.JSON(t.Context(), data, nil)
			}
			if err := errors.Join(err, json.Unmarshal(data, &shown)); err != nil {
				r.Fatal(err)
			}
			delete(shown, "field_8") // Apicurio's schema has no decimal of a negative scale
			return shown
		}
		if got, want := show(text, encodeText), show(binary, encodeBinary); !reflect.DeepEqual(got, want) {
			r.Fatalf("got %v, want %v", got, want)
		}
	})
}

func TestReadsRecordsFromBeforeAnAlter(t *testing.T) {
	long := envelope.Optional(envelope.TypeInt64)
	was := structOf("Row", decimal(1), decimal(2), envelope.Required(envelope.TypeInt16), text)
	is := structOf("Row", decimal(2), decimal(1), long, long, text)
	for name, f := range formats(t) {
		data, _ := f.encoder(t, was)([]byte{}, envelope.List([]envelope.Value{envelope.Bytes([]byte{0xf1}), envelope.Bytes([]byte{15}), envelope.Int(7), envelope.String("7")}))
		for range 2 {
			v, err := f.Decode(t.Context(), data, nil, readback.Want{Schema: is}, new(envelope.Arena))
			if got := v.Items(); err != nil || !got[0].Equal(envelope.Bytes([]byte{0xff, 0x6a})) || !readback.IsMisfit(got[1]) || got[2].Int() != 7 || !readback.IsMisfit(got[3]) || !got[4].IsNull() {
				t.Errorf("%s: got %v, %v", name, got, err)
			}
		}
		if v, _ := f.Decode(t.Context(), data, nil, readback.Want{Schema: is, Whole: true}, new(envelope.Arena)); !readback.IsMisfit(v) {
			t.Errorf("%s: a struct with other fields counts as whole", name)
		}
	}
}

func FuzzDecode(f *testing.F) {
	const idSize = 5
	all, names := formats(f), []string{"schemas", "numeric", "avro"}
	rows := rapid.Custom(func(t *rapid.T) envelope.Value { return draw(t, everything) })
	var id []byte
	for i, name := range names {
		for seed := range 4 {
			data, err := all[name].encoder(f, everything)([]byte{}, rows.Example(seed))
			if err != nil {
				f.Fatal(err)
			}
			if name == "avro" {
				id, data = data[:idSize:idSize], data[idSize:]
			}
			f.Add(uint8(i), data)
		}
	}
	f.Add(uint8(1), []byte(`{"field 7":0e2147483646}`))
	f.Add(uint8(1), []byte(`{"field 10":[`+strings.Repeat("1e260000,", 20)+`1]}`))
	f.Add(uint8(0), []byte(`{"schema":{"field":"field 7","name":"`+envelope.DecimalName+`","parameters":{"scale":"-2147483646"}},"payload":{"field 7":"AA=="}}`))

	f.Fuzz(func(t *testing.T, which uint8, data []byte) {
		name := names[int(which)%len(names)]
		if name == "avro" {
			data = append(id, data...)
		}
		input := bytes.Clone(data)
		fuzzing.Bounded(t, len(data), func() {
			v, err := all[name].Decode(t.Context(), input, nil, readback.Want{Schema: everything}, new(envelope.Arena))
			if err != nil && !errors.Is(err, readback.ErrUnreadable) || err == nil && !fits(everything, v) || !bytes.Equal(input, data) {
				t.Fatalf("%s: got %v, %v", name, v, err)
			}
		})
	})
}

// fits reports whether each part of v is null, a misfit, or of the wanted kind.
func fits(s *envelope.Schema, v envelope.Value) bool {
	if v.IsNull() || readback.IsMisfit(v) {
		return true
	}
	items, parts := v.Items(), []*envelope.Schema{s.Elem}
	switch s.Type {
	case envelope.TypeBoolean:
		return v.Kind() == envelope.KindBool
	case envelope.TypeInt16, envelope.TypeInt64:
		return v.Kind() == envelope.KindInt
	case envelope.TypeFloat32, envelope.TypeFloat64:
		return v.Kind() == envelope.KindFloat
	case envelope.TypeString, envelope.TypeBytes:
		return v.Kind() == envelope.KindBytes
	case envelope.TypeMap:
		parts = []*envelope.Schema{s.Key, s.Elem}
	case envelope.TypeStruct:
		parts = nil
		for _, f := range s.Fields {
			parts = append(parts, f.Schema)
		}
	}
	for i, item := range items {
		if !fits(parts[i%len(parts)], item) {
			return false
		}
	}
	return v.Kind() == envelope.KindList && len(items)%len(parts) == 0
}
