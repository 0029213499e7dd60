package replicator

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/offsets"
)

// A topic is one that the selection takes.
type topic struct {
	name, target string
	listing
	streams map[int32]*stream // the task's share
	shapes  shapes
	// hasSchemas says by [connect.Role] whether ids are rewritten.
	hasSchemas [2]bool
}

// discover takes up the topics and partitions that are new since its last call.
func (t *task) discover(ctx context.Context) error {
	listed, err := t.source.list(ctx, topicNames.Get(t.cfg), topicsRegex.Get(t.cfg) != nil)
	if err != nil {
		return err
	}
	if err := t.narrow(listed); err != nil {
		return err
	}
	// Starting over settles each of these by the stored positions, and gives the
	// producer the target's new partitions, which it would else refuse for minutes.
	for name, known := range t.topics {
		if now, ok := listed[name]; !ok {
			return transient(fmt.Errorf("source topic %s is gone; the other topics go on", name))
		} else if now.id != known.id {
			return transient(fmt.Errorf("source topic %s was made anew", name))
		} else if now.partitions > known.partitions {
			return transient(fmt.Errorf("source topic %s has new partitions, which are taken up", name))
		}
	}
	var added []*stream
	for _, name := range slices.Sorted(maps.Keys(listed)) {
		if t.topics[name] == nil {
			streams, err := t.takeUp(ctx, name, listed)
			if err != nil {
				return err
			}
			added = append(added, streams...)
		}
	}
	// Stored at once, a first position shows what retention removes while the connector is stopped.
	if err := t.store(ctx, added); err != nil {
		return err
	}
	from := map[string]map[int32]kgo.Offset{}
	for _, s := range added {
		if from[s.topic.name] == nil {
			from[s.topic.name] = map[int32]kgo.Offset{}
		}
		from[s.topic.name][s.partition] = kgo.NewOffset().At(s.next).WithEpoch(s.epoch)
	}
	t.source.AddConsumePartitions(from)
	t.out.Report(missing(topicNames.Get(t.cfg), listed))
	return nil
}

func missing(named []string, listed map[string]listing) error {
	absent := slices.DeleteFunc(slices.Clone(named), func(name string) bool { return listed[name].partitions > 0 })
	if len(absent) == 0 {
		return nil
	}
	return fmt.Errorf("the source cluster has no topic %s; create it, or take it out of %s. Any others are copied", strings.Join(absent, ", "), topicNames.Name())
}

// narrow removes the topics that are not copied.
func (t *task) narrow(listed map[string]listing) error {
	leftOut, sourceOf := map[string]bool{}, map[string]string{}
	names := slices.Sorted(maps.Keys(listed))
	for _, name := range names {
		taken, whyNot, err := t.selection.takes(name, names, t.target.IsWorkers)
		if err != nil {
			return fmt.Errorf("match topic %s: %w", name, err)
		}
		if whyNot != "" {
			if leftOut[name] = true; !t.leftOut[name] && t.selection.owns(name, 0) {
				t.log.Info("A topic that matches is not copied, unless it is named in "+topicNames.Name(), "topic", name, "because", whyNot)
			}
		}
		if !taken {
			delete(listed, name)
			continue
		}
		target := t.selection.target(name)
		if other := sourceOf[target]; other != "" && !appending.Get(t.cfg) {
			return fmt.Errorf("source topics %s and %s would both be copied to %s; rename one in %s, or set %s=true", other, name, target, nameMap.Name(), appending.Name())
		}
		sourceOf[target] = name
	}
	t.leftOut = leftOut
	return nil
}

// takeUp prepares a topic's copy, and finds where the task's share of it goes on.
func (t *task) takeUp(ctx context.Context, name string, listed map[string]listing) (streams []*stream, err error) {
	tp := &topic{name: name, target: t.selection.target(name), listing: listed[name], streams: map[int32]*stream{}}
	for p := range tp.partitions {
		if t.selection.owns(name, p) {
			tp.streams[p] = &stream{topic: tp, partition: p, key: offsets.Partition{"topic": name, "partition": int64(p)}}
			streams = append(streams, tp.streams[p])
		}
	}
	if t.topics[name] = tp; len(streams) == 0 {
		return nil, nil
	}
	for role, setting := range schemaTopics {
		if tp.hasSchemas[role], err = matches(setting.Get(t.cfg), name); err != nil {
			return nil, fmt.Errorf("match topic %s: %w", name, err)
		}
	}
	if err := t.resume(ctx, tp, streams); err != nil {
		return nil, err
	}
	id, err := t.target.PrepareTopic(ctx, connect.Topic{Name: tp.target, Partitions: tp.partitions,
		Configs: func() (map[string]string, error) { return t.source.configs(ctx, name) }})
	if err != nil {
		return nil, fmt.Errorf("prepare the copy of topic %s: %w", name, err)
	}
	if same := listed[tp.target].id; same != "" && same == idText(id) {
		return nil, fmt.Errorf("topic %s would be copied in a circle: its copy, %s, is a topic that this connector reads; check %s, or set %s",
			name, tp.target, sourceServers.Name(), nameFormat.Name())
	}
	t.log.Info("Copying a topic", "topic", name, "to", tp.target, "partitions", len(streams), "of", tp.partitions)
	return streams, nil
}

func (t *task) resume(ctx context.Context, tp *topic, streams []*stream) error {
	for _, s := range streams {
		stored, err := t.out.Offset(ctx, s.key)
		if err != nil {
			return err
		}
		if s.position = (position{next: -1, epoch: noEpoch, untouched: true}); stored != nil {
			if s.position, err = parsePosition(stored); err != nil {
				return fmt.Errorf("the stored offset of %s is not the replicator's; set it right or delete it: %w", s, err)
			}
		}
	}
	bounds, err := t.source.bounds(ctx, tp.name, tp.partitions)
	if err != nil {
		return err
	}
	for _, s := range streams {
		start, end := bounds[s.partition][0], bounds[s.partition][1]
		if s.next < 0 {
			s.next = start
		}
		if err := s.check(tp.id, start, end); err != nil {
			return err
		}
		s.topicID = tp.id
	}
	return nil
}

// begin comes before the first records of partitions. It is not done when they are
// taken up, since two replicators that face each other would both find an empty topic.
func (t *task) begin(ctx context.Context, streams []*stream) error {
	filled := map[*topic][]int32{}
	for _, s := range streams {
		partitions, known := filled[s.topic]
		if !known && !appending.Get(t.cfg) {
			var err error
			if partitions, err = t.target.FilledPartitions(ctx, s.topic.target); err != nil {
				return err
			}
			filled[s.topic] = partitions
		}
		if slices.Contains(partitions, s.partition) {
			return fmt.Errorf("the copy of %s cannot begin: topic %s in the target already has records there. If the source's are copies of those, they would go in a circle; "+
				"leave the topic out, or set %s. Otherwise delete that topic, or set %s=true to write behind them", s, s.topic.target, nameFormat.Name(), appending.Name())
		}
		s.untouched = false
	}
	// Before any record, or after a crash the task would take its own for another's.
	return t.store(ctx, streams)
}

// store returns once the positions are durable.
func (t *task) store(ctx context.Context, streams []*stream) error {
	if len(streams) == 0 {
		return nil
	}
	b := t.out.NewBatch()
	for _, s := range streams {
		b.Offsets = append(b.Offsets, s.entry())
	}
	if err := t.out.Send(ctx, b); err != nil {
		return err
	}
	return t.out.Flush(ctx)
}
