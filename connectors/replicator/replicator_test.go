package replicator

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/twmb/franz-go/pkg/kgo"
	"pgregory.net/rapid"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/registry"
	"github.com/spoorcdc/spoor/offsets"
)

func parse(pairs string) (connect.Config, error) {
	raw := map[string]string{sourceServers.Name(): "127.0.0.1:1", "topics": "named"}
	for pair := range strings.FieldsSeq(pairs) {
		key, value, _ := strings.Cut(pair, "=")
		raw[key] = value
	}
	cfg, problems := settings.Parse(raw)
	if connect.Failure(problems) == nil {
		problems = connector{}.Validate(context.Background(), cfg)
	}
	return cfg, connect.Failure(problems)
}

func TestBadSettingsAreRefused(t *testing.T) {
	const both = "source.registry.url=http://127.0.0.1:1 target.registry.url=http://127.0.0.1:1 "
	for pairs, want := range map[string]string{
		"topics=":                         "Set topics or topics.regex",
		"topics=shop.*":                   "a pattern goes in topics.regex",
		"rest.proxy.url=http://p":         "only each key's order",
		"oversize.handling.mode=truncate": "no strings to cut",
		"processor=row":                   "would pass it by",
		"topics.regex=(":                  "topics.regex",
		"topic.rename.format=one":         "must hold ${topic} once",
		"topic.rename.map=a:b,a:c":        "each source topic once",
		"topic.rename.map=a:":             "not a topic's name",
		"source.cluster.isolation.level=read_uncommitted":   "must be read_committed",
		"source.cluster.security.protocol=SASL_SSL":         "Under source.cluster.*",
		"source.registry.url=http://127.0.0.1:1":            "Set target.registry.url",
		"target.registry.bearer.auth.token=x":               "Set source.registry.url",
		both + "target.registry.ssl.truststore.location=/-": "Under target.registry.*",
		both: "<nil>",
	} {
		if _, err := parse(pairs); !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%s: got %v, want %s", pairs, err, want)
		}
	}
}

func TestAPatternTakesNoInternalTopicAndNoCopy(t *testing.T) {
	cfg, err := parse("topics=_named topics.regex=.* topics.exclude.regex=tmp.* topic.rename.format=a.${topic}")
	if err != nil {
		t.Fatal(err)
	}
	for want, names := range map[bool]string{
		true:  "_named orders order-status data.orders b.orders shop.a.sales plan-a.sales",
		false: "__consumer_offsets _schemas __spoor-trail.shop connect-offsets docker-connect-status my_connect_configs mm2-offsets.b.internal ours tmp1 a.gone a.orders b.a.orders",
	} {
		for name := range strings.FieldsSeq(names) {
			if got, _, err := newSelection(cfg).takes(name, []string{"orders"}, func(topic string) bool { return topic == "ours" }); got != want || err != nil {
				t.Errorf("%s is taken: %v, %v", name, got, err)
			}
		}
	}
}

func TestEachPartitionHasOneTaskAndTasksGetEvenShares(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		tasks, each, topic := rapid.IntRange(1, 7).Draw(t, "tasks"), rapid.IntRange(1, 3).Draw(t, "each"), rapid.String().Draw(t, "topic")
		overlays, _ := connector{}.TaskConfigs(connect.Config{}, tasks)
		owned := map[int32]bool{}
		for i, overlay := range overlays {
			cfg, _ := settings.Parse(overlay)
			share := 0
			for p := range int32(tasks * each) {
				if (selection{cfg: cfg}).owns(topic, p) {
					owned[p], share = true, share+1
				}
			}
			if share != each {
				t.Fatalf("task %d has %d partitions, want %d", i, share, each)
			}
		}
		if len(owned) != tasks*each {
			t.Fatalf("only %v have a task", owned)
		}
	})
}

func TestOffsets(t *testing.T) {
	s := stream{topic: &topic{}, position: position{next: 7, epoch: 2, topicID: "id", untouched: true}}
	if got, err := parsePosition(s.entry().Offset); got != s.position || err != nil {
		t.Errorf("got %+v, %v", got, err)
	}
	for _, bad := range []offsets.Offset{{"offset": "7"}, {"offset": int64(-1)}, {"ofset": int64(1)}, {"leader_epoch": int64(1) << 40}} {
		o := s.entry().Offset
		maps.Copy(o, bad)
		if _, err := parsePosition(o); err == nil {
			t.Errorf("%v is accepted", o)
		}
	}
	for want, err := range map[string]error{
		"<nil>": s.check("id", 7, 7), "offsets 7 to 7": s.check("id", 8, 9), "ends at offset 6": s.check("id", 0, 6), "made anew": s.check("other", 0, 9),
	} {
		if !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestAHeadIsWholeOrMissing(t *testing.T) {
	some := rapid.SliceOfN(rapid.ByteRange(0, 2), 0, 20)
	rapid.Check(t, func(t *rapid.T) {
		data, header := some.Draw(t, "data"), some.Draw(t, "header")
		got := headOf(data, []kgo.RecordHeader{{Key: "id", Value: header}}, "id")
		if got != nil && (len(got) != map[byte]int{0: registry.HeadSize, guidMagic: guidSize}[got[0]] || header != nil && !bytes.HasPrefix(header, got)) {
			t.Fatalf("got %v", got)
		}
	})
}

func TestABarePayloadOfApicuriosIsNoHead(t *testing.T) {
	tp, s := &topic{hasSchemas: [2]bool{true, true}}, newSchemas(nil, nil, nil)
	s.heads[use{tp, connect.RoleValue, head{4: 1}}] = head{4: 2}
	r := &kgo.Record{Value: registry.Head(1), Headers: []kgo.RecordHeader{{Key: "apicurio.value.globalId", Value: make([]byte, 8)}}}
	if err := s.rewrite(t.Context(), tp, r); err != nil || !bytes.Equal(r.Value, registry.Head(1)) {
		t.Errorf("got %v, %v", r.Value, err)
	}
}

func TestNoRecordAllocates(t *testing.T) {
	tp := &topic{hasSchemas: [2]bool{true, true}}
	c := copier{batch: new(connect.Batch), schemas: newSchemas(nil, nil, nil)}
	for id := range byte(2) {
		c.schemas.heads[use{tp, connect.RoleValue, head{4: id}}] = head{4: 1 - id}
	}
	s, records := &stream{topic: tp}, []*kgo.Record{
		{Key: []byte("k"), Value: registry.Head(0)},
		{Value: registry.Head(1), Headers: []kgo.RecordHeader{{Key: "a", Value: []byte("b")}}},
	}
	if n := testing.AllocsPerRun(100, func() {
		c.batch.Reset()
		if err := c.add(context.Background(), s, records); err != nil || len(c.batch.Records) != 2 {
			t.Fatal(err)
		}
	}); n > 0 {
		t.Errorf("two records take %v allocations", n)
	}
}
