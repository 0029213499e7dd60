package reload

import (
	"fmt"
	"math"
	"slices"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connectors/internal/capture"
)

var (
	group = capture.Settings.Group(capture.GroupSignals)

	chunkSize = group.Int("incremental.snapshot.chunk.size", connect.Int, 1, math.MaxInt32).Default("1024").
			Doc("How many rows one query of a reload reads.")
	loadNewTables = group.Bool("reload.new.tables").Default("false").
			Doc("Reload each table that a change of the include and exclude lists has added. It must have been on before that change.")

	channels = group.List("signal.enabled.channels").Default("source").Check(checkChannels).
			Doc("Where signals come from: `source`, which is the table in `signal.data.collection`, and `kafka`.")
	topicName = group.String("signal.kafka.topic").Doc("The topic of signals, of which partition 0 is read. The default is the `topic.prefix` and `-signal`.")
	servers   = group.String("signal.kafka.bootstrap.servers").Doc("The brokers of that topic.")
	groupID   = group.String("signal.kafka.groupId").Default("kafka-signal").
			Doc("The group to which the place in that topic is also committed. A connector whose offset has no place starts at the group's.")
	consumerProperties = group.Password("signal.consumer.<setting>").Doc("A setting of the consumer that reads it.")
)

func init() {
	const str, num, long, flag = connect.String, connect.Int, connect.Long, connect.Boolean
	const noWrites, atOnce = "A reload never writes to the database.", "Signals are acted on as they arrive."
	group.NoEffect("read.only", flag, "false", noWrites)
	group.NoEffect("incremental.snapshot.watermarking.strategy", str, "INSERT_INSERT", noWrites)
	group.NoEffect("signal.emit.failure.max.retries", num, "0", noWrites)
	group.NoEffect("signal.emit.failure.backoff.ms", long, "10000", noWrites)
	group.NoEffect("incremental.snapshot.allow.schema.changes", flag, "false", "A table may always be altered while it is reloaded.")
	group.NoEffect("signal.poll.interval.ms", long, "5000", atOnce)
	group.NoEffect("signal.kafka.poll.timeout.ms", num, "0", atOnce)
	group.NoEffect("internal.signal.synchronous.batch.size", num, "10", atOnce)
	group.NoEffect("internal.signal.processor.semaphore.wait.ms", long, "10000", atOnce)
	group.NoEffect("signal.file", str, "file-signals.txt", "It counts only with the channel `file`, which spoor does not have.")
}

func checkChannels(names []string) error {
	for _, name := range names {
		if !slices.Contains([]string{"source", "kafka"}, name) {
			return fmt.Errorf("spoor has the channels source and kafka, and not %s; its route /connectors/NAME/reloads needs none", name)
		}
	}
	return nil
}
