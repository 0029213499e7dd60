package demo

import (
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

func TestRecordsInShort(t *testing.T) {
	for value, want := range map[string]string{
		`{"op":"c","before":null,"after":{"id":1,"b":"x","a":1.50}}`:            `insert t id=1 b="x" a=1.50`,
		`{"op":"u","before":{"id":1,"b":2,"a":3},"after":{"id":1,"b":2,"a":4}}`: `update t id=1 a=3 → 4`,
		`{"op":"u","before":null,"after":{"id":1,"b":2}}`:                       `update t id=1 b=2`,
		`{"op":"d","before":{"id":1,"b":null},"after":null}`:                    `delete t id=1 b=null`,
		`{"id":1}`:    `record t {"id":1}`,
		"a\u202eb":    `record t "a\u202eb"`,
		"\x1b[2Jtext": `record t "\x1b[2Jtext"`,
		"":            `tombstone t key`,
	} {
		r := &kgo.Record{Topic: "t", Key: []byte("key")}
		if value != "" {
			r.Value = []byte(value)
		}
		var out strings.Builder
		newScreen(&out).record(r)
		if got := strings.Join(strings.Fields(out.String())[1:], " "); got != want {
			t.Errorf("got %s, want %s", got, want)
		}
	}
}
