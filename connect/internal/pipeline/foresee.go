package pipeline

import (
	"context"
	"errors"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/tabular"
)

// A Creation is how a task would create a missing topic.
type Creation struct {
	Partitions int32
	Replicas   int16
	Configs    map[string]*string
	// Prefix begins the keys of its group of settings.
	Prefix string
}

// Creations returns how the settings create each topic, or nil if they leave that to the brokers.
func Creations(cfg connect.Config) func(topic string) (Creation, error) {
	rules, _ := parseCreationRules(cfg)
	if rules == nil {
		return nil
	}
	return func(topic string) (Creation, error) {
		g, err := rules.groupOf(topic)
		return Creation{g.partitions, g.replicas, g.configs, creationPrefix + g.name + "."}, err
	}
}

// A TrailPlan is the trail that the settings ask for.
type TrailPlan struct {
	Topics   []tabular.SideTopic
	Required bool
	// RetentionMillis is below 0 for ever.
	RetentionMillis int64
	// Named has the keys that are set of those that name its topics.
	Named []string
}

// PlanTrail has no topics for a task without a trail.
func PlanTrail(cfg connect.Config, task connect.Task) TrailPlan {
	plan := TrailPlan{Required: trailMode.Get(cfg) == "required", RetentionMillis: trailRetention.Get(cfg)}
	for _, t := range trailsOf(&Pipeline{opts: Options{Config: cfg}}, task) {
		if t.wanted {
			plan.Topics = append(plan.Topics, tabular.SideTopic{Name: t.topic, Holds: "the trail", Setting: trailTopic.Name()},
				tabular.SideTopic{Name: t.state, Holds: "the trail's state", Setting: stateTopic.Name()})
		}
	}
	for _, s := range []*connect.Setting[string]{trailTopic, stateTopic} {
		if s.IsSet(cfg) {
			plan.Named = append(plan.Named, s.Name())
		}
	}
	return plan
}

// TrailTopics names the trail of each of a task's sources that is to have one.
func TrailTopics(cfg connect.Config, task connect.Task) (topics []string) {
	for _, t := range trailsOf(&Pipeline{opts: Options{Config: cfg}}, task) {
		if t.wanted {
			topics = append(topics, t.topic)
		}
	}
	return topics
}

// Preview is [Try] for each change of a batch on its own, with or without a
// processor. It lends show a change's records, or tells it why there are none.
func Preview(ctx context.Context, opts Options, b *connect.Batch, show func(connect.Change, []kgo.Record, error)) (err error) {
	var p *processing
	if opts.Processor != nil {
		if p, err = startProcessing(ctx, opts); err != nil {
			return err
		}
		defer p.close()
		p.operations.begin(b)
	}
	f, c := newFlight(parcel{Batch: b}), newChain(opts)
	defer f.recycle()
	for _, change := range b.Changes {
		index := int(change.First)
		records, err := b.Records[index:change.End], ctx.Err()
		if err != nil {
			return err
		}
		if p != nil {
			if op := p.operations.read(b.Records, index); op != nil {
				if records, err = p.call(f, index, op); isFault(err) {
					return err
				}
			}
		}
		for i := range records {
			_, failed := c.addRecord(ctx, f, index, &records[i])
			err = errors.Join(err, failed)
		}
		show(change, f.records, err)
		f.empty()
	}
	return nil
}
