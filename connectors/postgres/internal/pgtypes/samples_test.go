package pgtypes

import (
	"errors"
	"fmt"
	"log/slog"
	"math"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/spoorcdc/spoor/compat-tests/fuzzing"
	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/envelope"
)

// samples has a text of each type that has a codec.
var samples = []struct {
	key    string
	typmod int32
	text   string
}{
	{"bool", -1, "t"},
	{"int2", -1, "-32768"},
	{"int4", -1, "2147483647"},
	{"int8", -1, "-9223372036854775808"},
	{"float4", -1, "1.1754944e-38"},
	{"float8", -1, "-1.7976931348623157e+308"},
	{"numeric", -1, "-123456789012345678901234567890123456789012345678901234567890.1234500"},
	{"numeric", 12<<16 + 2 + typmodHeader, "1234.50"},
	{"money", -1, "-$1,234.56"},
	{"text", -1, `a "quoted", \ text`},
	{"jsonb", -1, `{"a": [1, 2]}`},
	{"uuid", -1, "76019d1a-ad2e-4b22-96e9-1a6d6543c818"},
	{"hstore", -1, `"a"=>"1", "b\"c"=>NULL, "é"=>"x\\y"`},
	{"bytea", -1, `\x00fffe`},
	{"bit", 1, "1"},
	{"varbit", -1, "0101010101"},
	{"date", -1, "0044-03-15 BC"},
	{"time", 2, "23:59:59.99"},
	{"timetz", -1, "01:02:03.456789-05:30:15"},
	{"timestamp", -1, "2020-02-29 01:02:03.4567"},
	{"timestamptz", -1, "2020-02-29 01:02:03.4567+00"},
	{"interval", -1, "-1 years -2 mons +3 days -04:05:06.78"},
	{"point", -1, "(1.5,-2)"},
	{"line", -1, "{1,2,3}"},
	{"lseg", -1, "[(1,2),(3,4)]"},
	{"box", -1, "(3,4),(1,2)"},
	{"path", -1, "((1,2),(3,4),(5,6))"},
	{"polygon", -1, "((1,2),(3,4),(5,0))"},
	{"circle", -1, "<(1,2),3>"},
	{"geometry", -1, "0101000020E6100000000000000000F03F0000000000000040"},
	{"geography", -1, "0101000020E6100000000000000000F03F0000000000000040"},
	{"vector", 3, "[1.1,2,1e-07]"},
	{"halfvec", -1, "[1.0996094,2]"},
	{"sparsevec", -1, "{1:1.1,17:2}/100"},
	{"pg_lsn", -1, "16/B374D848"},
}

// modeSets has every value of every mode at least once.
var modeSets = []string{
	"",
	"decimal.handling.mode=double time.precision.mode=connect binary.handling.mode=hex interval.handling.mode=string hstore.handling.mode=map",
	"decimal.handling.mode=string time.precision.mode=isostring binary.handling.mode=base64 unavailable.value.placeholder=hex:ff00",
	"time.precision.mode=structured binary.handling.mode=base64-url-safe money.fraction.digits=1",
	"time.precision.mode=nanoseconds money.fraction.digits=30",
	"time.precision.mode=microseconds",
	"time.precision.mode=adaptive_time_microseconds",
}

func config(settings string) connect.Config {
	raw := map[string]string{}
	for _, setting := range strings.Fields(settings) {
		key, value, _ := strings.Cut(setting, "=")
		raw[key] = value
	}
	cfg, problems := Settings.Parse(raw)
	if err := connect.Failure(problems); err != nil {
		panic(err)
	}
	return cfg
}

func builtIn(key string) *pgType {
	return &pgType{name: key, key: key, delimiter: ',', moneyScale: 2}
}

func arrayType(elem *pgType) *pgType {
	return &pgType{name: "_" + elem.name, key: "_" + elem.key, elem: elem}
}

// mapType maps a NOT NULL column without a database.
func mapType(settings string, t *pgType, typmod int32) *Mapping {
	return NewMapper(config(settings), nil, slog.New(slog.DiscardHandler)).mapping(Column{TypMod: typmod, NotNull: true}, t)
}

func quote(s string) string {
	return `"` + strings.NewReplacer(`"`, `\"`, `\`, `\\`).Replace(s) + `"`
}

type subject struct {
	name string
	*Mapping
	text string
}

// subjects maps each sample, and arrays of it, under each set of modes.
func subjects() (all []subject) {
	for _, modes := range modeSets {
		for _, s := range samples {
			name, settings := fmt.Sprintf("%s under %q", s.key, modes), modes+" include.unknown.datatypes=true"
			all = append(all, subject{name, mapType(settings, builtIn(s.key), s.typmod), s.text})
			if array := mapType(settings, arrayType(builtIn(s.key)), s.typmod); array != nil {
				all = append(all, subject{"array of " + name, array, "{" + quote(s.text) + "," + quote(s.text) + "}"})
			}
		}
	}
	return all
}

// fits returns an error unless v is a value of the schema.
func fits(s *envelope.Schema, v envelope.Value) error {
	if v.IsNull() && s.Optional {
		return nil
	}
	var ok bool
	var errs []error
	items := v.Items()
	switch s.Type {
	case envelope.TypeInt8, envelope.TypeInt16, envelope.TypeInt32, envelope.TypeInt64:
		unused := 64 - 8<<(s.Type-envelope.TypeInt8)
		ok = v.Kind() == envelope.KindInt && v.Int()<<unused>>unused == v.Int()
	case envelope.TypeFloat32:
		ok = v.Kind() == envelope.KindFloat && (math.IsNaN(v.Float()) || float64(float32(v.Float())) == v.Float())
	case envelope.TypeFloat64:
		ok = v.Kind() == envelope.KindFloat
	case envelope.TypeBoolean:
		ok = v.Kind() == envelope.KindBool
	case envelope.TypeString:
		ok = v.Kind() == envelope.KindBytes && utf8.Valid(v.Bytes())
	case envelope.TypeBytes:
		ok = v.Kind() == envelope.KindBytes
	case envelope.TypeArray, envelope.TypeMap:
		ok = v.Kind() == envelope.KindList && (s.Key == nil || len(items)%2 == 0)
		for i, item := range items {
			if s.Key != nil && i%2 == 0 {
				errs = append(errs, fits(s.Key, item))
			} else {
				errs = append(errs, fits(s.Elem, item))
			}
		}
	case envelope.TypeStruct:
		ok = len(items) == len(s.Fields)
		for i := 0; ok && i < len(items); i++ {
			errs = append(errs, fits(s.Fields[i].Schema, items[i]))
		}
	}
	if !ok {
		return fmt.Errorf("%s is not a value of %v %s", show(v), s.Type, s.Name)
	}
	return errors.Join(errs...)
}

func show(v envelope.Value) string {
	switch v.Kind() {
	case envelope.KindBool:
		return fmt.Sprint(v.Bool())
	case envelope.KindInt:
		return fmt.Sprint(v.Int())
	case envelope.KindFloat:
		return fmt.Sprint(v.Float())
	case envelope.KindBytes:
		return fmt.Sprintf("%q", v.Bytes())
	case envelope.KindList:
		var items []string
		for _, item := range v.Items() {
			items = append(items, show(item))
		}
		return fmt.Sprint(items)
	default:
		return "null"
	}
}

func TestValuesAndStandInsFitTheirSchemas(t *testing.T) {
	for _, s := range subjects() {
		decoded, err := s.Decode([]byte(s.text), new(envelope.Arena))
		if err != nil {
			t.Errorf("%s: %v", s.name, err)
		}
		for what, v := range map[string]envelope.Value{"value": decoded, "placeholder": s.Placeholder, "filler": s.Filler} {
			if err := fits(s.Schema, v); err != nil || v.IsNull() {
				t.Errorf("%s: the %s is %s: %v", s.name, what, show(v), err)
			}
		}
	}
}

func TestDecodingDoesNotAllocate(t *testing.T) {
	var a envelope.Arena
	for _, s := range subjects() {
		text := []byte(s.text)
		allocations := testing.AllocsPerRun(5, func() {
			a.Reset()
			if _, err := s.Decode(text, &a); err != nil {
				t.Fatalf("%s: %v", s.name, err)
			}
		})
		if allocations > 0 {
			t.Errorf("%s: %v allocations", s.name, allocations)
		}
	}
}

// checkAnyText holds a decoder to what it promises for any input.
func checkAnyText(s subject, text string, a *envelope.Arena) error {
	a.Reset()
	input := slices.Clip([]byte(text))
	v, err := s.Decode(input, a)
	switch {
	case string(input) != text:
		return errors.New("the decoder changed its input")
	case err != nil && len(text) > 24 && strings.Contains(err.Error(), text):
		return fmt.Errorf("the error quotes the row: %w", err)
	case err != nil || !utf8.ValidString(text):
		return nil
	default:
		return fits(s.Schema, v)
	}
}

func TestDamagedTextGivesAnErrorOrAValue(t *testing.T) {
	all, a := subjects(), new(envelope.Arena)
	splinters := rapid.StringOfN(rapid.SampledFrom([]rune(`0199-+.:, "\{}[]()<>=/eNx`)), 0, 4, -1)
	rapid.Check(t, func(t *rapid.T) {
		at, cut, splinter := rapid.IntRange(0, 500).Draw(t, "at"), rapid.IntRange(0, 60).Draw(t, "cut"), splinters.Draw(t, "splinter")
		for _, s := range all {
			start := at % (len(s.text) + 1)
			text := s.text[:start] + splinter + s.text[min(start+cut, len(s.text)):]
			if err := checkAnyText(s, text, a); err != nil {
				t.Fatalf("%s, %q: %v", s.name, text, err)
			}
		}
	})
}

func FuzzDecode(f *testing.F) {
	all, a := subjects(), new(envelope.Arena)
	for i, s := range all {
		f.Add(uint16(i), s.text)
	}
	f.Fuzz(func(t *testing.T, i uint16, text string) {
		s := all[int(i)%len(all)]
		fuzzing.Bounded(t, len(text), func() {
			if err := checkAnyText(s, text, a); err != nil {
				t.Fatalf("%s: %v", s.name, err)
			}
		})
	})
}

func BenchmarkDecode(b *testing.B) {
	for _, s := range samples {
		b.Run(s.key, func(b *testing.B) {
			m, text, a := mapType("include.unknown.datatypes=true", builtIn(s.key), s.typmod), []byte(s.text), new(envelope.Arena)
			for i := 0; b.Loop(); i++ {
				if i%1024 == 0 {
					a.Reset()
				}
				if _, err := m.Decode(text, a); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
