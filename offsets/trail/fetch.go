package trail

import (
	"context"
	"errors"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"
)

const (
	readCommitted = 1
	// fetchBytes bounds a response, but for a first batch that is larger.
	fetchBytes = 16 << 20
)

// errUnanswered is the result for a partition that a response leaves out, as one
// to a client over its quota does.
var errUnanswered = errors.New("the broker's answer leaves out the partition")

// A want asks for a partition's records from an offset on.
type want struct {
	partition
	offset int64
}

type fetchOptions struct {
	// each is the most bytes for one partition.
	each int
	// wait is how long the broker may wait for a first record.
	wait      time.Duration
	committed bool
}

type fetched struct {
	batches []batch
	// next follows the batches. It is the want's offset if nothing is there yet.
	next int64
	err  error
}

// fetch asks the leader of the first want for that one, and for the others that
// it leads. Only the first is sure to get a batch, however large. The results
// are in the order of the wants.
func (c *cluster) fetch(ctx context.Context, wants []want, opts fetchOptions) ([]fetched, error) {
	if err := c.learn(ctx, wants); err != nil {
		return nil, err
	}
	first, err := c.knownRoute(wants[0].partition)
	if err != nil {
		return nil, err
	}
	req := kmsg.NewPtrFetchRequest()
	req.MaxWaitMillis, req.MinBytes, req.MaxBytes = int32(opts.wait.Milliseconds()), 1, fetchBytes
	if opts.committed {
		req.IsolationLevel = readCommitted
	}
	results := make([]fetched, len(wants))
	// A response has a topic's id or its name, depending on its version.
	asked, topicIndex, names := map[partition]int{}, map[string]int{}, map[[16]byte]string{}
	for i, w := range wants {
		results[i].err = errUnanswered
		r, err := c.knownRoute(w.partition)
		key := partition{topic: w.topic, index: w.index}
		if _, twice := asked[key]; twice || err != nil || r.leader != first.leader {
			continue
		}
		if _, ok := topicIndex[w.topic]; !ok {
			topicIndex[w.topic], names[r.id] = len(req.Topics), w.topic
			req.Topics = append(req.Topics, kmsg.FetchRequestTopic{Topic: w.topic, TopicID: r.id})
		}
		p, t := kmsg.NewFetchRequestTopicPartition(), &req.Topics[topicIndex[w.topic]]
		p.Partition, p.FetchOffset, p.PartitionMaxBytes = w.index, w.offset, int32(opts.each)
		t.Partitions, asked[key] = append(t.Partitions, p), i
	}

	resp, err := req.RequestWith(ctx, c.client.Broker(int(first.leader)))
	if err == nil {
		err = kerr.ErrorForCode(resp.ErrorCode)
	}
	if err != nil {
		return nil, err
	}
	for _, t := range resp.Topics {
		if t.Topic == "" {
			t.Topic = names[t.TopicID]
		}
		for _, p := range t.Partitions {
			if i, ok := asked[partition{topic: t.Topic, index: p.Partition}]; ok {
				results[i] = resultOf(&p, wants[i].offset)
			}
		}
	}
	return results, nil
}

func resultOf(p *kmsg.FetchResponseTopicPartition, offset int64) fetched {
	if err := kerr.ErrorForCode(p.ErrorCode); err != nil {
		return fetched{err: err}
	}
	batches, next, err := split(p, offset)
	if err != nil {
		return fetched{err: final{err}}
	}
	return fetched{batches: batches, next: next}
}
