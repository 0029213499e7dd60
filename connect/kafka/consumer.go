package kafka

import (
	"math"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/connect"
)

var consumerOnly = declareConsumer()

var (
	isolationLevel = consumerOnly.Enum("isolation.level", "read_committed", "read_uncommitted").Default("read_uncommitted").
			Doc("Whether records of open and aborted transactions are read.")
	fetchMinBytes = consumerOnly.Int("fetch.min.bytes", connect.Int, 0, math.MaxInt32).Default("1").
			Doc("How much a broker waits for before it answers a fetch.")
	fetchMaxBytes = consumerOnly.Int("fetch.max.bytes", connect.Int, 0, math.MaxInt32).Default("52428800").
			Doc("The most that one fetch returns, unless its first batch is larger.")
	fetchMaxPartitionBytes = consumerOnly.Int("max.partition.fetch.bytes", connect.Int, 0, math.MaxInt32).Default("1048576").
				Doc("The most that one fetch returns of each partition, unless its first batch is larger.")
	fetchMaxWait = consumerOnly.Millis("fetch.max.wait.ms", connect.Int, 0).Default("500").
			Doc("How long a broker may hold a fetch while it has too little to return.")
	clientRack = consumerOnly.String("client.rack").Check(atMostBytes(512)).
			Doc("The client's rack, for reading from the nearest replica.")
)

func declareConsumer() *connect.Settings {
	const (
		whyNoGroup  = "spoor reads partitions directly and keeps its own position, without a consumer group."
		whyRawBytes = "The worker reads records as bytes."
	)
	s := new(connect.Settings).Group("Kafka consumer")
	s.Refuse("interceptor.classes", connect.List, "", whyJavaClass)
	s.NoEffect("key.deserializer", connect.Class, "", whyRawBytes)
	s.NoEffect("value.deserializer", connect.Class, "", whyRawBytes)
	s.NoEffect("allow.auto.create.topics", connect.Boolean, "true", "Reading a topic never creates it.")
	s.NoEffect("check.crcs", connect.Boolean, "true", "Checksums are always checked.")
	s.NoEffect("default.api.timeout.ms", connect.Int, "60000", "The worker sets a deadline for each operation.")
	s.NoEffect("exclude.internal.topics", connect.Boolean, "true", "Topics are read by name.")
	s.NoEffect("max.poll.records", connect.Int, "500", "Fetches are bounded in bytes.")
	s.NoEffect("auto.commit.interval.ms", connect.Int, "5000", whyNoGroup)
	s.NoEffect("auto.offset.reset", connect.String, "latest", whyNoGroup)
	s.NoEffect("enable.auto.commit", connect.Boolean, "true", whyNoGroup)
	s.NoEffect("group.id", connect.String, "", whyNoGroup)
	s.NoEffect("group.instance.id", connect.String, "", whyNoGroup)
	s.NoEffect("group.protocol", connect.String, "classic", whyNoGroup)
	s.NoEffect("group.remote.assignor", connect.String, "", whyNoGroup)
	s.NoEffect("heartbeat.interval.ms", connect.Int, "3000", whyNoGroup)
	s.NoEffect("max.poll.interval.ms", connect.Int, "300000", whyNoGroup)
	s.NoEffect("partition.assignment.strategy", connect.List, "", whyNoGroup)
	s.NoEffect("session.timeout.ms", connect.Int, "45000", whyNoGroup)
	s.NoEffect("share.acknowledgement.mode", connect.String, "implicit", whyNoGroup)
	s.NoEffect("share.acquire.mode", connect.String, "batch_optimized", whyNoGroup)
	return s
}

func consumerOptions(cfg connect.Config) []kgo.Opt {
	isolation := kgo.ReadUncommitted()
	if isolationLevel.Get(cfg) == "read_committed" {
		isolation = kgo.ReadCommitted()
	}
	return []kgo.Opt{
		kgo.FetchIsolationLevel(isolation),
		kgo.FetchMinBytes(int32(fetchMinBytes.Get(cfg))),
		kgo.FetchMaxBytes(int32(min(fetchMaxBytes.Get(cfg), largestRequest))),
		kgo.FetchMaxPartitionBytes(int32(fetchMaxPartitionBytes.Get(cfg))),
		kgo.FetchMaxWait(max(fetchMaxWait.Get(cfg), 10*time.Millisecond)),
		kgo.BrokerMaxReadBytes(int32(clamp(2*fetchMaxBytes.Get(cfg), defaultRequestLimit, largestRequest))),
		kgo.Rack(clientRack.Get(cfg)),
	}
}
