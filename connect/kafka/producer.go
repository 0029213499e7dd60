package kafka

import (
	"encoding/binary"
	"errors"
	"math"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/connect"
)

const (
	// defaultMaxRecord is Java's max.request.size. A batch of that size passes
	// a broker's default message.max.bytes.
	defaultMaxRecord = 1 << 20
	// franz-go's default and highest limits on a request or a response.
	defaultRequestLimit = 100 << 20
	largestRequest      = 1 << 30
	// missingTopicTries lets a broker take several seconds to create a topic,
	// and still fails the records for one that nobody will create.
	missingTopicTries = 40
)

const whyAcks = "An offset may be stored only when all in-sync replicas have the records before it; remove the setting."

var producerOnly = declareProducer()

var (
	_ = producerOnly.Enum("acks", "all", "-1").Default("all").RefuseValue("0", whyAcks).RefuseValue("1", whyAcks).
		Doc("Which replicas must have a record before it counts as written.")
	idempotence = producerOnly.Bool("enable.idempotence").Default("true").
			Doc("Whether brokers drop a batch that is sent twice. Without it, one request at a time goes to each broker, to keep the order.")
	maxRequestSize = producerOnly.Int("max.request.size", connect.Int, 1024, math.MaxInt32).Default("1048576").
			Doc("The largest record, before compression and counted as in Java. Batches are no larger, so lower it for a topic whose `max.message.bytes` is below 1 MiB.")
	bufferMemory = producerOnly.Int("buffer.memory", connect.Long, 0, math.MaxInt64).Default("8388608").
			Doc("How many bytes of records may await acknowledgement. It is raised to `max.request.size` if that is more.")
	linger = producerOnly.Millis("linger.ms", connect.Long, 0).Default("0").
		Doc("How long a batch waits for more records. Batches grow under load without it.")
	ignoreKeys = producerOnly.Bool("partitioner.ignore.keys").Default("false").
			Doc("Spreads records over partitions whatever their keys, which gives up the order of each key.")
	adaptive = producerOnly.Bool("partitioner.adaptive.partitioning.enable").Default("true").
			Doc("Sends more of the records that have no key to the faster brokers.")
	transactionTimeout = producerOnly.Millis("transaction.timeout.ms", connect.Int, 1).Default("600000").
				Doc("How long a Kafka transaction may stay open before the broker aborts it. A source transaction that takes half of it is split. " +
			"The default is halved until the broker's `transaction.max.timeout.ms` allows it.")
	compression = producerOnly.Enum("compression.type", "none", "gzip", "snappy", "lz4", "zstd").Default("none").
			Doc("How batches are compressed.")
	gzipLevel = producerOnly.Int("compression.gzip.level", connect.Int, -1, 9).Default("-1").Check(notZero).
			Doc("From 1 to 9, or -1 for gzip's default.")
	lz4Level = producerOnly.Int("compression.lz4.level", connect.Int, 1, 17).Default("9").
			Doc("9 is the fast compressor, as in Java. Any other level selects the high-compression one.")
	zstdLevel = producerOnly.Int("compression.zstd.level", connect.Int, -131072, 22).Default("3").
			Doc("Levels fall into four bands: below 3, 3 to 5, 6 to 9, and 10 or more.")
)

func notZero(level int64) error {
	if level == 0 {
		return errors.New("the level must be from 1 to 9, or -1")
	}
	return nil
}

func declareProducer() *connect.Settings {
	const (
		whyEndless    = "A record is sent again until it is written, or the task stops."
		whyConverters = "key.converter and value.converter serialise the records."
	)
	s := new(connect.Settings).Group("Kafka producer")
	s.Refuse("partitioner.class", connect.Class, "", whyJavaClass)
	s.Refuse("interceptor.classes", connect.List, "", whyJavaClass)
	s.Refuse("transaction.two.phase.commit.enable", connect.Boolean, "false", "The worker commits its own transactions; remove it.")
	s.NoEffect("transactional.id", connect.String, "", "The worker names its transactional producers itself.")
	s.NoEffect("key.serializer", connect.Class, "", whyConverters)
	s.NoEffect("value.serializer", connect.Class, "", whyConverters)
	s.NoEffect("batch.size", connect.Int, "16384", "A batch takes all the records that are waiting, up to 1 MiB.")
	s.NoEffect("retries", connect.Int, "2147483647", whyEndless)
	s.NoEffect("delivery.timeout.ms", connect.Int, "2147483647", whyEndless)
	s.NoEffect("max.block.ms", connect.Long, "9223372036854775807", "A task waits for room in the buffer for as long as it takes.")
	s.NoEffect("max.in.flight.requests.per.connection", connect.Int, "5", "There are five with idempotence and one without, so that records keep their order.")
	s.NoEffect("metadata.max.idle.ms", connect.Long, "300000", whyJavaInternal)
	s.NoEffect("partitioner.availability.timeout.ms", connect.Long, "0", whyJavaInternal)
	s.NoEffect("partitioner.rack.aware", connect.Boolean, "false", "Records without a key go to any rack.")
	s.NoEffect("client.rack", connect.String, "", "Records without a key go to any rack.")
	return s
}

func producerOptions(cfg connect.Config) []kgo.Opt {
	const requestHeadroom = 1 << 20 // for the header of a request with one largest record
	maxRecord := min(maxRequestSize.Get(cfg), largestRequest-requestHeadroom)
	wait := min(linger.Get(cfg), time.Minute)
	opts := []kgo.Opt{
		kgo.RequiredAcks(kgo.AllISRAcks()),
		kgo.StopProducerOnDataLossDetected(),
		kgo.AllowAutoTopicCreation(),
		kgo.UnknownTopicRetries(missingTopicTries),
		// A nil hasher is Java's murmur2.
		kgo.RecordPartitioner(kgo.UniformBytesPartitioner(64<<10, adaptive.Get(cfg), !ignoreKeys.Get(cfg), nil)),
		kgo.ProducerBatchCompression(codec(cfg)),
		kgo.ProducerBatchMaxBytes(batchLimit(maxRecord)),
		kgo.BrokerMaxWriteBytes(int32(max(maxRecord+requestHeadroom, defaultRequestLimit))),
		kgo.MaxBufferedBytes(int(max(bufferMemory.Get(cfg), maxRecord))),
		kgo.ProduceRequestTimeout(max(requestTimeout.Get(cfg), 100*time.Millisecond)),
		kgo.TransactionTimeout(transactionTimeout.Get(cfg)),
	}
	if !idempotence.Get(cfg) {
		opts = append(opts, kgo.DisableIdempotentWrite(), kgo.MaxProduceRequestsInflightPerBroker(1))
	}
	if maxRecord > defaultMaxRecord {
		opts = append(opts, kgo.WithHooks(newBatchGate()))
		wait = min(wait, gatedLinger)
	}
	return append(opts, kgo.ProducerLinger(wait))
}

// batchLimit is the lowest franz-go limit that always admits a record that
// Java admits. Java reckons a record's framing at its worst, and franz-go as it
// is, but for three bytes that it stops counting once it knows the broker's
// version. From then on it admits a record of up to three bytes more.
func batchLimit(maxRecord int64) int32 {
	const (
		batchHeader  = 61
		javaFraming  = 21
		leastFraming = 3 // attributes, timestamp delta, offset delta
		lengthPrefix = 4
	)
	record := maxRecord - batchHeader - javaFraming + leastFraming
	return int32(lengthPrefix + batchHeader + int64(len(binary.AppendVarint(nil, record))) + record)
}

// codec translates Java's levels into those of the Go compressors.
func codec(cfg connect.Config) kgo.CompressionCodec {
	switch compression.Get(cfg) {
	case "gzip":
		return kgo.GzipCompression().WithLevel(int(gzipLevel.Get(cfg)))
	case "snappy":
		return kgo.SnappyCompression()
	case "lz4":
		if level := lz4Level.Get(cfg); level != 9 {
			return kgo.Lz4Compression().WithLevel(1 << (8 + min(level, 9)))
		}
		return kgo.Lz4Compression()
	case "zstd":
		band := 1
		for _, from := range []int64{3, 6, 10} {
			if zstdLevel.Get(cfg) >= from {
				band++
			}
		}
		return kgo.ZstdCompression().WithLevel(band)
	}
	return kgo.NoCompression()
}
