package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/spoorcdc/spoor/connect/internal/topiclog"
)

// anyPartition is the Partition of a record that leaves the choice to its key.
const anyPartition = -1

// connect returns the client of an attempt.
//
// Exactly once, getting its producer id aborts what an earlier producer of the
// task left open, and fences that producer for good. So a worker that has lost
// the task without knowing must not get here: it asks before. If it is frozen
// between the two, it finds out when it asks again, and the successor that it
// has fenced starts another attempt.
func (p *Pipeline) connect(ctx context.Context) (client *kgo.Client, err error) {
	err = p.patiently(ctx, onKafka, silent("for the worker's group or the task's transactions"), func() error {
		if err := p.checkOwned(ctx); err != nil {
			return err
		}
		if p.opts.TransactionalID == "" {
			// A proxy before a dead broker hangs up at once. The client would fail the
			// records that wait, and then send later ones ahead of them.
			client, err = p.newProducer(kgo.AlwaysRetryEOF())
			return err
		}
		if client, err = p.newTransactionalProducer(ctx); err != nil {
			return err
		}
		if err = p.checkOwned(ctx); err != nil {
			client.Close()
		}
		return err
	})
	return client, err
}

func (p *Pipeline) checkOwned(ctx context.Context) error {
	if p.opts.Owned == nil {
		return nil
	}
	return p.opts.Owned(ctx)
}

func (p *Pipeline) newTransactionalProducer(ctx context.Context) (*kgo.Client, error) {
	opts := []kgo.Opt{kgo.TransactionalID(p.opts.TransactionalID)}
	for lowered := false; ; lowered = true {
		client, err := p.newProducer(opts...)
		if err != nil {
			return nil, err
		}
		timeout := client.OptValue(kgo.TransactionTimeout).(time.Duration)
		err = topiclog.LoadProducerID(ctx, client)
		if err == nil {
			if lowered {
				p.opts.Log.Warn("The brokers' transaction.max.timeout.ms is below the default transaction.timeout.ms, which is lowered", "to", timeout)
			}
			return client, nil
		}
		client.Close()
		switch tooLong := errors.Is(err, kerr.InvalidTransactionTimeout); {
		case tooLong && !p.opts.TimeoutIsSet && timeout > time.Second:
			opts = append(opts, kgo.TransactionTimeout(timeout/2))
		case tooLong:
			return nil, fmt.Errorf("transaction.timeout.ms is %d, which is above the brokers' transaction.max.timeout.ms; lower the one or raise the other: %w", timeout.Milliseconds(), err)
		default:
			return nil, retryUnlessRefused(err)
		}
	}
}

// newProducer returns a client that obeys a record's own choice of partition,
// and otherwise partitions as the options say.
func (p *Pipeline) newProducer(more ...kgo.Opt) (*kgo.Client, error) {
	client, err := kgo.NewClient(p.opts.Producer...) // dials nothing; only a client can read options
	if err == nil {
		partitioner := pinning{client.OptValue(kgo.RecordPartitioner).(kgo.Partitioner), p.opts.Offsets.Topic()}
		client.Close()
		client, err = kgo.NewClient(slices.Concat(p.opts.Producer, more, []kgo.Opt{kgo.RecordPartitioner(partitioner)})...)
	}
	if err != nil {
		return nil, fmt.Errorf("set up the producer: %w", err)
	}
	return client, nil
}

type pinning struct {
	otherwise   kgo.Partitioner
	offsetTopic string // where a key must stay on its partition, whatever the options say
}

func (p pinning) ForTopic(topic string) kgo.TopicPartitioner {
	if topic == p.offsetTopic {
		return kgo.StickyKeyPartitioner(nil).ForTopic(topic)
	}
	t := &topicPinning{TopicPartitioner: p.otherwise.ForTopic(topic)}
	t.byBackup, _ = t.TopicPartitioner.(kgo.TopicBackupPartitioner)
	return t
}

type topicPinning struct {
	kgo.TopicPartitioner
	byBackup kgo.TopicBackupPartitioner
}

func (t *topicPinning) RequiresConsistency(r *kgo.Record) bool {
	return r.Partition != anyPartition || t.TopicPartitioner.RequiresConsistency(r)
}

func (t *topicPinning) PartitionByBackup(r *kgo.Record, n int, backup kgo.TopicBackupIter) int {
	switch {
	case r.Partition != anyPartition:
		return int(r.Partition)
	case n == 1: // and the key need not be hashed
		return 0
	case t.byBackup != nil:
		return t.byBackup.PartitionByBackup(r, n, backup)
	}
	return t.Partition(r, n)
}
