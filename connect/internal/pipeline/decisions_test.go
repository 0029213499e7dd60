package pipeline

import (
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/offsets"
	"github.com/spoorcdc/spoor/offsets/trail/format"
)

func configOf(settings ...string) connect.Config {
	raw := map[string]string{}
	for _, s := range settings {
		key, value, _ := strings.Cut(s, "=")
		raw[key] = value
	}
	cfg, _ := Settings.Parse(raw)
	return cfg
}

func TestWhenAKafkaTransactionIsDue(t *testing.T) {
	began := time.Unix(1000, 0)
	for name, c := range map[string]struct {
		setting string
		state   openTransaction
		want    time.Duration // after it began
	}{
		"a trickle":                  {"", openTransaction{lastBatch: began}, 0},
		"a trickle after a burst":    {"", openTransaction{bytes: busyBytes, lastBatch: began.Add(busyStep)}, busyStep},
		"a backlog that has paused":  {"", openTransaction{bytes: 1 << 20, lastBatch: began}, busyLull},
		"a backlog that goes on":     {"", openTransaction{bytes: 2 << 20, lastBatch: began.Add(busyAge - 1)}, busyAge},
		"more is queued":             {"", openTransaction{queued: true}, busyAge},
		"a flush":                    {"transaction.boundary=interval", openTransaction{hurried: true}, 0},
		"inside a source's, flushed": {"", openTransaction{inSource: true, hurried: true}, 5 * time.Second},
		"an interval":                {"transaction.boundary=interval", openTransaction{}, 2500 * time.Millisecond},
	} {
		c.state.began = began
		rule := newBoundaryRule(Options{Config: configOf(c.setting), FlushInterval: time.Minute}, 10*time.Second)
		if got := rule.due(c.state).Sub(began); got != c.want {
			t.Errorf("%s: after %v, want %v", name, got, c.want)
		}
	}
}

func TestTopicsTakeTheFirstGroupThatMatches(t *testing.T) {
	rules, problems := parseCreationRules(configOf("topic.creation.groups=a,a.b", "topic.creation.default.partitions=3", "topic.creation.default.replication.factor=-1",
		"topic.creation.a.include=x.*, y", "topic.creation.a.exclude=xx", "topic.creation.a.partitions=5",
		"topic.creation.a.b.include=x.*", "topic.creation.a.b.cleanup.policy=compact"))
	if len(problems) > 0 {
		t.Fatal(problems)
	}
	for topic, want := range map[string]string{"y": "5 -1 0", "xx": "3 -1 1", "yy": "3 -1 0"} {
		if g, err := rules.groupOf(topic); err != nil || fmt.Sprint(g.partitions, g.replicas, len(g.configs)) != want {
			t.Errorf("%s gets %+v, %v; want %s", topic, g, err, want)
		}
	}
}

func TestValidationNamesBadCreationKeysAndWarnsOfCompaction(t *testing.T) {
	var got []string
	for _, p := range Validate(configOf("topic.creation.default.partitions=0", "topic.creation.other.partitions=1", "topic.creation.default.cleanup.policy=compact")) {
		got = append(got, fmt.Sprint(strings.TrimPrefix(p.Key, creationPrefix), " ", p.Warning))
	}
	if want := "default.partitions false, other.partitions true, default.replication.factor false, default.cleanup.policy true"; strings.Join(got, ", ") != want {
		t.Errorf("got %v", got)
	}
}

func TestAnOffsetKeepsItsCursorUnlessItIsChanged(t *testing.T) {
	partition, own := offsets.Partition{"server": "s"}, offsets.Offset{"lsn": int64(5)}
	at := cursor{epoch: 9, run: 2, at: format.Position{Commit: offsets.Commit{High: 1, Low: 1 << 63}, Count: 4, Closed: true}}
	writer := &trail{partition: partition, writer: format.NewWriter(9, at.at)}
	stored := writer.stamp([]offsets.Entry{{Partition: partition, Offset: own}}, at)[0].Offset

	reader := &trail{partition: partition}
	if got := reader.unstamp(partition, stored); !maps.Equal(got, own) || reader.from == nil || *reader.from != at {
		t.Errorf("%v reads as %v and %+v", stored, got, reader.from)
	}
	for key := range stored {
		patched, reader := maps.Clone(stored), &trail{partition: partition}
		if patched[key] = int64(1); reader.unstamp(partition, patched) == nil || reader.from != nil {
			t.Errorf("a changed %s keeps the cursor", key)
		}
	}
}

func TestTheTrailRefusesASourceThatGoesBack(t *testing.T) {
	tr := &trail{writer: format.NewWriter(1, format.Position{Log: true, Commit: offsets.Commit{Low: 100}, Count: 1, Closed: true})}
	for _, span := range []connect.Span{{Commit: offsets.Commit{Low: 99}}, {Snapshot: true}} {
		if err := tr.add(&connect.Batch{Spans: []connect.Span{span}}, nil); err == nil {
			t.Errorf("%+v is accepted", span)
		}
	}
}

func TestNetChangesAreListedInOneEntryOrNotAtAll(t *testing.T) {
	// Each change has a topic of its own, and so takes some 210 bytes.
	list := func(tr *trail, commit uint64, changes int) error {
		b := &connect.Batch{Spans: []connect.Span{{Commit: offsets.Commit{Low: commit}, Netted: true, Ends: true, Changes: changes}}}
		var landed []landing
		for i := range changes {
			b.Changes = append(b.Changes, connect.Change{Table: "t", Op: 'u', First: int32(i), End: int32(i + 1)})
			landed = append(landed, landing{i, format.Ref{Topic: fmt.Sprintf("%0200d", i)}})
		}
		return tr.add(b, landed)
	}
	tr := &trail{writer: format.NewWriter(1, format.Position{})}
	if err := errors.Join(list(tr, 1, 200), list(tr, 2, 1200), list(tr, 3, 200)); err != nil {
		t.Fatal(err)
	}
	if err := list(tr, 4, 1300); err == nil || !strings.Contains(err.Error(), "net.changes=false") {
		t.Errorf("more than an entry holds gives %v", err)
	}
	var got []string
	for _, value := range tr.takeAll() {
		e, err := format.Decode(value)
		got = append(got, fmt.Sprint(e.Last.Commit.Low, e.Last.Count, e.Last.Closed, err))
	}
	if want := "[1 200 true <nil> 2 1200 true <nil> 3 200 true <nil>]"; fmt.Sprint(got) != want || tr.cursor().at.Commit.Low != 3 {
		t.Errorf("the entries end at %v and the trail at %v, want %s", got, tr.cursor().at, want)
	}
	if tr.exactlyOnce = true; list(tr, 4, 1300) != nil || len(tr.takeAll()) < 2 {
		t.Error("exactly once, they do not take several entries")
	}
}

func TestTheCauseOfAFailureIsReportedWhoeverIsFirst(t *testing.T) {
	refused, echo := errors.New("the topic is forbidden"), fmt.Errorf("store the offset: %w", errDeliveryEnded)
	for _, first := range []error{refused, echo} {
		if got := outcome(first, echo, refused); !errors.Is(got, refused) || errors.Is(got, errDeliveryEnded) {
			t.Errorf("after %q the attempt ends with %q", first, got)
		}
	}
}

func TestManyOffsetsAreOverlaidAsSingleOnesAre(t *testing.T) {
	var later, want []offsets.Entry
	for i := range int64(40) {
		later = append(later, offsets.Entry{Partition: offsets.Partition{"topic": "t", "partition": i * i % 11}, Offset: offsets.Offset{"offset": i}})
		want = overlay(want, later[i:])
	}
	if got := overlay(overlay(nil, later[:20]), later[20:]); len(got) != 6 || fmt.Sprint(got) != fmt.Sprint(want) {
		t.Errorf("got %v, want %v", got, want)
	}
}
