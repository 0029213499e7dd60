package harness

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"golang.org/x/tools/txtar"

	"github.com/spoorcdc/spoor/compat-tests/internal/testbed"
)

func parse(t *testing.T, text string) *Case {
	t.Helper()
	c, err := parseCase(filepath.Join(t.TempDir(), "case.txtar"), txtar.Parse([]byte(text)))
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// An outcome is the raw output of a made-up run.
type outcome struct {
	reply  testbed.Reply
	topics []topic
}

// newOutcome returns the output of a run whose clocks, positions and identities
// all depend on the seed.
func newOutcome(seed int) *outcome {
	record := func(partition int32, op string, n int) *kgo.Record {
		ms, lsn := 1_700_000_000_000+seed+n, seed*(1000+n)
		return &kgo.Record{
			Partition: partition,
			Key:       fmt.Appendf(nil, `{"id":%d}`, n),
			Headers: []kgo.RecordHeader{
				{Key: "__debezium.context.taskId", Value: []byte("0")},
				{Key: "__debezium.context.runId", Value: fmt.Appendf(nil, "%08d-0000-7000-8000-000000000000", seed)},
			},
			Value: fmt.Appendf(nil, `{"schema":{"type":"struct","fields":[{"type":"struct","fields":[{"type":"int32","field":"id"},`+
				`{"type":"double","field":"price"}],"name":"Value","field":"after"}],"name":"Envelope"},`+
				`"payload":{"after":{"id":%d,"price":1.0,"version":"v1","body":"%s"},"source":{"version":"%d.0","connector":"postgresql",`+
				`"ts_ms":%d,"sequence":"[null,\"%d\"]","ts_us":%[4]d000,"ts_ns":%[4]d000000,"schema":"public","txId":%[6]d,"lsn":%[5]d},"op":"%[7]s"}}`,
				n, strings.Repeat("x", 2000), seed, ms, lsn, seed+n/4, op),
		}
	}
	return &outcome{
		reply: testbed.Reply{
			Status: http.StatusCreated,
			Header: http.Header{"Location": {"/connectors/shop"}, "Content-Type": {"application/json"}},
			Body:   fmt.Appendf(nil, `{"name":"shop","tasks":[],"trace":"at line %d"}`, seed),
		},
		topics: []topic{{name: "shop.item", partitions: 2, records: []*kgo.Record{
			record(0, "r", 1), record(0, "c", 2), record(0, "c", 3), record(0, "c", 4), {Partition: 1, Key: []byte(`{"id":5}`)},
		}}},
	}
}

func (o *outcome) transcript() *Transcript {
	tr := &Transcript{}
	tr.add("POST /connectors", replyLines(o.reply))
	tr.addTopics(o.topics, nil, func(text string) string { return text })
	return tr
}

func (o *outcome) record(i int) *kgo.Record { return o.topics[0].records[i] }

func replace(data *[]byte, old, with string) {
	*data = []byte(strings.Replace(string(*data), old, with, 1))
}

func inValue(i int, old, with string) func(*outcome) {
	return func(o *outcome) { replace(&o.record(i).Value, old, with) }
}

// recorded returns the record of a run, after a round trip through its file.
func recorded(t *testing.T, c *Case) *Transcript {
	t.Helper()
	if err := newOutcome(7).transcript().Write(c.RecordPath()); err != nil {
		t.Fatal(err)
	}
	record, err := c.Record()
	if err != nil {
		t.Fatal(err)
	}
	return record
}

func TestRunsThatDifferOnlyInWhatIsMaskedAreEqual(t *testing.T) {
	c := parse(t, "-- POST /connectors --\n")
	other := newOutcome(9)
	other.reply.Body = []byte(`{"trace": "elsewhere", "tasks": [], "name": "shop"}`)
	replace(&other.record(0).Value, `"lsn":9009`, `"lsn":99999`) // in the snapshot
	if findings := c.Compare(recorded(t, c), other.transcript()); findings != nil {
		t.Errorf("got %s", strings.Join(findings, "\n"))
	}
	if file, _ := os.ReadFile(c.RecordPath()); strings.Count(string(file), `"field":"price"`) != 1 {
		t.Errorf("the schema is not stored exactly once:\n%s", file)
	}
}

func TestPlantedDifferencesAreNoticed(t *testing.T) {
	c := parse(t, "-- POST /connectors --\n")
	record := recorded(t, c)
	for name, plant := range map[string]func(*outcome){
		"status":              func(o *outcome) { o.reply.Status = http.StatusOK },
		"location":            func(o *outcome) { o.reply.Header.Del("Location") },
		"null for empty list": func(o *outcome) { replace(&o.reply.Body, "[]", "null") },
		"masked member gone":  func(o *outcome) { replace(&o.reply.Body, `"at line 9"`, "null") },

		"topic's name":    func(o *outcome) { o.topics[0].name = "shop.items" },
		"surplus topic":   func(o *outcome) { o.topics = append(o.topics, topic{name: "more", partitions: 1}) },
		"partition count": func(o *outcome) { o.topics[0].partitions = 3 },
		"topic's setting": func(o *outcome) { o.topics[0].settings = []string{"cleanup.policy=compact"} },
		"other partition": func(o *outcome) { o.record(3).Partition = 1 },
		"lost record":     func(o *outcome) { o.topics[0].records = o.topics[0].records[:4] },
		"repeated record": func(o *outcome) { o.topics[0].records = append(o.topics[0].records, o.record(4)) },
		"swapped records": func(o *outcome) { slices.Reverse(o.topics[0].records[1:3]) },

		"space in a key":      func(o *outcome) { replace(&o.record(1).Key, ":", ": ") },
		"header's value":      func(o *outcome) { o.record(2).Headers[0].Value = []byte("1") },
		"headers' order":      func(o *outcome) { slices.Reverse(o.record(2).Headers) },
		"no headers":          func(o *outcome) { o.record(2).Headers = nil },
		"empty for tombstone": func(o *outcome) { o.record(4).Value = []byte{} },

		"number's format":      inValue(1, `"price":1.0`, `"price":1`),
		"fields' order":        inValue(1, `"id":2,"price":1.0`, `"price":1.0,"id":2`),
		"column named version": inValue(1, `"v1"`, `"v2"`),
		"byte of a long value": inValue(1, "xxx", "xyx"),
		"type in a schema":     inValue(2, "int32", "int64"),
		"space in a schema":    inValue(2, `"id"},`, `"id"}, `),
		"time's unit":          inValue(1, `"ts_ms":1700000000011`, `"ts_ms":1700000000011000`),
		"LSNs' order":          inValue(1, `"lsn":9018`, `"lsn":9999`),
		"LSN of zero":          inValue(0, `"lsn":9009`, `"lsn":0`),
		"sequence":             inValue(1, `\"9018\"`, `\"9027\"`),
		"transaction's bounds": inValue(2, `"txId":9`, `"txId":10`),
	} {
		got := newOutcome(9)
		plant(got)
		if c.Compare(record, got.transcript()) == nil {
			t.Errorf("%s: not noticed", name)
		}
	}
}

func TestComparePositions(t *testing.T) {
	want := newOutcome(9).transcript()
	for name, test := range map[string]struct {
		plant   func(*outcome)
		noticed bool
	}{
		"snapshot's LSN": {inValue(0, `"lsn":9009`, `"lsn":9010`), false},
		"streamed LSN":   {inValue(3, `"lsn":9036`, `"lsn":9037`), true},
		"transaction id": {inValue(3, `"txId":10`, `"txId":11`), true},
		"commit time":    {inValue(3, `"ts_us":1700000000013000`, `"ts_us":1700000000013001`), true},
	} {
		got := newOutcome(9)
		test.plant(got)
		if finding := ComparePositions(want, got.transcript()); (finding != "") != test.noticed {
			t.Errorf("%s: got %q, want noticed = %t", name, finding, test.noticed)
		}
	}
}

func TestDeclaredDifferences(t *testing.T) {
	const step = "-- POST /connectors --\n"
	for name, test := range map[string]struct {
		declaration string
		plant       func(*outcome)
	}{
		"edit of a reply": {"-- differs id --\n- 201\n+ 200\n", func(o *outcome) { o.reply.Status = http.StatusOK }},
		"dropped line":    {"-- differs id --\n- Location<any>\n", func(o *outcome) { o.reply.Header.Del("Location") }},
		"whole reply": {"-- differs id --\n400\n{\"message\":\"<any>\"}\n", func(o *outcome) {
			o.reply = testbed.Reply{Status: http.StatusBadRequest, Body: []byte(`{"message":"no"}`)}
		}},
		"edit of topics": {"-- differs id topic <any> --\n- \"id\":2,<any>,\n+ \"id\":2,\"price\":null,\n", inValue(1, "1.0", "null")},
		"further topic": {"-- differs id topic more --\npartitions=1\n", func(o *outcome) {
			o.topics = append(o.topics, topic{name: "more", partitions: 1})
		}},
	} {
		t.Run(name, func(t *testing.T) {
			c := parse(t, step+test.declaration)
			expected, err := c.Expected(recorded(t, c))
			if err != nil {
				t.Fatal(err)
			}
			got := newOutcome(9)
			if c.Compare(expected, got.transcript()) == nil {
				t.Error("what the record has is still accepted")
			}
			test.plant(got)
			if findings := c.Compare(expected, got.transcript()); findings != nil {
				t.Errorf("what was declared is refused: %s", strings.Join(findings, "\n"))
			}
		})
	}

	c := parse(t, step+"-- differs id --\n- 500\n+ 400\n")
	if _, err := c.Expected(recorded(t, c)); err == nil {
		t.Error("a difference that does not fit the record was accepted")
	}
}

func TestAtLeastAllowsOnlyFurtherLines(t *testing.T) {
	c := parse(t, "-- GET /list --\n-- at-least --\n")
	list := func(lines ...string) *Transcript { return &Transcript{sections: []section{{"GET /list", lines}}} }
	if findings := c.Compare(list("a", "c"), list("a", "b", "c")); findings != nil {
		t.Errorf("a further line: %q", findings)
	}
	if c.Compare(list("a", "c"), list("a", "b")) == nil {
		t.Error("a missing line was not noticed")
	}
}
