package jsonenc

import (
	"encoding/base64"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"unicode/utf16"

	"pgregory.net/rapid"

	"github.com/spoorcdc/spoor/envelope"
	"github.com/spoorcdc/spoor/envelope/internal/javatext"
)

// What Java itself writes is held by the tests of the converters.

func slowString(s []byte) string {
	short := map[uint16]string{'"': `\"`, '\\': `\\`, '\b': `\b`, '\t': `\t`, '\n': `\n`, '\f': `\f`, '\r': `\r`}
	text := `"`
	for _, u := range utf16.Encode([]rune(string(javatext.AppendText(nil, s)))) {
		switch {
		case short[u] != "":
			text += short[u]
		case u < ' ' || utf16.IsSurrogate(rune(u)):
			text += fmt.Sprintf(`\u%04X`, u)
		default:
			text += string(rune(u))
		}
	}
	return text + `"`
}

func slowValue(s *envelope.Schema, v envelope.Value) string {
	if v.IsNull() {
		if v = s.Default; v.IsNull() {
			return "null"
		}
	}
	var parts []string
	switch s.Type {
	case envelope.TypeBoolean:
		return strconv.FormatBool(v.Bool())
	case envelope.TypeString:
		return slowString(v.Bytes())
	case envelope.TypeBytes:
		return `"` + base64.StdEncoding.EncodeToString(v.Bytes()) + `"`
	case envelope.TypeArray:
		for _, item := range v.Items() {
			parts = append(parts, slowValue(s.Elem, item))
		}
		return "[" + strings.Join(parts, ",") + "]"
	case envelope.TypeMap:
		form, whole := "[%s,%s]", "[%s]"
		if s.Key.Type == envelope.TypeString {
			form, whole = "%s:%s", "{%s}"
		}
		for pair := range slices.Chunk(v.Items(), 2) {
			parts = append(parts, fmt.Sprintf(form, slowValue(s.Key, pair[0]), slowValue(s.Elem, pair[1])))
		}
		return fmt.Sprintf(whole, strings.Join(parts, ","))
	case envelope.TypeStruct:
		for i, f := range s.Fields {
			parts = append(parts, slowString([]byte(f.Name))+":"+slowValue(f.Schema, v.Items()[i]))
		}
		return "{" + strings.Join(parts, ",") + "}"
	}
	return strconv.FormatInt(v.Int(), 10)
}

func drawSchema(t *rapid.T, depth int) *envelope.Schema {
	types := []envelope.Type{envelope.TypeInt64, envelope.TypeString, envelope.TypeBoolean, envelope.TypeBytes}
	keys := rapid.SampledFrom(types)
	if depth > 0 {
		types = append([]envelope.Type{envelope.TypeStruct, envelope.TypeArray, envelope.TypeMap}, types...)
	}
	s := envelope.Schema{Type: rapid.SampledFrom(types).Draw(t, "type")}
	switch s.Type {
	case envelope.TypeMap:
		s.Key, s.Elem = envelope.Required(keys.Draw(t, "key")), drawSchema(t, depth-1)
	case envelope.TypeArray:
		s.Elem = drawSchema(t, depth-1)
	case envelope.TypeStruct:
		for _, name := range rapid.SliceOfN(rapid.StringN(0, 40, -1), 0, 4).Draw(t, "names") {
			s.Fields = append(s.Fields, envelope.Field{Name: name, Schema: drawSchema(t, depth-1)})
		}
	}
	if rapid.Bool().Draw(t, "has default") {
		s.Default = drawValue(t, &s)
	}
	s.Optional = rapid.Bool().Draw(t, "optional")
	return s.Intern()
}

func drawValue(t *rapid.T, s *envelope.Schema) envelope.Value {
	if (s.Optional || !s.Default.IsNull()) && rapid.Bool().Draw(t, "null") {
		return envelope.Value{}
	}
	var items []envelope.Value
	switch s.Type {
	case envelope.TypeInt64:
		return envelope.Int(rapid.Int64().Draw(t, "int"))
	case envelope.TypeBoolean:
		return envelope.Bool(rapid.Bool().Draw(t, "bool"))
	case envelope.TypeString, envelope.TypeBytes:
		pieces := rapid.OneOf(rapid.StringMatching(`[a-z]{0,20}`), rapid.String(), rapid.Just("\xe2\x82"))
		return envelope.String(strings.Join(rapid.SliceOf(pieces).Draw(t, "text"), ""))
	case envelope.TypeStruct:
		for _, f := range s.Fields {
			items = append(items, drawValue(t, f.Schema))
		}
	default:
		for range rapid.IntRange(0, 3).Draw(t, "entries") {
			if s.Key != nil {
				items = append(items, drawValue(t, s.Key))
			}
			items = append(items, drawValue(t, s.Elem))
		}
	}
	return envelope.List(items)
}

func TestEqualsSlowTwin(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := drawSchema(t, 3)
		v := drawValue(t, s)
		encode, err := Plan(s, Options{})
		if err != nil {
			t.Fatal(err)
		}
		dst := append(make([]byte, 0, rapid.IntRange(1, 200).Draw(t, "room")), '>')
		got, err := encode(dst, v)
		if want := ">" + slowValue(s, v); err != nil || string(got) != want {
			t.Fatalf("got  %s (%v)\nwant %s", got, err, want)
		}
	})
}

func TestConstantsAreWrittenAsAnyStruct(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		s := envelope.Schema{Type: envelope.TypeStruct, Fields: []envelope.Field{{Name: "f", Schema: drawSchema(t, 2)}}}.Intern()
		encode, err := Plan(s, Options{})
		if err != nil {
			t.Fatal(err)
		}
		var values []envelope.Value
		for fields := make([]envelope.Value, 1); len(values) < 6; { // which a constant must not borrow
			fields[0] = drawValue(t, s.Fields[0].Schema)
			values = append(values, envelope.Constant(fields), envelope.List(slices.Clone(fields)))
		}
		for _, i := range rapid.SliceOfN(rapid.IntRange(0, 5), 8, 8).Draw(t, "order") {
			got, err := encode([]byte(">"), values[i])
			if want := ">" + slowValue(s, values[i|1]); err != nil || string(got) != want {
				t.Fatalf("got  %s (%v)\nwant %s", got, err, want)
			}
		}
	})
}

func TestEveryByteAtEveryPlaceInAString(t *testing.T) {
	for length := 1; length <= 25; length++ {
		for at := range length {
			for b := range 256 {
				s := []byte("abcdefghijklmnopqrstuvwxyz"[:length])
				s[at] = byte(b)
				if got, want := string(appendString(nil, s)), slowString(s); got != want {
					t.Fatalf("got %s, want %s", got, want)
				}
			}
		}
	}
}

func FuzzString(f *testing.F) {
	f.Add([]byte("plain text, a \" and \xf0\x9f\x98\x80\xed\xa0"))
	f.Fuzz(func(t *testing.T, s []byte) {
		if got, want := string(appendString(nil, s)), slowString(s); got != want {
			t.Fatalf("got %s, want %s", got, want)
		}
	})
}

func TestErrorsNameTheField(t *testing.T) {
	schema, _ := structOf("after", nested(structOf("id", 1)))
	encode, err := Plan(schema, Options{})
	if err != nil {
		t.Fatal(err)
	}
	for want, row := range map[string][]envelope.Value{
		"field after.id is null":      {{}},
		"field after.id does not fit": {envelope.String("1")},
		"field after does not fit":    {envelope.Int(1), envelope.Int(2)},
	} {
		_, err := encode([]byte{}, envelope.List([]envelope.Value{envelope.List(row)}))
		if err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

type typed struct {
	schema *envelope.Schema
	value  envelope.Value
}

func nested(s *envelope.Schema, v envelope.Value) typed { return typed{s, v} }

// structOf takes names and values in turn.
func structOf(pairs ...any) (*envelope.Schema, envelope.Value) {
	s := envelope.Schema{Type: envelope.TypeStruct}
	var values []envelope.Value
	for pair := range slices.Chunk(pairs, 2) {
		field := typed{schema: envelope.Optional(envelope.TypeString)}
		switch v := pair[1].(type) {
		case int:
			field = typed{envelope.Required(envelope.TypeInt64), envelope.Int(int64(v))}
		case string:
			field = typed{envelope.Required(envelope.TypeString), envelope.String(v)}
		case []byte:
			field = typed{envelope.Required(envelope.TypeBytes), envelope.Bytes(v)}
		case bool:
			field = typed{envelope.Required(envelope.TypeBoolean), envelope.Bool(v)}
		case typed:
			field = v
		}
		s.Fields = append(s.Fields, envelope.Field{Name: pair[0].(string), Schema: field.schema})
		values = append(values, field.value)
	}
	return s.Intern(), envelope.List(values)
}

func BenchmarkChangeEvent(b *testing.B) {
	const ms = 1767225600123
	schema, event := structOf("before", nil,
		"after", nested(structOf("id", 1234567, "account_id", 98765, "quantity", 17, "status", 3,
			"name", "customer name 1234567", "email", "u1234567@example.com", "note", "a note of some length",
			"amount", []byte{1, 226, 64}, "created_at", "2026-01-01T00:00:00.123456Z", "active", true)),
		"source", nested(structOf("version", "3.7.1.Final", "connector", "postgresql", "name", "bench", "ts_ms", ms,
			"snapshot", "false", "db", "postgres", "sequence", `["26650480","26650648"]`, "ts_us", ms*1000, "ts_ns", ms*1000000,
			"schema", "public", "table", "orders", "txId", 751, "lsn", 26650648, "xmin", nil, "origin", nil, "origin_lsn", nil)),
		"transaction", nil, "op", "c", "ts_ms", ms, "ts_us", ms*1000, "ts_ns", ms*1000000)
	for _, opts := range []Options{{}, {Schemas: true}} {
		b.Run(fmt.Sprint("schemas=", opts.Schemas), func(b *testing.B) {
			encode, err := Plan(schema, opts)
			if err != nil {
				b.Fatal(err)
			}
			b.ReportAllocs()
			dst := make([]byte, 0, 8<<10)
			for b.Loop() {
				if dst, err = encode(dst[:0], event); err != nil {
					b.Fatal(err)
				}
			}
			b.SetBytes(int64(len(dst)))
		})
	}
}
