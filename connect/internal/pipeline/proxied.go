package pipeline

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/spoorcdc/spoor/connect/internal/restproxy"
)

// proxied takes a delivery's flights through a REST proxy, one at a time, since a
// later one could overtake the resends of an earlier.
type proxied struct {
	*delivery
	session *restproxy.Session
	spreads map[string]*spread // by topic
}

// A spread chooses partitions as the producer would.
type spread struct {
	partitioner kgo.TopicBackupPartitioner
	partitions  int
	expires     time.Time
	backlog     noBacklog
}

// noBacklog tells a partitioner that all partitions are equally fast.
type noBacklog struct{ left int }

func (b *noBacklog) Next() (int, int64) { b.left--; return b.left, 0 }
func (b *noBacklog) Rem() int           { return b.left }

func openProxied(ctx context.Context, d *delivery) (*proxied, error) {
	req := kmsg.NewPtrMetadataRequest()
	req.Topics = []kmsg.MetadataRequestTopic{} // nil is all
	var resp *kmsg.MetadataResponse
	err := d.p.patiently(ctx, onKafka, silent("for the cluster's id"), func() (err error) {
		resp, err = req.RequestWith(ctx, d.client)
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("ask for the cluster's id: %w", retryUnlessRefused(err))
	}
	if resp.ClusterID == nil {
		return nil, errors.New("the brokers give no cluster id, which the REST proxy needs; remove " + restproxy.URL.Name())
	}
	session, err := d.p.opts.Proxy.Open(ctx, *resp.ClusterID, func(reason error) { d.p.waits.set(onKafka, reason) })
	if err != nil {
		return nil, err
	}
	return &proxied{delivery: d, session: session, spreads: map[string]*spread{}}, nil
}

// deliver retires f only when each of its records is confirmed or skipped.
func (x *proxied) deliver(ctx context.Context, f *flight) error {
	for i := range f.records {
		if err := x.place(ctx, &f.records[i], f.began); err != nil {
			return err
		}
	}
	written, bytes := len(f.records), f.bytes
	err := x.session.Produce(ctx, f.records, func(r *kgo.Record, cause error) error {
		i := 0
		for &f.records[i] != r {
			i++
		}
		f.reject(r, cause)
		written, bytes = written-1, bytes-recordSize(r)
		return x.policy.judge(ctx, f, f.origins[i], r, cause)
	})
	if err != nil {
		return err
	}
	x.flying, x.flyingSize = append(x.flying, f), f.size()
	return x.retire(ctx, written, bytes)
}

func (x *proxied) place(ctx context.Context, r *kgo.Record, now time.Time) error {
	s := x.spreads[r.Topic]
	if s == nil || now.After(s.expires) {
		var err error
		if s, err = x.spreadOf(ctx, r.Topic); err != nil {
			return err
		}
	}
	s.backlog.left = s.partitions
	r.Partition = int32(s.partitioner.PartitionByBackup(r, s.partitions, &s.backlog))
	return nil
}

// spreadOf counts a topic's partitions.
func (x *proxied) spreadOf(ctx context.Context, topic string) (*spread, error) {
	var described kmsg.MetadataResponseTopic
	err := x.p.patiently(ctx, onKafka, silent("for topic "+topic), func() (err error) {
		if described, err = x.topics.describe(ctx, topic, false); err == nil && len(described.Partitions) == 0 {
			err = errors.New("it has no partitions yet")
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("look up topic %s: %w", topic, retryUnlessRefused(err))
	}
	if len(x.spreads) >= maxTopics {
		clear(x.spreads)
	}
	x.spreads[topic] = &spread{
		partitioner: x.client.OptValue(kgo.RecordPartitioner).(kgo.Partitioner).ForTopic(topic).(kgo.TopicBackupPartitioner),
		partitions:  len(described.Partitions),
		expires:     time.Now().Add(x.client.OptValue(kgo.MetadataMaxAge).(time.Duration)),
	}
	return x.spreads[topic], nil
}
