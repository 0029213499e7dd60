// Package topiclog uses compacted topics as Kafka Connect does: as logs that
// every worker reads from the start, with no consumer group, and catches up
// with before it decides anything.
package topiclog

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
)

func writerOptions() []kgo.Opt {
	return []kgo.Opt{
		kgo.RequiredAcks(kgo.AllISRAcks()),
		kgo.ProducerLinger(0),
		kgo.ProducerBatchCompression(kgo.NoCompression()),
		kgo.RecordPartitioner(kgo.StickyKeyPartitioner(nil)),
		kgo.MetadataMinAge(250 * time.Millisecond),
	}
}

// ClientOptions go last among the options of the clients of a [Log].
func ClientOptions() []kgo.Opt {
	return append(writerOptions(),
		// Else a worker that was cut off would send its last offset again when it is
		// back, over that of the task's new owner.
		kgo.AllowIdempotentProduceCancellation(),
		// An aborted offset must never be resumed from.
		kgo.FetchIsolationLevel(kgo.ReadCommitted()),
		// The last offset of a partition may be a transaction's marker.
		kgo.KeepControlRecords(),
		kgo.ConsumeResetOffset(kgo.NewOffset().AtStart()),
		kgo.FetchMaxBytes(1<<20),
		kgo.FetchMaxPartitionBytes(256<<10),
		kgo.FetchMaxWait(500*time.Millisecond),
	)
}

// Clients are the ways of a [Log] to Kafka. They may be one and the same, but
// nothing else may consume through Reader.
type Clients struct {
	Reader, Writer, Admin *kgo.Client
}

// A Log follows some topics.
type Log struct {
	clients Clients
	log     *slog.Logger

	mu     sync.Mutex
	topics map[string]*Topic
	moved  chan struct{} // closed and replaced after each poll
}

// New returns a log of no topics.
func New(clients Clients, log *slog.Logger) *Log {
	return &Log{clients: clients, log: log, topics: map[string]*Topic{}, moved: make(chan struct{})}
}

// A Topic is one of the topics of a [Log].
type Topic struct {
	name  string
	owner *Log
	apply func(*kgo.Record) error
	// OnRead, if set before [Log.Run], hears of the offset that follows each run of
	// records, markers of transactions included.
	OnRead func(next int64)

	// Guarded by owner.mu.
	next   map[int32]int64 // the offset after the last applied record
	denied error           // why the topic cannot be read, until it can
}

// Follow has each record of a topic passed to apply, in the order of its
// partition, by the goroutine of [Log.Run]. A record for which apply fails is
// logged and skipped.
func (l *Log) Follow(name string, apply func(*kgo.Record) error) *Topic {
	t := &Topic{name: name, owner: l, apply: apply, next: map[int32]int64{}}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.topics[name] = t
	return t
}

// Run reads the followed topics, which must exist, until ctx is done.
func (l *Log) Run(ctx context.Context) {
	l.mu.Lock()
	var names []string
	for name := range l.topics {
		names = append(names, name)
	}
	l.mu.Unlock()
	l.clients.Reader.AddConsumeTopics(names...)
	for {
		fetches := l.clients.Reader.PollFetches(ctx)
		if ctx.Err() != nil || fetches.IsClientClosed() {
			return
		}
		fetches.EachPartition(l.take)
		l.mu.Lock()
		close(l.moved)
		l.moved = make(chan struct{})
		l.mu.Unlock()
	}
}

func (l *Log) take(p kgo.FetchTopicPartition) {
	l.mu.Lock()
	t := l.topics[p.Topic]
	l.mu.Unlock()
	if p.Err != nil && p.Topic == "" {
		l.log.Warn("Cannot read the internal topics; trying again", "error", p.Err)
	} else if p.Err != nil {
		l.log.Warn("Cannot read an internal topic; trying again", "topic", p.Topic, "error", p.Err)
	}
	if t == nil {
		return
	}
	for _, r := range p.Records {
		if r.Attrs.IsControl() {
			continue
		}
		if err := t.apply(r); err != nil {
			l.log.Error("Skipping a record of an internal topic", "topic", r.Topic, "partition", r.Partition, "offset", r.Offset, "error", err)
		}
	}
	n := len(p.Records)
	if n > 0 && t.OnRead != nil {
		t.OnRead(p.Records[n-1].Offset + 1)
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	if n > 0 {
		t.next[p.Partition], t.denied = p.Records[n-1].Offset+1, nil
	}
	if errors.Is(p.Err, kerr.TopicAuthorizationFailed) {
		t.denied = p.Err
	}
}

// ReadToEnd waits until all that the topic holds now has been applied. That
// includes open transactions, since committed records may lie behind them. It
// outwaits a broker that is away.
func (t *Topic) ReadToEnd(ctx context.Context) error {
	var starts, ends kadm.ListedOffsets
	admin := kadm.NewClient(t.owner.clients.Reader)
	err := Retry(ctx, func() (err error) {
		if ends, err = listed(admin.ListEndOffsets(ctx, t.name)); err != nil {
			return err
		}
		if behind, _, _ := t.behind(nil, ends); behind {
			starts, err = listed(admin.ListStartOffsets(ctx, t.name))
		}
		return err
	})
	for err == nil {
		behind, moved, denied := t.behind(starts, ends)
		if !behind {
			return nil
		}
		if err = denied; err == nil {
			select {
			case <-moved:
			case <-ctx.Done():
				err = ctx.Err()
			}
		}
	}
	return fmt.Errorf("read topic %s: %w", t.name, err)
}

// Name is the topic's name.
func (t *Topic) Name() string { return t.name }

// HasOpenTransaction reports whether the brokers say that there is one.
func (t *Topic) HasOpenTransaction(ctx context.Context) (open bool) {
	admin := kadm.NewClient(t.owner.clients.Reader)
	ends, err1 := listed(admin.ListEndOffsets(ctx, t.name))
	stable, err2 := listed(admin.ListCommittedOffsets(ctx, t.name))
	for partition, end := range ends[t.name] {
		open = open || stable[t.name][partition].Offset < end.Offset
	}
	return open && err1 == nil && err2 == nil
}

func listed(offsets kadm.ListedOffsets, err error) (kadm.ListedOffsets, error) {
	switch {
	case err != nil:
		return nil, err
	case len(offsets) == 0:
		return nil, kerr.UnknownTopicOrPartition
	}
	return offsets, offsets.Error()
}

func (t *Topic) behind(starts, ends kadm.ListedOffsets) (behind bool, moved <-chan struct{}, denied error) {
	t.owner.mu.Lock()
	defer t.owner.mu.Unlock()
	for partition, end := range ends[t.name] {
		behind = behind || max(t.next[partition], starts[t.name][partition].Offset) < end.Offset
	}
	return behind, t.owner.moved, t.denied
}

// A Record is a key and its value, or nil for a tombstone.
type Record struct {
	Key, Value []byte
}

// Write appends records, and returns nil only when all in-sync replicas have
// all of them. Records of one key land in the order of the calls. After an
// error some may have landed, or still do.
func (t *Topic) Write(ctx context.Context, records ...Record) error {
	for {
		// The client fails all that waits for a partition when the context of
		// the first record ends, which may be another caller's.
		err := t.write(ctx, records)
		if err == nil {
			return nil
		}
		if ctx.Err() != nil || !errors.Is(err, context.Canceled) && !errors.Is(err, context.DeadlineExceeded) {
			return fmt.Errorf("write to topic %s: %w", t.name, err)
		}
	}
}

func (t *Topic) write(ctx context.Context, records []Record) error {
	results := make(chan error, len(records))
	for _, r := range records {
		t.owner.clients.Writer.Produce(ctx, &kgo.Record{Topic: t.name, Key: r.Key, Value: r.Value},
			func(_ *kgo.Record, err error) { results <- err })
	}
	var first error
	for range records {
		select {
		case err := <-results:
			if first == nil {
				first = err
			}
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return first
}
