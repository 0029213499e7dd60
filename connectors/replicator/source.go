package replicator

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/spoorcdc/spoor/connect"
)

// silenceLimit is how long the source may be silent before the task starts over, and
// so shows what it waits for.
const silenceLimit = 15 * time.Second

// keptConfigs decide what a topic holds. The others suit only the cluster that they were set for.
var keptConfigs = []string{
	"cleanup.policy", "retention.ms", "retention.bytes", "delete.retention.ms", "min.compaction.lag.ms", "max.compaction.lag.ms", "max.message.bytes",
}

// usualBatchLimit is the brokers' default, which a producer's batches fit by default.
const usualBatchLimit = 1048588

// A source is the cluster that is copied from.
type source struct{ *kgo.Client }

func transient(err error) error {
	return &connect.TransientError{Err: err, MaxRetries: -1, MaxWait: 10 * time.Second}
}

// explain makes an error of the source transient, unless a right is missing.
func explain(step string, err error) error {
	if _, denied := errors.AsType[*kadm.AuthError](err); denied || errors.Is(err, kerr.TopicAuthorizationFailed) {
		return fmt.Errorf("%s in the source cluster: grant the user of %s* Read and DescribeConfigs on the topic: %w", step, clusterPrefix, err)
	}
	return transient(fmt.Errorf("%s in the source cluster (%s): %w", step, sourceServers.Name(), err))
}

// A listing is a topic as the source has it now.
type listing struct {
	id         string
	partitions int32
}

// list returns the named topics that exist, and with all the others that the user may see.
func (s source) list(ctx context.Context, named []string, all bool) (map[string]listing, error) {
	ctx, cancel := context.WithTimeout(ctx, silenceLimit)
	defer cancel()
	var asks [][]kmsg.MetadataRequestTopic
	if all {
		asks = append(asks, nil)
	}
	if len(named) > 0 { // only this way does a missing right show
		ask := make([]kmsg.MetadataRequestTopic, len(named))
		for i := range named {
			ask[i].Topic = &named[i]
		}
		asks = append(asks, ask)
	}
	found := map[string]listing{}
	for _, ask := range asks {
		resp, err := (&kmsg.MetadataRequest{Topics: ask}).RequestWith(ctx, s)
		if err != nil {
			return nil, explain("list the topics", err)
		}
		for _, t := range resp.Topics {
			switch err := kerr.ErrorForCode(t.ErrorCode); {
			case t.Topic == nil || errors.Is(err, kerr.UnknownTopicOrPartition):
			case err != nil:
				return nil, explain("look up topic "+*t.Topic, err)
			default:
				found[*t.Topic] = listing{idText(t.TopicID), int32(len(t.Partitions))}
			}
		}
	}
	return found, nil
}

// bounds returns the offsets at which a topic's partitions start and end.
func (s source) bounds(ctx context.Context, topic string, partitions int32) (bounds [][2]int64, _ error) {
	ctx, cancel := context.WithTimeout(ctx, silenceLimit)
	defer cancel()
	admin, bounds := kadm.NewClient(s.Client), make([][2]int64, partitions)
	for side, list := range []func(context.Context, ...string) (kadm.ListedOffsets, error){admin.ListStartOffsets, admin.ListEndOffsets} {
		listed, err := list(ctx, topic)
		for p := int32(0); p < partitions && err == nil; p++ {
			o, ok := listed.Lookup(topic, p)
			if bounds[p][side], err = o.Offset, o.Err; !ok {
				err = kerr.LeaderNotAvailable
			}
		}
		if err != nil {
			return nil, explain("find the ends of topic "+topic, err)
		}
	}
	return bounds, nil
}

// configs returns the settings for a copy of a topic.
func (s source) configs(ctx context.Context, topic string) (map[string]string, error) {
	ctx, cancel := context.WithTimeout(ctx, silenceLimit)
	defer cancel()
	described, err := kadm.NewClient(s.Client).DescribeTopicConfigs(ctx, topic)
	var one kadm.ResourceConfig
	if err == nil {
		one, err = described.On(topic, func(c *kadm.ResourceConfig) error { return c.Err })
	}
	if err != nil {
		return nil, explain("read the settings of topic "+topic, err)
	}
	kept := map[string]string{"message.timestamp.type": "CreateTime"}
	for _, c := range one.Configs {
		if c.Value != nil && slices.Contains(keptConfigs, c.Key) {
			kept[c.Key] = *c.Value
		}
	}
	// A batch that the copy refused could be overtaken by a smaller one.
	if most, err := strconv.Atoi(kept["max.message.bytes"]); err == nil {
		kept["max.message.bytes"] = strconv.Itoa(max(most, usualBatchLimit))
	}
	return kept, nil
}
