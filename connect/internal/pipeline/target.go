package pipeline

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/spoorcdc/spoor/connect"
)

var _ connect.Target = (*output)(nil)

func (o *output) IsWorkers(topic string) bool {
	return slices.Contains(o.p.opts.Reserved, topic) || topic == o.p.opts.Offsets.Topic()
}

// administer repeats f while it fails in a way that a new topic or partition does.
func (o *output) administer(ctx context.Context, f func(context.Context, *kgo.Client) error) error {
	client, err := kgo.NewClient(o.p.opts.Admin...)
	if err != nil {
		return fmt.Errorf("set up the admin client: %w", err)
	}
	defer client.Close()
	ctx, cancel := context.WithTimeout(ctx, 2*creationTime)
	defer cancel()
	for tries := 0; ; tries++ {
		if err = f(ctx, client); !kerr.IsRetriable(err) || sleep(ctx, min(5*time.Millisecond<<min(tries, 10), time.Second)) != nil {
			return err
		}
	}
}

func (o *output) PrepareTopic(ctx context.Context, t connect.Topic) (id [16]byte, err error) {
	if o.IsWorkers(t.Name) {
		return id, fmt.Errorf("topic %s is one of the worker's own; choose another name", t.Name)
	}
	var configsErr error
	err = o.administer(ctx, func(ctx context.Context, client *kgo.Client) error {
		found, err := describeEverywhere(ctx, client, t.Name)
		switch {
		case errors.Is(err, kerr.UnknownTopicOrPartition) && o.p.opts.CreateTopics:
			var configs map[string]string
			if configs, configsErr = t.Configs(); configsErr != nil {
				return nil
			}
			err = o.createTopic(ctx, kadm.NewClient(client), t, configs)
		case err != nil:
			return err
		case len(found.Partitions) < int(t.Partitions):
			err = o.widenTopic(ctx, kadm.NewClient(client), t)
		default:
			if id = found.TopicID; t.Journal {
				configsErr = checkJournal(ctx, kadm.NewClient(client), t.Name)
				return ctx.Err()
			}
			return o.checkTimestamps(ctx, kadm.NewClient(client), t.Name)
		}
		if err == nil {
			err = kerr.LeaderNotAvailable // until every broker has heard
		}
		return err
	})
	if err != nil {
		return id, fmt.Errorf("topic %s needs at least %d partitions; create it so, or let the admin client Describe, Create and Alter it, with the worker's topic.creation.enable=true: %w",
			t.Name, t.Partitions, retryUnlessRefused(err))
	}
	return id, configsErr
}

// describeEverywhere returns a topic as the broker that knows least has it, since
// the producer may ask any.
func describeEverywhere(ctx context.Context, client *kgo.Client, name string) (least kmsg.MetadataResponseTopic, _ error) {
	req := &kmsg.MetadataRequest{Topics: []kmsg.MetadataRequestTopic{{Topic: &name}}}
	first, err := req.RequestWith(ctx, client)
	if err != nil {
		return least, err
	}
	if len(first.Topics) != 1 {
		return least, kerr.UnknownTopicOrPartition
	}
	least = first.Topics[0]
	for _, broker := range first.Brokers {
		// One that does not answer will not mislead the producer either.
		ctx, cancel := context.WithTimeout(ctx, time.Second)
		resp, err := req.RequestWith(ctx, client.Broker(int(broker.NodeID)))
		if cancel(); err == nil && len(resp.Topics) == 1 && len(resp.Topics[0].Partitions) < len(least.Partitions) {
			least = resp.Topics[0]
		}
	}
	return least, kerr.ErrorForCode(least.ErrorCode)
}

func (o *output) createTopic(ctx context.Context, admin *kadm.Client, t connect.Topic, own map[string]string) (err error) {
	group := creationGroup{replicas: -1}
	if rules, _ := parseCreationRules(o.p.opts.Config); rules != nil { // the worker has called Validate
		if group, err = rules.groupOf(t.Name); err != nil {
			return err
		}
	}
	configs := map[string]*string{}
	for key, value := range own {
		configs[key] = &value
	}
	if !t.Journal {
		maps.Copy(configs, group.configs)
	}
	made, err := admin.CreateTopic(ctx, t.Partitions, group.replicas, configs, t.Name)
	switch {
	case errors.Is(err, kerr.TopicAlreadyExists): // by another task
		return nil
	case err == nil:
		o.p.opts.Log.Info("Created a topic", "topic", t.Name, "partitions", made.NumPartitions, "replicas", made.ReplicationFactor)
	case made.ErrMessage != "":
		return fmt.Errorf("%s: %w", made.ErrMessage, err)
	}
	return err
}

func (o *output) widenTopic(ctx context.Context, admin *kadm.Client, t connect.Topic) error {
	replies, err := admin.UpdatePartitions(ctx, int(t.Partitions), t.Name)
	if err == nil {
		err = replies.Error()
	}
	if err == nil {
		o.p.opts.Log.Info("Added partitions to a topic", "topic", t.Name, "partitions", t.Partitions)
	} else if errors.Is(err, kerr.InvalidPartitions) { // another task has
		return nil
	}
	return err
}

// checkJournal is silent if it may not look. The brokers then refuse the first record.
func checkJournal(ctx context.Context, admin *kadm.Client, name string) error {
	described, _ := admin.DescribeTopicConfigs(ctx, name)
	for _, topic := range described {
		if slices.ContainsFunc(topic.Configs, func(c kadm.Config) bool {
			return c.Key == "cleanup.policy" && strings.Contains(c.MaybeValue(), "compact")
		}) {
			return fmt.Errorf("topic %s is compacted, and must keep every record; set its cleanup.policy to delete", name)
		}
	}
	return nil
}

// checkTimestamps only warns, and is silent if it may not look.
func (o *output) checkTimestamps(ctx context.Context, admin *kadm.Client, name string) error {
	described, _ := admin.DescribeTopicConfigs(ctx, name)
	for _, topic := range described {
		if slices.ContainsFunc(topic.Configs, func(c kadm.Config) bool {
			return c.Key == "message.timestamp.type" && c.MaybeValue() == "LogAppendTime"
		}) {
			o.p.opts.Log.Warn("A topic replaces the timestamps of records; set its message.timestamp.type to CreateTime to keep them", "topic", name)
		}
	}
	return ctx.Err()
}

func (o *output) FilledPartitions(ctx context.Context, topic string) (filled []int32, err error) {
	err = o.administer(ctx, func(ctx context.Context, client *kgo.Client) error {
		admin := kadm.NewClient(client)
		starts, startErr := admin.ListStartOffsets(ctx, topic)
		ends, endErr := admin.ListEndOffsets(ctx, topic)
		if err := errors.Join(startErr, endErr, starts.Error(), ends.Error()); err != nil {
			return err
		}
		for partition, end := range ends[topic] {
			if end.Offset > starts[topic][partition].Offset {
				filled = append(filled, partition)
			}
		}
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("find the ends of topic %s: %w", topic, retryUnlessRefused(err))
	}
	return filled, nil
}
