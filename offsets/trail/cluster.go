package trail

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// A cluster sends single requests to partition leaders. franz-go's own consumer
// does not suit: it buffers for each partition whether or not that one's turn
// has come, and cannot tell a record that is gone from one that is slow.
type cluster struct {
	client *kgo.Client
	log    *slog.Logger
	// topics is what the brokers have said since learnt.
	topics map[string]kmsg.MetadataResponseTopic
	learnt time.Time
	// grace is how long brokers must insist that something is missing. A new
	// topic or leader takes a moment to be known to all.
	grace time.Duration
}

// metadataAge bounds how long a leader that has been cut off can pass for a quiet one.
const metadataAge = 30 * time.Second

// A tag is the start of a topic's id, or zero if the broker gives no ids.
type tag [4]byte

func (t tag) matches(other tag) bool { return t == other || t == tag{} || other == tag{} }

type partition struct {
	topic string
	tag   tag
	index int32
}

// A route leads to a partition.
type route struct {
	id     [16]byte
	leader int32
}

func (r route) tag() tag { return tag(r.id[:]) }

var (
	errNoTopic    = errors.New("the topic does not exist")
	errOtherTopic = errors.New("another topic has its name")
)

func connect(ctx context.Context, opts []kgo.Opt, log *slog.Logger) (*cluster, error) {
	client, err := kgo.NewClient(opts...)
	if err != nil {
		return nil, fmt.Errorf("set up the Kafka client: %w", err)
	}
	if err := client.Ping(ctx); err != nil {
		client.Close()
		return nil, fmt.Errorf("reach the brokers: %w", err)
	}
	if log == nil {
		log = slog.New(slog.DiscardHandler)
	}
	return &cluster{client: client, log: log, topics: map[string]kmsg.MetadataResponseTopic{}, grace: 10 * time.Second}, nil
}

// learn asks about the topics that are not known, and creates none.
func (c *cluster) learn(ctx context.Context, wants []want) error {
	if time.Since(c.learnt) > metadataAge {
		clear(c.topics)
		c.learnt = time.Now()
	}
	req, asked := kmsg.NewPtrMetadataRequest(), map[string]bool{}
	for _, w := range wants {
		if _, known := c.topics[w.topic]; !known && !asked[w.topic] {
			req.Topics, asked[w.topic] = append(req.Topics, kmsg.MetadataRequestTopic{Topic: &w.topic}), true
		}
	}
	if len(req.Topics) == 0 {
		return nil
	}
	resp, err := req.RequestWith(ctx, c.client)
	if err != nil {
		return err
	}
	for _, t := range resp.Topics {
		if t.Topic != nil {
			c.topics[*t.Topic] = t
		}
	}
	return nil
}

func (c *cluster) route(ctx context.Context, p partition) (route, error) {
	if err := c.learn(ctx, []want{{partition: p}}); err != nil {
		return route{}, err
	}
	return c.knownRoute(p)
}

func (c *cluster) knownRoute(p partition) (route, error) {
	t, known := c.topics[p.topic]
	switch err := kerr.ErrorForCode(t.ErrorCode); {
	case !known || errors.Is(err, kerr.UnknownTopicOrPartition):
		return route{}, errNoTopic
	case err != nil:
		return route{}, err
	case !p.tag.matches(tag(t.TopicID[:])):
		return route{}, errOtherTopic
	}
	for _, candidate := range t.Partitions {
		if candidate.Partition == p.index {
			if candidate.Leader < 0 {
				return route{}, kerr.LeaderNotAvailable
			}
			return route{t.TopicID, candidate.Leader}, nil
		}
	}
	return route{}, errOtherTopic // a topic never loses a partition
}

// The timestamps that ask for the ends of a partition.
const earliest, latest = -2, -1

// offset returns a partition's oldest offset, or its last stable one.
func (c *cluster) offset(ctx context.Context, p partition, which int64) (int64, error) {
	r, err := c.route(ctx, p)
	if err != nil {
		return 0, err
	}
	asked := kmsg.NewListOffsetsRequestTopicPartition()
	asked.Partition, asked.Timestamp = p.index, which
	req := kmsg.NewPtrListOffsetsRequest()
	req.IsolationLevel = readCommitted
	req.Topics = []kmsg.ListOffsetsRequestTopic{{Topic: p.topic, Partitions: []kmsg.ListOffsetsRequestTopicPartition{asked}}}
	resp, err := req.RequestWith(ctx, c.client.Broker(int(r.leader)))
	if err != nil {
		return 0, err
	}
	if len(resp.Topics) != 1 || len(resp.Topics[0].Partitions) != 1 {
		return 0, errUnanswered
	}
	answer := resp.Topics[0].Partitions[0]
	return answer.Offset, kerr.ErrorForCode(answer.ErrorCode)
}
