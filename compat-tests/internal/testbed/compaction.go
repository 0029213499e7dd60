package testbed

import (
	"context"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

// AwaitCompacted makes the broker clean topics as soon as it can, tombstones included,
// and waits until check accepts what they hold. It leaves their cleanup.policy alone.
// The broker should have a low log.cleaner.backoff.ms.
func (k *Kafka) AwaitCompacted(t T, topics []string, check func([]*kgo.Record) error) {
	t.Helper()
	ctx, admin, producer := context.Background(), k.Admin(t), k.Client(t, kgo.RecordPartitioner(kgo.ManualPartitioner()))
	var hasten []kadm.AlterConfig
	for name, value := range map[string]string{"segment.ms": "1", "min.cleanable.dirty.ratio": "0", "min.compaction.lag.ms": "0", "delete.retention.ms": "0"} {
		hasten = append(hasten, kadm.AlterConfig{Name: name, Value: &value})
	}
	responses, err := admin.AlterTopicConfigs(ctx, hasten, topics...)
	must(t, err, "hasten compaction")
	for _, r := range responses {
		must(t, r.Err, "hasten compaction")
	}
	details, err := admin.ListTopics(ctx, topics...)
	must(t, err, "list the partitions")
	const filler = "starts a segment" // since the newest is never cleaned
	Eventually(t, func() error {
		var fillers []*kgo.Record
		details.EachPartition(func(p kadm.PartitionDetail) {
			fillers = append(fillers, &kgo.Record{Topic: p.Topic, Partition: p.Partition, Key: []byte(filler), Value: []byte{}})
		})
		must(t, producer.ProduceSync(ctx, fillers...).FirstErr(), "start a segment")
		time.Sleep(200 * time.Millisecond) // or the segments would pile up
		return check(slices.DeleteFunc(k.Read(t, topics...), func(r *kgo.Record) bool { return string(r.Key) == filler }))
	})
}
