package pgtypes

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"math/big"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/spoorcdc/spoor/connectors/internal/semantic"
	"github.com/spoorcdc/spoor/envelope"
)

func decode(t rapid.TB, m *Mapping, text string) envelope.Value {
	t.Helper()
	v, err := m.Decode([]byte(text), new(envelope.Arena))
	if err != nil {
		t.Fatalf("decode %q: %v", text, err)
	}
	return v
}

func TestIntegersAgreeWithStrconv(t *testing.T) {
	texts := rapid.OneOf(rapid.StringMatching(`-?[0-9]{0,19}`), rapid.StringMatching(`-?922337203685477580[6-9]`), rapid.StringMatching(`-?[1-9][0-9]{19}`))
	rapid.Check(t, func(t *rapid.T) {
		text := texts.Draw(t, "text")
		want, err := strconv.ParseInt(text, 10, 64)
		if got, ok := parseInt([]byte(text)); ok != (err == nil) || ok && got != want {
			t.Errorf("%q is %d, %t", text, got, ok)
		}
	})
}

func TestTimestampsAgreeWithPackageTime(t *testing.T) {
	m := mapType("time.precision.mode=microseconds", builtIn("timestamp"), -1)
	rapid.Check(t, func(t *rapid.T) {
		micros := rapid.Int64Range(-210866803200e6, math.MaxInt64-1).Draw(t, "micros")
		v := time.UnixMicro(micros).In(time.FixedZone("", rapid.SampledFrom([]int{0, 19800, -3600, -17762}).Draw(t, "offset")))
		year, era := v.Year(), ""
		if year < 1 {
			year, era = 1-year, " BC"
		}
		zone := strings.TrimSuffix(strings.TrimSuffix(v.Format("-07:00:00"), ":00"), ":00")
		text := fmt.Sprintf("%04d%s%s%s", year, v.Format("-01-02 15:04:05.999999"), zone, era)
		if got := decode(t, m, text).Int(); got != micros {
			t.Errorf("%s is %d, want %d", text, got, micros)
		}
	})
}

func TestIntervalsAreExactOrRefused(t *testing.T) {
	m := mapType("", builtIn("interval"), -1)
	rapid.Check(t, func(t *rapid.T) {
		months := rapid.OneOf(rapid.Just[int32](0), rapid.Int32()).Draw(t, "months")
		days, micros := rapid.Int32().Draw(t, "days"), rapid.Int64().Draw(t, "micros")
		sign, n := "+", uint64(micros)
		if micros < 0 {
			sign, n = "-", -n
		}
		text := fmt.Sprintf("%d years %d mons %+d days %s%02d:%02d:%02d.%06d", months/12, months%12, days, sign, n/3600e6, n/60e6%60, n/1e6%60, n%1e6)

		want := big.NewInt(int64(months)*2629800 + int64(days)*86400)
		want.Add(want.Mul(want, big.NewInt(1e6)), big.NewInt(micros))
		fits := want.IsInt64() && want.Int64() != math.MaxInt64 && want.Int64() != math.MinInt64
		got, err := m.Decode([]byte(text), nil)
		if fits && (err != nil || got.Int() != want.Int64()) || !fits && !errors.Is(err, semantic.ErrDoesNotFit) {
			t.Errorf("%s is %d with error %v, want %v", text, got.Int(), err, want)
		}
	})
}

func TestMoneyOfAnyLocale(t *testing.T) {
	for _, c := range []struct {
		text  string
		scale int
		want  string
	}{
		{"-$92,233,720,368,547,758.08", 2, "-92233720368547758.08"},
		{"($0.05)", 2, "-0.05"},
		{"1.234,50 €", 2, "1234.50"},
		{"CHF- 1’234.50", 2, "-1234.50"},
		{"￥-1,235", 0, "-1235"},
		{"د.ك. 1,234.567-", 3, "-1234.567"},
	} {
		money := builtIn("money")
		money.moneyScale = c.scale
		if got := decode(t, mapType("decimal.handling.mode=string", money, -1), c.text).Text(); got != c.want {
			t.Errorf("%s is %s, want %s", c.text, got, c.want)
		}
	}
}

func TestMoneyIsRoundedAwayFromZero(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		amount := big.NewRat(rapid.Int64().Draw(t, "cents"), 100)
		digits := rapid.IntRange(0, 4).Draw(t, "digits")
		got := decode(t, mapType(fmt.Sprint("money.fraction.digits=", digits), builtIn("money"), -1), "$"+amount.FloatString(2))
		want, err := semantic.DecimalPrecise.Fixed(0, digits).Encode([]byte(amount.FloatString(digits)), new(envelope.Arena))
		if err != nil || !got.Equal(want) {
			t.Errorf("%s at %d digits is %x, want %x (%v)", amount.FloatString(2), digits, got.Bytes(), want.Bytes(), err)
		}
	})
}

func TestBitsAgreeWithBigNumbers(t *testing.T) {
	m := mapType("", builtIn("varbit"), -1)
	rapid.Check(t, func(t *rapid.T) {
		text := rapid.StringMatching(`[01]{0,70}`).Draw(t, "bits")
		n, _ := new(big.Int).SetString("0"+text, 2)
		want := n.Bytes()
		slices.Reverse(want)
		if got := decode(t, m, text).Bytes(); !bytes.Equal(got, want) {
			t.Errorf("%s is %x, want %x", text, got, want)
		}
	})
}

var awkwardText = rapid.OneOf(
	rapid.SampledFrom([]string{"", "NULL", "null", "a", "=>"}),
	rapid.StringOf(rapid.SampledFrom([]rune("a\"\\,{}>= \n\x01é😀"))))

func TestArraysKeepEveryElement(t *testing.T) {
	m := mapType("", arrayType(builtIn("text")), -1)
	rapid.Check(t, func(t *rapid.T) {
		var written []string
		var want []envelope.Value
		for _, s := range rapid.SliceOf(rapid.Ptr(awkwardText, true)).Draw(t, "elements") {
			switch {
			case s == nil:
				written, want = append(written, "NULL"), append(want, envelope.Value{})
			case *s == "" || strings.EqualFold(*s, "NULL") || strings.ContainsAny(*s, "\"\\,{} \n"):
				written, want = append(written, quote(*s)), append(want, envelope.String(*s))
			default:
				written, want = append(written, *s), append(want, envelope.String(*s))
			}
		}
		text := rapid.SampledFrom([]string{"", "[-2:7]="}).Draw(t, "bounds") + "{" + strings.Join(written, ",") + "}"
		if got := decode(t, m, text); !got.Equal(envelope.List(want)) {
			t.Errorf("%s is %s", text, show(got))
		}
	})
}

func TestHstoreAgreesWithPackageJSON(t *testing.T) {
	m := mapType("", builtIn("hstore"), -1)
	rapid.Check(t, func(t *rapid.T) {
		want := rapid.MapOf(awkwardText, rapid.Ptr(awkwardText, true)).Draw(t, "pairs")
		var written []string
		for key, value := range want {
			if value == nil {
				written = append(written, quote(key)+"=>NULL")
			} else {
				written = append(written, quote(key)+"=>"+quote(*value))
			}
		}
		text := decode(t, m, strings.Join(written, ", ")).Bytes()
		var got map[string]*string
		if err := json.Unmarshal(text, &got); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s became %s (%v)", written, text, err)
		}
	})
}

func TestValueThatDoesNotFitNamesTheCure(t *testing.T) {
	mood := &pgType{name: "mood", isEnum: true, labels: []string{"ok"}, delimiter: ','}
	for _, c := range []struct {
		settings   string
		t          *pgType
		text, cure string
	}{
		{"", builtIn("numeric"), "NaN", "decimal.handling.mode"},
		{"", builtIn("timestamp"), "294276-12-31 23:59:59", "time.precision.mode"},
		{"time.precision.mode=nanoseconds", builtIn("timestamp"), "9999-12-31 00:00:00", "time.precision.mode"},
		{"", builtIn("interval"), "178000000 years", "interval.handling.mode"},
		{"time.precision.mode=structured", builtIn("interval"), "infinity", "time.precision.mode"},
		{"", arrayType(builtIn("int4")), "{{1},{2}}", "column.exclude.list"},
		{"", arrayType(builtIn("text")), "[0:0][1:1]={{a}}", "column.exclude.list"},
		{"", arrayType(mood), "{ok,NULL}", "column.exclude.list"},
		{"", builtIn("sparsevec"), "{1:1}/40000", "column.exclude.list"},
		{"", builtIn("bit"), "10", "column.exclude.list"},
	} {
		for _, mode := range []string{"fail", "warn", "skip"} {
			for _, notNull := range []bool{false, true} {
				var log bytes.Buffer
				mapper := NewMapper(config(c.settings+" event.converting.failure.handling.mode="+mode), nil, logTo(&log))
				v, err := mapper.mapping(Column{TypMod: -1, NotNull: notNull}, c.t).Decode([]byte(c.text), new(envelope.Arena))
				fails := mode == "fail" || notNull
				if fails && !strings.Contains(fmt.Sprint(err), c.cure) || !fails && (err != nil || !v.IsNull()) {
					t.Errorf("%s under %s, NOT NULL %t: got %s and error %v", c.text, mode, notNull, show(v), err)
				}
				if warned := strings.Contains(log.String(), c.cure); warned != (!fails && mode == "warn") {
					t.Errorf("%s under %s, NOT NULL %t: logged %q", c.text, mode, notNull, log.String())
				}
			}
		}
	}
}
