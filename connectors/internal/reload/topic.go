package reload

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/kafka"
	"github.com/spoorcdc/spoor/connect/tabular"
	"github.com/spoorcdc/spoor/connectors/internal/capture"
	"github.com/spoorcdc/spoor/offsets"
)

const (
	// topicPatience bounds a request to the signal topic's brokers.
	topicPatience = 10 * time.Second
	topicPause    = 5 * time.Second
)

// A signalTopic is Debezium's Kafka channel.
type signalTopic struct {
	name, group, key string
	options          []kgo.Opt
}

// A topicPlace is the offset of the next signal.
type topicPlace struct {
	Topic string `json:"topic"`
	Next  int64  `json:"next"`
}

func newSignalTopic(cfg connect.Config) (*signalTopic, []connect.Problem) {
	if !slices.Contains(channels.Get(cfg), "kafka") {
		return nil, nil
	} else if servers.Get(cfg) == "" {
		return nil, []connect.Problem{capture.Invalid(servers.Name(), "it must be set when %s has kafka", channels.Name())}
	}
	props := map[string]string{"bootstrap.servers": servers.Get(cfg)}
	for _, m := range consumerProperties.Members(cfg) {
		props[m.Parts[0]] = m.Value
	}
	prefix := capture.TopicPrefix.Get(cfg)
	t := &signalTopic{name: cmp.Or(topicName.Get(cfg), prefix+"-signal"), group: cmp.Or(props["group.id"], groupID.Get(cfg)), key: prefix}
	delete(props, "group.id")
	var problems []connect.Problem
	t.options, problems = kafka.Options(kafka.Consumer, props)
	for i, p := range problems {
		problems[i].Key = "signal.consumer." + p.Key
		if _, own := cfg.Raw()[problems[i].Key]; !own {
			problems[i].Key = servers.Name()
		}
	}
	return t, problems
}

// followTopic never ends the stream, which matters more than signals do.
func (e *Engine) followTopic(ctx context.Context) {
	for {
		err := e.readTopic(ctx)
		if ctx.Err() != nil || errors.Is(err, tabular.ErrNotStreaming) {
			return
		}
		e.log.Warn("Signals cannot be read, and will be tried again", "topic", e.topic.name, "error", err)
		if capture.Sleep(ctx, topicPause) != nil {
			return
		}
	}
}

func (e *Engine) readTopic(ctx context.Context) error {
	t := e.topic
	client, err := kgo.NewClient(slices.Concat(t.options, []kgo.Opt{
		kgo.FetchMaxBytes(1 << 20), kgo.MetadataMinAge(time.Second / 4), kgo.MetadataMaxAge(topicPause), kgo.ConsumeResetOffset(kgo.NewOffset().AtStart()),
	})...)
	if err != nil {
		return err
	}
	defer client.Close()
	from, err := e.firstSignal(ctx, kadm.NewClient(client))
	if err != nil {
		return err
	}
	client.AddConsumePartitions(map[string]map[int32]kgo.Offset{t.name: {0: from}})
	for {
		fetches := client.PollFetches(ctx)
		if records := fetches.Records(); len(records) > 0 {
			if err := e.takeSignals(ctx, records); err != nil {
				return err
			}
			e.commitPlace(ctx, kadm.NewClient(client), records[len(records)-1].Offset+1)
		}
		if err := fetches.Err(); err != nil && !errors.Is(err, kerr.UnknownTopicOrPartition) {
			return err
		}
	}
}

// firstSignal goes by the connector's offset, or else by the group's, which Debezium keeps.
func (e *Engine) firstSignal(ctx context.Context, admin *kadm.Client) (kgo.Offset, error) {
	t := e.topic
	e.mu.Lock()
	place := e.queue.Signals
	if e.mu.Unlock(); place != nil && place.Topic == t.name {
		return kgo.NewOffset().At(place.Next), nil
	}
	ctx, cancel := context.WithTimeout(ctx, topicPatience)
	defer cancel()
	committed, err := admin.FetchOffsets(ctx, t.group)
	if err != nil && !errors.Is(err, kerr.GroupIDNotFound) {
		return kgo.Offset{}, fmt.Errorf("read the place of group %s (%s): %w", t.group, groupID.Name(), err)
	}
	if found, ok := committed.Lookup(t.name, 0); ok && found.Err == nil && found.At >= 0 {
		return kgo.NewOffset().At(found.At), nil
	}
	return kgo.NewOffset().AtStart(), nil
}

func (e *Engine) takeSignals(ctx context.Context, records []*kgo.Record) error {
	return e.onStream(ctx, nil, func(ctx context.Context, _ offsets.Commit) error {
		for _, r := range records {
			var s signal
			if string(r.Key) != e.topic.key {
				e.log.Info("A signal is ignored, since its key is not the topic.prefix", "topic", r.Topic, "offset", r.Offset)
			} else if err := json.Unmarshal(r.Value, &s); err != nil {
				e.log.Error("A signal is ignored, since it is not a JSON object with id, type and data", "topic", r.Topic, "offset", r.Offset)
			} else if err := e.obey(ctx, s); err != nil {
				return err
			}
			e.change(func() { e.queue.Signals = &topicPlace{r.Topic, r.Offset + 1} })
		}
		return e.storeIf(ctx, true)
	})
}

// commitPlace keeps Debezium, and a connector whose offsets were reset, from obeying old signals.
func (e *Engine) commitPlace(ctx context.Context, admin *kadm.Client, next int64) {
	bounded, cancel := context.WithTimeout(ctx, topicPatience)
	defer cancel()
	var place kadm.Offsets
	place.AddOffset(e.topic.name, 0, next, -1)
	if err := admin.CommitAllOffsets(bounded, e.topic.group, place); err != nil && ctx.Err() == nil {
		e.log.Warn("The place in the signal topic is kept only in the connector's offset", "group", e.topic.group, "error", err)
	}
}
