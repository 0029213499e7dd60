package topiclog

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// ErrUnfit marks the error for a topic that exists with the wrong settings.
var ErrUnfit = errors.New("it cannot be used")

// A Spec says what an internal topic must be like.
type Spec struct {
	Name string
	// Setting is the key that gave the name.
	Setting string
	// Prefix begins the keys that gave the rest, as in "offset.storage.".
	Prefix string
	// Create allows a missing topic to be created.
	Create            bool
	Partitions        int32
	ReplicationFactor int16
	Configs           map[string]string
	// Ordered topics must have exactly one partition.
	Ordered bool
	// Expiring topics lose their records by age, where others are compacted.
	Expiring bool
}

func (s Spec) policy() string {
	if s.Expiring {
		return "delete"
	}
	return "compact"
}

// Ensure creates a topic if it is missing, and else checks that it will not
// lose or reorder what is stored in it.
func (l *Log) Ensure(ctx context.Context, spec Spec) error {
	partitions, err := l.countPartitions(ctx, spec.Name)
	if err == nil && partitions == 0 {
		if err = l.create(ctx, spec); err == nil {
			partitions, err = l.awaitPartitions(ctx, spec.Name)
		}
	}
	if err == nil && spec.Ordered && partitions != 1 {
		err = fmt.Errorf("%w: it has %d partitions, and must have exactly one to keep its records in order; name another topic", ErrUnfit, partitions)
	}
	if err == nil {
		err = l.checkPolicy(ctx, spec.Name, spec.policy())
	}
	if errors.Is(err, kerr.TopicAuthorizationFailed) {
		err = fmt.Errorf("an ACL is missing; the client needs Describe on it, which Read and Write imply, and Create while it does not exist: %w", err)
	}
	if err != nil {
		return fmt.Errorf("topic %s (%s): %w", spec.Name, spec.Setting, err)
	}
	return nil
}

// countPartitions gives 0 for a missing topic. It passes by the client's
// metadata cache, and never makes the broker create the topic.
func (l *Log) countPartitions(ctx context.Context, name string) (n int, err error) {
	req := kmsg.NewPtrMetadataRequest()
	req.AllowAutoTopicCreation = false
	req.Topics = []kmsg.MetadataRequestTopic{{Topic: &name}}
	err = Retry(ctx, func() error {
		resp, err := req.RequestWith(ctx, l.clients.Admin)
		if err != nil {
			return err
		}
		for _, t := range resp.Topics {
			if n = len(t.Partitions); t.ErrorCode != kerr.UnknownTopicOrPartition.Code {
				return kerr.ErrorForCode(t.ErrorCode)
			}
		}
		return nil
	})
	return n, err
}

func (l *Log) awaitPartitions(ctx context.Context, name string) (n int, err error) {
	err = Retry(ctx, func() (err error) {
		if n, err = l.countPartitions(ctx, name); err == nil && n == 0 {
			return kerr.UnknownTopicOrPartition
		}
		return err
	})
	return n, err
}

func (l *Log) create(ctx context.Context, spec Spec) error {
	if !spec.Create {
		return errors.New("it does not exist; create it with cleanup.policy=compact, or set internal.topics.automatic.creation.enable=true")
	}
	configs := map[string]*string{}
	for key, value := range spec.Configs {
		configs[key] = &value
	}
	configs["cleanup.policy"] = kadm.StringPtr(spec.policy())
	var resp kadm.CreateTopicResponse
	err := Retry(ctx, func() (err error) {
		resp, err = kadm.NewClient(l.clients.Admin).CreateTopic(ctx, spec.Partitions, spec.ReplicationFactor, configs, spec.Name)
		return err
	})
	switch {
	case err == nil:
		l.log.Info("Created an internal topic", "topic", spec.Name)
	case errors.Is(err, kerr.TopicAlreadyExists):
	case errors.Is(err, kerr.InvalidReplicationFactor):
		return fmt.Errorf("create it with %d replicas: %w; set %sreplication.factor to no more than the number of brokers",
			spec.ReplicationFactor, err, spec.Prefix)
	case resp.ErrMessage != "":
		return fmt.Errorf("create it: %w (%s)", err, resp.ErrMessage)
	default:
		return fmt.Errorf("create it: %w", err)
	}
	return nil
}

func (l *Log) checkPolicy(ctx context.Context, name, policy string) error {
	var described kadm.ResourceConfig
	err := Retry(ctx, func() error {
		all, err := kadm.NewClient(l.clients.Admin).DescribeTopicConfigs(ctx, name)
		if err == nil {
			described, err = all.On(name, func(c *kadm.ResourceConfig) error { return c.Err })
		}
		return err
	})
	if errors.Is(err, kerr.TopicAuthorizationFailed) {
		// Connect runs without the DescribeConfigs permission, so ACLs may lack it.
		l.log.Warn("Not allowed to check the cleanup.policy of an internal topic", "topic", name)
		return nil
	}
	for _, c := range described.Configs {
		if c.Key == "cleanup.policy" && c.MaybeValue() != policy {
			return fmt.Errorf("%w: it has cleanup.policy=%s, so Kafka would delete what is stored in it; set cleanup.policy=%s on the topic", ErrUnfit, c.MaybeValue(), policy)
		}
	}
	return err
}

// CheckName checks a topic's name by Kafka's rules.
func CheckName(name string) error {
	const legal = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789._-"
	if name == "" || name == "." || name == ".." || len(name) > 249 || strings.Trim(name, legal) != "" {
		return errors.New("a topic's name has 1 to 249 letters, digits, dots, underscores and hyphens")
	}
	return nil
}
