package kafka

import (
	"context"
	"encoding/binary"
	"errors"
	"maps"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/spoorcdc/spoor/connect"
)

type props = map[string]string

func startBroker(t *testing.T, opts ...kfake.Opt) *kfake.Cluster {
	t.Helper()
	broker, err := kfake.NewCluster(append(opts, kfake.NumBrokers(1))...)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(broker.Close)
	return broker
}

func newClient(t *testing.T, broker *kfake.Cluster, role Role, given props, extra ...kgo.Opt) *kgo.Client {
	t.Helper()
	all := props{"bootstrap.servers": "PLAINTEXT://" + broker.ListenAddrs()[0]}
	maps.Copy(all, given)
	opts, problems := Options(role, all)
	if problems != nil {
		t.Fatal(problems)
	}
	client, err := kgo.NewClient(append(opts, extra...)...)
	if err != nil {
		t.Fatalf("%v: %v", given, err)
	}
	t.Cleanup(client.Close)
	return client
}

func TestRefusals(t *testing.T) {
	for _, c := range []struct{ key, value, want string }{
		{"acks", "1", "in-sync replicas"},
		{"security.protocol", "sasl_ssl", "sasl.jaas.config"},
		{"partitioner.class", "com.example.P", "Java class"},
		{"bootstrap.servers", "kafka", "a host and a port"},
		{"compression.type", "brotli", "must be one of"},
		{"compression.gzip.level", "0", "from 1 to 9"},
	} {
		opts, problems := Options(Producer, props{c.key: c.value})
		if err := connect.Failure(problems); opts != nil || err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s=%s: got %v, want an error with %q", c.key, c.value, err, c.want)
		}
	}
}

func TestUnknownKeyOnlyWarns(t *testing.T) {
	opts, problems := Options(Producer, props{"linger.m": "1", "ssl.truststore.location": "/x", "sasl.mechanism": "PLAIN"})
	if opts == nil || len(problems) != 1 || !problems[0].Warning || !strings.Contains(problems[0].Message, "linger.ms") {
		t.Fatalf("got %v", problems)
	}
}

// A value that validation accepts must not fail later, when a task starts.
func TestEveryAcceptedNumberMakesAClient(t *testing.T) {
	broker := startBroker(t)
	for _, role := range []Role{Producer, Consumer, Admin} {
		for _, d := range role.Settings().Definitions() {
			if d.Support != connect.Supported || d.Type != connect.Int && d.Type != connect.Long {
				continue
			}
			for _, value := range []string{"-1", "0", "1", "1024", "2147483647", "9223372036854775807"} {
				if _, problems := Options(role, props{d.Name: value}); problems == nil {
					newClient(t, broker, role, props{d.Name: value}).Close()
				}
			}
		}
	}
}

func TestCodecsRoundTrip(t *testing.T) {
	broker := startBroker(t, kfake.AllowAutoTopicCreation())
	consumer := newClient(t, broker, Consumer, props{"isolation.level": "read_committed"})
	value := strings.Repeat("spoor ", 100)
	for code, name := range []string{"none", "gzip", "snappy", "lz4", "zstd"} {
		producer := newClient(t, broker, Producer, props{
			"compression.type": name, "enable.idempotence": "false",
			"compression.gzip.level": "1", "compression.lz4.level": "17", "compression.zstd.level": "7",
		})
		if err := producer.ProduceSync(t.Context(), &kgo.Record{Topic: name, Value: []byte(value)}).FirstErr(); err != nil {
			t.Fatal(err)
		}
		consumer.AddConsumeTopics(name)
		var fetches kgo.Fetches
		for fetches.NumRecords() == 0 {
			if fetches = consumer.PollFetches(t.Context()); fetches.Err() != nil {
				t.Fatal(fetches.Err())
			}
		}
		got := fetches.Records()[0]
		if string(got.Value) != value || int(got.Attrs.CompressionType()) != code {
			t.Errorf("%s: got codec %d and %d bytes", name, got.Attrs.CompressionType(), len(got.Value))
		}
	}
}

func TestKeysGoWhereJavaPutsThem(t *testing.T) {
	producer := newClient(t, startBroker(t, kfake.SeedTopics(7, "t")), Producer, nil)
	for key, want := range map[string]int32{``: 2, `a`: 5, `{"id":1}`: 3, `{"id":2}`: 5, `Struct{id=42}`: 6, `größe`: 4} {
		r, err := producer.ProduceSync(t.Context(), &kgo.Record{Topic: "t", Key: append([]byte{}, key...)}).First()
		if err != nil || r.Partition != want {
			t.Errorf("key %q went to partition %d (%v), want %d", key, r.Partition, err, want)
		}
	}
}

func TestLargestRecordIsJavas(t *testing.T) {
	// Java's estimate for a record with no key and no headers.
	estimate := func(value int) int { return 61 + 21 + 1 + len(binary.AppendVarint(nil, int64(value))) + value + 1 }
	largest := defaultMaxRecord
	for estimate(largest) > defaultMaxRecord {
		largest--
	}
	producer := newClient(t, startBroker(t, kfake.SeedTopics(1, "t")), Producer, props{"buffer.memory": "1"})
	send := func(size int) error {
		return producer.ProduceSync(t.Context(), &kgo.Record{Topic: "t", Value: make([]byte, size)}).FirstErr()
	}
	for range 2 { // before and after the client has learnt the broker's version
		if err := send(largest); err != nil {
			t.Errorf("the largest record that Java accepts: %v", err)
		}
	}
	if err := send(largest + 4); !errors.Is(err, kerr.MessageTooLarge) {
		t.Errorf("a larger record: got %v", err)
	}
}

type batchSizes struct {
	mu               sync.Mutex
	largestOfSeveral int
}

func (b *batchSizes) OnProduceBatchWritten(_ kgo.BrokerMetadata, _ string, _ int32, m kgo.ProduceBatchMetrics) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if m.NumRecords > 1 {
		b.largestOfSeveral = max(b.largestOfSeveral, m.UncompressedBytes)
	}
}

func TestRaisedRecordLimitKeepsBatchesSmall(t *testing.T) {
	broker := startBroker(t, kfake.SeedTopics(1, "t"), kfake.BrokerConfigs(props{"message.max.bytes": "20000000"}))
	var sizes batchSizes
	producer := newClient(t, broker, Producer, props{"max.request.size": "10000000", "linger.ms": "1000"}, kgo.WithHooks(&sizes))
	var records []*kgo.Record
	for i := range 600 {
		size := 10_000
		if i == 300 {
			size = 5_000_000
		}
		records = append(records, &kgo.Record{Topic: "t", Value: make([]byte, size)})
	}
	if err := producer.ProduceSync(t.Context(), records...).FirstErr(); err != nil {
		t.Fatal(err)
	}
	sizes.mu.Lock()
	defer sizes.mu.Unlock()
	if sizes.largestOfSeveral == 0 || sizes.largestOfSeveral > gateBytes {
		t.Errorf("the largest batch of several records had %d bytes", sizes.largestOfSeveral)
	}
}

func TestGateLetsGoWhenCancelled(t *testing.T) {
	broker := startBroker(t, kfake.SeedTopics(1, "t"))
	ctx, cancel := context.WithCancel(t.Context())
	broker.ControlKey(int16(kmsg.Produce), func(kmsg.Request) (kmsg.Response, error, bool) {
		broker.KeepControl()
		cancel()
		return nil, nil, true // never answered
	})
	producer := newClient(t, broker, Producer, props{"max.request.size": "10000000"})
	returned := make(chan struct{})
	go func() {
		defer close(returned)
		for range 2 {
			producer.Produce(ctx, &kgo.Record{Topic: "t", Value: make([]byte, gateBytes)}, nil)
		}
	}()
	select {
	case <-returned:
	case <-time.After(time.Minute):
		t.Fatal("Produce is still blocked")
	}
}

func TestTopicThatNobodyCreatesFailsItsRecords(t *testing.T) {
	producer := newClient(t, startBroker(t), Producer, props{"retry.backoff.max.ms": "1"})
	err := producer.ProduceSync(t.Context(), &kgo.Record{Topic: "missing"}).FirstErr()
	if !errors.Is(err, kerr.UnknownTopicOrPartition) {
		t.Fatalf("got %v", err)
	}
}
