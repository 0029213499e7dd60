package peek

import (
	"fmt"
	"reflect"
	"strings"
	"testing"
)

func TestValuesBecomeText(t *testing.T) {
	typed := func(schema, value string) string {
		return fmt.Sprintf(`{"schema":{"fields":[{"field":"v",%s}]},"payload":{"v":%s}}`, schema, value)
	}
	const cents = `"name":"org.apache.kafka.connect.data.Decimal","parameters":{"scale":"2"}`
	for data, want := range map[string]Row{
		`{"2":9007199254740993,"1":0.10,"s":"<b>\n","n":null,"b":true,"j":[1e400]}`: {
			{Name: "2", Type: "number", Text: "9007199254740993"}, {Name: "1", Type: "number", Text: "0.10"}, {Name: "s", Type: "string", Text: "<b>\n"},
			{Name: "n", Type: "null", Text: "null"}, {Name: "b", Type: "boolean", Text: "true"}, {Name: "j", Type: "json", Text: "[1e400]"},
		},
		`null`:                          nil,
		`7`:                             {{Type: "number", Text: "7"}},
		`7-11`:                          {{Type: "string", Text: "7-11"}},
		"\x00\xff":                      {{Type: "bytes", Text: "AP8="}},
		"a" + strings.Repeat("é", 1000): {{Type: "string", Text: "a" + strings.Repeat("é", 999), Cut: true}},
		typed(cents, `"B88="`):          {{Name: "v", Type: "string", Text: "B88=", Meaning: "19.99"}},
		typed(cents, `"/w=="`):          {{Name: "v", Type: "string", Text: "/w==", Meaning: "-0.01"}},
		typed(cents, `19.99`):           {{Name: "v", Type: "number", Text: "19.99"}},
		typed(`"name":"io.debezium.time.Date"`, `-1`):                {{Name: "v", Type: "number", Text: "-1", Meaning: "1969-12-31"}},
		typed(`"name":"io.debezium.time.MicroTimestamp"`, `1500000`): {{Name: "v", Type: "number", Text: "1500000", Meaning: "1970-01-01 00:00:01.5"}},
	} {
		if before, got := imagesOf([]byte(data)); before != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%.80s: got %.200v and %.200v, want %.200v", data, fmt.Sprint(before), fmt.Sprint(got), fmt.Sprint(want))
		}
	}
}

func TestAWideRowStaysSmall(t *testing.T) {
	field := `"c":"` + strings.Repeat("x", 5000) + `"`
	row := rowOf([]byte("{" + strings.Repeat(field+",", 999) + field + "}"))
	if len(row) != 1000 || row.size() > 128<<10 || !row[999].Cut {
		t.Errorf("%d fields take %d bytes", len(row), row.size())
	}
}
