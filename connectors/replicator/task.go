package replicator

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"slices"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/connect"
)

// A task copies its share of the partitions, on one goroutine.
type task struct {
	cfg       connect.Config
	log       *slog.Logger
	selection selection
	consumer  []kgo.Opt
	copier

	source  source
	target  connect.Target
	topics  map[string]*topic
	leftOut map[string]bool // as the log has told
}

func newTask(cfg connect.Config, log *slog.Logger) (t *task, problems []connect.Problem) {
	t = &task{cfg: cfg, log: log, selection: newSelection(cfg), topics: map[string]*topic{}}
	t.consumer, problems = consumerOptions(cfg)
	if len(topicNames.Get(cfg)) == 0 && topicsRegex.Get(cfg) == nil {
		problems = append(problems, invalid(topicNames.Name(), "Set %s or %s, to say what is copied", topicNames.Name(), topicsRegex.Name()))
	}
	if sourceRegistry.isSet(cfg) || targetRegistry.isSet(cfg) {
		from, ofSource := sourceRegistry.client(cfg)
		to, ofTarget := targetRegistry.client(cfg)
		t.schemas, problems = newSchemas(from, to, log), slices.Concat(problems, ofSource, ofTarget)
	}
	return t, problems
}

func (t *task) Run(ctx context.Context, out connect.Output) (err error) {
	var ok bool
	if t.target, ok = out.(connect.Target); !ok {
		return errors.New("the replicator needs an output that can create topics")
	}
	if t.source.Client, err = kgo.NewClient(append(t.consumer, kgo.WithPools(new(fetchBuffers)))...); err != nil {
		return fmt.Errorf("set up the consumer: %w", err)
	}
	defer t.source.Close()
	for t.out = out; err == nil; {
		if err = t.discover(ctx); err == nil {
			err = t.read(ctx)
		}
	}
	if ctx.Err() != nil {
		return ctx.Err()
	}
	return err
}

// read copies until the next discovery is due.
func (t *task) read(ctx context.Context) error {
	polling, cancel := context.WithTimeout(ctx, discoveryInterval.Get(t.cfg))
	defer cancel()
	for polling.Err() == nil {
		fetches := t.source.PollFetches(polling)
		if err := polling.Err(); err != nil && errors.Is(fetches.Err0(), err) {
			break
		}
		if err := t.deliver(ctx, fetches); err != nil {
			return err
		}
	}
	return ctx.Err()
}

type portion struct {
	stream  *stream
	records []*kgo.Record
}

func (t *task) deliver(ctx context.Context, fetches kgo.Fetches) error {
	var portions []portion
	var untouched []*stream
	for _, fetch := range fetches {
		for _, ft := range fetch.Topics {
			for _, p := range ft.Partitions {
				s, err := t.streamOf(ft, p)
				if err != nil {
					return err
				}
				if len(p.Records) == 0 {
					continue
				}
				if portions = append(portions, portion{s, p.Records}); s.untouched {
					untouched = append(untouched, s)
				}
			}
		}
	}
	if err := t.begin(ctx, untouched); err != nil {
		return err
	}
	for _, p := range portions {
		if err := t.add(ctx, p.stream, p.records); err != nil {
			return err
		}
	}
	return t.send(ctx)
}

// streamOf also checks that the records follow on the stream's position.
func (t *task) streamOf(ft kgo.FetchTopic, p kgo.FetchPartition) (*stream, error) {
	if ft.Topic == "" && p.Err != nil { // such as a refused login
		return nil, explain("read", p.Err)
	}
	tp := t.topics[ft.Topic]
	if tp == nil || tp.streams[p.Partition] == nil {
		return nil, explain("read topic "+ft.Topic, errors.Join(kerr.UnknownTopicOrPartition, p.Err))
	}
	s := tp.streams[p.Partition]
	if loss, ok := errors.AsType[*kgo.ErrDataLoss](p.Err); ok {
		return nil, s.gone(loss.ResetTo, fmt.Sprintf("the source has lost its records from offset %d on, as after an unclean leader election, and they were copied", loss.ResetTo))
	}
	if p.Err != nil { // if the position is gone, the next attempt says how
		return nil, explain(fmt.Sprintf("read partition %d of topic %s", p.Partition, ft.Topic), p.Err)
	}
	// The client may move a first offset that is out of range. Later the broker refuses
	// one, and the position may rightly lag the client's, inside an aborted transaction.
	start := int64(0)
	if !s.fetched {
		start = max(p.LogStartOffset, 0)
	}
	s.fetched = true
	return s, s.check(idText(ft.TopicID), start, math.MaxInt64)
}
