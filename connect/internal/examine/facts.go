package examine

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/spoorcdc/spoor/connect/internal/pipeline"
	"github.com/spoorcdc/spoor/connect/tabular"
)

// facts are what the brokers say of the planned topics.
type facts struct {
	topics map[string]*topicFacts
	// others are all topics that the producer may see.
	others []string
	// defaults are the settings of a new topic, and autoCreate is "true" or "false". Both
	// are empty if the admin client may not see the brokers' settings.
	defaults   map[string]string
	autoCreate string
}

type topicFacts struct {
	exists, hidden, readOnly bool
	// configs is nil if they are not known.
	configs map[string]string
	// refusal is why the brokers would not create it as planned.
	refusal string
}

// The settings of a topic that are judged.
const (
	cleanupPolicy  = "cleanup.policy"
	retentionMs    = "retention.ms"
	retentionBytes = "retention.bytes"
	compactionLag  = "min.compaction.lag.ms"
)

// examineTopics reports whether it could check all.
func (x *examination) examineTopics(ctx context.Context, b *brokers, p *plan) bool {
	ctx, cancel := context.WithTimeout(ctx, topicsTimeout)
	defer cancel()
	f, err := b.gather(ctx, p)
	if err == nil && len(p.trail.Topics) > 0 {
		err = x.checkTrailOwner(ctx)
	}
	if err != nil {
		if len(b.findings) == 0 { // else one of those is the cause
			x.fail(tabular.Finding{Code: "kafka-unreachable", Message: fmt.Sprintf("The brokers did not tell about the topics: %v", err), Cure: "Check that all brokers are up, and validate again"})
		}
		return false
	}
	for i := range p.tables {
		if t := &p.tables[i]; t.routed && f.topics[t.Topic] != nil && !f.topics[t.Topic].hidden {
			t.TopicExists = &f.topics[t.Topic].exists
		}
	}
	x.findings = append(x.findings, p.judgeTopics(f)...)
	return !p.proxied && !slices.ContainsFunc(p.tables, func(t Table) bool { return !t.routed })
}

func (x *examination) checkTrailOwner(ctx context.Context) (err error) {
	name, opts := x.config["name"], pipeline.Options{Config: x.a.Parts.Config, Log: slog.New(slog.DiscardHandler)}
	if opts.Producer, opts.Admin, err = x.a.TaskClients(name); err != nil {
		x.fail(tabular.Finding{Code: "kafka-settings", Message: err.Error()})
		return nil
	}
	trails, err := pipeline.FindTrails(ctx, opts, x.task())
	for _, t := range trails {
		if t.Connector != "" && t.Connector != name {
			x.warn(tabular.Finding{Code: "prefix-taken", Setting: "topic.prefix", Topic: t.Topics[0],
				Message: fmt.Sprintf("Topic %s was last written by connector %s. If that still exists, this one gets no trail, and may write to the same topics", t.Topics[0], t.Connector),
				Cure:    "Give each connector a topic.prefix of its own"})
		}
	}
	if errors.Is(err, kerr.TopicAuthorizationFailed) { // which the trail's topics have been judged for
		return nil
	}
	return err
}

func (b *brokers) gather(ctx context.Context, p *plan) (*facts, error) {
	f, uses := &facts{topics: map[string]*topicFacts{}}, p.uses()
	all, err := (&kmsg.MetadataRequest{}).RequestWith(ctx, b.producer)
	if err != nil {
		return nil, err
	}
	for _, t := range all.Topics {
		if t.Topic != nil {
			f.others = append(f.others, *t.Topic)
		}
	}
	err = b.lookUp(ctx, f, uses)
	if err == nil && len(all.Brokers) > 0 {
		err = b.readDefaults(ctx, f, all.Brokers[0].NodeID)
	}
	if err == nil {
		err = b.readConfigs(ctx, f)
	}
	if err == nil {
		err = b.rehearse(ctx, f, uses)
	}
	return f, err
}

func (b *brokers) lookUp(ctx context.Context, f *facts, uses []use) error {
	req := &kmsg.MetadataRequest{IncludeTopicAuthorizedOperations: true, Topics: []kmsg.MetadataRequestTopic{}}
	for _, u := range uses {
		req.Topics, f.topics[u.topic] = append(req.Topics, kmsg.MetadataRequestTopic{Topic: &u.topic}), &topicFacts{}
	}
	resp, err := req.RequestWith(ctx, b.producer)
	if err != nil {
		return err
	}
	for _, t := range resp.Topics {
		if t.Topic == nil {
			continue
		}
		code := kerr.ErrorForCode(t.ErrorCode)
		f.topics[*t.Topic] = &topicFacts{
			exists: code == nil || errors.Is(code, kerr.LeaderNotAvailable), hidden: errors.Is(code, kerr.TopicAuthorizationFailed),
			readOnly: t.AuthorizedOperations > 0 && t.AuthorizedOperations&(1<<kmsg.ACLOperationWrite|1<<kmsg.ACLOperationAll) == 0,
		}
	}
	return nil
}

// describe leaves out the resources that it may not see.
func (b *brokers) describe(ctx context.Context, kind kmsg.ConfigResourceType, resources []string, settings ...string) (map[string]map[string]string, error) {
	req, found := &kmsg.DescribeConfigsRequest{}, map[string]map[string]string{}
	for _, name := range resources {
		req.Resources = append(req.Resources, kmsg.DescribeConfigsRequestResource{ResourceType: kind, ResourceName: name, ConfigNames: settings})
	}
	if len(resources) == 0 {
		return found, nil
	}
	resp, err := req.RequestWith(ctx, b.admin)
	if err != nil {
		return nil, err
	}
	for _, r := range resp.Resources {
		if r.ErrorCode == 0 {
			found[r.ResourceName] = map[string]string{}
		}
		for _, c := range r.Configs {
			if c.Value != nil && r.ErrorCode == 0 {
				found[r.ResourceName][c.Name] = *c.Value
			}
		}
	}
	return found, nil
}

func (b *brokers) readDefaults(ctx context.Context, f *facts, broker int32) error {
	id := fmt.Sprint(broker)
	found, err := b.describe(ctx, kmsg.ConfigResourceTypeBroker, []string{id}, "auto.create.topics.enable", "log.cleanup.policy",
		"log.retention.ms", "log.retention.minutes", "log.retention.hours", "log.retention.bytes", "log.cleaner.min.compaction.lag.ms")
	if c := found[id]; c != nil {
		f.autoCreate = c["auto.create.topics.enable"]
		f.defaults = map[string]string{cleanupPolicy: c["log.cleanup.policy"], retentionBytes: c["log.retention.bytes"], compactionLag: c["log.cleaner.min.compaction.lag.ms"]}
		for i, unit := range []string{"hours", "minutes", "ms"} { // the finest counts
			if n, err := strconv.ParseInt(c["log.retention."+unit], 10, 64); err == nil {
				f.defaults[retentionMs] = fmt.Sprint(n * []int64{3_600_000, 60_000, 1}[i])
			}
		}
	}
	return err
}

func (b *brokers) readConfigs(ctx context.Context, f *facts) error {
	names := slices.DeleteFunc(slices.Collect(maps.Keys(f.topics)), func(name string) bool { return !f.topics[name].exists })
	found, err := b.describe(ctx, kmsg.ConfigResourceTypeTopic, names, cleanupPolicy, retentionMs, retentionBytes, compactionLag)
	for _, name := range names {
		f.topics[name].configs = found[name]
	}
	return err
}

// rehearse asks whether the brokers would create the missing topics, and creates none.
func (b *brokers) rehearse(ctx context.Context, f *facts, uses []use) error {
	// A controller takes 10,000 partitions in one request.
	const mostPartitions, ofDefault = 4000, 50
	var topics []kmsg.CreateTopicsRequestTopic
	for _, u := range uses {
		if t := f.topics[u.topic]; u.creation != nil && !t.exists && !t.hidden {
			topic := kmsg.CreateTopicsRequestTopic{Topic: u.topic, NumPartitions: u.creation.Partitions, ReplicationFactor: u.creation.Replicas}
			for name, value := range u.creation.Configs {
				topic.Configs = append(topic.Configs, kmsg.CreateTopicsRequestTopicConfig{Name: name, Value: value})
			}
			topics = append(topics, topic)
		}
	}
	for len(topics) > 0 {
		req := &kmsg.CreateTopicsRequest{ValidateOnly: true, TimeoutMillis: int32(topicsTimeout.Milliseconds())}
		for partitions := 0; len(topics) > 0 && partitions < mostPartitions; topics = topics[1:] {
			req.Topics, partitions = append(req.Topics, topics[0]), partitions+max(int(topics[0].NumPartitions), ofDefault)
		}
		resp, err := req.RequestWith(ctx, b.admin)
		if err != nil {
			return err
		}
		for _, t := range resp.Topics {
			code := kerr.TypedErrorForCode(t.ErrorCode)
			if known := f.topics[t.Topic]; known != nil && code != nil && code != kerr.TopicAlreadyExists && code != kerr.ThrottlingQuotaExceeded {
				if known.refusal = code.Description; t.ErrorMessage != nil && *t.ErrorMessage != "" {
					known.refusal = *t.ErrorMessage
				}
			}
		}
	}
	return nil
}
