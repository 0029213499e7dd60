package schemahistory

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/spoorcdc/spoor/connect"
	"github.com/spoorcdc/spoor/connect/kafka"
	"github.com/spoorcdc/spoor/connectors/internal/capture"
)

// Settings are those of Debezium's history topic.
var Settings = &connect.Settings{}

const prefix = "schema.history.internal."

var (
	group = Settings.Group("Schema history")

	// TopicName is empty if the connector keeps no such topic.
	TopicName = group.String(prefix + "kafka.topic").Formerly("database.history.kafka.topic").
			Doc("Debezium's history of DDL. spoor needs it only to take over from Debezium, to let Debezium take over again, or to run without a trail.")
	servers = group.String(prefix + "kafka.bootstrap.servers").Formerly("database.history.kafka.bootstrap.servers").Doc("The brokers of that topic.")
	_       = group.Enum("schema.history.internal", "io.debezium.storage.kafka.history.KafkaSchemaHistory").
		Default("io.debezium.storage.kafka.history.KafkaSchemaHistory").Doc("Where that history is. Other classes need a JVM.")
	producerProperties = group.Password(prefix + "producer.<setting>").Doc("A setting of the producer that writes it.")
	consumerProperties = group.Password(prefix + "consumer.<setting>").Doc("A setting of the consumer that reads it.")
)

func init() {
	for _, s := range [][3]string{
		{"kafka.recovery.poll.interval.ms", "INT", "100"}, {"kafka.recovery.attempts", "INT", "100"}, {"kafka.query.timeout.ms", "LONG", "3000"},
		{"kafka.create.timeout.ms", "LONG", "30000"}, {"kafka.buffer.batch.size", "INT", "1024"},
	} {
		group.NoEffect(prefix+s[0], connect.ValueType(s[1]), s[2], "The history topic is read to its end, and its brokers are waited for.")
	}
	group.NoEffect(prefix+"memory.optimization", connect.String, "off", "spoor has no such part to tune.")
	group.NoEffect(prefix+"name", connect.String, "", "A history is known by its topic alone.")
	group.NoEffect(prefix+"skip.unparseable.ddl", connect.Boolean, "false", "DDL that cannot be parsed matters only once a captured table that it touched has a row.")
}

// silenceLimit is how long the topic's brokers may be silent before the task
// starts over, and so shows what it waits for.
const silenceLimit = 30 * time.Second

// A Topic is Debezium's history topic.
type Topic[P, O any] struct {
	cfg                connect.Config
	name, source       string
	producer, consumer []kgo.Opt
	writer             *kgo.Client // made when first needed
}

// NewTopic does no I/O, and returns nil if the settings name no topic.
func NewTopic[P, O any](cfg connect.Config) (*Topic[P, O], []connect.Problem) {
	t := &Topic[P, O]{cfg: cfg, name: TopicName.Get(cfg), source: capture.TopicPrefix.Get(cfg)}
	if t.name == "" {
		return nil, nil
	} else if servers.Get(cfg) == "" {
		return nil, []connect.Problem{capture.Invalid(servers.Name(), "it must be set with %s", TopicName.Name())}
	}
	var problems []connect.Problem
	options := func(role kafka.Role, word string, family *connect.Setting[string]) []kgo.Opt {
		opts, found := kafka.Options(role, clientProperties(cfg, family))
		for _, p := range found {
			if _, own := cfg.Raw()[prefix+word+p.Key]; own {
				p.Key = prefix + word + p.Key
			} else {
				p.Key = servers.Name()
			}
			problems = append(problems, p)
		}
		return opts
	}
	t.producer, t.consumer = options(kafka.Producer, "producer.", producerProperties), options(kafka.Consumer, "consumer.", consumerProperties)
	return t, problems
}

func clientProperties(cfg connect.Config, family *connect.Setting[string]) map[string]string {
	props := map[string]string{"bootstrap.servers": servers.Get(cfg)}
	for _, m := range family.Members(cfg) {
		props[m.Parts[0]] = m.Value
	}
	return props
}

// Close ends its connections.
func (t *Topic[P, O]) Close() {
	if t.writer != nil {
		t.writer.Close()
	}
}

func (t *Topic[P, O]) admin() (_ *kadm.Client, err error) {
	if t.writer == nil {
		if t.writer, err = kgo.NewClient(slices.Concat(t.producer, []kgo.Opt{kgo.RecordPartitioner(kgo.ManualPartitioner())})...); err != nil {
			return nil, err
		}
	}
	return kadm.NewClient(t.writer), nil
}

func (t *Topic[P, O]) explain(step string, err error) error {
	if err == nil {
		return nil
	}
	err = fmt.Errorf("%s topic %s (%s): %w", step, t.name, TopicName.Name(), err)
	_, denied := errors.AsType[*kadm.AuthError](err)
	if refusal, ok := errors.AsType[*kerr.Error](err); denied || ok && !refusal.Retriable && refusal != kerr.SaslAuthenticationFailed {
		return err
	}
	return capture.Transient(t.cfg, err)
}

// Prepare creates the topic if it is missing, and reports whether it is empty.
func (t *Topic[P, O]) Prepare(ctx context.Context) (empty bool, err error) {
	ctx, cancel := context.WithTimeout(ctx, silenceLimit)
	defer cancel()
	start, end, err := t.bounds(ctx)
	if !errors.Is(err, kerr.UnknownTopicOrPartition) {
		return start == end, t.explain("look up", err)
	}
	forever := kadm.StringPtr("-1")
	_, err = kadm.NewClient(t.writer).CreateTopic(ctx, 1, -1,
		map[string]*string{"cleanup.policy": kadm.StringPtr("delete"), "retention.ms": kadm.StringPtr("9223372036854775807"), "retention.bytes": forever}, t.name)
	if errors.Is(err, kerr.TopicAlreadyExists) {
		err = kerr.LeaderNotAvailable // it may hold records
	}
	return true, t.explain("create", err)
}

func (t *Topic[P, O]) bounds(ctx context.Context) (start, end int64, err error) {
	admin, err := t.admin()
	if err != nil {
		return 0, 0, err
	}
	// Listing a missing topic would have the broker create it, with a retention.
	lookUp := kmsg.NewPtrMetadataRequest()
	lookUp.Topics, lookUp.AllowAutoTopicCreation = []kmsg.MetadataRequestTopic{{Topic: &t.name}}, false
	known, err := lookUp.RequestWith(ctx, t.writer)
	if err == nil && len(known.Topics) == 1 {
		err = kerr.ErrorForCode(known.Topics[0].ErrorCode)
	}
	if err != nil {
		return 0, 0, err
	}
	var found [2]int64
	for i, list := range []func(context.Context, ...string) (kadm.ListedOffsets, error){admin.ListStartOffsets, admin.ListEndOffsets} {
		listed, err := list(ctx, t.name)
		if err == nil {
			err = listed.Error()
		}
		first, ok := listed.Lookup(t.name, 0)
		if err == nil && !ok {
			err = kerr.UnknownTopicOrPartition
		}
		if found[i] = first.Offset; err != nil {
			return 0, 0, err
		}
	}
	return found[0], found[1], nil
}

// Read passes on the source's records, in order. The topic must exist.
func (t *Topic[P, O]) Read(ctx context.Context, each func(*Record[P, O])) error {
	bounded, cancel := context.WithTimeout(ctx, silenceLimit)
	defer cancel()
	next, end, err := t.bounds(bounded)
	if err != nil {
		return t.explain("read", err)
	}
	client, err := kgo.NewClient(slices.Concat(t.consumer, []kgo.Opt{kgo.KeepControlRecords(), kgo.FetchMaxBytes(1 << 20),
		kgo.ConsumePartitions(map[string]map[int32]kgo.Offset{t.name: {0: kgo.NewOffset().At(next)}})})...)
	if err != nil {
		return err
	}
	defer client.Close()
	for next < end {
		bounded, cancel := context.WithTimeout(ctx, silenceLimit)
		fetches := client.PollFetches(bounded)
		if cancel(); fetches.Err() != nil {
			return t.explain("read", fetches.Err())
		}
		for r := range fetches.RecordsAll() {
			if next = r.Offset + 1; r.Attrs.IsControl() || len(r.Value) == 0 {
				continue
			}
			var record Record[P, O]
			if err := json.Unmarshal(r.Value, &record); err != nil {
				return fmt.Errorf("the record at offset %d of topic %s is not of Debezium's history; check %s: %w", r.Offset, t.name, TopicName.Name(), err)
			}
			if record.Source.Server == t.source {
				each(&record)
			}
		}
	}
	return nil
}

// Write returns once all in-sync replicas have the records.
func (t *Topic[P, O]) Write(ctx context.Context, records []Record[P, O]) error {
	if _, err := t.admin(); err != nil {
		return err
	}
	for chunk := range slices.Chunk(records, 256) {
		var produced []*kgo.Record
		for _, r := range chunk {
			r.Source.Server = t.source
			value, _ := json.Marshal(r) // plain data cannot fail
			produced = append(produced, &kgo.Record{Topic: t.name, Value: value})
		}
		bounded, cancel := context.WithTimeout(ctx, silenceLimit)
		// Nothing else makes the client give up a record that it may have sent.
		keep := context.AfterFunc(bounded, t.writer.Close)
		err := t.writer.ProduceSync(bounded, produced...).FirstErr()
		keep()
		if cancel(); err != nil {
			return t.explain("write to", err)
		}
	}
	return nil
}
