package verify

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/spoorcdc/spoor/connect/internal/topiclog"
)

// A topicLog is a topic, read from its start by one call after another.
type topicLog interface {
	// ends returns the offset that each partition's next record will get.
	ends(ctx context.Context) (map[int32]int64, error)
	// readTo lends the committed records that are new, up to those ends at least.
	readTo(ctx context.Context, ends map[int32]int64, each func(*kgo.Record) error) error
	// holds reports whether a record that was read is still there.
	holds(ctx context.Context, at stamp) (bool, error)
	// losses tells what the reads so far may not have seen.
	losses() losses
}

type losses struct {
	// expired is set if retention had removed records before the first read, and overtaken
	// if it removed some that were yet to be read.
	expired, overtaken bool
	// tombstones is set if compaction may have removed the end of a key that was read.
	tombstones bool
}

const (
	// patience is how long Kafka may keep a job from getting on.
	patience = 2 * time.Minute
	// fetchBytes is small, since records that repeat their schema shrink a hundredfold.
	fetchBytes = 256 << 10
)

// kafkaLog fetches by itself. franz-go's consumer buffers for every partition, and cannot
// tell the end of a compacted one from a broker that is slow.
type kafkaLog struct {
	client *kgo.Client
	topic  string
	detail kadm.TopicDetail
	next   map[int32]int64
	lost   losses
	policy *cleanup
	began  time.Time
}

// A cleanup is how a topic loses records.
type cleanup struct {
	deletes bool
	// tombstoneLife is 0 if it is not compacted.
	tombstoneLife time.Duration
}

var errTopicReplaced = errors.New("the topic was deleted meanwhile; verify it again")

func newKafkaLog(client *kgo.Client, topic string) *kafkaLog {
	return &kafkaLog{client: client, topic: topic, next: map[int32]int64{}}
}

func (l *kafkaLog) losses() losses { return l.lost }

// retry tries again for as long as time may help, and ends at once for [errTopicReplaced].
func (l *kafkaLog) retry(ctx context.Context, try func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var last error
	err := topiclog.Retry(ctx, func() error {
		if last = try(ctx); errors.Is(last, errTopicReplaced) {
			return nil
		}
		return last
	})
	if _, denied := errors.AsType[*kadm.AuthError](err); denied || errors.Is(err, kerr.TopicAuthorizationFailed) {
		return fmt.Errorf("read topic %s: %w; allow Read on it to the user of the worker's consumer.* settings, or without those to the producer's", l.topic, err)
	} else if err != nil {
		return fmt.Errorf("read topic %s: %w", l.topic, err)
	}
	return last
}

// learn finds the leaders. A topic that does not exist yet has no partitions.
func (l *kafkaLog) learn(ctx context.Context) error {
	req := kmsg.NewPtrMetadataRequest()
	req.Topics = []kmsg.MetadataRequestTopic{{Topic: &l.topic}}
	resp, err := req.RequestWith(ctx, l.client)
	if err != nil {
		return err
	}
	detail := kadm.TopicDetail{Partitions: kadm.PartitionDetails{}}
	for _, t := range resp.Topics {
		if err := kerr.ErrorForCode(t.ErrorCode); err != nil && (!errors.Is(err, kerr.UnknownTopicOrPartition) || len(l.next) > 0) {
			return err
		}
		detail.ID = t.TopicID
		for _, p := range t.Partitions {
			detail.Partitions[p.Partition] = kadm.PartitionDetail{Leader: p.Leader}
		}
	}
	if len(l.next) > 0 && detail.ID != l.detail.ID {
		return errTopicReplaced
	}
	l.detail = detail
	return nil
}

func (l *kafkaLog) ends(ctx context.Context) (map[int32]int64, error) {
	const latest = -1
	return l.offsets(ctx, latest)
}

func (l *kafkaLog) offsets(ctx context.Context, which int64) (offsets map[int32]int64, err error) {
	err = l.retry(ctx, func(ctx context.Context) error {
		if err := l.learn(ctx); err != nil || len(l.detail.Partitions) == 0 {
			return err
		}
		asked := kmsg.ListOffsetsRequestTopic{Topic: l.topic}
		for partition := range l.detail.Partitions {
			p := kmsg.NewListOffsetsRequestTopicPartition()
			p.Partition, p.Timestamp = partition, which
			asked.Partitions = append(asked.Partitions, p)
		}
		req := kmsg.NewPtrListOffsetsRequest()
		req.Topics = append(req.Topics, asked)
		resp, err := req.RequestWith(ctx, l.client)
		if err != nil {
			return err
		}
		offsets = map[int32]int64{}
		for _, t := range resp.Topics {
			for _, p := range t.Partitions {
				if err := kerr.ErrorForCode(p.ErrorCode); err != nil {
					return err
				}
				offsets[p.Partition] = p.Offset
			}
		}
		if len(offsets) != len(l.detail.Partitions) {
			return errors.New("the brokers' answer leaves out a partition")
		}
		return nil
	})
	return offsets, err
}

// cleanupOf takes Kafka's defaults, and both policies, if it may not ask.
func (l *kafkaLog) cleanupOf(ctx context.Context) *cleanup {
	policy := cleanup{deletes: true, tombstoneLife: 24 * time.Hour}
	described, _ := kadm.NewClient(l.client).DescribeTopicConfigs(ctx, l.topic)
	compacts := true
	for _, topic := range described {
		for _, c := range topic.Configs {
			if c.Key == "cleanup.policy" {
				policy.deletes, compacts = strings.Contains(c.MaybeValue(), "delete"), strings.Contains(c.MaybeValue(), "compact")
			} else if millis, err := strconv.ParseInt(c.MaybeValue(), 10, 32); c.Key == "delete.retention.ms" && err == nil {
				policy.tombstoneLife = time.Duration(max(millis, 1)) * time.Millisecond
			}
		}
	}
	if !compacts {
		policy.tombstoneLife = 0
	}
	return &policy
}

func (l *kafkaLog) readTo(ctx context.Context, ends map[int32]int64, each func(*kgo.Record) error) error {
	if l.policy == nil && len(ends) > 0 {
		l.policy, l.began = l.cleanupOf(ctx), time.Now()
	}
	for _, partition := range slices.Sorted(maps.Keys(ends)) {
		for moved := time.Now(); l.next[partition] < ends[partition]; {
			from := l.next[partition]
			records, next, err := l.fetch(ctx, partition, from)
			if errors.Is(err, kerr.OffsetOutOfRange) {
				next, err = l.skipToStart(ctx, partition, from)
			}
			if err != nil {
				return err
			}
			for _, r := range records {
				if err := each(r); err != nil {
					return err
				}
			}
			if l.next[partition] = next; next > from {
				moved = time.Now()
			} else if time.Since(moved) > patience {
				return fmt.Errorf("an open transaction hides partition %d of topic %s from offset %d on; verify again when it has ended", partition, l.topic, from)
			}
		}
	}
	if l.policy != nil && l.policy.tombstoneLife > 0 && time.Since(l.began) > l.policy.tombstoneLife {
		l.lost.tombstones = true
	}
	return nil
}

var decompressor = kgo.DefaultDecompressor()

func (l *kafkaLog) fetch(ctx context.Context, partition int32, from int64) (records []*kgo.Record, next int64, err error) {
	var fetched kgo.FetchPartition
	failed := false
	err = l.retry(ctx, func(ctx context.Context) error {
		if failed {
			if err := l.learn(ctx); err != nil {
				return err
			}
		}
		failed = true
		answer, err := l.ask(ctx, partition, from)
		if err != nil {
			return err
		}
		opts := kgo.ProcessFetchPartitionOpts{Offset: from, IsolationLevel: kgo.ReadCommitted(), Topic: l.topic, Partition: partition}
		fetched, next = kgo.ProcessFetchPartition(opts, answer, decompressor, nil)
		return fetched.Err
	})
	return fetched.Records, next, err
}

func (l *kafkaLog) holds(ctx context.Context, at stamp) (bool, error) {
	records, _, err := l.fetch(ctx, at.partition, at.offset)
	if errors.Is(err, kerr.OffsetOutOfRange) {
		return false, nil
	}
	return len(records) > 0 && records[0].Offset == at.offset, err
}

func (l *kafkaLog) ask(ctx context.Context, partition int32, from int64) (*kmsg.FetchResponseTopicPartition, error) {
	const readCommitted = 1
	p := kmsg.NewFetchRequestTopicPartition()
	p.Partition, p.FetchOffset, p.PartitionMaxBytes = partition, from, fetchBytes
	req := kmsg.NewPtrFetchRequest()
	req.MaxWaitMillis, req.MinBytes, req.MaxBytes, req.IsolationLevel = 500, 1, fetchBytes, readCommitted
	req.Topics = []kmsg.FetchRequestTopic{{Topic: l.topic, TopicID: l.detail.ID, Partitions: []kmsg.FetchRequestTopicPartition{p}}}
	resp, err := req.RequestWith(ctx, l.client.Broker(int(l.detail.Partitions[partition].Leader)))
	if err == nil {
		err = kerr.ErrorForCode(resp.ErrorCode)
	}
	if err != nil {
		return nil, err
	}
	if len(resp.Topics) != 1 || len(resp.Topics[0].Partitions) != 1 {
		return nil, errors.New("the broker's answer leaves out the partition")
	}
	return &resp.Topics[0].Partitions[0], nil
}

func (l *kafkaLog) skipToStart(ctx context.Context, partition int32, from int64) (start int64, _ error) {
	const earliest = -2
	starts, err := l.offsets(ctx, earliest)
	if err != nil {
		return 0, err
	}
	if starts[partition] <= from {
		return 0, fmt.Errorf("partition %d of topic %s has lost its records from offset %d on, as after an unclean election; verify it again", partition, l.topic, from)
	}
	l.lost.expired = l.lost.expired || l.policy.deletes
	l.lost.overtaken = l.lost.overtaken || from > 0
	return starts[partition], nil
}
