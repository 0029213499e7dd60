package pipeline

import (
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
)

func TestARecordIsFoundOnlyAsTheLatestOfItsKey(t *testing.T) {
	event := func(key, header string) *kgo.Record {
		return &kgo.Record{Key: []byte(key), Value: []byte("{}"), Headers: []kgo.RecordHeader{{Key: header}, {Key: "context"}}}
	}
	create, remove, tombstone, other := event("1", "oldkey"), event("1", "newkey"), &kgo.Record{Key: []byte("1")}, event("2", "oldkey")
	for name, c := range map[string]struct {
		written []*kgo.Record
		sought  *kgo.Record
		want    bool
	}{
		"an empty topic":                     {nil, tombstone, false},
		"a tombstone":                        {[]*kgo.Record{remove, tombstone, other}, tombstone, true},
		"an older tombstone":                 {[]*kgo.Record{tombstone, create, remove}, tombstone, false},
		"a create":                           {[]*kgo.Record{tombstone, create}, create, true},
		"another key's create":               {[]*kgo.Record{other}, create, false},
		"an older create":                    {[]*kgo.Record{create, remove, tombstone}, create, false},
		"an older create, with no tombstone": {[]*kgo.Record{create, remove}, create, false},
	} {
		if got := endsWith(c.written, c.sought); got != c.want {
			t.Errorf("%s: got %v", name, got)
		}
	}
}
