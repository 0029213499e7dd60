package testbed

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

// Topics returns the sorted names of all topics but the broker's own.
func (k *Kafka) Topics(t T) []string {
	t.Helper()
	var names []string
	k.administer(t, func(admin *kadm.Client) error {
		ctx, cancel := patiently()
		defer cancel()
		topics, err := admin.ListTopics(ctx)
		names = topics.Names()
		return err
	})
	return names
}

// CreateTopic returns once a broker has the topic. It takes settings as key=value.
func (k *Kafka) CreateTopic(t T, name string, partitions int32, settings ...string) {
	t.Helper()
	configs := map[string]*string{}
	for _, setting := range settings {
		key, value, _ := strings.Cut(setting, "=")
		configs[key] = &value
	}
	ctx, cancel := patiently()
	defer cancel()
	_, err := k.Admin(t).CreateTopic(ctx, partitions, 1, configs, name)
	must(t, err, "create topic "+name)
	Eventually(t, func() error {
		if !slices.Contains(k.Topics(t), name) {
			return fmt.Errorf("topic %s is not there yet", name)
		}
		return nil
	})
}

// DeleteTopic returns once a broker no longer has the topic, which can be well after the
// controller has answered. By then a client may have made another of the same name.
func (k *Kafka) DeleteTopic(t T, name string) {
	t.Helper()
	id := func() (id kadm.TopicID) {
		k.administer(t, func(admin *kadm.Client) error {
			ctx, cancel := patiently()
			defer cancel()
			topics, err := admin.ListTopics(ctx)
			id = topics[name].ID
			return err
		})
		return id
	}
	old := id()
	ctx, cancel := patiently()
	defer cancel()
	_, err := k.Admin(t).DeleteTopic(ctx, name)
	must(t, err, "delete topic "+name)
	Eventually(t, func() error {
		if id() == old {
			return fmt.Errorf("topic %s is still there", name)
		}
		return nil
	})
}

// Count returns the sum of the topics' end offsets, which is their number of
// records unless they were written in transactions. A missing topic counts as empty.
func (k *Kafka) Count(t T, topics ...string) int64 {
	t.Helper()
	var sum int64
	for _, span := range k.spans(t, topics) {
		sum += span.end
	}
	return sum
}

// Read returns the committed records that the topics hold now, ordered by topic,
// partition and offset. A missing topic counts as empty.
func (k *Kafka) Read(t T, topics ...string) []*kgo.Record {
	t.Helper()
	var records []*kgo.Record
	k.Scan(t, func(r *kgo.Record) { records = append(records, r) }, topics...)
	slices.SortFunc(records, func(a, b *kgo.Record) int {
		return cmp.Or(cmp.Compare(a.Topic, b.Topic), cmp.Compare(a.Partition, b.Partition), cmp.Compare(a.Offset, b.Offset))
	})
	return records
}

// AwaitRecords waits until a topic has at least n committed records, and returns
// all that it has.
func (k *Kafka) AwaitRecords(t T, topic string, n int) []*kgo.Record {
	t.Helper()
	var records []*kgo.Record
	Eventually(t, func() error {
		t.Helper()
		got := int(k.Count(t, topic))
		if got >= n {
			records = k.Read(t, topic)
			got = len(records)
		}
		if got < n {
			return fmt.Errorf("%s has %d records, want %d", topic, got, n)
		}
		return nil
	})
	return records
}

// Scan is [Kafka.Read] for topics too large to hold in memory. It visits each
// partition's records in order.
func (k *Kafka) Scan(t T, visit func(*kgo.Record), topics ...string) {
	t.Helper()
	unread := k.spans(t, topics)
	if len(unread) == 0 {
		return
	}
	from := map[string]map[int32]kgo.Offset{}
	for p, span := range unread {
		if from[p.topic] == nil {
			from[p.topic] = map[int32]kgo.Offset{}
		}
		from[p.topic][p.number] = kgo.NewOffset().At(span.start)
	}
	// Control records are kept because a partition may end with one.
	client := k.connect(t, kgo.ConsumePartitions(from), kgo.FetchIsolationLevel(kgo.ReadCommitted()), kgo.KeepControlRecords())
	defer client.Close()

	for len(unread) > 0 {
		ctx, cancel := patiently()
		fetches := client.PollFetches(ctx)
		cancel()
		must(t, fetches.Err(), fmt.Sprint("read ", topics))
		for r := range fetches.RecordsAll() {
			p := partition{r.Topic, r.Partition}
			end := unread[p].end
			if r.Offset < end && !r.Attrs.IsControl() {
				visit(r)
			}
			if r.Offset >= end-1 {
				delete(unread, p)
			}
		}
	}
}

type partition struct {
	topic  string
	number int32
}

// A span is the offsets of a partition that a read_committed consumer can read.
type span struct{ start, end int64 }

// spans returns the span of each partition that is not empty.
func (k *Kafka) spans(t T, topics []string) map[partition]span {
	t.Helper()
	if len(topics) == 0 {
		return nil // to the admin client, no topics means all
	}
	var starts, ends kadm.ListedOffsets
	k.administer(t, func(admin *kadm.Client) error {
		ctx, cancel := patiently()
		defer cancel()
		var startErr, endErr error
		starts, startErr = admin.ListStartOffsets(ctx, topics...)
		ends, endErr = admin.ListCommittedOffsets(ctx, topics...)
		return errors.Join(startErr, endErr, listingError(starts), listingError(ends))
	})
	spans := map[partition]span{}
	ends.Each(func(end kadm.ListedOffset) {
		if start, _ := starts.Lookup(end.Topic, end.Partition); end.Err == nil && end.Offset > max(start.Offset, 0) {
			spans[partition{end.Topic, end.Partition}] = span{max(start.Offset, 0), end.Offset}
		}
	})
	return spans
}

func listingError(offsets kadm.ListedOffsets) (err error) {
	offsets.Each(func(o kadm.ListedOffset) {
		if !errors.Is(o.Err, kerr.UnknownTopicOrPartition) {
			err = errors.Join(err, o.Err)
		}
	})
	return err
}

// administer repeats a request until it succeeds, as a partition has no leader
// just after its creation or a broker's death. Each try has a new client, and so
// no cached metadata.
func (k *Kafka) administer(t T, request func(*kadm.Client) error) {
	t.Helper()
	Eventually(t, func() error {
		t.Helper()
		client := k.connect(t)
		defer client.Close()
		return request(kadm.NewClient(client))
	})
}
