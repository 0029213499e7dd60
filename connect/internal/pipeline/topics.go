package pipeline

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	// creationTime is how long the brokers may say that a topic does not exist,
	// after they were asked to create it, before that counts as a refusal.
	creationTime = 15 * time.Second
	// announceEvery lets a topic come back soon after the list of a connector's
	// topics was reset.
	announceEvery = 100 * time.Millisecond
	maxTopics     = 1 << 15
)

// A topic is known to exist.
type topic struct {
	name      string
	tag       [4]byte // of its id
	announced time.Time
	// lastPartition is the highest that it is known to have.
	lastPartition int32
	largest       int // of a batch; 0 until it is needed
}

// topics makes sure that a topic exists before a record is produced to it. The
// client would give up on a missing one within a second, which a busy broker
// can take to create it.
type topics struct {
	p        *Pipeline
	producer *kgo.Client
	admin    *kgo.Client // made when first needed
	rules    creationRules
	known    map[string]*topic
}

func newTopics(p *Pipeline, producer *kgo.Client) *topics {
	t := &topics{p: p, producer: producer, known: map[string]*topic{}}
	if p.opts.CreateTopics {
		t.rules, _ = parseCreationRules(p.opts.Config) // the worker has called Validate
	}
	return t
}

func (t *topics) close() {
	if t.admin != nil {
		t.admin.Close()
	}
}

func (t *topics) touch(tp *topic, now time.Time) {
	if now != tp.announced && now.Sub(tp.announced) >= announceEvery && t.p.opts.OnTopic != nil {
		tp.announced = now
		t.p.opts.OnTopic(tp.name)
	}
}

func (t *topics) open(ctx context.Context, name string, onePartition bool) (*topic, error) {
	if tp := t.known[name]; tp != nil {
		return tp, nil
	}
	id, err := t.await(ctx, name, onePartition)
	if err != nil {
		return nil, err
	}
	if len(t.known) >= maxTopics {
		clear(t.known)
	}
	t.known[name] = &topic{name: name, tag: [4]byte(id[:])}
	return t.known[name], nil
}

func (t *topics) await(ctx context.Context, name string, onePartition bool) (topicID, error) {
	defer t.p.waits.set(onKafka, nil)
	var missingSince time.Time
	for tries := 0; ; tries++ {
		id, err := t.lookUp(ctx, name, t.rules == nil)
		missing := errors.Is(err, kerr.UnknownTopicOrPartition)
		switch {
		case err == nil:
			return id, nil
		case missing && missingSince.IsZero():
			if err := t.create(ctx, name, onePartition); err != nil {
				return id, err
			}
			missingSince = time.Now()
		case missing && time.Since(missingSince) > creationTime:
			return id, fmt.Errorf("topic %s does not exist, and the brokers do not create it; create it, or set topic.creation.default.partitions and topic.creation.default.replication.factor", name)
		case errors.Is(err, kerr.TopicAuthorizationFailed):
			return id, fmt.Errorf("look up topic %s: grant the producer Write on it, and create it or grant Create: %w", name, err)
		case errors.Is(err, kerr.InvalidTopicException):
			return id, fmt.Errorf("%q is not a valid topic name; use at most 249 letters, digits, '.', '_' and '-': %w", name, err)
		case !missing && !errors.Is(err, kerr.LeaderNotAvailable):
			return id, fmt.Errorf("look up topic %s: %w", name, retryUnlessRefused(err))
		case tries > 10:
			t.p.waits.set(onKafka, fmt.Errorf("topic %s is not ready: %w", name, err))
		}
		if err := sleep(ctx, min(5*time.Millisecond<<min(tries, 10), time.Second)); err != nil {
			return id, err
		}
	}
}

type topicID = [16]byte

// lookUp can also ask the broker to create the topic.
func (t *topics) lookUp(ctx context.Context, name string, create bool) (topicID, error) {
	described, err := t.describe(ctx, name, create)
	return described.TopicID, err
}

func (t *topics) describe(ctx context.Context, name string, create bool) (none kmsg.MetadataResponseTopic, _ error) {
	req := kmsg.NewPtrMetadataRequest()
	req.Topics, req.AllowAutoTopicCreation = []kmsg.MetadataRequestTopic{{Topic: &name}}, create
	resp, err := req.RequestWith(ctx, t.producer)
	if err != nil {
		return none, err
	}
	if len(resp.Topics) != 1 {
		return none, kerr.UnknownTopicOrPartition
	}
	return resp.Topics[0], kerr.ErrorForCode(resp.Topics[0].ErrorCode)
}

func (t *topics) adminClient() (_ *kgo.Client, err error) {
	if t.admin == nil {
		t.admin, err = kgo.NewClient(t.p.opts.Admin...)
	}
	return t.admin, err
}

func (t *topics) create(ctx context.Context, name string, onePartition bool) error {
	if t.rules == nil {
		return nil
	}
	group, err := t.rules.groupOf(name)
	if err == nil {
		_, err = t.adminClient()
	}
	if err != nil {
		return fmt.Errorf("create topic %s: %w", name, err)
	}
	if onePartition {
		group.partitions = 1
	}
	made, err := kadm.NewClient(t.admin).CreateTopic(ctx, group.partitions, group.replicas, group.configs, name)
	switch {
	case err == nil:
		t.p.opts.Log.Info("Created a topic", "topic", name, "partitions", made.NumPartitions, "replicas", made.ReplicationFactor)
	case !errors.Is(err, kerr.TopicAlreadyExists):
		if made.ErrMessage != "" {
			err = fmt.Errorf("%s: %w", made.ErrMessage, err)
		}
		return fmt.Errorf("create topic %s by the topic.creation settings: %w", name, retryUnlessRefused(err))
	}
	return nil
}
