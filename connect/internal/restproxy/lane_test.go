package restproxy

import (
	"bytes"
	"encoding/json"
	"io"
	"math/rand/v2"
	"net/http"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
)

// mistreat answers a request as badly as a proxy may, and adds to the partition's log.
// Records whose value is "unfit" are refused, with some of those around them.
func mistreat(random *rand.Rand, request []*kgo.Record, log *[]*kgo.Record) answer {
	reports := make([]report, len(request))
	tainted := slices.ContainsFunc(request, func(r *kgo.Record) bool { return r.Value != nil })
	for _, i := range random.Perm(len(request)) {
		switch {
		case request[i].Value != nil, tainted && random.IntN(2) == 0:
			reports[i] = report{Code: kafkaError, Message: "larger than"}
		case random.IntN(8) == 0:
			reports[i] = report{Code: 50003}
		default:
			reports[i] = report{Code: 200, Offset: int64(len(*log))}
			*log = append(*log, request[i])
		}
	}
	switch random.IntN(8) {
	case 0:
		return answer{reports: reports[:random.IntN(len(reports))], cut: io.ErrUnexpectedEOF}
	case 1:
		return answer{turnedDown: &report{Code: 502}}
	}
	return answer{reports: reports}
}

func TestALaneKeepsOrderWhateverTheProxyDoes(t *testing.T) {
	for seed := range uint64(300) {
		random := rand.New(rand.NewPCG(seed, 0))
		l := newLane("t")
		for range 40 {
			r := &kgo.Record{Offset: -1}
			if random.Uint64N(4) >= seed%5 {
				r.Key = bytes.Repeat([]byte("k"), random.IntN(6))
			}
			if random.IntN(15) == 0 {
				r.Value = []byte("unfit")
			}
			l.pending = append(l.pending, r)
		}
		all := slices.Clone(l.pending)
		var log []*kgo.Record
		skipped := map[*kgo.Record]bool{}
		for len(l.pending) > 0 {
			l.choose()
			l.answer = mistreat(random, l.request, &log)
			if _, err := l.settle(func(r *kgo.Record, _ error) error { skipped[r] = true; return nil }); err != nil {
				t.Fatalf("seed %d: %v", seed, err)
			}
		}
		for i, r := range all {
			if skipped[r] != (r.Value != nil) || !skipped[r] && log[r.Offset] != r {
				t.Fatalf("seed %d: record %d is skipped: %t, and has offset %d", seed, i, skipped[r], r.Offset)
			}
			for j, later := range all[i+1:] {
				switch {
				case skipped[r] || skipped[later]:
				case r.Key == nil && later.Key == nil:
					if later.Offset < r.Offset {
						t.Fatalf("seed %d: record %d is confirmed before %d", seed, i+1+j, i)
					}
				case r.Key == nil || later.Key == nil || bytes.Equal(r.Key, later.Key):
					if slices.Contains(log[slices.Index(log, later):], r) {
						t.Fatalf("seed %d: a copy of record %d follows %d", seed, i, i+1+j)
					}
				}
			}
		}
	}
}

func TestARequestForANewTopicIsSentAgain(t *testing.T) {
	for body, want := range map[string]verdict{`{"error_code":40403}`: again, `{"error_code":200}`: refused, "<html>": refused} {
		if got := readRefusal(&http.Response{StatusCode: http.StatusNotFound, Body: io.NopCloser(strings.NewReader(body))}).verdict(); got != want {
			t.Errorf("404 with %s: verdict %v, want %v", body, got, want)
		}
	}
}

func TestOnlyAFaultOfTheRecordIsSkipped(t *testing.T) {
	for rep, want := range map[report]string{
		{Code: 413}: "skipped",
		{Code: kafkaError, Message: "Compacted topic cannot accept message without key"}: "skipped",
		{Code: kafkaError, Message: "Producer is closed forcefully."}:                    "failed",
		{Code: 40301}: "failed", {Code: 400}: "failed", {Code: 200, Offset: -1}: "failed", {Code: 200, Partition: 1}: "failed",
		{Code: 50003, Message: "larger than"}: "waits", {Code: 429}: "waits", {Code: 40403}: "waits",
	} {
		l, got := newLane("t"), "waits"
		l.pending = []*kgo.Record{{}}
		for i := 0; i < 5 && got == "waits"; i++ {
			l.choose()
			l.answer = answer{reports: []report{rep}}
			if _, err := l.settle(func(*kgo.Record, error) error { got = "skipped"; return nil }); err != nil {
				got = "failed"
			}
		}
		if got != want {
			t.Errorf("%+v: %s, want %s", rep, got, want)
		}
	}
}

func TestOnlyWholeReportsCount(t *testing.T) {
	const one = `{"error_code":200,"partition_id":0,"offset":12}` + "\r\n"
	for body, want := range map[string]int{
		one + one: 2, one + `{"partition_id":0,"offset":13}`: 2, one + one + `{"error_code":408}`: 2,
		one: 1, one + one[:len(one)-4]: 1, one + "{}": 1, one + "null": 1, "": 0, "<html>": 0, one + one + one: 0,
	} {
		if reports, err := readReports(strings.NewReader(body), 2); len(reports) != want || (err == nil) != (want == 2) {
			t.Errorf("%q gives %d reports and %v, want %d", body, len(reports), err, want)
		}
	}
}

func TestARecordSurvivesItsEncoding(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 1))
	data := func() []byte { return [][]byte{nil, {}, {byte(random.Uint32()), 0xff}}[random.IntN(3)] }
	for range 500 {
		want := kgo.Record{Partition: random.Int32(), Key: data(), Value: data(), Timestamp: time.UnixMilli(random.Int64N(1 << 47))}
		for range random.IntN(3) {
			want.Headers = append(want.Headers, kgo.RecordHeader{Key: string([]rune{random.Int32N(128), 'é', '"', '\\'}), Value: data()})
		}
		var read struct {
			Partition  int32 `json:"partition_id"`
			Timestamp  time.Time
			Key, Value struct{ Data []byte }
			Headers    []struct {
				Name  string
				Value []byte
			}
		}
		text := appendRecord(nil, &want)
		if err := json.Unmarshal(text, &read); err != nil || checkFit(&want) != nil {
			t.Fatalf("%s: %v, %v", text, err, checkFit(&want))
		}
		got := kgo.Record{Partition: read.Partition, Key: read.Key.Data, Value: read.Value.Data, Timestamp: time.UnixMilli(read.Timestamp.UnixMilli())}
		for _, h := range read.Headers {
			got.Headers = append(got.Headers, kgo.RecordHeader{Key: h.Name, Value: h.Value})
		}
		if !reflect.DeepEqual(got, want) {
			t.Fatalf("%+v is sent as %s", want, text)
		}
	}
	for _, r := range []kgo.Record{{Timestamp: time.UnixMilli(-1)}, {Timestamp: time.UnixMilli(1 << 48)}, {Timestamp: time.Now(), Headers: []kgo.RecordHeader{{Key: "\xff"}}}} {
		if checkFit(&r) == nil {
			t.Errorf("%+v would be sent", r)
		}
	}
}
