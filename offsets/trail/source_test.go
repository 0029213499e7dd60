package trail_test

import (
	"context"
	"fmt"
	"testing"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/offsets"
	"github.com/spoorcdc/spoor/offsets/trail"
	"github.com/spoorcdc/spoor/offsets/trail/format"
)

var trailName = format.TrailTopic("shop")

// A source stands in for a worker, with the prefix "shop", on a broker of its own.
// It panics if it fails, so that examples can use it too.
type source struct {
	cluster *kfake.Cluster
	client  *kgo.Client
	admin   *kadm.Client
	writer  *format.Writer
	commit  uint64
	tags    map[string][4]byte
}

func must[T any](v T, err error) T {
	check(err)
	return v
}

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func newSource(opts ...kfake.Opt) *source {
	s := &source{cluster: must(kfake.NewCluster(append([]kfake.Opt{kfake.NumBrokers(1)}, opts...)...)), tags: map[string][4]byte{}}
	s.client = s.newClient()
	s.admin = kadm.NewClient(s.client)
	return s
}

// startSource has opened epoch 1, and has topics a and b of three partitions.
func startSource(t testing.TB, opts ...kfake.Opt) *source {
	s := newSource(opts...)
	t.Cleanup(s.close)
	s.create("a", 3)
	s.create("b", 3)
	s.openEpoch(1)
	return s
}

func (s *source) close() {
	s.client.Close()
	s.cluster.Close()
}

func (s *source) brokers() []kgo.Opt { return []kgo.Opt{kgo.SeedBrokers(s.cluster.ListenAddrs()...)} }

func (s *source) newClient(opts ...kgo.Opt) *kgo.Client {
	return must(kgo.NewClient(append(append(s.brokers(), kgo.RecordPartitioner(kgo.ManualPartitioner()), kgo.ProducerLinger(0)), opts...)...))
}

func (s *source) create(topic string, partitions int32) {
	id := must(s.admin.CreateTopic(context.Background(), partitions, 1, nil, topic)).ID
	s.tags[topic] = [4]byte(id[:])
}

func (s *source) recreate(topic string, partitions int32) {
	must(s.admin.DeleteTopic(context.Background(), topic))
	s.client.PurgeTopicsFromClient(topic)
	s.create(topic, partitions)
}

// expire removes a partition's records before an offset; -1 removes all.
func (s *source) expire(topic string, partition int32, before int64) {
	offsets := kadm.Offsets{}
	offsets.AddOffset(topic, partition, before, -1)
	check(must(s.admin.DeleteRecords(context.Background(), offsets)).Error())
}

func (s *source) produce(records ...*kgo.Record) {
	check(s.client.ProduceSync(context.Background(), records...).FirstErr())
}

func (s *source) openEpoch(epoch int64) {
	if _, ok := s.tags[trailName]; !ok {
		s.create(trailName, 1)
	}
	s.writer = format.NewWriter(epoch, format.Position{})
	s.produce(&kgo.Record{Topic: trailName, Value: format.Opening(epoch)})
}

func (s *source) begin() {
	s.commit++
	s.writer.Begin(true, offsets.Commit{Low: s.commit}, false, int64(s.commit))
}

// list makes an insert of each record, which has been produced.
func (s *source) list(records ...*kgo.Record) {
	for _, r := range records {
		s.writer.Add(r.Topic, 'c', []format.Ref{{Topic: r.Topic, TopicTag: s.tags[r.Topic], Partition: r.Partition, Offset: r.Offset}})
	}
}

func (s *source) flush() {
	for _, entry := range s.writer.TakeAll() {
		s.produce(&kgo.Record{Topic: trailName, Value: entry})
	}
}

// transact publishes one transaction.
func (s *source) transact(records ...*kgo.Record) {
	s.begin()
	s.finish(records...)
}

func (s *source) finish(records ...*kgo.Record) {
	s.produce(records...)
	s.list(records...)
	s.writer.Close()
	s.flush()
}

func record(topic string, partition int32, value any) *kgo.Record {
	return &kgo.Record{Topic: topic, Partition: partition, Key: []byte("key"), Value: fmt.Append(nil, value)}
}

func (s *source) open(t testing.TB, config trail.Config) *trail.Consumer {
	t.Helper()
	config.Source, config.Client = "shop", append(s.brokers(), config.Client...)
	c, err := trail.Open(t.Context(), config)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(c.Close)
	return c
}
